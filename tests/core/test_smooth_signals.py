"""Signals that hardly fade, read by a sensor, against statsmodels' autoregression."""

import numpy as np
import pytest

from benchmarks.accuracy.forecasts import LEVELS, autoregression, pinball
from gpssm_core import learn
from tests.core.test_learn import ar


@pytest.mark.parametrize(
    ("periods", "read", "most"),
    [
        ((27.4, 43.2), np.round, 1.1),
        ((31.5, 41.3), np.round, 1.1),
        ((16.5, 43.4), lambda x: x + ar(len(x), 0, 0.0, 0.03), 1.1),
        ((31.4, 48.4), lambda x: np.minimum(x + ar(len(x), 0, 0.0, 0.35), 22.4), 0.8),
    ],
    ids=["rounded", "rounded and touching zero", "a fine sensor", "clipped"],
)
def test_a_sum_of_waves_is_forecast_as_well_as_by_an_autoregression(periods, read, most):
    log = read(14 + 7 * np.sin(2 * np.pi * np.arange(900)[:, None] / periods + [1, 2]).sum(axis=1))
    origins = np.arange(500, 890, 5)[:, None]
    histories, seen = log[origins + np.arange(-400, 0)], log[origins + np.arange(10)]
    paths = learn(log[:500]).simulate(histories, 10, 600)[:, :, 1:, 0]
    ours = pinball(np.quantile(paths, LEVELS, axis=1), seen)
    assert ours < most * pinball(autoregression(log[:500], histories), seen)


def test_a_switch_is_forecast_to_be_on_as_often_as_it_is():
    log = (ar(1500, 0, 0.9) > 1) * 1.0
    paths = learn(log, recent=True).simulate(log[None], 200, 600)[0, :, 100:, 0]
    assert paths.mean() == pytest.approx(log.mean(), abs=0.08)


def test_a_history_within_one_turn_of_a_cycle_is_forecast_by_its_lags():
    waves = np.sin(2 * np.pi * np.arange(700)[:, None] / [44.8, 29.9] + [1, 2]).sum(axis=1)
    log, origins = 7 * waves + ar(700, 0, 0.0, 0.03), np.arange(500, 690, 5)[:, None]
    histories, seen = log[origins + np.arange(-24, 0)], log[origins + np.arange(10)]
    paths = learn(log[:500]).simulate(histories, 10, 600)[:, :, 1:, 0]
    ours = pinball(np.quantile(paths, LEVELS, axis=1), seen)
    assert ours < 1.1 * pinball(autoregression(log[:500], histories), seen)
