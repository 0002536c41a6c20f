"""The learned map of one state, over its training pairs."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from gpssm_core.arrays import Array
from gpssm_core.control.loop import Loop
from gpssm_core.dynamics import Step
from gpssm_core.dynamics.scales import Scale
from gpssm_core.model import GPSSM
from gpssm_core.propagation.tube import TWO_SIGMA
from gpssm_core.tolerances import TINY
from gpssm_ui.framework.figures import (
    DATA,
    MODEL,
    MUTED,
    TRUTH,
    Range,
    Trace,
    band,
    faded,
    line,
    points,
    shading,
)
from gpssm_ui.model.training_data import TrainingData

MOST_POINTS = 1500
_CURVE_POINTS = 161
_SHADED_ROWS = 90
_DRAWN_SDS = 3


def shown_rows(training: TrainingData) -> NDArray[np.intp]:
    """Every training pair, or an even spread of them where there are too many to draw."""
    count = len(training.X)
    return np.unique(np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int))


def _inputs(training: TrainingData, span: Range) -> Array:
    """Points across the axis, in model coordinates, (k, 1)."""
    scale = training.space.scales[0]
    x = np.linspace(max(span[0], scale.lowest), span[1], _CURVE_POINTS)
    return scale.to_model(x[scale.admits(x)])[:, None]


def learned_map(
    training: TrainingData, model: GPSSM | Loop, span: Range, noise: bool
) -> list[Trace]:
    z, to_data = _inputs(training, span), training.space.scales[0].to_data
    x = to_data(z[:, 0])
    mean, variance = (values[:, 0] for values in model.moments_at(z))

    def two_sigma(spread: Array, opacity: float, name: str) -> Trace:
        lower, upper = to_data(mean + np.outer([-2, 2], np.sqrt(spread)))
        return band(x, lower, upper, faded(MODEL, opacity), name)

    traces = [two_sigma(variance, 0.16, "GP ± 2σ")]
    if noise:
        traces += _noise_traces(model.step(z), x, training.space.scales[0])
    traces.append(line(span, span, MUTED, "x′ = x", 1, "dot", hoverinfo="skip"))
    if training.system:
        with np.errstate(all="ignore"):
            truth = training.system.dynamics.predict_mean(z)[:, 0]
        traces.append(line(x, truth, TRUTH, "True map", 1.75, "dash"))
    rows = shown_rows(training)
    pairs = to_data(training.X[rows, 0]), to_data(training.Y[rows, 0])
    size, opacity = (9, 1) if len(rows) <= 60 else (6, 0.75) if len(rows) <= 400 else (4, 0.5)
    # A loop has its plant's sensor, but its pairs are of the state.
    read = training.data is not None and np.any(getattr(model, "sensor_sd", 0))
    seen = "Pairs of readings" if read else "Training pairs"
    return [
        *traces,
        line(x, to_data(mean), MODEL, "GP mean", 2.5),
        points(*pairs, faded(DATA, opacity), seen, size, meta={"rows": rows}),
    ]


def _noise_traces(step: Step, x: Array, scale: Scale) -> list[Trace]:
    """The band that holds 95% of the steps, and their density if it is not one Gaussian."""
    ends = _middle_of(step)
    lower, upper = scale.to_data(ends)
    traces = [band(x, lower, upper, faded(MODEL, 0.08), "with noise")]
    if step.weights is not None and np.isfinite(ends).all():
        edges = np.linspace(lower.min(), upper.max(), _SHADED_ROWS + 1)
        masses = np.diff(_below(step, scale.limit_to_model(edges)[None]))
        shade = (masses / np.maximum(masses.max(axis=1, keepdims=True), TINY)).T.round(2)
        middles, colour = (edges[1:] + edges[:-1]) / 2, faded(MODEL, 0.45)
        traces.append(
            shading(
                x,
                middles,
                shade,
                MODEL,
                name="Where a step lands",
                colorscale=[[0, faded(MODEL, 0)], [1, colour]],
                hoverinfo="skip",
            )
        )
    return traces


def _middle_of(step: Step) -> Array:
    """(2, k): the quantiles that are 2 sds from the mean of a Gaussian."""
    if step.weights is None:
        return np.hstack(step.extent(2)).T
    low, high = step.extent(_DRAWN_SDS)
    z = np.linspace(low[:, 0], high[:, 0], _CURVE_POINTS, axis=1)
    tails = (1 - TWO_SIGMA) / 2, (1 + TWO_SIGMA) / 2
    return np.array([np.interp(tails, *each) for each in zip(_below(step, z), z, strict=True)]).T


def _below(step: Step, z: Array) -> Array:
    """P(x' < z), with a row of z for each of the step's."""
    return step.mix(ndtr((z - step.means) / np.maximum(step.sds, TINY)))


def other_map(training: TrainingData, model: GPSSM, span: Range, colour: str, name: str) -> Trace:
    z, to_data = _inputs(training, span), training.space.scales[0].to_data
    return line(to_data(z[:, 0]), to_data(model.mean_at(z)[:, 0]), colour, name, dash="dashdot")
