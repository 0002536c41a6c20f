"""One fitted GP, in the model's standardised coordinates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.gp.chebyshev import Series, interpolate
from gpssm_core.gp.conditioning import condition, squared_norms, times_lower
from gpssm_core.kernels import Kernel, SquaredExponential
from gpssm_core.progress import checkpoint

# Kernel values computed at once: few enough to stay in the processor's cache.
BLOCK = 2**15
# A Chebyshev series reaches this many spans of the data from their centre, on so many nodes.
REACH = 0.7
MAX_NODES = {1: 400, 2: 10_000, 3: 16_000}
# Its largest error: of the mean in posterior sds, and of the variance relative to itself.
SERIES_ERROR = 2e-5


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
    basis_noise: Array  # (r, r) or wider, or (r,) for a diagonal
    missed_variance: float  # the prior variance that the basis leaves out, per training point
    h: Array  # the paper's (K + noise I)⁻¹ y, (m,)
    y_dot_h: float  # yᵀh. Everywhere, mean² <= (k(x, x) - variance) yᵀh
    log_marginal_likelihood: float

    @property
    def flat(self) -> bool:
        """Whether it only stands for the uncertainty of a straight map: mean 0, variance even."""
        return not (self.weights.any() or self.whitening.any())

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Eq. 10 and 11 at the rows of x, (k,) each."""
        series = self._series if len(x) >= self._rows_worth_a_series else None
        if series is None:
            return self._from_kernel(x)
        mean, variance = series(x)
        outside = np.flatnonzero(~series.covers(x))
        if len(outside):
            mean[outside], variance[outside] = self._from_kernel(x[outside])
        return mean, np.maximum(variance, 0, out=variance)

    def _blocks(self, count: int) -> Iterator[slice]:
        """With checkpoints in long calls only, so that short ones leave the caller's message."""
        every = 1 + 6000 // len(self.basis)
        for index, rows in enumerate(blocks(count, len(self.basis)), 1):
            if index % every == 0:
                checkpoint("Evaluating the model", rows.start / count)
            yield rows

    def _from_kernel(self, x: Array) -> tuple[Array, Array]:
        mean, variance = np.empty(len(x)), self.kernel.diagonal(x)
        for rows in self._blocks(len(x)):
            cross = self.kernel(x[rows], self.basis)
            mean[rows] = cross @ self.weights
            variance[rows] -= squared_norms(times_lower(cross, self.whitening))
        return mean, np.maximum(variance, 0, out=variance)

    @cached_property
    def _nodes(self) -> list[int]:
        """Chebyshev points per axis that resolve the posterior. Empty where a series is no use."""
        kernel, (rank, n) = self.kernel, self.basis.shape
        if not isinstance(kernel, SquaredExponential) or n not in MAX_NODES or rank < 20:
            return []
        nodes = 16 + 14 * REACH * np.ptp(self.basis, axis=0) / kernel.lengthscale
        return nodes.astype(int).tolist() if nodes.prod() < MAX_NODES[n] else []

    @cached_property
    def _rows_worth_a_series(self) -> float:
        return max(256, math.prod(self._nodes) / 8) if self._nodes else math.inf

    @cached_property
    def _series(self) -> Series | None:
        """Mean and variance as polynomials, which need no exponentials: several times faster.

        The series is used only if it matches the kernel's values where the variance is least.
        """
        low, high = self.basis.min(axis=0), self.basis.max(axis=0)
        probes = self.basis[:: 1 + len(self.basis) // 200]
        probes = np.vstack([probes, (probes + probes[::-1]) / 2, (low + high) / 2])
        mean, variance = self._from_kernel(probes)
        # The kernel's values carry rounding errors of their own, which no series could match.
        rounding = 2e-15 * self.kernel.diagonal(probes) * [[np.linalg.norm(self.weights)], [1]]
        allowed = SERIES_ERROR * np.array([np.sqrt(variance), variance]) + rounding
        for reach in (REACH, 0.5) if (high > low).all() else ():
            box = (low + high) / 2, reach * (high - low)
            series = interpolate(self._from_kernel, *box, self._nodes, allowed.min(axis=1) / 4)
            if (np.abs(series(probes) - [mean, variance]) <= allowed).all():
                return series
        return None

    def mean(self, x: Array) -> Array:
        mean = np.empty(len(x))
        for rows in self._blocks(len(x)):
            mean[rows] = self.kernel(x[rows], self.basis) @ self.weights
        return mean

    def gradient(self, x: Array) -> Array:
        """The gradient of the mean, (k, n)."""
        gradient = np.empty(x.shape)
        for rows in self._blocks(len(x)):
            gradient[rows] = self.kernel.gradient(x[rows], self.basis, self.weights)
        return gradient


def dense_posterior(kernel: Kernel, X: Array, y: Array, noise_variance: float | Array) -> GP:
    """The textbook GP, whose basis is every training input, in the order of the pivots."""
    conditioned = condition(kernel(X, X), y, noise_variance)
    order = conditioned.order
    return GP(
        kernel=kernel,
        noise_variance=float(conditioned.noise_variance.mean()),
        basis=X[order],
        weights=conditioned.weights[order],
        whitening=conditioned.whitening,
        basis_noise=np.sqrt(conditioned.noise_variance[order]),
        missed_variance=0.0,
        h=conditioned.weights,
        y_dot_h=conditioned.misfit,
        log_marginal_likelihood=conditioned.log_marginal_likelihood,
    )
