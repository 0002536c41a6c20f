"""A moment that a table holds in parts, such as a day beside a clock time, or YY MM DD hh."""

import re
from dataclasses import dataclass, replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.dates import DAY, first_of_month
from gpssm_core.data.months import month_number
from gpssm_core.data.table import MOSTLY, Column, carried_down, fold
from gpssm_core.data.timeline import is_time_word

# Each part's headings, and its least and greatest value.
_PARTS = {
    "year": ("y{2,4}|yr|year|jahr|ann[eé]e|a[nñ]o", 0, 2500),
    "quarter": ("q|qtr|quarter|period", 1, 4),
    "month": ("mm|mo|mn|mon|mth|month|monat|mois|mes|period|seas|season", 1, 12),
    "day": ("dd|dy|da|day|tag|jour|d[ií]a", 1, 31),
    "doy": ("doy|j?day|yday|day.?of.?year|julian.?day", 0, 366),
    "hour": ("hh|hr|he|hour|hour.?ending|stunde|heure|hora", 0, 24),
    "minute": (r"mm|mm #\d+|mn|mi|min|minute", 0, 59),
    "second": ("ss|sec|second", 0, 60),
    "slot": ("(.* )?(period|interval|slot)", 1, 288),
    "fraction": ("frac.*sec.*|sub.?sec.*", 0, 1),
    "milli": ("ms|msec|milliseconds?", 0, 10**3 - 1),
    "nano": ("(.*[._])?(nsec|nanosec)s?", 0, 10**9 - 1),
}
_NEVER_UNNAMED = ("quarter", "slot", "fraction", "milli", "nano")


def as_part(column: Column, part: str) -> Array | None:
    """The column's values, if its heading and its range allow it to be that part of a moment."""
    headings, least, most = _PARTS[part]
    fits = re.fullmatch(headings, column.stem) if column.named else part not in _NEVER_UNNAMED
    if not fits or column.kind in ("date", "clock"):
        return None
    values = column.values
    if column.kind == "text":
        labels = [fold(text).removeprefix("q" * (part == "quarter")) for text in column.labels]
        meant = [month_number(label) or -1 for label in labels]
        values = np.array([*meant, np.nan])[np.nan_to_num(values, nan=-1).astype(int)]
    known = values[np.isfinite(values)]
    least = 1500 if part == "year" and not column.named else least
    whole = part in ("second", "fraction", "hour" * column.named) or not (known % 1).any()
    return values if known.size and whole and least <= known.min() <= known.max() <= most else None


def joint_moment(given: tuple[Column, ...]) -> list[Column]:
    """The one column that the parts of a date and a time of day make, if any."""
    columns, dates = _year_first(given), [c for c in given if c.kind == "date"]
    days = [c for c in dates if not np.nansum(c.values % DAY)][:1]
    moment = _Moment(columns, days, _held(days[0].values) if days else np.zeros(1))
    if days or moment.add_date() or not moment.used:
        moment.add_time_of_day()
    if len(moment.used) < 2 and dates:
        moment = _Moment(columns, dates[:1], dates[0].values)
    for part, length in (("fraction", 1), ("milli", 1e-3), ("nano", 1e-9)):
        if moment.used and (values := moment.take(part)) is not None:
            moment.seconds = moment.seconds + values * length
    if len(moment.used) < 2:
        return []
    first, names = moment.used[0], tuple(c.name for c in moment.used)
    notes = sum((c.findings for c in moment.used), ())
    joint = replace(first, name=" + ".join(names), unit="", findings=notes)
    joint = replace(joint, sources=(*names, *(c.name for c in given if c not in columns)))
    # Clock times that run on through each midnight show that the days follow one another.
    steps = np.abs(np.diff(moment.seconds[np.isfinite(moment.seconds)]))
    if first.doubt == "dates" and steps.size and steps.max() < DAY:
        joint = replace(joint, problem="", doubt="")
    dated = first.kind == "date" or as_part(first, "year") is not None
    return [replace(joint, kind="date" if dated else "clock", values=moment.seconds)]


