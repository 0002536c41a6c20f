import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from gpssm_core import learn
from gpssm_core.dynamics import KnownMap
from gpssm_core.dynamics.simulation import sample_step
from gpssm_core.kernels import KERNELS, Stationary
from gpssm_core.model import GPSSM
from gpssm_core.stability import (
    analyze_stability,
    drift_map,
    lyapunov_drift,
    second_moment_bounds,
    simulate_second_moment,
)
from gpssm_core.stability.envelope import envelope
from gpssm_core.systems import SYSTEMS
from tests.cases import ar_series, iterate, pairs, reference, reference_model

STATIONARY = [key for key, kernel in KERNELS.items() if issubclass(kernel, Stationary)]


def one_step_moment(model, x, centre, noise=True):
    mean, variance = model.predict(x)
    variance = variance + noise * model.noise_sd**2
    return ((mean - centre) ** 2 + variance).sum(axis=1)


def searched_supremum(model, centre, noise=True):
    """Independent of the branch and bound: states at many scales, then a simplex search."""
    rng = np.random.default_rng(0)
    spread = np.ptp(model.X, axis=0)
    jumps = rng.standard_normal((3000, model.n_states)) * 10 ** rng.uniform(-2, 2.5, (3000, 1))
    x = model.X[rng.integers(len(model.X), size=3000)] + spread * jumps
    best = x[one_step_moment(model, x, centre, noise).argmax()]
    found = minimize(
        lambda u: -np.log(one_step_moment(model, best + u * spread, centre, noise)[0]),
        np.zeros(model.n_states),
        method="Nelder-Mead",
        options={"initial_simplex": 0.05 * np.eye(model.n_states + 1)[:, 1:], "maxfev": 150},
    )
    return np.exp(-found.fun)


def random_model(seed, n, kernel, standardize):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rng.integers(4, 40), n)) + rng.normal(size=n)
    Y = (
        2 * np.sin(X @ rng.normal(size=(n, n)))
        + rng.normal(size=n)
        + 0.1 * rng.normal(size=X.shape)
    )
    fixed = {
        "lengthscale": 10 ** rng.uniform(-1, 1, n),
        "signal_sd": 10 ** rng.uniform(-0.5, 1, n),
        "noise_sd": 10 ** rng.uniform(-1.5, 0, n),
    }
    return GPSSM.fit(X, Y, kernel, standardize, **fixed)


@pytest.mark.parametrize("name", ["cubic", "cubic_leaky", "van_der_pol"])
def test_bounds_meet_the_reference(name):
    case, model = reference(name), reference_model(name)
    quiet, noisy = analyze_stability(model, noise=False), analyze_stability(model)
    assert quiet.mean_square_bounded is True
    assert quiet.theorem_bound == pytest.approx(case["theorem_bound_without_noise"], rel=1e-3)
    assert 1 <= quiet.sharp_bound / case["supremum_without_noise"] <= 1.05
    assert quiet.sharp_bound < quiet.rkhs_bound < quiet.theorem_bound
    assert noisy.sharp_bound - quiet.sharp_bound == pytest.approx((model.noise_sd**2).sum())
    assert noisy.recurrent_sets["sharp"].radius ** 2 == pytest.approx(noisy.sharp_bound)


def test_the_rkhs_bound_is_its_formula():
    model = reference_model("cubic")
    gram = 4.21**2 * np.exp(-((model.X - model.X.T) ** 2) / (2 * 3.59**2)) + np.eye(20)
    expected = 4.21**2 * model.Y[:, 0] @ np.linalg.solve(gram, model.Y[:, 0]) + 1
    assert analyze_stability(model).rkhs_bound == pytest.approx(expected)


@pytest.mark.parametrize("kernel", STATIONARY)
@given(st.integers(0, 10**6), st.sampled_from([1, 2]), st.booleans(), st.booleans())
def test_nothing_exceeds_a_bound_and_the_sharp_one_is_close(kernel, seed, n, standardize, noise):
    model = random_model(seed, n, kernel, standardize)
    s = second_moment_bounds(model, noise)
    assert searched_supremum(model, s.centre, noise) <= s.sharp_bound <= 1.05 * s.largest_found
    assert s.sharp_bound <= min(s.rkhs_bound, s.theorem_bound)
    # 400 samples of a square have a standard error of at most 7%.
    simulated = simulate_second_moment(model, model.X, 10, noise, samples=400, seed=seed)
    assert simulated[1:].mean() <= 1.1 * s.sharp_bound


@pytest.mark.parametrize("kernel", STATIONARY)
@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_envelope_holds_even_for_the_worst_mean(kernel, n):
    """The mean of a given norm that bends most at a point has that bend as its targets."""
    rng = np.random.default_rng(n)
    X = rng.uniform(-1, 0, (60, n))
    fixed = {"lengthscale": 1, "signal_sd": 1, "noise_sd": 1e-4}
    k = KERNELS[kernel](np.ones(n))
    for distance in (0.02, 0.3, 1.5, 3):
        low, sides = np.full((1, n), -0.5), np.eye(n)[-1:] * distance / 3
        low[0, 0] = distance
        ends = np.vstack([low, low + sides / 2, low + sides])
        for pattern, part in (([1, 0, 0], 0), ([-0.5, 1, -0.5], 1)):
            y = k(X, ends) @ pattern
            gp = GPSSM.fit(X, np.tile(y[:, None], n) / np.ptp(y), kernel, False, **fixed).gps[0]
            limits = envelope(gp)
            error = limits.interpolation_errors(sides[0])[:1].sum(axis=1)
            assert abs(gp.mean(ends) @ pattern) <= limits.on_boxes(low, sides, error)[part][0]


