import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpssm_core.checks import InputError
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.transitions import load_transitions
from tests.cases import ar_series, iterate

X = ar_series(count=20).round(4)
T = np.arange(20)


def csv(columns, **options):
    return pd.DataFrame(columns).to_csv(index=False, **options).encode()


def pairs_of(data):
    return list(zip(data.X[:, 0].tolist(), data.Y[:, 0].tolist(), strict=True))


def pairs_within(*stretches):
    return [pair for x in stretches for pair in zip(x[:-1].tolist(), x[1:].tolist(), strict=True)]


def test_lags_put_the_newest_value_first():
    data = load_transitions(csv({"t": T, "a": X, "b": -X}), lags=2)
    assert data.names == ("a", "b", "a, 1 step back", "b, 1 step back")
    assert data.X[0].tolist() == [X[1], -X[1], X[0], -X[0]]
    np.testing.assert_array_equal(data.Y[:, 2:], data.X[:, :2])
    np.testing.assert_array_equal(data.Y[:, 0], X[2:])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(data)).X, data.X)


def test_thinning_multiplies_the_step():
    data = load_transitions(csv({"Time (ms)": 5 * T, "x": X}), thin=3)
    assert pairs_of(data) == pairs_within(X[::3])
    assert (data.time_step, data.time_unit) == (15, "milliseconds")


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"t": T + (T >= 8)}, "1 gap in time (line 10)"),
        ({"t": np.where(T < 8, T, T - 8)}, "1 restart of time (line 10)"),
        ({"t": T - (T >= 8)}, "1 repeated time (line 10)"),
        ({"t": T - 0.7 * (T >= 8)}, "1 unusually short interval"),
        ({"t": T, "run": np.where(T < 8, "a", "b")}, "1 join between runs (line 10)"),
        ({"Trial": np.where(T < 8, 1, 2)}, "1 join between runs"),
        ({"index": T, "t": (T + (T >= 8)) / 10}, "1 gap in time"),
        ({"Nr": T, "Laikas": T + 3 * (T >= 8)}, "1 gap in time"),
        ({"date": np.where(T < 15, "2024-01-30", "2024-01-31"), "t": T + (T >= 8)}, "1 gap"),
        ({"id": np.where(T < 8, 3, 7)}, "1 join between runs"),
        ({"run": [{0: "a", 8: "b"}.get(k) for k in T]}, "1 join between runs"),
    ],
)
def test_no_pair_spans_a_break(columns, reason):
    data = load_transitions(csv({**columns, "x": X}))
    assert pairs_of(data) == pairs_within(X[:8], X[8:])
    assert reason in data.account.left_out[0]


@pytest.mark.parametrize("holed", ["t", "x"])
def test_no_pair_spans_a_missing_value(holed):
    columns = {"t": T, "x": X}
    columns[holed] = np.where(T == 8, np.nan, columns[holed])
    data = load_transitions(csv(columns))
    assert pairs_of(data) == pairs_within(X[:8], X[9:])
    assert data.account.left_out[0] == f"1 row with no value of '{holed}' (line 10)."


def test_joined_logs_with_their_headings():
    content = csv({"x": X[:8], "y": X[:8] ** 2}) + csv({"x": X[8:], "y": X[8:] ** 2})
    assert pairs_of(load_transitions(content)) == pairs_within(X[:8], X[8:])


@pytest.mark.parametrize("order", [T[::-1], np.random.default_rng(0).permutation(T)])
def test_rows_are_put_in_order_of_time(order):
    data = load_transitions(csv({"year": 1990 + T[order], "x": X[order]}))
    assert pairs_of(data) == pairs_within(X)
    assert (data.time_step, data.time_unit) == (1, "years")


