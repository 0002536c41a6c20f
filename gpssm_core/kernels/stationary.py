"""Kernels that depend on the scaled distance between two points."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.kernels.base import Kernel, Points, Term, isotropic

# Squared lengthscales. Every profile is below 1e-100 here, and no intermediate overflows.
FAR = 2e4


@dataclass(frozen=True, eq=False, init=False)
class Stationary(Kernel):
    """k(a, b) = signal_sd² profile(s), where s = |(a - b) / lengthscale|².

    `lengthscale` is an array. In a model it has one entry per axis, equal or not.
    """

    lengthscale: Array
    signal_sd: float

    parameters = ("lengthscale", "signal_sd")
    # How many times a draw can be differentiated.
    smoothness: ClassVar[float]
    # The squared distance, in lengthscales, at which the correlation is below 1e-12.
    faded: ClassVar[float] = 330.0
    # Whether fitting gives each axis a lengthscale of its own.
    per_axis: ClassVar[bool] = False

    def __init__(self, lengthscale: ArrayLike = 1.0, signal_sd: float = 1.0) -> None:
        object.__setattr__(self, "lengthscale", np.array(lengthscale, dtype=float, ndmin=1))
        object.__setattr__(self, "signal_sd", float(signal_sd))

    @staticmethod
    @abstractmethod
    def profile(s: Array) -> Array:
        """The correlation at squared scaled distance `s`, which it may overwrite."""

    @staticmethod
    @abstractmethod
    def slope(s: Array) -> Array:
        """d profile / d s."""

    @staticmethod
    @abstractmethod
    def profile_derivative(t: Array, order: int) -> Array:
        """The derivative of profile(t²) of that order in the signed scaled distance `t`."""

    @staticmethod
    @abstractmethod
    def radii(tail: Array, n: int) -> Array:
        """The frequency beyond which a share `tail` of the power lies, at lengthscale 1 in n-D."""

    @property
    def stationary(self) -> bool:
        return True

    @property
    def growth(self) -> int:
        return 0

    @property
    def falls_with_distance(self) -> bool:
        return True

    def distances(self, a: Array, b: Array) -> Array:
        """Squared scaled distances, from differences so that nothing cancels."""
        squares = cdist(a / self.lengthscale, b / self.lengthscale, "sqeuclidean")
        return np.minimum(squares, FAR, out=squares)

    def __call__(self, a: Array, b: Array) -> Array:
        covariance = self.profile(self.distances(a, b))
        if self.signal_sd != 1:
            covariance *= self.signal_sd**2
        return covariance

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.signal_sd**2)

    def gradient(self, x: Array, basis: Array, weights: Array) -> Array:
        pull = self.slope(self.distances(x, basis)) * weights
        centre = basis[0]
        moment = pull.sum(axis=1)[:, None] * (x - centre) - pull @ (basis - centre)
        return 2 * self.signal_sd**2 * moment / self.lengthscale**2

    def terms(self) -> list[Term]:
        return [Term(np.array([self.signal_sd**2]), (self._frequencies,))]

    def _frequencies(self, tail: Array, n: int, rng: np.random.Generator) -> Array:
        return isotropic(self.radii(tail, n), n, rng) / self.lengthscale

    def gram(self, points: Points, count: int, precision: type[np.floating]) -> Iterator[Array]:
        """k(x, x), then its derivative in log lengthscale: for all axes at once, or for each."""
        x = points.x
        if count == 1:
            squares = points.squares(precision) * float(points.span / self.lengthscale[0]) ** 2
        else:
            squares = self.distances(x, x).astype(precision, copy=False)
        # Subnormal numbers are slow, and single precision soon reaches them.
        far = self.faded if precision is np.float32 else FAR
        np.minimum(squares, far, out=squares)
        covariance, fall = self._profile_and_fall(squares)
        if self.signal_sd != 1:
            covariance *= self.signal_sd**2
            fall *= self.signal_sd**2
        yield covariance
        if count == 1:
            yield np.multiply(fall, squares, out=squares)
            return
        for column in (x / self.lengthscale).T:
            np.square(np.subtract(column[:, None], column, out=squares), out=squares)
            yield np.multiply(fall, np.minimum(squares, far, out=squares), out=squares)

    def _profile_and_fall(self, s: Array) -> tuple[Array, Array]:
        """The second is -2 d profile / d s."""
        return self.profile(s.copy()), -2 * self.slope(s)

    def derivative(self, a: ArrayLike, b: ArrayLike, order_a: int, order_b: int) -> Array:
        """cov(f^(order_a)(a), f^(order_b)(b)) on a line. `a` and `b` broadcast, entry by entry.

        For a matrix, pass `a[:, None]` and `b`.
        """
        if max(order_a, order_b) > self.smoothness:
            raise InputError(
                f"kernel is {self.label}, whose functions have {self.smoothness:g} derivative(s), "
                f"but derivative {max(order_a, order_b)} is needed. Choose a smoother kernel."
            )
        lengthscale, order = self.lengthscale.item(), order_a + order_b
        t = np.subtract(a, b, dtype=float) / lengthscale
        t = np.minimum(np.maximum(t, -(FAR**0.5)), FAR**0.5)
        size = (-1) ** order_b * self.signal_sd**2 / lengthscale**order
        return size * self.profile_derivative(t, order)
