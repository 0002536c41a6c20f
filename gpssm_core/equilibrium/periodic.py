"""The equilibrium of a seasonal system: the anomalies' own, carried round the cycle."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.dynamics.boxes import everywhere
from gpssm_core.dynamics.season import Season
from gpssm_core.equilibrium.density import Mixture
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.wells import Well

# The whole cycle's density has so many moments, and at most so many bumps at each.
_MOMENTS, _BUMPS = 97, 400
_DRAWN_MOMENTS = 1500


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PeriodicEquilibrium(Equilibrium):
    """Its own figures are those of the whole cycle. `time_of` turns a date into rows."""

    anomalies: Equilibrium
    season: Season
    time_of: Callable[[Any], float]
    # The true state's, if this one is of the readings.
    behind: "PeriodicEquilibrium | None" = None

    def at(self, when: Any) -> Equilibrium:
        """Where the state is at one date, or at one value of the time column, in any year."""
        if self.behind is not None:
            return self.behind.at(when).readings
        space = self.season.frozen(self.anomalies.space, t := self.time_of(when))
        sd = None if self.sensor_sd is None else self.sensor_sd / self.season.at(t)[1]
        return replace(self.anomalies.coordinates, sensor_sd=sd).in_units(space, self.noise)

    @cached_property
    def readings(self) -> Equilibrium:
        shown: Any = super().readings
        if shown is self:
            return self
        return replace(shown, anomalies=self.anomalies.readings, behind=self)

    def over_cycle(
        self, levels: ArrayLike = (0.05, 0.5, 0.95), times: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """Times in rows from the log's first, and the quantiles there, (times, levels, states)."""
        period = self.season.periods[-1]
        each = np.linspace(0, period, min(int(period), _DRAWN_MOMENTS) + 1)
        t = each if times is None else np.asarray(times, dtype=float)
        level, spread = (part[:, None] for part in self.season.at(t))
        if (state := self.behind) is not None:  # The sensor's noise has no season.
            spread = np.hypot(spread * state.anomalies.sd, state.sensor_sd) / self.anomalies.sd  # type: ignore[arg-type]
        return t, self.space.to_data(level + spread * self.anomalies.quantiles(levels))

    @cached_property
    def spectral_gap(self) -> float | None:
        return self.anomalies.spectral_gap


def around_the_cycle(
    anomalies: Equilibrium, model: Any, season: Season | None = None
) -> PeriodicEquilibrium:
    """`model` has `time_of`, and the `season` unless another is given."""
    season, m = season or model.season, anomalies.n_states
    space = season.over(anomalies.space)
    own = {name: getattr(space, name)[:m] for name in ("region", "names", "scales", "units")}
    space = replace(space, **own, lags={})
    parts: dict[str, Any] = {"density": Mixture.empty(m)}
    if anomalies.has_density:
        level, spread = season.at(season.throughout(_MOMENTS))
        middle = level + spread * anomalies.mean
        mean = middle.mean(axis=0)
        cov = ((middle - mean).T @ (middle - mean) + spread.T @ spread * anomalies.cov) / len(level)
        low, high = (level + spread * side for side in anomalies.interval.T)
        density = _spread_out(anomalies.density, level, spread)
        peak = middle[density.pdf(list(range(m)), middle).argmax()]
        parts = {
            "density": density,
            "mean": mean,
            "cov": cov,
            "interval": np.column_stack([low.min(axis=0), high.max(axis=0)]),
            "wells": (Well(peak, mean, 1.0 if anomalies.weights_determined else None),),
        }
    kept = {field.name: getattr(anomalies, field.name) for field in fields(Equilibrium)}
    gone: dict[str, Any] = dict.fromkeys(("solution", "lagged_dynamics", "solved", "q"))
    gone |= {"space": space.coordinates, "runs": 0, "sensor_sd": getattr(model, "sensor_sd", None)}
    whole = PeriodicEquilibrium(
        **kept | gone | parts,
        anomalies=anomalies,
        season=season,
        time_of=model.time_of,
    )
    return whole.in_units(space, anomalies.noise)  # type: ignore[return-value]


def _spread_out(density: Mixture, level: Array, spread: Array) -> Mixture:
    """Every bump at every moment, or where that is too many, an even sample of them at each."""
    (count, m), weights = level.shape, density.weights / density.weights.sum()
    if len(weights) <= _BUMPS:
        picks, weights = np.tile(np.arange(len(weights)), (count, 1)), np.tile(weights, count)
    else:
        order = density.centres[:, 0].argsort()
        heights = (np.arange(_BUMPS) + np.random.default_rng(0).random((count, 1))) / _BUMPS
        picks = order[np.searchsorted(weights[order].cumsum(), heights).clip(max=len(order) - 1)]
        weights = np.full(picks.size, 1 / _BUMPS)
    correlations = density.correlations
    return Mixture(
        weights / count,
        (level[:, None] + spread[:, None] * density.centres[picks, :m]).reshape(-1, m),
        (spread[:, None] * density.scales[picks, :m]).reshape(-1, m),
        density.shapes[:m],
        everywhere(m),
        density.blur[:m],
        None if correlations is None else correlations[picks.ravel()],
    )
