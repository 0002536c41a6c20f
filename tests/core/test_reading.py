"""Files as people save them read like a clean one, or are refused with the cause."""

import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpssm_core.checks import InputError
from gpssm_core.data import workbook
from gpssm_core.data.reading import read_table
from gpssm_core.data.table import MAX_BYTES, MAX_ROWS
from gpssm_core.data.transitions import load_transitions
from gpssm_core.findings import paragraph

ROWS = [[0, 20.5, 1200.25], [1, -19.75, 990.5], [2, 20, 1350.5], [3, 0.5, 1100], [4, 7.25, 1500.75]]
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN = "t,x,y\n" + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def values(content, **options):
    table = read_table(content.encode() if isinstance(content, str) else content, **options)
    return table.names, np.column_stack([c.usable_values() for c in table.columns]).tolist()


def xlsx(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


SAVED_FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   ").replace("\n", "\n  "),
    "comma and space": CLEAN.replace(",", ", "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas, tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas, spaces": EUROPEAN.replace(";", " "),
    "decimal commas, quoted": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": EUROPEAN.replace(";1200", ";1.200").replace(";1100", ";1.100"),
    "thousands spaces": EUROPEAN.replace(";1200", ";1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("1100", '"1,100"'),
    "minus sign": CLEAN.replace("-", "−"),
    "accounts": CLEAN.replace("-19.75", "(19.75)"),
    "fortran": CLEAN.replace("20.5", "2.05D+01"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "title": "Pump test, 3 May\n\n" + CLEAN,
    "details": "Device,A7\nRate,10\nStart,2024-01-05\n2000\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "comments": "# made by, a logger\n" + CLEAN.replace("\n2,", '\n# a "note\n2,') + "% end\n",
    "names in a comment": "# t x y\n" + BODY.replace(",", " "),
    "units": "t,x,y\ns,°C,m\n" + BODY,
    "group names": ",Sensors,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2,", "\n\n,,\n  \n2,") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the data": "t,x,y\n" + BODY.replace("\n", ",\n"),
    "totals": CLEAN + "Total,28.5,6142\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "workbook": xlsx([["t", "x", "y"], *ROWS]),
    "workbook, offset": xlsx([["Notes"]], [["Title"], [], *([None, *r] for r in ["txy", *ROWS])]),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_alike(form):
    assert values(SAVED_FORMS[form]) == (["t", "x", "y"], ROWS)


@pytest.mark.parametrize(
    ("name", "encoding", "option"),
    [
        ("Höhe (°C)", "cp1252", None),
        *(("温度 −µ", unicode, None) for unicode in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        ("Höhe (°C)", "utf-16-le", None),
        ("Температура", "cp1251", "cp1251"),
        ("温度", "cp932", "cp932"),
        ("压力", "gbk", "gb18030"),
        ("Prędkość", "cp1250", "cp1250"),
    ],
)
def test_encodings(name, encoding, option):
    content = CLEAN.replace("x", name).encode(encoding)
    assert values(content, encoding=option) == (["t", name, "y"], ROWS)
    assert values(content)[1] == ROWS


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (BODY, ["column 1", "column 2", "column 3"]),
        ("t,x,x\n" + BODY, ["t", "x", "x #3"]),
        (",0,1\n" + BODY, ["column 1", "0", "1"]),
        ("t,1,2\n" + BODY, ["t", "1", "2"]),
        ("#,<b>x</b>,[y](z)\n" + BODY, ["column 1", "<b>x</b>", "[y](z)"]),
        ("t (s) x (m) y\n" + BODY.replace(",", " "), ["t (s)", "x (m)", "y"]),
        ("t,m,s\n" + BODY, ["t", "m", "s"]),
    ],
)
def test_names(text, names):
    assert values(text) == (names, ROWS)


def test_one_column():
    assert values("x\n1,5\n2,25\n-3,5\n4\n") == (["x"], [[1.5], [2.25], [-3.5], [4]])
    assert values("Flow rate\n1.5\n2\n3\n") == (["Flow rate"], [[1.5], [2], [3]])
    assert values("a,b\n1,5\n2,25\n") == (["a", "b"], [[1, 5], [2, 25]])
    assert np.isnan(values("x\n1\n2\n\n4\n5\n")[1][2][0])


def test_details_above_rows_that_start_with_a_label():
    table = read_table(b"Rate,10\nsite,x\n" + b"north,1.5\n" * 6)
    assert table.names == ["site", "x"]
    assert table.lines.tolist() == [3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    "cell", ["", "NaN", "n/a", "#N/A", "#DIV/0!", "inf", "--", "ERR", "-9999", "65535"]
)
def test_missing_values_keep_their_row(cell):
    table = read_table(f"x,y\n1.5,1\n{cell},2\n2,3\n3,4\n4,5\n5,6\n".encode())
    np.testing.assert_array_equal(table.columns[0].values, [1.5, np.nan, 2, 3, 4, 5])
    assert ("Line 3" in paragraph(table.columns[0].findings)) == (cell in ("ERR", "-9999", "65535"))


@pytest.mark.parametrize(("cell", "grouped"), [("1.234", "comma"), ("1,234", "point")])
def test_a_doubtful_number_is_refused_only_when_used(cell, grouped):
    content = f"a;b\n1;998\n5;{cell}\n3;12\n9;7\n".encode()
    assert len(load_transitions(content, states="a").X) == 3
    with pytest.raises(
        InputError, match=rf"Line 3: '{cell}' in 'b' could be 1.234 or 1234.*decimal"
    ):
        load_transitions(content, states="b")
    assert load_transitions(content, states="b", decimal=grouped).X[1, 0] == 1234


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%d_%H-%M-%S",
        "%Y-%m-%d %H:%M:%S:000 CET",
        "%Y%m%dT%H%M%S",
        "%a %b %d %H:%M:%S %Y",
        "%d. %m. %Y %H.%M.%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S,%f",
        "%Y-%m-%d %H:%M UTC",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y %H:%M",
        "%d-%b-%Y %H:%M",
        "%d %B %Y %H:%M",
        "%b %d, %Y %H:%M",
        "%d.%m.%Y;%H:%M:%S",
    ],
)
def test_dates(form):
    start = datetime.datetime(2024, 3, 11, 18, tzinfo=datetime.UTC)
    moments = [start + datetime.timedelta(hours=6 * k) for k in range(12)]
    header = "day;clock;x\n" if ";" in form else "when;x\n"
    text = header + "".join(f"{m.strftime(form)};{k * k % 7}\n" for k, m in enumerate(moments))
    data = load_transitions(text.encode())
    assert data.series.time.tolist() == [moment.timestamp() for moment in moments]
    assert (len(data.X), data.time_step, data.time_unit) == (11, 6, "hours")


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (["2023-12", "2024-01", "2024-02", "2024-03"], (1, "months")),
        (["Dec 2023", "Jan 2024", "Feb 2024", "Mar 2024"], (1, "months")),
        (["2021-01-01", "2022-01-01", "2023-01-01", "2024-01-01"], (1, "years")),
        (["2023Q3", "2023Q4", "2024Q1", "2024Q2"], (3, "months")),
        ([f"2024年1月{day}日" for day in (8, 9, 10, 11)], (1, "days")),
        (["202401302340", "202401302350", "202401310000", "202401310010"], (10, "minutes")),
        (["20240130", "20240131", "20240201", "20240202"], (1, "days")),
        (["23:59:58", "23:59:59", "00:00:00", "00:00:01"], (1, "seconds")),
        (["00:59.0", "00:59.5", "01:00.0", "01:00.5"], (0.5, "seconds")),
        (["2024-01-01 23:00", "2024-01-02", "2024-01-02 01:00", "2024-01-02 02:00"], (1, "hours")),
        ([f"2024-03-31T0{h}:00+0{z}:00" for h, z in ("01", "11", "32", "42")], (1, "hours")),
    ],
)
def test_time_steps(times, step):
    text = "date,x\n" + "".join(f"{t},{x}\n" for t, x in zip(times, [1, 5, 2, 4], strict=True))
    data = load_transitions(text.encode())
    assert (len(data.X), data.time_step, data.time_unit) == (3, *step)


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("Year,Month,Day", ["2023,12,30", "2023,12,31", "2024,1,1", "2024,1,2"]),
        ("timestamp", [1_703_894_400_000 + 86_400_000 * k for k in range(4)]),
    ],
)
def test_dates_written_as_plain_numbers(header, times):
    rows = "".join(f"{t},{x}\n" for t, x in zip(times, [1, 5, 2, 4], strict=True))
    data = load_transitions(f"{header},x\n{rows}".encode())
    assert (data.names, len(data.X), data.time_step, data.time_unit) == (("x",), 3, 1, "days")
    assert data.series.time[0] == datetime.datetime(2023, 12, 30, tzinfo=datetime.UTC).timestamp()