def _year_first(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """Columns with no headings in the order of year, month and day, where they have another."""
    for j, year in enumerate(columns[:4]):
        if any(c.named for c in columns[: j + 1]) or as_part(year, "year") is None:
            continue
        # A day of the year may stand before the month and day that repeat it.
        doy, *parts = columns[j + 1 : j + 4] or [year]
        if len(parts) == 2 and (month := as_part(parts[0], "month")) is not None:
            days = (first_of_month(year.values, month) - first_of_month(year.values, 1)) / DAY
            if np.mean(days + parts[1].values == doy.values) > MOSTLY:
                return tuple(c for c in columns if c is not doy)
        ranked = sorted((year, *columns[j - 2 : j]), key=lambda c: np.sum(np.diff(c.values) != 0))
        if j > 1 and ranked[0] is year and all(as_part(c, "day") is not None for c in ranked[1:]):
            turned = (*ranked, *columns[j + 1 :], *columns[: j - 2])
            return turned if np.ptp(ranked[2].values) else columns
    return columns


def _held(values: Array) -> Array:
    """A day or a year may be written only where it changes."""
    return carried_down(values) if 2 * np.isfinite(values).sum() < len(values) else values


@dataclass
class _Moment:
    """Grows part by part, the longest first."""

    columns: tuple[Column, ...]
    used: list[Column]
    seconds: Array

    def take(self, part: str, by_name: bool = False) -> Array | None:
        """A part tells rows apart, or is known `by_name`. One with no heading must come next."""
        needed = not self.used or self._repeats()
        after = self.columns.index(self.used[-1]) + 1 if self.used else 0
        beside = self.columns[after:][: 1 if self.used else 2 * (part == "year")]
        for c in self.columns:
            placed = (needed or by_name) if c.named else (needed and c in beside)
            if placed and c not in self.used and (values := as_part(c, part)) is not None:
                self.used.append(c)
                return values
        return None

    def add_date(self) -> bool:
        """Whether the parts reach down to the day. Days of no known year count from zero."""
        year = self.take("year")
        if year is None and all(as_part(c, "doy") is None for c in self.columns if c.named):
            return False
        year = np.full(len(self.columns[0].values), 1970.0) if year is None else _held(year)
        self.seconds = first_of_month(year, 1)
        if (month := self.take("month", by_name=True)) is not None:
            self.seconds = first_of_month(year, month)
        if (day := self.take("doy" if month is None else "day", by_name=True)) is not None:
            self.seconds = self.seconds + (day - 1) * DAY
        elif month is None and (quarter := self.take("quarter")) is not None:
            self.seconds = first_of_month(year, 3 * quarter - 2)
        return day is not None

    def add_time_of_day(self) -> None:
        # Beside one row a day, a clock time under another heading is a reading, such as sunrise.
        clocks = [c for c in self.columns if c.kind == "clock"]
        clocks = [c for c in clocks if self._repeats() or is_time_word(c.name) or not c.named]
        if self.used and (clock := next(iter(clocks), None)):
            # A day may end at 24:00, but a clock that was carried through midnight starts again.
            since = clock.values if np.nanmax(clock.values) == DAY else clock.values % DAY
            self.used, self.seconds = [*self.used, clock], self.seconds + since
        elif (hours := self.take("hour")) is not None:
            self.seconds = self.seconds + hours * 3600
            for part, length in (("minute", 60), ("second", 1)):
                # A fraction of an hour holds the minutes already.
                if np.nansum(hours % 1) or (values := self.take(part, by_name=True)) is None:
                    break
                self.seconds = self.seconds + values * length
        elif self.used and (slots := self.take("slot")) is not None:
            # The day on which the clocks go back has one hour more.
            self.seconds = self.seconds + (slots - 1) * DAY / max(24, np.nanmax(slots) // 24 * 24)

    def _repeats(self) -> bool:
        return bool(4 * np.sum(np.diff(self.seconds) == 0) > len(self.seconds))
