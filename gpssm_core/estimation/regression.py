"""Bayesian regression of one target on a feature vector z, in weight space.

    y = c + a·z + g(z) + noise

The slope a has a Gaussian prior, and the bend g is a GP on a small basis. All is standardised.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import cholesky, invert_lower, squared_norms
from gpssm_core.gp.posterior import blocks
from gpssm_core.kernels import Stationary

# In nats: a Bayes factor of 20, which is "strong" evidence on Kass and Raftery's scale.
STRONG = 3.0
# Evidence beyond this is not set aside for a simpler or a safer model.
DECISIVE = 10.0
# The prior sd of the intercept: vague, on standardised data.
INTERCEPT_SD = 3.0
# The share of a standardised variance below which there is only rounding error.
LEAST_VARIANCE = 1e-10
# A map that leaves less than this is exact, and nothing further can be evidence of anything.
EXACT = 1e-8
# How far a bend may be from zero at a pin.
PIN_SD = 0.1
# Rows whose features are held at once.
BLOCK_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Line:
    """The slope's prior: a = mean + root @ N(0, I). With no column in `root`, it is fixed."""

    mean: Array  # (d,)
    root: Array  # (d, q)

    @classmethod
    def fixed(cls, slope: Array) -> "Line":
        return cls(slope, np.zeros((len(slope), 0)))

    def coefficients(self, weights: Array) -> Array:
        """The intercept and then the slope, for weights that start with those of `features`."""
        slope = self.mean + weights[..., 1 : 1 + self.root.shape[1]] @ self.root.T
        return np.concatenate([INTERCEPT_SD * weights[..., :1], slope], axis=-1)

    def features(self, Z: Array) -> Array:
        return np.column_stack([np.full(len(Z), INTERCEPT_SD), Z @ self.root])


@dataclass(frozen=True, eq=False)
class Bend:
    """A GP over some axes of z, as g(z) = k(z, basis) L⁻ᵀ N(0, I), where L Lᵀ = k(basis, basis)."""

    axes: tuple[int, ...]
    kernel: Stationary
    basis: Array  # (r, len(axes))
    inverse_factor: Array  # L⁻¹

    def features(self, Z: Array) -> Array:
        return self.kernel(Z[:, self.axes], self.basis) @ self.inverse_factor.T

    def scaled(self, times: float) -> "Bend":
        """With its signal sd multiplied."""
        kernel = type(self.kernel)(self.kernel.lengthscale, self.kernel.signal_sd * times)
        return Bend(self.axes, kernel, self.basis, self.inverse_factor / times)


@dataclass(frozen=True, eq=False)
class Prior:
    """y = line.mean·z + features(z)·w, with w ~ N(0, I).

    At `pins`, rows of z beyond the data, the bend is held near zero.
    """

    line: Line
    bend: Bend | None = None
    pins: Array | None = None

    def features(self, Z: Array) -> Array:
        straight = self.line.features(Z)
        return straight if self.bend is None else np.hstack([straight, self.bend.features(Z)])

    def sums(self, Z: Array, y: Array, precision: Array) -> Array:
        """The sufficient statistics [Φ y]ᵀ diag(precision) [Φ y], in bounded memory."""
        total = np.zeros(())
        for rows in blocks(len(y), 1, BLOCK_ROWS):
            table = np.column_stack([self.features(Z[rows]), y[rows] - Z[rows] @ self.line.mean])
            table *= np.sqrt(precision[rows])[:, None]
            total = total + table.T @ table
        return total

    def given(self, sums: Array) -> "Regression":
        products = sums[:-1, :-1].copy()
        if self.bend is not None and self.pins is not None:
            held, rank = self.bend.features(self.pins) / PIN_SD, len(self.bend.basis)
            products[-rank:, -rank:] += held.T @ held
        factor = cholesky(regularised(products))
        return Regression(self, cho_solve((factor, True), sums[:-1, -1]), factor)

    def with_even_noise(self, sums: Array, count: int) -> tuple["Regression", float]:
        """From unweighted sums. The noise variance is found by MacKay's fixed point."""
        values, vectors = np.linalg.eigh(sums[:-1, :-1])
        values, squares = np.maximum(values, 0), (sums[:-1, -1] @ vectors) ** 2
        variance = max(sums[-1, -1] / count, LEAST_VARIANCE)
        for _ in range(12):
            total = values + variance
            left = sums[-1, -1] - (squares * (total + variance) / total**2).sum()
            variance = max(left / max(count - (values / total).sum(), 1), LEAST_VARIANCE)
        return self.given(sums / variance), variance


def regularised(products: Array) -> Array:
    """ΦᵀΦ + I, and enough more that rounding cannot make it indefinite on noise-free data."""
    size = products.shape[-1]
    return products + np.eye(size) * (1 + 1e-15 * size * products)


@dataclass(frozen=True, eq=False)
class Regression:
    """The posterior w ~ N(weights, (factor factorᵀ)⁻¹)."""

    prior: Prior
    weights: Array
    factor: Array

    @cached_property
    def slope(self) -> Array:
        return self.prior.line.coefficients(self.weights)[1:]

    @property
    def intercept(self) -> float:
        return float(INTERCEPT_SD * self.weights[0])

    @cached_property
    def bend_weights(self) -> Array:
        """The bend's mean is kernel(z, basis) @ bend_weights."""
        bend = self.prior.bend
        return self.weights[-len(bend.basis) :] @ bend.inverse_factor if bend else np.zeros(0)

    def mean(self, Z: Array) -> Array:
        mean, bend = Z @ self.slope + self.intercept, self.prior.bend
        if bend is not None:
            for rows in blocks(len(Z), len(bend.basis)):
                mean[rows] += bend.kernel(Z[rows, bend.axes], bend.basis) @ self.bend_weights
        return mean

    def variance(self, Z: Array) -> Array:
        """Of the mean, as far as the basis reaches."""
        root, parts = invert_lower(self.factor), blocks(len(Z), 1, BLOCK_ROWS)
        return np.concatenate([squared_norms(self.prior.features(Z[r]) @ root.T) for r in parts])
