"""From a file's bytes to a table: limits, the parse by pandas, and a type for each column."""

import csv
import io
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gpssm_core.checks import InputError, one_of
from gpssm_core.data import dates as calendar
from gpssm_core.data import numbers
from gpssm_core.data.layout import COMMENT, SPACES, Layout, find_layout, split
from gpssm_core.data.numbers import Cells, Convention
from gpssm_core.data.result import Index
from gpssm_core.data.table import MAX_BYTES, Column, Table, check_row_count, fold, split_unit
from gpssm_core.data.workbook import sheet_text
from gpssm_core.progress import checkpoint

if TYPE_CHECKING:
    import pandas as pd

Source = str | os.PathLike[str] | bytes

DECIMALS = {"point": ".", "comma": ","}
DATE_ORDERS = {"day_first": True, "month_first": False}
ENCODINGS = {
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp949": "Korean",
}

# A few headings among many digits are too little to tell the other encodings from these.
_USUAL_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_ENCODING_DOUBT = (
    "The file is not in Unicode, and was read as Western European. If the names look garbled, "
    "set encoding, or save it as UTF-8. The numbers are the same either way."
)
_HEAD_LINES = 300
_HEAD_LENGTH = 2**20
_SUMMARY = re.compile(
    r"""[\s"',;|]*(grand )?(totals?|sum|summe|gesamt|mean|average|avg|median|min|max|minimum"""
    r"""|maximum|std|stdev|sd|count)[\s"':]*([,;|\t ]|$)""",
    re.I,
)


def check_file_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file is {size / 2**20:,.1f} MB, and the limit is {MAX_BYTES // 2**20} MB. "
            "Keep only the columns and rows that you need."
        )


