"""A prior for one state over many taps: a line and a bend, with a size for every tap in each.

    k(a, b) = Σ_j s_j² a_j b_j + σ² exp(-Σ_j (a_j - b_j)² / 2ℓ_j²)

The sizes climb the exact evidence by its gradient, which costs the same for any number of taps.
Distant taps are pooled first, so that a long past costs few sizes and averages out the sensor.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from gpssm_core.arrays import Array
from gpssm_core.estimation.bends import LARGEST_SIGNAL, PIVOT, bend_on
from gpssm_core.estimation.regression import INTERCEPT_SD, Line, Prior
from gpssm_core.gp.low_rank import spread
from gpssm_core.kernels import SquaredExponentialARD
from gpssm_core.kernels.stationary import FAR
from gpssm_core.progress import checkpoint

# The rows on which the sizes are found, and from which the basis is picked.
EXACT_ROWS, _POOL = 400, 1000
_ITERATIONS = 30
# In sds of the data: the bounds of a lengthscale, of a slope's sd and of the noise sd.
_LENGTHS, _SLOPES, _NOISES = (0.2, 300.0), (1e-3, 3.0), (1e-4, 1.0)
# The sd of each size's logarithm about its start. It keeps many taps from fitting by luck.
_LATITUDE = 1.5


class PooledKernel(SquaredExponentialARD):
    """A squared exponential of z @ `pool`, with lengthscales of 1."""

    pool: Array

    def __init__(self, pool: Array, signal_sd: float) -> None:
        super().__init__(1.0, signal_sd)
        object.__setattr__(self, "pool", pool)

    def __call__(self, a: Array, b: Array) -> Array:
        """By one product of matrices, which is exact enough on standardised data."""
        a, b = a @ self.pool, b @ self.pool
        left = np.column_stack([a, np.vecdot(a, a) / -2, np.ones(len(a))])
        right = np.column_stack([b, np.ones(len(b)), np.vecdot(b, b) / -2])
        exponent = left @ right.T
        return self.signal_sd**2 * np.exp(exponent.clip(-FAR, 0, out=exponent), out=exponent)


def straight_prior(size: int) -> Prior:
    return Prior(Line(np.zeros(size), np.eye(size)))


def bent_prior(Z: Array, y: Array, pool: Array, rank: int, sloped: bool) -> Prior:
    """On Z @ `pool`, with a basis of at most `rank` points, over a line if it is `sloped`."""
    rows, d = spread(len(y), EXACT_ROWS), pool.shape[1]
    pooled, target = Z[rows] @ pool, y[rows]
    table = np.column_stack([pooled, np.ones(len(rows))])
    left = np.std(target - table @ np.linalg.lstsq(table, target)[0])
    limits = np.log([*[_LENGTHS] * d, *[_SLOPES] * d, (_NOISES[0], LARGEST_SIGNAL), _NOISES])
    start = [*[1.5 * d**0.5] * d, *[0.3] * d, 2 * left + _NOISES[0], left / 2 + _NOISES[0]]
    centre = np.log(start).clip(*limits.T)
    found = minimize(
        _cost,
        centre,
        (centre, pooled, target, sloped),
        method="L-BFGS-B",
        jac=True,
        bounds=limits,
        options={"maxfun": _ITERATIONS, "ftol": 1e-4},
    )
    sizes = np.exp(found.x)
    kernel = PooledKernel(pool / sizes[:d], sizes[-2])
    points = Z[spread(len(Z), _POOL)]
    least = max(PIVOT * sizes[-2] ** 2, (sizes[-1] / 30) ** 2)
    bend = bend_on(tuple(range(len(pool))), kernel, points, rank, least)
    return Prior(Line(np.zeros(len(pool)), (pool * sizes[d:-2])[:, : d * sloped]), bend)


def _cost(logs: Array, centre: Array, Z: Array, y: Array, sloped: bool) -> tuple[float, Array]:
    """Minus the log posterior of the sizes, and its gradient: ½ tr((K⁻¹ - ααᵀ) dK)."""
    checkpoint("Fitting the model")
    sizes, d = np.exp(logs), Z.shape[1]
    scaled, straight = Z / sizes[:d], Z * sizes[d:-2] * sloped
    halves = np.vecdot(scaled, scaled) / 2 - logs[-2]
    bend = np.exp(scaled @ scaled.T - halves - halves[:, None])
    K = straight @ straight.T + bend + INTERCEPT_SD**2
    K.flat[:: len(y) + 1] += sizes[-1] ** 2
    factor = lapack.dpotrf(K.T, lower=True, overwrite_a=True)[0]
    alpha = lapack.dpotrs(factor, y, lower=True)[0]
    cost = y @ alpha / 2 + np.log(factor.diagonal()).sum()
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    pull = inverse + np.tril(inverse, -1).T - np.outer(alpha, alpha)
    bend *= pull
    totals = bend.sum(axis=1)
    gradient = np.r_[
        totals @ scaled**2 - (scaled * (bend @ scaled)).sum(axis=0),
        (straight * (pull @ straight)).sum(axis=0),
        totals.sum(),
        sizes[-1] ** 2 * np.trace(pull),
    ]
    away = (logs - centre) / _LATITUDE
    return float(cost + away @ away / 2), gradient + away / _LATITUDE
