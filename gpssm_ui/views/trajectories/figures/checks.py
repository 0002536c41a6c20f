"""Figures that put a tube to the test: a cut across it, and its width by every method."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from scipy.special import ndtr

from gpssm_core.arrays import Array
from gpssm_core.propagation import METHODS, Tube
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import AFTER, MODEL, axis, band, faded, figure, line
from gpssm_ui.model.training_data import TrainingData
from gpssm_ui.views.trajectories.figures.scene import method_colours, step_title

_BINS, _POINTS_PER_BIN = 36, 5


def cross_section(
    training: TrainingData, gaussian: Tube, sampled: Tube, step: int, state: int
) -> tuple[Figure, dict[str, Array]]:
    """The samples' histogram under the Gaussian's density, and its numbers. Give `coordinates`."""
    scale, mean, sd = (
        training.space.scales[state],
        gaussian.mean[step, state],
        gaussian.sd[step, state],
    )
    low, high = (float(scale.to_data(edge[step, state])) for edge in sampled.band(0.99))
    margin = 0.15 * (high - low)
    span = max(low - margin, scale.lowest), high + margin
    edges, fine = scale.bins(*span, _BINS), scale.bins(*span, _BINS * _POINTS_PER_BIN)

    def gaussian_over(bins: Array) -> Array:
        return np.diff(ndtr((scale.limit_to_model(bins) - mean) / sd)) / np.diff(bins)

    with np.errstate(all="ignore"):
        heights = np.diff(sampled.cdf(step, state, scale.limit_to_model(edges))) / np.diff(edges)
        density, binned = gaussian_over(fine), gaussian_over(edges)
    sides, tops = np.repeat(edges, 2)[1:-1], np.repeat(heights, 2)
    traces = [
        band(sides, np.zeros(len(sides)), tops, faded(AFTER, 0.5), "Samples"),
        line((fine[1:] + fine[:-1]) / 2, density, MODEL, "Gaussian"),
    ]
    name = training.space.labels[state]
    drawn = figure(
        traces,
        name,
        xaxis=axis(f"{name} at step {step}"),
        yaxis=axis("density", rangemode="tozero"),
    )
    return drawn, {"from": edges[:-1], "to": edges[1:], "samples": heights, "gaussian": binned}


def widths_against_time(
    training: TrainingData, tubes: list[Tube], shown: Sequence[str]
) -> tuple[Figure, dict[str, Array]]:
    """The width of the first state's 95% band by each method, and those widths by label."""
    colours, widths, traces = method_colours(shown), {}, []
    for tube, dash in zip(tubes, cycle(("solid", "dash", "dot"))):
        label = METHODS[tube.method].label
        lower, upper = (edge[:, 0] for edge in tube.band())
        widths[label] = upper - lower
        steps = np.arange(1, tube.steps + 1)
        traces.append(line(steps, widths[label][1:], colours[tube.method], label, 1.8, dash))
    every = np.concatenate([width[1:] for width in widths.values()])
    every = every[every > 0]
    wide_range = every.size and every.max() > 300 * every.min()
    scale = {"type": "log"} if wide_range else {"rangemode": "tozero"}
    drawn = figure(
        traces,
        training.space.names[0],
        xaxis=axis(step_title(training)),
        yaxis=axis("width of the 95% band", **scale),
    )
    return drawn, widths
