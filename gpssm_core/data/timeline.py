"""The order of the rows in time, and which of them are exactly one step apart."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gpssm_core.arrays import Array
from gpssm_core.data.dates import DAY
from gpssm_core.data.result import Index
from gpssm_core.data.table import Column, Mask, evenness, fold, split_unit

# A step is jitter until it is nearer to no step or to two than to one.
JITTER = 0.5
# Runs whose typical steps differ by more than this were sampled at different rates.
_SAME_RATE = 0.2
# Within a run, the rate is the median of this many steps.
_RATE_WINDOW = 51
_ONE_WAY = 0.9  # Steps one way less steps the other, as a share of all, in rows that are in order.
_SHUFFLED = 0.6  # Rows with a smaller share of usual steps are in no order worth keeping.
_CALENDAR = 0.04  # Months and years differ from their mean length by less than this share.

_SMALL = {"femto": "fs", "pico": "ps", "nano": "ns", "micro": "[uμ]s|usec|micros"}
UNITS = {f"{prefix}seconds": short for prefix, short in _SMALL.items()}
UNITS |= {"milliseconds": "ms|msec|millis", "seconds": "s|secs?", "minutes": "mins?"}
UNITS |= {"hours": "h|hrs?", "days": "d|m?jd", "weeks": "wks?", "months": "mths?"}
UNITS |= {"years": "yrs?|bp|b2k|calbp|yrbp", "kiloyears": "ka|kyrs?", "megayears": "ma|myrs?"}
_TIME = re.compile(
    r"t|ts|time.*|.*time|.*stamp|date.*|elapsed.*|epoch|quarter|datum|zeit.*|jahr|temps|x_value"
    r"|tiempo|fecha|tempo|tijd|tid|czas|čas|zaman|время|дата|χρόνος|时间|時間|時刻|日時|日期|日付|시간"
)
_CURRENTS = ("mA", "kA")
_SECONDS = {"years": 365.25 * DAY, "months": 365.25 * DAY / 12, "weeks": 7 * DAY, "days": DAY}
_SECONDS |= {"hours": 3600.0, "minutes": 60.0, "seconds": 1.0, "milliseconds": 1e-3}


class Link(IntEnum):
    """How a row follows the one before it."""

    STEP = 0
    NEW_RUN = 1
    RESTART = 2
    REPEAT = 3
    GAP = 4
    EARLY = 5
    OTHER_RATE = 6


@dataclass(frozen=True, eq=False)
class Timeline:
    order: Index  # Rows of the table, run by run and in order of time.
    links: NDArray[np.int8]  # links[i] is between order[i] and order[i + 1].
    step: float | None = None
    spacing: Array | None = None  # For each link, the typical step of its stretch of time.
    reordered: str = ""  # Or "sorted" or "turned".

    def share(self, link: Link) -> float:
        """Of the links within runs."""
        return float((self.links == link).sum() / max(1, (self.links != Link.NEW_RUN).sum()))


def build_timeline(rows: Index, time: Array | None, run: Array | None) -> Timeline:
    """For the given rows, in which time and run are not missing."""
    from scipy.ndimage import median_filter

    runs = np.zeros(len(rows)) if run is None else run[rows]
    by_run = np.argsort(runs, kind="stable")
    order, runs = rows[by_run], runs[by_run]
    joins = np.diff(runs) != 0
    links = np.where(joins, Link.NEW_RUN, Link.STEP).astype(np.int8)
    if time is None:
        # Unless the runs take turns row by row, a label that comes back starts a new run.
        resumed = ~joins & (np.diff(order) > 1)
        if 2 * resumed.sum() < (~joins).sum():
            links[resumed] = Link.NEW_RUN
    if time is None or joins.all():
        return Timeline(order, links)
    order, reordered = _in_time_order(order, time, joins)
    steps = np.diff(time[order])
    links[~joins & (steps < 0)] = Link.RESTART
    links[~joins & (steps == 0)] = Link.REPEAT
    forward = links == Link.STEP
    if not forward.any():
        return Timeline(order, links)
    piece = np.cumsum(joins | (steps < 0))
    spacing = np.full(len(steps), np.nan)
    spacing[forward] = _piece_medians(steps[forward], piece[forward])
    usual = np.quantile(spacing[forward], 0.5, method="lower")
    links[forward & (steps >= (1 + JITTER) * usual)] = Link.GAP
    links[forward & (steps <= (1 - JITTER) * usual)] = Link.EARLY
    steady = (links == Link.STEP) & (np.abs(spacing - usual) <= _SAME_RATE * usual)
    if steady.sum() > _RATE_WINDOW:
        spacing[steady] = median_filter(steps[steady], _RATE_WINDOW, mode="mirror")
    links[np.abs(spacing - usual) > _SAME_RATE * usual] = Link.OTHER_RATE
    step = float(regular.mean() if (regular := steps[links == Link.STEP]).size else usual)
    return Timeline(order, links, step, spacing, reordered)


def _in_time_order(order: Index, time: Array, joins: Mask) -> tuple[Index, str]:
    """Shuffled rows are sorted, and runs that go backwards are turned. Restarts are kept."""
    group = np.concatenate([[0], np.cumsum(joins)])
    direction = np.sign(np.diff(time[order])) * ~joins
    balance = np.bincount(group[1:], direction, minlength=group[-1] + 1)
    if np.abs(balance).sum() < _ONE_WAY * np.abs(direction).sum():
        ordered = order[np.lexsort((time[order], group))]
        steps = [np.abs(np.diff(time[rows]))[~joins] for rows in (order, ordered)]
        before, after = (evenness(some, _SAME_RATE) for some in steps)
        # Sorting many short runs with jitter would shuffle them into one another.
        if steps[1].all() and before < max(_SHUFFLED, after):
            return ordered, "sorted"
    if (balance < 0).any():
        place = np.arange(len(order)) * np.where(balance[group] < 0, -1, 1)
        return order[np.lexsort((place, group))], "turned"
    return order, ""


def _piece_medians(steps: Array, piece: Index) -> Array:
    """For each step, the median of its piece. A piece too short to tell gets the overall one."""
    ranked = steps[np.lexsort((steps, piece))]
    _, starts, counts = np.unique(piece, return_index=True, return_counts=True)
    overall = np.quantile(steps, 0.5, method="lower")
    return np.repeat(np.where(counts >= 5, ranked[starts + (counts - 1) // 2], overall), counts)


def unit_of_time(word: str) -> str:
    """'hours' for 'hr', or '' if the word is no unit of time."""
    return next((unit for unit in UNITS if re.fullmatch(f"{unit}?|{UNITS[unit]}", fold(word))), "")


def is_time_word(name: str) -> bool:
    stem = split_unit(name)[0]
    return bool(_TIME.fullmatch(stem) or unit_of_time(stem))


def named_unit(column: Column) -> str:
    """The unit in a heading such as 'Year', 't (ms)' or 'time_s'."""
    words = re.findall(r"[^\W_]+", column.name)
    last = words[-1:] if len("".join(words)) > 1 else []
    units = (unit_of_time(word) for word in [*column.unit.split(), *last] if word not in _CURRENTS)
    return next(filter(None, units), "")


def step_in_units(step: float, column: Column, wanted: str = "") -> tuple[float, str]:
    """A difference of the column's values, in the `wanted` unit or the one a person would use."""
    if column.kind == "number":
        return float(f"{step:.9g}"), wanted or named_unit(column)
    for unit in ("years", "months"):  # Which vary in length.
        count = step / _SECONDS[unit]
        if wanted in ("", unit) and round(count) and abs(count - round(count)) < _CALENDAR:
            return float(round(count)), unit
    whole = (unit for unit in ("days", "hours", "minutes") if round(step / _SECONDS[unit], 2) >= 1)
    unit = wanted if wanted in _SECONDS else next(whole, "seconds")
    return float(f"{step / _SECONDS[unit]:.6g}"), unit
