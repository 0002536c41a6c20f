"""The phase portrait: two states against each other, over the learned field."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.gaussian import square_root
from gpssm_core.propagation import METHODS, Tube
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    BEFORE,
    DATA,
    MODEL,
    MUTED,
    Trace,
    axis,
    faded,
    figure,
    line,
    lines,
    points,
    shading,
)
from gpssm_ui.framework.params import write_number
from gpssm_ui.views.trajectories.figures.scene import PATHS, Scene, method_colours, tamed, true_path

_ARROWS, _SHADES, _ELLIPSES = 14, 32, 14
_MOST_POINTS = 400
_REACH = 1.0
_FIELD = faded(MUTED, 0.5)

Limits = Array  # (2, 2): each axis's range, in the data's units


def portrait(scene: Scene, plane: list[int]) -> Figure:
    """`plane` holds the two states on the axes."""
    training, box = scene.training, _box(scene, plane)
    centres = [scene.edges(tube)[1][:, plane].T for tube in scene.tubes]
    truth = [states[:, plane].T for states in scene.near_truth]
    limits = np.array(
        [
            scene.limits(state, [_around(box[k]), *(c[k] for c in centres[:1] + truth)], _REACH)
            for k, state in enumerate(plane)
        ]
    )

    def fit(curves: Array) -> tuple[Array, Array]:
        return tamed(curves[0], limits[0]), tamed(curves[1], limits[1])

    traces = _backdrop(scene, plane, limits)
    courses = []
    if scene.first.split:
        paths = training.space.to_data(scene.paths[:8])[..., plane]
        courses.append(lines(*fit(np.moveaxis(paths, -1, 0)), PATHS))
    ellipses = fit(_ellipses(scene, scene.first.coordinates, plane))
    fill = {"fill": "toself", "fillcolor": faded(MODEL, 0.1)}
    traces.append(lines(*ellipses, faded(MODEL, 0.6), **fill))
    colours = method_colours([tube.method for tube in scene.tubes])
    for tube, centre in reversed([*zip(scene.tubes, centres, strict=True)]):
        courses.append(line(*fit(centre), colours[tube.method], METHODS[tube.method].label))
    if scene.truth:
        courses += true_path(scene.truth, scene.truth.states[:, plane].T, limits)
    traces += map(_dotted, courses) if truth and _jumps(truth[0]) else courses
    start = training.space.to_data(scene.start)
    traces.append(points(start[plane[:1]], start[plane[1:]], BEFORE, "Start", 11))

    template = [write_number(value) for value in start]
    template[plane[0]], template[plane[1]] = "{x}", "{y}"
    click = {"key": "x0", "template": ",".join(template)}
    return _over_the_field(traces, scene, plane, limits, meta={"click": click})


def learned_field(scene: Scene, plane: list[int]) -> Figure:
    """The portrait with no path on it."""
    limits = np.array([_around(side) for side in _box(scene, plane)])
    return _over_the_field(_backdrop(scene, plane, limits), scene, plane, limits)


def _box(scene: Scene, plane: list[int]) -> Array:
    return scene.training.space.to_data(scene.model.space.region.T)[:, plane].T


def _backdrop(scene: Scene, plane: list[int], limits: Limits) -> list[Trace]:
    training, box = scene.training, _box(scene, plane)
    traces = [_uncertainty(scene, plane, limits), line([], [], _FIELD, "Learned field")]
    outline = box[0, [0, 1, 1, 0, 0]], box[1, [0, 0, 1, 1, 0]]
    traces.append(line(*outline, DATA, "Training region", 1.2, "dot", hoverinfo="skip"))
    if training.data or not scene.tubes:
        seen = training.space.to_data(training.X[:: -(-len(training.X) // _MOST_POINTS)])[
            :, plane
        ].T
        traces.append(points(seen[0], seen[1], faded(DATA, 0.55), "Data", 4, hoverinfo="skip"))
    return traces


def _over_the_field(
    traces: list[Trace], scene: Scene, plane: list[int], limits: Limits, **layout: Any
) -> Figure:
    across, up = (
        axis(scene.training.space.labels[state], range=ends.tolist(), showgrid=False)
        for state, ends in zip(plane, limits, strict=True)
    )
    shapes = [_field(scene, plane, limits)]
    return figure(traces, f"{scene.zoom}{plane}", xaxis=across, yaxis=up, shapes=shapes, **layout)


def _jumps(path: Array) -> bool:
    """Whether a typical step of `path`, (2, k), crosses much of it, as a chaotic map's does."""
    if path.shape[1] < 10:
        return False
    return bool((np.median(np.abs(np.diff(path)), axis=1) > np.ptp(path, axis=1) / 5).any())


