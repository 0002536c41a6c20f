"""Pivoted Cholesky: a few of the points that stand in for all of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from gpssm_core.arrays import Array, Indices
from gpssm_core.gp.conditioning import pivoted_cholesky, squared_norms
from gpssm_core.kernels import Kernel
from gpssm_core.progress import checkpoint

# Rounding error, as a share of the prior variance: no pivot below it carries information.
ROUNDING = 1e-15
ROUNDS = 8
# Three rounds that miss the tolerance by a factor in this range have met rounding error.
STALLED = 1.5, 20
FIRST_POOL = 64


@dataclass(frozen=True, eq=False)
class LowRank:
    """K ≈ features @ features.T, exactly so in the rows and columns of the pivots."""

    pivots: Indices  # (r,)
    factor: Array  # (r, r): its lower triangle is the Cholesky factor of K among the pivots
    features: Array | None  # (m, r), or None if the tolerance was not met


def features_at(kernel: Kernel, basis: Array, factor: Array, x: Array) -> Array:
    """k(x, basis) factor⁻ᵀ, (k, r)."""
    cross = kernel(basis, x).T
    return blas.dtrsm(1.0, factor, cross, side=1, lower=True, trans_a=True, overwrite_b=True)


def spread(count: int, size: int) -> Indices:
    """`size` of `count` rows, scattered so that no period or order in the rows biases them."""
    if size >= count:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, size, replace=False))


def extremes(X: Array) -> Indices:
    return np.concatenate([X.argmin(axis=0), X.argmax(axis=0)])


def first_pool(X: Array) -> Indices:
    return np.union1d(extremes(X), spread(len(X), FIRST_POOL // 2))


def factorise(
    kernel: Kernel, X: Array, max_rank: int, tolerance: float = 0.0, start: Indices | None = None
) -> LowRank:
    """Pivot until the variance left per point, as a share of the prior's, is within `tolerance`.

    LAPACK pivots within a small pool, which `start` seeds. The points that the result explains
    worst join the pool for the next round. So K is never formed, and all the work is blocked.
    """
    prior = kernel.diagonal(X)
    largest = prior.max()
    limit = max(tolerance, ROUNDING) * largest
    pool = first_pool(X) if start is None else start
    totals: list[float] = []
    for _ in range(ROUNDS):
        checkpoint("Fitting the model")
        points = X[pool]
        full, order = pivoted_cholesky(kernel(points, points), limit)
        kept = min(len(order), max_rank)
        pivots, factor = pool[order[:kept]], np.asfortranarray(full[:kept, :kept])
        if len(order) > max_rank:
            return LowRank(pivots, factor, None)
        features = features_at(kernel, X[pivots], factor, X)
        left = np.abs(prior - squared_norms(features))
        totals.append(left.mean() / (limit + ROUNDING * largest))
        if totals[-1] <= 1:
            return LowRank(pivots, factor, features)
        if len(totals) > 2 and all(STALLED[0] < total < STALLED[1] for total in totals[-3:]):
            break
        pool = np.union1d(pivots, _recruits(left, max(kept, FIRST_POOL // 2), limit))
    return LowRank(pivots, factor, None)


def _recruits(left: Array, count: int, limit: float) -> Indices:
    """Points to add. The very worst crowd together, so the ranks taken thin out geometrically."""
    unexplained = np.flatnonzero(left > limit)
    worst_first = unexplained[np.argsort(-left[unexplained])]
    if len(worst_first) <= count:
        return worst_first
    thinning = (len(worst_first) - count + 1) ** np.linspace(0, 1, count) - 1
    return worst_first[np.arange(count) + thinning.astype(int)]
