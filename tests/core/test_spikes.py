"""Readings that a faulty sensor made are set aside, and shocks that the system felt are kept."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from gpssm_core import learn
from gpssm_core.learning.hidden.readings import Readings
from gpssm_core.learning.hidden.spikes import find_spikes
from tests.core.test_learn import ar, codes
from tests.core.test_sensors import read, states


@pytest.mark.parametrize("sensor_sd", [0, 0.5])
def test_lone_spikes_do_not_bend_the_map(sensor_sd):
    log, rows = read(states(0), sensor_sd), [40, 700, 1301]
    log[1302] = np.nan
    faulty = log.copy()
    faulty[rows] = [3e4, -12, 15]
    model, sound = learn(faulty), learn(log)
    assert np.flatnonzero(model.smoothed.spikes).tolist() == rows
    x = np.linspace(-2, 2, 9)
    np.testing.assert_allclose(model.predict_mean(x), sound.predict_mean(x), atol=0.01)
    assert np.abs(model.smoothed.state[rows, 0] - states(0)[rows]).max() < 0.8
    assert not learn(faulty, sensor_noise=False).smoothed.spikes.any()


def test_a_shock_that_the_system_felt_is_no_spike():
    shocks = np.random.default_rng(0).normal(size=2000)
    shocks[[300, 900]] = [15, -20]
    assert not learn(lfilter([1], [1, -0.7], shocks)).smoothed.spikes.any()


def test_spikes_are_found_among_heavy_tails_in_numbers_and_in_bursts():
    rng = np.random.default_rng(0)
    wild, many = lfilter([1], [1, -0.9], 0.2 * rng.standard_t(3, 2500)), np.arange(20, 2500, 33)
    for log, rows, sizes in (
        (wild, [900, 1500, 2000], [-4, 5, 8]),
        (states(0), many, rng.choice([-1, 1], len(many)) * rng.uniform(2.5, 6, len(many))),
        (states(1), [500, 501, 1500, 1501, 1502], 9),
    ):
        log[rows] += sizes
        assert np.flatnonzero(find_spikes(Readings.of_runs(log[:, None]))).tolist() == list(rows)


def test_an_angles_visit_across_its_seam_is_no_spike():
    for seed in range(3):
        log = np.round(states(seed, 1500, (1,), 20), -1) % 360
        assert not learn(log).sensing.spikes.any()


def test_the_peaks_of_a_positive_quantity_are_no_spikes():
    for seed in range(4):
        log = np.exp(states(seed, 2000, (0.8,), 0.8))
        assert not find_spikes(Readings.of_runs(log[:, None])).any()


@pytest.mark.parametrize("late", [1, 2, 5])
@pytest.mark.parametrize("season", [False, 12])
@pytest.mark.parametrize("fault", [1e-3, -999, 1e3])
def test_a_history_has_spikes_like_the_logs_set_aside(late, season, fault):
    sound = np.exp(ar(600, 0, 0.8, 0.05) + bool(season) * np.sin(np.arange(600) * np.pi / 6))
    log = sound.copy()
    log[[50, 170, 333, 480]] *= fault
    model, history = learn(log, season=season, scale="log"), log.copy()
    history[-late] *= fault
    tube = model.forecast(5, history)
    gapped = model.forecast(5, np.where(history == sound, history, np.nan))
    np.testing.assert_allclose(tube.quantile(0.9), gapped.quantile(0.9), rtol=0.05)
    assert ("ends_in_spike" in codes(tube)) == (late == 1)
    assert "ends_in_spike" not in codes(model.forecast(5, sound))


def test_one_history_that_ends_in_a_spike_leaves_the_others_their_cycle():
    wave = 3 * np.sin(np.arange(640) / 9)
    log = wave[:600] + ar(600, 0, 0.3, 0.3)
    log[[50, 170, 333]] = 77
    paths = learn(log).simulate([np.r_[log[:-1], 77], log], 40, 600)[:, :, 1:, 0]
    assert np.abs(paths[0]).max() < 10
    assert np.abs(np.median(paths[1], axis=0) - wave[600:]).max() < 0.5


def test_a_log_that_ends_in_a_spike_and_a_step_that_lasts():
    log = ar(600, 0, 0.95)
    log[[50, 170, 333, 599]] = 60
    model = learn(pd.DataFrame({"x": log}))
    assert model.forecast(1).quantile(0.5)[1, 0] == pytest.approx(0.95**2 * log[598], abs=1)
    assert model.choices["noise"].value == "gaussian" and "ends_in_spike" in codes(model)
    assert model.last_state()[0][0] == pytest.approx(0.95 * log[598], abs=1)
    assert model.forecast(1).past.time[-1] == learn(ar(600)).forecast(1).past.time[-1]
    assert model.forecast(1, np.r_[log[:-1], np.full(7, 40)]).quantile(0.5)[1, 0] > 30


@pytest.mark.parametrize(
    "history", [[999, 44], [80, 44], [44] * 7 + [80, 44, 80, 44, 80, 80, 44], [44, np.nan, 999]]
)
def test_the_sound_readings_of_a_short_history_are_kept(history):
    log = 50 + ar(600, 0, 0.9)
    log[[50, 170, 333, 480]] = [80, 90, 85, 95]
    assert learn(log, lags=1).forecast(1, history).quantile(0.5)[1, 0] == pytest.approx(45, abs=1)


@pytest.mark.parametrize("fill", [9999, -999])
def test_a_fill_value_of_the_log_is_one_in_a_history_too(fill):
    log = np.exp(3 + ar(600, 0, 0.8, 0.3))
    log[[50, 170, 333, 480]] = fill
    paths = learn(log).simulate([np.r_[log[:-1], fill]], 1, 1000)[0, :, 1, 0]
    assert np.log(np.median(paths)) == pytest.approx(3 + 0.64 * (np.log(log[-2]) - 3), abs=0.15)


def test_a_glitch_that_is_smaller_than_the_cycle_is_known_at_each_phase():
    wave = 20 * np.sin(np.arange(1000) * np.pi / 12)
    log = wave + ar(1000, 0, 0.0, 0.5)
    log[30:900:61] += 20
    ends = np.arange(950, 974)
    histories = log[ends[:, None] + np.arange(-100, 0)]
    histories[:, -1] += 20
    paths = learn(log[:900]).simulate(histories, 1)[:, :, 1, 0]
    assert np.abs(np.median(paths, axis=1) - wave[ends]).max() < 2


def test_a_fall_is_no_spike_where_the_spikes_rise():
    log = 50.0 * (np.arange(900) % 300 > 250) + ar(900, 0, 0.7, 0.2)
    log[20:240:20] += 60
    falling = learn(log).forecast(1, log[:601])
    assert "ends_in_spike" not in codes(falling) and falling.quantile(0.5)[1, 0] < 10


def test_a_spell_of_large_noise_has_no_spikes_but_those_that_stand_out_from_it():
    sizes = 0.03 + np.exp(-np.abs(np.arange(1500) - 500) / 100)
    sizes[:500] = 0.03
    for seed in range(5):
        log = lfilter([1], [1, -1.6, 0.85], sizes * np.random.default_rng(seed).normal(size=1500))
        log[[200, 700]] += 2, 30
        found = find_spikes(Readings.of_runs(log[:, None], np.zeros(1500, int)))
        assert np.flatnonzero(found).tolist() == [200, 700]
