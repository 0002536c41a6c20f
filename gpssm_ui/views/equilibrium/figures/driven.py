"""The figures of a plant's sweeps, and of a seasonal log's cycle."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.control.sweeps import GainSweep, StaticCurve
from gpssm_core.equilibrium.periodic import PeriodicEquilibrium
from gpssm_core.presentation.equilibria import last_cycle
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    ALERT,
    BEFORE,
    DATA,
    INK,
    MODEL,
    axis,
    band,
    faded,
    figure,
    line,
    lines,
    points,
)

_MOST_LOGGED = 1500
_PLAUSIBLE = "90% of plausible plants"


def static_figure(curve: StaticCurve, state: int, **layout: Any) -> Figure:
    u, x, traces = curve.setpoints, curve.states[:, state], []
    if curve.band is not None:
        low, high = curve.band.low[:, state], curve.band.high[:, state]
        shade = faded(MODEL, 0.25)
        if len(np.unique(u)) == len(u):
            traces.append(band(u, low, high, shade, _PLAUSIBLE))
        else:
            traces.append(
                lines(u[:, None], np.column_stack([low, high]), shade, _PLAUSIBLE, width=5)
            )
    for rows, name, symbol in (
        (curve.stable, "Stable", "circle"),
        (~curve.stable, "Unstable", "circle-open"),
    ):
        traces += [points(u[rows], x[rows], INK, f"{name} rest", 6, symbol)] * bool(rows.any())
    axes = {"xaxis": axis(f"{curve.input}, held"), "yaxis": axis(curve.labels[state])}
    return figure(traces, repr(curve.labels), **axes, **layout)


def gain_figure(found: GainSweep, zoom: str) -> Figure:
    gains = found.gains
    top = min(1.1 * float(found.radius.max()), 2.0)
    traces = [
        line(gains[[0, -1]], [1, 1], ALERT, "Unstable above", 1, "dash", hoverinfo="skip"),
        line(gains, found.radius, MODEL, "The loop"),
        points([1], [np.interp(1, gains, found.radius)], BEFORE, "Your rule", 11),
    ]
    if found.band is not None:
        traces.insert(
            0, band(gains, found.band.low, found.band.high, faded(MODEL, 0.2), _PLAUSIBLE)
        )
    lowest = min(0.9 * float(found.radius.min()), 0.9)
    axes = {
        "xaxis": axis("Gain, as a multiple of your feedback", range=gains[[0, -1]].tolist()),
        "yaxis": axis("Largest pole's modulus", range=[lowest, max(top, lowest + 0.2, 1.05)]),
    }
    return figure(traces, zoom, **axes)


def cycle_figure(found: PeriodicEquilibrium, state: int, marked: float | None = None) -> Figure:
    """The last cycle, with the log folded onto it. `marked` is a row of any cycle."""
    model, (rows, values) = found.model, last_cycle(found)
    calendar, series, period = model.calendar, model.data.series, model.season.periods[-1]
    first = model.start - period
    low, middle, high = values[..., state].T
    dated = calendar.kind != "numbers"

    def shown(t: Array) -> Array:
        return 1000 * calendar.instants(t) if dated else calendar.times(t)

    kept = np.random.default_rng(0).permutation(len(series.time))[:_MOST_LOGGED]
    folded = first + (calendar.rows(series.time[kept]) - first) % period
    traces = [
        band(shown(rows), low, high, faded(MODEL, 0.2), "95% of the time"),
        points(shown(folded), series.values[kept, state], faded(DATA, 0.45), "The log, folded", 4),
        line(shown(rows), middle, INK, "Median"),
    ]
    if marked is not None:
        now = shown(np.full(2, model.start - (model.start - marked) % period))
        traces.append(line(now, [low.min(), high.max()], BEFORE, "Shown above", 1.5, "dash"))
    across = axis(series.time_name or "Row", **({"type": "date"} if dated else {"minexponent": 6}))
    return figure(traces, repr(model.names), xaxis=across, yaxis=axis(model.space.labels[state]))
