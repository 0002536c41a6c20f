"""Seasons in logs with no dates, and histories with none, against the true system."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from gpssm_core import learn, solve_equilibrium
from gpssm_core.learning.seasonal import SeasonalModel

WEEK = np.array([20.0, 21, 21, 20, 19, 8, 6])
YEAR = 10 + 3 * np.cos(2 * np.pi * np.arange(12) / 12)


def cycling(levels, rows, seed=0, slope=0.5, sd=0.6):
    shocks = np.random.default_rng(seed).normal(0, sd, rows)
    return np.resize(levels, rows) + lfilter([1], [1, -slope], shocks)


@pytest.fixture(scope="module")
def weekly():
    return learn(cycling(WEEK, 420))


@pytest.fixture(scope="module")
def monthly():
    months = pd.date_range("2000-01-01", periods=240, freq="MS")
    return learn(pd.DataFrame({"date": months, "x": cycling(YEAR, 240)}))


def test_weekdays_and_weekends_settle_as_the_true_system_does(weekly):
    assert weekly.settings["season"] == 7
    cuts = np.linspace(4, 23, 60)
    true = norm.cdf(cuts[:, None], WEEK, 0.6 / np.sqrt(0.75)).mean(axis=1)
    assert solve_equilibrium(weekly).cdf(cuts) == pytest.approx(true, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_yearly_wave_is_not_taken_for_a_state_behind_a_sensor(seed):
    model = learn(cycling(YEAR, 240, seed, slope=0, sd=2))
    assert not model.sensor_sd.any()
    assert solve_equilibrium(model).sd[0] == pytest.approx(np.sqrt(4.5 + 4), rel=0.12)


@pytest.mark.parametrize("rows", [*range(420, 427), 30])
def test_a_history_is_forecast_from_its_own_weekday(weekly, rows):
    history = cycling(WEEK, rows, seed=5)
    true = WEEK[(rows + np.arange(7)) % 7]
    for model in (weekly, pickle.loads(pickle.dumps(weekly))):
        assert model.forecast(7, history).mean[1:, 0] == pytest.approx(true, abs=2)
    paths = weekly.simulate(history[None], 7)
    assert paths[0, :, 1:, 0].mean(axis=0) == pytest.approx(true, abs=2)


def test_the_logs_own_end_is_forecast_from_its_weekday(weekly):
    assert weekly.forecast(7).mean[1:, 0] == pytest.approx(WEEK, abs=1)


@pytest.mark.parametrize("options", [{"season": False}, {"lags": 1}, {"kernel": "linear"}])
def test_a_choice_of_the_users_leaves_the_season_out(options):
    assert not isinstance(learn(cycling(WEEK, 140), **options), SeasonalModel)


@pytest.mark.parametrize("seed", range(3))
def test_a_systems_own_swings_are_no_season(seed):
    rng = np.random.default_rng(seed)
    slopes = [1, -2 * 0.95 * np.cos(2 * np.pi / 12), 0.95**2]
    model = learn(lfilter([1], slopes, rng.normal(0, 0.3, 1000)) + rng.normal(0, 0.7, 1000))
    assert not isinstance(model, SeasonalModel)
    assert model.sensor_sd[0] == pytest.approx(0.7, rel=0.15)


@pytest.mark.parametrize(("period", "is_usual"), [(5, False), (168, True), (169, False)])
def test_only_a_calendars_period_makes_a_season(period, is_usual):
    peak = 8 * np.exp(6 * (np.cos(2 * np.pi * np.arange(period) / period) - 1))
    model = learn(cycling(peak, 8 * period + 200, slope=0, sd=1))
    assert isinstance(model, SeasonalModel) == is_usual


def test_bare_numbers_are_placed_in_a_dated_cycle_where_they_fit(monthly):
    histories = np.array([cycling(YEAR, 72 + late, seed=late)[-60:] for late in range(12)])
    true = YEAR[(np.arange(12)[:, None] + np.arange(6)) % 12]
    paths = monthly.simulate(histories, 6)
    assert paths[:, :, 2:, 0].mean(axis=1) == pytest.approx(true[:, 1:], abs=0.8)
    assert monthly.forecast(6, histories[5]).mean[2:, 0] == pytest.approx(true[5, 1:], abs=0.8)


def test_a_few_bare_numbers_end_at_the_models_start(monthly):
    assert monthly.forecast(6, [7.0, 7.5]).mean[6, 0] == pytest.approx(YEAR[5], abs=0.8)
    assert monthly.starting("June").forecast(7, [7.0]).mean[7, 0] == pytest.approx(13, abs=0.8)


def test_a_trending_seasonal_log_has_no_mass_anywhere():
    found = solve_equilibrium(learn(cycling(YEAR, 240) + np.arange(240) / 10, season=12, lags=3))
    assert not found.exists and found.probability(0, 30) == 0


def test_a_history_may_have_any_shape_that_a_log_may(weekly):
    history, true = cycling(WEEK, 423, seed=5)[-100:], np.roll(WEEK, -3)
    log = pd.DataFrame({"t": range(420), "x": cycling(WEEK, 420)})
    frame = pd.DataFrame({"t": range(100), "x": history})
    counted, same = learn(log, "x"), learn(log["x"], **weekly.settings)
    for model, given in [(counted, frame), (counted, frame["x"]), (same, frame["x"])]:
        assert model.forecast(7, given).mean[1:, 0] == pytest.approx(true, abs=2)
    assert same.forecast(7, history[-8:]).mean[1:, 0] == pytest.approx(true, abs=2)


@pytest.mark.parametrize("row", [10, -1])
def test_a_zero_in_bare_numbers_does_not_stop_their_placing(row):
    x = np.exp(cycling(WEEK, 420) / 6)
    model = learn(pd.DataFrame({"date": pd.date_range("2020-01-06", periods=420), "x": x}))
    history = x[:-3].copy()
    history[row] = 0
    assert model.settings["scale"] == "log"
    assert model.forecast(7, history).quantile(0.5)[2:, 0].argmin() == 1


def test_bare_numbers_that_do_end_at_the_start_are_left_there(monthly):
    histories = np.array([cycling(YEAR, 24, seed)[-13:] for seed in range(100, 200)])
    third = monthly.simulate(histories, 3, 100)[:, :, 3, 0].mean(axis=1)
    assert np.mean(np.abs(third - YEAR[2]) < 0.8) > 0.97


def test_the_peak_of_a_whole_cycle_is_where_it_spends_most_time(weekly):
    assert solve_equilibrium(weekly).wells[0].peak[0] == pytest.approx(20.5, abs=1)


def test_a_history_that_lost_a_row_unseen_is_forecast_from_its_latest_weeks(weekly):
    sound = cycling(WEEK, 421, seed=5)
    holiday = np.where(np.arange(421) == 406, 6, sound)
    histories = [np.delete(sound, 400), sound[1:], np.delete(sound, 320), holiday[1:]]
    paths, true = weekly.simulate(histories, 7)[:, :, 1:, 0], np.roll(WEEK, -1)
    assert np.abs(np.median(paths, axis=1) - true).max() < 1.5
    dated = learn(cycling(WEEK, 420), season=7)
    assert dated.forecast(7, histories[0]).quantile(0.5)[1:, 0] == pytest.approx(true, abs=1.5)


@pytest.mark.parametrize("season", ["auto", 7])
def test_an_outage_that_has_ended_is_no_slip(weekly, season):
    model = weekly if season == "auto" else learn(cycling(WEEK, 420), season=season)
    history = cycling(WEEK, 420, seed=5)
    history[399:413] = 0
    assert np.abs(model.forecast(7, history).quantile(0.5)[1:, 0] - WEEK).mean() < 2.5
