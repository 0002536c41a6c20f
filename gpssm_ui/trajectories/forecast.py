"""The main panel: the tubes against time, beside a phase portrait or a cobweb."""

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.propagation import METHODS, Tube
from gpssm_core.propagation.shape import ENOUGH_SAMPLES
from gpssm_core.systems import Trajectory
from gpssm_ui.content import Action, Content, Fact, Note
from gpssm_ui.figures.cobweb import cobweb
from gpssm_ui.figures.portrait import portrait
from gpssm_ui.figures.tube_scene import Scene
from gpssm_ui.figures.tubes import tubes_against_time
from gpssm_ui.model_params import plane_of
from gpssm_ui.subject import Subject, fitted_model, fitted_values, subject
from gpssm_ui.trajectories.results import start, true_trajectory, tube
from gpssm_ui.view import View
from gpssm_ui.wording import number, percent

COVERED, LEAVES = "True trajectory covered", "Leaves the data"
# Paths to draw: a few, or enough to show a split.
_FEW_PATHS, _MANY_PATHS = 5, 24


def forecast_panel(view: View) -> Content:
    scene = _scene(view)
    training, first, status = scene.training, scene.first, _status(scene, view)
    if scene.model.n_states == 1:
        beside, caption = cobweb(scene), "Click the cobweb plot to start from there."
    else:
        plane = list(plane_of(view))
        beside, caption = portrait(scene, plane), "Click the portrait to start from there."
        caption += " Its ellipses are 2σ, at a few steps."
        if scene.model.n_states > 2:
            caption += " The arrows and shading hold the other states at the start's values."
    if training.system:
        caption += " The true trajectory has no noise."
    if any(result.samples for result in scene.tubes):
        caption += " The centre of a sampled method is its median."
    return Content(
        verdict=_verdict(scene),
        figures=(tubes_against_time(scene, shown_states(view), _history(view)), beside),
        status=status,
        notes=_notes(scene, status.text),
        facts=_facts(first, scene.truth, view),
        caption=caption,
        equation=training.system.equation if training.system else "",
        numbers={"tubes": _numbers(scene)},
        chosen=fitted_values(scene.model)
        | {"x0": ", ".join(number(value, 6) for value in training.to_data(scene.start))},
    )


def shown_states(view: View) -> list[int]:
    """A lagged copy only repeats another state's tube, a step late."""
    training = subject(view)
    return list(range(len(training.data.states if training.data else training.names)))


def final_label(training: Subject, state: int) -> str:
    return f"Final {training.names[state]}"


def final_range(result: Tube, training: Subject, state: int) -> tuple[float, str, str]:
    """The centre of a tube's last step in the data's units, then it and the 2σ band as text."""
    rows = [result.quantile(0.5), *result.band()]
    centre, lower, upper = (training.to_data(row[result.last_step])[state] for row in rows)
    middle, low, high = (number(x, spread=2.5 * (upper - lower)) for x in (centre, lower, upper))
    return float(centre), middle, f"{low} to {high}"


def _scene(view: View) -> Scene:
    truth = true_trajectory(view)
    tubes = tuple(tube(view, method) for method in view["method"])
    runs = [run for result in tubes if (run := result.simulation or result).paths is not None]
    paths = (runs[0] if runs else tube(view, "monte_carlo", _FEW_PATHS)).paths
    assert paths is not None
    count = _FEW_PATHS if tubes[0].split is None else _MANY_PATHS
    return Scene(subject(view), fitted_model(view), start(view), tubes, paths[:count], truth)


def _history(view: View) -> Array | None:
    """The unbroken observations that lead up to the start, when that is the last of them."""
    data = subject(view).data
    if data is None or view["x0"] is not None:
        return None
    last = data.stretch == data.stretch[-1]
    return data.to_data(np.vstack([data.X[last], data.Y[-1]])[-1 - view["steps"] :])


