"""A sheet of an xlsx workbook as text, so that one reader serves every file."""

import csv
import io
import re
import zipfile
import zlib
from datetime import date, datetime

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from gpssm_core.checks import InputError
from gpssm_core.data.table import MAX_COLUMNS, check_size
from gpssm_core.findings import Finding
from gpssm_core.findings import reading as say
from gpssm_core.wording import listing

MAX_UNPACKED = 200 * 2**20
_TOO_LARGE = f"The workbook unpacks to over {MAX_UNPACKED // 2**20} MB. Save one sheet as CSV."
_FREE_ROWS = 1000  # A table may reach this far down however few its cells.
# A cell's column letters, row and content.
_CELL = re.compile(
    rb"""(?s)c\s[^>]*?\br\s*=\s*["']([A-Za-z]+)(\d{1,9})["'][^>]*+"""
    rb"(?<!/)>(?!</)(.*?)(?:</(?:\w+:)?c>|\Z)"
)
_TEXT_CELL = rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<"""
_NUMBER = re.compile(r"(?<![^\t\n,;])-?[\d.]+(?![^\t\n,;])")


def sheet_text(content: bytes, sheet: str | None) -> tuple[str, tuple[str, ...], list[Finding]]:
    """The sheet (by default the visible one with most numbers), the names of all, and notes."""
    try:
        trimmed, notes = _within_limits(zipfile.ZipFile(io.BytesIO(content)))
        with CalamineWorkbook.from_filelike(io.BytesIO(trimmed)) as book:
            names = tuple(book.sheet_names)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if sheet is not None:
                shown = [sheet] if sheet in names else [n for n in names if n.strip() == sheet]
            if not shown:
                raise InputError(f"sheet is {sheet!r:.60}. Choose one of: {listing(list(names))}.")
            texts = {name: _as_text(book, name) for name in shown}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, CalamineError):
        raise InputError("The workbook is cut short or damaged. Save it again.") from None
    best = max(texts, key=lambda name: len(shown) > 1 and _NUMBER.subn("", texts[name])[1])
    notes += [say.sheet_read(best, len(names))] * (len(names) > 1)
    return texts[best], names, notes


def _as_text(book: CalamineWorkbook, name: str) -> str:
    def spelled(cell: object) -> str:
        if isinstance(cell, date) and (cell.year, cell.month) == (1900, 1):
            cell = datetime.fromisoformat(str(cell)) - datetime(1899, 12, 31)  # Past midnight.
        return " ".join(str(cell).split())

    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    if all(len(row) == 1 and isinstance(row[0], str) for row in rows):  # A text, pasted whole.
        return "".join(f"{row[0]}\n" for row in rows)
    lines = ([cell if type(cell) is float else spelled(cell) for cell in row] for row in rows)
    csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(lines)
    return text.getvalue()


def _within_limits(archive: zipfile.ZipFile) -> tuple[bytes, list[Finding]]:
    """A sheet is read as a full rectangle, so cells far beyond all the others are taken out."""
    if (unpacked := sum(part.file_size for part in archive.infolist())) > MAX_UNPACKED:
        raise InputError(_TOO_LARGE)
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError("The file is an archive, but no xlsx workbook. Give a CSV or xlsx file.")
    # A text is stored once, but read once for each cell that holds it.
    shared = b"".join(archive.read(n) for n in archive.namelist() if n == "xl/sharedStrings.xml")
    lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
    strays, spanned = [], 0
    with zipfile.ZipFile(trimmed := io.BytesIO(), "w") as copy:
        for name in set(archive.namelist()):
            xml = archive.read(name)
            unpacked += sum(lengths.get(int(index), 0) for index in re.findall(_TEXT_CELL, xml))
            if unpacked > MAX_UNPACKED:
                raise InputError(_TOO_LARGE)
            # Cells that do not give their places follow one another.
            widths = [row.count(b"c>") for row in re.split(rb"<(?:\w+:)?row\b", xml)[1:]]
            rows, columns = sum(map(bool, widths)), max(widths, default=0)
            reach = sum(widths) + _FREE_ROWS
            edited = bytearray(xml)
            for cell in _CELL.finditer(xml) if widths else ():
                row, column = int(cell[2]), _column(cell[1])
                if row > reach or column > MAX_COLUMNS:
                    edited[cell.start(3) : cell.end(3)] = b" " * len(cell[3])
                    strays.append((cell[1] + cell[2]).decode())
                else:
                    rows, columns = max(rows, row), max(columns, column)
            check_size(rows=rows - 1, cells=(spanned := spanned + rows * columns))
            copy.writestr(name, edited)
    return trimmed.getvalue(), [say.far_cells_skipped(strays)] if strays else []


def _column(letters: bytes) -> int:
    return sum(letter % 32 * 26**place for place, letter in enumerate(letters[:-6:-1]))
