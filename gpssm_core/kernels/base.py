"""What every kernel offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from gpssm_core.arrays import Array

# (tail, n, rng) -> angular frequencies, (len(tail), n). For uniform `tail` they follow the
# kernel's spectrum, and a small `tail` gives a high frequency.
Frequencies = Callable[[Array, int, np.random.Generator], Array]


class Term(NamedTuple):
    """Σ polynomial[d] (a·b)^d, times stationary correlations that are given by their spectra."""

    polynomial: Array
    factors: tuple[Frequencies, ...] = ()


class Points:
    """Rows whose Gram matrix is needed at many lengthscales."""

    def __init__(self, x: Array) -> None:
        self.x = x
        self._squares: dict[type, Array] = {}

    def squares(self, precision: type[np.floating]) -> Array:
        """The squared distances, over the squared `span`, which keeps them within range."""
        if precision not in self._squares:
            unit = self.x / self.span
            self._squares[precision] = cdist(unit, unit, "sqeuclidean").astype(
                precision, copy=False
            )
        return self._squares[precision]

    @cached_property
    def span(self) -> float:
        return float(np.ptp(self.x, axis=0).max()) or 1.0


def isotropic(radii: Array, n: int, rng: np.random.Generator) -> Array:
    """Vectors of these lengths in random directions."""
    directions = rng.standard_normal((len(radii), n))
    return directions * (radii / np.linalg.norm(directions, axis=1))[:, None]


class Kernel(ABC):
    """A covariance function k(a, b). Points are rows: `a` is (k, n) and `b` is (m, n)."""

    label: ClassVar[str]
    formula: ClassVar[str]  # LaTeX
    meaning: ClassVar[str]
    # The arguments of `GPSSM.fit` that this kernel takes, beside `noise_sd`.
    parameters: ClassVar[tuple[str, ...]] = ()
    # Whether Gram matrices tend to have a low numerical rank, as those of smooth kernels do.
    compressible: ClassVar[bool] = True

    @property
    @abstractmethod
    def stationary(self) -> bool:
        """Whether k depends on a - b alone. Such a kernel has `signal_sd`: k(x, x) = signal_sd²."""

    @property
    @abstractmethod
    def growth(self) -> int | None:
        """Far out, the prior sd grows like |x| to this power. None if unknown."""

    @property
    def falls_with_distance(self) -> bool:
        """Whether k is known to be positive, and to fall as a and b part along any axis."""
        return False

    @abstractmethod
    def __call__(self, a: Array, b: Array) -> Array:
        """The covariances, (k, m)."""

    @abstractmethod
    def diagonal(self, x: Array) -> Array:
        """k(x, x) for each row, (k,)."""

    @abstractmethod
    def gradient(self, x: Array, basis: Array, weights: Array) -> Array:
        """The gradient of k(x, basis) @ weights at each row of x, (k, n)."""

    @abstractmethod
    def terms(self) -> list[Term]:
        """The kernel as a sum of terms, from which functions are drawn."""
