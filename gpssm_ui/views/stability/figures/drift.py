"""The Lyapunov drift, with the recurrent sets and the fixed points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.stability import Box, DriftMap, Stability
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    ALERT,
    BEFORE,
    DATA,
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
from gpssm_ui.framework.params import write_number
from gpssm_ui.model.training_data import TrainingData
from gpssm_ui.views.stability.figures.moments import BOUNDS

NOT_NEGATIVE = "Drift ≥ 0"
_LIMITS = {"name": "Limits", "showlegend": True}


@dataclass(frozen=True, eq=False)
class DriftScene:
    """`drift` is in the user's units, and the rest in model coordinates.

    `box` holds the user's limits, unless they were refused.
    """

    training: TrainingData
    found: Stability
    drift: DriftMap
    region: Array
    start: Array
    box: Box | None

    @property
    def window(self) -> Array:
        """The ends of the drawn states."""
        pairs = zip(self.drift.states, self.drift.axes, strict=True)
        return np.array([self.training.space.scales[i].to_model(x[[0, -1]]) for i, x in pairs])

    def shown(self, z: Array) -> list[Array]:
        """Rows of the drawn states as columns in the data's units, with gaps off the scale."""
        scales = [self.training.space.scales[i] for i in self.drift.states]
        return [
            np.where(column >= scale.to_model(scale.lowest), scale.to_data(column), np.nan)
            for scale, column in zip(scales, z.T, strict=True)
        ]

    def placed(self, states: Array) -> list[Array]:
        """x and y of whole states. With one state, they sit on the line of zero drift."""
        return [*self.shown(states[:, list(self.drift.states)]), np.zeros(len(states))][:2]


def drift_figure(scene: DriftScene, zoom: str) -> Figure:
    training, drift = scene.training, scene.drift
    axes = [_state_axis(training, *pair) for pair in zip(drift.states, drift.axes, strict=True)]
    if drift.intervals is None:
        traces = _plane(scene)
    else:
        heights = _vertical_range(drift.values)
        traces = _curve(scene, drift.intervals, *heights)
        axes.append(axis("Drift ΔV", range=list(heights)))
    template = [write_number(value) for value in training.space.to_data(scene.start)]
    for state, field in zip(drift.states, ("{x}", "{y}"), strict=False):
        template[state] = field
    click = {"key": "x0", "template": ",".join(template)}
    return figure(
        traces + _markers(scene), zoom, xaxis=axes[0], yaxis=axes[1], meta={"click": click}
    )


def _curve(scene: DriftScene, intervals: Array, low: float, high: float) -> list[Trace]:
    (x,), to_data = scene.drift.axes, scene.training.space.scales[0].to_data
    ends = scene.window[0]

    def uprights(at: Array, colour: str, dash: str) -> Trace:
        visible = to_data(at[(ends[0] <= at) & (at <= ends[1])])
        return lines(visible[:, None], [low, high], colour, width=2, dash=dash)

    strips = np.column_stack([intervals[:, [0, 0, 1, 1]], np.full(len(intervals), np.nan)])
    heights = np.tile([low, high, high, low, np.nan], len(strips))
    traces = [
        area(strips.ravel(), heights, faded(ALERT, 0.16), NOT_NEGATIVE),
        line(x[[0, -1]], [0, 0], MUTED, width=1, hoverinfo="skip"),
        line(to_data(scene.region[0]), [low, low], DATA, "Data", 9, hoverinfo="skip"),
        line(x, scene.drift.values, INK, width=1.5),
    ]
    for key, ball in scene.found.recurrent_sets.items():
        traces.append(
            uprights(ball.centre + ball.radius * np.array([-1, 1]), MODEL, BOUNDS[key].dash)
        )
    if scene.box:
        traces.append(uprights(np.r_[scene.box.lower, scene.box.upper], ALERT, "dash") | _LIMITS)
    return traces


def _vertical_range(values: Array) -> tuple[float, float]:
    """The drift falls like -x² far out, which must not flatten the part above zero."""
    high = max(float(values.max()), 0.0)
    low = min(max(float(values.min()), -4 * high if high else -np.inf), -0.1 * high)
    return low - 0.05 * (high - low), high + 0.08 * (high - low)


def _plane(scene: DriftScene) -> list[Trace]:
    plane, window = list(scene.drift.states), scene.window

    def outline(sides: Array) -> list[Array]:
        # An open side is drawn beyond the window's edge.
        beyond = window + np.diff(window) * [-0.02, 0.02]
        across, up = np.clip(sides[plane], beyond[:, :1], beyond[:, 1:])
        corners = across[[0, 1, 1, 0, 0]], up[[0, 0, 1, 1, 0]]
        # A square-root scale has no room below zero, so there it is drawn at a negative value.
        return [np.nan_to_num(z, nan=-np.nanmax(z)) for z in scene.shown(np.column_stack(corners))]

    x, y = scene.drift.axes
    traces = [_shades(x, y, scene.drift.values)]
    traces.append(points([np.nan], [np.nan], faded(ALERT, 0.6), NOT_NEGATIVE, symbol="square"))
    x, y = outline(scene.region)
    traces.append(line(x, y, DATA, "Data", 1.5, hoverinfo="skip"))
    if scene.box:
        x, y = outline(np.column_stack([scene.box.lower, scene.box.upper]))
        traces.append(line(x, y, ALERT, dash="dash", hoverinfo="skip") | _LIMITS)
    angles = np.linspace(0, 2 * np.pi, 181)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for key, ball in scene.found.recurrent_sets.items():
        ring = ball.centre[plane] + ball.radius * circle
        # Plotly would draw every dash, however far off the screen.
        ring[(np.abs(ring - window.mean(axis=1)) > 3 * np.ptp(window, axis=1)).any(axis=1)] = np.nan
        if np.isfinite(ring).any():
            x, y = scene.shown(ring)
            traces.append(line(x, y, MODEL, dash=BOUNDS[key].dash, hoverinfo="skip"))
    return traces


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


def _markers(scene: DriftScene) -> list[Trace]:
    x, y = scene.placed(scene.start[None])
    traces = [points(x, y, BEFORE, size=14)]
    for stable, name, symbol in ((True, "Stable", "circle"), (False, "Unstable", "circle-open")):
        if states := [p.coordinates for p in scene.found.fixed_points if p.stable == stable]:
            x, y = scene.placed(np.array(states))
            traces.append(points(x, y, INK, name, 8, symbol))
    return traces


def _state_axis(training: TrainingData, state: int, x: Array) -> dict[str, Any]:
    scale = training.space.scales[state]
    ends = x[[0, -1]]
    if scale.uncensored.name == "log":
        return axis(
            training.space.labels[state], type="log", range=np.log10(ends).tolist(), showgrid=False
        )
    return axis(training.space.labels[state], range=ends.tolist(), showgrid=False)