@pytest.mark.parametrize("kernel", STATIONARY)
def test_fitted_van_der_pol_models_get_a_close_bound(kernel):
    model = GPSSM.fit(*SYSTEMS["vdp"].training_set(100), kernel, mean="constant")
    s = analyze_stability(model)
    assert 1 <= s.sharp_bound / searched_supremum(model, s.centre) <= 1.05


@pytest.mark.parametrize("kernel", ["se", "matern32"])
def test_a_collapsed_lengthscale_gets_a_close_bound(kernel):
    fixed = {"lengthscale": 0.01, "signal_sd": 3, "noise_sd": 0.01}
    model = GPSSM.fit(*SYSTEMS["vdp"].training_set(100), kernel, False, **fixed)
    s = second_moment_bounds(model)
    x = np.vstack([model.X + shift for shift in np.linspace(0, 0.02, 21)])
    assert 1 <= s.sharp_bound / one_step_moment(model, x, 0).max() <= 1.05


@pytest.mark.parametrize("n", [3, 8])
def test_more_states_get_a_valid_bound_with_its_gap(n):
    model = random_model(5, n, "se", True)
    s = analyze_stability(model)
    assert searched_supremum(model, s.centre) <= s.sharp_bound <= s.rkhs_bound
    assert s.gap == pytest.approx(s.sharp_bound / s.largest_found - 1)
    assert analyze_stability(model).sharp_bound == s.sharp_bound


def test_inducing_points_are_bounded_too():
    series = iterate(lambda x: np.tanh(2 * x), 1.0, 2500, 0.4)
    model = GPSSM.fit(*pairs(series), "matern32", lengthscale=0.05, signal_sd=1, noise_sd=0.4)
    assert len(model.gps[0].basis) < len(model.X)
    s = second_moment_bounds(model)
    assert 1 <= s.sharp_bound / searched_supremum(model, s.centre) <= 1.05


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e7)])
@pytest.mark.parametrize("kernel", ["se", "linear"])
def test_a_standardised_model_ignores_units_and_offsets(kernel, scale, offset):
    plain = analyze_stability(GPSSM.fit(*pairs(ar_series()), kernel))
    moved = analyze_stability(GPSSM.fit(*pairs(ar_series() * scale + offset), kernel))
    size = "sharp_bound" if kernel == "se" else "limit"
    assert getattr(moved, size) / scale**2 == pytest.approx(getattr(plain, size), rel=0.01)
    states = [[p.state[0] for p in s.fixed_points] for s in (plain, moved)]
    assert (np.array(states[1]) - offset) / scale == pytest.approx(states[0], abs=1e-3)


def test_a_lagged_model_is_bounded_once_its_lags_have_passed():
    series = 5 + ar_series()
    X, Y = np.column_stack([series[1:-1], series[:-2]]), np.column_stack([series[2:], series[1:-1]])
    model = GPSSM.fit(X, Y, mean="constant")
    s = analyze_stability(model)
    assert s.first_step == 2
    assert s.centre[0] == s.centre[1] == pytest.approx(series.mean(), abs=0.01)
    moments = simulate_second_moment(model, [100, 100], 20)
    assert moments[1] > s.sharp_bound > moments[2:].max()
    assert all(p.state[0] == pytest.approx(p.state[1]) for p in s.fixed_points)


def from_sklearn(kernel, normalize=False):
    case = reference("cubic")
    regressor = GaussianProcessRegressor(kernel, alpha=0.5, optimizer=None, normalize_y=normalize)
    return GPSSM.from_sklearn([regressor.fit(case["X"], np.ravel(case["Y"]))])


@pytest.mark.parametrize(
    ("kernel", "most_gap"),
    [
        (9 * sk.RBF(3) + sk.WhiteKernel(0.3), 0.05),
        (9 * sk.Matern(3, nu=0.5), 0.05),
        (9 * sk.RationalQuadratic(2, 1.5), 0.05),
        (9 * sk.RBF(4) + sk.Matern(0.5, nu=2.5), 0.05),
        (9 * sk.ExpSineSquared(2, 30), np.inf),
        (sk.ConstantKernel(4) + sk.RBF(2), np.inf),
    ],
    ids=str,
)
@pytest.mark.parametrize("normalize", [False, True])
def test_stationary_scikit_learn_kernels(kernel, most_gap, normalize):
    model = from_sklearn(kernel, normalize)
    s = analyze_stability(model)
    assert searched_supremum(model, s.centre) <= s.sharp_bound <= s.rkhs_bound
    assert s.gap <= most_gap


