"""From a file, a DataFrame or an array to a table of columns."""

import csv
import io
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.data.columns import Options, read_columns
from gpssm_core.data.heading import LONGEST_PREAMBLE, read_heading, starts_with_names
from gpssm_core.data.layout import SPACES, find_block, split, whole_lines
from gpssm_core.data.numbers import evident_mark
from gpssm_core.data.table import Cells, Table, check_size, distinct, name_of, spread, tally
from gpssm_core.data.workbook import sheet_text
from gpssm_core.findings import Finding
from gpssm_core.findings import reading as say

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | bytes | np.ndarray | pd.DataFrame | pd.Series"

_BROKEN = "A line is too long, or a quotation mark is never closed. Export the file again."
# What a line that is no row may be taken for. Every such line is counted.
_SKIPPED = {
    "skipped": say.text_skipped,
    "does not fit": say.misfits_skipped,
    "other table": say.other_table,
    "cut short": say.cut_short,
}


def read_table(source: Source, **options: Any) -> Table:
    """Read text or xlsx (a path or bytes), a DataFrame, a Series or an array. See `Options`."""
    table = survey(source, **options)
    if table.problem:
        raise InputError(table.problem)
    return table


def survey(source: Source, **options: Any) -> Table:
    """As `read_table`, but a text with no table gives its raw lines, its sheets and a `problem`."""
    from pandas.errors import ParserError

    how = Options(**options)
    if not isinstance(source, str | os.PathLike | bytes):
        return _from_memory(source, how)
    text, sheets, notes = _text(source, how)
    # Loggers pad their files with NULs, and joined files keep their byte-order marks.
    for stray, meant in (("\0", ""), ("\ufeff", ""), ("\x1a", ""), ("\r\n", "\n"), ("\r", "\n")):
        text = text.replace(stray, meant) if stray[0] in text else text
    if not sheets and (not text or text.isspace()):
        raise InputError("The file is empty. Export it again, and check that it has rows.")
    if 30 * len(re.findall("[\x01-\x08\x0e-\x1a]", text[:1000])) > len(text[:1000]):
        raise InputError("The file is neither text nor an xlsx workbook. Save it as CSV or xlsx.")
    lines = whole_lines(text)
    try:
        table = _from_lines(lines, "\t" if sheets and "\t" in text else None, how)
    except (InputError, ParserError, csv.Error) as error:
        excerpt = tuple((i + 1, "skipped", s[:200]) for i, s in enumerate(lines[:60]) if s)
        problem = str(error) if isinstance(error, InputError) else _BROKEN
        table = Table((), np.arange(0), excerpt=excerpt, problem=problem)
    return replace(table, findings=(*notes, *table.findings), sheets=sheets)


def _text(source: Any, how: Options) -> tuple[str, tuple[str, ...], list[Finding]]:
    """The text and, of a workbook, the names of the sheets and some notes."""
    from ftfy import guess_bytes

    try:
        check_size(len(source) if isinstance(source, bytes) else os.path.getsize(source))
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"path {str(source)!r:.200} cannot be read: {error.strerror}.") from None
    if content.startswith(b"PK\x03\x04"):
        return sheet_text(content, how.sheet)
    # Counts that a table cannot fall far short of, so that a refusal is quick.
    *marks, spaces, returns, ends = (c in content and content.count(c) for c in b",;\t| \r\n")
    cells = max(*marks, spaces and spaces - 2 * content.count(b"  "))
    check_size(rows=max(returns, ends) - LONGEST_PREAMBLE, cells=cells)
    try:
        return content.decode(how.encoding) if how.encoding else guess_bytes(content)[0], (), []
    except (UnicodeError, LookupError) as error:
        raise InputError(f"encoding does not suit the file: {error}. Choose another.") from None


