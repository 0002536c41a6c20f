"""Which columns are the states, the time and the run: as asked, or else as the file suggests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.driven import driven_columns
from gpssm_core.data.table import MOSTLY, Column, Table, carried_down, evenness, fold
from gpssm_core.data.timeline import Link, build_timeline, is_time_word, named_unit
from gpssm_core.findings import Finding
from gpssm_core.findings import reading as say
from gpssm_core.wording import listing

Columns = tuple[Column, ...]
Names = str | Sequence[str]
# None leaves the choice to the file, and False says that there is no such column.
Choice = str | Literal[False] | None

# Letter case tells ka and Ma from the currents kA and mA.
_AGE = re.compile(
    r"(?<![A-Za-z])((?i:(?<!^)bp|(cal|k?yr)bp|b2k|ago|kyr|age(?=.*(?<![a-z])m(a|yr)\b))"
    r"|[kK]a|KA|[(\[]Ma)(?![A-Za-z])"
)
_COUNT = re.compile(r"k|n|step|sample|index|row|rownames|frame|tick|iter(ation)?|generation|period")
_BOOKKEEPING = re.compile(r"(.*[ _.])?(qc|qn|flags?|quality|status|seq|nsecs?|nanosec)(_.*)?|q_.*")
_RUN = re.compile(
    r"(?:run|trial|batch|experiment|episode|trajectory|traj|replicate|rep|subject|site|station"
    r"|session|segment|(?P<vague>set|series|sensor|device|channel|id))"
    r"(?P<label>[ _]?(id|no|nr|number|name))?"
)
_NEXT = ("{}next", "next{}", "{}new", "{}k+1", "{}t+1", "{}n+1", "{}+1")
# Also how people write a derivative, or the positive terminal.
_NEXT_OR_OTHER = ("{}'", "{}′", "{}prime", "{}+")
_PROBED_ROWS = 5000
_ALIKE = 0.1  # Steps that differ by less than this share are the same step.
_RARE = 0.1  # The share of a time's steps that may be restarts or odd lengths.
_EVEN, _EVEN_ALONE = 0.6, 0.7  # The share of usual steps in a time, with and without other signs.
_IN_STEP = 0.9999  # The correlation with the time that marks another clock.
_OLDEST_CREATURE = 500  # In years.
# The share of rows that a default state may lack: in pairs, and where its gaps are bridged.
_DROPOUTS, _BRIDGED = 0.05, 0.6


class Timelike(IntEnum):
    """How good a time a column makes. A count of rows runs on across gaps, so it comes last."""

    NO = 0
    COUNT = 1
    EVEN = 2
    NAMED = 3  # Or written as dates or clock times.


@dataclass(frozen=True, eq=False)
class Roles:
    states: Columns
    next_states: Columns  # Empty unless each row holds a whole pair.
    time: Column | None
    run: Column | None
    findings: list[Finding]
    inputs: Columns = ()


def assign_roles(
    table: Table,
    states: Names | None = None,
    time: Choice = None,
    run: Choice = None,
    next_states: Names | Literal[False] | None = None,
    inputs: Names | Literal[False] = (),
    bridge: bool = False,
) -> Roles:
    """With `inputs` "auto", those that would be states but are plainly set from outside."""
    propose = isinstance(inputs, str) and inputs == "auto"
    driven = _named(
        table, None if propose or inputs is False or not np.size(inputs) else inputs, "inputs"
    )
    chosen = _named(table, states, "states")
    following = _named(table, next_states or None, "next_states")
    time = table.time_name or None if time is None else time
    time_column, run_column = (
        None if name is None or name is False or name == "" else table.column(name, field)
        for name, field in ((time, "time"), (run, "run"))
    )
    taken = [c for c in (*chosen, *following, *driven, time_column, run_column) if c is not None]
    if twice := next((c for c in taken if taken.count(c) > 1), None):
        raise InputError(f"{twice.name!r} is chosen twice. Give each column one role.")
    # Columns made of others stand in for them, unless one of those is asked for.
    asked, hidden = {c.name for c in (*chosen, run_column) if c}, set[str]()
    for made in table.columns:
        hidden.update(made.sources if asked.isdisjoint(made.sources) else [made.name])
    free = [c for c in table.columns if c not in taken and c.filled and c.name not in hidden]
    if run is None:
        run_column = next((c for c in free if is_run(c)), None)
    free = [c for c in free if c is not run_column]
    numeric = [c for c in free if c.kind == "number"]
    if time is None:
        time_column = find_time(free, run_column)
    timed = bool(time_column and (time is not None or is_named_time(time_column, run_column)))
    if not chosen and not timed and numeric == [time_column]:  # The only numbers must be the state.
        time_column = None
    found = _partners(chosen or numeric, numeric, timed) if next_states is None else {}
    if found and len(found) >= len(chosen):
        chosen, following = tuple(found), tuple(found.values())
    notes = []
    if not chosen:
        numeric = [c for c in numeric if c is not time_column]
        chosen = _fullest(_measured(table, numeric, time_column, run_column), bridge)
        if unused := [c.name for c in numeric if c not in chosen]:
            notes.append(say.not_states(unused))
        if propose:
            driven = driven_columns(chosen, run_column)
            chosen = tuple(c for c in chosen if c not in driven)
        elif inputs is not False and (likely := driven_columns(chosen, run_column)):
            notes.append(say.like_inputs([c.name for c in likely]))
    if following and len(following) != len(chosen):
        raise InputError(
            f"next_states has {len(following)} column(s) for {len(chosen)} state(s). "
            "Give one for each state, in the same order."
        )
    for column in (*chosen, *following, *driven):
        if column.kind != "number" or not column.filled:
            role, cause = "an input" if column in driven else "a state", table.first_cell(column)
            raise InputError(f"{column.name!r} cannot be {role}: {cause}. Choose another column.")
    return Roles(chosen, following, None if following else time_column, run_column, notes, driven)


def _named(table: Table, names: Names | None, field: str) -> Columns:
    if names is None:
        return ()
    listed = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    if not listed:
        raise InputError(f"{field} is empty. Choose from: {listing(table.names)}.")
    return tuple(table.column(name, field) for name in listed)


def run_values(run: Column) -> Array:
    """A label that is written once, at the top of its run, holds for the rows under it."""
    values = run.usable_values()
    once = len(np.unique(values[np.isfinite(values)])) == run.filled
    return carried_down(values) if once else values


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
    repeats = count + np.sum(values[count:] == values[:-count])
    return bool(changes < count or min(changes, repeats) > MOSTLY * len(values))


def is_age(column: Column) -> bool:
    """Years before the present, which count down. A creature's age counts up, and not so far."""
    heading = f"{column.name} ({column.unit})"
    aged = re.search("(?i)(?<![a-z])age(?![a-z])", heading) and named_unit(column) in ("", "years")
    old = aged and np.nanmax(column.values, initial=0) > _OLDEST_CREATURE
    return column.kind == "number" and bool(old or _AGE.search(heading))


