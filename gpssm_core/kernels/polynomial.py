"""The polynomial kernel of the paper's Table I."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.kernels.base import Kernel, Points, Term


@dataclass(frozen=True, eq=False)
class Polynomial(Kernel):
    """k(a, b) = signal_sd² (a·b + sigma_0²)^degree.

    Table I has no `signal_sd`, so fitting leaves it at 1. Scikit-learn models may bring one.
    """

    sigma_0: float = 1.0
    degree: int = 3
    signal_sd: float = 1.0

    label = "Polynomial"
    formula = r"(x^\top x' + \sigma_0^2)^p"
    meaning = "Polynomial maps. They grow without bound, so the state escapes in the end."
    parameters: ClassVar[tuple[str, ...]] = ("sigma_0", "degree")

    @property
    def stationary(self) -> bool:
        return False

    @property
    def growth(self) -> int:
        return self.degree

    def __call__(self, a: Array, b: Array) -> Array:
        return self._raised(a @ b.T, self.degree)

    def diagonal(self, x: Array) -> Array:
        return self._raised(np.einsum("ij,ij->i", x, x), self.degree)

    def gradient(self, x: Array, basis: Array, weights: Array) -> Array:
        return self.degree * (self._raised(x @ basis.T, self.degree - 1) * weights) @ basis

    def terms(self) -> list[Term]:
        p = self.degree
        binomial = [math.comb(p, d) * self.sigma_0 ** (2 * (p - d)) for d in range(p + 1)]
        return [Term(self.signal_sd**2 * np.array(binomial))]

    def gram(self, points: Points, count: int, precision: type[np.floating]) -> Iterator[Array]:
        """k(x, x), then its derivative in log sigma_0."""
        x = points.x
        yield self(x, x).astype(precision, copy=False)
        change = 2 * self.degree * self.sigma_0**2 * self._raised(x @ x.T, self.degree - 1)
        yield change.astype(precision, copy=False)

    def _raised(self, products: Array, power: int) -> Array:
        products += self.sigma_0**2
        raised = np.full_like(products, self.signal_sd**2)
        for _ in range(power):  # many times faster than **
            raised *= products
        return raised