def _from_memory(source: Any, how: Options) -> Table:
    import pandas as pd

    known = isinstance(source, np.ndarray | pd.DataFrame | pd.Series)
    if not (known and source.size and source.ndim in (1, 2)):
        raise InputError(
            f"path is {source!r:.40}. Give a file's path or bytes, or a DataFrame or an array with "
            "one row per time step."
        )
    frame = pd.DataFrame(source)
    check_size(rows=len(frame), columns=frame.shape[1])
    numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = distinct(["" if numbered else name_of(label) for label in frame.columns])
    frame = frame.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame
    index, timed = frame.index, frame.index.dtype.kind in "mMf"
    # Whole numbers with no name only count the rows, in whatever order they once were.
    if any(index.names) or index.dtype.kind not in "iu":
        names = [name_of(name or ("time" if timed else "index")) for name in index.names] + names
        frame = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(allow_duplicates=True)
    frame = frame.set_axis(names := distinct(names), axis=1)
    table = Table((), np.arange(1, len(frame) + 1), time_name=names[0] if timed else "")
    return read_columns(table, frame, [""] * len(names), how)


def _from_lines(lines: Cells, separator: str | None, how: Options) -> Table:
    import pandas as pd

    raw = lines.copy()
    block = find_block(lines, separator, how.header)
    heading = read_heading(lines, block, how.header)
    named = 2 * sum(heading.names[j] == f"column {j + 1}" for j in block.valued) < len(block.valued)
    if how.header is None and not block.labels and starts_with_names(lines, block, named):
        line = int(block.rows[0]) + 1
        block = replace(block, rows=block.rows[1:], reach=block.reach[1:])
        # Either that line or the one that seemed to hold names is a mere title.
        block.roles[line - 1 if named else block.roles == "names"] = "skipped"
        heading = heading if named else read_heading(lines, block, line)
        kept = int(np.argmax(block.roles == "names")) + 1 if named else 0
        heading.findings.append(say.numbers_as_names(line, kept))
    separator, width, rows, roles = block.separator, len(heading.names), block.rows, block.roles
    check_size(rows=len(rows), columns=width)
    roles[rows[block.reach > width]] = "does not fit"
    if rows[-1] == len(lines) - 1 and _is_cut_short(lines[rows[-50:]], separator):
        rows, roles[-1] = rows[:-1], "cut short"
    # A line that does not fit stays as an empty row, so that no pair spans it unseen.
    is_data = roles == "data"
    body = lines[rows]
    body[~is_data[rows]] = ""
    mark = how.mark or evident_mark(c for line in spread(body, 50) for c in split(line, separator))
    text = "\n".join([separator.join("x" * width), *body.tolist(), ""]).encode()
    frame = pd.read_csv(
        io.BytesIO(text),
        sep=r"\s+" if separator == SPACES else separator,
        usecols=range(width),
        index_col=False,
        decimal=mark or ".",
        # pandas converts the numbers itself, unless it could take 1.234 the wrong way.
        dtype=object if not mark and b"." in text[:10_000] else None,
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=["", "NaN", "nan", "NAN"],
        low_memory=False,
    )
    if len(frame) != len(rows):
        raise InputError(_BROKEN)
    frame.columns = heading.names
    rest = np.flatnonzero(~is_data)
    skipped = {role: rest[roles[rest] == role] + 1 for role in _SKIPPED}
    notes = [_SKIPPED[role](*tally(at)) for role, at in skipped.items() if at.size]
    table = Table((), rows + 1, (*notes, *heading.findings), heading.step, _excerpt(raw, roles))
    usual = ".," if separator == ";" and width > 1 else "."
    return read_columns(table, frame, heading.units, how, heading.fills, mark, usual)


def _is_cut_short(lines: Cells, separator: str) -> bool:
    """Of a last line with no line end: too few values, or fewer decimals than all the others."""
    *before, last = [split(line, separator) for line in lines if line.strip()]
    *usual, final = (len(re.sub(r"^[-+]?\d*", "", row[-1])) for row in [*before, last])
    fewer = len(last) < min(map(len, before), default=0) or lines[-1].count('"') % 2
    return bool(before and fewer) or (len(usual) > 40 and min(usual) == max(usual) > final)


def _excerpt(lines: Cells, roles: Cells) -> tuple[tuple[int, str, str], ...]:
    """The ends of the file, and the lines around the first changes of role."""
    filled = np.flatnonzero(roles != "")
    changes = np.flatnonzero(roles[filled[1:]] != roles[filled[:-1]])[:10]
    near = np.add.outer([2, *changes, len(filled) - 1], np.arange(-2, 4))
    shown = filled[np.unique(near.clip(0, len(filled) - 1))]
    return tuple((int(i) + 1, roles[i], lines[i][:200]) for i in shown)
