import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from gpssm_core.checks import InputError
from gpssm_core.findings import find
from gpssm_core.findings import source as say
from gpssm_core.source import LOSSES, SOURCE_KERNELS, infer_source
from tests.cases import reference

U = np.linspace(0, 3, 31)
MIXED = [(0.0, 0, 1.0), (0.0, 1, 0.0), (1.1, 0, 0.3, 0.1), (2.0, 0, -0.5), (2.6, 1, 0.4, 0.2)]
POINTWISE = {
    "squared": lambda error: error**2,
    "absolute": np.abs,
    "pinball": lambda error: np.maximum(-0.8 * error, 0.2 * error),
    "linex": lambda error: np.exp(-0.4 * error) + 0.4 * error - 1,
}


def mixed(u=U, conditions=MIXED, **options):
    return infer_source(["u", "1"], conditions, u, 0.8, 1.5, **options)


def readings(count, sd, seed=0):
    """Of y = sin 2u, whose source under y' + u y is `true_source`."""
    rng, places = np.random.default_rng(seed), np.linspace(0, 3, count)
    return [(u, 0, math.sin(2 * u) + sd * rng.standard_normal()) for u in places]


def true_source(u):
    return 2 * np.cos(2 * u) + u * np.sin(2 * u)


@pytest.mark.parametrize("name", ["first_order", "second_order"])
def test_reference(name):
    case = reference("source")
    problem = case[name]
    scales = {key: case[key] for key in ("lengthscale", "signal_sd")}
    result = infer_source(problem["coefficients"], problem["conditions"], case["u"], **scales)
    for key in ("source", "variance", "risk"):
        np.testing.assert_allclose(getattr(result, key), problem[key], rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", SOURCE_KERNELS.values())
def test_derivative_covariances_agree_with_finite_differences(kind):
    kernel, a, b, h = kind(0.7, 1.3), np.array([-1.0, 0.2, 0.3, 0.9]), 0.3, 1e-7
    np.testing.assert_allclose(
        kernel.derivative(a, b, 0, 0), kernel(a[:, None], np.array([[b]]))[:, 0]
    )
    top = int(min(kind.smoothness, 4))
    for i in range(top):
        for j in range(top + 1):
            slope = (kernel.derivative(a + h, b, i, j) - kernel.derivative(a - h, b, i, j)) / (
                2 * h
            )
            close = pytest.approx(slope, abs=1e-6 * np.abs(slope).max())
            assert kernel.derivative(a, b, i + 1, j) == close
            assert kernel.derivative(b, a, j, i + 1) == close


@pytest.mark.parametrize(("kernel", "shape"), [("se", RBF(0.8)), ("matern52", Matern(0.8, nu=2.5))])
def test_agrees_with_differences_of_scikit_learns_posterior(kernel, shape):
    rows, h = np.array(readings(9, 0.1)), 1e-3
    peer = GaussianProcessRegressor(2.25 * shape, alpha=0.01, optimizer=None)
    peer.fit(rows[:, :1], rows[:, 2])
    mean, cov = peer.predict(np.concatenate([U - h, U, U + h])[:, None], return_cov=True)
    operator = np.hstack([-np.eye(len(U)) / (2 * h), np.diag(U), np.eye(len(U)) / (2 * h)])
    result = mixed(conditions=rows, noise_sd=0.1, kernel=kernel)
    np.testing.assert_allclose(result.source, operator @ mean, atol=1e-4)
    np.testing.assert_allclose(result.variance, np.diag(operator @ cov @ operator.T), rtol=1e-3)


@pytest.mark.parametrize(
    "coefficients",
    [["u", "1"], ["4", "0.5*cos(u)", "1 + u/3"], [1, "sin(t)", np.cos, math.sin, "2"]],
)
def test_solving_with_the_bayes_source_returns_the_posterior_mean(coefficients):
    u = np.linspace(0, 3, 601)
    result = infer_source(coefficients, MIXED, u, 0.8, 1.5, prior_mean=0.7)
    source, a = CubicSpline(u, result.source), CubicSpline(u, result.coefficients.T)
    start = [result.solution.derivative(0.0, j)[0].item() for j in range(result.order)]

    def field(t, y):
        return [*y[1:], (source(t) - a(t)[:-1] @ y) / a(t)[-1]]

    solved = solve_ivp(field, (0, 3), start, "DOP853", t_eval=u, rtol=1e-10, atol=1e-10).y[0]
    np.testing.assert_allclose(solved, result.solution.derivative(u)[0], atol=1e-6)
    assert solved[400] == pytest.approx(-0.5, abs=1e-6)


def test_draws_are_paired_and_have_the_posteriors_moments():
    u = np.linspace(0, 3, 301)
    result = infer_source(["4", "0.5", "1"], MIXED, u, 0.8, 1.5)
    derivatives, sources = result.draws(4000, seed=1)
    slopes = np.gradient(derivatives[:20, :2], u, axis=-1)
    np.testing.assert_allclose(slopes[..., 1:-1], derivatives[:20, 1:, 1:-1], atol=0.01)
    np.testing.assert_allclose(derivatives[:, 0, 200], -0.5, atol=1e-5)
    assert np.abs((sources.mean(axis=0) - result.mean) / result.sd).max() < 4 / 4000**0.5
    np.testing.assert_allclose(sources.std(axis=0), result.sd, rtol=0.05)
    np.testing.assert_array_equal(result.draws(3, 5)[1], result.draws(3, 5)[1])


@pytest.mark.parametrize("loss", LOSSES)
def test_monte_carlo_finds_the_same_decision_and_losses(loss):
    result = mixed([0.5, 1.6, 3.0], loss=loss, quantile=0.8, asymmetry=-0.4)
    sources, cost = result.draws(200_000)[1], POINTWISE[loss]
    for j, draws in enumerate(sources.T):
        best = minimize_scalar(lambda q, s=draws: cost(q - s).mean(), bounds=(-10, 10)).x
        assert best == pytest.approx(result.source[j], abs=0.015 * result.sd[j])
    assert cost(result.source - sources).mean(axis=0).sum() == pytest.approx(result.risk, rel=0.015)
    score = result.score("1 - u")
    sampled = cost(1 - result.u - sources).mean(axis=0).sum()
    assert score.expected_loss == pytest.approx(sampled, rel=0.015)
    assert score.regret == pytest.approx(score.expected_loss - result.risk)
    assert result.score(result.source).regret == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("order", "noise_sd"), [(0, 0.0), (0, 0.3), (1, 0.2)])