def test_a_name_with_no_column_under_it():
    text = "***End of header***,,\nt,x,y,Comment\n" + BODY
    assert load_transitions(text.encode()).names == ("x", "y")


def test_grouped_thousands_are_doubted_between_tabs_too():
    with pytest.raises(InputError, match=r"Line 3: '1\.002'"):
        load_transitions(b"t\tp\n1\t998\n2\t1.002\n3\t1.010\n4\t990\n")
    assert load_transitions(b"t\tp\n1\t2\n2\t1.002\n3\t1.010\n4\t3\n").X[1, 0] == 1.002


def test_grouped_thousands_beside_decimal_points_are_pointed_out():
    table = read_table(xlsx([["x", "p"], [0.5, 998], [0.25, "1.002"], [1.5, 990]]))
    assert "Line 3: 1.002 in 'p'" in paragraph(table.columns[1].findings)
    assert table.columns[0].findings == ()


def test_doubtful_dates_need_an_order():
    content = b"date,x\n01/02/2024,1\n02/02/2024,5\n03/02/2024,2\n04/02/2024,4\n"
    with pytest.raises(InputError, match=r"Line 2: '01/02/2024'.*2024-02-01 or 2024-01-02.*dates"):
        load_transitions(content)
    assert load_transitions(content, dates="day_first").time_unit == "days"
    assert load_transitions(content, dates="month_first").time_unit == "months"


