"""Logs that are quiet for long and then leap. Their forecasts stay within what can happen."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from gpssm_core import learn, solve_equilibrium
from tests.core.test_learn import ar


@pytest.mark.parametrize("seed", range(5))
def test_counts_that_are_mostly_zero_get_no_wild_forecast(seed):
    def counts(rows, seed):
        season = 2.2 * np.cos(2 * np.pi * np.arange(rows) / 12)
        return np.round(np.exp(season - 2.2 + ar(rows, seed, 0.3, 1.15)))

    log, truth = counts(528, seed), counts(12_000, 99).reshape(-1, 12)
    paths = learn(log).simulate(log[None], 12, 1000)[0, :, 1:, 0]
    high, true_high = (np.quantile(each, 0.95, axis=0).max() for each in (paths, truth))
    assert true_high / 3 < high < 3 * true_high


@pytest.mark.parametrize("seed", range(6))
def test_a_river_in_flood_gets_no_wild_forecast(seed):
    rng = np.random.default_rng(seed)
    rain = 10 * (ar(400, seed, 0.6, 0.8) > 1.7) * rng.exponential(size=400) ** 1.5
    flow = (1 + lfilter([0.6, 0.4], [1, -0.7], rain)) * np.exp(0.003 * rng.normal(size=400))
    histories = flow[np.arange(100, 400, 5)[:, None] + np.arange(-100, 0)]
    both = learn(flow[:300], recent=True)
    off = replace(both.choices["recent"], value=False)
    for model in (both, replace(both, choices=both.choices | {"recent": off})):
        paths = model.simulate(histories, 10, 300)
        assert np.quantile(paths, 0.95, axis=1).max() < 10 * flow.max()


@pytest.mark.parametrize("seed", [0, 8, 9])
def test_a_machine_that_is_on_gets_no_further_leap_from_the_recent_map(seed):
    rng = np.random.default_rng(seed)
    on = np.repeat(np.arange(60) % 2, rng.geometric([0.02, 0.1] * 30))[:700]
    load = 2 + 50 * on + (0.2 + 0.8 * on) * rng.normal(size=700)
    histories = load[np.flatnonzero(on[200:])[::5, None] + np.arange(1, 201)]
    paths = learn(load, recent=True).simulate(histories, 10, 300)
    assert np.median(np.quantile(paths, 0.95, axis=1).max(axis=1)) < 1.5 * load.max()


@pytest.mark.parametrize("seed", range(3))
def test_one_burst_in_a_log_stands_for_a_system_that_bursts_that_often(seed):
    sizes = 0.03 + np.r_[np.zeros(200), np.exp(-np.arange(400) / 50)]
    slopes = [1, -1.6, 0.85]
    log = lfilter([1], slopes, sizes * np.random.default_rng(seed).normal(size=600))
    true_sd = np.sqrt(np.mean(sizes**2) * np.sum(lfilter([1], slopes, np.eye(600)[0]) ** 2))
    assert 1 / 1.5 < solve_equilibrium(learn(log)).sd[0] / true_sd < 1.5
