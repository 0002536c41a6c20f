"""Dates and clock times, as seconds.

pandas reads ISO dates and runs of digits. Any other cell is parted into a day and a time of day,
and each is read from its numbers, whatever stands between them.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, tzinfo
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.months import MONTHS, WORD
from gpssm_core.data.result import Index
from gpssm_core.data.table import MOSTLY, Cells, Column, Kind, fold, spread
from gpssm_core.findings import reading as say

DAY = 86_400.0
# Days, hours, minutes, seconds, their fraction, and a or p. Of a span, the start is read.
CLOCK = re.compile(
    r"(?:(\d+)(?: days?,? |\.(?=\d+:\d+:)))?(\d+)[:h](\d\d?)(?::(\d\d?))?(?:[.,:](\d+))?"
    r" ?(?:([ap])(?:\.? ?m)?\b)?(?:\D*| ?[-+] ?[\d:]+)",
    re.I,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?!.\d\d:\d\d-)")
_DOTTED = re.compile(r"^([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)(?!\d)")
# After a whole date, a time of day needs no colons.
_LOOSE = re.compile(
    r"^(\d{8}|\d+[-./ ]+[^\W_]+[-./ ]+\d+)(?:,? +|[T_:-])"
    r"(\d\d?)(?:[-.h]?(\d\d))?(?:[-.]?(\d\d))?(?![\d:])",
    re.M,
)
# What stands before the time of day, that time, its zone, and the rest but for a span's end.
_PARTED = re.compile(
    r"^(.*?)(?:(?<!\d)(\d\d?:\d\d[\d:.,]*(?: ?[ap]\.? ?m\b)?)"
    r"(?: ?(?:GMT|UTC)?([-+]\d\d?:?(?:\d\d)?))?([^-/(\n]*$|[ ,]+\d.*)?.*| - .*)?$",
    re.I | re.M,
)
_PLAIN_DIGITS = ("%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S")
_OTHER_DIGITS = ("%y%m%d", "%Y%j", "%d%m%Y", "%m%d%Y")
_CLOCK_HEADING = r"time|zeit|heure|\bh?ora\b|tijd|\btid\b|aika|czas"
_DATE_HEADING = (
    rf"{_CLOCK_HEADING}|date|datum|day|month|yyyy|aaaa|epoch|unix|stamp|utc|gmt|hhmm|hrmn"
    r"|^(ts?|hour|[a-z]st)$|\bsecs?$|^(column )?\d+$"
)
_ORDERS = ("dmy", "mdy", "ymd")
_YEARS = (1500, 2300)  # In a run of digits.
_EPOCHS = (6e8, 4e9)  # The Unix times of 1989 and 2096.
_SERIALS = (20_000, 70_000)  # A spreadsheet's day numbers of 1954 and 2091.
_SERIAL_1970 = 25_569
_LAST_SHORT_YEAR = 2049  # A series with two-digit years ends no later.
_MOST_ZONES = 4  # More offsets than these are the ends of spans, as in 10:00-10:15.


def seconds(moments: Any, form: str | None = None, zone: tzinfo | None = None) -> Array:
    """Since 1970, in UTC or on the clocks of a `zone`. NaN where pandas reads no moment."""
    import pandas as pd

    parsed = pd.to_datetime(moments, format=form, errors="coerce", utc=True)
    naive = pd.DatetimeIndex(parsed).tz_convert(zone).tz_localize(None).to_numpy()
    return np.asarray((naive - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def first_of_month(year: Array, month: Array | Index | int) -> Array:
    """In seconds. A year may have two digits."""
    year = np.where(year < 100, _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - year) % 100, year)
    months = 12 * (year - 1970) + month - 1
    return np.nan_to_num(months).astype("M8[M]").astype("M8[s]").astype(float) + 0 * months


def count_dates(cells: list[str]) -> int:
    return max(int(np.isfinite(values).sum()) for values in _dates(cells, _ORDERS).values())


def are_clocks(column: Column, cells: list[str]) -> bool:
    """18.03.21 is a date, unless more cells read as times, or it ticks at its end under 'Time'."""
    clocks = sum(np.isfinite(_clock(cell)[0]) for cell in cells)
    ticks = len({cell[-2:] for cell in cells}) > len({cell[:2] for cell in cells})
    headed = ticks and bool(re.match(_CLOCK_HEADING, fold(column.name)))
    return bool(2 * clocks > len(cells) and clocks + headed > count_dates(cells))


def read_dates(column: Column, cells: Cells, lines: Index, order: str | None) -> Column:
    """The order of day, month and year is the one that reads more cells, then more evenly."""
    offsets = {*re.findall(r"(?m):\d\d[.\d]* ?([-+][01]\d:?[0-5]\d)$", "\n".join(spread(cells)))}
    if 0 < len(offsets) <= _MOST_ZONES:  # The one furthest ahead keeps each midnight on its day.
        column = replace(column, zone=min(datetime.strptime(z, "%z") for z in offsets).tzinfo)
    if _ISO.match(cells[0]) and np.isfinite(values := seconds(cells, "ISO8601")).all():
        return replace(column, kind="date", values=values)
    # No country writes the month first with points.
    pointed = re.match(r"\d+\.", cells[len(cells) // 2])
    found = _dates(list(cells), (order,) if order else _ORDERS[:: 2 if pointed else 1])
    merit = {order: (np.isfinite(v).sum(), -_uneven_steps(v)) for order, v in found.items()}
    best = max(found, key=lambda o: (*merit[o], o != "ymd", -np.nansum(np.abs(np.diff(found[o])))))
    column = replace(column, kind="date", values=found[best])
    rival = "mdy" if best == "dmy" else "dmy"
    shift = np.nan_to_num(found[best] - found.get(rival, found[best]))
    if not shift.any() or merit[rival][0] < merit[best][0]:
        return column
    row = (shift != 0).argmax()
    one, two = (column.text(found[order][row])[:10] for order in (best, rival))
    doubt = say.two_readings(column.name, cells[row], int(lines[row]), one, two)
    tied = merit[rival] == merit[best] and np.ptp(shift[np.isfinite(found[best])]) > 1
    problem = f"{doubt} Set dates to 'day_first' or 'month_first'." * bool(tied)
    column = replace(column, problem=problem, doubt="dates" * bool(tied))
    return column.noting(say.dates_taken_as_even(doubt))


def read_clocks(column: Column, cells: Cells, codes: Index) -> Column:
    """Times of day or elapsed times, `cells[codes]`. They may run through midnight or an hour."""
    heading = fold(f"{column.name} {column.unit}")
    stopwatch = bool(re.search(r"(?<![a-z:])(mm?|min):(ss?|sec)", heading))
    values, periods = np.array([_clock(cell, stopwatch) for cell in cells]).T
    period = np.nanmin(periods)
    values = _unwrapped(values[codes], period) if np.nanmax(values) < period else values[codes]
    return replace(column, kind="clock", values=values)


def from_numbers(column: Column) -> Column:
    """As dates, if the heading and all values agree that they are like 20240131 or Unix times."""
    values, heading = column.values, fold(column.name)
    numbers = values[np.isfinite(values)]
    if not numbers.size or not re.search(_DATE_HEADING, heading):
        return column
    low, high = numbers.min(), numbers.max()
    for kind, moments, plain in _packed(values, low, high) if low >= 0 else ():
        # 59 is followed by 100, and the 31st by the 1st, so the right reading mends the steps.
        uneven = _uneven_steps(moments if kind == "date" else _unwrapped(moments, DAY))
        if plain or uneven < min(_uneven_steps(values), (1 - MOSTLY) * len(numbers)):
            return replace(column, kind=kind, values=moments)
    if re.match("dat[eu]", heading) and _SERIALS[0] < low < high < _SERIALS[1]:
        return replace(column, kind="date", values=(values - _SERIAL_1970) * DAY)
    moves = np.sign(numbers[1:] - numbers[:-1])
    # Without a heading that says so, stamps must run one way, and not far for their size.
    creeps = abs(moves.sum()) > MOSTLY * np.abs(moves).sum() and (column.named or high < 2 * low)
    for unit in (1, 1e3, 1e6, 1e9) if creeps or re.search("stamp|epoch|unix", heading) else ():
        if _EPOCHS[0] < low / unit < high / unit < _EPOCHS[1]:
            return replace(column, kind="date", values=values / unit)
    return column


def _packed(values: Array, low: float, high: float) -> Iterator[tuple[Kind, Array, bool]]:
    """The ways in which all the values are a date's or a time's digits, and if plainly so."""
    # Two decimals may be the minutes or the month, as in 18.30 and 1990.01.
    shift = 100 if high < _YEARS[1] and np.nansum(values % 1) else 1
    digits, known = (values * shift).round(6), np.isfinite(values)
    if not np.allclose(digits[known], values[known] * shift, atol=0):
        return
    for form in _PLAIN_DIGITS + _OTHER_DIGITS:
        width = len(f"{date.max:{form}}")
        fits = 10 ** (width - 3) < low * shift < high * shift < 10**width
        if fits and np.isfinite(_from_digits(spread(digits[known]), form, width)).all():
            moments = _from_digits(digits, form, width)
            if np.isfinite(moments[known]).all():
                yield "date", moments, shift == 1 and form in _PLAIN_DIGITS
    digits = digits * (100 if high * shift <= 2400 else 1)
    hours, minutes, rest = digits // 10**4, digits // 100 % 100, digits % 100
    if np.nanmax(digits) <= 240_000 and np.nanmax([minutes, rest]) < 60:
        clock = hours * 3600 + minutes * 60 + rest
        yield "clock", clock if np.nanmax(clock) == DAY else _unwrapped(clock, DAY), False


def _from_digits(digits: Array, form: str, width: int) -> Array:
    texts = np.where(digits % 1 == 0, digits, 0).astype(np.int64).astype(str)
    moments = seconds(np.strings.zfill(texts, width), form)
    first, last = first_of_month(np.array(_YEARS), 1)
    return np.where((moments > first) & (moments < last), moments, np.nan)


def _unwrapped(values: Array, period: float) -> Array:
    known, values = np.isfinite(values), values.copy()
    values[known] = np.unwrap(values[known], period=period)
    return values


def _uneven_steps(values: Array) -> int:
    """Steps that are nearer to no step, or to two, than to the usual one. A weekend is not."""
    steps = np.abs(np.diff(values[np.isfinite(values)]))
    usual = np.median(steps) if steps.size else 0
    return int(((np.abs(steps - usual) > usual / 2) & (steps != 3 * DAY)).sum())


def _clock(cell: str, stopwatch: bool = False) -> tuple[float, float]:
    """The seconds, and after how many such a clock starts again."""
    if not (match := CLOCK.fullmatch(cell) or CLOCK.fullmatch(_DOTTED.sub(r"\1:\2:\3", cell))):
        return np.nan, DAY
    days, hours, minutes, whole, fraction, half = match.groups("0")
    rest = float(f"0.{fraction}")
    if not match[4] and (stopwatch or match[5]):  # 12:34.5 is minutes and seconds.
        return 60 * float(hours) + float(minutes) + rest, 3600
    hour = float(hours) % 12 + 12 * (half in "pP") if match[6] else float(hours)
    return float(days) * DAY + hour * 3600 + float(minutes) * 60 + float(whole) + rest, DAY


def _dates(cells: list[str], orders: tuple[str, ...]) -> dict[str, Array]:
    """For each order of day, month and year. Each different day and time is read once."""
    import pandas as pd

    text = "\n".join(cell[:80].replace("\n", " ") for cell in cells)
    text = unicodedata.normalize("NFC", text)
    text = _LOOSE.sub(lambda m: "{} {}:{}:{}".format(*m.groups("00")), text)
    before, clocks, zones, after = np.array(_PARTED.findall(text), dtype=object).T
    (day, days), (clock, clocks), (zone, zones) = map(pd.factorize, (before + after, clocks, zones))
    since = np.array([_clock(text)[0] if text else 0 for text in clocks])[clock]
    if len(zones) <= _MOST_ZONES:
        offsets = (re.findall(r"([-+])(\d\d?):?(\d\d)?$", text or "+0")[0] for text in zones)
        since -= np.array([int(s + h) * 3600 + int(f"{s}0{m}") * 60 for s, h, m in offsets])[zone]
    found, timed = {}, any(clocks)
    for order in orders:
        year, month, number = np.array([_day(text, order, timed) for text in days], float).T
        if (short := year < 100).any():  # In the centuries that keep neighbouring rows together.
            meant = np.unwrap(year[short], period=100)
            year[short] = meant + (_LAST_SHORT_YEAR - meant.max()) // 100 * 100
        found[order] = (first_of_month(year, month) + (number - 1) * DAY)[day] + since
    return found


def _day(text: str, order: str, timed: bool) -> tuple[float, float, float]:
    """Year, month and day. A missing year is 1900, and a missing month or day is the first."""
    words = WORD.findall(text.casefold())
    numbers = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)", r"\1 \2 \3", text))
    sizes, months = [*map(len, numbers)], [MONTHS[word] for word in words if word in MONTHS]
    fields = ""
    if months and len(sizes) == 2:
        fields = "yd" if sizes[0] == 4 else "dy"
    elif months and len(sizes) == 1:
        in_order = order == ("dmy" if text[0].isdigit() else "mdy")
        fields = "d" if sizes[0] < 4 and (timed or in_order) else "y"
    elif len(sizes) == 2 and 4 in sizes and len(words) <= 2 and all(len(w) == 1 for w in words):
        part = words[0] if words in (["q"], ["w"]) else "j" if 3 in sizes else "m"
        fields = f"y{part}" if sizes[0] == 4 else f"{part}y"
    elif len(sizes) == 2 and timed:
        fields = order.replace("y", "")
    elif len(sizes) == 3 and (4 in sizes or timed or not words):
        fields = "ymd" if sizes[0] == 4 else "dmy" if 4 in sizes and order == "ymd" else order
    if not fields or ("y" in fields and sizes[fields.index("y")] not in (2, 4)):
        return np.nan, np.nan, np.nan
    part_of = dict(zip(fields, map(int, numbers), strict=True))
    year = part_of.get("y", 1900)
    month = part_of.get("m", months[-1] if months else 3 * part_of.get("q", 1) - 2)
    try:
        if "w" in part_of:
            return date.fromisocalendar(year, part_of["w"], 1).timetuple()[:3]
        checked = date(year or 2000, month, part_of.get("d", 1))
    except (ValueError, OverflowError):
        return np.nan, np.nan, np.nan
    return year, month, part_of.get("j", checked.day)