def test_next_observation_agrees_with_adding_each_in_turn(loss, order, noise_sd):
    u = U[::3] + 0.03
    advice = mixed(u, loss=loss).next_observation(order, noise_sd)
    risks = [mixed(u, [*MIXED, (at, order, 0.0, noise_sd)], loss=loss).risk for at in u]
    np.testing.assert_allclose(advice.risks, risks, rtol=1e-5)
    assert advice.location == u[np.argmin(risks)]


def test_repeating_an_exact_condition_gains_nothing():
    result = mixed(conditions=[(1.0, 0, 2.0)])
    assert result.next_observation().risks[10] == pytest.approx(result.risk)
    assert mixed(conditions=[(1.0, 0, 2.0)] * 2).risk == result.risk


def test_a_known_source_is_recovered_as_observations_grow():
    def error(count):
        result = infer_source(["u", "1"], readings(count, 0.05), U, noise_sd=None)
        return np.sqrt(np.mean((result.source - true_source(U)) ** 2))

    errors = [error(count) for count in (8, 50, 400)]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.05


@pytest.mark.parametrize("count", [12, 60, 200])
def test_dense_exact_conditions_pin_the_source_down(count):
    result = infer_source(["u", "1"], readings(count, 0), U)
    np.testing.assert_allclose(result.source, true_source(U), atol=2e-3)
    assert result.score(true_source).coverage > 0.9
    assert result.noise_sd < 1e-4
    assert infer_source(["u", "1"], readings(count, 0), U, noise_sd=0).warnings == ()


