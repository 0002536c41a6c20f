"""A noisy sensor on a log with a season, or with inputs, against the true system."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.statespace.sarimax import SARIMAX

from gpssm_core import KnownMap, exit_time, learn, solve_equilibrium
from gpssm_core.data.holdout import check_holdout
from gpssm_core.learning import identify, sensed_plant
from tests.core.test_sensors import codes, read, states

DAYS = pd.date_range("2001-01-01", periods=3650)
TURN = 2 * np.pi * np.arange(len(DAYS)) / 365.25
SD = 0.3 / np.sqrt(1 - 0.9**2)


def test_a_seasonal_state_has_its_own_spread_and_an_even_sensor():
    x = 10 + 2 * np.sin(TURN) + np.exp(0.35 * np.cos(TURN)) * states(0, len(DAYS))
    y = read(x)
    y[100], y[200:205] = 50, np.nan
    model = learn(pd.DataFrame({"date": DAYS, "y": y}))
    assert model.sensor_sd[0] == pytest.approx(0.5, rel=0.05)
    eq = solve_equilibrium(model)
    for date, spread in (("2005-01-01", np.exp(0.35)), ("2005-07-02", np.exp(-0.35))):
        state = eq.at(date).sd[0]
        assert state == pytest.approx(SD * spread, rel=0.12)
        assert eq.readings.at(date).sd[0] == pytest.approx(np.hypot(state, 0.5), rel=0.03)
    low, high = model.smoothed.band(0.9)
    assert 0.87 < ((low[:, 0] < x) & (x < high[:, 0])).mean() < 0.93
    assert np.flatnonzero(model.smoothed.spikes).tolist() == [100]
    assert any(note.startswith("A lone spike, 50 in y") for note in model.notes)
    centre, cov = model.last_state()
    assert centre[0] == pytest.approx(model.smoothed.state[-1, 0], abs=0.06)
    ahead = 0.81 * cov[0, 0] + (0.3 * np.exp(0.35)) ** 2 + 0.25
    assert model.forecast(1).sd[1, 0] == pytest.approx(ahead**0.5, rel=0.07)
    stated = learn(pd.DataFrame({"date": DAYS, "y": y}), sensor_noise=0.45)
    assert stated.sensor_sd[0] == pytest.approx(0.45)


def test_a_seasonal_log_in_whole_degrees_with_a_gap():
    y = np.round(read(10 + 2 * np.sin(TURN) + states(1, len(DAYS)), 0.3))
    y[200:205] = np.nan
    model = learn(pd.DataFrame({"date": DAYS, "y": y}))
    assert model.sensor_sd[0] == pytest.approx(np.hypot(0.3, 12**-0.5), rel=0.08)
    assert check_holdout(model).trusted


def plant_log(slope, sensor, gain=0.0, delay=0, rows=1500):
    """The controller sees the readings."""
    rng = np.random.default_rng(0)
    u, x, y = rng.normal(0, 0.3, rows), 0.0, np.zeros(rows)
    for k in range(rows):
        x = slope * x + (u[k - 1 - delay] if k > delay else 0) + 0.3 * rng.normal()
        y[k] = x + sensor * rng.normal()
        u[k] -= gain * y[k]
    return pd.DataFrame({"y": y, "u": u})


def test_a_plant_has_kalmans_exit_time_and_forecast():
    log, task = plant_log(0.9, 0.5, delay=3), (0.0, -1.5, 1.5)
    plant = learn(log, "y", "u", kernel="linear")
    assert (plant.settings["lags"], plant.settings["dead_time"]) == (1, (3,))
    truth = exit_time(KnownMap(lambda x: 0.9 * x, 0.3, [-3, 3]), *task)
    assert truth / 1.5 < exit_time(plant.under(0), *task) < 1.5 * truth
    # The true system's own filter, in which the inputs' effect is a known part of the state.
    driven = np.zeros(len(log) + 3)
    for k in range(4, len(driven)):
        driven[k] = 0.9 * driven[k - 1] + log["u"][k - 4]
    kalman = SARIMAX(log["y"] - driven[:-3], order=(1, 0, 0), measurement_error=True)
    ahead = kalman.filter([0.9, 0.25, 0.09]).get_forecast(3)
    tube = plant.forecast(3, inputs=0, samples=4000)
    np.testing.assert_allclose(tube.mean[1:, 0], ahead.predicted_mean + driven[-3:], atol=0.12)
    np.testing.assert_allclose(tube.sd[1:, 0], ahead.se_mean, rtol=0.06)


@pytest.mark.parametrize("sensor", [0, 0.5])
def test_an_unstable_plant_whose_controller_saw_the_readings(sensor):
    plant = learn(plant_log(1.15, sensor, gain=0.6), "y", "u", kernel="linear")
    assert plant.sensor_sd[0] == pytest.approx(sensor, rel=0.1)
    assert plant.noise_sd[0] == pytest.approx(0.3, rel=0.15)
    eq = solve_equilibrium(plant.under("-0.65*y"))
    assert eq.sd[0] == pytest.approx(0.3 / np.sqrt(0.75), rel=0.15)
    assert eq.readings.sd[0] == pytest.approx(np.hypot(eq.sd[0], sensor), rel=0.08)


def test_a_plant_takes_a_stated_sd_as_given():
    plant = learn(plant_log(0.9, 0.5, rows=300), "y", "u", kernel="linear", sensor_noise=0.45)
    assert plant.sensor_sd[0] == pytest.approx(0.45)
    assert plant.smoothed.state.shape == (300, 1)


def test_a_hidden_plant_that_runs_worse_is_dropped_with_a_warning(monkeypatch):
    monkeypatch.setattr(sensed_plant, "runs_as_well", lambda *plants: False)
    monkeypatch.setattr(identify, "split_noise", lambda *fits: (np.ones(1), np.zeros(1)))
    plant = learn(plant_log(0.9, 0.5, rows=600), "y", "u", kernel="linear")
    assert "lags_run_better" in codes(plant)
    assert "cannot tell" in solve_equilibrium(plant.under(0)).summary
