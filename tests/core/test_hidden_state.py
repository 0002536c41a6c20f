"""The parts of the hidden-state fit, each against something independent."""

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from gpssm_core import SYSTEMS
from gpssm_core.learning.hidden.chain import Chain
from gpssm_core.learning.hidden.features import Averaged, States
from gpssm_core.learning.hidden.fitting import Fit
from gpssm_core.learning.hidden.grid import Grid
from gpssm_core.learning.hidden.pilot import free_line
from gpssm_core.learning.hidden.readings import Readings


def first_fit(log, lags=1, bends=True, runs=None):
    values, n = (log - np.nanmean(log, axis=0)) / np.nanstd(log, axis=0), log.shape[1]
    lines = [free_line(n * lags)] * n
    return Fit.first(Readings.of_runs(values, runs), lines, np.full(n, np.nan), bends)


def cycle(rows):
    log = SYSTEMS["vdp"].adjusted(eps=1.0, noise_sd=0.05).logged_run(rows, 0.2)[1]
    log[np.random.default_rng(0).random(log.shape) < 0.1] = np.nan
    return log


@pytest.mark.parametrize(("n", "lags"), [(1, 1), (1, 3), (3, 1), (2, 2)])
def test_the_banded_chain_is_the_dense_gaussian(n, lags):
    rng, rows = np.random.default_rng(0), 23
    slope, roots = 0.4 * rng.normal(size=(rows, n, n * lags)), rng.normal(size=(rows, n, n))
    slope[:lags] = 0
    noise = roots @ roots.mT + np.eye(n)
    y, b = rng.normal(size=(2, rows, n))
    trust = rng.uniform(0.5, 4, y.shape) * (rng.random(y.shape) > 0.3)
    chain = Chain(y, trust, slope, b, np.linalg.inv(noise), np.linalg.slogdet(noise)[1].sum())
    D = np.eye(y.size).reshape(rows, n, rows, n)
    for t in range(lags, rows):
        D[t, :, t - lags : t] = -slope[t].reshape(n, lags, n)[:, ::-1]
    spread, seen = np.linalg.inv(D.reshape(y.size, -1)), trust.ravel() > 0
    mean, cov = spread @ b.ravel(), spread @ block_diag(*noise) @ spread.T
    read = cov[np.ix_(seen, seen)] + np.diag(1 / trust.ravel()[seen])
    gain = cov[:, seen] @ np.linalg.inv(read)
    density = multivariate_normal(mean[seen], read).logpdf(y.ravel()[seen])
    assert chain.log_likelihood == pytest.approx(density)
    np.testing.assert_allclose(chain.mean.ravel(), mean + gain @ (y.ravel() - mean)[seen])
    window = np.arange(y.size).reshape(rows, n)[15 - np.arange(lags + 1)].ravel()
    expected = (cov - gain @ cov[seen])[np.ix_(window, window)]
    np.testing.assert_allclose(chain.window[15], expected, atol=1e-10)
    paths = np.array([chain.sample(rng)[15] for _ in range(3000)])
    np.testing.assert_allclose(paths.var(axis=0), expected.diagonal()[:n], rtol=0.1)


def test_averaged_features_match_quadrature():
    account = first_fit(cycle(300)).account
    centre, root = np.array([[0.3, -0.8]]), np.array([[0.3, 0.0], [0.2, 0.25]])
    nodes, weights = hermegauss(24)
    normal = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    weights = np.outer(weights, weights).ravel() / weights.sum() ** 2
    values = account.maps[1].mean(centre + normal @ root.T)
    states = States(centre, (root @ root.T)[None], np.empty((1, 0)))
    value, slope = Averaged(account.priors[1], states).line_of(account.maps[1])
    assert value[0] == pytest.approx(weights @ values)
    # Stein's lemma.
    np.testing.assert_allclose(slope[0] @ root, (weights * values) @ normal, atol=1e-7)


@pytest.mark.parametrize("lags", [1, 2])
def test_the_gradient_is_that_of_the_likelihood(lags):
    fit = first_fit(cycle(200), lags, runs=np.arange(200) // 70).settled(rounds=1)
    rng, size = np.random.default_rng(1), len(fit.account.parameters)
    account = fit.account.moved(0.02 * rng.normal(size=size))
    for step in 1e-6 * rng.normal(size=(4, size)):
        above, below = (fit.around.at(account.moved(s)).log_posterior for s in (step, -step))
        assert (above - below) / 2 == pytest.approx(
            fit.around.at(account).gradient @ step, rel=1e-4
        )


def test_the_grid_and_the_filter_give_the_exact_answer_for_a_straight_map():
    log = SYSTEMS["double_well"].adjusted(tilt=0.3).logged_run(400, 0.15, x0=1.3)[1]
    log[[7, 8, 120]] = np.nan
    fit = first_fit(log, bends=False, runs=np.arange(400) // 250).settled()
    account = fit.account.moved(np.array([0.02, 0.05, 0.2, -0.1]))
    points = np.linspace(-9, 9, 200)
    grid = Grid(fit.around, points, np.full(200, points[1] - points[0]))
    exact, gridded = fit.around.at(account), grid.at(account)
    assert gridded.log_posterior == pytest.approx(exact.log_posterior, abs=0.01)
    np.testing.assert_allclose(gridded.gradient, exact.gradient, atol=0.02)
    np.testing.assert_allclose(gridded.path, exact.path, atol=1e-3)
    filtered = Fit(fit.around, account, fit.free).filtered
    np.testing.assert_allclose(filtered.expected, gridded.expected, atol=1e-3)
    np.testing.assert_allclose(filtered.variance, gridded.variance, rtol=2e-3)
