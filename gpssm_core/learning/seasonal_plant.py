"""A plant that a season drives too, as the sun and its occupants do a heated building.

    state = level(t) + a,   a' = f(a, u) + noise

The level is the part of the states' cycle that the inputs' own cycle does not account for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.control.loop import Loop
from gpssm_core.control.rules import Replay
from gpssm_core.data.result import Series, Transitions
from gpssm_core.dynamics.season import Season, waves
from gpssm_core.findings import Finding, find
from gpssm_core.findings import control as say
from gpssm_core.identification.selection import as_good
from gpssm_core.learning.calendar import Calendar
from gpssm_core.learning.identify import plain_log
from gpssm_core.learning.log import Log
from gpssm_core.learning.plant import LearnedPlant
from gpssm_core.learning.reading import on_scales
from gpssm_core.learning.seasons import asked_periods, find_season, is_forced, wave_weights
from gpssm_core.learning.settings import Settings
from gpssm_core.learning.smoothed import Smoothed

# An input is on a timer if its cycle leaves less than this share of its sd.
_TIMED = 0.1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SeasonalPlant(LearnedPlant):
    """Its map, rests and linearisation are those at the season's mean level."""

    season: Season
    calendar: Calendar

    @property
    def start(self) -> float:
        return float(self._logged_rows[-1])

    @property
    def _logged_rows(self) -> Array:
        return self.calendar.rows(self.data.series.time)

    @property
    def smoothed(self) -> Smoothed | None:
        if (rest := super().smoothed) is None:
            return None
        level = self.season.at(self._logged_rows)[0]
        return replace(rest, readings=self.data.series, centre=rest.centre + level)

    def under(self, rule: Any, limits: Any = None, start: Any = None) -> Loop:
        """From the date `start`: by default the log's last row, or its first if it is replayed."""
        feedback, replay = self._read(rule, limits)
        row = self.start if start is None else self.calendar.time_of(start)
        if replay is None:
            replay = Replay(np.full((self.season.whole_rows, len(self.inputs)), np.nan))
        elif np.ndim(rule) < 2 and len(replay.values) == len(times := self._logged_rows):
            first = 0 if start is None else _nearest(times, row, self.season.span)
            return self.wired(feedback, self._with_levels(replace(replay, first=first), times))
        return self.wired(feedback, self._from(replay, row))

    def _timed(self, replay: Replay, log: Any) -> Replay:
        row = self.start if log is None else self.calendar.end_of(log, self.data.series)
        return self._from(replay, row)

    def _from(self, replay: Replay, row: float) -> Replay:
        steps = np.arange(len(replay.values), dtype=float) - replay.first
        return self._with_levels(replay, row + steps)

    def _with_levels(self, replay: Replay, times: Array) -> Replay:
        levels = [self.season.at(times - back)[0] for back in range(-1, self.lags)]
        return replace(replay, levels=np.stack(levels, axis=1))


def _nearest(times: Array, row: float, span: float) -> int:
    """The logged row at that time, or else the first at the same point of the cycle."""
    same = np.flatnonzero(times == row)
    return int(same[0] if len(same) else ((times - row) % span).argmin())


def plant_with_season(
    data: Transitions,
    series: Series,
    asked: Settings,
    given: Any,
    identify: Callable[..., LearnedPlant],
) -> LearnedPlant:
    """With a season if one is given, or if one is found that makes the plant predict better.

    A curved plant turns its inputs' cycle into harmonics, which a line would take for a season.
    """
    calendar = Calendar.of(data, series)
    if not (periods := asked_periods(given, calendar, len(series.time))):
        return identify(series, asked)
    plant = _best_plant(data, series, asked, periods, is_forced(given), identify)
    return replace(plant, findings=(*plant.findings, *_on_timers(series, periods)))


def _on_timers(series: Series, periods: dict[Any, float]) -> Iterator[Finding]:
    for name, u in zip(series.input_names, series.inputs.T, strict=True):
        shifts = (rows for rows in map(round, periods.values()) if 2 * rows <= len(u))
        if any(np.std(u[rows:] - u[:-rows]) < _TIMED * u.std() for rows in shifts):
            yield say.input_on_a_timer(name)


def _best_plant(
    data: Transitions,
    series: Series,
    asked: Settings,
    periods: dict[Any, float],
    forced: bool,
    identify: Callable[..., LearnedPlant],
) -> LearnedPlant:
    calendar = Calendar.of(data, series)
    log, t = plain_log(series, asked), calendar.rows(series.time)
    scales = log.scales
    found = find_season(log, [[s] for s in scales], t, periods, forced, series.inputs)
    if found is None:
        return identify(series, asked)
    season, steered = _own_season(found.season, series, log, t, asked, identify)
    level = season.at(t)[0]
    rest = np.column_stack(
        [s.to_data(z) for s, z in zip(scales, (log.modelled - level).T, strict=True)]
    )
    plant = identify(replace(series, values=rest), asked, steered=steered)
    if not forced:
        plain = identify(series, asked, steered=steered)
        if plain.squared_error < as_good(len(t)) * plant.squared_error:
            return plain
    share = min(float((level.var(axis=0) / log.modelled.var(axis=0)).max()), 1.0)
    data = on_scales(data, series, log, plant.lags)
    changes: dict[str, Any] = {
        "data": data,
        "layout": replace(plant.layout, space=data.space),
        "choices": {"season": replace(found, share=share).choice, **plant.choices},
    }
    return SeasonalPlant(**vars(plant) | changes, season=season, calendar=calendar)


def _own_season(
    whole: Season,
    series: Series,
    log: Log,
    t: Array,
    asked: Settings,
    identify: Callable[..., LearnedPlant],
) -> tuple[Season, tuple[str, ...]]:
    """The states' cycle less the answer to the inputs' cycle; and the inputs under feedback.

    Both come from a straight plant of what is left of every column without its cycle. At the
    frequency ω it answers an input with (exp(iω) - A)⁻¹ B.
    """
    basis, m = waves(t, whole.frequencies), log.width
    on_inputs = wave_weights(series.inputs, t, whole.frequencies)[:-2]
    values, inputs = log.modelled - basis @ whole.on_level, series.inputs - basis @ on_inputs
    # An input on a timer has nothing left, and the plant's answer to it is learned with the rest.
    timed = inputs.std(axis=0) < _TIMED * series.inputs.std(axis=0)
    values = values + timed.any() * basis @ whole.on_level
    rest = replace(series, values=values, inputs=series.inputs if timed.any() else inputs)
    plant = identify(rest, replace(asked, kernel="linear", scales=("linear",) * m), sds=None)
    line, answers = plant.linearise(values.mean(axis=0), plant.layout.usual, draws=2), []
    turns = np.exp(2j * np.pi * whole.frequencies)
    for turn, wave in zip(turns, on_inputs[::2] - 1j * on_inputs[1::2], strict=True):
        answer = np.linalg.solve(turn * np.eye(len(line.A)) - line.A, line.B @ wave)[:m]
        answers += [(answer * turn**plant.lead).real, -(answer * turn**plant.lead).imag]
    own = replace(whole, mean=np.zeros(m), on_level=whole.on_level - np.array(answers))
    feedback = find(plant.findings, say.logged_under_feedback)
    return own, feedback.values["names"] if feedback else ()
