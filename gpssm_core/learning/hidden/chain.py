"""The exact posterior of a linear Gaussian chain, from one banded Cholesky factor.

    x_t = A_t z_t + b_t + N(0, Q_t),   y_t = x_t + N(0, R_t),   z_t = (x_t-1, ..., x_t-p)

With (D x)_t = x_t - A_t z_t, the whole path has the precision H = Dᵀ Q⁻¹ D + R⁻¹. It is stored
newest row first, so that its factor gives each x_t from the z_t before it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky_banded, lapack

from gpssm_core.arrays import Array
from gpssm_core.learning.hidden.readings import lagged


def inverses(matrices: Array) -> Array:
    return np.asarray(1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices))


def times(a: Array, b: Array) -> Array:
    """Stacked a @ b. An outer product is far quicker by broadcasting."""
    return a * b if a.shape[-1] == 1 else a @ b


@dataclass(frozen=True, eq=False)
class Chain:
    readings: Array  # y, (T, n): any finite number where `trust` is 0
    trust: Array  # the diagonal of R⁻¹, (T, n)
    slope: Array  # A, (T, n, p n)
    intercept: Array  # b, (T, n)
    precision: Array  # Q⁻¹, (T, n, n)
    log_determinant: float  # Σ log det Q

    def __getitem__(self, rows: slice) -> "Chain":
        """Those rows, as if the state before them were known. It has no likelihood."""
        slope, n = self.slope[rows].copy(), self.trust.shape[1]
        for row in range(min(self.lags, len(slope))):
            slope[row, :, row * n :] = 0
        parts = self.readings[rows], self.trust[rows], slope, self.intercept[rows]
        return Chain(*parts, self.precision[rows], np.nan)

    @property
    def lags(self) -> int:
        return self.slope.shape[2] // self.slope.shape[1]

    @cached_property
    def _rule(self) -> Array:
        """[I, -A_t], which turns (x_t, z_t) into (D x)_t."""
        count, n = self.trust.shape
        return np.concatenate([np.broadcast_to(np.eye(n), (count, n, n)), -self.slope], axis=2)

    @cached_property
    def _factor(self) -> Array:
        (count, n), width = self.trust.shape, self._rule.shape[2]
        blocks = times(self._rule.mT, times(self.precision, self._rule))[::-1]
        band = np.zeros((width, (count + self.lags) * n), order="F")
        for j in range(width):
            band[: width - j, j : j + count * n : n] += blocks[:, j:, j].T
        band[0] += np.r_[self.trust[::-1].ravel(), np.ones(width - n)]
        return cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)

    def _solve(self, right: Array) -> Array:
        """H⁻¹ right, for (T, n, k)."""
        flat = np.zeros((self._factor.shape[1], right.shape[2]), order="F")
        flat[: self.trust.size] = right[::-1].reshape(self.trust.size, -1)
        solved = lapack.dpbtrs(self._factor, flat, lower=True, overwrite_b=True)[0]
        return np.ascontiguousarray(solved[: self.trust.size].reshape(right.shape)[::-1])

    def differences(self, paths: Array) -> Array:
        """D paths, for (T, n, k)."""
        return paths - times(self.slope, lagged(paths, self.lags))

    def _pushed(self, forcing: Array) -> Array:
        """Dᵀ Q⁻¹ forcing."""
        n, total = self.trust.shape[1], times(self.precision, forcing)
        back = times(self.slope.mT, total)
        for k in range(1, self.lags + 1):
            total[:-k] -= back[k:, (k - 1) * n : k * n]
        return total

    def weighted(self, forcing: Array) -> Array:
        """S⁻¹ forcing, where S = Q + D R Dᵀ is the covariance of the residuals D y - b."""
        return times(self.precision, forcing - self.differences(self._solve(self._pushed(forcing))))

    @cached_property
    def mean(self) -> Array:
        right = self._pushed(self.intercept[..., None]) + (self.trust * self.readings)[..., None]
        return self._solve(right)[..., 0]

    @cached_property
    def shocks(self) -> Array:
        """The mean of each row's process noise."""
        return self.differences(self.mean[..., None])[..., 0] - self.intercept

    @cached_property
    def pull(self) -> Array:
        """Q⁻¹ shocks: the gradient of the log likelihood in b."""
        return times(self.precision, self.shocks[..., None])[..., 0]

    @cached_property
    def log_likelihood(self) -> float:
        trust = self.trust[self.trust > 0]
        misfit = (self.trust * (self.readings - self.mean) ** 2 + self.shocks * self.pull).sum()
        volume = 2 * np.log(self._factor[0]).sum() + self.log_determinant
        return float(-(misfit + volume + np.log(2 * np.pi / trust).sum()) / 2)

    @cached_property
    def window(self) -> Array:
        """The covariance of (x_t, z_t), (T, n + p n, n + p n)."""
        (count, n), width = self.trust.shape, self._rule.shape[2]
        size, columns = width - n, np.zeros((count, n, width))
        for j in range(n):
            columns[:, j, j:] = self._factor[: width - j, j : count * n : n].T[::-1]
        root = inverses(columns[:, :, :n])
        gain, own = -times(root, columns[:, :, n:]), times(root, root.mT)
        moves, fresh = np.zeros((2, count, size, size))
        moves[:, :n], moves[:, n:], fresh[:, :n, :n] = gain, np.eye(size - n, size), own
        window = np.zeros((count, width, width))
        window[1:, n:, n:] = _accumulated(moves, fresh)[:-1]
        cross = times(gain, window[:, n:, n:])
        window[:, :n, n:], window[:, n:, :n] = cross, cross.mT
        window[:, :n, :n] = own + times(cross, gain.mT)
        return window

    @property
    def path(self) -> tuple[Array, Array]:
        """The mean and variance of each row's state, (T, n) each."""
        return self.mean, self.window.diagonal(0, 1, 2)[:, : self.trust.shape[1]]

    @cached_property
    def with_shocks(self) -> Array:
        """The covariance of (x_t, z_t) with the process noise, (T, n + p n, n)."""
        return self.window @ self._rule.mT

    @property
    def shock_covariance(self) -> Array:
        return self._rule @ self.with_shocks

    def sample(self, rng: np.random.Generator) -> Array:
        """One path from the posterior."""
        normal = rng.standard_normal((self._factor.shape[1], 1))
        offsets = lapack.dtbtrs(self._factor, normal, uplo="L", trans="T")[0]
        return self.mean + offsets[: self.trust.size].reshape(self.trust.shape)[::-1]


def _accumulated(moves: Array, fresh: Array) -> Array:
    """P_t = G_t P_t-1 G_tᵀ + C_t from P = 0, by joining neighbours: log T passes, linear work."""
    if len(moves) == 1:
        return fresh

    def stepped(rows: slice, before: Array) -> Array:
        return times(times(moves[rows], before), moves[rows].mT) + fresh[rows]

    total, odd, even = fresh.copy(), slice(1, None, 2), slice(0, -1, 2)
    total[odd] = _accumulated(times(moves[odd], moves[even]), stepped(odd, fresh[even]))
    total[2::2] = stepped(slice(2, None, 2), total[1:-1:2])
    return total
