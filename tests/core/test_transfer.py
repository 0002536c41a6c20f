from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from gpssm_core.dynamics import KnownMap
from gpssm_core.transfer import (
    AbsorbingChain,
    FactoredOperator,
    Grid,
    discretise,
    gauss_panels,
    stationary_classes,
    survey,
    trapezoid,
)


def birth_and_death(up, down):
    return np.diag(up, 1) + np.diag(down, -1)


@given(st.integers(0, 10**6), st.integers(2, 250))
def test_every_stationary_mass_keeps_its_digits(seed, size):
    up, down = 10.0 ** np.random.default_rng(seed).uniform(-6, -0.4, (2, size - 1))
    exact = np.concatenate([[1], np.cumprod(up / down)])
    (mass,) = stationary_classes(birth_and_death(up, down))
    np.testing.assert_allclose(mass, exact / exact.sum(), rtol=1e-9)


def test_closed_classes_are_kept_apart():
    matrix = np.array([[0, 1, 0, 0], [0.5, 0.5, 0, 0], [0.2, 0, 0, 0.8], [0, 0, 0, 1]])
    classes = sorted(stationary_classes(matrix).tolist())
    np.testing.assert_allclose(classes, [[0, 0, 0, 1], [1 / 3, 2 / 3, 0, 0]])


def test_astronomical_exit_time_matches_exact_arithmetic():
    size, up, down = 150, Fraction(1, 50), Fraction(1, 2)
    climb = total = 1 / up
    for _ in range(size - 1):
        climb = (1 + down * climb) / up
        total += climb
    matrix = birth_and_death(np.full(size - 1, float(up)), np.full(size - 1, float(down)))
    lost = np.append(np.zeros(size - 1), float(up))
    assert total > 1e200
    assert AbsorbingChain(matrix, lost).solve(np.ones(size))[0] == pytest.approx(total, rel=1e-9)


def test_absorbing_solves_match_lapack():
    rng = np.random.default_rng(0)
    rows = rng.dirichlet(np.ones(201), 200)
    matrix, vector = rows[:, 1:], rng.random(200)
    chain, inverse = AbsorbingChain(matrix, rows[:, 0]), np.linalg.inv(np.eye(200) - matrix)
    np.testing.assert_allclose(chain.solve(vector), inverse @ vector, rtol=1e-10)
    np.testing.assert_allclose(chain.occupation(vector), vector @ inverse, rtol=1e-10)


def test_no_way_out_takes_for_ever():
    matrix = np.array([[1.0, 0, 0], [0.5, 0, 0], [0, 0, 0.5]])
    times = AbsorbingChain(matrix, np.array([0, 0.5, 0.5])).solve(np.ones(3))
    np.testing.assert_allclose(times, [np.inf, np.inf, 2])


def test_matrix_is_weight_times_density():
    system = KnownMap(np.sin, 0.2, [-2, 2])
    grid = Grid.of([gauss_panels(survey(system, np.array([[-1.0, 1.5]]), True).edges(), 14)])
    chain, x = discretise(system, grid, True), grid.nodes[:, 0]
    expected = grid.weights * norm.pdf(x, np.sin(x)[:, None], 0.2)
    np.testing.assert_allclose(chain.matrix(), expected, rtol=1e-7)
    tails = norm.cdf(-1, np.sin(x), 0.2) + norm.sf(1.5, np.sin(x), 0.2)
    np.testing.assert_allclose(chain.lost, tails, rtol=1e-12)


@pytest.mark.parametrize(
    ("n", "q", "shifts"), [(1, 400, {}), (2, 40, {}), (3, 11, {}), (3, 11, {1: 0, 2: 1})]
)
def test_factored_operator_matches_the_matrix(n, q, shifts):
    def step(x):
        return np.column_stack([np.sin(2 * x.sum(axis=1)), x[:, :-1]])

    rng = np.random.default_rng(n)
    system = KnownMap(step, [0 if i in shifts else 3 / q for i in range(n)], [[-1, 1]] * n, shifts)
    grid = Grid.of([trapezoid(-1, 1, q)] * n, rng.random((q + 1,) * n) < 0.8)
    chain = discretise(system, grid, True)
    operator, matrix, vector = FactoredOperator(chain), chain.matrix(), rng.random(len(grid.active))
    np.testing.assert_allclose(operator.push(vector), vector @ matrix, atol=1e-12)
    np.testing.assert_allclose(operator.pull(vector), matrix @ vector, atol=1e-12)
    np.testing.assert_allclose(operator.lost + matrix.sum(axis=1), 1, atol=1e-12)