def is_named_time(column: Column, run: Column | None) -> bool:
    return time_merit(column, run)[0] == Timelike.NAMED


def find_time(free: Sequence[Column], run: Column | None) -> Column | None:
    merits = {column: time_merit(column, run) for column in free}
    return max((c for c in merits if merits[c][0]), key=merits.__getitem__, default=None)


@np.errstate(over="ignore", invalid="ignore")
def time_merit(column: Column, run: Column | None) -> tuple[Timelike, float]:
    """The column's rank as the time, and to settle ties its share of usual steps."""
    worded = is_time_word(column.name) or is_age(column)
    named = worded or bool(named_unit(column))
    if column.kind == "text":
        # Times that cannot be read may hide gaps, so they are refused and not passed over.
        unread = named and 2 * len(column.labels) > len(column.values)
        return Timelike.NAMED if unread else Timelike.NO, 0.0
    headed = named or column.kind != "number" or bool(_COUNT.fullmatch(column.stem))
    runs = None if run is None else run_values(run)
    rows = np.flatnonzero(np.isfinite(column.values + (0 if runs is None else runs)))
    if len(rows) < 3 or 2 * len(rows) < len(column.values):
        return Timelike.NO, 0.0
    line = build_timeline(rows[: 20_000 if headed else 500], column.values, runs)
    if line.step is None:
        return Timelike.NO, 0.0
    usual = round(line.share(Link.STEP), 3)
    if column.kind != "number":
        countdown = column.kind == "clock" and line.reordered == "turned"
        usual -= line.reordered == "sorted"  # Such times may be readings, as a runner's pace is.
        return Timelike.NAMED, usual + (0.01 if column.kind == "date" else 0.005 * (not countdown))
    steps = np.diff(column.values[line.order])[line.links != Link.NEW_RUN] / line.step
    even = np.mean(np.abs(steps - 1) < _ALIKE)
    as_logged = line.reordered != "sorted"
    # Lost samples make a step of two or three, and a restart makes one backwards.
    whole = ((np.abs(steps - steps.round()) < _ALIKE) & (steps.round() > 0)) | (steps < 0)
    ticks = even > _EVEN and np.mean(~whole) < _RARE
    ticks &= headed or (as_logged and np.mean(steps < 0) < _RARE)
    # Uneven steps need a word for time: T, T_min or a speed in km/h may well fall all along.
    letter = len(column.stem) == 1 and column.name[0] != "t"
    sure = worded or named_unit(column).endswith("seconds") or not named
    advances = as_logged and line.share(Link.RESTART) < _RARE and sure and not letter
    if not (ticks or (headed and (even > _EVEN_ALONE or advances))):
        return Timelike.NO, 0.0
    if named:
        return Timelike.NAMED, usual + 0.002 * bool(named_unit(column)) + 0.001 * (line.step != 1)
    return Timelike.COUNT if line.step == 1 == even else Timelike.EVEN, usual


