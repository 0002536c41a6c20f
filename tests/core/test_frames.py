"""DataFrames, Series and arrays go in wherever a file does, and come out unchanged."""

import numpy as np
import pandas as pd
import pytest

from gpssm_core import learn
from gpssm_core.checks import InputError
from gpssm_core.data.reading import read_table
from gpssm_core.data.transitions import load_transitions
from gpssm_core.source.readings import read_readings
from tests.core.made_up_logs import COUNT, A, B
from tests.core.test_instruments import step_of

HOURS = pd.date_range("2024-03-30", periods=COUNT, freq="h", tz="Europe/Paris")
INDEXES = {
    "zoned": (HOURS, "1 hour"),
    "naive": (pd.date_range("2024-01-01", periods=COUNT), "1 day"),
    "periods": (pd.period_range("2020Q1", periods=COUNT, freq="Q"), "3 months"),
    "elapsed": (HOURS - HOURS[0], "1 hour"),
    "date objects": (pd.date_range("2024-01-01", periods=COUNT).date, "1 day"),
    "dates as text": (HOURS.astype(str), "1 hour"),
    "floats": (np.arange(COUNT) / 2, "0.5"),
    "levels": (pd.MultiIndex.from_product([["north"], HOURS]), "1 hour"),
}
COLUMNS = {
    "words": (["a", "b"], ("a", "b")),
    "numbers": ([3, 7], ("3", "7")),
    "counted": ([0, 1], ("column 1", "column 2")),
    "levels": (pd.MultiIndex.from_product([["T"], ["in", "out"]]), ("T in", "T out")),
}


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("kind", INDEXES)
def test_the_index_is_the_time(kind, way):
    index, step = INDEXES[kind]
    frame = pd.DataFrame({"a": A, "b": B}, index).iloc[::way]
    before = frame.copy(deep=True)
    for source in (frame, frame["a"]):
        data = load_transitions(source)
        np.testing.assert_array_equal(data.series.values[:, 0], A)
        assert (len(data.X), step_of(data)) == (COUNT - 1, step)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns_are_chosen_by_their_own_labels(kind):
    labels, names = COLUMNS[kind]
    frame = pd.DataFrame(np.c_[A, B], HOURS, labels)
    assert load_transitions(frame).names == names
    np.testing.assert_array_equal(load_transitions(frame, [labels[1]]).Y[:, 0], B[1:])


def test_an_arrays_columns_are_counted_from_zero():
    data = load_transitions(np.c_[2 * np.arange(COUNT), A, B], states=2, time=0)
    assert (data.time_step, data.Y[:, 0].tolist()) == (2, B[1:].tolist())


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "string", object, float])
def test_missing_values_of_any_dtype(dtype):
    frame = pd.DataFrame({"a": (100 * A).round()}, HOURS)
    frame.iloc[[9, 20], 0] = np.nan, -9999
    frame = frame.astype(dtype)
    before = frame.copy(deep=True)
    assert len(load_transitions(frame).X) == COUNT - 5
    assert len(read_readings(frame).rows) == COUNT - 2
    assert learn(frame, lags=1, sensor_noise=False).names == ("a",)
    pd.testing.assert_frame_equal(frame, before)


def test_the_zone_of_an_index_is_kept():
    series = load_transitions(pd.Series(A, HOURS)).series
    assert (series.zone, series.time[0]) == (HOURS.tz, HOURS[0].timestamp())


def test_a_column_with_gaps_is_a_state_where_they_are_bridged():
    rows = np.arange(COUNT)
    table = np.c_[A, np.where(rows % 5 < 2, np.nan, B), np.where(rows < 20, np.nan, A * B)]
    assert load_transitions(table).states == ("column 1",)
    assert load_transitions(table, bridge=True).states == ("column 1", "column 2")


@pytest.mark.parametrize("unit", [1e-12, 1e-9, 1e-3, 0.01, 1, 100, 1e6])
def test_counts_in_any_unit_are_no_clock(unit):
    counts = np.random.default_rng(0).poisson(2, 300) * unit
    np.testing.assert_array_equal(load_transitions(counts).Y[:, 0], counts[1:])


def test_tables_in_memory():
    hours = pd.date_range("2024-03-30", periods=COUNT + 1, freq="h", tz="Europe/Paris").delete(9)
    frame = pd.DataFrame({"a (m)": A, "b": B, "note": "ok"}, index=hours)
    for source, names in ((frame, ("a (m)", "b")), (frame["a (m)"], ("a (m)",))):
        data = load_transitions(source)
        assert (data.names, len(data.X), step_of(data)) == (names, COUNT - 2, "1 hour")
        assert data.series.units[0] == "m"
    months = pd.Series(A, pd.period_range("2020-01", periods=COUNT, freq="M"))
    assert step_of(load_transitions(months)) == "1 month"
    np.testing.assert_array_equal(load_transitions(np.c_[A, B]).Y, np.c_[A, B][1:])
    assert len(load_transitions(np.where(np.arange(COUNT) == 9, np.nan, A)).X) == COUNT - 3
    for bad in (np.zeros((3, 3, 3)), np.zeros(0), 5):
        with pytest.raises(InputError, match="one row per time step"):
            read_table(bad)
