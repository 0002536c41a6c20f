"""A state that is a seasonal level, plus a seasonal spread times an anomaly with its own dynamics.

    z_t = level(t) + spread(t) a_t,   a_t+1 ~ the anomalies' step from a_t

The time t counts rows from the log's first, and z is on the state's scale.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.dynamics.contract import mean_map
from gpssm_core.dynamics.driven import DrivenSpace
from gpssm_core.dynamics.maps import KnownMap, NoisyMap
from gpssm_core.dynamics.scales import Scale
from gpssm_core.dynamics.space import StateSpace
from gpssm_core.dynamics.step import Step

# Moments at which a cycle is sampled to find its extremes.
_MOMENTS = 1009


def waves(t: ArrayLike, frequencies: Array) -> Array:
    """(..., 2 × frequencies): the cosine and sine of each in turn."""
    angles = 2 * np.pi * np.asarray(t, dtype=float)[..., None] * frequencies
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(*angles.shape[:-1], -1)


@dataclass(frozen=True, eq=False)
class Season:
    """`periods` are in rows, the longest last. All of them come round together in `span` rows."""

    periods: tuple[float, ...]
    span: float
    frequencies: Array
    scales: tuple[Scale, ...]
    mean: Array
    on_level: Array  # (waves, states)
    on_spread: Array  # (waves, states), of its logarithm
    level_sd: Array  # (waves, states): the standard error of `on_level`

    def at(self, t: ArrayLike) -> tuple[Array, Array]:
        """The level and the spread, (..., states) each."""
        basis = waves(t, self.frequencies)
        level = self.mean + basis @ self.on_level
        return level, np.broadcast_to(np.exp(basis @ self.on_spread), level.shape)

    def doubt_at(self, t: float) -> Array:
        """The standard error of the level, in units of the spread."""
        return np.sqrt(waves(t, self.frequencies) ** 2 @ self.level_sd**2) / self.at(t)[1]

    def drawn(self, rng: np.random.Generator, *count: int) -> "Season":
        """With a plausible level, or `count` of them. The whole year's is drawn with the map."""
        shape = (*count, *self.on_level.shape)
        return replace(self, on_level=rng.normal(self.on_level, self.level_sd, shape))

    @property
    def whole_rows(self) -> int:
        """About the longest period, and a whole number of the next shorter one."""
        unit = self.periods[-2] if self.periods[1:] else 1
        return round(round(self.periods[-1] / unit) * unit)

    def throughout(self, count: int) -> Array:
        """Times that cover every cycle evenly. A whole period has only its own rows."""
        if self.span == round(self.span) <= count:
            return np.arange(self.span)
        return np.arange(count) * self.span / count

    def frozen(self, anomalies: StateSpace, t: float) -> StateSpace:
        """The anomalies' space, read in the user's units as at time t."""
        m, lags = anomalies.measured, anomalies.n_states // anomalies.measured
        level, spread = (each.ravel().tolist() for each in self.at(t - np.arange(lags)))
        scales = tuple(
            ShiftedScale(self.scales[i % m], level[i], spread[i]) for i in range(m * lags)
        )
        return replace(anomalies, scales=scales)

    def over(self, anomalies: StateSpace) -> StateSpace:
        """The states' space, on their scales, which holds the anomalies' data at any time."""
        m, lags = anomalies.measured, anomalies.n_states // anomalies.measured
        level, spread = self.at(self.throughout(_MOMENTS))
        low, high = (level + spread * side for side in anomalies.region[:m].T)
        region = np.column_stack([low.min(axis=0), high.max(axis=0)])
        return replace(anomalies, region=np.tile(region, (lags, 1)), scales=self.scales * lags)


@dataclass(frozen=True)
class ShiftedScale(Scale):
    """An anomaly a stands for the value level + spread a on the scale `base`."""

    base: Scale
    level: float
    spread: float

    name = "seasonal"
    label = "Seasonal anomaly"

    @property
    def lowest(self) -> float:  # type: ignore[override]
        return self.base.lowest

    @property
    def highest(self) -> float:  # type: ignore[override]
        return self.base.highest

    @property
    def needs(self) -> str:  # type: ignore[override]
        return self.base.needs

    def _shifted(self, a: ArrayLike) -> Array:
        return self.level + self.spread * np.asarray(a, dtype=float)

    def to_model(self, x: ArrayLike) -> Array:
        return (self.base.to_model(x) - self.level) / self.spread

    def limit_to_model(self, x: ArrayLike) -> Array:
        return (self.base.limit_to_model(x) - self.level) / self.spread

    def upper_to_model(self, x: ArrayLike) -> Array:
        return (self.base.upper_to_model(x) - self.level) / self.spread

    def beyond(self, x: float, side: int) -> float:
        return self.base.beyond(x, side)

    def to_data(self, z: ArrayLike) -> Array:
        return self.base.to_data(self._shifted(z))

    def stretch(self, z: ArrayLike) -> Array:
        return self.spread * self.base.stretch(self._shifted(z))

    def density_to_data(self, z: Array, density: Array) -> tuple[Array, Array]:
        return self.base.density_to_data(self._shifted(z), density / self.spread)


