"""One fitted GP, in the model's standardised coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import condition, squared_norms, times_lower
from gpssm_core.kernels import Kernel

# Kernel values computed at once: few enough to stay in the processor's cache.
BLOCK = 2**15


def blocks(count: int, width: int, least: int = 256) -> Iterator[slice]:
    """Slices of `count` rows, so that work on `width` columns needs bounded memory."""
    size = max(BLOCK // max(width, 1), least)
    return (slice(start, start + size) for start in range(0, count, size))


@dataclass(frozen=True, eq=False)
class GP:
    """With k = kernel(x, basis): mean = k @ weights and variance = k(x, x) - |whitening @ k|².

    The basis is the training inputs, or as few of them as give the same posterior.
    """

    kernel: Kernel
    noise_variance: float
    basis: Array  # Z, (r, n)
    weights: Array  # (r,)
    whitening: Array  # (r, r), lower triangular
    # The data act as readings of f at the basis, with noise `basis_noise` @ N(0, I).
    basis_noise: Array  # (r, r), or (r,) for a diagonal
    missed_variance: float  # the prior variance that the basis leaves out, per training point
    h: Array  # the paper's (K + noise I)⁻¹ y, (m,)
    y_dot_h: float  # yᵀh. Everywhere, mean² <= (k(x, x) - variance) yᵀh
    log_marginal_likelihood: float

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Eq. 10 and 11 at the rows of x, (k,) each."""
        mean, variance = np.empty(len(x)), self.kernel.diagonal(x)
        for rows in blocks(len(x), len(self.basis)):
            cross = self.kernel(x[rows], self.basis)
            mean[rows] = cross @ self.weights
            variance[rows] -= squared_norms(times_lower(cross, self.whitening))
        return mean, np.maximum(variance, 0, out=variance)

    def mean(self, x: Array) -> Array:
        mean = np.empty(len(x))
        for rows in blocks(len(x), len(self.basis)):
            mean[rows] = self.kernel(x[rows], self.basis) @ self.weights
        return mean

    def gradient(self, x: Array) -> Array:
        """The gradient of the mean, (k, n)."""
        gradient = np.empty(x.shape)
        for rows in blocks(len(x), len(self.basis)):
            gradient[rows] = self.kernel.gradient(x[rows], self.basis, self.weights)
        return gradient


def dense_posterior(kernel: Kernel, X: Array, y: Array, noise_variance: float | Array) -> GP:
    """The textbook GP, whose basis is every training input."""
    conditioned = condition(kernel(X, X), y, noise_variance)
    return GP(
        kernel=kernel,
        noise_variance=float(conditioned.noise_variance.mean()),
        basis=X,
        weights=conditioned.weights,
        whitening=conditioned.whitening,
        basis_noise=np.sqrt(conditioned.noise_variance),
        missed_variance=0.0,
        h=conditioned.weights,
        y_dot_h=conditioned.misfit,
        log_marginal_likelihood=conditioned.log_marginal_likelihood,
    )
