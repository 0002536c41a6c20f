from functools import partial
from itertools import accumulate

import numpy as np
import pytest
from scipy.signal import lfilter

from gpssm_core import learn
from gpssm_core.checks import InputError
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.holdout import check_holdout
from gpssm_core.data.transitions import load_transitions
from gpssm_core.dynamics import GaussianNoise, KnownMap
from gpssm_core.model import GPSSM
from tests.cases import ar_series, iterate


def logged(series, **options):
    return load_transitions(("x\n" + "\n".join(map(repr, series.tolist()))).encode(), **options)


def known(step, sd):
    return lambda X, Y: KnownMap(step, sd, [-1, 1])


def test_scores_match_the_closed_form_of_an_autoregression():
    check = check_holdout(logged(ar_series(count=20_000)), known(lambda x: 0.8 * x, 0.1))
    power = 0.8**check.steps
    variance = 0.01 / (1 - 0.64)
    # 200 starts give each error to 5%, and each coverage to 0.015.
    for score in (check.model, check.linear):
        np.testing.assert_allclose(score.error[:, 0], np.sqrt(variance * (1 - power**2)), rtol=0.15)
        np.testing.assert_allclose(score.coverage, 0.954, atol=0.045)
    no_change = np.sqrt(2 * variance * (1 - power))
    np.testing.assert_allclose(check.no_change.error[:, 0], no_change, rtol=0.15)
    assert check.trusted
    assert "about as well as a linear autoregression and better than “no change”" in check.verdict


def test_the_model_never_sees_the_final_stretch():
    data, seen = logged(ar_series(count=101)), []
    check = check_holdout(data, lambda X, Y: seen.append(Y) or GPSSM.fit(X, Y))
    np.testing.assert_array_equal(seen[0], data.Y[:80])
    assert (check.trained, check.held, len(check.steps)) == (80, 20, 6)


def test_a_nonlinear_map_beats_the_linear_rival():
    check = check_holdout(logged(iterate(lambda x: 3.7 * x * (1 - x), 0.3, 200, 0.002)), horizon=3)
    assert check.trusted
    assert "better than a linear" in check.verdict
    assert check.model.error[0, 0] == pytest.approx(0.002, rel=0.3)


def test_changed_dynamics_are_not_trusted():
    series = ar_series()
    series[160:] *= 4
    check = check_holdout(logged(series))
    assert not check.trusted
    assert "holds only" in check.verdict


def codes(check):
    return [finding.code for finding in check.findings[1:]]


PLAIN = partial(GPSSM.fit, kernel="linear", standardize=False)


@pytest.mark.parametrize(("shared", "modelled"), [(0.9, 0.0), (0.9, 0.9), (0.0, 0.0)])
def test_shared_noise_is_a_fault_only_where_the_model_leaves_it_out(shared, modelled):
    slope, noise = np.array([[0.8, -0.5], [0, 0.7]]), np.array([[1, shared], [shared, 1]])
    kicks = np.random.default_rng(0).multivariate_normal([0, 0], noise, 3000)
    data = load_transitions(np.array([*accumulate(kicks, lambda x, kick: slope @ x + kick)]))
    law = GaussianNoise(np.ones(2), np.array([[1, modelled], [modelled, 1]]))
    check = check_holdout(data, lambda X, Y: KnownMap(lambda x: x @ slope.T, law, [[-9, 9]] * 2))
    assert codes(check) == ["correlation_left_out"] * (shared != modelled)
    assert check.trusted == (shared == modelled)


def unruly(kind, seed, count=1500):
    rng, x = np.random.default_rng(seed), np.zeros(count)
    shocks = rng.standard_t(3, count) if kind == "heavy tails" else rng.standard_normal(count)
    for k in range(1, count):
        x[k] = 0.6 * x[k - 1] + shocks[k] * (1 + (kind == "uneven") * 0.7 * np.tanh(x[k - 1]))
    x += (kind == "seasonal") * 3 * np.sin(np.arange(count) * np.pi / 6)
    return x.round() if kind == "rounded" else x


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("heavy tails", "tail_misjudged"),
        ("uneven", "spread_misjudged"),
        ("seasonal", "residuals_remember"),
    ],
)
def test_a_wrong_model_fails(kind, code):
    for seed in range(5):
        check = check_holdout(logged(unruly(kind, seed)), PLAIN)
        assert not check.trusted and code in codes(check)


