"""Dates and clock times, as seconds. pandas parses; this decides which format is meant."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.result import Index
from gpssm_core.data.table import MOSTLY, Cells, Column, Kind, fold
from gpssm_core.findings import reading as say

DAY = 86_400.0
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t?ember|ober)?"
WEEKDAY = r"(?:mon|tues?|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?"
CLOCK = re.compile(
    r"(?:(\d+) days?,? )?(\d+):(\d\d?)(?::(\d\d?))?(?:[.,:](\d+))? ?(?:([AP])M|Z)?", re.I
)

_TOKEN = re.compile(r"\d+|[a-z]+", re.I)
_CLOCK_PART = re.compile(r"(?<!\d)\d\d?:\d\d(?::\d\d)?(?:[.,:]\d+)?( ?[-+]\d\d(?::?\d\d)?$)?")
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_DATE_HEADING = re.compile(
    r"date|datum|day|month|time|yyyy|epoch|unix|stamp|utc|hhmm|^ts?$|\bsecs?$"
)
_QUARTERS = {"Q1": 1, "Q2": 4, "Q3": 7, "Q4": 10}
_EPOCHS = (6e8, 4e9)  # The Unix times of 1989 and 2096.
_SERIALS = (20_000, 70_000)  # A spreadsheet's day numbers of 1954 and 2091.
_SERIAL_1970 = 25_569
_MOST_FORMATS = 6
_LAST_SHORT_YEAR = 2049  # A series with two-digit years ends no later.


def seconds(moments: Any) -> Array:
    """Since 1970, from anything that pandas holds as moments."""
    import pandas as pd

    naive = pd.DatetimeIndex(pd.to_datetime(moments, utc=True)).tz_localize(None).to_numpy()
    return np.asarray((naive - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def first_of_month(year: Array, month: Array | int) -> Array:
    """In seconds. A year may have two digits."""
    year = np.where(year < 100, _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - year) % 100, year)
    months = 12 * (year - 1970) + month - 1
    return np.nan_to_num(months).astype("M8[M]").astype("M8[s]").astype(float) + 0 * months


def read_dates(column: Column, cells: Cells, lines: Index, order: str | None) -> Column:
    """The order of day, month and year is the one that reads more cells, then more evenly."""
    if re.fullmatch(r"\d{4}[- ]?Q\d", cells[len(cells) // 2]):
        cells = np.array([f"{c[:4]}-{_QUARTERS.get(c[-2:], c)}" for c in cells], dtype=object)
    first = next((c for c in cells[:1000] if _format(c, "dmy")), "")
    # No country writes the month first with points.
    orders = [order] if order else ["dmy", *["mdy"] * (not re.match(r"\d+\.", first)), "ymd"]
    forms = [_format(first, order) for order in orders]
    found = {o: _parse(cells, o) for k, o in enumerate(orders) if forms[k] not in forms[:k]}
    merit = {order: (np.isfinite(v).sum(), -_uneven_steps(v)) for order, v in found.items()}
    best = max(found, key=merit.__getitem__)
    column = replace(column, kind="date", values=found[best])
    rival = "mdy" if best == "dmy" else "dmy"
    shift = np.nan_to_num(found[best] - found.get(rival, found[best]))
    if not shift.any() or merit[rival][0] < merit[best][0]:
        return column
    row = (shift != 0).argmax()
    one, two = (column.text(found[order][row])[:10] for order in (best, rival))
    doubt = say.two_readings(column.name, cells[row], int(lines[row]), one, two)
    if merit[rival] == merit[best] and np.ptp(shift[np.isfinite(found[best])]) > 1:
        problem = f"{doubt} Set dates to 'day_first' or 'month_first'."
        return replace(column, problem=problem, doubt="dates")
    return column.noting(say.dates_taken_as_even(doubt))


def read_clocks(column: Column, cells: Cells, codes: Index) -> Column:
    """Times of day or elapsed times, `cells[codes]`. They may run through midnight or an hour."""
    stopwatch = re.search(r"(?<![a-z:])(mm?|min):(ss?|sec)", fold(f"{column.name} {column.unit}"))
    values, period = np.full(len(cells), np.nan), DAY
    for row, cell in enumerate(cells):
        if match := CLOCK.fullmatch(cell):
            days, hours, minutes, whole, fraction = (float(g or 0) for g in match.groups()[:5])
            if not match[4] and (stopwatch or match[5]):  # 12:34.5 is minutes and seconds.
                hours, minutes, whole, period = 0, hours, minutes, 3600
            if match[6]:
                hours = hours % 12 + 12 * (match[6] in "pP")
            fraction = float(f"0.{match[5] or 0}")
            values[row] = days * DAY + hours * 3600 + minutes * 60 + whole + fraction
    values = _unwrapped(values[codes], period) if np.nanmax(values) < period else values[codes]
    return replace(column, kind="clock", values=values)


def from_numbers(column: Column) -> Column:
    """As dates, if the heading and all values agree that they are like 20240131 or Unix times."""
    import pandas as pd

    values, heading = column.values, fold(column.name)
    numbers = values[np.isfinite(values)]
    if not numbers.size or (column.named and not _DATE_HEADING.search(heading)):
        return column
    low, high = numbers.min(), numbers.max()
    for digits, form in _COMPACT.items():
        if 1500 < low / 10 ** (digits - 4) < high / 10 ** (digits - 4) < 2300:
            texts = np.nan_to_num(values, posinf=0, neginf=0).astype(np.int64).astype(str)
            moments = seconds(pd.to_datetime(texts, format=form, errors="coerce"))
            if np.isfinite(moments).sum() == len(numbers) and not (numbers % 1).any():
                return replace(column, kind="date", values=moments)
    for kind, moments in _packed(values) if low >= 0 and high < 10**6 else ():
        # 59 is followed by 100, and the 31st by the 1st, so the right reading mends the steps.
        uneven = _uneven_steps(moments if kind == "date" else _unwrapped(moments, DAY))
        if uneven < min(_uneven_steps(values), (1 - MOSTLY) * len(numbers)):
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


def _packed(values: Array) -> Iterator[tuple[Kind, Array]]:
    """The ways in which all the values can be read as hhmm, hhmmss or yymmdd."""
    digits = values * (100 if np.nanmax(values) <= 2400 else 1)
    first, second, third = digits // 10**4, digits // 100 % 100, digits % 100
    if not ((first > 24) | (second >= 60) | (third >= 60)).any():
        clock = first * 3600 + second * 60 + third
        yield "clock", clock if np.nanmax(clock) == DAY else _unwrapped(clock, DAY)
    if not ((second < 1) | (second > 12) | (third < 1) | (third > 31)).any():
        yield "date", first_of_month(first, second) + (third - 1) * DAY


def _unwrapped(values: Array, period: float) -> Array:
    known, values = np.isfinite(values), values.copy()
    values[known] = np.unwrap(values[known], period=period)
    return values


def _uneven_steps(values: Array) -> int:
    """Steps that are nearer to no step, or to two, than to the usual one. A weekend is not."""
    steps = np.abs(np.diff(values[np.isfinite(values)]))
    usual = np.median(steps) if steps.size else 0
    return int(((np.abs(steps - usual) > usual / 2) & (steps != 3 * DAY)).sum())


def _parse(cells: Cells, order: str) -> Array:
    """Formats may vary within a column, as when midnight or a zero fraction is left off."""
    import pandas as pd

    values = np.full(len(cells), np.nan)
    tried = [""]
    while len(tried) <= _MOST_FORMATS:
        rows = np.flatnonzero(np.isnan(values))
        forms = (_format(cell, order) for cell in cells[rows[:1000]])
        if not (form := next((form for form in forms if form not in tried), "")):
            break
        tried.append(form)
        values[rows] = seconds(pd.to_datetime(cells[rows], format=form, errors="coerce", utc=True))
    if "%y" in "".join(tried) and (known := np.isfinite(values)).any():
        # The centuries are those that keep neighbouring rows together.
        month = values[known].astype("M8[s]").astype("M8[M]")
        year = 1970 + month.astype(int) // 12
        meant = np.unwrap(year, period=100)
        meant += (_LAST_SHORT_YEAR - meant.max()) // 100 * 100
        values[known] += ((month + 12 * (meant - year)).astype("M8[s]") - month).astype(float)
    if late := [k for k in np.flatnonzero(np.isnan(values)) if " 24:00" in cells[k]]:
        ends = np.array([cell.replace(" 24:00", " 00:00") for cell in cells[late]], dtype=object)
        values[late] = _parse(ends, order) + DAY
    return values


def _format(cell: str, order: str) -> str:
    """The strptime format that has the cell's own punctuation, or '' if it is no date."""
    time = _CLOCK_PART.search(cell)
    sizes = [len(digits) for digits in re.findall(r"\d+", _CLOCK_PART.sub("", cell))][:3]
    if sizes[:1] == [8]:
        date = ["Y%m%d"]
    elif sizes and re.search(MONTH, cell, re.I):
        date = list("yd" if sizes[0] == 4 else "dy" if len(sizes) > 1 or time else "y")
    elif len(sizes) == 2 and 4 in sizes:
        date = list("my" if sizes[1] == 4 else "yj" if sizes[1] == 3 else "ym")
    elif len(sizes) == 2 and time:
        date = list(order.replace("y", ""))
    elif len(sizes) == 3:
        date = list("ymd" if sizes[0] == 4 else "dmy" if 4 in sizes and order == "ymd" else order)
    else:
        return ""
    clock = list("IMSf" if re.search(r"\d ?[AP]M", cell, re.I) else "HMSf")

    def directive(match: re.Match[str]) -> str:
        token = match[0]
        for words, short in ((MONTH, "%b"), (WEEKDAY, "%a"), ("[ap]m", "%p")):
            if re.fullmatch(words, token, re.I):
                return short if len(token) <= 3 else short.upper()
        if not token.isdigit():
            return token
        if date and not (time and time.start() <= match.start() < time.end()):
            return "%" + date.pop(0).replace("y", "Y" if len(token) == 4 else "y")
        count = len(token) // 2 if len(clock) == 4 and len(token) in (4, 6) else 1  # As in 120000.
        return "".join("%" + clock.pop(0) if clock else token for _ in range(count))

    zone = time[1] or "" if time else ""
    form = _TOKEN.sub(directive, cell.removesuffix(zone)) + re.sub(r"\S+", "%z", zone)
    used = re.findall("%.", form)
    return form if "%" not in cell and len(set(used)) == len(used) else ""
