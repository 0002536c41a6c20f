"""Numbers as people write them: either decimal mark, grouped thousands, several minus signs."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpssm_core.arrays import Array
from gpssm_core.data.result import Index
from gpssm_core.data.table import Column

Cells = NDArray[np.object_]

_MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|none|nat|[-–—.?*]+|#[\w/]+[!?]?")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_UNIT = re.compile(r"(?<=\d) ?(%|°[CF]?)$")
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)"
        rf"(?:[{mark}]\d+|\.(?!\d))?|[{mark}]\d+)"
        r"(?:[eEdD][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark + "dD", ".ee", group + " '’") for mark, group in (".,", ",.")}
_LONGEST_NUMBER = 400
_MARK_NAMES = {".": "point", ",": "comma"}
# What loggers write when they have no reading.
_FILL_VALUES = (
    *(-99, -99.9, -99.99, -999, -999.9, -999.25, -9999, -9999.9, -99999, -999999),
    *(999.9, 9999, 9999.9, 99999, -32768, -32767, 32767, 65535, 1e30, -1e30, 9.9e37, -9.9e37),
)


@dataclass(frozen=True)
class Convention:
    """What is known of a file's decimal mark before one column is looked at."""

    mark: str | None
    chosen: bool = False  # By the user, which overrules a column's own evidence.
    semicolons: bool = False


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell.strip().lower()) is not None


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number."""
    if len(cell) > _LONGEST_NUMBER:
        return {}
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("–", "-")
    text = _UNIT.sub("", text)
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    return {
        mark: float(text.translate(_TO_PLAIN[mark]))
        for mark, form in _FORMS.items()
        if form.fullmatch(text)
    }


def evident_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks proved by cells such as 1,5 that can be read in only one way."""
    marked = (readings(cell) for cell in cells if "." in cell or "," in cell)
    return {mark for found in marked if len(found) == 1 for mark in found}


def spread_sample(cells: Cells, size: int = 200) -> Cells:
    return cells[:: max(1, len(cells) // size)]


def unread_note(name: str, what: str, cells: Cells, values: Array, lines: Index) -> tuple[str, ...]:
    """Names the first cell that holds something other than a value or a usual word for none."""
    rows = [
        row
        for row in np.flatnonzero(np.isnan(values) & (cells != ""))
        if not is_missing(cells[row])
    ]
    if not rows:
        return ()
    more = f" So do {len(rows) - 1:,} more." if len(rows) > 1 else ""
    return (
        f"Line {lines[rows[0]]}: {cells[rows[0]]!r:.40} in {name!r} is not {what}, "
        f"and counts as missing.{more}",
    )


def number_column(name: str, values: Array, lines: Index, notes: tuple[str, ...] = ()) -> Column:
    """Infinities, and fill values such as -9999 far from every other value, become missing."""
    values = np.where(np.isfinite(values), values, np.nan)
    suspect = np.isin(values, _FILL_VALUES)
    if suspect.any() and (rest := values[~suspect & ~np.isnan(values)]).size >= 5:
        margin = 3 * np.ptp(rest)
        filled = suspect & ((values < rest.min() - margin) | (values > rest.max() + margin))
        if filled.any():
            first = filled.argmax()
            notes += (
                f"Line {lines[first]}: {values[first]:g} in {name!r} is taken as a logger's mark "
                f"for no reading, and counts as missing ({filled.sum():,} in all).",
            )
            values[filled] = np.nan
    return Column(name, "number", values, notes=notes + _grouping_note(name, values, lines))


def _grouping_note(name: str, values: Array, lines: Index) -> tuple[str, ...]:
    """998 beside 1.002 and nothing between, although other columns prove that mark the decimal."""
    hundreds = (values >= 100) & (values < 1000)
    units = (values > 1) & (values < 10)
    rest = values[~hundreds & ~units]
    if not (hundreds.any() and units.any() and (np.isnan(rest) | (rest == 1)).all()):
        return ()
    if (values[hundreds] % 1).any() or not (values[units] % 1).any():
        return ()
    row = units.argmax()
    return (
        f"Line {lines[row]}: {values[row]:.3f} in {name!r} is read as it stands, though other "
        f"values are in the hundreds. If it means {values[row] * 1000:.0f}, remove the marks "
        "between thousands.",
    )


def read_numbers(name: str, cells: Cells, lines: Index, convention: Convention) -> Column:
    """A column of text cells, most of which are numbers."""
    marks = set() if convention.chosen else evident_marks(spread_sample(cells))
    mark = convention.mark if not marks else marks.pop() if len(marks) == 1 else None
    values, doubtful = _convert(cells, mark)
    notes: tuple[str, ...] = ()
    if doubtful.size:
        cell = cells[doubtful[0]]
        either = " or ".join(f"{value:g}" for value in sorted(readings(cell).values()))
        doubt = f"Line {lines[doubtful[0]]}: {cell.strip()!r} in {name!r} could be {either}."
        beside_hundreds = (np.abs(values) >= 100).any()  # As in 998, 1.002, 1.010.
        if marks or beside_hundreds or ("," in cell and not convention.semicolons):
            problem = f"{doubt} Set decimal to 'point' or 'comma' to say which mark is the decimal."
            return Column(name, "number", _convert(cells, ".")[0], problem=problem)
        mark = "," if "," in cell else "."
        values, _ = _convert(cells, mark)
        if convention.semicolons:
            notes = (f"{doubt} The {_MARK_NAMES[mark]} is read as decimal, unless decimal is set.",)
    notes += unread_note(name, "a number", cells, values, lines)
    return number_column(name, values, lines, notes)


def _convert(cells: Cells, mark: str | None) -> tuple[Array, Index]:
    """The values, and the rows whose value depends on a decimal mark that is not known."""
    import pandas as pd

    # pandas takes the plain cells at once. Spoiling a mark sends its cells on to `readings`.
    swap = {".": {}, ",": str.maketrans(",.", ".!"), None: str.maketrans(".", "!")}[mark]
    plain = np.array([cell.translate(swap) for cell in cells], dtype=object) if swap else cells
    values = np.array(pd.to_numeric(plain, errors="coerce"), dtype=float)
    doubtful = []
    for row in np.flatnonzero(np.isnan(values) & (cells != "")):
        found = readings(cells[row])
        if mark in found:
            values[row] = found[mark]
        elif len(set(found.values())) == 1:
            values[row] = found.popitem()[1]
        elif found:
            doubtful.append(row)
    return values, np.array(doubtful, dtype=np.intp)
