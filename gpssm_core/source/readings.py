"""Readings of y from a file, as the conditions that `infer_source` takes."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.reading import Source, read_table
from gpssm_core.data.roles import assign_roles
from gpssm_core.data.table import Column, Table, split_unit
from gpssm_core.findings import Finding
from gpssm_core.findings import source as say
from gpssm_core.source.inputs import LARGEST, MAX_ORDER, MAX_READINGS
from gpssm_core.wording import listing

# None leaves the choice to the file, and False says that there is no such column.
Name = str | Literal[False] | None

# Headings that say what a column is for.
_HEADINGS = {
    "sd": r"(.*[ _])?(sd|std|stdev|sigma|σ|err|error|uncertainty)([ _].*)?",
    "derivative": r"deriv\.?|derivative",
    "u": r"u",
    "y": r"y|value",
}


@dataclass(frozen=True, eq=False)
class Readings:
    """`rows` are (u, derivative order, value, noise sd). An sd of NaN is the common one."""

    rows: Array
    findings: tuple[Finding, ...]


def read_readings(
    source: "Source | Table",
    u: Name = None,
    y: Name = None,
    sd: Name = None,
    derivative: Name = None,
    **options: Any,
) -> Readings:
    """`u`, `y`, `sd` and `derivative` name columns. `options` are those of `read_table`.

    With no column for u it is the row's number. Dates and clocks count seconds from the first.
    """
    table = source if isinstance(source, Table) else read_table(source, **options)
    if table.problem:
        raise InputError(table.problem)
    columns = choose_columns(table, u=u, y=y, sd=sd, derivative=derivative)
    if "y" not in columns:
        raise InputError(f"y needs a column of numbers. The file has: {listing(table.names)}.")
    count = len(table.lines)
    absent = {"u": np.arange(count), "derivative": np.zeros(count), "sd": np.full(count, np.nan)}
    values = absent | {role: _numbers(role, column) for role, column in columns.items()}
    rows = np.column_stack([values[role] for role in ("u", "derivative", "y", "sd")])
    rows[:, 1] = np.nan_to_num(rows[:, 1])
    whole = ~np.isnan(rows[:, :3]).any(axis=1)
    if not 1 <= whole.sum() <= MAX_READINGS:
        raise InputError(
            f"The file has {whole.sum():,} readings. Give from 1 to {MAX_READINGS:,}: "
            "average neighbouring readings, or take a shorter stretch."
        )
    rows, lines = rows[whole], table.lines[whole]
    for wrong, rule in (
        (rows[:, 3] < 0, "an sd cannot be negative"),
        (~np.isin(rows[:, 1], range(MAX_ORDER + 1)), f"a derivative is 0, 1, … or {MAX_ORDER}"),
        ((np.abs(rows) > LARGEST).any(axis=1), f"numbers must be within ±{LARGEST:g}"),
    ):
        if wrong.any():
            raise InputError(f"Line {lines[wrong.argmax()]} cannot be used: {rule}.")
    findings = [say.source_file_read(len(rows), {role: c.name for role, c in columns.items()})]
    findings += [*table.findings, *(one for c in columns.values() for one in c.findings)]
    if "u" in columns and columns["u"].kind != "number":
        findings.append(say.source_seconds_from(columns["u"].text(np.nanmin(columns["u"].values))))
    if not whole.all():
        findings.append(say.source_rows_skipped(int((~whole).sum()), int(table.lines[~whole][0])))
    return Readings(rows, tuple(findings))


def choose_columns(table: Table, **names: Name) -> dict[str, Column]:
    """By role. A role that is not named goes by the headings, and then by the columns' order."""
    chosen = {role: table.column(name, role) for role, name in names.items() if name}
    if len(set(chosen.values())) < len(chosen):
        raise InputError("One column is chosen twice. Give each column one role.")

    def free() -> list[Column]:
        return [c for c in table.columns if c.kind == "number" and c not in chosen.values()]

    def offer(role: str, columns: list[Column]) -> None:
        columns = [c for c in columns if c.filled and c not in chosen.values()]
        if columns and role not in chosen and names.get(role) is None:
            chosen[role] = columns[0]

    for role, heading in _HEADINGS.items():
        # A column called "error" is the reading itself, unless there are u and y besides.
        if role != "sd" or sum(c.kind != "text" for c in table.columns) > len(("u", "y")):
            offer(role, [c for c in free() if re.fullmatch(heading, split_unit(c.name)[0])])
    with suppress(InputError):
        time = assign_roles(table).time
        offer("u", [time] if time else [])
    offer("u", free() if "y" in chosen else free()[:-1])
    later = table.columns.index(chosen["u"]) if "u" in chosen else 0
    offer("y", sorted(free(), key=lambda column: table.columns.index(column) < later))
    return chosen


def _numbers(role: str, column: Column) -> Array:
    values = column.usable_values()
    if column.kind == "number":
        return values
    if role != "u" or column.kind == "text":
        raise InputError(f"{role} names {column.name!r}, which does not hold numbers.")
    return values - np.nanmin(values)
