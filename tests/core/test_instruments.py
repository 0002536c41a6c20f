"""Files as instruments and archives write them give the right series with no options."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpssm_core.checks import InputError
from gpssm_core.data.reading import read_table, survey
from gpssm_core.data.transitions import load_transitions
from gpssm_core.findings import find
from gpssm_core.findings.reading import maybe_fill
from tests.core.made_up_layouts import LAYOUTS
from tests.core.made_up_logs import COUNT, A, B, by_year, rows
from tests.core.made_up_shapes import SHAPES
from tests.core.made_up_times import TIMES

LOGS = LAYOUTS | SHAPES | TIMES
FOLDER = Path(__file__).with_name("logs")


def file(number):
    return next(FOLDER.glob(f"{number}_*"))


def step_of(data):
    unit = data.time_unit.removesuffix("s" * (data.time_step == 1))
    return data.time_step and f"{data.time_step:.4g} {unit}".strip()


@pytest.mark.parametrize("kind", LOGS)
def test_made_up_logs(kind):
    text, labels, step = LOGS[kind]
    data = load_transitions(text.encode())
    assert (list(data.series.labels), step_of(data)) == (labels, step)
    np.testing.assert_array_equal(data.series.values, np.c_[A, B][:, : len(labels)])
    assert len(data.X) == COUNT - 1


@pytest.mark.parametrize(
    ("name", "labels", "pairs", "step", "first", "mean"),
    [
        ("01", ["flow"], 999, "1 day", (100, 78.6), 93.3343),
        ("02_fill_99.csv", ["wave"], 9, "1", (2, 2.02), 2.0818),
        ("02_fill_999.csv", ["wave"], 9, "1", (2, 2.02), 2.0818),
        ("03", ["d18O"], 11, "10 years", (-1.83, -1.92), -2.0742),
        ("04", ["drive (Volts)", "load (Newtons)"], 11, "0.01 seconds", (2, 2.02), 2.0742),
        ("05", ["gap"], 11, "2 picoseconds", (2, 2.02), 2.0742),
        ("06", ["phi", "gap"], 11, "0.5", (2, 2.02), 2.0742),
        ("07", ["11_00060_00003"], 11, "1 day", (2, 2.02), 2.0742),
        ("08a", ["WSPD"], 71, "1 hour", (2, 2.02), 2.0725),
        ("08b", ["WSPD (m/s)"], 71, "10 minutes", (2, 2.02), 2.0725),
        ("09a", ["value"], 59, "1 month", (26, 26.08), 26.2615),
        ("09b", ["value"], 59, "1 month", (26, 26.08), 26.2615),
        ("10a", ["field.x"], 39, "0.05138 seconds", (2, 2.02), 1.9058),
        ("10b", [".x"], 199, "0.04 seconds", (2, 2.02), 2.0162),
        ("11", ["CH1 (Volt)", "CH2 (Volt)"], 11, "0.0001 seconds", (2, 2.02), 2.0742),
        ("12", ["USD"], 39, "1 working day", (2, 2.023), 1.9055),
        ("13", ["v"], 11, "1 month", (2, 2.02), 2.0742),
        ("14", ["angle (rad)"], 299, "1", (-3.1416, -3.1224), 0.2707),
        ("15", ["Temp"], 11, "1 hour", (2, 2.02), 2.0742),
        ("16", ["z", "y"], 11, "0.01", (2, 2.02), 2.0742),
        ("17", ["column 4"], 71, "1 month", (2, 2.02), 2.0725),
        ("18", ["1 (Volt)", "2 (Volt)"], 11, "0.001 seconds", (2, 2.02), 2.0742),
        ("19", ["x"], 119, "5 seconds", (50, 48.41), 50.2412),
        (
            "20",
            ["Temp (F)", "Humidity (%RH)", "Light (lux)"],
            119,
            "2 seconds",
            (50, 54.08),
            49.726,
        ),
        ("21", ["temp", "press"], 119, "1 minute", (50, 48.41), 50.2412),
        ("22", ["Level (m)"], 299, "10 minutes", (50, 54.1), 50.5383),
        ("24", ["x"], 57, "1", (21.29, 22.35), 20.3292),
        ("25", ["Temp (C)", "Level"], 19, "1", (20.59, 19.98), 19.0625),
        ("26", ["x"], 19, "1", (21.9, 22.02), 19.9175),
    ],
)
def test_files(name, labels, pairs, step, first, mean):
    data = load_transitions(FOLDER / name if "." in name else file(name))
    assert (list(data.series.labels), len(data.X), step_of(data)) == (labels, pairs, step)
    assert (data.X[0, 0], data.Y[0, 0]) == first
    assert data.series.values[:, 0].mean() == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(
    "names",
    [
        "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "ene feb mar abr may jun jul ago sep oct nov dic",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
        "sty lut mar kwi maj cze lip sie wrz paź lis gru",
    ],
)
@pytest.mark.parametrize("form", ["01. {} {}", "{} {}", "1-{}-{} 00.00", None])
def test_months_in_other_languages(names, form):
    months = names.split()
    text = f"Jahr;{';'.join(months)}\n" + by_year(";")
    if form:
        cells = (form.format(months[k % 12], 1990 + k // 12) for k in range(COUNT))
        text = "when;x\n" + "".join(f"{cell};{a}\n" for cell, a in zip(cells, A, strict=True))
    series = load_transitions(text.encode()).series
    np.testing.assert_array_equal(series.values[:, 0], A)
    expected = np.arange("1990-01", "1995-01", dtype="M8[M]").astype("M8[s]")
    np.testing.assert_array_equal(series.time.astype("M8[s]"), expected)


@pytest.mark.parametrize("heading", ["{}", "H{:02}", "{}:00"])
def test_hours_across(heading):
    values = np.r_[A, B]
    frame = pd.DataFrame(values.reshape(5, 24), pd.date_range("2021-03-01", periods=5))
    text = frame.rename(columns=lambda h: heading.format(h + 1)).to_csv(index_label="Date")
    data = load_transitions(text.encode())
    np.testing.assert_array_equal(data.series.values[:, 0], values)
    assert (len(data.X), step_of(data)) == (119, "1 hour")
    assert len(load_transitions(text.encode(), states=heading.format(2)).X) == 4


@pytest.mark.parametrize(
    "table",
    [
        np.c_[np.arange(COUNT), np.r_[1, A[1:]]],
        np.c_[np.sin(np.arange(COUNT) / 20), np.cos(np.arange(COUNT) / 20)],
        100 * 0.4 ** np.arange(COUNT)[:, None],
        np.c_[np.r_[-999, A[1:]]],
    ],
    ids=["counted", "smooth", "decaying", "missing"],
)
def test_a_first_row_that_belongs_to_the_series_stays(table):
    np.savetxt(text := io.BytesIO(), table, "%g", ",")
    assert len(read_table(text.getvalue()).lines) == COUNT


def test_a_first_row_of_noise_is_hardly_ever_taken_for_names():
    rng, taken = np.random.default_rng(0), 0
    for k in range(200):
        table = rng.lognormal(2, 1, (30, 1 + k % 8)).round(k % 3)
        np.savetxt(text := io.BytesIO(), table, "%g", ",")
        taken += len(read_table(text.getvalue()).lines) < 30
    assert taken <= 2


def test_numbers_for_names_are_pointed_out_and_can_be_overruled():
    content = ("1,2,3\n" + rows("{a},{b},{a}")).encode()
    assert [(f.code, f.values) for f in read_table(content).findings] == [
        ("numbers_as_names", {"line": 1, "header": 0})
    ]
    assert len(read_table(content, header=0).lines) == COUNT + 1


def test_numbers_under_names_can_be_kept():
    content = ("p,q,r\n1,2,3\n" + rows("{a},{b},{a}")).encode()
    assert [f.values for f in read_table(content).findings][-1] == {"line": 2, "header": 1}
    assert len(read_table(content, header=1).lines) == COUNT + 1


def test_doubling_ends_with_no_sum():
    assert len(load_transitions(np.r_[1, 2.0 ** np.arange(12)]).X) == 12


def test_a_rounded_clock_keeps_its_true_gaps():
    data = load_transitions(pd.DataFrame({"t": np.r_[0:32, 92:120] // 4, "x": A}))
    assert (len(data.X), data.time_step) == (COUNT - 2, 0.25)


@pytest.mark.parametrize("lost", [0.2, 0.3, 0.4])
def test_samples_lost_at_random_are_no_rounded_clock(lost):
    for seed in range(10):
        t = np.cumsum(np.random.default_rng(seed).geometric(1 - lost, COUNT))
        assert load_transitions(pd.DataFrame({"t": t, "x": A})).time_step == 1


@pytest.mark.parametrize("other", [A, A + 0.01, A[::-1], B])
def test_two_series_under_shared_times_are_no_rounded_clock(other):
    frame = pd.DataFrame({"t": np.arange(COUNT).repeat(2), "x": np.c_[A, other].ravel()})
    with pytest.raises(InputError, match="repeats"):
        load_transitions(frame)


def test_a_label_in_turn_parts_no_series_whose_values_overlap():
    frame = pd.DataFrame({"shift": ["day", "night"] * (COUNT // 2), "x": A})
    assert load_transitions(frame).states == ("x",)


def test_values_in_turn_with_no_label_are_pointed_out():
    codes = [[f.code for f in load_transitions(x).findings] for x in (np.c_[A, B].ravel(), A)]
    assert ["rows_take_turns" in found for found in codes] == [True, False]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize("as_text", [False, True])
def test_dates_stay_on_their_local_day(zone, as_text):
    quotes = pd.Series(A, pd.bdate_range("2024-09-02", periods=COUNT, tz=zone), name="x")
    data = load_transitions(quotes.to_csv().encode() if as_text else quotes)
    local = pd.to_datetime(data.series.time, unit="s", utc=True).tz_convert(data.series.zone)
    assert (list(local.date), step_of(data)) == (list(quotes.index.date), "1 working day")


def test_a_setting_of_each_run_is_no_input():
    frame = pd.DataFrame({"run": np.arange(COUNT) // 20, "x": A, "gain": np.repeat([1, 9, 4], 20)})
    assert load_transitions(frame, inputs="auto").series.input_names == ()
    assert load_transitions(frame[["x", "gain"]], inputs="auto").series.input_names == ("gain",)


def test_the_times_of_files():
    assert load_transitions(file("07")).series.time_name == "datetime"
    assert load_transitions(file("15")).time_step == 1
    assert len(load_transitions(file("12"), lags=5).X) == 35
    ends = load_transitions(file("13")).series.time[[0, -1]].astype("M8[s]").astype("M8[M]")
    assert ends.astype(str).tolist() == ["1968-07", "1969-06"]


@pytest.mark.parametrize("name", ["03", "08b", "12"])
def test_leaving_out_the_time_keeps_the_direction(name):
    timed = load_transitions(file(name))
    untimed = load_transitions(file(name), timed.states, time=False)
    np.testing.assert_array_equal(untimed.X, timed.X)
    assert "The newest rows came first, and now come last." in untimed.account.notes
    for time in (None, False):
        turned = load_transitions(file(name), timed.states, time, direction="oldest_first")
        np.testing.assert_array_equal(turned.series.values, timed.series.values[::-1])


def test_the_sources_of_a_reshaped_table_can_still_be_chosen():
    december = load_transitions(file("09b"), states="DEC")
    assert december.series.values[:, 0].tolist() == [25.42, 26.06, 25.88, 27.72, 26.05]
    assert (step_of(december), december.account.left_out) == ("1 year", ())
    long = load_transitions(file("21"))
    assert long.series.values[:, 1].mean() == pytest.approx(5.0307, abs=1e-4)
    assert long.account.left_out == ()
    np.testing.assert_array_equal(load_transitions(file("21"), only="press").X, long.X[:, 1:])


@pytest.mark.parametrize(
    ("level", "spread", "cell", "is_fill"),
    [
        (100.5, 0.1, 99, False),
        (60, 15, 99, False),
        (6, 2, 99, True),
        (180, 60, 999, True),
        (1010, 5, 999, False),
        (1010, 5, 9999, True),
        (300, 90, -99.99, True),
        (0, 1, -9.99, True),
        (0, 40, -99, False),
        (0, 1, 9.9e37, True),
        (0, 1, float(np.float32(-99.99)), True),
        (20, 2, -127, True),
        (10, 8, -200, True),
        (0, 1, -3, False),
        (20, 1, -888.8, True),
        (20, 1, 6553.5, True),
        (1000, 1, 0, False),
        (10, 3, 1023, False),
    ],
)
def test_a_fill_value_stands_apart(level, spread, cell, is_fill):
    x = level + spread * np.random.default_rng(0).standard_normal(200)
    x[50:60] = cell
    content = pd.DataFrame({"x": x}).to_csv(index=False).encode()
    assert read_table(content).columns[0].filled == 200 - 10 * is_fill
    assert read_table(content, missing=False).columns[0].filled == 200
    assert read_table(content, missing=cell).columns[0].filled == 190


def test_a_value_that_may_be_a_fill_is_pointed_out():
    data = load_transitions(np.where(np.arange(COUNT) % 17, 1000 + A, 0))
    assert find(data.findings, maybe_fill).values == {
        "column": "column 1",
        "value": 0,
        "count": 4,
        "line": 1,
    }


def test_the_user_overrules_the_header_and_the_step():
    content = ("t,first\n" + rows("{k},{b}", order=range(9)) + "t,x\n" + rows("{k},{a}")).encode()
    data = load_transitions(content)
    assert data.names == ("x",)
    assert "9 lines of numbers under other names" in data.account.left_out[0]
    data = load_transitions(content, header=1, time_step=5, time_unit="min", thin=2)
    assert (data.names, len(data.X), step_of(data)) == (("first",), 4, "10 minutes")
    assert read_table(b"1,2\n" + rows("{a},{b}").encode(), header=1).names == ["1", "2"]
    assert read_table(content, header=0).names == ["column 1", "column 2"]
    assert step_of(load_transitions(file("08a"), time_unit="minutes")) == "60 minutes"


@pytest.mark.parametrize("stray", ["1,2,3,4", "Battery low", "x,y"])
def test_a_line_that_does_not_fit_is_counted_and_breaks_the_series(stray):
    lines = rows("{a},{b}").split("\n")
    data = load_transitions("\n".join(["x,y", *lines[:30], stray, *lines[30:]]).encode())
    assert "1 row with no value of 'x' (line 32)." in data.account.left_out
    assert (A[29], A[30]) not in zip(data.X[:, 0], data.Y[:, 0], strict=True)


def test_the_raw_lines_say_what_each_was_taken_for():
    roles = {line: role for line, role, _ in read_table(file("04")).excerpt}
    assert [roles[line] for line in (1, 9, 12, 14, 15, 26)] == [
        *("skipped", "units", "skipped", "names", "data", "data")
    ]
    unread = survey(b"Dear all,\nhere is the log.\n")
    assert "no rows of numbers" in unread.problem
    assert [text for *_, text in unread.excerpt] == ["Dear all,", "here is the log."]


@pytest.mark.parametrize("sheet", ["Run 2 ", "Run 2"])
def test_a_sheet_whose_name_ends_in_a_space(sheet):
    assert load_transitions(file("23"), sheet=sheet).account.rows == 60


def test_the_limit_on_cells():
    with pytest.raises(InputError, match="limit is 20,000,000 cells"):
        read_table((b"1" + b"," * 999 + b"\n") * 21_000)


@pytest.mark.parametrize("name", ["Current (mA)", "I (kA)", "Speed (km/h)", "T_min"])
@pytest.mark.parametrize("clock", [{}, {"t": np.arange(COUNT) / 2}])
def test_a_quantity_that_only_falls_is_no_time_for_its_unit(name, clock):
    decay = (100 * 0.95 ** np.arange(COUNT)).round(2)
    data = load_transitions(pd.DataFrame({**clock, name: decay, "x": A}))
    np.testing.assert_array_equal(data.series.values, np.c_[decay, A])


@pytest.mark.parametrize(
    ("name", "is_age"),
    [("Tuned time [Ma]", True), ("Age (Myr)", True), ("age_ka", True), ("t (Myr)", False)],
)
def test_ages_and_long_simulations(name, is_age):
    data = load_transitions(pd.DataFrame({name: np.arange(COUNT) / 2, "x": A}))
    np.testing.assert_array_equal(data.series.values[:, 0], A[::-1] if is_age else A)


@pytest.mark.parametrize(
    ("absent", "gaps"), [([9], 0), ([9, 10, 40], 0), ([20, 21, 22], 1), ([*range(3, 58, 6)], 10)]
)
def test_a_holiday_is_no_gap_but_many_absent_days_are(absent, gaps):
    quotes = pd.Series(A, pd.bdate_range("2024-01-01", periods=COUNT))
    data = load_transitions(quotes.drop(quotes.index[absent]))
    assert len(data.X) == COUNT - len(absent) - 1 - gaps
    assert ("holidays" in "".join(data.account.notes)) == (not gaps)


def test_a_fill_value_below_a_floor_and_a_switch_that_has_none():
    sunlight = np.maximum(-2, 900 * np.sin(np.arange(COUNT) / 6))
    sunlight[9] = -99
    frame = pd.DataFrame({"sun": sunlight, "switch": np.where(A > 20, 1, -1)})
    assert [column.filled for column in read_table(frame).columns] == [COUNT - 1, COUNT]


def test_units_that_differ_from_cell_to_cell_are_not_dropped():
    content = "t,x\n" + rows("{k},{a} V").replace(f"{A[9]} V", f"{A[9]} mV")
    assert read_table(content.encode()).columns[1].kind == "text"


def test_only_comments_among_the_rows_are_worth_a_note():
    lines = ["# From an archive", "t,x", *rows("{k},{a}").split()]
    assert load_transitions("\n".join(lines).encode()).account.notes == ()
    lines[9] = f"# {lines[9]}"
    assert "(line 10)" in load_transitions("\n".join(lines).encode()).account.notes[0]
