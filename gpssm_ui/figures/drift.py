"""The Lyapunov drift, with the recurrent sets and the fixed points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.stability import DriftMap, Stability
from gpssm_ui.content import Figure
from gpssm_ui.figures.base import (
    ALERT,
    BEFORE,
    DATA,
    EXTRA,
    INK,
    MODEL,
    MUTED,
    Trace,
    area,
    axis,
    faded,
    figure,
    line,
    lines,
    points,
    shading,
)
from gpssm_ui.figures.moments import BOUNDS
from gpssm_ui.params import write_number
from gpssm_ui.subject import Subject

NOT_NEGATIVE = "Drift ≥ 0"


def drift_figure(
    training: Subject, found: Stability, drift: DriftMap, region: Array, start: Array, zoom: str
) -> Figure:
    if drift.intervals is None:
        return _plane(training, found, drift, region, start, zoom)
    (x,), to_data = drift.axes, training.scales[0].to_data
    low, high = _vertical_range(drift.values)
    strips = np.pad(
        to_data(drift.intervals)[:, [0, 0, 1, 1]], ((0, 0), (0, 1)), constant_values=np.nan
    )
    heights = np.tile([low, high, high, low, np.nan], len(strips))
    traces = [
        area(strips.ravel(), heights, faded(ALERT, 0.16), NOT_NEGATIVE),
        line(to_data(x[[0, -1]]), [0, 0], MUTED, width=1, hoverinfo="skip"),
        line(to_data(region[0]), [low, low], DATA, "Training region", 9, hoverinfo="skip"),
        line(to_data(x), drift.values, EXTRA, "Drift"),
    ]
    for key, ball in found.recurrent_sets.items():
        edges = ball.centre + ball.radius * np.array([-1, 1])
        edges = to_data(edges[(x[0] <= edges) & (edges <= x[-1])])
        traces.append(lines(edges[:, None], [low, high], MODEL, width=2, dash=BOUNDS[key].dash))
    traces += _markers(found, start, lambda states: (to_data(states[:, 0]), 0 * states[:, 0]))
    return figure(
        traces,
        zoom,
        xaxis=_state_axis(training, 0, x),
        yaxis=axis("Drift ΔV", range=[low, high]),
        meta={"click": {"key": "x0", "template": "{x}"}},
    )


def _vertical_range(values: Array) -> tuple[float, float]:
    """The drift falls like -x² far out, which must not flatten the part above zero."""
    high = max(float(values.max()), 0.0)
    low = min(max(float(values.min()), -4 * high if high else -np.inf), -0.1 * high)
    return low - 0.05 * (high - low), high + 0.08 * (high - low)


def _plane(
    training: Subject, found: Stability, drift: DriftMap, region: Array, start: Array, zoom: str
) -> Figure:
    plane = list(drift.states)

    def in_data_units(z: Array) -> tuple[Array, Array]:
        across, up = (training.scales[i].to_data(z[:, k]) for k, i in enumerate(plane))
        return across, up

    outline = np.column_stack(
        [region[plane[0], [0, 1, 1, 0, 0]], region[plane[1], [0, 0, 1, 1, 0]]]
    )
    traces = [
        _shades(*in_data_units(np.column_stack(drift.axes)), drift.values),
        points([np.nan], [np.nan], faded(ALERT, 0.6), NOT_NEGATIVE, symbol="square"),
        line(*in_data_units(outline), DATA, "Training region", 1.5, hoverinfo="skip"),
    ]
    angles = np.linspace(0, 2 * np.pi, 121)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for key, ball in found.recurrent_sets.items():
        # Plotly draws every dash of a curve, however far off the screen.
        if ball.radius < np.ptp(drift.axes, axis=1).min() * 5:
            ring = in_data_units(ball.centre[plane] + ball.radius * circle)
            traces.append(line(*ring, MODEL, dash=BOUNDS[key].dash, hoverinfo="skip"))
    template = [write_number(value) for value in training.to_data(start)]
    template[plane[0]], template[plane[1]] = "{x}", "{y}"
    return figure(
        traces + _markers(found, start, lambda states: in_data_units(states[:, plane])),
        zoom,
        xaxis=_state_axis(training, plane[0], drift.axes[0]),
        yaxis=_state_axis(training, plane[1], drift.axes[1]),
        meta={"click": {"key": "x0", "template": ",".join(template)}},
    )


def _shades(x: Array, y: Array, values: Array) -> Trace:
    """Each sign on its own square-root scale, with a visible edge at zero."""
    largest = np.where(values > 0, values.max(), -values.min())
    z = np.round(100 * np.sign(values) * np.sqrt(np.abs(values) / np.maximum(largest, 1e-300)))
    scale = [
        [0, faded(MUTED, 0.3)],
        [0.5, faded(MUTED, 0.02)],
        [0.5, faded(ALERT, 0.2)],
        [1, faded(ALERT, 0.75)],
    ]
    return shading(
        x, y, z.T.astype(int), ALERT, colorscale=scale, zmin=-100, zmax=100, hoverinfo="skip"
    )


def _markers(
    found: Stability, start: Array, shown: Callable[[Array], tuple[Array, Array]]
) -> list[Trace]:
    traces = [points(*shown(start[None]), BEFORE, "Start", 14)]
    for stable, name, symbol in (
        (True, "Stable point", "circle"),
        (False, "Unstable", "circle-open"),
    ):
        states = [p.state for p in found.fixed_points if p.stable == stable]
        if states:
            traces.append(points(*shown(np.array(states)), INK, name, 8, symbol))
    return traces


def _state_axis(training: Subject, state: int, z: Array) -> dict[str, Any]:
    scale = training.scales[state]
    ends = scale.to_data(z[[0, -1]])
    if scale.name == "log":
        return axis(
            training.names[state], type="log", range=np.log10(ends).tolist(), showgrid=False
        )
    return axis(training.names[state], range=ends.tolist(), showgrid=False)
