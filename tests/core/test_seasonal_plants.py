"""A room that is warmed by a heater, the weather and the sun, against its own equation."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from gpssm_core import InputError, learn, propagate, solve_equilibrium
from gpssm_core.findings import control as say
from gpssm_core.findings import find

HOURS = np.arange(960)
TIMES = pd.date_range("2024-01-01", periods=len(HOURS), freq="h")


def run(start, hours, outdoor, heater, noise):
    """`heater` gives the power from the row and the temperature."""
    room, power = [start], []
    for k, hour in enumerate(hours):
        power.append(heater(k, room[-1]))
        sun = 0.6 * max(np.sin(2 * np.pi * (hour - 6) / 24), 0)
        room.append(0.94 * room[-1] + 0.06 * outdoor[k] + 0.25 * power[-1] + sun + noise[k])
    return np.array(room[:-1]), np.array(power)


def building(heater, seed=0):
    shocks = np.random.default_rng(seed).standard_normal((2, len(HOURS)))
    outdoor = 5 + 4 * np.sin(2 * np.pi * (HOURS - 9) / 24) + lfilter([0.5], [1, -0.98], shocks[0])
    room, power = run(19, HOURS, outdoor, heater, 0.08 * shocks[1])
    return pd.DataFrame({"time": TIMES, "room": room, "outdoor": outdoor, "heater": power})


@pytest.fixture(scope="module")
def log():
    levels = np.random.default_rng(1).uniform(0, 6, len(HOURS))
    return building(lambda k, _: levels[k // 4])


@pytest.fixture(scope="module")
def plant(log):
    return learn(log[:720], "room", ["outdoor", "heater"], kernel="linear")


def test_the_sun_is_told_from_the_weather(plant):
    assert plant.choices["season"].value == "day" and not plant.findings
    assert plant.linearise().B[0] == pytest.approx([0.06, 0.25], abs=0.01)
    tube = propagate(plant.under("5; 3", start="2024-03-10 06:00"), 20, 23)
    truth = run(20, HOURS[6:30], np.full(24, 5), lambda *_: 3, np.zeros(24))[0]
    assert tube.mean[:, 0] == pytest.approx(truth, abs=0.25)


def test_a_forecast_starts_at_its_historys_hour(plant, log):
    tube = plant.forecast(8, log[:800], log[800:])
    assert tube.mean[1:, 0] == pytest.approx(log["room"][800:808], abs=0.35)
    with pytest.raises(InputError, match="history needs the time column 'time'"):
        plant.forecast(8, log[:800].drop(columns="time"), log[800:])


def test_the_weather_is_replayed_while_a_thermostat_sets_the_heater(plant, log):
    loop = plant.under({"outdoor": "log", "heater": "clip(43 - 2*room, 0, 6)"})
    outdoor, noise = (
        np.tile(log["outdoor"][:720], 10),
        np.random.default_rng(2).normal(0, 0.08, 7200),
    )
    truth = run(20, np.arange(7200), outdoor, lambda _, x: np.clip(43 - 2 * x, 0, 6), noise)[0]
    found = solve_equilibrium(loop)
    assert (found.mean[0], found.sd[0]) == pytest.approx((truth.mean(), truth.std()), abs=0.06)


def test_a_regulator_moves_only_the_inputs_that_it_is_given(plant):
    regulator = plant.lqr(20, using="heater")
    assert not regulator.gain[0].any() and regulator.gain[1, 0] > 0
    assert solve_equilibrium(plant.under(regulator)).mean[0] == pytest.approx(20, abs=0.05)


def test_only_the_thermostat_counts_as_feedback():
    log = building(lambda k, room: 6.0 * (room < (20 if 6 < k % 24 < 22 else 17)))
    plant = learn(log, "room", ["outdoor", "heater"], kernel="linear")
    assert find(plant.findings, say.logged_under_feedback).values["names"] == ("heater",)


def test_a_heater_on_a_timer_is_named():
    plant = learn(
        building(lambda k, _: 6.0 * (k % 24 > 8)), "room", ["outdoor", "heater"], kernel="linear"
    )
    assert find(plant.findings, say.input_on_a_timer).values == {"name": "heater"}


def test_the_harmonics_of_a_curved_plant_are_no_season():
    rng = np.random.default_rng(0)
    u = np.sin(2 * np.pi * HOURS[:300] / 24) + 0.4 * np.repeat(rng.standard_normal(100), 3)
    y = lfilter([0, 1], [1, -0.8], u * u + u + 0.1 * rng.standard_normal(300))
    assert (
        "season"
        not in learn(pd.DataFrame({"time": TIMES[:300], "y": y, "u": u}), "y", "u", lags=1).choices
    )
