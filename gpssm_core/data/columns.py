"""From cells to columns of numbers, dates, clock times or labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from gpssm_core.checks import finite_array, one_of, whole_number
from gpssm_core.data import dates, numbers
from gpssm_core.data.fills import ends_with_sum, without_fills
from gpssm_core.data.result import Index
from gpssm_core.data.shapes import reshaped
from gpssm_core.data.table import MAX_ROWS, Cells, Column, Table, fold, split_unit, spread
from gpssm_core.findings import reading as say
from gpssm_core.progress import checkpoint

_MARKS = {"point": ".", "comma": ","}
_ORDERS = {"day_first": "dmy", "month_first": "mdy"}


@dataclass
class Options:
    """What to take where a file leaves it open or is misjudged. None leaves it to the file."""

    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: int | None = None  # The line of the names, from 1, or 0 if there is none.
    missing: float | Sequence[float] | Literal[False] | None = None  # What means no reading.

    def __post_init__(self) -> None:
        self.mark = self.decimal and _MARKS[one_of("decimal", self.decimal, _MARKS)]
        self.order = self.dates and _ORDERS[one_of("dates", self.dates, _ORDERS)]
        if self.header is not None:
            self.header = whole_number("header", self.header, 0, MAX_ROWS)
        none = self.missing is None or self.missing is False
        self.fills = finite_array("missing", np.array([] if none else self.missing)).ravel()


@np.errstate(all="ignore")  # A column may hold infinities, or nearly.
def read_columns(
    table: Table,
    frame: Any,
    units: list[str],
    how: Options,
    fills: Sequence[float] = (),
    mark: str = "",
    usual: str = ".",
) -> Table:
    """`fills` and the decimal `mark` are the file's own. `usual` is as for `read_numbers`."""
    columns = []
    for j, (name, cells) in enumerate(frame.items()):
        checkpoint("Reading the file", j / len(units))
        column = Column(name, "number", np.zeros(0), units[j] or split_unit(name)[1])
        if cells.dtype.kind == "M":
            column = replace(column, kind="date", values=dates.seconds(cells), zone=cells.dt.tz)
        elif cells.dtype.kind == "m":
            column = replace(column, kind="clock", values=cells.dt.total_seconds().to_numpy())
        elif cells.dtype.kind in "fiu":
            column = replace(column, values=cells.to_numpy(float, na_value=np.nan))
        else:
            raw = cells.to_numpy(object, na_value="")
            column = _from_text(column, raw, table.lines, how, mark, usual)
        if column.filled or column.named:
            columns.append(dates.from_numbers(column) if column.kind == "number" else column)
    if any(map(ends_with_sum, columns)):
        columns = [replace(c, values=np.r_[c.values[:-1], np.nan]) for c in columns]
        table = replace(table, findings=(*table.findings, say.sums_skipped(int(table.lines[-1]))))
    table = reshaped(replace(table, columns=tuple(columns)), how.order)
    guess, lines = how.missing is None, table.lines
    cleaned = (without_fills(c, lines, fills if guess else how.fills, guess) for c in table.columns)
    return replace(table, columns=tuple(cleaned))


def _from_text(
    column: Column, raw: Cells, lines: Index, how: Options, mark: str, usual: str
) -> Column:
    """Each different cell is read once, so a word that stands for 'no reading' has one vote."""
    import pandas as pd

    codes, distinct = pd.factorize(raw)
    cells = np.array([str(cell).strip().strip("'") for cell in distinct], dtype=object)
    firsts = lines[np.unique(codes, return_index=True)[1]]
    sample = [cell for cell in spread(cells) if not numbers.is_missing(cell)]
    label, unit = numbers.shared_wrapping(sample)
    if label or unit:
        cells = np.array([cell.removeprefix(label).removesuffix(unit) for cell in cells], object)
        sample, column = list(spread(cells)), replace(column, unit=column.unit or unit)
    if 2 * sum(bool(numbers.readings(cell)) for cell in sample) >= len(sample):
        mark = how.mark or numbers.evident_mark(sample) or mark
        column = numbers.read_numbers(column, cells, firsts, mark, usual)
    elif dates.are_clocks(column, sample):
        column, cells = dates.read_clocks(column, cells, codes), cells[codes]
        codes, firsts = np.arange(len(codes)), lines
    elif 2 * dates.count_dates(sample) > len(sample):
        column = dates.read_dates(column, cells, firsts, how.order)
    if not column.values.size:
        # Labels that differ only in case or spacing are one label.
        merged, _ = pd.factorize(np.array([fold(c).rstrip(".") or None for c in cells], object))
        kept, first = np.unique(merged, return_index=True)
        values = np.where(merged < 0, np.nan, merged)[codes]
        return Column(column.name, "text", values, labels=tuple(cells[first[kept >= 0]]))
    bad = [k for k in np.flatnonzero(np.isnan(column.values)) if not numbers.is_missing(cells[k])]
    if bad:
        count, cell, line = int(np.isin(codes, bad).sum()), cells[bad[0]], int(firsts[bad[0]])
        column = column.noting(say.unreadable_cells(column.name, column.kind, cell, count, line))
    return replace(column, values=column.values[codes])