def _dotted(trace: Trace) -> Trace:
    """Joined up, jumping states would be a scribble that hides their attractor."""
    if "line" not in trace:
        return trace
    return trace | {"mode": "markers", "marker": {"color": trace["line"]["color"], "size": 5}}


def _around(side: Array) -> Array:
    """A side of the training box, with room to see the uncertainty grow beyond it."""
    return side + 0.1 * np.ptp(side) * np.array([-1, 1])


def _grid(
    scene: Scene, plane: list[int], limits: Limits, count: int
) -> tuple[Array, Array, Array, np.ndarray]:
    """Cell centres along each axis, their model states row by row, and which the scales admit."""
    across, up = limits[:, :1] + np.ptp(limits, axis=1)[:, None] * (np.arange(count) + 0.5) / count
    states = np.tile(scene.start, (count**2, 1))
    for state, values in zip(plane, np.meshgrid(across, up), strict=True):
        states[:, state] = scene.training.space.scales[state].to_model(values.ravel())
    admitted = np.asarray(np.isfinite(states).all(axis=1))
    return across, up, states[admitted], admitted


def _uncertainty(scene: Scene, plane: list[int], limits: Limits) -> Trace:
    """The model's own sd, on a log scale from the least that it has."""
    across, up, states, admitted = _grid(scene, plane, limits, _SHADES)
    with np.errstate(all="ignore"):
        variance = scene.model.moments_at(states)[1] / scene.model.Y.var(axis=0)
    decades = np.log10(np.nan_to_num(variance.max(axis=1)).clip(1e-30, 1e30)) / 2
    shade = np.zeros(len(admitted))
    if decades.size:
        shade[admitted] = (decades - decades.min()) / max(np.ptp(decades), 1)
    z = np.round(100 * shade).astype(int).reshape(_SHADES, _SHADES)
    style = {"zsmooth": "fast", "zmin": 0, "zmax": 100, "hoverinfo": "skip"}
    style["colorscale"] = [[0, faded(MUTED, 0)], [1, faded(MUTED, 0.4)]]
    return shading(across, up, z, MUTED, name="Model uncertainty", **style)


def _field(scene: Scene, plane: list[int], limits: Limits) -> dict[str, Any]:
    """Arrows along the mean's next step. A longer arrow is a longer step, but not to scale.

    They are one shape, because a trace would put an element for each arrow on the page.
    """
    *_, states, _ = _grid(scene, plane, limits, _ARROWS)
    size = np.ptp(limits, axis=1)

    def on_screen(x: Array) -> np.ndarray:
        return ((scene.training.space.to_data(x)[:, plane] - limits[:, 0]) / size) @ [1, 1j]

    with np.errstate(all="ignore"):
        here = on_screen(states)
        move = np.nan_to_num(on_screen(scene.model.mean_at(states)) - here)
        length = np.clip(np.sqrt(np.abs(move) / np.median(np.abs(move))), 0.5, 1.4)
    half = 0.27 / _ARROWS * length * np.exp(1j * np.angle(move))
    shape = np.array([-1, 1, 0.35 + 0.33j, 1, 0.35 - 0.33j])
    arrows = here[:, None] + half[:, None] * shape
    corners = limits[:, 0] + size * np.stack([arrows.real, arrows.imag], axis=-1)
    digits = 4 + int(np.log10((np.abs(limits).max(axis=1) / size).max() + 1) + 0.5)
    arrow = "M" + "L".join([f"%.{digits}g,%.{digits}g"] * len(shape))
    path = arrow * len(arrows) % tuple(corners.ravel().tolist())
    return {"type": "path", "path": path, "layer": "below", "line": {"color": _FIELD, "width": 1}}


def _ellipses(scene: Scene, tube: Tube, plane: list[int]) -> Array:
    """2σ ellipses at a few steps, as (2, ellipses, points) in the data's units."""
    # Closer together early on, when the state usually moves fastest.
    steps = np.unique(np.ceil(tube.last_step * np.linspace(0, 1, _ELLIPSES) ** 1.6).astype(int))
    angles = np.linspace(0, 2 * np.pi, 33)
    roots = square_root(tube.cov[steps][:, plane][..., plane])
    rings = tube.mean[steps][:, plane, None] + 2 * roots @ [np.cos(angles), np.sin(angles)]
    scales = scene.training.space.scales
    return np.array([scales[state].to_data(rings[:, k]) for k, state in enumerate(plane)])
