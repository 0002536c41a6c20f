"""Forecasts against the law that the true system gives to the same steps."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from gpssm_core import InputError, learn, propagate
from tests.core.test_learn import ar

STEPS, SLOPE = 10, 0.9


def chance_inside(low, high, start):
    sd = np.sqrt((1 - SLOPE ** (2 * STEPS)) / (1 - SLOPE**2))
    return np.diff(norm.cdf([low, high], start * SLOPE**STEPS, sd)).item()


def test_the_band_of_a_short_log_allows_for_the_error_of_its_map():
    own, fresh_errors = [], []
    for log in (ar(150, seed, SLOPE)[-80:] for seed in range(40)):
        model = learn(log, lags=1, kernel="linear", noise="gaussian", sensor_noise=False)
        tubes = model.forecast(STEPS), propagate(model, log[-1], STEPS, "monte_carlo")
        for chances, tube in zip((own, fresh_errors), tubes, strict=True):
            last = tube.to_frame().iloc[-1]
            chances.append(chance_inside(*last.filter(regex="lower|upper"), log[-1]))
    assert np.mean(own) == pytest.approx(0.954, abs=0.03)
    assert np.mean(own) > np.mean(fresh_errors) + 0.03


def test_no_path_of_a_slow_log_explodes():
    log = ar(60, 3, 0.97)
    model = learn(log)
    assert model.radius(model.draw_functions(500).lines[..., 1:]).max() ** 1000 > 1e9
    tubes = model.forecast(1000), propagate(model, log[-1], 1000, "functions")
    for tube in tubes:
        assert tube.sd[-1] < 3 * log.std() and abs(tube.mean[-1] - log.mean()) < log.std()


def test_each_history_of_many_is_carried_on_from_its_own_end():
    model, ends = learn(ar(2000)), np.linspace(-3, 3, 7)
    paths = model.simulate(ends[:, None], 1, 777)[..., 0]
    assert (paths[..., 0] == ends[:, None]).all()
    assert paths[..., 1].mean(axis=1) == pytest.approx(0.8 * ends, abs=0.15)


def test_a_forecast_is_the_same_after_others_and_after_pickling():
    model = learn(ar(200))
    first = model.forecast(5, seed=1).mean
    model.forecast(3, [2.0])
    for same in (model, pickle.loads(pickle.dumps(model)), learn(ar(200))):
        assert (same.forecast(5, seed=1).mean == first).all()


def monthly():
    values = ar(144, 0, 0.6, 0.5) + 10 + 5 * np.sin(np.arange(144) * np.pi / 6)
    return pd.DataFrame({"t": values}, pd.date_range("2000", periods=144, freq="MS"))


@pytest.mark.parametrize(("rows", "season"), [(100, False), (100, "year"), (6, "year")])
def test_a_history_that_ends_in_gaps_keeps_its_dates_and_values_together(rows, season):
    log = monthly()
    history = log.iloc[100 - rows : 100].copy()
    history.iloc[-4:] = np.nan
    table = learn(log, season=season).forecast(6, history).to_frame().filter(like="centre")
    assert table.iloc[:3, 0].to_numpy() == pytest.approx(log["t"][table.index[:3]], abs=2)


@pytest.mark.parametrize("rows", [1, 3])
def test_a_few_dated_rows_place_a_seasonal_forecast_in_its_cycle(rows):
    log = monthly()
    table = learn(log).forecast(6, log.iloc[100 - rows : 100]).to_frame().filter(like="centre")
    assert table.index[0] == log.index[99]
    assert table.iloc[:, 0].to_numpy() == pytest.approx(log["t"][table.index], abs=2)


def test_a_season_that_is_moved_or_held_gives_no_forecast_under_the_logs_dates():
    model = learn(monthly())
    assert model.forecast(3).past is not None
    assert model.starting("2012-04-01").forecast(3).past is None
    with pytest.raises(InputError, match="holds its season at one date"):
        model.at("July").forecast(3)
