"""Histories with readings that the scale chosen on the log cannot hold."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from gpssm_core import InputError, learn
from tests.core.test_learn import ar


def codes(result):
    return {finding.code for finding in result.findings}


@pytest.fixture(scope="module")
def flow():
    log = np.exp(0.5 * ar(400))
    model = learn(log)
    assert model.settings["scale"] == "log"
    return log, model


def test_a_zero_under_a_logarithm_is_the_least_logged_value(flow):
    log, model = flow
    tube, same = (model.forecast(5, np.append(log, last)) for last in (0, log.min()))
    assert (tube.mean == same.mean).all()
    assert codes(tube) - codes(same) == {"end_of_scale"}


def test_a_share_that_reaches_its_whole_stays_within_it():
    log = 100 * expit(1.5 + ar(600))
    model = learn(log)
    assert model.settings["scale"] == "logit"
    paths = model.simulate([np.append(log, 100)], 5)[0, :, 1:]
    assert paths.max() <= 100 and np.median(paths[:, 0]) > 97


def test_a_history_beyond_the_scale_is_forecast_on_a_linear_one(flow):
    log, model = flow
    history = np.append(log, [0.1, -0.5, -1.0])
    tube = model.forecast(5, history)
    assert tube.mean == pytest.approx(learn(log, scale="linear").forecast(5, history).mean)
    assert tube.mean[0, 0] == pytest.approx(-1) and "scale_refuted" in codes(tube)
    assert (pickle.loads(pickle.dumps(model)).forecast(5, history).mean == tube.mean).all()


def test_only_the_histories_that_refute_the_scale_leave_it(flow):
    log, model = flow
    histories = np.array([log[:50], np.append(log[:49], -1), log[50:100]])
    paths = model.simulate(histories, 5)[..., 0]
    assert paths[:, 0, 0] == pytest.approx(histories[:, -1])
    assert paths[[0, 2]].min() > 0 > paths[1, :, 1].min()


def test_an_old_fault_off_the_scale_is_missing_for_a_hidden_state_too():
    log = np.exp(0.3 * ar(800, 1, 0.95) + 0.5 * np.random.default_rng(2).standard_normal(800))
    model, history = learn(log), log[-40:].copy()
    assert model.settings["scale"] == "log" and model.sensor_sd.any()
    tubes = [model.forecast(3, np.where(np.arange(40) == 30, x, history)) for x in (-999, np.nan)]
    assert (tubes[0].mean == tubes[1].mean).all()


def test_a_seasonal_model_keeps_its_date_on_the_linear_scale():
    values = np.exp(np.sin(np.arange(240) * np.pi / 6) + ar(240, 0, 0.5, 0.3))
    log = pd.DataFrame({"x": values}, pd.date_range("2000", periods=240, freq="MS"))
    model, history = learn(log), log[:200].copy()
    history.iloc[-1] = -0.2
    tube = model.forecast(12, history)
    assert "scale_refuted" in codes(tube)
    assert tube.mean == pytest.approx(learn(log, scale="linear").forecast(12, history).mean)


def test_a_scale_that_was_asked_for_refuses_the_history_by_its_name():
    with pytest.raises(InputError, match="history has -1 for column 1"):
        learn(np.exp(ar(200)), scale="log").forecast(3, [-1.0])