@np.errstate(all="ignore")
def _is_clock(column: Column, time: Column | None) -> bool:
    """Whether it keeps pace with the time, or moves by one amount at even intervals."""
    values = column.values[:_PROBED_ROWS]
    steps = np.diff(values)
    moves = np.flatnonzero(np.nan_to_num(steps))
    if time and is_age(time) and len(moves) == len(steps) == abs(np.sign(steps).sum()):
        return True  # The depth of a core.
    both = np.c_[values, time.values[:_PROBED_ROWS] if time else np.arange(len(values))]
    both = both[np.isfinite(both).all(axis=1)]
    if len(both) > 2 and abs(np.corrcoef(both.T)[0, 1]) > _IN_STEP:
        return True
    steady = (evenness(amounts, _ALIKE) > MOSTLY for amounts in (steps[moves], np.diff(moves)))
    return len(moves) > 1 and all(steady) and not np.nansum(values % 1)


def _measured(table: Table, free: list[Column], time: Column | None, run: Column | None) -> Columns:
    """The numbers, less constants, clocks and flags."""
    if not free:
        text = [c for c in table.columns if c.kind == "text" and c.filled]
        hint = f" In {text[-1].name!r}, {table.first_cell(text[-1])}." if text else ""
        raise InputError(
            f"The file has no column of numbers to be a state. It has: {listing(table.names)}."
            f"{hint} Give each measured quantity a column, with its unit in the heading."
        )
    varying = [c for c in free if np.nanmin(c.values) < np.nanmax(c.values)] or free
    others = [c for c in varying if not (_BOOKKEEPING.fullmatch(c.stem) or _is_clock(c, time))]
    return tuple([c for c in others if not time_merit(c, run)[0]] or varying)


def _fullest(columns: Columns, bridge: bool) -> Columns:
    """Less those that would cost the rest their rows. A gap can be bridged, but no late start."""
    fullest = np.flatnonzero(np.isfinite(max(columns, key=lambda column: column.filled).values))
    few = max(2, _DROPOUTS * len(fullest))
    holes, ends = (_BRIDGED * len(fullest), few) if bridge else (few, 2)
    spans = (np.flatnonzero(np.isfinite(c.values))[[0, -1]] for c in columns)
    beyond = (np.sum((fullest < first) | (fullest > last)) for first, last in spans)
    kept = (c for c, missed in zip(columns, beyond, strict=True) if missed <= ends)
    return tuple(c for c in kept if len(fullest) - c.filled <= holes)


def _partners(states: Sequence[Column], free: list[Column], timed: bool) -> dict[Column, Column]:
    """For each state named x or x(k), the column named like x', x_next or x(k+1), if any.

    In a log with a time (`timed`), x' is the next state only if the next row's x repeats it.
    """

    def spellings(column: Column) -> list[str]:
        names = (re.sub(r"[(\[][knt][)\]]$", "", column.stem), fold(column.name))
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
