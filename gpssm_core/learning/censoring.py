"""Columns whose values only bracket the state: piled at a bound, or on a coarse grid."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri, owens_t

from gpssm_core.arrays import Array, Mask
from gpssm_core.data.transitions import MAX_LAGS
from gpssm_core.dynamics.censored import ON_GRID, CensoredScale
from gpssm_core.dynamics.scales import Scale

# A pile holds this share of the rows, and the log comes back to it.
PILE_SHARE = 0.02
# A bell's tail thins out towards its end, where a pile has so many times its neighbour's rows, and
# so many more. The natural ends need no such proof.
TOWERING, LEAST_ROWS, NATURAL_ENDS = 2, 8, ((0.0,), (1.0, 100.0))
# A grid is coarse if half of all changes are within so many of its steps.
COARSE = 2
CORRELATIONS = np.linspace(0.3, 0.999, 200)


def censored(base: Scale, x: Array, joined: Mask) -> Scale:
    """`base` as it is, unless x needs more. `joined` marks the rows that the next one follows."""
    values, counts = np.unique(x, return_counts=True)
    running = 2 * joined.sum() > len(x) and not _repeats(np.diff(x))
    if len(values) < 2 or not running or not base.admits(values).all():
        return base
    step, bounds = grid_step(values), [-np.inf, np.inf]
    for end, inner in ((0, 1), (-1, -2)):
        at = x == values[end]
        plain = values[end] in NATURAL_ENDS[end] or len(values) == 2
        towers = counts[end] >= TOWERING * counts[inner] + LEAST_ROWS
        visits = at[0] + (at[1:] > at[:-1]).sum()
        if (plain or towers) and at.mean() >= PILE_SHARE and visits > 1:
            bounds[end] = float(values[end]) + 0.0
    coarse = step and np.rint(np.median(np.abs(np.diff(x)[joined])) / step) <= COARSE
    if np.isinf(bounds).all() and not coarse:
        return base
    # However seldom they are reached, nothing is below a count of 0 or above a share of 1.
    bounds = [
        0.0 if values[0] == 0 else bounds[0],
        1.0 if values[0] >= 0 and values[-1] == 1 else bounds[1],
    ]
    origin = float(values[np.abs(values).argmin()])
    scale = CensoredScale(base, (bounds[0], bounds[1]), step=step, origin=origin)
    edges = scale.upper_to_model(values[:-1])
    # The latent sd, as the slope of a normal probability plot.
    scores = ndtri(counts.cumsum()[:-1] / len(x))
    sd = edges.std() / scores.std() if len(edges) > 1 else 1.0
    low = edges[0] - sd * _depth(x == values[0], joined)
    high = scale.limit_to_model(values[-1]) + sd * _depth(x == values[-1], joined)
    # On a fine grid, an end that holds no more rows than its neighbour is a cell like any other.
    own = base.to_model(values[[0, -1]])
    rests = np.where(bool(coarse) | (counts[[0, -1]] > counts[[1, -2]]), [low, high], own)
    return replace(scale, rests=tuple(np.where(np.isfinite(bounds), rests, bounds).tolist()))


def unrounded(scale: Scale) -> Scale:
    """With its bounds, if it has any, but no grid. A value at a bound rests on that bound."""
    if isinstance(scale, CensoredScale) and np.isfinite(scale.bounds).any():
        rests = np.where(np.isfinite(scale.bounds), scale.base.to_model(scale.bounds), scale.bounds)
        return replace(scale, step=0.0, rests=tuple(rests.tolist()))
    return scale.uncensored


def _repeats(changes: Array) -> bool:
    """Whether the log ends in an exact cycle or ramp, whose equal values are no noise's doing."""
    late = changes[len(changes) // 2 :]
    periods = range(1, min(MAX_LAGS, len(late) // 3) + 1)
    return bool(late.any()) and any(np.allclose(late[p:], late[:-p], atol=0) for p in periods)


def grid_step(values: Array) -> float:
    """The least gap between the distinct values, if all gaps are multiples of it. Or else 0."""
    step = float(f"{np.diff(values).min(initial=np.inf):.9g}")
    steps = (values - values[0]) / step
    return step if np.abs(steps - np.rint(steps)).max() < ON_GRID < 1 / steps[-1] else 0.0


def _depth(piled: Mask, joined: Mask) -> float:
    """How many latent sds inside a pile a start must be, to leave it as often as the log does.

    A Gaussian AR(1) with correlation ρ steps out of z < h with the chance 2 T(h, √((1-ρ)/(1+ρ))),
    where T is Owen's function. That gives ρ, and then the start from which the chance is the same.
    """
    starts, h = piled[:-1] & joined, ndtri(piled.mean())
    leaving = ((starts & ~piled[1:]).sum() + 0.5) / (starts.sum() + 1)
    chances = 2 * owens_t(h, np.sqrt((1 - CORRELATIONS) / (1 + CORRELATIONS))) / ndtr(h)
    rho = CORRELATIONS[np.abs(chances - leaving).argmin()]
    step_sd = np.sqrt(1 - rho**2)
    return float(np.clip(h - (h + step_sd * ndtri(leaving)) / rho, step_sd / 4, 2 * step_sd))
