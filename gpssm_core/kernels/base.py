"""What every kernel offers."""

from abc import ABC, abstractmethod
from typing import ClassVar

from gpssm_core.arrays import Array


class Kernel(ABC):
    """A covariance function k(a, b). Points are rows: `a` is (k, n) and `b` is (m, n)."""

    label: ClassVar[str]
    formula: ClassVar[str]  # LaTeX
    meaning: ClassVar[str]
    # The arguments of `GPSSM.fit` that this kernel takes, beside `noise_sd`.
    parameters: ClassVar[tuple[str, ...]] = ()

    @property
    @abstractmethod
    def stationary(self) -> bool:
        """Whether k depends on a - b alone. Such a kernel has `signal_sd`: k(x, x) = signal_sd²."""

    @property
    @abstractmethod
    def growth(self) -> int | None:
        """Far out, the prior sd grows like |x| to this power. None if unknown."""

    @abstractmethod
    def __call__(self, a: Array, b: Array) -> Array:
        """The covariances, (k, m)."""

    @abstractmethod
    def diagonal(self, x: Array) -> Array:
        """k(x, x) for each row, (k,)."""

    @abstractmethod
    def gradient(self, x: Array, basis: Array, weights: Array) -> Array:
        """The gradient of k(x, basis) @ weights at each row of x, (k, n)."""