def _verdict(scene: Scene) -> str:
    first, truth = scene.first, scene.truth
    if first.leaves_data_at is None:
        data = "" if first.strays else "stays within the data"
    elif first.leaves_data_at == 0:
        data = "starts outside the data"
    else:
        data = f"leaves the data at step {first.leaves_data_at}"
    if truth is None:
        _, centre, band = final_range(first, scene.training, 0)
        answer = f"At step {first.last_step}, {scene.training.names[0]} is near {centre}"
        if first.last_step < first.steps:
            return (
                f"The prediction grows without bound, so the tube ends at step {first.last_step}."
            )
        return f"{answer} (95%: {band})" + (f"; the prediction {data}." if data else ".")
    if first.last_step < first.steps and truth.blow_up_step is None:
        return f"The prediction grows without bound by step {first.last_step}; the truth does not."
    coverage = first.coverage(truth.states)
    answer = coverage.verdict.removesuffix(".")
    if truth.blow_up_step is not None:
        answer = f"The true system blows up at step {truth.blow_up_step}"
        if first.last_step < first.steps:
            return f"{answer}, and the prediction grows without bound too."
        answer += f", but the tube stays finite: it covers {percent(coverage.share)}"
    return f"{answer} and {data}." if data else f"{answer}."


def _status(scene: Scene, view: View) -> Note:
    """Whether a Gaussian describes the prediction."""
    first = scene.first
    if first.misleads_at is not None:
        overlay = {"method": ",".join([*view["method"], "monte_carlo"])}
        unsampled = not any(result.samples for result in scene.tubes)
        actions = (Action("Add Monte Carlo", overlay),) if unsampled else ()
        return Note(first.verdicts[1], "info" if first.samples else "warning", actions)
    if 0 < first.samples < ENOUGH_SAMPLES:
        return Note(f"It takes {ENOUGH_SAMPLES} samples to judge the shape of the prediction.")
    if first.last_step < first.steps:
        return Note("Until the tube ends, it agrees with the samples.")
    if first.samples or first.simulation:
        return Note("A Gaussian describes the sample paths well at every step.", "good")
    return Note("The dynamics are nearly linear across the tube, so a Gaussian holds.", "good")


def _notes(scene: Scene, told: str) -> tuple[Note, ...]:
    """The tube's verdicts that the status line has not `told`, and the model's notes."""
    first = scene.first
    verdicts = first.verdicts if first.strays else first.verdicts[1:]
    return tuple(Note(text) for text in (*verdicts, *scene.model.notes) if text != told)


def _facts(first: Tube, truth: Trajectory | None, view: View) -> tuple[Fact, ...]:
    training, facts = subject(view), []
    if truth is not None:
        share = first.coverage(truth.states).share
        facts.append(Fact(COVERED, percent(share), share))
    leaves = first.leaves_data_at
    partly = "in part" if first.strays else "never"
    facts.append(Fact(LEAVES, partly if leaves is None else f"at step {leaves}", leaves))
    facts.append(Fact("Gaussian shape", shape_text(first)))
    for state in shown_states(view)[:3]:
        value, centre, band = final_range(first, training, state)
        facts.append(Fact(final_label(training, state), f"{centre} ({band})", value))
    return tuple(facts)


def shape_text(result: Tube) -> str:
    if 0 < result.samples < ENOUGH_SAMPLES:
        return "too few samples to tell"
    return "holds" if result.misleads_at is None else f"misleads from step {result.misleads_at}"


def _numbers(scene: Scene) -> dict[str, ArrayLike]:
    steps = scene.first.steps
    columns: dict[str, ArrayLike] = {"step": np.arange(steps + 1)}
    for result in scene.tubes:
        for i, name in enumerate(scene.training.names):
            for part, values in zip(("lower", "centre", "upper"), scene.edges(result), strict=True):
                columns[f"{name}, {METHODS[result.method].label}, {part}"] = values[:, i]
    if scene.truth is not None:
        missing = steps + 1 - len(scene.truth.states)
        for name, values in zip(scene.training.names, scene.truth.states.T, strict=True):
            columns[f"{name}, true"] = np.append(values, np.full(missing, np.nan))
    return columns
