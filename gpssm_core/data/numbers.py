"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gpssm_core.data.result import Index
from gpssm_core.data.table import Cells, Column, fold
from gpssm_core.findings import reading as say

_MISSING = re.compile(
    r"[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|none|nat|[-–—.?*=_ ]*|#(n/a|[\w/]+[!?])"
)
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_TRIMMINGS = re.compile(r"^[$€£]|(?<=^[-+]) +|(?<=\d) ?([%*#€]|°[CF]?)$")
_WRAPPED = re.compile(r"([^\W\d]\w*(?:=|: ))?[-+]?[\d.,]++(?:[eE][-+]?\d+)? ?([^\d\s*#]{1,8})?")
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


def shared_wrapping(cells: list[str]) -> tuple[str, str]:
    """The label and the unit that all the cells repeat, as in 'P=55 W', if any."""
    found = {match.groups("") if (match := _WRAPPED.fullmatch(cell)) else () for cell in cells}
    label, unit = (len(found) == 1 and found.pop()) or ("", "")
    return label, unit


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
