"""Sample paths between the limits, and the chance of having left."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.presentation.parts import time_title
from gpssm_core.stability import Box, Passage
from gpssm_core.stability.intervals import CredibleExit
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    AFTER,
    ALERT,
    MODEL,
    axis,
    band,
    faded,
    figure,
    line,
    lines,
    points,
)
from gpssm_ui.model.training_data import TrainingData

# Smaller chances read better as powers of ten.
_LEAST_PERCENTAGE = 1e-3


def paths_figure(
    training: TrainingData,
    paths: Array,
    box: Box,
    state: int,
    sides: tuple[float, float],
    zoom: str,
) -> Figure:
    """Each path stops at its first exit, which may be by another state than the one drawn."""
    times = np.arange(paths.shape[1]) * (training.space.time_step or 1.0)
    outside = ~box.contains(paths)
    earlier = outside.cumsum(axis=1) - outside
    values = np.where(earlier == 0, training.space.scales[state].to_data(paths[..., state]), np.nan)
    rows, steps = np.nonzero(outside & (earlier == 0))
    limits = np.array([side for side in sides if np.isfinite(side)])
    traces = [
        lines(times, values, faded(AFTER, 0.45), "Sample paths"),
        lines(times[[0, -1]], limits[:, None], ALERT, "Limits", width=2, dash="dash"),
        points(times[steps], values[rows, steps], ALERT, "First exit" if len(rows) else "", 9, "x"),
    ]
    return figure(
        traces,
        f"{zoom}{state}",
        xaxis=axis(training.time_title, range=times[[0, -1]].tolist()),
        yaxis=axis(training.space.labels[state]),
    )


def chance_figure(passage: Passage, zoom: str) -> Figure:
    chance, times = passage.probability, passage.times
    name = f"Chance of having {'left' if passage.leaving else 'arrived'}"
    traces = [line(times, chance, MODEL, name)]
    if passage.method == "simulation":
        edges = np.clip(chance + np.outer([-2, 2], passage.probability_error), 0, 1)
        traces.insert(0, band(times, edges[0], edges[1], faded(MODEL, 0.2), "±2 standard errors"))
    across = axis(time_title(passage.time_step, passage.time_unit), range=times[[0, -1]].tolist())
    return figure(traces, zoom, xaxis=across, yaxis=_chance_axis(name, float(chance[-1])))


def credible_chance_figure(found: CredibleExit, zoom: str) -> Figure:
    (low, median, high), space = found.probability, found.space
    times = np.arange(len(low)) * (space.time_step or 1.0)
    traces = [
        band(times, low, high, faded(MODEL, 0.2), f"{found.level:.0%} of plausible maps"),
        line(times, median, MODEL, "Their median"),
    ]
    across = axis(time_title(space.time_step, space.time_unit), range=times[[0, -1]].tolist())
    up = _chance_axis("Chance of having left", float(high[-1]))
    return figure(traces, zoom, xaxis=across, yaxis=up)


def _chance_axis(name: str, largest: float) -> dict[str, Any]:
    ticks = ".3~%" if largest > _LEAST_PERCENTAGE or largest == 0 else ".2~e"
    top = min(1.02, 1.15 * largest) or 1.0
    return axis(name, range=[-0.01 * top, top], tickformat=ticks)
