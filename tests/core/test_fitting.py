"""The search against scikit-learn from many starts, and the fast paths against the exact GP."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from gpssm_core.gp.posterior import dense_posterior
from gpssm_core.gp.search import _vertices
from gpssm_core.gp.sparse import exact_posterior
from gpssm_core.kernels import SquaredExponential
from gpssm_core.model import GPSSM
from gpssm_core.systems import SYSTEMS
from tests.cases import logistic_series, pairs, reference_model

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MAPS = [
    lambda u: np.sin(3 * u),
    lambda u: u + 0.3 * np.sin(6 * u),
    lambda u: np.tanh(3 * u),
    lambda u: u**3 / 9,
]
LENGTHS, SIGNALS = (0.03, 300), (1e-2, 1e4)
PEERS = {
    "se": lambda n: sk.ConstantKernel(1, SIGNALS) * sk.RBF(1, LENGTHS),
    "se_ard": lambda n: sk.ConstantKernel(1, SIGNALS) * sk.RBF(np.ones(n), LENGTHS),
    "matern32": lambda n: sk.ConstantKernel(1, SIGNALS) * sk.Matern(1, LENGTHS, nu=1.5),
    "matern52": lambda n: sk.ConstantKernel(1, SIGNALS) * sk.Matern(1, LENGTHS, nu=2.5),
    "linear": lambda n: sk.DotProduct(1, (1e-3, 1e2)),
    "polynomial": lambda n: sk.DotProduct(1, (1e-3, 1e2)) ** 3,
}


def sample(step, m, n, sd, seed):
    """The other states' next values are shifts, so that only the first costs a fit."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (m, n))
    y = step(X @ 0.4 ** np.arange(n)) + sd * rng.standard_normal(m)
    return X, np.column_stack([y, X[:, :-1]])


def peer_likelihood(kernel, X, Y, restarts):
    peer = GaussianProcessRegressor(kernel, n_restarts_optimizer=restarts, random_state=0)
    return peer.fit(X, Y[:, 0]).log_marginal_likelihood_value_


@pytest.mark.parametrize("kernel", PEERS)
@pytest.mark.parametrize("seed", range(8))
def test_the_search_is_no_worse_than_many_starts(kernel, seed):
    X, Y = sample(MAPS[seed % 4], 40 + 5 * seed, 1 + seed // 4, 0.2 / 1.5**seed, seed)
    peer = peer_likelihood(PEERS[kernel](X.shape[1]) + sk.WhiteKernel(0.1, (1e-5, 10)), X, Y, 4)
    assert GPSSM.fit(X, Y, kernel, False).log_marginal_likelihood[0] > peer - 0.01


@pytest.mark.parametrize(("m", "seed"), [(10, 0), (10, 1), (10, 2), (10, 4), (15, 0), (15, 1)])
def test_the_bend_of_the_cubic_map_survives_in_few_points(m, seed):
    X, Y = SYSTEMS["cubic"].training_set(m, seed)
    peer = peer_likelihood(PEERS["se"](1) + sk.WhiteKernel(1), X, Y, 4)
    assert GPSSM.fit(X, Y, standardize=False).log_marginal_likelihood[0] > peer - 0.01


def test_a_rough_kernel_reaches_the_lengthscale_of_a_straight_line():
    X, Y = sample(lambda u: 0.8 * u, 25, 3, 1e-3, 0)
    found = GPSSM.fit(X, Y, "matern32", False).log_marginal_likelihood[0]
    for length in np.geomspace(1e3, 1e5, 9):
        given = GPSSM.fit(X, Y, "matern32", False, lengthscale=length)
        assert found > given.log_marginal_likelihood[0] - 0.05


@pytest.mark.parametrize("kernel", ["se", "matern52"])
@pytest.mark.parametrize("m", [50, 310])
@pytest.mark.parametrize(
    "fixed", [{}, {"noise_sd": 0.2}, {"signal_sd": 3}, {"lengthscale": 0.7, "noise_sd": 0.2}]
)
def test_given_values_stay_and_the_rest_are_a_maximum(kernel, m, fixed):
    X, Y = sample(MAPS[0], m, 2, 0.1, 0)
    model = GPSSM.fit(X, Y, kernel, False, **fixed)
    values = model.hyperparameters[0]
    assert {key: values[key] for key in fixed} == pytest.approx(fixed)
    for key in values.keys() - fixed.keys():
        for factor in (0.97, 1.03):
            nudged = GPSSM.fit(X, Y, kernel, False, **values | {key: values[key] * factor})
            assert nudged.log_marginal_likelihood[0] < model.log_marginal_likelihood[0] + 1e-3


@pytest.mark.parametrize(("kernel", "m", "rate"), [("se", 200, 25), ("matern52", 900, 120)])
def test_a_fine_ripple_on_a_trend_is_not_taken_for_noise(kernel, m, rate):
    X, Y = sample(lambda u: u / 3 + 0.3 * np.sin(rate * u), m, 1, 0.01, 0)
    assert GPSSM.fit(X, Y, kernel).noise_sd[0] < 0.013


def test_a_jump_prompts_a_look_at_shorter_lengthscales():
    rng = np.random.default_rng(8)
    X = rng.standard_normal(330)
    Y = np.sign(X) + 0.002 * rng.standard_normal(330)
    given = [GPSSM.fit(X, Y, lengthscale=length) for length in np.geomspace(0.01, 0.2, 6)]
    best = max(model.log_marginal_likelihood[0] for model in given)
    assert GPSSM.fit(X, Y).log_marginal_likelihood[0] > best - 0.01


def test_per_axis_lengthscales_find_the_one_state_that_matters():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (100, 5))
    Y = np.column_stack([np.sin(4 * X[:, 2]) + 0.1 * rng.standard_normal(100), X[:, :-1]])
    model = GPSSM.fit(X, Y, "se_ard")
    assert model.noise_sd[0] < 0.13 and np.argmin(model.hyperparameters[0]["lengthscale"]) == 2


