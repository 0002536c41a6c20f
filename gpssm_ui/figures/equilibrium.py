"""The middle of the equilibrium figure: the learned map in 1-D, the joint density above."""

import numpy as np
from numpy.typing import NDArray

from gpssm_core.arrays import Array
from gpssm_core.data.scales import Scale
from gpssm_core.dynamics import noise_variance
from gpssm_core.equilibrium import Equilibrium
from gpssm_core.model import GPSSM
from gpssm_ui.figures.base import (
    ALERT,
    DATA,
    EXTRA,
    INK,
    MODEL,
    MUTED,
    TRUTH,
    Trace,
    band,
    faded,
    line,
    points,
    shading,
)
from gpssm_ui.figures.margins import Range
from gpssm_ui.subject import Subject

MOST_POINTS = 1500
_CURVE_POINTS = 161
_CELLS = 140


def shown_rows(training: Subject) -> NDArray[np.intp]:
    """Every training pair, or an even spread of them where there are too many to draw."""
    return np.unique(np.linspace(0, len(training.X) - 1, MOST_POINTS).astype(int))


def _inputs(training: Subject, span: Range) -> Array:
    """Points across the axis, in model coordinates, (k, 1)."""
    scale = training.scales[0]
    x = np.linspace(max(span[0], scale.lowest), span[1], _CURVE_POINTS)
    return scale.to_model(x[scale.admits(x)])[:, None]


def learned_map(training: Subject, model: GPSSM, span: Range, noise: bool) -> list[Trace]:
    z, to_data = _inputs(training, span), training.scales[0].to_data
    x = to_data(z[:, 0])
    mean, variance = (values[:, 0] for values in model.predict(z))

    def two_sigma(spread: Array, opacity: float, name: str) -> Trace:
        lower, upper = to_data(mean + np.outer([-2, 2], np.sqrt(spread)))
        return band(x, lower, upper, faded(MODEL, opacity), name)

    traces = [two_sigma(variance, 0.16, "GP ± 2σ")]
    if noise:
        traces.append(two_sigma(variance + noise_variance(model, noise), 0.08, "with noise"))
    traces.append(line(span, span, MUTED, "x′ = x", 1, "dot", hoverinfo="skip"))
    if training.system:
        with np.errstate(all="ignore"):
            truth = training.system.dynamics.step(z)[:, 0]
        traces.append(line(x, truth, TRUTH, "True map", 1.75, "dash"))
    rows = shown_rows(training)
    pairs = to_data(training.X[rows, 0]), to_data(training.Y[rows, 0])
    size, opacity = (9, 1) if len(rows) <= 60 else (6, 0.75) if len(rows) <= 400 else (4, 0.5)
    return [
        *traces,
        line(x, to_data(mean), MODEL, "GP mean", 2.5),
        points(*pairs, faded(DATA, opacity), "Training pairs", size, meta={"rows": rows}),
    ]


def pinned_map(training: Subject, model: GPSSM, span: Range) -> Trace:
    z, to_data = _inputs(training, span), training.scales[0].to_data
    return line(
        to_data(z[:, 0]), to_data(model.predict_mean(z)[:, 0]), EXTRA, "Pinned", dash="dash"
    )


def joint_density(training: Subject, found: Equilibrium, plane: tuple[int, int]) -> list[Trace]:
    colour = ALERT if found.reference else INK
    inputs = training.to_data(training.X[shown_rows(training)])[:, plane]
    marks = points(
        inputs[:, 0], inputs[:, 1], faded(DATA, 0.55), "Training inputs", 4, hoverinfo="skip"
    )
    if not found.has_density:
        return [marks]
    x, y, heights = _cells(training, found, plane)
    # The square root keeps the quick stretches of a cycle, and the tails, in sight.
    return [shading(x, y, np.sqrt(heights).round(2), colour, hoverinfo="skip"), marks]


def joint_outline(
    training: Subject, found: Equilibrium, plane: tuple[int, int], colour: str
) -> Trace:
    """The contour around 95% of the mass, for a density that is drawn over another."""
    x, y, heights = _cells(training, found, plane)
    ordered = np.sort(heights, axis=None)
    level = float(ordered[np.searchsorted(np.cumsum(ordered), 0.05 * ordered.sum())])
    contours = {"start": level, "end": level, "size": 1, "coloring": "none"}
    style = {"line": {"color": colour, "width": 2}, "showscale": False, "hoverinfo": "skip"}
    return {"type": "contour", "x": x, "y": y, "z": heights, "contours": contours, **style}


def _cells(
    training: Subject, found: Equilibrium, plane: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """The joint density on even cells of the data's units, as a share of its peak."""
    first, second, density = found.joint(*plane, size=_CELLS)
    x, density = _recut(training.scales[plane[0]], first, density)
    y, density = _recut(training.scales[plane[1]], second, density.T)
    return x, y, (density.T / (density.max() or 1)).round(4)


def _recut(scale: Scale, z: Array, rows: Array) -> tuple[Array, Array]:
    """Each row's mass over nodes z, shared out over even cells of x."""
    if scale.name == "linear":
        return z, rows
    total = np.cumsum(rows.sum(axis=0))
    # A logarithm's far tail would otherwise take up nearly all the cells.
    top = z[np.searchsorted(total, 0.999 * total[-1])]
    edges = np.linspace(scale.to_data(z[0]), scale.to_data(top), len(z) + 1)
    cuts, ends = scale.limit_to_model(edges), z + (z[1] - z[0]) / 2
    masses = [np.diff(np.interp(cuts, ends, np.cumsum(row), left=0)) for row in rows]
    return (edges[1:] + edges[:-1]) / 2, np.array(masses)
