"""Scales on which a positive quantity is modelled, and the way back to the data's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from gpssm_core.arrays import Array
from gpssm_core.tolerances import TINY

# A density with a spike is drawn as its averages over so many cells.
_CELLS = 200


@dataclass(frozen=True)
class Scale:
    """The linear scale, and the base of the others: model value z = to_model(data value x).

    Both directions are non-decreasing and take any number, so quantiles and bands carry over.
    Means and standard deviations do not: take them after `to_data`.
    """

    name: ClassVar[str] = "linear"
    label: ClassVar[str] = "As measured"
    needs: ClassVar[str] = "finite values"
    lowest: ClassVar[float] = -np.inf
    highest: ClassVar[float] = np.inf

    @property
    def uncensored(self) -> "Scale":
        return self

    @property
    def copies(self) -> tuple[float, ...]:
        """What can be added to a model value, and leave it standing for the same data value."""
        return (0.0,)

    @property
    def ends(self) -> tuple[float, float]:
        """The data values that the lowest and highest model values come to."""
        return self.lowest, self.highest

    def sides(self, low: float, high: float) -> tuple[float, float]:
        """An interval of model values, cut down so that it holds no data value twice."""
        return low, high

    def to_model(self, x: ArrayLike) -> Array:
        """z for each x. A value that the scale cannot hold gives -inf."""
        return np.asarray(x, dtype=float)

    def to_data(self, z: ArrayLike) -> Array:
        """x for each z."""
        return np.asarray(z, dtype=float)

    def stretch(self, z: ArrayLike) -> Array:
        """dx/dz, by which a density in z is divided to give one in x."""
        return np.ones_like(z, dtype=float)

    def admits(self, x: ArrayLike) -> NDArray[np.bool_]:
        """Whether each data value has a place on this scale."""
        return np.isfinite(self.to_model(x))

    def limit_to_model(self, x: ArrayLike) -> Array:
        """z for the side of a box. A side at or below the lowest possible value is open."""
        return np.where(np.asarray(x, dtype=float) <= self.lowest, -np.inf, self.to_model(x))

    def upper_to_model(self, x: ArrayLike) -> Array:
        """The largest z that stands for x or less."""
        return self.limit_to_model(x)

    def beyond(self, x: float, side: int) -> float:
        """A limit for the values below x (-1) or above it (1), that leaves out x itself."""
        return float(np.nextafter(x, side * np.inf)) if x == self.lowest else x

    def bins(self, low: float, high: float, count: int) -> Array:
        """The edges of at most `count` equal bins for a histogram of data values."""
        return np.linspace(low, high, count + 1)

    def density_to_data(self, z: Array, density: Array) -> tuple[Array, Array]:
        """A curve over rising nodes z as one over x. The x depend on z alone."""
        return self.to_data(z), density / self.stretch(z)


class LogScale(Scale):
    name = "log"
    label = "Logarithm"
    needs = "values above zero"
    lowest = 0.0

    def to_model(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(x, 0.0))

    def to_data(self, z: ArrayLike) -> Array:
        # Clipped where the square of the result would leave the range of a float.
        return np.exp(np.clip(z, -345.0, 345.0))

    def stretch(self, z: ArrayLike) -> Array:
        return self.to_data(z)


@dataclass(frozen=True)
class OffsetLogScale(LogScale):
    """z = log(x + offset), for counts with zeros. A lower z than zero's stands for zero too."""

    offset: float

    needs = "values of zero or more"

    def to_model(self, x: ArrayLike) -> Array:
        return np.where(np.less(x, 0.0), -np.inf, super().to_model(np.add(x, self.offset)))

    def to_data(self, z: ArrayLike) -> Array:
        return np.maximum(super().to_data(z) - self.offset, 0.0)

    def upper_to_model(self, x: ArrayLike) -> Array:
        return self.to_model(x)

    def stretch(self, z: ArrayLike) -> Array:
        return super().to_data(z)


class SqrtScale(Scale):
    """A negative model value stands for zero."""

    name = "sqrt"
    label = "Square root"
    needs = "values of zero or more"
    lowest = 0.0

    def to_model(self, x: ArrayLike) -> Array:
        return np.where(np.less(x, 0.0), -np.inf, np.sqrt(np.abs(x)))

    def to_data(self, z: ArrayLike) -> Array:
        return np.square(np.clip(z, 0.0, 1e75))

    def upper_to_model(self, x: ArrayLike) -> Array:
        return self.to_model(x)

    def stretch(self, z: ArrayLike) -> Array:
        return 2 * np.maximum(z, 0.0)

    def density_to_data(self, z: Array, density: Array) -> tuple[Array, Array]:
        """Averages over equal cells of x, since the density itself is infinite at zero."""
        low, high = self.to_data(z[[0, -1]])
        return cell_averages(self, z, density, self.bins(low, high or 1.0, _CELLS))


@dataclass(frozen=True)
class LogitScale(Scale):
    """For a share of `whole`: z = log(x / (whole - x))."""

    whole: float = 1.0

    name = "logit"
    label = "Log odds"
    needs = "values between zero and the whole"
    lowest = 0.0

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, self.whole

    def to_model(self, x: ArrayLike) -> Array:
        return logit(np.clip(np.divide(x, self.whole), 0.0, 1.0))

    def to_data(self, z: ArrayLike) -> Array:
        return self.whole * expit(z)

    def stretch(self, z: ArrayLike) -> Array:
        return self.whole * expit(z) * expit(np.negative(z)) + TINY


@dataclass(frozen=True)
class AngleScale(Scale):
    """A circle of length `period`, cut open at `cut`. Results run on from the cut.

    It is `crossed` if the angle goes all the way round.
    """

    period: float
    cut: float
    crossed: bool = False

    name = "angle"
    label = "Angle"

    @property
    def copies(self) -> tuple[float, ...]:
        return tuple(self.period * turns for turns in range(-2, 3))

    def sides(self, low: float, high: float) -> tuple[float, float]:
        low = low if np.isfinite(low) else min(self.cut, high)
        high = high if np.isfinite(high) else max(self.cut + self.period, low)
        return low, min(high, low + self.period)

    def on_turn(self, low: float, high: float) -> tuple[float, float]:
        """The same arc, moved by whole turns so that its middle lies within the one modelled."""
        shift = float(self.to_model((low + high) / 2)) - (low + high) / 2
        return low + shift, high + shift

    def to_model(self, x: ArrayLike) -> Array:
        angles = np.asarray(x, dtype=float)
        turns = np.floor((angles - self.cut) / self.period)
        return angles - self.period * np.where(np.isinf(turns), 0, turns)

    def limit_to_model(self, x: ArrayLike) -> Array:
        return np.asarray(x, dtype=float)


def circles(scales: Sequence[Scale]) -> dict[int, AngleScale]:
    """Those that are angles which go all the way round."""
    return {i: s for i, s in enumerate(scales) if isinstance(s, AngleScale) and s.crossed}


def cell_averages(scale: Scale, z: Array, density: Array, edges: Array) -> tuple[Array, Array]:
    """The middles of the cells between `edges` in x, and the averages there of a density in z."""
    below = np.concatenate([[0.0], np.cumsum(np.diff(z) * (density[1:] + density[:-1]) / 2)])
    cuts = np.append(scale.limit_to_model(edges[:-1]), np.inf)
    return (edges[1:] + edges[:-1]) / 2, np.diff(np.interp(cuts, z, below)) / np.diff(edges)


SCALES: dict[str, Scale] = {scale.name: scale for scale in (Scale(), LogScale(), SqrtScale())}
