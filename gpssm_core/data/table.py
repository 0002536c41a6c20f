"""A file's contents as named, typed columns."""

import difflib
import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.result import Index
from gpssm_core.findings import Finding
from gpssm_core.wording import listing

MAX_BYTES = 50 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 20_000_000
# The share of rows that a pattern must hold for, where logs have gaps, restarts and glitches.
MOSTLY = 0.8

Kind = Literal["number", "date", "clock", "text"]
Mask = NDArray[np.bool_]
Cells = NDArray[np.object_]

# 'Time (s)', 'Time [s]', or 'Temp, °F' with or without a remark. The k of x(k) is no unit.
_UNIT = re.compile(r"\s*[(\[](?![knt][)+])([^()\[\]]{1,15})[)\]]$|, (\S{1,8})(?: \(.*\))?$")


def fold(text: str) -> str:
    """The form in which names and labels are compared: no case, width or stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_unit(name: str) -> tuple[str, str]:
    """'Time (s)' as ('time', 's')."""
    match = _UNIT.search(name)
    return (fold(name[: match.start()]), match[1] or match[2]) if match else (fold(name), "")


def name_of(label: Hashable) -> str:
    """For a label of a DataFrame's column, which may be a number or have several levels."""
    return " ".join(map(str, label if isinstance(label, tuple) else [label])).strip()


def distinct(names: list[str]) -> list[str]:
    made: dict[str, None] = {}
    for j, name in enumerate(names):
        name = unicodedata.normalize("NFC", " ".join(name.split()))[:200] or f"column {j + 1}"
        made[f"{name} #{j + 1}" if name in made else name] = None
    return list(made)


def spread(items: NDArray[Any], size: int = 200) -> NDArray[Any]:
    """About so many, from first to last."""
    return items[:: max(1, len(items) // size)]


def carried_down(values: Array) -> Array:
    """With each missing value as the last one above it."""
    return values[np.maximum.accumulate(np.isfinite(values) * np.arange(len(values)))]


def evenness(steps: NDArray[Any], share: float) -> float:
    """How many of the steps are within that share of the usual one."""
    return float(np.mean(np.abs(steps - (usual := np.median(steps))) <= share * abs(usual)))


def lie_apart(groups: list[Array]) -> bool:
    """Whether no two overlap. An empty one overlaps with none."""
    ranges = sorted((g.min(), g.max()) for some in groups if (g := some[np.isfinite(some)]).size)
    return bool(ranges) and all(one[1] < two[0] for one, two in pairwise(ranges))


def tally(lines: Index) -> tuple[int, int]:
    """How many lines, and the first of them, as findings take them."""
    return len(lines), int(lines.min())


def check_size(size: int = 0, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    for amount, limit, what in (
        (-(-size // 2**20), MAX_BYTES // 2**20, "MB"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (max(cells, rows * columns), MAX_CELLS, "cells"),
    ):
        if amount > limit:
            raise InputError(
                f"The file has about {amount:,} {what}, and the limit is {limit:,} {what}. "
                "Keep the columns and rows that you need, with time down the rows."
            )


@dataclass(frozen=True, eq=False)
class Column:
    """NaN marks a missing value. Dates and clocks are seconds, and text is an index of `labels`."""

    name: str
    kind: Kind
    values: Array
    unit: str = ""
    labels: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    problem: str = ""  # Raised only when the column is used, so that an unused one does no harm.
    doubt: str = ""  # The option that would settle the problem.
    sources: tuple[str, ...] = ()  # The columns that this one was made from.
    rows: Mask | None = None  # In a reshaped table, the rows that belong to this column.
    zone: tzinfo | None = None  # Of dates, which are in UTC all the same.

    @property
    def filled(self) -> int:
        return int(np.isfinite(self.values).sum())

    @property
    def named(self) -> bool:
        return not re.fullmatch(r"column \d+", self.name)

    @property
    def stem(self) -> str:
        return split_unit(self.name)[0]

    def noting(self, finding: Finding) -> "Column":
        return replace(self, findings=(*self.findings, finding))

    def usable_values(self) -> Array:
        if self.problem:
            raise InputError(self.problem)
        return self.values

    def text(self, value: float) -> str:
        """A value as a person would write it."""
        if np.isnan(value):
            return ""
        if self.kind == "text":
            return self.labels[int(value)]
        if self.kind == "number":
            return f"{value:.12g}"
        moment = np.datetime_as_string(np.datetime64(round(value * 1000), "ms"))
        day, clock = str(moment).removesuffix(".000").split("T")
        return clock if self.kind == "clock" else f"{day} {clock}".removesuffix(" 00:00:00")


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    lines: Index  # (rows,): each row's line in the file, or its row in the sheet, from 1.
    findings: tuple[Finding, ...] = ()
    step: tuple[float, str] | None = None  # Between rows, with its unit, if the preamble says.
    excerpt: tuple[tuple[int, str, str], ...] = ()  # Raw lines: number, what it is taken for, text.
    time_name: str = ""  # The column that is known to be the time.
    sheets: tuple[str, ...] = ()
    problem: str = ""  # Why there are no columns.

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def first_cell(self, column: Column) -> str:
        """For a message: "line 2 holds 'ok'"."""
        cell = column.text(column.values[row := np.isfinite(column.values).argmax()])
        return f"line {self.lines[row]} holds {cell!r:.40}" if cell else "it has no values"

    def column(self, label: Hashable, field: str = "column") -> Column:
        """The column of that name. Letter case, spaces and a unit in brackets may differ."""
        name = name_of(label)
        if isinstance(label, int | np.integer) and name not in self.names:
            name = f"column {label + 1}"  # As an array's columns are counted.
        alike = [c for c in self.columns if fold(c.name) == fold(name)]
        stems = [c for c in self.columns if c.stem == fold(name)]
        for matches in ([c for c in alike if c.name == name], alike, stems):
            if len(matches) == 1:
                return matches[0]
        close = difflib.get_close_matches(name[:100], self.names, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(
            f"{field} names {name!r:.80}, which is not one column of this file. "
            f"{hint}Choose from: {listing(self.names)}."
        )
