"""Plants learned from logs and pairs, against the systems that made them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benchmarks.accuracy.plants import arx_error, made_up_log
from gpssm_core import (
    GPSSM,
    SYSTEMS,
    InputError,
    analyze_stability,
    learn,
    load_transitions,
    solve_equilibrium,
)
from gpssm_core.control.sweeps import gain_sweep, static_curve
from gpssm_core.data.holdout import check_holdout
from gpssm_core.equilibrium.bands import credible_band
from gpssm_core.stability import Box, reach_agreement, reach_probability, simulate_second_moment


def driven(step, rows=400, held=3, sensor=0.0, seed=0):
    """`step(y, u, k)` is y[k]."""
    rng = np.random.default_rng(seed)
    u, y = np.repeat(rng.uniform(-1, 1, rows), held)[:rows], np.zeros(rows)
    for k in range(6, rows):
        y[k] = step(y, u, k) + 0.02 * rng.standard_normal() * (not sensor)
    return pd.DataFrame({"u": u, "y": y + sensor * rng.standard_normal(rows)})


def steered(dither, rows=3000):
    noise, extra = np.random.default_rng(1).standard_normal((2, rows)) * [[0.1], [dither]]
    x = np.zeros(rows)
    for k in range(rows - 1):
        x[k + 1] = 1.15 * x[k] + (extra[k] - 0.6 * x[k]) + noise[k]
    return pd.DataFrame({"x": x, "u": extra - 0.6 * x})


@cache
def unstable():
    return learn(steered(0.2), inputs="u")


@cache
def hammerstein():
    log = driven(lambda y, u, k: 1.2 * y[k - 1] - 0.5 * y[k - 2] + u[k - 1] ** 2, 500, sensor=0.1)
    return log, learn(log[:300], inputs="u")


@pytest.mark.parametrize("delay", [-1, 0, 4])
def test_the_dead_time_is_found_and_forecasts_keep_it(delay):
    log = driven(lambda y, u, k: 0.7 * y[k - 1] + u[k - 1 - delay], 240)
    model = learn(log[:200], inputs="u", kernel="auto" if delay > 0 else "linear")
    assert (model.settings["dead_time"], model.lags, model.inputs) == ((delay,), 1, ("u",))
    tube = model.forecast(40, inputs=log[200:])
    assert tube.mean[0, 0] == pytest.approx(log.y[199])

    def expected(start):
        forcing = log.u.to_numpy()[start - 1 - delay : 239 - delay]
        return pytest.approx(
            lfilter([1], [1, -0.7], forcing, zi=[0.7 * log.y[start - 1]])[0], abs=0.04
        )

    assert tube.mean[1:, 0] == expected(200)
    for history in (log[:220], log[:220].to_numpy()):
        later = model.forecast(20, history, log.u[220:])
        assert later.mean[1:, 0] == expected(220)
    assert learn(log[:200], inputs="u", **model.settings).settings == model.settings


def test_gaps_and_an_input_that_does_nothing_leave_the_dead_time_alone():
    log, rng = driven(lambda y, u, k: 0.7 * y[k - 1] + u[k - 3]), np.random.default_rng(2)
    log["idle"] = np.repeat(rng.uniform(-1, 1, 100), 4)
    # The first rows do not follow the map.
    for table in (log[6:], log.mask(rng.random(log.shape) < 0.02)[6:]):
        model = learn(table, "y", ["u", "idle"], kernel="linear")
        assert model.settings["dead_time"] == (2, 0)
        assert model.predict_mean(1.0, [0.5, 0])[0, 0] == pytest.approx(1.2, abs=0.02)


def test_a_free_run_gets_down_to_the_sensors_noise():
    log, model = hammerstein()
    tube, y = model.forecast(200, inputs=log[300:], samples=200), log.y[300:]
    low, high = (edge[1:, 0] for edge in tube.band())
    assert np.sqrt(np.mean((tube.mean[1:, 0] - y) ** 2)) < 0.125
    assert np.mean((low < y) & (y < high)) > 0.9 and np.mean(high - low) < 0.7
    assert model.sensor_sd[0] == pytest.approx(0.1, rel=0.25)


def test_the_static_curve_and_the_bound_of_a_bent_plant():
    model = hammerstein()[1]
    curve = static_curve(model, setpoints=np.linspace(-0.8, 0.8, 9))
    assert curve.states[:, 0] == pytest.approx(curve.setpoints**2 / 0.3, abs=0.12)
    loop = model.under("clip(0.5 - 0.1*y, -1, 1)")
    moments = simulate_second_moment(loop, 30.0, 200, samples=20)
    assert moments[100:].max() < analyze_stability(loop).sharp_bound < np.inf
    assert "is set to 3" in model.under(3).notes[0]


def test_the_holdout_runs_freely_against_arx():
    check = check_holdout(hammerstein()[1])
    assert check.trusted and check.held == 60
    assert check.errors["model"] < 0.3 * check.errors["ARX"]


@pytest.mark.parametrize("gain", [0.4, 0.8, 1.3])
def test_a_log_under_feedback_gives_the_sd_under_another(gain):
    found = solve_equilibrium(unstable().under(f"-{gain}*x"))
    assert found.sd[0] == pytest.approx(0.1 / (1 - (1.15 - gain) ** 2) ** 0.5, rel=0.05)
    assert not found.findings


def test_the_verdicts_are_those_of_the_whole_loop():
    model = unstable()
    for rule in (0, "-0.1*x", "-2.4*x", "clip(-0.6*x, -0.3, 0.3)"):
        assert not solve_equilibrium(model.under(rule)).exists
        assert analyze_stability(model.under(rule)).mean_square_bounded is False
    loop = model.under("-0.6*x")
    assert analyze_stability(loop).limit == pytest.approx(0.01 / (1 - 0.55**2), rel=0.1)
    assert gain_sweep(loop).stable_between == pytest.approx((0.15 / 0.6, 2.15 / 0.6), abs=0.06)
    band = credible_band(loop, solve_equilibrium(loop), draws=20, level=0.9)
    assert 0 < (band.sd.high - band.sd.low)[0] < 0.02


def test_the_linearisation_is_as_unsure_as_least_squares():
    log, line = steered(0.2), unstable().linearise(draws=1000)
    table = log.to_numpy()[:-1]
    sds = 0.1 * np.sqrt(np.linalg.inv(table.T @ table).diagonal())
    assert [line.A_sd[0, 0], line.B_sd[0, 0]] == pytest.approx(sds, rel=0.1)
    assert (np.abs([line.A[0, 0] - 1.15, line.B[0, 0] - 1]) < 3 * sds).all()
    assert line.lqr().stable_share == 1


@pytest.mark.parametrize(("dither", "warned"), [(0, True), (0.003, True), (0.2, False)])
def test_too_little_excitation_is_said(dither, warned):
    log = steered(dither, 400)
    pairs = GPSSM.fit(log.x[:-1], log.x[1:], "linear", inputs=log[["u"]][:-1])
    for model in (learn(log, inputs="u", kernel="linear"), pairs):
        assert any(one.code == "too_little_excitation" for one in model.findings) == warned


def test_a_pendulum_learned_from_pairs_is_safe_where_the_true_one_is():
    system, rule = SYSTEMS["pendulum"], ("-4*angle - 3*speed", 1)
    X, Y, U = system.driven_training_set()
    loop = GPSSM.fit(X, Y, inputs=U, space=system.space).under(*rule)
    starts, target = [[0.3, 0], [0.8, -0.7], [0.8, 0], [-0.4, -0.6]], Box(-0.1, 0.1)
    for dynamics in (loop, system.plant.under(*rule)):
        assert reach_probability(dynamics, starts, target) == pytest.approx([1, 1, 0, 0], abs=0.02)
    assert (reach_agreement(loop, starts, target, draws=10) == 1).all()


def test_missing_and_idle_inputs_are_named():
    log, model = hammerstein()
    for inputs in (None, log[:5], log[["y"]], [np.nan] * 10):
        with pytest.raises(InputError, match="'u'"):
            model.forecast(10, inputs=inputs)
    with pytest.raises(InputError, match="'valve' never varies"):
        learn(log.assign(valve=2.0), inputs=["u", "valve"])
    with pytest.raises(InputError, match=r"input\(s\) u"):
        solve_equilibrium(model)


def test_columns_that_are_set_from_outside_are_proposed():
    rng = np.random.default_rng(0)
    wander = np.sin(np.arange(400) / 9) + 0.01 * rng.standard_normal(400)
    table = pd.DataFrame(
        {
            "level": wander,
            "coarse": np.round(6 * np.sin(np.arange(400) / 60)),
            "heater": np.repeat(rng.choice([10.0, 35, 60, 90], 20), 20),
            "u": rng.standard_normal(400),
        }
    )
    assert load_transitions(table, inputs="auto").series.input_names == ("heater", "u")
    assert "like an input: 'heater'" in load_transitions(table).account.notes[0]
    wind = table.rename(columns={"level": "v"})[["u", "v"]]
    assert load_transitions(wind, inputs="auto").states == ("u", "v")


def test_slow_tanks_run_better_than_arx_and_their_sensor_does_not_spoil_that():
    log = made_up_log("tanks", np.random.default_rng([4, 77]))
    tube = learn(log[:500], "y", "u").forecast(500, inputs=log[500:], samples=50)
    assert np.sqrt(np.mean((tube.mean[1:, 0] - log["y"][500:]) ** 2)) < 0.7 * arx_error(log)
