"""The marginal likelihood of one Gram matrix, at any signal and noise level for next to nothing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import cholesky, noise_floor

# The least fitted noise variance, as a share of the variance of y. Without it, noise-free data
# would reward a small signal, and so a short lengthscale, merely for lowering the rounding floor.
LEAST_NOISE = 1e-10

_STEPS = np.linspace(0, 1, 25)


class Levels(NamedTuple):
    """y ~ N(0, signal (K + ratio I)), and the log likelihood of that."""

    likelihood: float
    signal: float
    ratio: float


class Fixed(NamedTuple):
    """The signal and noise variances that are given, and the limits on their ratio."""

    signal: float | None
    noise: float | None
    floor: float  # the least ratio, per unit of the largest prior variance in K
    ceiling: float
    least_noise: float = 0.0  # for a noise variance that is fitted along with the signal

    def ratios(self, largest_variance: float) -> tuple[float, float]:
        lowest = self.floor * largest_variance
        if self.signal is not None and self.noise is not None:
            return (max(self.noise / self.signal, lowest),) * 2
        return lowest, max(self.ceiling, lowest)

    def best_signal(self, ratio: Array, misfit: Array, count: int) -> Array:
        if self.signal is not None:
            return np.full_like(ratio, self.signal)
        if self.noise is not None:
            return self.noise / ratio
        return np.maximum(misfit / count, self.least_noise / ratio)

    def likelihood(
        self, ratio: Array, misfit: Array, log_determinant: Array, count: int
    ) -> tuple[Array, Array]:
        """The log likelihood and the best signal, from yᵀC⁻¹y and log det C of C = K + ratio I."""
        signal = self.best_signal(ratio, misfit, count)
        total = misfit / signal + log_determinant + count * np.log(2 * np.pi * signal)
        return -0.5 * total, signal


def fixed_levels(y: Array, signal: float | None, noise: float | None) -> Fixed:
    count, power = len(y), float(y @ y) / len(y)
    floor = noise_floor(count)
    if signal is not None:
        return Fixed(signal, noise, floor, 2 * power / signal)
    if noise is not None:
        # Any less would drag the signal, which the floor ties to it, below the data's own size.
        noise = max(noise, 25 * floor * power)
    # The signal stays above noise / count, which is how well the data pin down even a constant.
    return Fixed(None, noise, floor, count * max(1, (noise or 0) / power), LEAST_NOISE * y.var())


class Reduced(NamedTuple):
    """K and the columns of Y in an orthonormal basis of K's range."""

    gram: Array  # (r, r); only the lower triangle counts
    targets: Array  # (r, columns)
    outside: Array  # (columns,): the squared length of the rest of each column

    @classmethod
    def of_moments(cls, products: Array, projections: Array, energy: Array) -> "Reduced":
        """For K = F Fᵀ, from FᵀF, FᵀY and the squared lengths of Y's columns."""
        root = cholesky(products.copy())
        targets = blas.dtrsm(1.0, root, projections, lower=True)
        outside = np.maximum(energy - (targets**2).sum(axis=0), 0)
        return cls(lapack.dlauum(root, lower=True)[0], targets, outside)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """K rotated to a tridiagonal matrix, with y along the last axis.

    That serves as well as an eigendecomposition, at a fifth of the cost.
    """

    diagonal: Array
    off_diagonal: Array  # ends in a zero
    inside: float  # the squared length of y within K's range
    outside: float
    count: int
    largest_variance: float

    @classmethod
    def of(cls, reduced: Reduced, column: int, count: int, largest_variance: float) -> "Spectrum":
        rank = len(reduced.gram)
        bordered = np.zeros((rank + 1, rank + 1))
        bordered[:rank, :rank], bordered[rank, :rank] = reduced.gram, reduced.targets[:, column]
        _, d, e, _, _ = lapack.dsytrd(bordered.T, lwork=8 * (rank + 1), overwrite_a=True)
        inside, e[-1] = e[-1] ** 2, 0
        return cls(d[:-1], e, inside, reduced.outside[column], count, largest_variance)

    def best_levels(self, fixed: Fixed) -> Levels:
        """The highest likelihood over the levels that are free: finer grids, then a parabola."""
        low, high = np.log(fixed.ratios(self.largest_variance))
        for _ in range(2 if self.count <= 250 else 3):  # more data make a sharper peak
            logs = low + (high - low) * _STEPS
            heights, signals = self._profile(np.exp(logs), fixed)
            best = int(heights.argmax())
            low, high = logs[max(best - 1, 0)], logs[min(best + 1, len(logs) - 1)]
        if not 0 < best < len(logs) - 1:
            return Levels(float(heights[best]), float(signals[best]), float(np.exp(logs[best])))
        before, peak, after = heights[best - 1 : best + 2].tolist()
        shift = (after - before) / (2 * ((peak - before) + (peak - after)))
        lagrange = [shift * (shift - 1) / 2, 1 - shift**2, shift * (shift + 1) / 2]
        signal = np.exp(np.log(signals[best - 1 : best + 2]) @ lagrange)
        ratio = np.exp(logs[best] + shift * (high - low) / 2)
        return Levels(peak + shift * (after - before) / 4, float(signal), float(ratio))

    def _profile(self, ratios: Array, fixed: Fixed) -> tuple[Array, Array]:
        # One long tridiagonal matrix holds K + ratio I for every ratio, so one call factors all.
        stacked = ratios[:, None] + self.diagonal
        couplings = np.empty_like(stacked)
        couplings[:] = self.off_diagonal
        pivots = lapack.dpttrf(stacked.ravel(), couplings.ravel()[:-1])[0].reshape(stacked.shape)
        misfit = self.inside / pivots[:, -1] + self.outside / ratios
        nullity = self.count - len(self.diagonal)
        log_determinant = np.log(pivots).sum(axis=1) + nullity * np.log(ratios)
        return fixed.likelihood(ratios, misfit, log_determinant, self.count)
