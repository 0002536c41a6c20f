"""The law of one step: p(x' | x) = Σ_c w_c(x) N(x'; mean_c(x), cov_c(x))."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.dynamics.gaussian import normal_box, normal_escape, square_root
from gpssm_core.tolerances import TINY

# Stands in for a variance of zero where a grid has to divide by the sd.
LEAST_VARIANCE = 1e-280


@dataclass(frozen=True, eq=False)
class Step:
    """From k states, a mixture of c Gaussians, most often of one. A lagged copy has variance 0.

    Where the noise is shared between states, the first r of them have the correlation
    `shared_i shared_j correlation_ij`: `shared`² is the part of a variance that is such noise.
    """

    means: Array  # (c, k, n)
    variances: Array  # (c, k, n)
    weights: Array | None = None  # (c, k). None for one Gaussian
    correlation: Array | None = None  # (r, r)
    shared: Array | None = None  # (c, k, r)

    def plus(self, mean: Array, variance: Array) -> "Step":
        """The law of this plus an independent N(mean, diag variance), (k, n) each.

        This step's arrays may have one row for all k.
        """
        variances, weights, shared = self.variances + variance, self.weights, None
        if weights is not None:
            weights = np.broadcast_to(weights, variances.shape[:2])
        if self.correlation is not None:
            own = np.sqrt(self.variances / (variances + TINY))[..., : len(self.correlation)]
            shared = own if self.shared is None else own * self.shared
        return Step(self.means + mean, variances, weights, self.correlation, shared)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Step":
        weights, shared = (None if a is None else a[:, rows] for a in (self.weights, self.shared))
        return Step(self.means[:, rows], self.variances[:, rows], weights, self.correlation, shared)

    def mix(self, values: Array) -> Array:
        """The weighted sum over the components of `values`, (c, k, ...)."""
        if self.weights is None:
            return values[0]
        return np.einsum("ck,ck...->k...", self.weights, values)

    def share_out(self, mass: Array) -> Array:
        """Each row's `mass`, (k,), over the rows of `components`."""
        return mass if self.weights is None else (self.weights * mass).ravel()

    @cached_property
    def components(self) -> "Step":
        """Every Gaussian as a row of its own: c k rows, the first component's first."""
        if self.weights is None:
            return self
        means, variances = (a.reshape(1, -1, a.shape[2]) for a in (self.means, self.variances))
        shared = None if self.shared is None else self.shared.reshape(*means.shape[:2], -1)
        return Step(means, variances, None, self.correlation, shared)

    @cached_property
    def sds(self) -> Array:
        return np.sqrt(self.variances)

    @property
    def mean(self) -> Array:
        """(k, n)."""
        return self.mix(self.means)

    @property
    def variance(self) -> Array:
        """(k, n)."""
        if self.weights is None:
            return self.variances[0]
        return self.mix(self.variances + (self.means - self.mean) ** 2)

    @property
    def sd(self) -> Array:
        return self.sds[0] if self.weights is None else np.sqrt(self.variance)

    @cached_property
    def correlations(self) -> Array | None:
        """(c, k, r, r), or None if the states are independent within each component."""
        if self.correlation is None or self.shared is None:
            return None
        off_diagonal = self.correlation - (identity := np.eye(len(self.correlation)))
        return identity + off_diagonal * self.shared[..., None] * self.shared[..., None, :]

    def average_cov(self, weights: Array) -> Array:
        """Σ_j weights[j] cov(x' | x_j), (n, n)."""
        cov = np.diag(weights @ self.mix(self.variances))
        if self.weights is not None:
            offsets = (self.means - self.mean).reshape(-1, len(cov))
            cov += (offsets.T * self.share_out(weights)) @ offsets
        if self.correlation is not None and self.shared is not None:
            r = len(self.correlation)
            sds = (self.shared * self.sds[..., :r]).reshape(-1, r)
            cov[:r, :r] += (sds.T * self.share_out(weights)) @ sds * (self.correlation - np.eye(r))
        return cov

    @cached_property
    def widths(self) -> Array:
        """(c, k, n): each state's sd with the others held, which is what a grid must resolve."""
        if self.correlations is None:
            return self.sds
        widths, precisions = self.sds.copy(), np.linalg.inv(self.correlations)
        widths[..., : precisions.shape[2]] /= np.sqrt(np.diagonal(precisions, axis1=2, axis2=3))
        return widths

    def extent(self, sds: float) -> tuple[Array, Array]:
        """(k, n) each: the corners of a box that holds every component out to so many sds."""
        return (self.means - sds * self.sds).min(axis=0), (self.means + sds * self.sds).max(axis=0)

    def box_mass(self, lower: Array, upper: Array) -> Array:
        """(k,): P(lower <= x' <= upper)."""
        return self.mix(normal_box(*self._scores(lower, upper), self.correlations))

    def escape(self, lower: Array, upper: Array) -> Array:
        """(k,): one less `box_mass`, with all its digits however small it is."""
        return self.mix(normal_escape(*self._scores(lower, upper), self.correlations))

    def _scores(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """The sides in sds. An exact copy that lies on a side is inside."""
        exact = self.variances <= LEAST_VARIANCE
        with np.errstate(all="ignore"):
            low, high = (lower - self.means) / self.sds, (upper - self.means) / self.sds
        low[exact & (lower == self.means)], high[exact & (upper == self.means)] = -np.inf, np.inf
        return low, high

    def sample(self, rng: np.random.Generator) -> Array:
        """x' = mean(x) + sd(x) e for each row (eq. 16). Every solver samples through this."""
        shocks = rng.standard_normal(self.means.shape[1:])
        chosen: int | tuple[Indices, Indices] = 0
        if self.weights is not None:
            passed = self.weights.cumsum(axis=0)[:-1] < rng.random(len(shocks))
            chosen = passed.sum(axis=0), np.arange(len(shocks))
        if self.correlation is not None and self.shared is not None:
            shared, r = self.shared[chosen], len(self.correlation)
            common = rng.standard_normal(shared.shape) @ square_root(self.correlation)
            shocks[:, :r] = shared * common + np.sqrt(1 - shared**2) * shocks[:, :r]
        return self.means[chosen] + np.sqrt(self.variances[chosen]) * shocks