@pytest.mark.parametrize("kind", ["plain", "rounded"])
def test_a_right_model_passes(kind):
    assert sum(check_holdout(logged(unruly(kind, seed)), PLAIN).trusted for seed in range(20)) >= 19


def test_two_peaks_are_not_one():
    rng = np.random.default_rng(0)
    series = rng.choice([2.0, 4.3], 400) + 0.3 * rng.standard_normal(400)
    assert "unlike_the_log" in codes(check_holdout(logged(series), PLAIN))


def test_the_linear_rival_picks_its_own_order():
    x = np.random.default_rng(0).standard_normal(3000)
    for k in range(7, len(x)):
        x[k] += 0.3 * x[k - 1] + 0.6 * x[k - 7]
    check = check_holdout(logged(x), PLAIN)
    assert 7 <= check.linear_order <= 10 and "worse than a linear" in check.verdict
    assert check.linear.error[0, 0] == pytest.approx(1, rel=0.15)
    np.testing.assert_allclose(check.linear.coverage, 0.954, atol=0.05)


def test_too_little_is_not_trusted():
    check = check_holdout(logged(ar_series(count=100)), known(lambda x: 0.8 * x, 0.1))
    assert check.verdict.startswith("Too little to be sure") and not check.trusted


def test_forecasts_that_blow_up():
    check = check_holdout(logged(ar_series()), known(lambda x: (x + 9) ** 9, 0.1))
    assert not check.trusted
    assert "blow up" in check.verdict


def test_no_forecast_crosses_a_break():
    rows = "".join(f"{run},{k + 100 * run}\n" for run in range(10) for k in range(13))
    data = load_transitions(f"run,x\n{rows}".encode(), "x")
    check = check_holdout(data, known(lambda x: x + 1, 0.0))
    np.testing.assert_array_equal(check.model.error, 0)
    np.testing.assert_allclose(check.no_change.error[:, 0], [1, 2, 3, 4])


def test_errors_are_in_the_datas_units():
    series = np.exp(ar_series())
    small, large = (check_holdout(logged(k * series, scale="log", lags=2)) for k in (1, 1000))
    np.testing.assert_allclose(large.model.error, 1000 * small.model.error, rtol=1e-3)
    assert small.model.error.shape == (10, 1)


def test_sunspots_need_two_lags():
    example = EXAMPLES["sunspots"]
    one = check_holdout(load_transitions(example.content, scale="sqrt"))
    assert check_holdout(example.load()).model.error[0, 0] < 0.8 * one.model.error[0, 0]


def test_too_few_pairs():
    with pytest.raises(InputError, match=r"9 pairs.*at least 15"):
        check_holdout(logged(ar_series(count=10)))


@pytest.mark.parametrize("kind", ["plain", "heavy tails", "uneven"])
def test_a_learned_model_passes_where_the_plain_one_fails(kind):
    assert sum(check_holdout(learn(unruly(kind, seed))).trusted for seed in range(3)) >= 2


def test_a_learned_model_is_chosen_again_without_the_final_stretch():
    series, seen = np.exp(ar_series(count=501) * 5), []

    def watched(log, **options):
        seen.append(log.series.values)
        return learn(log, **options)

    check = check_holdout(learn(series, lags=1), watched)
    np.testing.assert_array_equal(seen[0][:, 0], series[:401])
    assert check.held == 100 and check.model.error[0, 0] < series.std()


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_seasonal_logs_error_is_in_its_own_units(scale):
    shocks = 0.5 * np.random.default_rng(0).standard_normal(1200)
    x = 100 + 8 * np.sin(np.arange(1200) * np.pi / 6) + lfilter([1], [1, -0.7], shocks)
    check = check_holdout(learn(x, lags=1, scale=scale, season=12, sensor_noise=False))
    assert check.model.error[0, 0] == pytest.approx(shocks[-240:].std(), rel=0.15)
