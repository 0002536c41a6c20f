"""The KS test, long runs, error against q, eq. 17's frames and credible bands."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import ks_2samp, norm

from gpssm_core import learn
from gpssm_core.checks import InputError
from gpssm_core.dynamics import KnownMap
from gpssm_core.equilibrium import (
    check_long_runs,
    check_one_step,
    credible_band,
    evolve,
    solve_equilibrium,
    study_convergence,
)
from gpssm_core.equilibrium.simulated import summarise
from gpssm_core.model import GPSSM
from gpssm_core.stability import credible_exit, first_exit
from tests.cases import ar_series, pairs, reference_model

AR = KnownMap(lambda x: 0.8 * x, 0.1, [-2, 2])


def test_the_ks_test_is_scipys_and_tells_right_from_wrong():
    model = reference_model("cubic_leaky")
    check = check_one_step(model, solve_equilibrium(model))
    expected = ks_2samp(check.inputs[:, 0], check.outputs[:, 0])
    assert check.passed and len(check.inputs) == 30_000
    assert check.statistic == pytest.approx(expected.statistic)
    assert check.p_value == pytest.approx(expected.pvalue, abs=0.01)
    edges, before, after = check.histograms()
    assert (before @ np.diff(edges), after @ np.diff(edges)) == pytest.approx((1, 1), abs=3e-3)
    assert not check_one_step(model, solve_equilibrium(model, (-12, 8), 150)).passed


def test_the_ks_test_passes_wrong_weights_and_says_so():
    model = reference_model("double_well")
    wrong = solve_equilibrium(model, (-2, 2), 300, method="paper")
    check = check_one_step(model, wrong, 5000)
    assert check.passed and not wrong.converged
    assert check_long_runs(model, wrong, 50, 100).outcome == "stuck"


@pytest.mark.parametrize(("interval", "outcome"), [(None, "agree"), ((-12, 8), "disagree")])
def test_long_runs(interval, outcome):
    model = reference_model("cubic_leaky")
    assert check_long_runs(model, solve_equilibrium(model, interval)).outcome == outcome


def test_long_runs_do_not_count_those_still_coming_back():
    model = reference_model("van_der_pol")
    runs = check_long_runs(model, solve_equilibrium(model))
    assert runs.outcome == "agree" and "come back" in runs.verdict


def test_checks_of_a_model_with_no_density():
    model = KnownMap(lambda x: 1.1 * x, 0.1, [-2, 2])
    eq = solve_equilibrium(model)
    assert check_long_runs(model, eq).outcome == "escape"
    assert not study_convergence(model).q.size
    assert "drifts" in evolve(model, eq, 0.5).verdict
    with pytest.raises(InputError, match="no equilibrium"):
        check_one_step(model, eq)


def test_the_order_is_2_where_the_interval_cuts_the_mass_and_higher_where_not():
    model = reference_model("cubic_leaky")
    cut = study_convergence(model, (-12, 8))
    slope = np.polyfit(np.log(cut.q[-4:]), np.log(cut.quadrature_error[-4:]), 1)[0]
    assert slope == pytest.approx(-2, abs=0.1) and cut.error[-1] > 0.1
    whole = study_convergence(model)
    assert whole.order > 6 and whole.error[-1] < 1e-5


def test_frames_follow_the_closed_form():
    frames = evolve(AR, solve_equilibrium(AR), 1.5)
    k = frames.steps[:, None]
    exact = norm.pdf(frames.x, 1.5 * 0.8**k, 0.1 * np.sqrt((1 - 0.64**k) / 0.36))
    np.testing.assert_allclose(frames.densities, exact, atol=1e-3)
    assert frames.distance[0] > 0.99 and frames.distance[-1] < 0.005 and not frames.simulated


def test_frames_cross_between_rare_wells_at_the_rate_of_the_gap():
    model = KnownMap(lambda x: np.tanh(2 * x), 0.1, [-2, 2])
    eq = solve_equilibrium(model)
    frames = evolve(model, eq, 1.0)
    expected = 0.5 * np.exp(-eq.spectral_gap * frames.steps[5:])
    assert frames.steps[-1] > 1e13
    np.testing.assert_allclose(frames.distance[5:], expected, atol=2e-3)


def test_frames_of_two_states_are_simulated():
    model = KnownMap(lambda x: 0.8 * x, 0.1, [[-2, 2]] * 2)
    frames = evolve(model, solve_equilibrium(model), [0, 1.5], state=1)
    means = frames.densities @ frames.x / frames.densities.sum(axis=1)
    assert frames.simulated and frames.distance[-1] < 0.07
    standard_error = 0.1 / 0.6 / np.sqrt(2000)
    np.testing.assert_allclose(means, 1.5 * 0.8**frames.steps, atol=4 * standard_error)


def test_the_band_of_a_linear_model_matches_its_posterior():
    model = reference_model("linear")
    band = credible_band(model, solve_equilibrium(model), draws=60)
    ends = np.array([draw.predict([0.0, 1.0])[0][:, 0] for draw in model.draw_functions(60, 0)])
    slope, intercept = ends[:, 1] - ends[:, 0], ends[:, 0]
    exact = norm(intercept / (1 - slope), model.noise_sd / np.sqrt(1 - slope**2))
    levels = [0.05, 0.5, 0.95]
    expected = np.quantile(exact.sf(2.5), levels, method="weibull")
    np.testing.assert_allclose(band.probability(2.5), expected, rtol=1e-4)
    expected = np.quantile(exact.pdf(1.0), levels, method="weibull")
    np.testing.assert_allclose(np.ravel(band.marginal(0, [1.0])[1]), expected, rtol=1e-4)


def test_the_band_covers_the_truth_and_narrows_with_data():
    truth, widths = norm(0, 0.1 / 0.6).sf(0.2), []
    for count in (150, 1500):
        model = GPSSM.fit(*pairs(ar_series(count=count)))
        low, _, high = credible_band(model, solve_equilibrium(model), 40, 0.95).probability(0.2)
        assert low < truth < high
        widths.append(high - low)
    assert widths[1] < widths[0] / 2


@pytest.mark.parametrize("kernel", ["se", "matern32", "matern52"])
def test_noise_alone_does_not_cost_a_draw_its_equilibrium(kernel):
    # The steps of a nearly flat map aim at a range far narrower than the noise.
    x = np.linspace(-1, 1, 80)
    y = 0.1 * x + 0.3 * np.random.default_rng(0).standard_normal(80)
    model = GPSSM.fit(x, y, kernel, False, lengthscale=2, signal_sd=0.2, noise_sd=0.3)
    band = credible_band(model, solve_equilibrium(model), 20)
    assert band.without_equilibrium == 0
    assert band.sd.median == pytest.approx(0.3, rel=0.03)


def test_polynomial_draws_are_solved_near_the_data():
    for seed in range(4):
        series = ar_series(seed, 100)
        model = GPSSM.fit(*pairs(series), "polynomial")
        band = credible_band(model, solve_equilibrium(model), 60)
        means = np.array([draw.mean for draw in band.draws])
        assert len(means) > 20 and np.abs(means).max() < 2 * np.ptp(series)


def test_a_band_above_three_states_is_simulated():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (300, 4))
    model = GPSSM.fit(x, 0.5 * x + 0.1 * rng.standard_normal(x.shape), "linear")
    band = credible_band(model, solve_equilibrium(model), draws=10)
    assert band.simulated and "simulated" in band.verdict and len(band.draws) == 10
    np.testing.assert_allclose(band.sd.median, 0.1 / np.sqrt(0.75), rtol=0.1)


def test_unstable_draws_are_counted():
    x = np.linspace(-1, 1, 12)
    model = GPSSM.fit(x, 0.95 * x, "linear", False, noise_sd=0.3, sigma_0=0.1)
    band = credible_band(model, solve_equilibrium(model), draws=20)
    slopes = np.array(
        [np.diff(d.predict([0.0, 1.0])[0][:, 0]) for d in model.draw_functions(20, 0)]
    )
    assert band.without_equilibrium == (np.abs(slopes) >= 1).sum() > 0
    assert "no equilibrium" in band.verdict


def test_the_van_der_pol_band_separates_noise_from_doubt():
    model = reference_model("van_der_pol")
    eq = solve_equilibrium(model)
    band = credible_band(model, eq, draws=12)
    # Every draw has about the model's spread; what they disagree on is the fixed point.
    np.testing.assert_allclose(band.sd.median, eq.sd, rtol=0.05)
    assert (band.mean.low < eq.mean).all() and (eq.mean < band.mean.high).all()
    assert (band.mean.high - band.mean.low > 0.5 * eq.sd).all()
    with pytest.raises(InputError, match=r"^noise"):
        credible_band(model, solve_equilibrium(model, noise=False))


def test_a_linear_band_on_the_mean_is_as_wide_as_its_sampling_error():
    model = GPSSM.fit(*pairs(ar_series(seed=2, count=400)), kernel="linear")
    band = credible_band(model, solve_equilibrium(model))
    standard_error = model.noise_sd[0] / np.sqrt(399) / (1 - model.linear_form().slope[0, 0])
    assert (band.mean.high - band.mean.low)[0] == pytest.approx(3.29 * standard_error, rel=0.25)


def test_a_simulated_density_keeps_its_sharp_peaks():
    rng = np.random.default_rng(0)
    states = rng.choice([-2.0, 2.0], (62, 32, 1)) + 0.04 * rng.standard_normal((62, 32, 1))
    still = KnownMap(lambda x: x, 0.001, [(-3, 3)])
    peaks = summarise(still, states, True).pdf([-2, 2])
    assert peaks == pytest.approx(0.5 / (0.04 * np.sqrt(2 * np.pi)), rel=0.2)


def test_evolution_settles_on_a_map_with_bends_that_a_scan_misses():
    spiky = KnownMap(lambda x: 0.5 * x + 1.5 * np.sin(64 * x) * np.exp(-(x**2) / 8), 0.8, [-4, 4])
    eq = solve_equilibrium(spiky)
    motion = evolve(spiky, eq, 3.0)
    assert eq.converged and not motion.simulated
    assert motion.steps[-1] == 8 and motion.distance[-1] < 0.005


def test_a_simulated_equilibrium_has_a_mixing_time():
    eq = solve_equilibrium(KnownMap(lambda x: x * [0.9, 0.5, 0.2, -0.3], 1.0, [[-3, 3]] * 4))
    assert eq.method == "simulation"
    assert eq.mixing_time == pytest.approx(np.log(0.01) / np.log(0.9), rel=1e-6)


def test_times_have_credible_intervals():
    truth, held = KnownMap(lambda x: 0.8 * x, 0.1, [-1, 1]), []
    exit_time, mixing = first_exit(truth, 0, -1, 0.3).steps, np.log(0.01) / np.log(0.8)
    for seed in range(8):
        x = ar_series(count=400, seed=seed)
        model = GPSSM.fit(x[:-1], x[1:], kernel="linear")
        band = credible_band(model, solve_equilibrium(model), draws=30)
        exits = band.exit_time(0, -1, 0.3)
        np.testing.assert_allclose(exits, credible_exit(model, 0, -1, 0.3, draws=30).steps)
        held.append(
            [
                exits.low < exit_time < exits.high,
                band.mixing_time.low < mixing < band.mixing_time.high,
            ]
        )
        assert exits.high < 20 * exits.low and band.mixing_time.high < 2.5 * band.mixing_time.low
    assert (np.sum(held, axis=0) >= 6).all()


def test_an_answer_beyond_the_data_is_not_quoted():
    x = np.linspace(0, 1, 30)
    y = 0.9 * x + 1 + 0.02 * np.random.default_rng(0).standard_normal(30)
    model = GPSSM.fit(x, y, kernel="linear", standardize=False)
    eq = solve_equilibrium(model)
    assert eq.headline().code == "rests_outside_data" and eq.summary.startswith(
        "The data cannot say"
    )
    assert first_exit(model, 0.5, -np.inf, 8).headline.code == "limits_out_of_sight"
    assert first_exit(model, 0.5, -np.inf, 0.9).headline.code == "first_passage"


def test_simulated_draws_of_a_slow_log_spread_as_their_exact_means():
    shocks = np.random.default_rng(0).standard_normal(4000)
    log = lfilter([1], np.poly([0.99, -0.5, 0.5j, -0.5j]).real, shocks)[1000:]
    model = learn(log, lags=4, scale="linear", sensor_noise=False)
    band = credible_band(model, solve_equilibrium(model), draws=20)
    ends = np.array([draw.function(np.eye(5, 4))[:, 0] for draw in band.maps])
    exact = ends[:, 4] / (1 - (ends[:, :4] - ends[:, 4:]).sum(axis=1))
    assert band.simulated and not band.without_equilibrium
    assert np.std([draw.mean for draw in band.draws]) == pytest.approx(exact.std(), rel=0.15)
