"""Workbooks as spreadsheets save them."""

import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pytest

from gpssm_core.data.transitions import load_transitions
from tests.core.made_up_logs import COUNT, A


def workbook(edit):
    book = openpyxl.Workbook()
    for row in [("t", "x"), *enumerate(A)]:
        book.active.append(row)
    edit(book, book.active)
    book.save(content := io.BytesIO())
    return content.getvalue()


def single_quoted(content):
    source = zipfile.ZipFile(io.BytesIO(content))
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b'"', b"'"))
    return result.getvalue()


def past_midnight(book, sheet):
    for k in range(COUNT):
        sheet.cell(k + 2, 1, (20 + k / 4) / 24).number_format = "h:mm"


def far_formats(book, sheet):
    sheet.row_dimensions[1_048_576].height = 30
    sheet["XFD1"].font = sheet["A1300"].font = openpyxl.styles.Font(bold=True)


def hidden_sheet(book, sheet):
    other = book.create_sheet("Lookup")
    other.sheet_state = "hidden"
    for k in range(200):
        other.append([k, k % 7, datetime.date(2024, 1, 1)])


def stray_cell(book, sheet):
    sheet["T999999"] = 1


@pytest.mark.parametrize("quoted", [bytes, single_quoted])
@pytest.mark.parametrize("edit", [past_midnight, far_formats, hidden_sheet, stray_cell])
def test_workbooks(edit, quoted):
    data = load_transitions(quoted(workbook(edit)))
    np.testing.assert_array_equal(data.series.values[:, 0], A)
    assert len(data.X) == COUNT - 1
    assert ("T999999" in "".join(data.account.notes)) == (edit is stray_cell)
