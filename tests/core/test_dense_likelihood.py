"""Single precision and estimated traces, against scikit-learn's likelihood and gradient."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from gpssm_core.gp.ascent import climb
from gpssm_core.gp.dense_likelihood import DenseLikelihood, Point
from gpssm_core.gp.profile_likelihood import Candidate
from gpssm_core.gp.spectrum import Levels, fixed_levels
from gpssm_core.kernels import Matern52, SquaredExponential

KINDS = {SquaredExponential: sk.RBF, Matern52: lambda length: sk.Matern(length, nu=2.5)}


def problem(kind, sd):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (400, 3))
    y = np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + X[:, 2] + sd * rng.standard_normal(400)
    return DenseLikelihood(lambda shape: kind(np.exp(shape)), X), y, fixed_levels(y, None, None)


def peer_at(kind, candidate, X, y, **options):
    _, signal, ratio = candidate.levels
    kernel = signal * KINDS[kind](np.exp(candidate.shape[0])) + sk.WhiteKernel(signal * ratio)
    return GaussianProcessRegressor(kernel, alpha=0, **options).fit(X, y)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sd", [0.01, 0.2])
def test_a_climb_ends_where_scikit_learn_gains_nothing_more(kind, sd):
    dense, y, fixed = problem(kind, sd)
    start = Candidate(np.zeros(1), Levels(np.nan, 1.0, 0.01))
    found = climb(dense, y, fixed, start, np.array([[-3.0], [5.0]]))
    there = peer_at(kind, found, dense.X, y, optimizer=None).log_marginal_likelihood_value_
    assert there > peer_at(kind, found, dense.X, y).log_marginal_likelihood_value_ - 3e-3


def test_one_inverse_corrects_the_traces_nearby():
    dense, y, fixed = problem(SquaredExponential, 0.2)
    start = Candidate(np.zeros(1), Levels(np.nan, 1.0, 0.01))
    peak = climb(dense, y, fixed, start, np.array([[-3.0], [5.0]]))
    inverses, position = len(dense.known), np.append(peak.shape, np.log(peak.levels.ratio))
    point = Point(dense, y, fixed, position + 0.02, np.ones(2, bool), quick=True)
    peer = peer_at(SquaredExponential, point.candidate, dense.X, y, optimizer=None)
    exact = peer.log_marginal_likelihood(peer.kernel_.theta, eval_gradient=True)[1][1:]
    assert point.gain(point.slopes.gradient - exact, point.slopes.information) < 2e-3
    assert point.rounding and len(dense.known) == inverses
