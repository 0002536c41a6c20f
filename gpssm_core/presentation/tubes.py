"""Tubes and forecasts."""

import numpy as np

from gpssm_core.findings import find
from gpssm_core.findings.tubes import within_data
from gpssm_core.presentation.parts import by_state, coming_times, elapsed, measured_labels
from gpssm_core.propagation import METHODS, Tube
from gpssm_core.propagation.tube import TWO_SIGMA
from gpssm_core.shown import Columns, Overview, columns, overview
from gpssm_core.wording import steps_ahead


def time_columns(tube: Tube) -> Columns:
    """The log's dates, or else the steps and their time."""
    space, steps = tube.space, np.arange(tube.steps + 1)
    if logged := coming_times(tube.past, space, tube.steps):
        return logged | {"step": steps} | logged
    return elapsed(steps, space.time_step, space.time_unit)


def state_columns(tube: Tube, probability: float = TWO_SIGMA, kind: str = "") -> Columns:
    """`kind` tells apart the tubes of one table. The centre is the median."""
    lower, upper = tube.band(probability)
    parts = {"lower": lower, "centre": tube.quantile(0.5), "upper": upper}
    labels = [f"{label}, {kind}" if kind else label for label in measured_labels(tube.space)]
    return by_state(labels, parts | {"mean": tube.mean, "sd": tube.sd})


@columns.register
def _rows(tube: Tube, probability: float = TWO_SIGMA) -> Columns:
    return time_columns(tube) | state_columns(tube, probability)


@overview.register
def _told(tube: Tube) -> Overview:
    space = tube.space
    facts = {
        "Ahead": steps_ahead(tube.steps, space.time_step, space.time_unit),
        "Method": METHODS[tube.method].label,
    }
    table = [("State", f"Median at step {tube.last_step:,}", "95% band")] + [
        (label, *tube.ending(i).texts()) for i, label in enumerate(measured_labels(space))
    ]
    title = "Tube" if tube.past is None else "Forecast"
    untold = [one for one in tube.findings if not find([one], within_data)]
    return Overview(title, tube.summary, facts, table, untold)
