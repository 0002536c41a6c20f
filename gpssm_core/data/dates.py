"""Dates and clock times, as seconds. pandas parses; this decides which format is meant."""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from gpssm_core.arrays import Array
from gpssm_core.data.numbers import Cells, is_missing, spread_sample, unread_note
from gpssm_core.data.result import Index
from gpssm_core.data.table import Column, fold
from gpssm_core.progress import checkpoint

DAY = 86_400.0

_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):(\d\d)(?::(\d\d))?([.,]\d+)? ?([AP]M)?", re.I)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(?:(?P<short>\d\d?(?P<mark>[-/.])\d\d?(?P=mark)(?P<year>\d{4}|\d\d))"
    r"|(?P<long>\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}[-/]\d\d"
    rf"|(?:\d\d?[- ])?{_MONTH}(?: \d\d?,?)?[- ](?:\d{{4}}|\d\d)))"
    r"(?:(?P<joint>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d)?(?:(?P<point>[.,])\d+)?(?P<half> ?[AP]M)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?",
    re.I,
)
_MOST_FORMATS = 6
# Rarer ways to write a moment, each rewritten as one that _DATE knows.
_RESPELLINGS = [
    (re.compile(pattern, re.I), usual)
    for pattern, usual in (
        (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", ""),
        (r" (?:[CEW]ES?T|[ECMP][SD]T|[BIJK]ST|MSK|AE[SD]T)\b", ""),
        (rf"^({_MONTH}) +(\d\d?) ([\d:.]+) (\d{{4}})$", r"\1 \2 \4 \3"),
        (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3"),
        (r"^(\d\d?)\. (\d\d?)\. (\d{4})", r"\1.\2.\3"),
        (r"^(\d{4})(\d\d)(\d\d)[T_ -](\d\d):?(\d\d):?(\d\d)", r"\1-\2-\3 \4:\5:\6"),
        (r"^([\d./-]{10})[T_ -](\d\d)([-.:])(\d\d)\3(\d\d)", r"\1 \2:\4:\5"),
        (r"(\d\d:\d\d:\d\d):(\d{3})$", r"\1.\2"),
        *((rf"^(\d{{4}})[- ]?Q{q + 1}$", rf"\1-{3 * q + 1:02}") for q in range(4)),
    )
]
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # By count of digits.
_PARTS = ("year", "month", "day", "hour", "minute", "second")


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(_respelled(cell.strip())) is not None


def is_clock(cell: str) -> bool:
    return _CLOCK.fullmatch(cell.strip()) is not None


def read_dates(name: str, cells: Cells, lines: Index, day_first: bool | None) -> Column:
    """Where 01/02/2024 is open to doubt, the order that reads more of the column is taken."""
    for pattern, usual in _RESPELLINGS:
        if any(map(pattern.search, spread_sample(cells))):
            checkpoint("Reading the dates")
            cells = np.array([pattern.sub(usual, cell) for cell in cells], dtype=object)
    values = _parse(cells, day_first is not False)
    first = next((m for cell in cells if (m := _DATE.fullmatch(cell))), None)
    notes: tuple[str, ...] = ()
    # No country writes the month first with points.
    if day_first is None and first and first["short"] and first["mark"] != ".":
        other = _parse(cells, False)
        lead = np.isfinite(values).sum() - np.isfinite(other).sum()
        differ = np.flatnonzero(np.abs(values - other) > 0)
        if lead < 0:
            values = other
        elif lead == 0 and differ.size:
            row = differ[0]
            one, two = (np.datetime64(int(v[row]), "s").astype("M8[D]") for v in (values, other))
            doubt = (
                f"Line {lines[row]}: {cells[row]!r} in {name!r} could be {one} or {two}. "
                "Set dates to 'day_first' or 'month_first'."
            )
            shift = values - other
            if np.nanmax(shift) - np.nanmin(shift) > 1:
                return Column(name, "date", values, problem=doubt)
            notes = (f"{doubt} The pairs are the same either way.",)
    notes += unread_note(name, "a date", cells, values, lines)
    return Column(name, "date", values, notes=notes)


def read_clocks(name: str, cells: Cells, lines: Index) -> Column:
    """Times of day or elapsed times. A log may run through midnight."""
    import pandas as pd

    codes, distinct = pd.factorize(cells)
    values = np.array([_clock_seconds(cell) for cell in distinct])[codes]
    known = np.isfinite(values)
    if values[known].max() < DAY:
        values[known] = np.unwrap(values[known], period=DAY)
    return Column(name, "clock", values, notes=unread_note(name, "a time", cells, values, lines))


def dates_in_numbers(name: str, values: Array) -> Array | None:
    """Seconds for numbers such as 20240131 or Unix times, if the heading and all values agree."""
    known = np.isfinite(values)
    numbers, heading = values[known], fold(name)
    if not numbers.size or not re.search("date|datum|day|month|time|yyyy|epoch|unix", heading):
        return None
    for digits, form in _COMPACT.items():
        years = numbers / 10 ** (digits - 4)
        if ((years > 1500) & (years < 2300) & (numbers % 1 == 0)).all():
            seconds = np.full(len(values), np.nan)
            seconds[known] = _seconds(numbers.astype(np.int64).astype(str).astype(object), form)
            return seconds if np.isfinite(seconds[known]).all() else None
    for per_second in (1, 1e3, 1e6, 1e9) if re.search("stamp|epoch|unix", heading) else ():
        if ((numbers > 9e8 * per_second) & (numbers < 4e9 * per_second)).all():
            return values / per_second
    return None


def joint_moments(columns: list[Column]) -> list[Column]:
    """The one column that year, month and day make, or else a day and a clock time, if any."""
    import pandas as pd

    named = {fold(c.name): c for c in columns if c.kind == "number"}
    parts = {part: named[part] for part in takewhile(named.__contains__, _PARTS)}
    if len(parts) > 1:
        fields = {"day": 1} | {part: column.values for part, column in parts.items()}
        seconds = _since_1970(pd.to_datetime(pd.DataFrame(fields), errors="coerce").to_numpy())
        name = " + ".join(column.name for column in parts.values())
        whole = np.isfinite(seconds).sum() >= min(column.filled for column in parts.values())
        return [Column(name, "date", seconds)] if whole else []
    day = next((c for c in columns if c.kind == "date" and not np.nansum(c.values % DAY)), None)
    clock = next((c for c in columns if c.kind == "clock"), None)
    if day is None or clock is None:
        return []
    values, notes = day.values + clock.values % DAY, day.notes + clock.notes
    return [replace(day, name=f"{day.name} + {clock.name}", values=values, notes=notes)]


def _respelled(cell: str) -> str:
    for pattern, usual in _RESPELLINGS:
        cell = pattern.sub(usual, cell)
    return cell


def _parse(cells: Cells, day_first: bool) -> Array:
    """Formats may vary within a column, as when midnight or a zero fraction is left off."""
    values = np.full(len(cells), np.nan)
    tried: set[str] = set()
    while len(tried) < _MOST_FORMATS:
        rows = np.flatnonzero(np.isnan(values) & (cells != ""))
        forms = (_format(c, day_first) for c in cells[rows[:1000]] if not is_missing(c))
        form = next((form for form in forms if form and form not in tried), None)
        if form is None:
            break
        tried.add(form)
        values[rows] = _seconds(cells[rows], form)
    return values


def _seconds(cells: Cells, form: str) -> Array:
    import pandas as pd

    moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True, cache=False)
    return _since_1970(moments.tz_localize(None).to_numpy())


def _since_1970(moments: NDArray[np.datetime64]) -> Array:
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _format(cell: str, day_first: bool) -> str | None:
    """The strptime format of one cell."""
    match = _DATE.fullmatch(cell)
    if match is None:
        return None
    if match["short"]:
        order = ["%d", "%m"] if day_first else ["%m", "%d"]
        form = match["mark"].join([*order, "%Y" if len(match["year"]) == 4 else "%y"])
    else:
        form = _long_format(match["long"])
    if match["joint"]:
        form += match["joint"] + ("%I:%M" if match["half"] else "%H:%M")
        form += ":%S" if match["seconds"] else ""
        form += match["point"] + "%f" if match["point"] else ""
        form += re.sub(r"\S+", "%p", match["half"] or "")
        form += re.sub(r"Z|[-+].+", "%z", match["zone"] or "")
    return form


def _long_format(date: str) -> str:
    """For a date that starts with its year, or that names its month."""
    month = re.search(_MONTH, date, re.I)
    if month is None:
        fields = ["%Y", "%m", "%d"]
    else:
        year = "%Y" if date[-4:].isdigit() else "%y"
        name = "%b" if len(month[0]) == 3 else "%B"
        has_day = len(re.findall(r"\d+", date)) == 2
        fields = ["%d", name, year] if month.start() else [name, "%d" if has_day else year, year]
    return re.sub(r"\w+", lambda _: fields.pop(0), date)


def _clock_seconds(cell: str) -> float:
    match = _CLOCK.fullmatch(cell)
    if match is None:
        return np.nan
    days, first, second, third, fraction, half = match.groups()
    hours, minutes, seconds = int(first), int(second), int(third or 0)
    if fraction and not third:  # 12:34.5 is a stopwatch's minutes and seconds.
        hours, minutes, seconds = 0, hours, minutes
    if half:
        hours = hours % 12 + 12 * (half.upper() == "PM")
    whole = int(days or 0) * DAY + hours * 3600 + minutes * 60 + seconds
    return whole + (float("0." + fraction[1:]) if fraction else 0.0)
