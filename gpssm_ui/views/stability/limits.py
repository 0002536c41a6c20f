"""The panel that asks: will it stay within my limits?"""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import random_generator
from gpssm_core.dynamics import with_noise
from gpssm_core.dynamics.simulation import run_chain
from gpssm_core.findings import find
from gpssm_core.findings.sensor import of_true_state
from gpssm_core.findings.stability import (
    limits_out_of_sight,
    no_limits,
    passage_chance,
)
from gpssm_core.presentation.stability import PASSAGE_METHODS, mean_time
from gpssm_core.shown import columns
from gpssm_core.stability import Box, credible_exit
from gpssm_core.wording import number, percent, place, steps_ahead, unit_of_time
from gpssm_ui.framework.content import Content, Fact, Note
from gpssm_ui.framework.view import View
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.training_data import TrainingData, fitted_model, training_data
from gpssm_ui.views.stability import results
from gpssm_ui.views.stability.figures.exits import (
    chance_figure,
    credible_chance_figure,
    paths_figure,
)

_PATHS, _MOST_POINTS = 20, 6000
# Above one state each map is costly, and this many are the fewest that give a 90% interval.
_FEWER_DRAWS = 20


def limits_panel(view: View) -> Content:
    training, box = training_data(view), results.safe_box(view)
    passage = results.passage(view)
    paths = _paths(view)
    state = _most_at_risk(paths, box, training.space.measured)
    lower, upper = results.limits(view)
    chance, clock = float(passage.probability[-1]), (passage.time_step, passage.time_unit)
    horizon, unit = steps_ahead(view["horizon"], *clock), unit_of_time(*clock)
    zoom = repr(view.only(["system", "data", "states", "lags", "scale", "horizon"]))
    time = None if passage.out_of_reach else passage.time
    facts = (
        Fact(f"Leaves within {horizon}", passage_chance(*passage.figures.values["chance"]), chance),
        Fact("Mean exit time", mean_time(passage), time, unit),
        *_equilibrium_facts(view),
        Fact("Method", PASSAGE_METHODS[passage.method]),
    )
    known, m = training.space.shown_region, training.space.measured
    start = place(results.start(view)[:m].tolist(), np.ptp(known, axis=1).tolist())
    findings = *passage.findings, find(passage.model_findings, of_true_state)
    return Content(
        passage.summary,
        figures=(
            paths_figure(training, paths, box, state, (lower[state], upper[state]), zoom),
            chance_figure(passage, zoom),
        ),
        facts=facts,
        notes=tuple(Note.of(one) for one in findings if one and one != passage.headline),
        caption=f"Limits: {_described(training, lower, upper)}. The start is {start}.",
        numbers={"chance of leaving": columns(passage)},
        chosen=results.chosen_start_and_limits(view),
    )


def doubt_panel(view: View) -> Content | None:
    """The same exit, for each of many maps that the data allow."""
    model, arguments = fitted_model(view), results.exit_arguments(view)
    if not arguments.pop("noise") or find(
        results.passage(view).findings, no_limits, limits_out_of_sight
    ):
        return None
    draws = None if model.space.n_states == 1 else _FEWER_DRAWS
    found = credible_exit(model, draws=draws, **arguments)
    clock = model.space.time_step, model.space.time_unit
    (low, _, high), horizon = found.probability, steps_ahead(view["horizon"], *clock)
    return Content(
        found.summary,
        (credible_chance_figure(found, repr((model.space.names, view["horizon"]))),),
        facts=(Fact(f"Leaves within {horizon}", f"{percent(low[-1])} to {percent(high[-1])}"),),
        caption="Each plausible map is one system that could have made the data.",
        numbers={"credible chance": columns(found)},
    )


def _equilibrium_facts(view: View) -> list[Fact]:
    found = automatic_solution(view)
    if not (found.exists and found.has_density and found.weights_determined):
        return []
    outside = 1 - found.probability(*results.limits(view))
    text = percent(outside, least=1e-4)
    return [Fact("Time outside, in the long run", text, outside)]


def _described(training: TrainingData, lower: Array, upper: Array) -> str:
    return "; ".join(
        f"{training.space.names[i]} from {number(low, 12)} to {number(high, 12)}"
        for i, (low, high) in enumerate(zip(lower, upper, strict=True))
    )


def _paths(view: View) -> Array:
    """(paths, steps + 1, n), in model coordinates."""
    count = min(_PATHS, _MOST_POINTS // view["horizon"])
    model = with_noise(fitted_model(view), view["noise"])
    starts = np.tile(model.space.start(results.start(view)), (count, 1))
    steps = run_chain(model, starts, view["horizon"], random_generator(view["seed"]))
    return np.stack([starts, *steps], axis=1)


def _most_at_risk(paths: Array, box: Box, measured: int) -> int:
    """The state whose paths go furthest towards one of its limits."""
    x0 = paths[0, 0]
    room = np.where(paths > x0, box.upper - x0, x0 - box.lower)
    with np.errstate(all="ignore"):
        share = np.nan_to_num(np.abs(paths - x0) / room).clip(max=1)
    return int(share.max(axis=1).mean(axis=0)[:measured].argmax())
