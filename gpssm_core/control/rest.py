"""Where a plant can rest, f(x, u) = x with every lag alike, and its slopes there."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.control.layout import Layout
from gpssm_core.dynamics.boxes import padded, scattered_starts, within
from gpssm_core.dynamics.contract import mean_map
from gpssm_core.progress import checkpoint

_STARTS, _NEWTON_STEPS = 12, 30
# In widths of the data: a difference's step, wide enough for draws in single precision, when
# Newton's method has converged, and when two roots are one.
_NUDGE, _CONVERGED, _DISTINCT = 1e-3, 1e-8, 1e-3


def steady(layout: Layout, x: Array, u: Array) -> Array:
    """z for states x, (k, m) in model coordinates, and inputs u that have long held."""
    return np.hstack([np.tile(x, layout.lags), np.tile(u, layout.input_lags)])


def slopes(function: Callable[[Array], Array], x: Array, widths: Array) -> Array:
    """(k, outputs, n) by central differences. Each call has all k rows in their places."""
    nudges = _NUDGE * np.diag(widths)
    rises = [(function(x + nudge) - function(x - nudge)) / (2 * nudge.sum()) for nudge in nudges]
    return np.stack(rises, axis=-1)


def newton(residual: Callable[[Array], Array], x: Array, widths: Array) -> Array:
    """Each row after least-squares Newton steps, none longer than half a width."""
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            checkpoint("Finding where the plant rests")
            slope = np.nan_to_num(slopes(residual, x, widths) * widths, posinf=0, neginf=0)
            step = np.matvec(np.linalg.pinv(slope), np.nan_to_num(residual(x)))
            x = x - widths * step / np.maximum(2 * np.abs(step).max(axis=1, keepdims=True), 1)
            if not (np.abs(step) > _CONVERGED).any():
                break
    return x


def drift(joint: Any, layout: Layout, x: Array, u: Array) -> Array:
    """f - x in widths of the data, (k, m)."""
    m = layout.space.measured
    return (mean_map(joint, steady(layout, x, u))[:, :m] - x) / layout.space.widths[:m]


def rest_states(joint: Any, layout: Layout, inputs: Array) -> tuple[Indices, Array]:
    """The rests near the data for each row of `inputs`: that row's number, and the states."""
    m = layout.space.measured
    region, widths = layout.space.region[:m], layout.space.widths[:m]
    starts = np.vstack([region.mean(axis=1), scattered_starts(region, _STARTS)])
    row = np.repeat(np.arange(len(inputs)), len(starts))
    held = inputs[row]
    x = newton(lambda x: drift(joint, layout, x, held), np.tile(starts, (len(inputs), 1)), widths)
    still = np.abs(drift(joint, layout, x, held)).max(axis=1) < _CONVERGED / _DISTINCT
    kept: list[int] = []
    for j in np.flatnonzero(still & within(padded(region, 1.0), x)).tolist():
        alike = (row[kept] == row[j]) & (np.abs(x[kept] - x[j]) < _DISTINCT * widths).all(axis=1)
        kept += [j] * (not alike.any())
    return row[kept], x[kept]


def rest_inputs(joint: Any, layout: Layout, x: Array, free: Mask) -> Array:
    """The inputs that come nearest to holding the state x. Those not `free` keep their means."""

    def held(u: Array) -> Array:
        return np.where(free, u, layout.usual)

    sizes, start = np.ptp(layout.ranges, axis=1), layout.usual[None]
    return held(newton(lambda u: drift(joint, layout, x[None], held(u)), start, sizes)[0])