def test_other_kernels_get_their_own_verdict():
    unknown = analyze_stability(from_sklearn(sk.DotProduct() * sk.RBF()))
    assert unknown.mean_square_bounded is None
    assert "Cannot judge" in unknown.reason
    assert unknown.recurrent_sets == {}
    assert analyze_stability(from_sklearn(sk.DotProduct())).mean_square_bounded is True
    cubic = from_sklearn(sk.DotProduct() ** 3)
    assert analyze_stability(cubic).mean_square_bounded is False
    assert simulate_second_moment(cubic, -6, 30)[-1] == np.inf
    assert analyze_stability(KnownMap(np.sin, 1.0, [[0, 1]])).mean_square_bounded is None


def test_the_linear_verdict_flips_where_the_closed_form_says():
    x, noise = np.array([-1.0, -0.5, 0.5, 1.0]), 0.6
    slope_variance = 1 / (1 + x @ x / noise**2)

    def judged(slope):
        y = slope / (1 - slope_variance) * x
        return analyze_stability(GPSSM.fit(x, y, "linear", False, noise_sd=noise, sigma_0=1))

    edge = np.sqrt(1 - slope_variance)
    assert edge < 0.95
    for sign in (1, -1):
        assert judged(sign * edge * (1 - 1e-6)).mean_square_bounded is True
        assert judged(sign * edge * (1 + 1e-6)).mean_square_bounded is False
    assert judged(0.5).growth_factor == pytest.approx(0.25 + slope_variance)


def test_the_linear_limit_is_the_equilibrium_s_second_moment():
    known = reference("linear")["equilibrium"]
    limit = analyze_stability(reference_model("linear")).limit
    assert limit == pytest.approx(known["mean"][0] ** 2 + known["cov"][0][0], rel=1e-4)


def test_the_linear_growth_factor_in_two_states_matches_simulation():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(12, 2))
    Y = X @ [[0.7, 0.8], [-0.8, 0.7]] + 0.3 * rng.normal(size=X.shape)
    model = GPSSM.fit(X, Y, "linear", False, noise_sd=0.3)
    s = analyze_stability(model)
    moments = simulate_second_moment(model, [1e6, 0], 30, samples=20_000)
    assert (moments[30] / moments[10]) ** (1 / 20) == pytest.approx(s.growth_factor, rel=3e-3)
    assert s.mean_square_bounded is False


def test_fixed_points_of_the_double_well():
    model = reference_model("double_well")
    found = analyze_stability(model).fixed_points
    roots = [brentq(lambda x: model.predict(x)[0].item() - x, a, a + 1) for a in (-1.5, -0.5, 0.5)]
    assert [p.state[0] for p in found] == pytest.approx(roots, abs=1e-6)
    assert [p.kind for p in found] == ["stable", "unstable", "stable"]


def test_fixed_points_of_a_flow_have_its_multipliers():
    found = analyze_stability(reference_model("van_der_pol")).fixed_points
    (origin,) = (p for p in found if p.inside_data)
    assert origin.stable
    assert origin.spectral_radius == pytest.approx(np.exp(-0.4 * 0.1), abs=0.005)
    duffing = GPSSM.fit(*SYSTEMS["duffing"].training_set(100), standardize=False)
    kinds = [p.kind for p in analyze_stability(duffing).fixed_points if p.inside_data]
    assert kinds == ["stable", "saddle", "stable"]


def test_drift_is_the_expected_change_and_is_negative_outside_the_sharp_set():
    model = reference_model("cubic")
    following = sample_step(model, np.full((100_000, 1), -4.0), np.random.default_rng(0))
    assert lyapunov_drift(model, -4)[0] == pytest.approx((following**2).mean() - 16, abs=0.1)
    intervals = drift_map(model, -30, 30).intervals
    assert lyapunov_drift(model, intervals.ravel()) == pytest.approx(0, abs=1e-6)
    assert (lyapunov_drift(model, intervals.mean(axis=1)) > 0).all()
    assert np.abs(intervals).max() <= analyze_stability(model).recurrent_sets["sharp"].radius


def test_the_drift_map_of_two_states():
    model = reference_model("van_der_pol")
    drift = drift_map(model, [-120, -110], [120, 110], q=40)
    x = np.stack(np.meshgrid(*drift.axes, indexing="ij"), axis=-1)
    assert drift.values[3, 17] == pytest.approx(lyapunov_drift(model, x[3, 17])[0])
    assert drift.not_negative.any()
    assert analyze_stability(model).recurrent_sets["sharp"].contains(x[drift.not_negative]).all()


def test_the_verdict_says_what_boundedness_is_worth():
    s = pickle.loads(pickle.dumps(analyze_stability(reference_model("cubic"))))
    assert "2.5% of the equilibrium's mass lies outside the training data" in s.verdict(0.025)
    assert "not of the plant" in s.verdict()


def test_an_angle_that_goes_round_is_told_why_it_has_no_bound():
    turns = np.cumsum(0.4 + 0.1 * np.random.default_rng(0).standard_normal(400))
    found = analyze_stability(learn(turns % (2 * np.pi), lags=1))
    assert (found.mean_square_bounded, found.headline.code) == (None, "circle_unjudged")
