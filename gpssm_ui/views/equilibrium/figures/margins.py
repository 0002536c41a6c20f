"""A figure with a density on its bottom and left margins, as in the paper's Fig. 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.dynamics.scales import Scale
from gpssm_core.equilibrium.validation import histogram
from gpssm_core.tolerances import TINY
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import Range, Trace, area, axis, faded, figure, line


@dataclass(frozen=True, eq=False)
class Curve:
    """A density to draw."""

    x: Array
    density: Array
    colour: str
    name: str
    dash: str = "solid"


@dataclass(frozen=True, eq=False)
class Bars:
    """A histogram, scaled as a density."""

    edges: Array
    heights: Array
    colour: str
    name: str


def bars_of(
    values: Array, scale: Scale, span: Range, colour: str, name: str, bins: int = 70
) -> Bars:
    """Values outside `span` still count, so the bars compare with a density."""
    edges = scale.bins(*span, bins)
    return Bars(edges, histogram(values, edges), colour, name)


def density_traces(shapes: list[Curve | Bars], upright: bool = True, **more: Any) -> list[Trace]:
    """Bars are one stepped polygon, which draws far faster than a bar chart."""
    traces = []
    for shape in shapes:
        if isinstance(shape, Bars):
            along, up = np.repeat(shape.edges, 2), np.r_[0, np.repeat(shape.heights, 2), 0]
        else:
            along, up = shape.x, shape.density
        x, y = (along, up) if upright else (up, along)
        if isinstance(shape, Bars):
            traces.append(area(x, y, faded(shape.colour, 0.55), shape.name, **more))
        else:
            traces.append(line(x, y, shape.colour, shape.name, dash=shape.dash, **more))
    return traces


def densities_figure(
    shapes: list[Curve | Bars], name: str, span: Range, behind: tuple[Trace, ...] = ()
) -> Figure:
    return figure(
        [*behind, *density_traces(shapes)],
        zoom=name,
        xaxis=axis(name, range=span),
        yaxis=axis("Density", rangemode="tozero"),
    )


def with_margins(
    centre: list[Trace],
    bottom: list[Curve | Bars],
    left: list[Curve | Bars],
    titles: tuple[str, str],
    ranges: tuple[Range, Range],
    **layout: Any,
) -> Figure:
    traces = centre + density_traces(bottom, yaxis="y2") + density_traces(left, False, xaxis="x2")
    # Axes that are not drawn spare Plotly a third of its work.
    margin = {"visible": False, "fixedrange": True, "rangemode": "nonnegative"}
    return figure(
        traces,
        xaxis=axis(titles[0], range=ranges[0], domain=[0.13, 1], anchor="y2"),
        yaxis=axis(titles[1], range=ranges[1], domain=[0.23, 1], anchor="x2"),
        xaxis2={"domain": [0, 0.12], "anchor": "y", **margin},
        yaxis2={"domain": [0, 0.21], "anchor": "x", **margin},
        **layout,
    )


def padded(*values: ArrayLike, margin: float = 0.04, lowest: float = -np.inf) -> Range:
    """A range around the values, on round ends so that it holds still as a slider moves."""
    joined = np.concatenate([np.ravel(value) for value in values])
    low, high = float(np.nanmin(joined)), float(np.nanmax(joined))
    width = high - low or abs(high) or 1.0
    step = 10 ** np.floor(np.log10(width / 12)) if width > TINY else 1.0
    return (
        max(lowest, float(np.floor((low - margin * width) / step) * step)),
        float(np.ceil((high + margin * width) / step) * step),
    )
