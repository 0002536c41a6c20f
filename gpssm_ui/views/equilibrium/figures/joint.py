"""The joint density of two states, in the middle of the equilibrium figure."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.equilibrium import Equilibrium
from gpssm_ui.framework.figures import (
    ALERT,
    DATA,
    INK,
    Trace,
    faded,
    points,
    shading,
)
from gpssm_ui.model.map_figure import shown_rows
from gpssm_ui.model.training_data import TrainingData

_CELLS = 140


def joint_density(
    training: TrainingData, found: Equilibrium, plane: tuple[int, int]
) -> list[Trace]:
    colour = ALERT if found.reference else INK
    inputs = training.space.to_data(training.X[shown_rows(training)])[:, plane]
    marks = points(
        inputs[:, 0], inputs[:, 1], faded(DATA, 0.55), "Training inputs", 4, hoverinfo="skip"
    )
    if not found.has_density:
        return [marks]
    marks["showlegend"] = len(inputs) > 0  # A known map has none.
    x, y, heights = _cells(found, plane)
    # The square root keeps the quick stretches of a cycle, and the tails, in sight.
    return [shading(x, y, np.sqrt(heights).round(2), colour, hoverinfo="skip"), marks]


def joint_outline(found: Equilibrium, plane: tuple[int, int], colour: str) -> Trace:
    """The contour around 95% of the mass, for a density that is drawn over another."""
    x, y, heights = _cells(found, plane)
    ordered = np.sort(heights, axis=None)
    level = float(ordered[np.searchsorted(np.cumsum(ordered), 0.05 * ordered.sum())])
    contours = {"start": level, "end": level, "size": 1, "coloring": "none"}
    style = {"line": {"color": colour, "width": 2}, "showscale": False, "hoverinfo": "skip"}
    return {"type": "contour", "x": x, "y": y, "z": heights, "contours": contours, **style}


def _cells(found: Equilibrium, plane: tuple[int, int]) -> tuple[Array, Array, Array]:
    """The joint density, as a share of its peak."""
    x, y, density = found.joint(*plane, size=_CELLS)
    return x, y, (density / (density.max() or 1)).round(4)
