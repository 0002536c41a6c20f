"""Which columns are the states, the time and the run: as asked, or else as the file suggests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.table import Column, Table, fold, listing, split_unit
from gpssm_core.data.timeline import Link, build_timeline, named_unit

Names = str | Sequence[str]
# None leaves the choice to the file, and False says that there is no such column.
Choice = str | Literal[False] | None

_TIME = re.compile(
    r"t|k|n|time.*|.*[ _]time|date.*|datum|zeit|temps|tiempo|jahr|elapsed.*|epoch|step|sample"
    r"|index|row|rownames|frame|tick|iter(ation)?|generation|period"
)
_RUN = re.compile(
    r"(run|set|trial|batch|experiment|episode|series|trajectory|traj|replicate|rep|subject|sensor"
    r"|device|site|station|session|segment)([ _]?(id|no|nr|number|name))?"
)
_NEXT = (
    "{}'",
    "{}′",
    "{}+",
    "{}next",
    "next{}",
    "{}prime",
    "{}new",
    "{}k+1",
    "{}t+1",
    "{}n+1",
    "{}+1",
)


@dataclass(frozen=True, eq=False)
class Roles:
    states: tuple[Column, ...]
    next_states: tuple[Column, ...]  # Empty unless each row holds a whole pair.
    time: Column | None
    run: Column | None
    notes: tuple[str, ...]


def assign_roles(
    table: Table,
    states: Names | None = None,
    time: Choice = None,
    run: Choice = None,
    next_states: Names | Literal[False] | None = None,
) -> Roles:
    chosen = _named(table, states, "states")
    following = _named(table, next_states or None, "next_states")
    time_column = table.column(time, "time") if time else None
    run_column = table.column(run, "run") if run else None
    taken = [c for c in (*chosen, *following, time_column, run_column) if c is not None]
    if twice := next((c for c in taken if taken.count(c) > 1), None):
        raise InputError(f"{twice.name!r} is chosen twice. Give each column one role.")
    free = [c for c in table.columns if c not in taken and c.filled]
    if run is None:
        run_column = next((c for c in free if _is_run(c)), None)
    free = [c for c in free if c is not run_column]
    numeric = [c for c in free if c.kind == "number"]
    if next_states is None:
        partners = _partners(chosen or numeric, numeric)
        if partners and len(partners) >= len(chosen):
            chosen, following = tuple(partners), tuple(partners.values())
    if time is None and not following:
        time_column = _find_time(free, run_column, spare=bool(chosen))
    notes: tuple[str, ...] = ()
    if not chosen:
        chosen, notes = _default_states(
            table, [c for c in numeric if c is not time_column], run_column
        )
    if following and len(following) != len(chosen):
        raise InputError(
            f"next_states has {len(following)} column(s) for {len(chosen)} state(s). "
            "Give one for each state, in the same order."
        )
    for column in (*chosen, *following):
        _check_numbers(table, column, "a state", ("number",))
    if time_column is not None:
        _check_numbers(table, time_column, "the time", ("number", "date", "clock"))
    return Roles(chosen, following, None if following else time_column, run_column, notes)


def run_values(run: Column) -> Array:
    """A label that is written once, at the top of its run, holds for the rows under it."""
    values = run.usable_values()
    known = np.isfinite(values)
    if len(np.unique(values[known])) < known.sum():
        return values
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), 0))]


def _named(table: Table, names: Names | None, field: str) -> tuple[Column, ...]:
    if names is None:
        return ()
    listed = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    if not listed:
        raise InputError(f"{field} is empty. Choose from: {listing(table.names)}.")
    return tuple(table.column(str(name), field) for name in listed)


def _check_numbers(table: Table, column: Column, role: str, kinds: tuple[str, ...]) -> None:
    if not column.filled:
        raise InputError(f"{column.name!r} has no values, so it cannot be {role}. Choose another.")
    if column.kind not in kinds:
        row = np.isfinite(column.values).argmax()
        raise InputError(
            f"{column.name!r} cannot be {role}: line {table.lines[row]} holds "
            f"{column.text(column.values[row])!r:.40}. Choose a column of numbers."
        )


def _is_run(column: Column) -> bool:
    if column.kind not in ("number", "text") or not _RUN.fullmatch(fold(column.name)):
        return False
    values = column.values[np.isfinite(column.values)]
    return bool((values % 1 == 0).all() and 2 * len(np.unique(values)) <= len(column.values))


def _time_merit(column: Column, run: Column | None) -> float:
    """Above zero for a column that can be the time. A name helps, and even steps help more."""
    named = (
        column.kind != "number" or named_unit(column) or _TIME.fullmatch(split_unit(column.name)[0])
    )
    runs = None if run is None else run_values(run)
    known = np.isfinite(column.values) & (True if runs is None else np.isfinite(runs))
    rows = np.flatnonzero(known)[: 20_000 if named else 500]
    if column.kind == "text" or len(rows) < 3 or 2 * column.filled < len(column.values):
        return 0.0
    line = build_timeline(rows, column.values, runs)
    if line.step is None:
        return 0.0
    steps = np.diff(column.values[line.order])
    even = np.mean(np.abs(steps - line.step) < 0.1 * line.step) + np.mean(
        line.links == Link.NEW_RUN
    )
    if not named:
        return float(even) if even > 0.9 and "sorted" not in line.reordered else 0.0
    # Capital T is as often a temperature, which may well fall steadily.
    in_order = line.share(Link.RESTART) < 0.1 and "sorted" not in line.reordered
    if column.kind != "number" or even > 0.7 or (in_order and len(split_unit(column.name)[0]) > 1):
        return (
            1
            + line.share(Link.STEP)
            + 0.01 * (column.kind == "date")
            + 0.005 * bool(named_unit(column))
        )
    return float(in_order and column.name.startswith("t"))


def _find_time(free: list[Column], run: Column | None, spare: bool) -> Column | None:
    numeric = [c for c in free if c.kind == "number"]
    if not spare and len(numeric) == 1:
        free = [c for c in free if c not in numeric]  # The only numbers must be the state.
    merits = {column: round(_time_merit(column, run), 3) for column in free}
    return max((c for c in free if merits[c] > 0), key=merits.__getitem__, default=None)


def _default_states(
    table: Table, free: list[Column], run: Column | None
) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    """The columns of numbers, less those that are constant, count the rows or have many holes."""
    if not free:
        raise InputError(
            f"The file has no column of numbers to be a state. It has: {listing(table.names)}."
        )
    varying = [c for c in free if np.nanmin(c.values) < np.nanmax(c.values)] or free
    measured = [c for c in varying if not _time_merit(c, run)] or varying
    fullest = max(c.filled for c in measured)
    states = tuple(c for c in measured if c.filled >= 0.8 * fullest)
    unused = [repr(c.name) for c in free if c not in states]
    note = f"Not taken as states, being constant, counters or partly empty: {listing(unused)}."
    return states, (note,) if unused else ()


def _partners(states: Sequence[Column], free: list[Column]) -> dict[Column, Column]:
    """For each state named x or x(k), the column named like x', x_next or x(k+1), if any."""

    def spellings(column: Column) -> list[str]:
        names = (split_unit(column.name)[0], fold(column.name))
        return [re.sub(r"[\s_()\[\]{}]", "", name) for name in names]

    named = {name: column for column in free for name in spellings(column)}
    return {
        state: partner
        for state in states
        for stem in spellings(state)
        for form in _NEXT
        if (partner := named.get(form.format(stem), state)) is not state
    }