@pytest.mark.parametrize("given", [{}, {"lengthscale": 0.9}, {"signal_sd": 1.0}])
@pytest.mark.parametrize(("count", "sd"), [(40, 0.05), (40, 3e-4), (400, 0.05)])
def test_unstated_noise_and_an_offset_are_found(count, sd, given):
    rows = np.add(readings(count, sd), [0, 0, 300])
    result = infer_source(["u", "1"], rows, U, **given)
    actual = np.std(rows[:, 2] - np.sin(2 * rows[:, 0]))
    assert result.noise_sd == pytest.approx(actual, rel=0.25)
    told = infer_source(["u", "1"], readings(count, sd), U, noise_sd=sd, **given)
    assert np.abs((result.source - 300 * U - told.source) / told.sd).max() < 1
    assert find(result.findings, say.source_noise_learned)


@pytest.mark.parametrize(("count", "repeats"), [(7, 1), (12, 1), (60, 1), (4, 2)])
def test_given_scales_do_not_make_noisy_readings_exact(count, repeats):
    rows = np.repeat(readings(count, 0), repeats, axis=0)
    noises = np.random.default_rng(0).normal(0, [0, 0, 0.05], (30, *rows.shape))
    results = [mixed(conditions=rows + noise) for noise in noises]
    assert all(result.fitted == ("noise_sd",) for result in results)
    assert np.mean([result.score(true_source).coverage for result in results]) > 0.9


@pytest.mark.parametrize("count", [6, 12, 60, 500])
def test_given_scales_keep_clean_conditions_exact(count):
    rows = readings(count, 0)
    assert mixed(conditions=rows).risk == mixed(conditions=rows, noise_sd=0).risk


@pytest.mark.parametrize("stated", [0, 0.01])
def test_an_understated_noise_is_kept_but_doubted(stated):
    result = infer_source(["u", "1"], readings(60, 0.05), U, noise_sd=stated)
    assert result.noise_sd == stated
    assert re.search(rf"noise sd were 0\.0[45]\d*, not {stated},", result.warnings[0])
    assert infer_source(["u", "1"], readings(60, 0.05), U, noise_sd=0.05).warnings == ()


def test_the_band_covers_95_percent_of_prior_draws():
    # Sums of random waves have the kernel's covariance, and derivatives in closed form.
    rng, places, inside = np.random.default_rng(0), np.linspace(0, 3, 7), []
    for _ in range(500):
        rate, phase = rng.standard_normal(300) / 0.8, rng.uniform(0, 2 * np.pi, 300)
        size = 1.5 * np.sqrt(2 / 300) * rng.standard_normal(300)
        seen = np.cos(np.outer(places, rate) + phase) @ size + 0.1 * rng.standard_normal(7)
        angle = np.outer(U, rate) + phase
        source = U * (np.cos(angle) @ size) - np.sin(angle) @ (size * rate)
        result = mixed(conditions=np.c_[places, np.zeros(7), seen], noise_sd=0.1)
        inside.append(result.score(source).coverage)
    assert np.mean(inside) == pytest.approx(0.95, abs=0.012)


@settings(max_examples=12)
@given(
    st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([None, 0.1]), st.sampled_from([20, 60])
)
def test_units_and_offsets_do_not_matter(time_power, power, noise_sd, count):
    tick, unit, rows = 10.0**time_power, 10.0**power, np.array(readings(count, 0.1))
    plain = infer_source([0, 1], rows, U, noise_sd=noise_sd)
    moved = (rows + np.array([1e5, 0, 1e4])) * [tick, 1, unit]
    result = infer_source([0, tick], moved, (U + 1e5) * tick, noise_sd=noise_sd and noise_sd * unit)
    np.testing.assert_allclose(result.source / unit, plain.source, atol=2e-3)
    np.testing.assert_allclose(result.sd / unit, plain.sd, rtol=5e-3)


def test_verdicts():
    one = mixed(conditions=[(1.0, 0, 2.0)])
    assert one.mostly_prior and "mostly the prior" in one.verdict
    many = mixed(conditions=readings(30, 0.05), noise_sd=0.05)
    assert not many.mostly_prior and many.notes == many.warnings == ()
    beyond = mixed(np.linspace(0, 5, 51), readings(30, 0.05), noise_sd=0.05)
    assert re.search(r"still mostly the prior from u = 3\.\d to 5\.", beyond.notes[0])
    assert "too narrow" in mixed(conditions=readings(30, 0.5), noise_sd=0.05).warnings[0]


