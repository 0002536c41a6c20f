"""The main panel: the tubes against time, beside a phase portrait or a cobweb."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.dynamics.driven import is_driven, own_count
from gpssm_core.findings import find
from gpssm_core.findings.learning import follows_recent_map
from gpssm_core.learning.past import past_of
from gpssm_core.presentation.parts import elapsed
from gpssm_core.presentation.tubes import state_columns, time_columns
from gpssm_core.propagation import METHODS, Tube
from gpssm_core.propagation.tube import Past
from gpssm_core.systems import Trajectory
from gpssm_core.wording import number, percent
from gpssm_ui.framework.content import Content, Fact
from gpssm_ui.framework.view import View
from gpssm_ui.model.driving import chosen_driving, driving_notes
from gpssm_ui.model.keys import plane_of
from gpssm_ui.model.training_data import TrainingData, fitted_model, fitted_values, training_data
from gpssm_ui.views.trajectories.figures.cobweb import cobweb
from gpssm_ui.views.trajectories.figures.portrait import portrait
from gpssm_ui.views.trajectories.figures.scene import FEW_PATHS, Scene, drawn_paths
from gpssm_ui.views.trajectories.figures.tubes import tubes_against_time
from gpssm_ui.views.trajectories.results import readings_tube, start, true_trajectory, tube, tubes
from gpssm_ui.views.trajectories.sentences import (
    notes,
    shape_text,
    status_line,
)

COVERED, LEAVES = "True trajectory covered", "Leaves the data"


def forecast_panel(view: View) -> Content:
    scene = _scene(view)
    training, first, status = scene.training, scene.first, status_line(scene, view["method"])
    readings, past = readings_tube(view), _past(view)
    x0 = training.space.to_data(scene.start)[: own_count(training.space)]
    caption = ""
    if is_driven(training.space):  # A step depends on the time too, so no one picture has it.
        beside, hint = [], ""
    elif training.space.n_states == 1:
        beside, hint = [cobweb(scene)], "Click the cobweb plot to start from there."
    else:
        plane = list(plane_of(view))
        beside, hint = [portrait(scene, plane)], "Click the portrait to start from there."
        caption += " The portrait's ellipses are 2σ, at a few steps."
        if training.space.n_states > 2:
            caption += " The arrows and shading hold the other states at the start's values."
    if training.system:
        caption += " The true trajectory has no noise."
    if readings:
        caption += " The tube is of the true state, which is already uncertain at the start."
    if readings and find(readings.findings, follows_recent_map):
        caption += " The band of the readings also heeds the log's recent rows."
    if any(result.samples for result in scene.tubes):
        caption += " The centre of a sampled method is its median."
    return Content(
        verdict=str(first.headline(scene.truth)),
        figures=(
            tubes_against_time(scene, past, readings),
            *beside,
        ),
        status=status,
        notes=(*notes(scene), *driving_notes(view)),
        facts=_facts(first, scene.truth, view),
        caption=caption.strip(),
        hint=hint,
        equation=training.system.equation if training.system else "",
        numbers={"tubes": _numbers(scene, past, readings)},
        findings=(first.headline(scene.truth), *first.findings, *scene.model.findings),
        chosen=fitted_values(scene.model)
        | chosen_driving(view)
        | {"x0": ", ".join(number(value, 6) for value in x0)},
    )


def final_label(training: TrainingData, state: int) -> str:
    return f"Final {training.space.names[state]}"


def step_columns(training: TrainingData, last: int) -> dict[str, ArrayLike]:
    """The first columns of a table with a row for each step."""
    return elapsed(np.arange(last + 1), training.space.time_step, training.space.time_unit)


def _scene(view: View) -> Scene:
    truth = true_trajectory(view)
    ticked = tuple(tubes(view, dict.fromkeys(view["method"], view["samples"])))
    runs = [run for result in ticked if (run := result.simulation or result).paths is not None]
    paths = (runs[0] if runs else tube(view, "monte_carlo", FEW_PATHS)).coordinates.paths
    assert paths is not None
    model = fitted_model(view)
    return Scene(
        training_data(view),
        model,
        model.space.start(start(view)),
        ticked,
        drawn_paths(paths, ticked[0]),
        truth,
    )


def _past(view: View) -> Past | None:
    """The observations that lead up to the start, when that is the last of them."""
    data = training_data(view).data
    if data is None or view["x0"] is not None:
        return None
    return past_of(data, data.states, view["steps"])


def _facts(first: Tube, truth: Trajectory | None, view: View) -> tuple[Fact, ...]:
    training, facts = training_data(view), []
    if truth is not None:
        share = first.coverage(truth.states).share
        facts.append(Fact(COVERED, percent(share), share))
    leaves = first.leaves_data_at
    partly = "in part" if first.strays else "never"
    facts.append(Fact(LEAVES, partly if leaves is None else f"at step {leaves}", leaves, "steps"))
    facts.append(Fact("Gaussian shape", shape_text(first)))
    for state in range(min(training.space.measured, 3)):
        centre, band = (ending := first.ending(state)).texts()
        label, unit = final_label(training, state), training.space.units[state]
        facts.append(Fact(label, f"{centre} ({band})", ending.centre, unit))
    return tuple(facts)


def _numbers(scene: Scene, past: Past | None, readings: Tube | None) -> dict[str, ArrayLike]:
    steps = scene.first.steps
    columns = step_columns(scene.training, steps) | time_columns(replace(scene.first, past=past))
    for result in scene.tubes:
        columns |= state_columns(result, kind=METHODS[result.method].label)
    if readings is not None:
        columns |= state_columns(readings, kind="readings")
    if scene.truth is not None:
        missing = steps + 1 - len(scene.truth.states)
        for name, values in zip(scene.training.space.names, scene.truth.states.T, strict=True):
            columns[f"{name}, true"] = np.append(values, np.full(missing, np.nan))
    return columns
