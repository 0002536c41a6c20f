"""A scale for values that only bracket the state: counts, and piles at a bound such as dry days."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.dynamics.scales import Scale, cell_averages
from gpssm_core.tolerances import TINY

# In steps: a value this near to a multiple of the step is that multiple.
ON_GRID = 1e-6
_BINS = 70


@dataclass(frozen=True)
class CensoredScale(Scale):
    """x = base.to_data(z), rounded to `origin` plus a multiple of `step`, and held within `bounds`.

    So each x stands for a cell of model values, which is open at a bound. A value at a bound is put
    at one of the `rests`, inside its cell. A `step` of zero rounds nothing.
    """

    base: Scale
    bounds: tuple[float, float]
    rests: tuple[float, float] = (-np.inf, np.inf)
    step: float = 0.0
    origin: float = 0.0

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"censored {self.base.name}"

    @property
    def needs(self) -> str:  # type: ignore[override]
        return self.base.needs

    @property
    def lowest(self) -> float:  # type: ignore[override]
        return max(self.bounds[0], self.base.lowest)

    @property
    def highest(self) -> float:  # type: ignore[override]
        return self.bounds[1]

    @property
    def uncensored(self) -> Scale:
        return self.base

    def to_model(self, x: ArrayLike) -> Array:
        z = np.where(np.less_equal(x, self.bounds[0]), self.rests[0], self.base.to_model(x))
        z = np.where(np.greater_equal(x, self.bounds[1]), self.rests[1], z)
        return np.where(np.less(x, self.base.lowest), -np.inf, z)

    def to_data(self, z: ArrayLike) -> Array:
        x = self.base.to_data(z)
        if self.step:
            # Dividing gives 0.3 for three tenths, where multiplying gives 0.30000000000000004.
            x = self.origin + np.rint((x - self.origin) / self.step) / (1 / self.step)
        return np.clip(x, *self.bounds)

    def stretch(self, z: ArrayLike) -> Array:
        return self.base.stretch(z)

    def _edge(self, x: ArrayLike, side: int) -> Array:
        """The lower edge of the first cell from x up (-1), or the upper of the last up to x (1)."""
        if self.step:
            steps = side * (np.asarray(x) - self.origin) / self.step
            x = self.origin + side * self.step * (np.floor(steps + ON_GRID) + 0.5)
        return self.base.to_model(x)

    def limit_to_model(self, x: ArrayLike) -> Array:
        ends = [np.less_equal(x, self.bounds[0]), np.greater(x, self.bounds[1])]
        return np.select(ends, [-np.inf, np.inf], self._edge(x, -1))

    def upper_to_model(self, x: ArrayLike) -> Array:
        ends = [np.less(x, self.bounds[0]), np.greater_equal(x, self.bounds[1])]
        return np.select(ends, [-np.inf, np.inf], self._edge(x, 1))

    def beyond(self, x: float, side: int) -> float:
        if self.limit_to_model(x) == self.upper_to_model(x):
            return x
        return x + side * self.step / 2 if self.step else float(np.nextafter(x, side * np.inf))

    def bins(self, low: float, high: float, count: int) -> Array:
        """Each holds the same whole number of steps."""
        if not self.step:
            return super().bins(low, high, count)
        first, last = np.rint((np.array([low, high]) - self.origin) / self.step)
        each = np.ceil((last - first + 1) / count)
        return self.origin + self.step * (np.arange(first, last + each + 1, each) - 0.5)

    def density_to_data(self, z: Array, density: Array) -> tuple[Array, Array]:
        """As a histogram would show it, since a pile has no density."""
        low, high = self.to_data(z[[0, -1]])
        return cell_averages(self, z, density, self.bins(low, max(high, low + TINY), _BINS))
