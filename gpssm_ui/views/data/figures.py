"""Figures of logged data: the series and its pairs."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.result import Index, Series, Transitions
from gpssm_core.dynamics.scales import Scale
from gpssm_core.presentation.parts import on_the_clock
from gpssm_core.wording import shortened
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    BEFORE,
    DATA,
    MUTED,
    Trace,
    axis,
    faded,
    figure,
    line,
    points,
)

_MOST_POINTS = 2000
_OFTEN_BROKEN = 0.2  # Past this share of breaks, a line alone would hide lone rows.
TITLE_LENGTH = 28

Scales = tuple[Scale, ...]


def series_figure(data: Transitions, zoom: str) -> Figure:
    """One strip for each state, with the line broken wherever no pair was made."""
    series, (time, across) = data.series, time_axis(data.series)
    strips = [[_series_trace(time, values, series.stretch)] for values in series.values.T]
    for values in series.inputs.T:
        trace = _series_trace(time, values, series.stretch)
        strips.append([trace | {"line": {"color": BEFORE, "width": 1.4, "shape": "hv"}}])
    return in_strips(strips, series, data.scales, across, zoom, meta={"share": 1.7})


def in_strips(
    strips: list[list[Trace]],
    series: Series,
    scales: Scales,
    across: dict[str, Any],
    zoom: str,
    **layout: Any,
) -> Figure:
    """Each state's traces, one above the other on a shared time axis."""
    traces, count = [], len(strips)
    for j, name in enumerate((*series.labels, *series.input_names)[:count]):
        suffix = str(j + 1) if j else ""
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in strips[j]]
        domain = [(count - 1 - j) / count, (count - j - 0.08 * (j > 0)) / count]
        layout[f"yaxis{suffix}"] = _state_axis(name, series, scales, j, 60 // count, domain=domain)
    return figure(traces, zoom, xaxis=across | {"anchor": f"y{suffix}"}, **layout)


def pairs_figure(data: Transitions, zoom: str) -> Figure:
    """The first state against its next value: the cloud that the model has to explain."""
    rows = np.random.default_rng(0).permutation(len(data.X))[:_MOST_POINTS]
    now, following = (data.scales[0].to_data(side[rows, 0]) for side in (data.X, data.Y))
    ends = [min(now.min(), following.min()), max(now.max(), following.max())]
    traces = [
        line(ends, ends, MUTED, width=1, dash="dot", hoverinfo="skip"),
        points(
            now, following, faded(DATA, 0.65), size=6 if len(rows) < 500 else 4, hoverinfo="x+y"
        ),
    ]
    name = shortened(data.series.labels[0], TITLE_LENGTH)
    return figure(
        traces,
        zoom,
        xaxis=_state_axis(name, data.series, data.scales, 0),
        yaxis=_state_axis(f"{name}, one step later", data.series, data.scales, 0),
    )


def _state_axis(
    title: str, series: Series, scales: Scales, j: int, length: int = 60, **more: Any
) -> dict[str, Any]:
    if j < len(series.names) and scales[j].name == "log":
        values = series.values[:, j]
        more |= {"type": "log", "minorloglabels": "complete"}
        if 5 < np.nanmax(values) / np.nanmin(values) < 1000:
            more["dtick"] = "D2"  # 1, 2, 5, 10
    return axis(shortened(title, length), automargin=True, minexponent=6, **more)


def time_axis(series: Series) -> tuple[Array, dict[str, Any]]:
    if series.time_name and not series.dated and (np.diff(series.time) < 0).all():  # An age.
        return series.time, axis(series.time_name, minexponent=6, autorange="reversed")
    if series.time_name is None or (np.diff(series.time) < 0).any():
        title = "Row" if series.time_name is None else "Row, run after run"
        return np.arange(1.0, len(series.time) + 1), axis(title, minexponent=6)
    if series.dated:
        milliseconds = on_the_clock(series.time, series.zone).astype("M8[us]").astype(float) / 1000
        return milliseconds, axis(series.time_name, type="date", automargin=True)
    return series.time, axis(series.time_name, minexponent=6)


def _series_trace(time: Array, values: Array, stretch: Index) -> Trace:
    rows = _extremes(values)
    broken = np.diff(stretch[rows]) != 0
    if len(rows) < len(values):  # Then only a break that is wide enough to see.
        broken &= np.abs(np.diff(time[rows])) > 4 * np.ptp(time) / len(rows)
    x, y = (np.insert(v[rows], np.flatnonzero(broken) + 1, np.nan) for v in (time, values))
    dotted = len(rows) <= 150 or broken.mean() > _OFTEN_BROKEN
    mode = "lines+markers" if dotted else "lines"
    return line(x, y, DATA, width=1.4, mode=mode, marker={"size": 4}, hoverinfo="x+y")


def _extremes(values: Array) -> Index:
    """The rows to draw. A long series keeps the lowest and highest of each slice."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    size = -(-2 * len(values) // _MOST_POINTS)
    slices = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = size * np.arange(len(slices))
    return np.unique(
        np.r_[0, starts + slices.argmin(1), starts + slices.argmax(1), len(values) - 1]
    )
