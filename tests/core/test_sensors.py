"""`learn` through a noisy sensor, against the true system."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm
from statsmodels.tsa.statespace.sarimax import SARIMAX

from gpssm_core import SYSTEMS, KnownMap, exit_time, learn, propagate, solve_equilibrium
from gpssm_core.checks import InputError
from gpssm_core.data.holdout import check_holdout
from gpssm_core.learning.hidden import fitting
from gpssm_core.progress import watching
from gpssm_core.stability import first_exit
from gpssm_core.stability.intervals import credible_exit


def states(seed, rows=2500, slopes=(0.9,), sd=0.3):
    shocks = np.random.default_rng(seed).normal(0, sd, rows)
    return lfilter([1], np.r_[1, np.negative(slopes)], shocks)


def read(x, sd=0.5, seed=99):
    return x + np.multiply(sd, np.random.default_rng(seed).standard_normal(np.shape(x)))


def codes(model):
    return {finding.code for finding in model.findings}


@pytest.fixture(scope="module")
def log():
    return read(states(0))


@pytest.fixture(scope="module")
def model(log):
    return learn(log)


@pytest.fixture(scope="module")
def kalman(log):
    return SARIMAX(log, order=(1, 0, 0), trend="c", measurement_error=True).fit(
        disp=False, cov_type="approx"
    )


def test_a_linear_system_has_kalmans_parameters_and_their_errors(model, kalman):
    line = model.linear_form()
    found = np.r_[line.intercept[0], line.slope[0, 0], model.sensor_sd**2, model.noise_sd**2]
    assert (np.abs(found - kalman.params) < 0.2 * kalman.bse).all()
    draws = [(d.jacobian(0.0).item(), d.noise.sd[0] ** 2) for d in model.draw_functions(600)]
    cov = kalman.cov_params()[np.ix_([1, 3], [1, 3])]
    np.testing.assert_allclose(np.cov(np.transpose(draws)), cov, rtol=0.2)


def test_it_has_kalmans_smoothed_states_and_forecasts(model, kalman, log):
    low, high = model.smoothed.band(0.9)
    np.testing.assert_allclose(model.smoothed.state[9:, 0], kalman.smoothed_state[0, 9:], atol=0.01)
    sd = np.sqrt(kalman.smoothed_state_cov[0, 0, 9:])
    np.testing.assert_allclose((high - low)[9:, 0], 2 * norm.ppf(0.95) * sd, rtol=0.02)
    for history, known in ((None, kalman), (np.r_[log[:700], np.nan], None)):
        ahead = (known or kalman.apply(history)).get_forecast(5)
        tube = model.forecast(5, history, samples=20_000)
        np.testing.assert_allclose(tube.mean[1:, 0], ahead.predicted_mean, atol=0.025)
        np.testing.assert_allclose(tube.sd[1:, 0], ahead.se_mean, rtol=0.025)
    assert model.forecast(1).mean[0, 0] == log[-1]
    paths = model.simulate(log[None, -60:], 1, samples=20_000)
    assert paths[0, :, 1, 0].std() == pytest.approx(kalman.get_forecast(1).se_mean[0], rel=0.025)


def test_the_equilibrium_is_of_the_state_and_its_readings_of_the_log(model, log):
    eq = solve_equilibrium(model)
    assert eq.sd[0] == pytest.approx(states(0).std(), rel=0.04)
    assert eq.readings.sd[0] == pytest.approx(log.std(), rel=0.02)
    exact = norm(eq.mean[0], np.hypot(eq.sd[0], model.sensor_sd[0]))
    assert eq.readings.probability(2.0) == pytest.approx(exact.sf(2.0), rel=1e-3)
    assert eq.readings.sample(40_000).std() == pytest.approx(exact.std(), rel=0.02)
    clean = solve_equilibrium(learn(states(0)))
    assert clean.readings is clean


def test_the_exit_time_is_the_true_states(model, log):
    task = 0.0, -1.5, 1.5
    truth = exit_time(KnownMap(lambda x: 0.9 * x, 0.3, [-3, 3]), *task)
    interval = credible_exit(model, *task, draws=60).steps
    assert truth / 1.5 < exit_time(model, *task) < 1.5 * truth
    assert interval.low < truth < interval.high
    assert exit_time(learn(log, sensor_noise=False, lags=1), *task) < truth / 3


def test_the_model_survives_pickling_and_passes_its_checks(model, log):
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.smoothed.state, model.smoothed.state)
    assert check_holdout(model).trusted
    np.testing.assert_allclose(learn(log, **model.settings).noise_sd, model.noise_sd, rtol=0.01)


def test_the_kink_map_is_found_where_the_plain_fit_flattens_it():
    kink, errors = SYSTEMS["kink"], []
    for seed in (3, 4, 5):
        x, log = kink.logged_run(600, 0.4, seed)
        models = learn(log, lags=1), learn(log, lags=1, sensor_noise=False)
        errors.append([(m.predict_mean(x) - kink.dynamics.predict_mean(x)) ** 2 for m in models])
    hidden, plain = np.mean(errors, axis=(0, 2, 3))
    assert hidden < plain / 8


def test_both_noises_of_a_cycle_with_readings_missing():
    truth, log = SYSTEMS["vdp"].adjusted(eps=1.0, noise_sd=0.03).logged_run(1500, 0.15)
    log[np.random.default_rng(0).random(log.shape) < 0.1] = np.nan
    model = learn(log)
    np.testing.assert_allclose(model.sensor_sd, 0.15, rtol=0.08)
    np.testing.assert_allclose(model.noise_sd, 0.03, rtol=0.3)
    low, high = model.smoothed.band(0.9)
    assert 0.85 < ((low < truth) & (truth < high)).mean() < 0.95


def test_one_noisy_sensor_among_exact_ones_in_several_runs():
    x = np.column_stack([states(seed, 3000) for seed in (1, 2, 3)])
    frame = pd.DataFrame(read(x, [0, 0.5, 0]), columns=["a", "b", "c"])
    order = np.random.default_rng(0).permutation(30)
    runs = pd.concat([frame[100 * k : 100 * k + 100].assign(run=i) for i, k in enumerate(order)])
    model = learn(runs)
    np.testing.assert_allclose(model.sensor_sd, [0, 0.5, 0], rtol=0.08)
    np.testing.assert_allclose(model.noise_sd, 0.3, rtol=0.12)


def test_eight_states():
    rng = np.random.default_rng(0)
    slope, x = 0.9 * np.linalg.qr(rng.normal(size=(8, 8)))[0], [np.zeros(8)]
    for shock in rng.normal(0, 0.3, (1000, 8)):
        x.append(slope @ x[-1] + shock)
    model = learn(read(x, 0.4), kernel="linear")
    np.testing.assert_allclose(model.sensor_sd, 0.4, rtol=0.15)
    np.testing.assert_allclose(model.jacobian(np.zeros(8))[0], slope, atol=0.1)


def test_two_lags_on_the_log_scale():
    x = states(4, slopes=(1.5, -0.75), sd=0.1)
    model = learn(50 * np.exp(read(x, 0.2)))
    assert (model.lags, model.settings["scale"]) == (2, "log")
    np.testing.assert_allclose([model.noise_sd[0], model.sensor_sd[0]], [0.1, 0.2], rtol=0.12)
    readings = solve_equilibrium(model).readings
    assert readings.mean[0] == pytest.approx(50 * np.exp((x.var() + 0.04) / 2 + x.mean()), rel=0.02)


def test_an_even_sensor_on_a_positive_state_keeps_the_linear_scale():
    x = [0.3]
    for _ in range(300):
        x.append(3.8 * x[-1] * (1 - x[-1]))
    model = learn(read(x, 0.02))
    assert model.settings["scale"] == "linear"
    assert model.sensor_sd[0] == pytest.approx(0.02, rel=0.15)


def test_heavy_tails_of_the_process_are_found_behind_the_sensor():
    x = lfilter([1], [1, -0.9], 0.2 * np.random.default_rng(5).standard_t(3, 5000))
    model = learn(read(x, 0.3), sensor_noise=0.3)
    beyond = model.noise.at(np.zeros((1, 1))).escape(np.array([-1.2]), np.array([1.2]))
    assert beyond[0] == pytest.approx(0.0093, rel=0.4)  # A Gaussian would give 0.0005.


def test_uneven_process_noise_is_found_behind_the_sensor():
    x = [0.0]
    for shock in np.random.default_rng(6).standard_normal(3000):
        x.append(0.9 * x[-1] + (0.35 + 0.15 * np.tanh(x[-1])) * shock)
    model = learn(read(x, 0.4))
    sds = model.noise.at(np.array([[-0.7], [1.0]])).sd[:, 0]
    np.testing.assert_allclose(sds, 0.35 + 0.15 * np.tanh([-0.7, 1.0]), rtol=0.2)
    assert model.sensor_sd[0] == pytest.approx(0.4, rel=0.1)


@pytest.mark.parametrize("slopes", [(0.9,), (0.5, 0.3), (1.5, -0.75)])
def test_no_sensor_is_invented(slopes):
    for seed in range(4):
        model = learn(states(seed, 2000, slopes))
        assert not model.sensor_sd.any()
        assert model.settings["sensor_noise"] is False


@pytest.mark.parametrize("seed", range(3))
def test_a_yearly_peak_in_a_short_undated_log_is_no_sensor_noise(seed):
    rng, month = np.random.default_rng(seed), np.arange(96)
    pattern = 0.3 * (month % 12 == 11) + 0.06 * rng.standard_normal(12)[month % 12]
    log = pattern + np.cumsum(0.01 + 0.015 * rng.standard_normal(96))
    model = learn(log[:84])
    assert not model.sensor_sd.any()
    assert model.forecast(12).mean[1:, 0] == pytest.approx(log[84:], abs=0.15)


def test_a_sensor_in_doubt_does_not_widen_the_tube_of_function_draws():
    log = read(states(9, 1500, (0.7,)), 0.3)
    model = learn(log)
    assert "sensor_possible" in codes(model)
    tube = propagate(model, log[-10:].reshape(-1, 1), 30, "functions", samples=4000)
    assert tube.sd[-10:].mean() == pytest.approx(log.std(), rel=0.04)


def test_where_the_log_cannot_tell_the_interval_holds_both_accounts():
    log, task = read(states(9, 1500, (0.7,)), 0.3), (0.0, -1.0, 1.0)
    model = learn(log)
    assert "sensor_possible" in codes(model)
    assert "cannot tell" in first_exit(model, *task).summary
    assert "cannot tell" in solve_equilibrium(model).summary
    interval = credible_exit(model, *task, draws=20).steps
    for account in (False, 0.3):
        assert interval.low < exit_time(learn(log, sensor_noise=account), *task) < interval.high


def test_rows_that_are_absent_are_bridged_like_empty_ones(log):
    frame = pd.DataFrame({"time": 0.5 * np.arange(len(log)), "y": log})
    lost = np.random.default_rng(1).random(len(log)) < 0.2
    lost[[0, -1]] = False
    absent, empty = learn(frame[~lost]), learn(np.where(lost, np.nan, log))
    np.testing.assert_allclose(absent.smoothed.readings.time, frame["time"])
    np.testing.assert_allclose(absent.smoothed.state, empty.smoothed.state, atol=1e-6)
    assert absent.sensor_sd[0] == pytest.approx(0.5, rel=0.06)


def test_columns_that_are_never_read_together():
    log = np.column_stack([states(1, 1000), states(2, 1000, (0.8,))])
    log[::2, 0] = log[1::2, 1] = np.nan
    model = learn(log)
    np.testing.assert_allclose(model.jacobian([0, 0])[0], np.diag([0.9, 0.8]), atol=0.06)
    np.testing.assert_allclose(model.noise_sd, 0.3, rtol=0.1)


def test_a_stated_sd_is_used_as_given(log):
    model = learn(10 + log, sensor_noise=0.45)
    assert model.sensor_sd[0] == pytest.approx(0.45)
    assert model.choices["sensor_noise"].reason.code == "fixed_by_user"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor_noise": True}, "Give 'auto', False"),
        ({"sensor_noise": -1}, "zero or more"),
        ({"sensor_noise": [1, 2]}, "one for each of 1"),
        ({"sensor_noise": {"z": 1}}, "not a state"),
        ({"sensor_noise": 3}, "sd of only"),
    ],
)
def test_bad_settings_are_refused(log, options, message):
    with pytest.raises(InputError, match=message):
        learn(log[:200], **options)


def test_a_fit_that_does_not_converge_is_not_passed_off(log, monkeypatch):
    monkeypatch.setattr(fitting, "CONVERGED", -1.0)
    model = learn(log)
    assert not model.sensor_sd.any()
    assert "did not converge" in solve_equilibrium(model).summary
    with pytest.raises(InputError, match="did not converge"):
        learn(log, sensor_noise=0.5)


def test_a_rounded_seasonal_log_is_learned_even_if_no_hidden_state_converges(monkeypatch):
    monkeypatch.setattr(fitting, "CONVERGED", -1.0)
    log = np.round(20 + 3 * np.sin(np.arange(300) * np.pi / 6) + 2 * states(0, 300))
    model = learn(log, season=12)
    assert not model.sensor_sd.any()
    assert solve_equilibrium(model).sd[0] == pytest.approx(log.std(), rel=0.1)


def test_the_fit_can_be_cancelled(log):
    def cancel(activity, fraction):
        if "hidden state" in activity:
            raise KeyboardInterrupt

    with watching(cancel), pytest.raises(KeyboardInterrupt):
        learn(log)


def test_a_logged_run_has_the_stated_noises_and_starts_again_after_an_escape():
    system = SYSTEMS["kink"]
    x, y = system.logged_run(3000, 0.3, seed=1)
    assert (y - x).std() == pytest.approx(0.3, rel=0.05)
    assert (x[1:] - system.dynamics.predict_mean(x[:-1])).std() == pytest.approx(0.05, rel=0.05)
    np.testing.assert_array_equal(system.logged_run(100, 0.0, seed=1)[1], x[:100])
    x = SYSTEMS["cubic"].logged_run(20_000)[0][:, 0]
    assert set(x[np.flatnonzero(np.isnan(x[:-1])) + 1]) == {3.0}


@pytest.mark.parametrize(
    "options", [{"kernel": "matern32"}, {"kernel": "polynomial"}, {"lengthscale": 2.0}]
)
def test_a_map_of_the_users_form_is_of_the_true_state_too(model, log, options):
    own, task = learn(log, **options), (0.0, -1.5, 1.5)
    assert own.sensor_sd == pytest.approx(model.sensor_sd, rel=0.02)
    assert exit_time(own, *task) == pytest.approx(exit_time(model, *task), rel=0.1)
    draws = own.draw_functions(4)
    assert all(abs(draw.predict_mean(1.0).item() - 0.9) < 0.1 for draw in draws)


def test_a_full_circle_says_that_no_sensor_was_looked_for():
    log = read(np.cumsum(3 + states(0, 300, (0,), 2)), 5) % 360
    assert "sensor_untested" in codes(learn(log, scale="angle"))
    with pytest.raises(InputError, match="all the way round"):
        learn(log, scale="angle", sensor_noise=5)


@pytest.mark.parametrize("kind", ["uneven", "rounded"])
def test_an_odd_sensor_is_not_taken_for_odd_process_noise(kind):
    x = states(2)
    model = learn(np.round(read(x, 0.3)) if kind == "rounded" else read(x, 0.4 + 0.2 * np.tanh(x)))
    assert model.settings["noise"] == "gaussian"
    assert model.noise_sd[0] == pytest.approx(0.3, rel=0.12)
    assert kind == "uneven" or check_holdout(model).trusted


def test_rounding_alone_is_no_sensor_and_a_pile_says_that_it_was_not_tested():
    assert not learn(np.round(states(3))).sensor_sd.any()
    assert "sensor_untested" in codes(learn(np.maximum(states(3, 500), 0)))


def test_a_slow_state_settles_where_its_log_is():
    log = read(states(2, 200, (0.98,), 0.2), 0.8)
    eq = solve_equilibrium(learn(log, sensor_noise=0.8, kernel="linear")).readings
    assert abs(eq.mean[0] - log.mean()) < 0.01 * log.std()
    assert eq.sd[0] < 1.1 * log.std()


def test_a_right_hidden_state_is_not_said_to_be_unlike_its_log():
    rng, x = np.random.default_rng(0), np.ones(3000)
    for k in range(1, len(x)):
        x[k] = x[k - 1] + 0.3 * (x[k - 1] - x[k - 1] ** 3) + 0.25 * rng.standard_normal()
    model = learn(x + 0.4 * rng.standard_normal(len(x)))
    assert model.sensor_sd.any()
    assert "unlike_the_log" not in {one.code for one in solve_equilibrium(model).findings}


@pytest.mark.parametrize("seed", [0, 2])
def test_skewed_pushes_keep_their_size_behind_a_sensor(seed):
    rng = np.random.default_rng(seed)
    x = lfilter([1], [1, -0.9], rng.exponential(size=2000) - 1)
    model = learn(x + rng.standard_normal(len(x)))
    assert "mixture" in model.settings["noise"]
    assert model.sensor_sd[0] == pytest.approx(1, rel=0.1)
    assert model.noise_sd[0] == pytest.approx(1, rel=0.1)
    assert solve_equilibrium(model).sd[0] == pytest.approx(x.std(), rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_readings_with_two_peaks_are_not_put_down_to_a_gaussian_sensor(seed):
    # Each row is at one of two levels, and the chance of the upper one wanders slowly.
    rng = np.random.default_rng(seed)
    high = rng.random(1500) < norm.cdf(states(seed + 50, 1500, (0.96,), 0.12))
    x = 4.0 * high + rng.normal(0, 0.4, len(high))
    assert solve_equilibrium(learn(x)).probability(1.3, 2.7) < 0.02
