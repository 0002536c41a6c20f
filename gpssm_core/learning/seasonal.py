"""A model of a log with a season: its cycle, and a learned model of what is left."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array, Mask
from gpssm_core.calls import public
from gpssm_core.checks import InputError
from gpssm_core.data.result import Series, Transitions
from gpssm_core.data.transitions import load_transitions
from gpssm_core.dynamics import StateSpace
from gpssm_core.dynamics.scales import SCALES
from gpssm_core.dynamics.season import Season, Seasonal, SeasonalDraws, ShiftedDraws
from gpssm_core.findings import Finding, sentences
from gpssm_core.learning.calendar import Calendar
from gpssm_core.learning.choices import Choice, Chosen
from gpssm_core.learning.forecasting import checked_paths, forecast_readings, simulated
from gpssm_core.learning.hidden.ensemble import last_state
from gpssm_core.learning.late_spikes import spike_rules, without_faults
from gpssm_core.learning.log import Log
from gpssm_core.learning.model import LearnedModel
from gpssm_core.learning.off_scale import Fallback
from gpssm_core.learning.past import continuing, is_bare, past_of
from gpssm_core.learning.placing import Placing
from gpssm_core.learning.reading import LogSource, last_rows, on_scales
from gpssm_core.learning.recent.fitting import fit_recent
from gpssm_core.learning.recent.histories import without_old_faults
from gpssm_core.learning.recent.model import RecentAnomalies, RecentMap
from gpssm_core.learning.search import most_lags
from gpssm_core.learning.seasons import fit_season
from gpssm_core.learning.sensed_season import sensor_sd, smoothed_state
from gpssm_core.learning.smoothed import Smoothed
from gpssm_core.propagation import Tube


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DatedModel(LearnedModel):
    """The anomalies at one date, whose seasonal level is known only to within `level_sd`."""

    level_sd: Array
    recent_model = None

    def draw_functions(self, count: int, seed: int = 0) -> Any:
        maps, rng = super().draw_functions(count, seed), np.random.default_rng([seed, 1])
        shifts = self.level_sd * rng.standard_normal((len(maps), len(self.level_sd)))
        return ShiftedDraws(maps, np.tile(shifts, self.lags))

    def forecast(self, *_: Any, **__: Any) -> Tube:
        raise InputError(
            "This model holds its season at one date, so it has no coming dates to forecast. "
            "Call forecast on the seasonal model, or propagate this one from a start."
        )


class SeasonalModel(Seasonal, Chosen):
    """Solvers start it at the log's last row. `starting` moves that, and `at` stops the clock."""

    as_logged = False
    anomalies: LearnedModel
    # If the season was found by counting rows, the model without it. That one forecasts, since it
    # reads the cycle from the latest rows, and so needs no dates.
    unseasoned: LearnedModel | None = None

    def __init__(
        self,
        anomalies: LearnedModel,
        season: Season,
        calendar: Calendar,
        data: Transitions,
        choices: Mapping[str, Choice],
        fallback: Fallback,
    ) -> None:
        super().__init__(anomalies, season, float(calendar.rows(data.series.time[-1])))
        self.calendar, self.data, self.choices, self.fallback = calendar, data, choices, fallback
        self._as_learned = self  # Copies with another start share what it has worked out.
        self.sensor_sd = sensor_sd(anomalies, season, calendar.rows(data.series.time))
        logged, sensing = (data.gapped or data.series).values, anomalies.sensing
        off_scale = np.isnan(sensing.series.values) > np.isnan(logged)
        self.spike_rules = spike_rules(season.scales, logged, sensing.spikes | off_scale)

    def __repr__(self) -> str:
        return f"SeasonalModel({len(self.X):,} pairs of {', '.join(self.names)}: {self.summary})"

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.anomalies.findings

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.findings)

    @property
    def _clock(self) -> Array:
        series = self.data.series
        rows = Log(series.values, series.stretch, ()).rows(self.lags)
        return self.calendar.rows(series.time[rows])

    @property
    def X(self) -> Array:
        return np.column_stack([self.data.X, (self._clock - 1) % self.season.span])

    @property
    def Y(self) -> Array:
        return np.column_stack([self.data.Y, self._clock % self.season.span])

    @property
    def time_of(self) -> Callable[[Any], float]:
        return self.calendar.time_of

    @property
    def smoothed(self) -> Smoothed:
        """The true state at each row of the log, with its band."""
        t = self.calendar.rows(self.anomalies.sensing.series.time)
        return smoothed_state(self.anomalies, self.season, t)

    @property
    def space_of_readings(self) -> StateSpace:
        return self.space

    def unscaled(self, columns: Mask) -> "SeasonalModel":
        """Learned again, with these columns on a linear scale."""
        return self.fallback.model(self.data, columns)._from(self.start)

    def last_state(self) -> tuple[Array, Array]:
        """`x0` and `x0_cov` for a tube of the true state from the end of the log."""
        return last_state(self, self.sensor_sd, self._last_rows)

    def draw_functions(self, count: int, seed: int = 0) -> SeasonalDraws:
        return SeasonalDraws(self.anomalies.draw_functions(count, seed), self, seed)

    @property
    def plausible_maps(self) -> Seasonal:
        return SeasonalDraws(self.anomalies.forecast_draws, self, 0).side_by_side

    @property
    def recent_model(self) -> RecentMap | RecentAnomalies | None:
        recent = self._as_learned._recent
        return replace(recent, start=self.start) if isinstance(recent, RecentAnomalies) else recent

    @cached_property
    def _recent(self) -> RecentMap | RecentAnomalies | None:
        """Of the log itself if its lags span an even cycle, so that the cycle's shape can drift."""
        if not self.choices["recent"].value:
            return None
        series, search = self.data.series, self.anomalies.sensing.search
        log = Log(series.values, series.stretch, self.season.scales)
        t = self.calendar.rows(series.time)
        if most_lags(log) > self.season.periods[-1] and not self.season.on_spread.any():
            return fit_recent(self.data, log, search)
        # The model's own season has the spread of the state, and this one that of the readings.
        season = fit_season(log, t, self.season.periods, self.season.frequencies)
        left = anomalies_of(self.data, season, self.calendar, self.lags)
        plain = Log(left.series.values, series.stretch, left.scales[: self.n_states])
        return RecentAnomalies(fit_recent(left, plain, search), season)

    def starting(self, when: Any) -> "SeasonalModel":
        """The same, with a solver's start at this date, month or value of the time column."""
        return self._from(self.time_of(when))

    def _from(self, row: float) -> "SeasonalModel":
        moved = copy(self)
        Seasonal.__init__(moved, self.anomalies, self.season, row)
        return moved

    def usual_start(self) -> Array:
        """The whole state at the start's date, with the anomalies at their mean."""
        level, spread = self.season.at(self.start - np.arange(self.lags))
        usual = self.anomalies.Y[:, : self.n_states].mean(axis=0)
        return np.append(level + spread * usual, self.start % self.season.span)

    def at(self, when: Any = None) -> LearnedModel:
        """The model as if the season stayed as it is then. Its equilibrium is that date's."""
        row = self.start if when is None else self.time_of(when)
        own = {field.name: getattr(self.anomalies, field.name) for field in fields(self.anomalies)}
        own["space"] = self.season.frozen(self.anomalies.space, row)
        return DatedModel(**own, level_sd=self.season.doubt_at(row))

    def anomalies_after(self, share: float) -> LearnedModel:
        """With the log's anomalies taken from a season that saw only its first `share`."""
        series, season = self.data.series, self.season
        seen = slice(round(share * len(series.time)))
        log = Log(series.values[seen], series.stretch[seen], season.scales)
        t = self.calendar.rows(series.time[seen])
        early = fit_season(log, t, season.periods, season.frequencies)
        return replace(
            self.anomalies, data=anomalies_of(self.data, early, self.calendar, self.lags)
        )

    def forecast(
        self, steps: int, history: LogSource | None = None, *, samples: int = 2000, seed: int = 0
    ) -> Tube:
        """The coming values, from the end of the log or of `history`. Row 0 is its last row.

        A history with no times is taken to end at the model's start, unless it plainly ends
        elsewhere in the cycle. After `starting` it always is, and so are the log's own last rows.
        """
        if self.unseasoned and not self._has_given_start:
            return self.unseasoned.forecast(steps, history, samples=samples, seed=seed)
        if history is None and self.start != self.calendar.rows(self.data.series.time[-1]):
            history = self._last_rows[-self.lags :]  # Older ones would be taken for other dates.
        return self._forecast(steps, history, samples, seed)

    @continuing
    def _forecast(self, steps: int, history: LogSource | None, samples: int, seed: int) -> Tube:
        if history is None:
            logged = self.data.gapped or self.data.series
            rows = np.where(self.anomalies.sensing.spikes, np.nan, logged.values)
            rows = rows[logged.stretch == logged.stretch[-1]]
            model = self._from(float(self.calendar.rows(logged.time[-1])))
        elif is_bare(history) or not self.data.series.time_name:
            rows = last_rows(history, self.names)
            model = self._from(self._ends_of(rows[None])[0])
        else:
            rows = last_rows(history, self.names)
            past = past_of(history, self.names, 1) or load_transitions(history, self.names).series
            model = self._from(self.calendar.end_of(past, self.data.series))
        return forecast_readings(model, rows, steps, samples, seed)

    @public
    def simulate(
        self, histories: ArrayLike, steps: int, samples: int = 200, seed: int = 0
    ) -> Array:
        """As a `LearnedModel`'s. Each history is placed in the cycle as `forecast` places it."""
        if self.unseasoned and not self._has_given_start:
            return self.unseasoned.simulate(histories, steps, samples, seed)
        given, steps, samples = checked_paths(self, histories, steps, samples)
        ends = self._ends_of(given)
        found = np.empty((len(given), samples, steps + 1, self.n_states))
        for end in np.unique(ends):
            own = ends == end
            found[own] = simulated(self._from(end), given[own], steps, samples, seed)
        return found

    def _ends_of(self, histories: Array) -> Array:
        """The row at which each history with no times is taken to end."""
        if self._has_given_start:
            return np.full(len(histories), self.start)
        rows = without_old_faults(self, without_faults(self, histories))
        return np.array([self._placing.end_of(z, self.start) for z in rows])

    @cached_property
    def _placing(self) -> Placing:
        pairs, n = self.anomalies.data, self.n_states
        return Placing.of(self.season, pairs.X[:, :n], pairs.Y[:, :n])

    @property
    def _has_given_start(self) -> bool:
        return self is not self._as_learned

    @property
    def _last_rows(self) -> Array:
        return last_rows(replace(self.data, gapped=None), self.names)


def anomalies_of(
    data: Transitions, season: Season, calendar: Calendar, lags: int = 1
) -> Transitions:
    """The log less its season, as a log of its own."""

    def less_season(series: Series) -> Series:
        level, spread = season.at(calendar.rows(series.time))
        with np.errstate(all="ignore"):  # A spike may lie off its scale.
            values = (Log(series.values, series.stretch, season.scales).modelled - level) / spread
        return replace(series, values=np.where(np.isfinite(values), values, np.nan))

    series, gapped = less_season(data.series), data.gapped and less_season(data.gapped)
    left = Log(series.values, series.stretch, (SCALES["linear"],) * len(series.names))
    return replace(on_scales(data, series, left, lags), gapped=gapped)
