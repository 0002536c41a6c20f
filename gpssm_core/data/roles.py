"""Which columns are the states, the time and the run: as asked, or else as the file suggests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.data.recognition import Timelike, is_run, partners, time_merit
from gpssm_core.data.table import Column, Table, listing

Names = str | Sequence[str]
# None leaves the choice to the file, and False says that there is no such column.
Choice = str | Literal[False] | None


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
        run_column = next((c for c in free if is_run(c)), None)
    free = [c for c in free if c is not run_column]
    numeric = [c for c in free if c.kind == "number"]
    timed = time_column is not None
    if time is None:
        time_column, rank = _find_time(free, run_column, spare=bool(chosen))
        timed = rank >= Timelike.NAMED
    if next_states is None:
        found = partners(chosen or numeric, numeric, timed)
        if found and len(found) >= len(chosen):
            chosen, following = tuple(found), tuple(found.values())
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
        _check_state(table, column)
    return Roles(chosen, following, None if following else time_column, run_column, notes)


def _named(table: Table, names: Names | None, field: str) -> tuple[Column, ...]:
    if names is None:
        return ()
    listed = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    if not listed:
        raise InputError(f"{field} is empty. Choose from: {listing(table.names)}.")
    return tuple(table.column(str(name), field) for name in listed)


def _check_state(table: Table, column: Column) -> None:
    if not column.filled:
        raise InputError(f"{column.name!r} has no values, so it cannot be a state. Choose another.")
    if column.kind != "number":
        raise InputError(
            f"{column.name!r} cannot be a state: {table.first_cell(column)}. "
            "Choose a column of numbers."
        )


def _find_time(
    free: list[Column], run: Column | None, spare: bool
) -> tuple[Column | None, Timelike]:
    merits = {column: time_merit(column, run) for column in free}
    numeric = [c for c in free if c.kind == "number"]
    if not spare and len(numeric) == 1 and merits[numeric[0]][0] < Timelike.NAMED:
        del merits[numeric[0]]  # The only numbers must be the state.
    best = max((c for c in merits if merits[c][0]), key=merits.__getitem__, default=None)
    return best, Timelike.NO if best is None else merits[best][0]


def _default_states(
    table: Table, free: list[Column], run: Column | None
) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    """The columns of numbers, less constants, counters and those that would cost the rest rows."""
    if not free:
        text = [c for c in table.columns if c.kind == "text" and c.filled]
        hint = f" In {text[-1].name!r}, {table.first_cell(text[-1])}." if text else ""
        raise InputError(
            f"The file has no column of numbers to be a state. It has: {listing(table.names)}."
            f"{hint} Give each measured quantity a column, with its unit in the heading."
        )
    varying = [c for c in free if np.nanmin(c.values) < np.nanmax(c.values)] or free
    measured = [c for c in varying if not time_merit(c, run)[0]] or varying
    fullest = max(measured, key=lambda column: column.filled)
    states = tuple(c for c in measured if _is_as_full(c, fullest))
    unused = [repr(c.name) for c in free if c not in states]
    note = f"Not taken as states, being constant, counters or partly empty: {listing(unused)}."
    return states, (note,) if unused else ()


def _is_as_full(column: Column, fullest: Column) -> bool:
    """A few dropouts are usual. A column that starts late or stops early is not."""
    ours, theirs = (np.flatnonzero(np.isfinite(c.values)) for c in (column, fullest))
    few_holes = len(theirs) - len(ours) <= max(2, 0.05 * len(theirs))
    return bool(few_holes and np.ptp(theirs) - np.ptp(ours) <= 2)