class Seasonal(NoisyMap):
    """The state, its lags and a clock. A start is taken to be at the time `start`."""

    def __init__(self, anomalies: Any, season: Season, start: float) -> None:
        self.anomalies, self.season, self.start = anomalies, season, start
        self.space = DrivenSpace.clocked(season.over(anomalies.space), season.span, start)
        self.noise = _SeasonalNoise(self)

    def without_noise(self) -> Any:
        quiet = object.__new__(type(self))
        vars(quiet).update(vars(self))
        Seasonal.__init__(quiet, self.anomalies.without_noise(), self.season, self.start)
        return quiet

    def parts(self, x: Array) -> tuple[Array, Array, Array]:
        """The anomalies at x; and the next row's level and spread, with zeros for the rest."""
        m, n = self.space.measured, x.shape[1] - 1
        # Most often every row has the same time.
        clock = x[:1, n:] if (x[:, n] == x[0, n]).all() else x[:, n:]
        level, spread = (
            a.reshape(len(a), -1) for a in self.season.at(clock - np.arange(-1, n // m))
        )
        coming = (np.pad(a[:, :m], ((0, 0), (0, n + 1 - m))) for a in (level, spread))
        return (x[:, :n] - level[:, m:]) / spread[:, m:], next(coming), next(coming)

    def _following(self, x: Array, anomalies: Array, level: Array, spread: Array) -> Array:
        m = self.space.measured
        states = level[:, :m] + spread[:, :m] * anomalies[:, :m]
        return np.hstack([states, x[:, : -1 - m], (x[:, -1:] + 1) % self.season.span])

    def moments_at(self, x: Array) -> tuple[Array, Array]:
        anomalies, level, spread = self.parts(x)
        mean, variance = self.anomalies.moments_at(anomalies)
        return self._following(x, mean, level, spread), _with_clock(variance) * spread**2

    def mean_at(self, x: Array) -> Array:
        anomalies, level, spread = self.parts(x)
        return self._following(x, mean_map(self.anomalies, anomalies), level, spread)


def _with_clock(values: Array) -> Array:
    return np.concatenate([values, np.zeros((*values.shape[:-1], 1))], axis=-1)


@dataclass(frozen=True, eq=False)
class _SeasonalNoise:
    model: Seasonal
    constant = False

    @property
    def sd(self) -> Array:
        return _with_clock(self.model.anomalies.noise.sd)

    @property
    def largest_variance(self) -> Array:
        widest = np.exp(np.abs(self.model.season.on_spread).sum(axis=0).max())
        return _with_clock(self.model.anomalies.noise.largest_variance) * widest**2

    def at(self, x: Array) -> Step:
        anomalies, _, spread = self.model.parts(x)
        law = self.model.anomalies.noise.at(anomalies)
        means, variances = _with_clock(law.means) * spread, _with_clock(law.variances) * spread**2
        return replace(law, means=means, variances=variances)


@dataclass(frozen=True, eq=False)
class SeasonalDraws:
    """Plausible anomalies, each under a plausible season."""

    anomalies: Any
    model: Seasonal
    seed: int

    def __len__(self) -> int:
        return len(self.anomalies)

    @cached_property
    def _seasons(self) -> Season:
        return self.model.season.drawn(np.random.default_rng([self.seed, 1]), len(self))

    def __getitem__(self, index: int) -> Seasonal:
        season = replace(self._seasons, on_level=self._seasons.on_level[index])
        return Seasonal(self.anomalies[index], season, self.model.start)

    def __iter__(self) -> Iterator[Seasonal]:
        return (self[index] for index in range(len(self)))

    @property
    def side_by_side(self) -> Seasonal:
        each = Seasonal(self.anomalies.side_by_side, self.model.season, self.model.start)
        each.season = self._seasons
        return each


@dataclass(frozen=True, eq=False)
class ShiftedDraws:
    """Plausible maps, each moved along the state's axes by its row of `shifts`."""

    maps: Any
    shifts: Array

    def __len__(self) -> int:
        return len(self.maps)

    def __getitem__(self, index: int) -> KnownMap:
        return _moved(self.maps[index], self.shifts[index])

    def __iter__(self) -> Iterator[KnownMap]:
        return (self[index] for index in range(len(self)))

    @property
    def side_by_side(self) -> KnownMap:
        return _moved(self.maps.side_by_side, self.shifts)


def _moved(draw: KnownMap, shift: Array) -> KnownMap:
    moved = partial(_shifted, draw.function, shift)
    return KnownMap(moved, draw.noise, draw.space, growth=draw.growth)


def _shifted(function: Callable[[Array], Array], shift: Array, x: Array) -> Array:
    return function(x - shift) + shift