def extended_precision(X, y, lengthscale, noise, x):
    """Mean, variance and log likelihood at signal sd 1, by elimination in long doubles."""

    def k(a, b):
        return np.exp(-(((a.astype(np.longdouble)[:, None] - b) / lengthscale) ** 2).sum(2) / 2)

    gram, right = k(X, X) + np.longdouble(noise) * np.eye(len(X)), np.column_stack([k(X, x), y])
    for i in range(len(X)):
        column = gram[i:, i] / np.sqrt(gram[i, i])
        gram[i + 1 :, i + 1 :] -= np.outer(column[1:], column[1:])
        right[i] /= column[0]
        right[i + 1 :] -= np.outer(column[1:], right[i])
    cross, white = right[:, :-1], right[:, -1]
    likelihood = -(white @ white + np.log(2 * np.pi * gram.diagonal()).sum()) / 2
    return white @ cross, 1 - (cross**2).sum(axis=0), likelihood


needs_long_double = pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="no long double")


@needs_long_double
@pytest.mark.parametrize("solver", [exact_posterior, dense_posterior])
@pytest.mark.parametrize(("n", "lengthscale"), [(1, 2.0), (2, 6.0)])
@pytest.mark.parametrize(
    ("noise", "error"), [(1e-2, 1e-3), (1e-7, 1e-3), (1e-9, 1e-3), (1e-11, 2e-2)]
)
def test_posteriors_are_exact_near_and_far_at_tiny_noise(solver, n, lengthscale, noise, error):
    X, Y = sample(lambda u: np.sin(u / lengthscale), 200, n, noise**0.5, 0)
    x = np.random.default_rng(1).standard_normal((100, n)) * np.geomspace(0.5, 40, 100)[:, None]
    gp = solver(SquaredExponential([lengthscale] * n), X, Y[:, 0], np.full(200, noise))
    mean, variance, likelihood = extended_precision(X, Y[:, 0], lengthscale, noise, x)
    assert (len(gp.basis) < 100) == (solver is exact_posterior)
    assert (np.abs(gp.predict(x)[0] - mean) < error * np.sqrt(variance)).all()
    assert np.abs(gp.predict(x)[1] / variance - 1).max() < error
    assert abs(gp.log_marginal_likelihood - likelihood) < error
    np.testing.assert_allclose(noise * gp.h, Y[:, 0] - gp.mean(X), atol=error * noise**0.5)


@needs_long_double
@pytest.mark.parametrize("noise", [1e-8, 1e-10])
def test_tiny_variances_of_the_logistic_map_are_positive_and_right(noise):
    (X, Y), x = pairs(logistic_series(3.8)), np.linspace(-1, 2, 400)[:, None]
    model = GPSSM.fit(X, Y, "se", False, lengthscale=1, signal_sd=10**0.5, noise_sd=noise**0.5)
    expected = 10 * extended_precision(X, Y[:, 0], 1.0, noise / 10, x)[1].astype(float)
    assert model.notes == ()
    np.testing.assert_allclose(model.predict(x)[1][:, 0], expected, rtol=0.01)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_bulk_predictions_equal_those_made_a_few_at_a_time(n):
    length = [0.4, 4, 8][n - 1]
    gp = GPSSM.fit(*sample(MAPS[3], 400, n, 0.1, 0), "se", False, lengthscale=length).gps[0]
    x = np.random.default_rng(0).uniform(-5, 5, (3000, n))
    mean, variance = np.hstack([gp.predict(rows) for rows in np.split(x, 30)])
    assert gp._series is not None
    assert (np.abs(gp.predict(x)[0] - mean) < 1e-4 * np.sqrt(variance)).all()
    np.testing.assert_allclose(gp.predict(x)[1], variance, rtol=1e-4)