def read_table(
    source: Source,
    *,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read CSV, TSV, space-separated text or xlsx, from a path or from bytes.

    `decimal` ("point", "comma") and `dates` ("day_first", "month_first") are needed only for a
    file that leaves them open, and `encoding` only for one that is neither Unicode nor Western.
    """
    mark = None if decimal is None else DECIMALS[one_of("decimal", decimal, DECIMALS)]
    day_first = None if dates is None else DATE_ORDERS[one_of("dates", dates, DATE_ORDERS)]
    checkpoint("Reading the file")
    content = _content(source)
    if not content.startswith(b"PK\x03\x04"):
        text, found = _decode(content, encoding)
        table = _read_text(text, None, mark, day_first)
        if encoding or found.lower().startswith("utf") or "".join(table.names).isascii():
            return table
        return replace(table, notes=(_ENCODING_DOUBT, *table.notes), encoding_doubt=_ENCODING_DOUBT)
    text, name, sheets = sheet_text(content, sheet)
    table = _read_text(text, "\t", mark, day_first)
    notes = (f"Read the sheet {name!r}, one of {len(sheets)}.",) if len(sheets) > 1 else ()
    return replace(table, notes=notes + table.notes, sheets=sheets)


def _content(source: Source) -> bytes:
    if isinstance(source, bytes):
        check_file_size(len(source))
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"path is a {type(source).__name__}. Give a file's path, or its bytes.")
    try:
        check_file_size(os.path.getsize(source))
        return Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"path {str(source)!r:.200} cannot be read: {error.strerror}.") from None


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the encoding in which it was read."""
    import chardet

    candidates = _USUAL_ENCODINGS if encoding is None else [one_of("encoding", encoding, ENCODINGS)]
    found = chardet.detect(
        content, max_bytes=MAX_BYTES, include_encodings=candidates, no_match_encoding=candidates[-1]
    )["encoding"]
    if found is None:
        raise InputError("The file is neither text nor an xlsx workbook. Save it as CSV or xlsx.")
    return io.TextIOWrapper(io.BytesIO(content), found, errors="replace").read(), found


def _read_text(text: str, separator: str | None, mark: str | None, day_first: bool | None) -> Table:
    if not text or text.isspace():
        raise InputError("The file is empty. Export it again, and check that it has rows.")
    try:
        layout = find_layout(_head(text), separator)
        body, notes = _body(text, layout)
    except csv.Error:
        raise InputError("The file's lines are too long for a table. Save it as CSV.") from None
    marks = {mark} if mark else numbers.evident_marks(c for row in layout.sample[:50] for c in row)
    semicolons = layout.separator == ";" and len(layout.names) > 1
    convention = Convention(min(marks) if len(marks) == 1 else None, bool(mark), semicolons)
    # pandas may convert numbers itself unless it could take 1.234 the wrong way.
    as_text = convention.mark is None and (semicolons or "." in body[:10_000])
    frame, lines = _parse(body, layout, convention.mark or ".", as_text)
    columns = []
    for j, (name, unit) in enumerate(zip(layout.names, layout.units, strict=True)):
        checkpoint("Reading the file", j / len(layout.names))
        column = _column(name, frame[j], lines, convention, day_first)
        if column.filled or not name.startswith("column "):
            columns.append(replace(column, unit=unit or split_unit(name)[1]))
    return Table((*columns, *calendar.joint_moments(columns)), lines, layout.notes + notes)


def _head(text: str) -> list[str]:
    """The first whole lines, from a bounded number of characters."""
    start = text if len(text) <= _HEAD_LENGTH else text[:_HEAD_LENGTH].rsplit("\n", 1)[0]
    return start.split("\n", _HEAD_LINES)[:_HEAD_LINES]


def _body(text: str, layout: Layout) -> tuple[str, tuple[str, ...]]:
    """The lines of data, with comments blanked so that line numbers hold, and no totals."""
    body = text.split("\n", layout.start)[-1].rstrip(" \n")
    count = body.count("\n") + 1
    check_row_count(count)
    if any(sign in body for sign in ("#", "%", "//", "```")):
        body = re.sub(f"\n{COMMENT}.*", "\n", body).rstrip(" \n")
        count = body.count("\n") + 1
    notes: tuple[str, ...] = ()
    if body and text.endswith(body[-200:]):
        body, notes = _without_cut_line(body, layout, layout.start + count)
    if not _SUMMARY.match(body):
        earlier, *tail = body.rsplit("\n", 8)
        total = next((i for i, line in enumerate(tail) if _SUMMARY.match(line)), None)
        if total is not None:
            body = "\n".join([earlier, *tail[:total]])
            line = layout.start + body.count("\n") + 2
            notes += (f"Skipped the summary from line {line} on.",)
    return body, notes


def _without_cut_line(body: str, layout: Layout, line: int) -> tuple[str, tuple[str, ...]]:
    """For a file with no final line end, which is how one looks that was cut short."""
    *before, last = (split(text, layout.separator) for text in body.rsplit("\n", 50)[-50:])
    before = [row for row in before if row]
    if (
        before
        and len(last) < min(map(len, before))
        and re.match(r"[-+.\d]", last[0] if last else "")
    ):
        raise InputError(
            f"The file is cut short: its last line, {line}, has {len(last)} of "
            f"{len(before[-1])} values. Export it again, or delete that line."
        )
    *usual, final = (len(re.sub(r"^[-+]?\d*", "", row[-1])) for row in [*before, last or [""]])
    if len(usual) > 40 and min(usual) == max(usual) > final and numbers.readings(last[-1]):
        note = f"Skipped line {line}: its last value, {last[-1]!r}, seems to be cut short."
        return body.rpartition("\n")[0], (note,)
    return body, ()


def _parse(body: str, layout: Layout, mark: str, as_text: bool) -> tuple["pd.DataFrame", Index]:
    """The rows that are not blank, and their line numbers."""
    import pandas as pd

    width = len(layout.names)
    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if layout.separator == SPACES else layout.separator,
            names=range(max(width, *map(len, layout.sample))),
            decimal=mark,
            dtype=object if as_text else None,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _ragged(layout, layout.start + int(found[1]), int(found[2])) from None
        found = re.search(r"row (\d+)", str(error))
        raise InputError(
            f"The file is cut short, or a quotation mark near line "
            f"{layout.start + 1 + int(found[1] if found else 0)} is never closed. Export it again."
        ) from None
    lines = layout.start + 1 + np.arange(len(frame))
    if len(frame) <= body.rstrip().count("\n"):  # Some quoted cells hold line breaks.
        breaks = sum(frame[j].astype(str).str.count("\n").fillna(0).to_numpy(int) for j in frame)
        lines += np.cumsum(breaks) - breaks
    present = frame.notna().to_numpy()
    count = present.sum(axis=1)
    ragged = present[:, width:].any(axis=1)
    if layout.separator == SPACES:  # With spaces alone, nothing shows which value is missing.
        ragged |= (count > 0) & (count < width)
    if ragged.any():
        row = ragged.argmax()
        raise _ragged(layout, lines[row], np.flatnonzero(present[row])[-1] + 1)
    # In a single column an empty line is a missing value, unless the file is double-spaced.
    keep = (count > 0) | (width == 1 and np.mean(count > 0) > 0.6)
    return (frame, lines) if keep.all() else (frame[keep], lines[keep])


def _ragged(layout: Layout, line: int, count: int) -> InputError:
    width = len(layout.names)
    remedy = (
        "Write NaN where a value is missing."
        if count < width
        else "Name every column, and put quotes around values that hold the separator."
    )
    return InputError(f"Line {line} has {count} values, but there are {width} columns. {remedy}")


def _column(
    name: str, series: "pd.Series", lines: Index, convention: Convention, day_first: bool | None
) -> Column:
    if series.dtype.kind in "fiu":
        values = series.to_numpy(float)
        if (seconds := calendar.dates_in_numbers(name, values)) is not None:
            return Column(name, "date", seconds)
        return numbers.number_column(name, values, lines)
    cells = np.array([str(c).strip() for c in series.to_numpy(object, na_value="")], dtype=object)
    sample = [c for c in numbers.spread_sample(cells[cells != ""]) if not numbers.is_missing(c)]
    if 2 * sum(bool(numbers.readings(cell)) for cell in sample) >= len(sample):
        return numbers.read_numbers(name, cells, lines, convention)
    if 2 * sum(map(calendar.is_date, sample)) > len(sample):
        return calendar.read_dates(name, cells, lines, day_first)
    if 2 * sum(map(calendar.is_clock, sample)) > len(sample):
        return calendar.read_clocks(name, cells, lines)
    return _text_column(name, cells)


def _text_column(name: str, cells: Cells) -> Column:
    """Labels that differ only in case or spacing are one label."""
    import pandas as pd

    codes, spellings = pd.factorize(cells)
    folded = np.array([fold(text).rstrip(".") or None for text in spellings], dtype=object)
    merged, _ = pd.factorize(folded)
    kept, first = np.unique(merged, return_index=True)
    values = np.where(merged < 0, np.nan, merged)[codes]
    return Column(name, "text", values, labels=tuple(spellings[first[kept >= 0]]))
