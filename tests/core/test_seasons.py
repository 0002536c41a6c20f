"""Seasonal logs, against the closed forms of the process that made them."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import ndtr

from gpssm_core import (
    InputError,
    analyze_stability,
    exit_probability,
    exit_time,
    learn,
    solve_equilibrium,
)
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.holdout import check_holdout
from gpssm_core.equilibrium.bands import credible_band

MONTHS = np.arange(1200)
LEVEL = 10 + 3 * np.cos(2 * np.pi * (MONTHS - 2) / 12)
SPREAD = np.exp(0.4 * np.cos(2 * np.pi * MONTHS / 12))


def anomalies(rows, slope=0.5, seed=0):
    return lfilter(
        [(1 - slope**2) ** 0.5], [1, -slope], np.random.default_rng(seed).normal(size=rows)
    )


@cache
def monthly():
    dates = pd.date_range("1920-01-01", periods=len(MONTHS), freq="MS")
    log = pd.DataFrame({"date": dates, "flow": LEVEL + SPREAD * anomalies(len(MONTHS))})
    return log, learn(log, scale="linear")


def test_the_equilibrium_at_each_month_and_over_all():
    found = solve_equilibrium(monthly()[1])
    for when, month in (("March", 2), ("2031-07-01", 6), ("1999-12", 11), ("2000-01-31", 0)):
        assert found.at(when).mean[0] == pytest.approx(LEVEL[month], abs=0.25)
        assert found.at(when).sd[0] == pytest.approx(SPREAD[month], rel=0.12)
    assert found.probability(upper=8) == pytest.approx(ndtr((8 - LEVEL) / SPREAD).mean(), abs=0.02)
    assert found.sd[0] == pytest.approx((LEVEL.var() + np.mean(SPREAD**2)) ** 0.5, rel=0.03)
    assert found.over_cycle([0.5])[1][:12, 0, 0] == pytest.approx(LEVEL[:12], abs=0.25)
    band = credible_band(monthly()[1], found, draws=10)
    assert band.mean.low < found.mean < band.mean.high


def test_the_stability_is_that_of_the_anomalies():
    found = analyze_stability(monthly()[1].starting("March"))
    assert found.mean_square_bounded and found.growth_factor == pytest.approx(0.25, abs=0.05)
    assert found.fixed_points[0].state == pytest.approx([LEVEL[2]], abs=0.25)


def test_exits_depend_on_the_date():
    model, rng = monthly()[1], np.random.default_rng(1)
    for when, month in (("January", 0), ("August", 7)):
        a, steps, going = np.zeros(20_000), np.zeros(20_000), np.ones(20_000, bool)
        for k in range(month + 1, month + 200):
            a = 0.5 * a + 0.75**0.5 * rng.standard_normal(len(a))
            steps += going
            going &= LEVEL[k] + SPREAD[k] * a < 12.5
        arguments = model.starting(when), LEVEL[month], -np.inf, 12.5
        assert exit_probability(*arguments, 3) == pytest.approx(np.mean(steps <= 3), abs=0.06)
        assert exit_time(*arguments) == pytest.approx(steps.mean(), rel=0.2)


def test_a_forecast_carries_on_from_its_historys_date():
    log, model = monthly()
    assert model.forecast(24).mean[13:, 0] == pytest.approx(LEVEL[:12], abs=0.3)
    assert model.forecast(24, log[:605]).mean[13:, 0] == pytest.approx(LEVEL[5:17], abs=0.3)
    assert check_holdout(model).trusted


def test_daily_and_weekly_cycles_are_both_found():
    hours = np.arange(24 * 7 * 6)
    load = np.sin(2 * np.pi * hours / 24) + np.sin(2 * np.pi * hours / 168)
    times = pd.date_range("2024-01-01", periods=len(hours), freq="h")
    model = learn(pd.DataFrame({"time": times, "load": load + 0.3 * anomalies(len(hours))}))
    assert model.settings["season"] == ("day", "week")
    assert model.forecast(100).mean[20:, 0] == pytest.approx(load[19:100], abs=0.15)


@pytest.mark.parametrize("slope", [0.0, 0.9, 0.995])
def test_no_season_is_found_in_plain_memory(slope):
    dates = pd.date_range("2020-01-01", periods=1100, freq="D")
    log = pd.DataFrame({"date": dates, "x": anomalies(len(dates), slope)})
    assert "season" not in learn(log, lags=1, kernel="linear", noise="gaussian").choices


def test_a_period_can_be_given_or_refused():
    values = np.sin(2 * np.pi * np.arange(300) / 17) + 0.2 * anomalies(300)
    model = learn(values, season=17, lags=1)
    assert model.forecast(30).mean[-1, 0] == pytest.approx(np.sin(2 * np.pi * 329 / 17), abs=0.1)
    assert "season" not in learn(monthly()[0][:120], season=False).choices
    with pytest.raises(InputError, match="season is 'year'"):
        learn(values, season="year")
    with pytest.raises(InputError, match="The date is 'soon'"):
        monthly()[1].starting("soon")


def test_plausible_models_add_the_doubt_about_a_months_level():
    log = monthly()[0].assign(flow=LEVEL + anomalies(len(MONTHS)))
    model = learn(log, scale="linear", lags=1, kernel="linear", sensor_noise=False)
    # Twice the spectrum of the AR(1) at the yearly frequency, over the rows.
    doubt = 2 * 0.75 / abs(1 - 0.5 * np.exp(2j * np.pi / 12)) ** 2 / len(MONTHS)
    assert model.season.level_sd[:2, 0] ** 2 == pytest.approx(doubt, rel=0.15)

    def spread_of_means(each):
        band = credible_band(each, solve_equilibrium(each), 200)
        return np.var([draw.mean[0] for draw in band.draws])

    added = spread_of_means(model.at("March")) - spread_of_means(model.anomalies)
    assert added == pytest.approx(doubt, rel=0.4)
    draws, start = model.draw_functions(20), model.usual_start()[None]
    one_by_one = np.vstack([draw.mean_at(start) for draw in draws])
    assert draws.side_by_side.mean_at(start.repeat(20, axis=0)) == pytest.approx(one_by_one)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin", "America/Denver"])
@pytest.mark.parametrize(
    ("every", "form"), [("MS", "%Y-%m"), ("D", "%Y-%m-%d"), ("h", "%Y-%m-%d %H:%M")]
)
def test_dates_are_those_of_the_logs_own_zone(zone, every, form):
    times = pd.date_range(
        "2021-03-01" if every == "MS" else "2021-10-25", periods=200, freq=every, tz=zone
    )
    log = pd.Series(LEVEL[:200] + anomalies(200), times, name="flow")
    calendar = learn(log, season=12, lags=1, kernel="linear", sensor_noise=False).calendar
    for row in (0, 5, 100, 199):
        assert calendar.label(row) == times[row].strftime(form)
        assert calendar.time_of(times[row].strftime(form)) == row


def test_a_seasonal_band_survives_pickling():
    model = learn(EXAMPLES["elnino"].content).at("March")
    band = credible_band(model, solve_equilibrium(model), draws=10)
    assert pickle.loads(pickle.dumps(band)).verdict == band.verdict
