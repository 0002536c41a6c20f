"""Bounds on the second moment: against time, and against training size."""

from typing import Any, NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.presentation.stability import BOUND_LABELS
from gpssm_core.stability import Stability
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import AFTER, BEFORE, DATA, INK, MODEL, axis, figure, line, points
from gpssm_ui.model.training_data import TrainingData


class BoundStyle(NamedTuple):
    label: str
    dash: str


_DASHES = {"theorem": "dot", "rkhs": "dash", "sharp": "solid"}
BOUNDS = {key: BoundStyle(label, _DASHES[key]) for key, label in BOUND_LABELS.items()}
# Of a moment that grows without bound, no more decades than this are drawn.
_MOST_DECADES = 30


def _log_axis(title: str, values: Array) -> dict[str, Any]:
    decades = np.log10(values[np.isfinite(values) & (values > 0)])
    low, high = (decades.min(), decades.max()) if decades.size else (0.0, 1.0)
    pad = 0.07 * (high - low) + 0.1
    ticks = {"dtick": int(np.ceil((high - low) / 8))} if high - low > 2 else {}
    limits = [float(low - pad), float(high + pad)]
    return axis(title, type="log", range=limits, exponentformat="power", **ticks)


def moments_figure(
    training: TrainingData,
    found: Stability,
    from_start: Array,
    from_data: Array,
    level: float | None,
    zoom: str,
) -> Figure:
    times = np.arange(len(from_start)) * (training.space.time_step or 1.0)
    ends = times[[0, -1]]
    traces = [
        line(ends, [bound] * 2, MODEL, BOUNDS[key].label, dash=BOUNDS[key].dash)
        for key, bound in found.bounds.items()
    ]
    curves = np.array([from_start, from_data])
    curves[curves / 10**_MOST_DECADES > curves[:, 0].max()] = np.nan
    traces.append(line(times, curves[1], AFTER, "From the data"))
    traces.append(line(times, curves[0], BEFORE, "From the start"))
    levels = list(found.bounds.values())
    if level is not None and np.isfinite(level):
        traces.append(line(ends, [level] * 2, INK, "Equilibrium", 1.5, "dashdot"))
        levels.append(level)
    # A start at the very centre has a moment near zero, which would squash everything else.
    shown = np.r_[curves[:, 1:].ravel(), curves[:, 0].max(), levels]
    centre = " − c" if found.centre.any() else ""
    return figure(
        traces,
        zoom,
        xaxis=axis(training.time_title, range=ends.tolist()),
        yaxis=_log_axis(f"E‖x{centre}‖²", shown),
    )


def growth_figure(sizes: Array, bounds: dict[str, Array], current: int, zoom: str) -> Figure:
    traces = [
        line(sizes, bounds[key], MODEL, style.label, dash=style.dash, mode="lines+markers")
        for key, style in BOUNDS.items()
    ]
    here = [values[sizes == current][0] for values in bounds.values()]
    traces.append(points([current] * len(here), here, DATA, "This model", 11))
    ticks = {"tickvals": sizes.tolist(), "ticktext": [f"{size:,}" for size in sizes]}
    return figure(
        traces,
        zoom,
        xaxis=axis("Training points", type="log", **ticks),
        yaxis=_log_axis("Bound", np.concatenate(list(bounds.values()))),
    )
