"""A log's times as rows from its first, and the cycles that its calendar could hold."""

import calendar
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from numbers import Real
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.dates import DAY
from gpssm_core.data.result import Series, Transitions

YEAR = 365.25 * DAY
CYCLES = {"day": DAY, "week": 7 * DAY, "year": YEAR}
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY}
_SECONDS |= {"months": YEAR / 12, "years": YEAR}
# Times with no unit are years if they lie between these, and step by one of these shares of one.
_YEARS, _PER_YEAR = (1500, 2200), (4, 6, 12, 24, 26, 52, 365)
# The relative error of a step that was written with few digits.
_ROUNDED = 0.005
_MONTHS = {name.lower(): i for i, name in enumerate(calendar.month_name) if name}


class DateError(InputError):
    """A date that cannot be placed in the log's calendar."""


@dataclass(frozen=True)
class Calendar:
    """Row t is at `origin` + t `step` of the time column. A row lasts `seconds`, if that is known.

    `kind` is "dates" (seconds since 1970), "years" or "numbers".
    """

    kind: str
    origin: float
    step: float
    seconds: float | None
    zone: tzinfo | None = None

    @classmethod
    def of(cls, data: Transitions, series: Series) -> "Calendar":
        steps = np.diff(series.time)[np.diff(series.stretch) == 0]
        step, origin = float(steps.mean()) if len(steps) else 1.0, float(series.time[0])
        unit = _SECONDS.get(data.time_unit)
        seconds = unit and data.time_step and unit * data.time_step
        if series.time_name is None or step <= 0:
            return cls("numbers", origin, step, None)
        if series.dated:
            return cls("dates", origin, seconds or step, seconds, series.zone)
        in_years = _YEARS[0] < origin < _YEARS[1] and data.time_unit in ("", "years")
        for count in _PER_YEAR if in_years else ():
            if abs(count * step - 1) < _ROUNDED:
                return cls("years", origin, 1 / count, YEAR / count)
        return cls("numbers", origin, step, seconds)

    @property
    def periods(self) -> dict[str, float]:
        """In rows."""
        rows = self.seconds
        return {name: round(length / rows, 6) for name, length in CYCLES.items()} if rows else {}

    def rows(self, time: Array | float) -> Array:
        """Whole, since months differ in length."""
        return np.rint((np.asarray(time) - self.origin) / self.step)

    def end_of(self, history: Any, own: Series) -> float:
        """The last row of a history, whose times must be of the same kind as the log's `own`."""
        if (history.time_name is None) != (own.time_name is None) or history.dated != own.dated:
            raise InputError(
                f"history needs the time column {own.time_name!r}, to place it in the cycle. "
                "Or give its last rows as an array, which is placed by its values."
            )
        return float(self.rows(history.time[-1]))

    def times(self, rows: Array) -> Array:
        return self.origin + self.step * rows

    def instants(self, rows: Array) -> Array:
        """In seconds since 1970 by the log's own clocks, unless the times are plain numbers."""
        times = self.times(rows)
        if self.zone is not None:
            return times + np.vectorize(self._ahead_of_utc, otypes=[float])(times)
        return (times - 1970) * YEAR if self.kind == "years" else times

    def _ahead_of_utc(self, time: float) -> float:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=time)
        return (moment.astimezone(self.zone or UTC).utcoffset() or timedelta()).total_seconds()

    def time_of(self, when: Any) -> float:
        """The row of a value of the time column, a date, or the middle of a month by its name."""
        if self.kind != "dates" and isinstance(when, str):
            with suppress(ValueError):
                when = float(when)
        if isinstance(when, Real) and np.isfinite(float(when)) and self.kind != "dates":
            return float(self.rows(float(when)))
        if self.kind == "numbers":
            raise DateError(f"The date is {when!r:.40}. Give a row or a time, as a number.")
        text = str(when).strip().lower()
        month = next((i for name, i in _MONTHS.items() if text in (name, name[:3])), None)
        first = (
            np.datetime64(int(self.instants(np.zeros(1))[0]), "s") if self.kind == "dates" else None
        )
        year = first.astype("M8[Y]") if first else np.datetime64(str(int(self.origin)))
        try:
            date = (
                year + np.timedelta64(month - 1, "M") if month else np.datetime64(str(when).strip())
            )
            seconds = float(date.astype("M8[s]").astype(np.int64)) + (14 * DAY if month else 0)
        except ValueError:
            date = np.datetime64("NaT")
        if np.isnat(date):
            raise DateError(
                f"The date is {when!r:.40}. Write it as 2024-03-31 or 2024-03-31 18:00, "
                "or name a month."
            )
        if self._monthly:
            months = (date.astype("M8[M]") - np.datetime64(self.label(0))).astype(int)
            return float(months // round(12 * (self.seconds or 0) / YEAR))
        if self.zone is not None:
            seconds -= self._ahead_of_utc(seconds - self._ahead_of_utc(seconds))
        return float(self.rows(seconds if self.kind == "dates" else 1970 + seconds / YEAR))

    @property
    def _monthly(self) -> bool:
        """Whether rows are whole months, which differ in length."""
        return (self.seconds or 0) > 4 * CYCLES["week"]

    def label(self, row: float) -> str:
        """As `time_of` reads it back."""
        time = float(self.times(np.asarray(row)))
        if self.kind == "numbers" or not self.seconds:
            return f"{time:.10g}"
        first, seconds = self.instants(np.array([0, row])).tolist()
        if self._monthly:
            first += 3 * DAY * (self.kind == "years")  # Twelfths of a year only nearly meet months.
            month = np.datetime64(round(first), "s").astype("M8[M]")
            return str(month + round(row) * round(12 * self.seconds / YEAR))
        unit = "D" if self.seconds >= DAY else "m"
        if unit == "D":  # Days keep their time of day when the clocks change.
            seconds = first + time - self.origin if self.kind == "dates" else seconds
        return str(np.datetime64(round(seconds), "s").astype(f"M8[{unit}]")).replace("T", " ")
