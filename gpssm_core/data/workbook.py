"""A sheet of an xlsx workbook as tab-separated text, so that one reader serves every file."""

import csv
import io
import re
import zipfile
import zlib

from python_calamine import CalamineError, CalamineWorkbook

from gpssm_core.checks import InputError
from gpssm_core.data.table import check_row_count, listing

MAX_UNPACKED = 200 * 2**20
MAX_CELLS = 20_000_000

_TEXTS = "xl/sharedStrings.xml"
_ROW = rb' r="(\d{1,9})"'
_COLUMN = rb' r="([A-Z]{1,4})\d'
_TEXT_CELL = rb' t="s"[^<>]*><(?:\w+:)?v>(\d{1,9})<'


def sheet_text(content: bytes, sheet: str | None) -> tuple[str, str, tuple[str, ...]]:
    """The text and name of the sheet (by default the one with most numbers), and all the names."""
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(content)))
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            names = tuple(book.sheet_names)
            if sheet is not None and sheet not in names:
                raise InputError(f"sheet is {sheet!r:.60}. Choose one of: {listing(list(names))}.")
            texts = {name: _as_text(book, name) for name in (names if sheet is None else [sheet])}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, CalamineError):
        raise InputError(
            "The workbook is cut short or damaged. Save it again, as xlsx or CSV."
        ) from None
    if not any(text.strip() for text in texts.values()):
        raise InputError("The workbook is empty. Export it again, and check that it has rows.")
    best = max(texts, key=lambda name: sum(map(texts[name].count, "0123456789")))
    return texts[best], best, names


def _as_text(book: CalamineWorkbook, name: str) -> str:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    for row in rows[:100]:  # A heading may be wrapped within its cell.
        row[:] = [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _check_size(archive: zipfile.ZipFile) -> None:
    unpacked = sum(part.file_size for part in archive.infolist())
    _check_unpacked(unpacked)
    parts = archive.namelist()
    if "xl/workbook.xml" not in parts or any(part.flag_bits & 1 for part in archive.infolist()):
        raise InputError("The file is an archive, but no xlsx workbook. Give a CSV or xlsx file.")
    # A text is stored once, but read once for each cell that holds it.
    shared = archive.read(_TEXTS) if _TEXTS in parts else b""
    lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
    cells = 0
    for xml in (archive.read(part) for part in parts if part.startswith("xl/worksheets/")):
        # A sheet is read as a full rectangle, so one stray cell far away can ask for gigabytes.
        rows = max((int(row[1]) for row in re.finditer(_ROW, xml)), default=0)
        columns = max(map(_column_number, set(re.findall(_COLUMN, xml))), default=0)
        cells += rows * columns
        if cells > MAX_CELLS:
            raise InputError(
                f"A sheet spans {rows:,} rows by {columns:,} columns, and the limit is "
                f"{MAX_CELLS:,} cells in all. Delete stray cells, or save the table as CSV."
            )
        check_row_count(rows - 1)
        unpacked += sum(lengths.get(int(index), 0) for index in re.findall(_TEXT_CELL, xml))
        _check_unpacked(unpacked)


def _check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED:
        raise InputError(
            f"The workbook unpacks to {size / 2**20:,.0f} MB or more, and the limit is "
            f"{MAX_UNPACKED // 2**20} MB. Save the sheet that you need as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
