import itertools

import numpy as np
import pytest
from sklearn.gaussian_process import kernels as sk

from gpssm_core.checks import InputError
from gpssm_core.gp.conditioning import condition
from gpssm_core.kernels import KERNELS, SquaredExponential, Stationary
from gpssm_core.kernels.base import Points

LENGTHS = [0.7, 1.9]
PEERS = {
    "se": ((0.7, 1.5), 2.25 * sk.RBF(0.7)),
    "se_ard": ((LENGTHS, 1.5), 2.25 * sk.RBF(LENGTHS)),
    "matern32": ((LENGTHS, 1.5), 2.25 * sk.Matern(LENGTHS, nu=1.5)),
    "matern52": ((LENGTHS, 1.5), 2.25 * sk.Matern(LENGTHS, nu=2.5)),
    "linear": ((0.7,), sk.DotProduct(0.7)),
    "polynomial": ((0.7, 4), sk.DotProduct(0.7) ** 4),
}
STATIONARY = [name for name, kind in KERNELS.items() if issubclass(kind, Stationary)]
A, B = np.random.default_rng(0).standard_normal((2, 7, 2))


@pytest.mark.parametrize("name", KERNELS)
def test_values_and_gradient_match_scikit_learn(name):
    arguments, peer = PEERS[name]
    kernel, weights = KERNELS[name](*arguments), np.arange(7.0) - 2
    assert kernel.label and kernel.formula and kernel.meaning
    np.testing.assert_allclose(kernel(A, B), peer(A, B), rtol=1e-12)
    np.testing.assert_allclose(kernel.diagonal(A), peer.diag(A), rtol=1e-12)
    rises = [(peer(A + step, B) - peer(A - step, B)) @ weights for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(kernel.gradient(A, B, weights).T, np.divide(rises, 2e-6), atol=1e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_shape_derivatives_match_scikit_learn(name):
    arguments, peer = PEERS[name]
    expected = peer(A, eval_gradient=True)[1][:, :, int(name in STATIONARY) :]
    expected = np.dstack([peer(A), expected])
    for precision, error in ((np.float64, 1e-10), (np.float32, 1e-6 * np.abs(expected).max())):
        found = KERNELS[name](*arguments).gram(Points(A), expected.shape[2] - 1, precision)
        np.testing.assert_allclose(np.dstack([d.copy() for d in found]), expected, atol=error)


@pytest.mark.parametrize("name", STATIONARY)
def test_derivative_covariances_match_finite_differences(name):
    kernel, step = KERNELS[name](0.8, 1.5), 1e-7
    a, b = np.array([[-1.0], [0.3], [2.0]]), np.array([0.3, 0.5, -4.0])
    np.testing.assert_allclose(kernel.derivative(a, b, 0, 0), kernel(a, b[:, None]))
    top = int(min(kernel.smoothness, 4))
    for i, j in itertools.product(range(top), range(top + 1)):
        exact = kernel.derivative(a, b, i + 1, j)
        rise = kernel.derivative(a + step, b, i, j) - kernel.derivative(a - step, b, i, j)
        np.testing.assert_allclose(exact, rise / (2 * step), atol=1e-5 * np.abs(exact).max())
        np.testing.assert_allclose(exact, kernel.derivative(b, a, j, i + 1))


@pytest.mark.parametrize(("name", "order"), [("matern32", 2), ("matern52", 3)])
def test_a_rough_kernel_refuses_a_derivative_it_lacks(name, order):
    with pytest.raises(InputError, match="smoother"):
        KERNELS[name]().derivative(0.0, 1.0, 0, order)


def mixed_gram(kernel, u):
    """Of the values at u, then the slopes."""
    return np.block([[kernel.derivative(u[:, None], u, i, j) for j in (0, 1)] for i in (0, 1)])


def test_conditioning_on_mixed_observations_matches_the_textbook():
    gram, y = mixed_gram(SquaredExponential(0.4, 2), np.arange(4.0)), np.cos(np.arange(8.0))
    noise = np.array([0, 0.1, 0, 0.3, 0, 0, 2, 0])
    inverse, conditioned = np.linalg.inv(gram + np.diag(noise)), condition(gram, y, noise)
    np.testing.assert_allclose(conditioned.mean(gram), gram @ inverse @ y, atol=1e-10)
    expected = gram - gram @ inverse @ gram
    np.testing.assert_allclose(conditioned.covariance(gram, gram), expected, atol=1e-10)
    np.testing.assert_allclose(
        conditioned.variance(gram, gram.diagonal()), expected.diagonal(), atol=1e-10
    )
