"""Forecasts against the law that the true system gives to the same steps."""

import pickle

import numpy as np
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
    paths = model.simulate(log[None], 1000, 1000)
    # At worst a random walk with a drift, which grows by under an sd of the noise in a step.
    assert np.abs(paths).max() < 1000 * model.noise_sd.item()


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


def test_a_history_that_the_scale_cannot_hold_is_refused_by_its_name():
    with pytest.raises(InputError, match="history has -1 for column 1"):
        learn(np.exp(ar(200)), scale="log").forecast(3, [-1.0])
