"""A file's contents as named, typed columns."""

import difflib
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.result import Index

MAX_BYTES = 50 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000

Kind = Literal["number", "date", "clock", "text"]

_BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")


def fold(text: str) -> str:
    """The form in which names and labels are compared: no case, width or stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_unit(name: str) -> tuple[str, str]:
    """'Time (s)' as ('time', 's')."""
    folded = fold(name)
    match = _BRACKETED.search(folded)
    return (folded[: match.start()], match[1].strip()) if match else (folded, "")


def listing(items: list[str], most: int = 12) -> str:
    """Items joined for a message, cut short if there are many."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def check_row_count(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"The file has about {rows:,} rows, and the limit is {MAX_ROWS:,}. "
            "Keep a part of it, or every few rows."
        )


@dataclass(frozen=True, eq=False)
class Column:
    """NaN marks a missing value. Dates and clocks are seconds, and text is an index of `labels`.

    A `problem` is raised only when the column is used, so that an unused one does no harm.
    """

    name: str
    kind: Kind
    values: Array
    unit: str = ""
    labels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    problem: str = ""

    @property
    def filled(self) -> int:
        return int(np.isfinite(self.values).sum())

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
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    encoding_doubt: str = ""  # A sentence, if the names may be garbled.

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def first_cell(self, column: Column) -> str:
        """For a message: "line 2 holds 'ok'"."""
        row = np.isfinite(column.values).argmax()
        return f"line {self.lines[row]} holds {column.text(column.values[row])!r:.40}"

    def column(self, name: str, field: str = "column") -> Column:
        """The column of that name. Letter case, spaces and a unit in brackets may differ."""
        name = str(name)
        for matches in (
            [c for c in self.columns if c.name == name],
            [c for c in self.columns if fold(c.name) == fold(name)],
            [c for c in self.columns if split_unit(c.name)[0] == fold(name)],
        ):
            if len(matches) == 1:
                return matches[0]
        close = difflib.get_close_matches(name[:100], self.names, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(
            f"{field} names {name!r:.80}, which is not one column of this file. "
            f"{hint}Choose from: {listing(self.names)}. {self.encoding_doubt}".rstrip()
        )