def test_the_fast_path_keeps_the_papers_h():
    model = reference_model("van_der_pol")
    for gp, y in zip(model.gps, model.Y.T, strict=True):
        h = np.linalg.solve(gp.kernel(model.X, model.X) + 1e-4 * np.eye(441), y)
        assert len(gp.basis) < 100
        np.testing.assert_allclose(gp.h, h, atol=1e-5 * np.abs(h).max())
        assert gp.y_dot_h == pytest.approx(y @ h, rel=1e-6)


@pytest.mark.parametrize("kernel", ["se", "matern32"])
def test_inducing_points_agree_with_the_exact_gp(kernel):
    X, Y = sample(MAPS[2], 2100, 1, 0.1, 0)
    model = GPSSM.fit(X, Y, kernel, False, lengthscale=1, signal_sd=1, noise_sd=0.1)
    exact, x = (
        dense_posterior(model.gps[0].kernel, X, Y[:, 0], 0.01),
        np.linspace(-6, 6, 99)[:, None],
    )
    (mean, variance), expected = model.gps[0].predict(x), exact.predict(x)
    assert "inducing-point" in model.notes[0] and len(model.gps[0].basis) <= 800
    assert (np.abs(mean - expected[0]) < 0.02 * np.sqrt(variance)).all()
    np.testing.assert_allclose(variance, expected[1], rtol=0.01)
    assert model.log_marginal_likelihood[0] == pytest.approx(exact.log_marginal_likelihood, abs=0.1)


def test_every_pair_of_a_long_log_counts():
    X, Y = sample(np.sin, 200_000, 1, 0.3, 0)
    model, x = GPSSM.fit(X, Y), np.linspace(-2.9, 2.9, 50)[:, None]
    mean, variance = model.predict(x)
    assert model.noise_sd[0] == pytest.approx((Y - np.sin(X)).std(), rel=2e-4)
    assert (np.abs(mean - np.sin(x)) < 4 * np.sqrt(variance)).all() and variance.max() < 0.004**2


def test_noise_that_a_sample_cannot_see_is_still_found():
    X, Y = sample(lambda u: np.sin(7 * u), 420, 2, 0.05, 0)
    model = GPSSM.fit(X, Y, "matern52", False)
    given = GPSSM.fit(X, Y, "matern52", False, noise_sd=0.05)
    assert model.log_marginal_likelihood[0] > given.log_marginal_likelihood[0] - 0.01


def test_a_given_tiny_noise_is_honoured_even_on_pure_noise():
    X, Y = np.linspace(0, 3, 40), np.random.default_rng(1).standard_normal(40)
    model = GPSSM.fit(X, Y, noise_sd=1e-4)
    np.testing.assert_allclose(model.predict(X)[0][:, 0], Y, atol=1e-3)


def test_a_flat_likelihood_too_large_to_refine_has_no_vertex():
    assert _vertices([0.0, 1.0, 2.0], [-1e40] * 3) == []


@pytest.mark.parametrize(("system", "m"), [("vdp", 60), ("vdp", 500), ("cubic", 500)])
def test_pairs_that_lead_out_of_their_range_keep_the_plain_fit(system, m):
    X, Y = SYSTEMS[system].training_set(m, 1, "random")
    plain = GPSSM.fit(X, Y, mean="constant", noise="gaussian")
    np.testing.assert_array_equal(GPSSM.fit(X, Y).predict_mean(X), plain.predict_mean(X))


def test_a_rough_map_of_many_points_ends_on_scikit_learn_s_peak():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (450, 2))
    y = np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1]) + 0.05 * rng.standard_normal(450)
    ours = GPSSM.fit(X, np.c_[y, X[:, 0]], standardize=False).log_marginal_likelihood[0]
    peer = GaussianProcessRegressor(1.0 * sk.RBF(0.6) + sk.WhiteKernel(0.003)).fit(X, y)
    assert ours == pytest.approx(peer.log_marginal_likelihood_value_, abs=2e-3)


@pytest.mark.parametrize("seed", [6, 7, 9, 18])
def test_a_lengthscale_per_axis_finds_a_fine_map_among_scattered_outliers(seed):
    """Cases that need the look at close points. Others can still be missed, as the docs say."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, (500, 3))
    Y = np.sin(8 * X) * np.cos(2 * np.roll(X, 1, axis=1)) + 0.02 * rng.standard_normal(X.shape)
    assert GPSSM.fit(X, Y, "se_ard", mean="constant", noise="gaussian").noise_sd.max() < 0.05
