import re
from functools import partial
from itertools import accumulate

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

from gpssm_core.checks import InputError
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.holdout import check_holdout
from gpssm_core.data.transitions import load_transitions
from gpssm_core.dynamics import KnownMap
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


@pytest.mark.parametrize(("shared", "coupling"), [(0.9, -0.5), (0.9, 0.0), (0.0, -0.5)])
def test_shared_noise_is_reported_where_it_changes_the_spread(shared, coupling):
    slope, noise = np.array([[0.8, coupling], [0, 0.7]]), np.array([[1, shared], [shared, 1]])
    kicks = np.random.default_rng(0).multivariate_normal([0, 0], noise, 3000)
    rows = (f"{a},{b}\n" for a, b in accumulate(kicks, lambda x, kick: slope @ x + kick))
    data = load_transitions(("a,b\n" + "".join(rows)).encode())
    check = check_holdout(data, partial(GPSSM.fit, kernel="linear"))
    apart, together = (solve_discrete_lyapunov(slope, q)[0, 0] for q in (np.eye(2), noise))
    claim = re.search(r"spread of a may be (\d+)% too wide", check.verdict)
    assert (int(claim[1]) if claim else 0) == pytest.approx(
        100 * (np.sqrt(apart / together) - 1), abs=4
    )
    assert check.trusted == (claim is None)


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
