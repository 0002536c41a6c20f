"""Conditioning a zero-mean Gaussian on noisy observations, given their Gram matrix."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack

from gpssm_core.arrays import Array, Indices
from gpssm_core.calls import all_cores
from gpssm_core.checks import InputError

# The least noise variance, as a share of the prior variance, per observation. It keeps every
# posterior variance above this share of the prior's, and so well above the rounding error.
FLOOR = 1e-14

NOT_A_COVARIANCE = (
    "kernel gives a covariance matrix that is not positive definite. "
    "Choose another kernel, or more noise."
)


def noise_floor(count: int) -> float:
    """The least ratio of noise variance to prior variance for `count` observations."""
    return FLOOR * count


def log_density(misfit: float, log_determinant: float, count: int) -> float:
    """log N(y; 0, C), from misfit = yᵀC⁻¹y and log det C."""
    return float(-0.5 * (misfit + log_determinant + count * np.log(2 * np.pi)))


def cholesky(matrix: Array) -> Array:
    """The lower factor of a symmetric matrix, which is overwritten."""
    potrf = lapack.spotrf if matrix.dtype == np.float32 else lapack.dpotrf
    with all_cores(len(matrix)):
        factor, failed = potrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise InputError(NOT_A_COVARIANCE)
    return factor


def pivoted_cholesky(matrix: Array, least_pivot: float = 0.0) -> tuple[Array, Indices]:
    """The rows whose pivots exceed `least_pivot`, largest first, and their factor.

    The factor is the lower triangle. `matrix` is overwritten.
    """
    with all_cores(len(matrix)):
        full, order, rank, _ = lapack.dpstrf(
            matrix.T, tol=least_pivot, lower=True, overwrite_a=True
        )
    return full[:rank, :rank], order[:rank] - 1


def invert_lower(factor: Array) -> Array:
    with all_cores(len(factor)):
        return lapack.dtrtri(factor, lower=True)[0]


def times_lower(rows: Array, lower: Array) -> Array:
    """rows @ lower.T at half the cost of a full product. It overwrites `rows`."""
    return blas.dtrmm(1.0, lower, rows.T, lower=True, overwrite_b=True).T


def squared_norms(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


@dataclass(frozen=True, eq=False)
class Conditioned:
    """Observations y ~ N(0, C), with C = gram + diag(noise_variance).

    Below, `cross` is the (k, m) prior covariance of k other quantities with the m observations.
    """

    noise_variance: Array  # (m,), after the floor
    whitening: Array  # lower triangular W with WᵀW = C⁻¹, for the observations in `order`
    weights: Array  # C⁻¹y
    misfit: float  # yᵀC⁻¹y
    log_marginal_likelihood: float
    # The observations, most informative first.
    order: Indices = field(default_factory=lambda: np.arange(0))

    def mean(self, cross: Array) -> Array:
        return cross @ self.weights

    def whiten(self, cross: Array) -> Array:
        """V, (k, m), such that the posterior covariance is the prior's minus V Vᵀ."""
        return cross[..., self.order] @ self.whitening.T

    def variance(self, cross: Array, prior_variance: Array) -> Array:
        return np.maximum(prior_variance - squared_norms(self.whiten(cross)), 0)

    def covariance(self, cross: Array, prior_covariance: Array) -> Array:
        whitened = self.whiten(cross)
        return prior_covariance - whitened @ whitened.T


def condition(gram: Array, y: Array, noise_variance: ArrayLike) -> Conditioned:
    """Condition on y. The noise is one variance or one per observation, and may be zero.

    Each is raised to the floor for its own prior variance, so observations may differ in unit.
    A matrix is a noise covariance, and is taken as it is.
    """
    count = len(y)
    if np.ndim(noise_variance) == 2:
        noise, covariance = np.diagonal(noise_variance), np.add(gram, noise_variance)
    else:
        noise = np.maximum(noise_variance, noise_floor(count) * gram.diagonal())
        covariance = gram.copy()
        covariance.flat[:: count + 1] += noise
    # Without pivoting, the factor's inverse would lose small variances to rounding.
    factor, order = pivoted_cholesky(covariance)
    if len(order) < count:
        raise InputError(NOT_A_COVARIANCE)
    np.copyto(factor.T, 0, where=np.tri(count, k=-1, dtype=bool))
    weights = np.empty(count)
    whitened = blas.dtrsv(factor, y[order], lower=True)
    weights[order] = blas.dtrsv(factor, whitened, lower=True, trans=True)
    misfit = float(whitened @ whitened)
    likelihood = log_density(misfit, 2 * np.log(factor.diagonal()).sum(), count)
    return Conditioned(noise, invert_lower(factor), weights, misfit, likelihood, order)
