"""Readings that a faulty sensor made are set aside, and shocks that the system felt are kept."""

import numpy as np
import pytest
from scipy.signal import lfilter

from gpssm_core import learn
from gpssm_core.learning.hidden.readings import Readings
from gpssm_core.learning.hidden.spikes import find_spikes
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