def test_line_numbers_survive_comments_and_quoted_line_breaks():
    table = read_table(b'# a\nx,note\n1,"two\nlines"\n\n# b\n2,c\n3,d\n4,e\n5,f\n')
    assert table.lines.tolist() == [3, 7, 8, 9, 10]


def test_sheets_and_their_dates():
    days = [[datetime.date(2024, 1, day), day % 3] for day in range(1, 9)]
    content = xlsx([["a"], [1], [3], [2], [5]], [["Day\nof test", "x"], *days])
    assert load_transitions(content).series.time_name == "Day of test"
    assert load_transitions(content, sheet="Sheet").names == ("a",)


def zipped(name, content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, content)
    return archive.getvalue()


REFUSED = {
    "empty": (b"", "empty"),
    "blank": (b"\xef\xbb\xbf \r\n", "empty"),
    "only names": (b"t,x\n", "no rows of numbers"),
    "prose": (b"Dear all,\nhere is the log.\n", "no rows of numbers"),
    "binary": (np.random.default_rng(0).bytes(5000), "neither text nor"),
    "compressed": (gzip.compress(CLEAN.encode()), "neither text nor"),
    "other archive": (zipped("log.csv", CLEAN), "no xlsx workbook"),
    "cut workbook": (SAVED_FORMS["workbook"][:2000], "cut short"),
    "empty workbook": (xlsx([]), "no rows of numbers"),
    "unquoted commas": (("t,x,y\n" + BODY.replace(".", ",")).encode(), "Line 2 has 5 values"),
    "wide": (b"1," * 2000 + b"1\n", "2,001 columns"),
    "one long line": (b"x" * 3_000_000, "too long|no rows"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(case):
    content, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        read_table(content)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN + "5,1", "1 line that seems to be cut short (line 7)"),
        (CLEAN + '5,1,"12', "1 line that seems to be cut short (line 7)"),
        (CLEAN + "1,2,3,4\n", "1 line that the columns do not fit (line 7)"),
        (
            "a b c\n1 2 3\n4 6\n7 8 9\n1 5 2\n3 3 3\n2 1 7\n",
            "1 line that the columns do not fit (line 3)",
        ),
    ],
)
def test_a_broken_row_is_left_out_and_counted(text, note):
    table = read_table(text.encode())
    assert [column.filled for column in table.columns] == [5, 5, 5]
    assert note in paragraph(table.findings)


def test_a_last_value_that_was_cut_is_left_out():
    text = "x\n" + "".join(f"{20 + k % 7:.2f}\n" for k in range(60))
    assert len(read_table(text[:-1].encode()).lines) == 60
    table = read_table(text[:-5].encode())
    assert len(table.lines) == 59
    assert [(f.code, f.values["line"]) for f in table.findings] == [("cut_short", 61)]


def test_limits(tmp_path, monkeypatch):
    with (path := tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit is 50 MB"):
        read_table(path)
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="limit is 1,000,000"):
        read_table(b"x\n" + b"1\n" * (MAX_ROWS + 1))
    book = openpyxl.Workbook()
    for row in range(1, 40_001):
        book.active.cell(row, 702 if row == 9 else 1, 1)
    book.save(path)
    with pytest.raises(InputError, match="28,080,000 cells"):
        read_table(path)
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 100_000)
    for rows in ([[1]] * 5000, [["long" * 2000, 1]] * 50):
        with pytest.raises(InputError, match="unpacks to"):
            read_table(xlsx(rows))


PIECES = [*'\n\n\n,,;\t "#-.:/', "1", "23", "4.5", "t", "run", "x'", "x", "NaN", "1e999", "12:30"]
PIECES += ["2024-01-02", "3/4/24", "Total", "\n1,2", "\n7,5", "\n2,9", "1e300", "-1e308"]


@settings(max_examples=300)
@given(
    st.sampled_from(["", CLEAN, EUROPEAN]),
    st.lists(st.sampled_from(PIECES), max_size=30),
    st.integers(0, 70),
)
def test_any_text_is_read_or_refused(base, pieces, at):
    try:
        data = load_transitions((base[:at] + "".join(pieces) + base[at:]).encode())
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert np.isfinite([data.X, data.Y]).all()