def test_warns_when_a_fit_has_little_to_go_on():
    noise = [(u, 0, value - math.sin(2 * u)) for u, _, value in readings(40, 1.0, seed=1)]
    assert "look like noise" in infer_source([0, 1], noise, U, noise_sd=1.0).warnings[0]


def test_draws_move_little_when_the_lengthscale_does():
    def drawn(lengthscale):
        return infer_source(["u", "1"], MIXED, U, lengthscale, 1.5).draws(3)[1]

    steps = np.diff([drawn(lengthscale) for lengthscale in np.linspace(0.7, 0.8, 21)], axis=0)
    assert np.abs(steps).max() < 0.03 * np.abs(drawn(0.7)).max()


def test_no_conditions_give_the_prior():
    result = pickle.loads(pickle.dumps(mixed(conditions=[])))
    np.testing.assert_allclose(result.variance, 1.5**2 * (U**2 + 1 / 0.8**2))
    assert "prior alone" in result.verdict
    assert result.next_observation().risk < result.risk
    assert result.draws(2)[1].shape == (2, len(U))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conditions": [(1, 0, 2), (2, 0, 1), (1, 0, 3)]}, "Conditions 1 and 3 contradict"),
        ({"conditions": [(1, 0, 2), (1 + 1e-9, 0, 3)]}, "y(1) = 2 and y(1.000000001) = 3"),
        ({"conditions": readings(60, 0.05), "noise_sd": 0}, "Give them a noise sd"),
        ({"conditions": [(1, 0)]}, "Condition 1 is (1, 0)"),
        ({"conditions": (1, 0, 2)}, "Condition 1 is 1"),
        ({"conditions": [(1, 0.5, 2)]}, "derivative order is 0.5"),
        ({"conditions": [(1, 0, np.nan)]}, "value is nan"),
        ({"conditions": [(1, 0, 2, -1)]}, "noise sd is -1"),
        ({"conditions": [(1, 0, 2)] * 21_001}, "limit is 21,000"),
        ({"conditions": [(1, 2, 0)], "kernel": "matern32"}, "a condition needs y′′"),
        ({"coefficients": [1, 0, 1], "kernel": "matern32"}, "too rough"),
        ({"coefficients": [1, 0, 0, 1], "kernel": "matern52"}, "order 3 needs y′′′. Choose se."),
        ({"coefficients": [1] * 6}, "up to order 4"),
        ({"coefficients": "u"}, "Give a list"),
        ({"coefficients": [0, "0*u"]}, "all zero"),
        ({"coefficients": ["1/u", "1"]}, 'of y "1/u" is infinite at u = 0'),
        ({"coefficients": ["exp(200*u)", "1"]}, "at u = 3"),
        ({"coefficients": [1, lambda u: np.sqrt(1 - u)]}, "of y′ is undefined at u = 1.1"),
        ({"lengthscale": None}, "at least 3 conditions, not 1"),
        ({"signal_sd": None, "conditions": [(u, 0, 0.1) for u in U]}, "never vary"),
        ({"noise_sd": "some"}, "noise_sd is some"),
        ({"lengthscale": 0}, "lengthscale is 0"),
        ({"u": []}, "u has shape (0,)"),
        ({"kernel": "linear"}, "Choose one of: se"),
        ({"loss": "hinge"}, "Choose one of: squared"),
        ({"quantile": 1}, "quantile is 1"),
        ({"asymmetry": 0, "loss": "linex"}, "asymmetry is 0"),
    ],
)
def test_refusals_name_the_cause(change, message):
    problem = {"coefficients": ["u", "1"], "conditions": [(1, 0, 2)], "u": U}
    with pytest.raises(InputError, match=re.escape(message)):
        infer_source(**problem | {"lengthscale": 0.8, "signal_sd": 1.5} | change)


@pytest.mark.parametrize("bad", [(2, True, 1), (2, 0.5, 1), (2, 0, "1"), (2, 0, None), (2, 5, 1)])
def test_one_bad_row_among_plain_ones_is_named(bad):
    with pytest.raises(InputError, match="Condition 2"):
        infer_source([1, 1], [(1, 0, 1.0), bad, (3, 0, 1.0)], [0, 1], 1, 1)
