"""Numbers as people write them, and the numbers that loggers write when they have none."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.data.result import Index
from gpssm_core.data.table import Cells, Column, fold, tally
from gpssm_core.findings import reading as say

_MISSING = re.compile(
    r"[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|none|nat|[-–—.?*=_ ]*|#(n/a|[\w/]+[!?])"
)
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_TRIMMINGS = re.compile(r"^[$€£]|(?<=^[-+]) +|(?<=\d) ?([%*#€]|°[CF]?)$")
_WITH_UNIT = re.compile(r"[-+]?[\d.,]++(?:[eE][-+]?\d+)? ?([^\d\s*#]{1,8})")
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)"
        rf"(?:[{mark}]\d+|\.(?!\d))?|[{mark}]\d+)(?:[eEdD][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark + "dD", ".ee", group + " '’") for mark, group in (".,", ",.")}
_LONGEST_NUMBER = 400
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(1, 10) for part in range(5)][1:]
_LIMITS = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)]
_HUGE = [10.0**power for power in range(20, 39)] + [9.96921e36, 9.9e37, 9.91e37, 3.4028235e38]
_FILLS = np.sort(np.array([*_NINES, 999.25, 6999, 7777, 7999, 8888, 88888, *_LIMITS, *_HUGE], "f4"))
_UNPLUGGED = -127  # What the commonest digital thermometers report with no probe.
_FEW_LEVELS = 10  # A column with no more values than this may be a switch, with -1 for one side.


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell.strip().lower()) is not None


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number."""
    if len(cell) > _LONGEST_NUMBER:
        return {}
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("–", "-")
    text = _TRIMMINGS.sub("", text)
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    forms = (mark for mark, form in _FORMS.items() if form.fullmatch(text))
    return {mark: float(text.translate(_TO_PLAIN[mark])) for mark in forms}


def shared_unit(cells: list[str]) -> str:
    """The unit that all the cells repeat, as in '55 W', if any."""
    units = {match[1] if (match := _WITH_UNIT.fullmatch(cell)) else "" for cell in cells}
    return units.pop() if len(units) == 1 else ""


def evident_mark(cells: Iterable[str]) -> str:
    """The one decimal mark that is proved by cells such as 1,5, which read in only one way."""
    marked = (readings(cell) for cell in cells if "." in cell or "," in cell)
    marks = {mark for found in marked if len(found) == 1 for mark in found}
    return marks.pop() if len(marks) == 1 else ""


def read_numbers(column: Column, cells: Cells, lines: Index, mark: str, usual: str) -> Column:
    """With no known `mark`, 1.234 and 1,234 are decimals if their mark is among the `usual`."""
    import pandas as pd

    # pandas takes the plain cells at once. Spoiling a mark sends its cells on to `readings`.
    swap = {".": {}, ",": str.maketrans(",.", ".!"), "": str.maketrans(".", "!")}[mark]
    plain = np.array([cell.translate(swap) for cell in cells], dtype=object) if swap else cells
    values = np.array(pd.to_numeric(plain, errors="coerce"), dtype=float)
    doubtful = np.zeros(len(cells), dtype=bool)
    for row in np.flatnonzero(np.isnan(values)):
        if found := readings(cells[row]):
            values[row] = found[mark] if mark in found else min(found.values(), key=abs)
            doubtful[row] = mark not in found and len(set(found.values())) > 1
    column = replace(column, values=values)
    if not doubtful.any():
        return column
    cell, line = fold(cells[doubtful.argmax()]), int(lines[doubtful.argmax()])
    low, high = sorted(readings(cell).values())
    doubt = say.two_readings(column.name, cell, line, f"{low:g}", f"{high:g}")
    # Beside hundreds, as in 998, 1.002, 1.010, the mark may well part the thousands.
    if (np.abs(values[~doubtful]) >= 100).any() or not set(cell) & set(usual):
        problem = f"{doubt} Set decimal to 'point' or 'comma' to say which mark is the decimal."
        return replace(column, problem=problem, doubt="decimal")
    return column.noting(say.mark_taken_as_decimal(doubt)) if "," in usual else column


def without_fills(column: Column, lines: Index, fills: ArrayLike, guess: bool) -> Column:
    """`fills` become missing, and with `guess` so do the usual ones that stand apart."""
    if column.kind != "number":
        return column
    values = column.values
    # In single precision, since many files were made in it: -99.99 is then written -99.9899979.
    single = values.astype(np.float32)
    filled = np.isin(single, np.asarray(fills, np.float32))
    listed = _FILLS[np.searchsorted(_FILLS[:-1], np.abs(single))] == np.abs(single)
    listed |= values == _UNPLUGGED
    # Any negative whole number may serve, if it comes again and again below all the others.
    lowest = values == (low := np.nanmin(values, initial=0))
    repeated = lowest & bool(low < 0 and low % 1 == 0 and lowest.sum() > 2)
    suspects = np.flatnonzero((listed | repeated) & guess)
    if (
        suspects.size
        and (rest := values[~(listed | repeated | filled) & np.isfinite(values)]).size > 2
    ):
        # Apart on the column's scale and on its own, so that a 99 among values near 100 stays.
        odd = values[suspects]
        gap = np.maximum(rest.min() - odd, odd - rest.max())
        far = gap > np.maximum(np.ptp(rest) / 2, np.abs(odd) / 4)
        # Negative where the others are not, or barely, as with sunlight at night.
        below = odd < 10 * min(rest.min(), 0)
        varied = len(np.unique(rest[:10_000])) > _FEW_LEVELS
        filled[suspects] |= np.where(listed[suspects], far | below, far & varied)
    if (row := _first_thousand(values)) is not None:
        column = column.noting(
            say.maybe_thousands(column.name, float(values[row]), int(lines[row]))
        )
    if filled.any():
        value = float(values[filled.argmax()])
        column = column.noting(say.fill_values(column.name, value, *tally(lines[filled])))
    return replace(column, values=np.where(filled | np.isinf(values), np.nan, values))


def _first_thousand(values: Array) -> int | None:
    """1.002 beside 998 and nothing between, although other columns prove that mark the decimal."""
    hundreds, units = (values >= 100) & (values < 1000), (values > 1) & (values < 10)
    apart = hundreds.any() and (hundreds | units | (values == 1) | np.isnan(values)).all()
    grouped = apart and not (values[hundreds] % 1).any() and (values[units] % 1).any()
    return int(units.argmax()) if grouped else None
