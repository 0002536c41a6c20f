"""The cobweb plot of a one-state model: its mean map, and the staircase that iterates it."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_ui.content import Figure
from gpssm_ui.figures.base import (
    ALERT,
    BEFORE,
    DATA,
    INK,
    MODEL,
    MUTED,
    TRUTH,
    axis,
    band,
    faded,
    figure,
    line,
    points,
)
from gpssm_ui.figures.tube_scene import Scene, tamed

_MOST_POINTS = 400
_MOST_STAIRS = 100


def cobweb(scene: Scene) -> Figure:
    training, model, scale = scene.training, scene.model, scene.training.scales[0]
    orbit = scale.to_data(_mean_orbit(scene))
    every = -(-len(training.X) // _MOST_POINTS)
    X, Y = (scale.to_data(values[::every, 0]) for values in (training.X, training.Y))
    limits = scene.limits(0, [X, Y, orbit], 1.0)
    x = np.linspace(*limits, 200)
    x = x[scale.admits(x)]
    with np.errstate(all="ignore"):
        mean, variance = (values[:, 0] for values in model.predict(scale.to_model(x)))
        curves = tamed(scale.to_data(mean + np.outer([-2, 0, 2], np.sqrt(variance))), limits)
        true_map = training.system.dynamics.predict(x)[0][:, 0] if training.system else None
    traces = [
        band(x, curves[0], curves[2], faded(MODEL, 0.22)),
        line(limits, limits, MUTED, width=1, dash="dot", hoverinfo="skip"),
        points(X, Y, faded(DATA, 0.7), "Training points", 6 if len(X) < 100 else 4),
        line(x, curves[1], MODEL),
    ]
    if true_map is not None:
        traces.append(line(x, tamed(true_map, limits), TRUTH, dash="dash"))
    if scene.truth and scene.truth.blow_up_step is not None:
        across, up = _stairs(scene.truth.states[:, 0])
        traces.append(line(across, up, TRUTH, width=1))
        traces.append(points(across[-1:], up[-1:], ALERT, "Blows up", 11, "x"))
    traces.append(line(*_stairs(tamed(orbit, limits)), INK, "Cobweb of the mean map", 1.3))
    traces.append(points(orbit[:1], orbit[:1], BEFORE, "Start", 11))
    name = training.names[0]
    return figure(
        traces,
        scene.zoom,
        xaxis=axis(f"{name} now", range=limits),
        yaxis=axis(f"{name} one step later", range=limits),
        meta={"click": {"key": "x0", "template": "{x}"}},
    )


def _mean_orbit(scene: Scene) -> Array:
    orbit = [scene.start]
    with np.errstate(all="ignore"):
        while len(orbit) <= min(scene.first.steps, _MOST_STAIRS):
            following = scene.model.predict_mean(orbit[-1])[0]
            if not np.isfinite(following).all():
                break
            orbit.append(following)
    return np.concatenate(orbit)


def _stairs(orbit: Array) -> tuple[Array, Array]:
    """From the diagonal to the map and back, for each step."""
    doubled = np.repeat(orbit, 2)
    return doubled[:-1], doubled[1:]