def test_interleaved_runs():
    columns = {"time": T // 2, "probe": ["A", "b", "a ", "B"] * 5, "x": X}
    assert pairs_of(load_transitions(csv(columns), run="probe")) == pairs_within(X[::2], X[1::2])
    assert pairs_of(load_transitions(csv(columns), run="probe", only="B")) == pairs_within(X[1::2])
    with pytest.raises(InputError, match=r"repeats.*line 3.*run column"):
        load_transitions(csv(columns))


def test_runs_at_different_rates_are_not_pooled():
    content = csv({"day": np.r_[0:4, 5:9, 0:24:2], "x": X, "set": 1 + (T >= 8)})
    data = load_transitions(content)
    assert pairs_of(data) == pairs_within(X[8:])
    assert "7 steps of 1 day (set 1), which cannot be pooled" in data.account.left_out[-1]
    alone = load_transitions(content, only=1)
    assert pairs_of(alone) == pairs_within(X[:4], X[4:8])
    assert (data.time_step, alone.time_step) == (2, 1)


def test_a_change_of_rate_within_a_run_is_not_pooled():
    x = ar_series().round(4)
    data = load_transitions(csv({"t": np.r_[:130, 130 + 1.3 * np.arange(70)], "x": x}))
    assert pairs_of(data) == pairs_within(x[:130])
    assert "69 steps of 1.3" in data.account.left_out[0]
    assert data.time_step == 1


@pytest.mark.parametrize("length", [4, 10])
@pytest.mark.parametrize("time", [None, "t"])
def test_short_runs_with_jitter_are_not_sorted_into_one_another(length, time):
    x = ar_series().round(4)
    t = np.arange(200) % length + np.random.default_rng(0).normal(0, 0.02, 200)
    data = load_transitions(csv({"t": t, "x": x}), time=time)
    assert pairs_of(data) == pairs_within(*x.reshape(-1, length))


def test_a_run_label_that_comes_back_starts_a_new_run():
    data = load_transitions(csv({"run": T // 5 % 2, "x": X}))
    assert sorted(pairs_of(data)) == sorted(pairs_within(*X.reshape(4, 5)))
    in_turns = load_transitions(csv({"sensor": T % 2, "x": X}))
    assert pairs_of(in_turns) == pairs_within(X[::2], X[1::2])


def test_whole_readings_headed_sensor_are_a_state():
    readings = (20 * ar_series()).round()
    data = load_transitions(csv({"t": np.arange(200), "sensor": readings}))
    assert pairs_of(data) == pairs_within(readings)


def test_a_time_with_no_heading_and_many_lost_samples():
    data = load_transitions(csv({"t": T + T // 4, "x": X}, header=False))
    assert pairs_of(data) == pairs_within(*X.reshape(5, 4))


def test_times_that_cannot_be_read_are_refused_unless_set_aside():
    content = csv({"Zeit": [f"Tag {k + 1}" for k in T], "x": X})
    with pytest.raises(InputError, match=r"'Zeit' cannot be the time: line 2 holds 'Tag 1"):
        load_transitions(content)
    assert pairs_of(load_transitions(content, time=False)) == pairs_within(X)


def test_the_time_is_no_state_when_the_readings_are_text():
    with pytest.raises(InputError, match=r"no column of numbers.*'x', line 2 holds 'V 0.0'"):
        load_transitions(csv({"t": T, "x": [f"V {x}" for x in X]}))


def test_a_prime_in_a_timed_log_is_a_derivative_unless_the_next_row_repeats_it():
    assert load_transitions(csv({"t": T, "x": X, "x'": np.gradient(X)})).names == ("x", "x'")
    assert pairs_of(load_transitions(csv({"t": T[1:], "x": X[:-1], "x'": X[1:]}))) == pairs_within(
        X
    )


def test_two_wells_with_time_restarting():
    wells = [iterate(lambda x: np.tanh(2 * x), start, 100, 0.05) for start in (1.0, -1.0)]
    data = load_transitions(csv({"t": np.tile(np.arange(100), 2), "x": np.concatenate(wells)}))
    assert len(data.X) == 198
    assert (data.X * data.Y > 0).all()


@pytest.mark.parametrize("stops", [60, 195])
def test_a_loggers_export(stops):
    rng = np.random.default_rng(0)
    level = ar_series().round(5)
    columns = {
        "Zeit [s]": np.cumsum(0.1 * (1 + 0.02 * rng.standard_normal(200))).round(4),
        "Füllstand [m]": level,
        "Druck [bar]": np.where(np.arange(200) < stops, rng.random(200).round(2), np.nan),
    }
    data = load_transitions(b"\xef\xbb\xbf" + csv(columns, sep=";", decimal=","))
    assert data.names == ("Füllstand [m]",)
    assert pairs_of(data) == pairs_within(level)
    assert (data.time_step, data.time_unit) == (pytest.approx(0.1, rel=0.005), "seconds")
    assert data.account.left_out == ()


def test_unused_columns_may_stop_without_their_separators():
    rows = (f"{t};{x}" + ";1;2" * int(t < 3) for t, x in zip(T, X, strict=True))
    data = load_transitions("\n".join(["Logger;A7", "t;x;a;b", *rows]).encode())
    assert data.names == ("x",)
    assert pairs_of(data) == pairs_within(X)


def test_a_falling_temperature_is_a_state_and_a_counter_is_not():
    cooling = 20 + 60 * 0.9**T
    assert load_transitions(csv({"T": cooling, "x": X})).names == ("T", "x")
    assert load_transitions(csv({"Nr": T, "T": cooling, "t": T / 10})).names == ("T",)


@pytest.mark.parametrize("name", ["x'", "x_next", "Next X", "x(k+1)"])
def test_explicit_pairs(name):
    data = load_transitions(csv({"x": T / 2, name: X}))
    assert pairs_of(data) == list(zip(T / 2, X, strict=True))
    assert data.names == ("x",)


def test_explicit_pairs_by_choice_with_a_hole():
    content = csv({"before": X[:-1], "after": np.where(T[1:] == 5, np.nan, X[1:])})
    data = load_transitions(content, states="before", next_states="after")
    assert pairs_of(data) == pairs_within(X[:5], X[5:])
    assert len(set(data.stretch)) == 2


def test_scales():
    content = csv({"a": np.exp(X), "b": (X + 1) ** 2})
    data = load_transitions(content, ["A ", "b"], lags=2, scale={"a": "log", "b": "sqrt"})
    np.testing.assert_allclose(data.Y[:, :2], np.c_[X, X + 1][2:], atol=1e-12)
    np.testing.assert_allclose(data.to_data(data.Y)[:, :2], data.series.values[2:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": "xx"}, "'xx'.*Did you mean 'x'.*t, x, flat, note"),
        ({"states": []}, "states is empty"),
        ({"states": ["x", "x"]}, "chosen twice"),
        ({"states": "flat"}, "'flat' is 0.1 in every row"),
        ({"states": "note"}, "line 2 holds 'ok'"),
        ({"time": "note"}, "cannot be the time"),
        ({"scale": "log"}, "needs values above zero.*'x' is 0 at line 2"),
        ({"scale": "cube"}, "linear, log, sqrt"),
        ({"scale": ["log", "log"]}, "2 entries for 1"),
        ({"lags": 0}, "lags is 0"),
        ({"lags": 25}, "lags is 25"),
        ({"thin": 10}, "give 1 pair"),
        ({"only": 3}, "no run column"),
        ({"run": "note", "only": "bad"}, "Choose a run in 'note': ok"),
        ({"states": "x", "next_states": "t", "lags": 2}, "whole pair"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        load_transitions(csv({"t": T, "x": X, "flat": 0.1, "note": "ok"}), **options)


@given(
    st.sets(st.integers(0, 199), max_size=25), st.integers(1, 3), st.integers(1, 2), st.randoms()
)
def test_every_pair_is_one_step_of_one_run(lost, lags, thin, random):
    k = np.arange(200)
    frame = pd.DataFrame({"run": k // 100, "t": k + [random.uniform(-0.2, 0.2) for _ in k], "x": k})
    holes = [row for row in lost if row % 2]
    frame.loc[holes, "x"] = np.nan
    data = load_transitions(csv(frame.drop(list(lost - set(holes)))), "x", "t", "run", lags, thin)
    np.testing.assert_array_equal(data.Y - data.X, thin)
    for first, last in zip(data.X[:, -1].astype(int), data.Y[:, 0].astype(int), strict=True):
        assert first // 100 == last // 100
        assert not lost & set(range(first, last + 1))
    if thin == 1:
        spans = (range(a, a + lags + 1) for a in range(200 - lags) if a // 100 == (a + lags) // 100)
        assert len(data.X) == sum(not lost & set(span) for span in spans)


@pytest.mark.parametrize(
    ("name", "rows", "mean", "sd"),
    [("sunspots", 309, 49.7521, 40.4526), ("nile", 100, 919.35, 169.228)],
)
def test_examples(name, rows, mean, sd):
    data = EXAMPLES[name].load()
    values = data.series.values
    assert (len(values), data.time_step, data.time_unit) == (rows, 1, "years")
    assert (values.mean(), values.std(ddof=1)) == pytest.approx((mean, sd), rel=1e-5)
