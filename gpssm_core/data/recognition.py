"""What a column's heading and values suggest that it is: a run, the time, or a next state."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.table import Column, fold, split_unit
from gpssm_core.data.timeline import Link, Timeline, build_timeline, named_unit

_TIME = re.compile(
    r"t|ts|time.*|.*[ _]time|date.*|elapsed.*|epoch|quarter|datum|zeit.*|jahr|temps|tiempo|fecha"
    r"|tempo|tijd|tid|czas|čas|zaman|время|дата|χρόνος|时间|時間|時刻|日時|日期|日付|시간"
)
_COUNT = re.compile(r"k|n|step|sample|index|row|rownames|frame|tick|iter(ation)?|generation|period")
_RUN = re.compile(
    r"(?:run|trial|batch|experiment|episode|trajectory|traj|replicate|rep|subject|site|station"
    r"|session|segment|(?P<vague>set|series|sensor|device|channel|id))"
    r"(?P<label>[ _]?(id|no|nr|number|name))?"
)
_NEXT = ("{}next", "next{}", "{}new", "{}k+1", "{}t+1", "{}n+1", "{}+1")
# Also how people write a derivative, or the positive terminal.
_NEXT_OR_OTHER = ("{}'", "{}′", "{}prime", "{}+")


class Timelike(IntEnum):
    """How good a time a column makes. A count of rows runs on across gaps, so it comes last."""

    NO = 0
    COUNT = 1
    EVEN = 2
    NAMED = 3  # Or written as dates or clock times.


def run_values(run: Column) -> Array:
    """A label that is written once, at the top of its run, holds for the rows under it."""
    values = run.usable_values()
    known = np.isfinite(values)
    if len(np.unique(values[known])) < known.sum():
        return values
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), 0))]


def is_run(column: Column) -> bool:
    heading = _RUN.fullmatch(fold(column.name))
    if column.kind not in ("number", "text") or not heading:
        return False
    values = column.values[np.isfinite(column.values)]
    count = len(np.unique(values))
    if (values % 1).any() or 2 * count > len(column.values):
        return False
    if column.kind == "text" or heading["label"] or not heading["vague"]:
        return True
    # Numbers under 'sensor' may be its readings. Labels come in blocks, or take turns.
    changes = np.count_nonzero(np.diff(values))
    if changes < count:
        return True
    return bool(min(changes / len(values), np.mean(values[count:] == values[:-count])) > 0.8)


def time_merit(column: Column, run: Column | None) -> tuple[Timelike, float]:
    """The column's rank as the time, and to settle ties its share of usual steps."""
    stem = split_unit(column.name)[0]
    named = bool(named_unit(column) or _TIME.fullmatch(stem))
    if column.kind == "text":
        # Times that cannot be read may hide gaps, so they are refused and not passed over.
        unread = named and 2 * len(column.labels) > len(column.values)
        return Timelike.NAMED if unread else Timelike.NO, 0.0
    headed = named or column.kind != "number" or bool(_COUNT.fullmatch(stem))
    line = _first_steps(column, run, 20_000 if headed else 500)
    if line is None or line.step is None:
        return Timelike.NO, 0.0
    usual = round(line.share(Link.STEP), 3)
    if column.kind != "number":
        return Timelike.NAMED, usual + (0.01 if column.kind == "date" else 0.005)
    steps = np.diff(column.values[line.order])[line.links != Link.NEW_RUN] / line.step
    even = np.mean(np.abs(steps - 1) < 0.1)
    as_logged = "sorted" not in line.reordered
    # Lost samples make a step of two or three, and a restart makes one backwards.
    whole = np.mean(((np.abs(steps - steps.round()) < 0.1) & (steps > 0.5)) | (steps < 0))
    ticks = even > 0.6 and whole > 0.9 and (headed or (as_logged and np.mean(steps < 0) < 0.1))
    # Capital T is as often a temperature, which may well fall steadily.
    advances = (
        as_logged and line.share(Link.RESTART) < 0.1 and (len(stem) > 1 or column.name[0] == "t")
    )
    if not (ticks or (headed and (even > 0.7 or advances))):
        return Timelike.NO, 0.0
    if named:
        return Timelike.NAMED, usual + 0.002 * bool(named_unit(column))
    return Timelike.COUNT if line.step == 1 == even else Timelike.EVEN, usual


def partners(states: Sequence[Column], free: list[Column], timed: bool) -> dict[Column, Column]:
    """For each state named x or x(k), the column named like x', x_next or x(k+1), if any.

    In a log with a time (`timed`), x' is the next state only if the next row's x repeats it.
    """

    def spellings(column: Column) -> list[str]:
        names = (split_unit(column.name)[0], fold(column.name))
        return [re.sub(r"[\s_()\[\]{}]", "", name) for name in names]

    named = {name: column for column in free for name in spellings(column)}
    return {
        state: partner
        for state in states
        for stem in spellings(state)
        for form in _NEXT + _NEXT_OR_OTHER
        if (partner := named.get(form.format(stem), state)) is not state
        and (form in _NEXT or not timed or _leads(partner, state))
    }


def _leads(ahead: Column, behind: Column) -> bool:
    return bool(2 * np.sum(ahead.values[:-1] == behind.values[1:]) >= len(ahead.values) - 1)


def _first_steps(column: Column, run: Column | None, most: int) -> Timeline | None:
    runs = None if run is None else run_values(run)
    known = np.isfinite(column.values) & (True if runs is None else np.isfinite(runs))
    rows = np.flatnonzero(known)[:most]
    if len(rows) < 3 or 2 * column.filled < len(column.values):
        return None
    return build_timeline(rows, column.values, runs)
