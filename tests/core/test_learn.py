"""`learn` against the systems that made its logs."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_discrete_lyapunov
from scipy.signal import lfilter

from gpssm_core import InputError, exit_time, learn, load_transitions, propagate, solve_equilibrium
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.holdout import check_holdout
from gpssm_core.dynamics import KnownMap
from gpssm_core.progress import watching

LOGS = Path(__file__).parent / "logs"
PLAIN = {"scale": "linear", "lags": 1, "kernel": "linear", "mean": "linear", "noise": "gaussian"}
PLAIN |= {"sensor_noise": False, "recent": True}


def run(step, rows, seed=0, start=0.0):
    rng, states = np.random.default_rng(seed), [np.array(start, dtype=float)]
    for _ in range(rows - 1):
        states.append(step(states[-1], rng))
    return np.array(states)


def ar(rows, seed=0, slope=0.8, sd=1.0):
    return run(lambda x, rng: slope * x + sd * rng.standard_normal(), rows, seed)


def codes(model):
    return {finding.code for finding in model.findings}


@pytest.mark.parametrize("seed", range(4))
def test_a_plain_log_gets_the_plain_model(seed):
    model = learn(ar(600, seed))
    assert model.settings == PLAIN and not model.findings
    assert model.jacobian([0.0]).item() == pytest.approx(0.8, abs=0.07)
    assert model.noise_sd == pytest.approx(1, abs=0.08)


def test_a_river_has_one_well_and_no_negative_flow():
    eq = solve_equilibrium(learn(LOGS / "01_phantom_well.csv"))
    assert eq.exists and len(eq.wells) == 1 and eq.probability(upper=0) == 0
    assert eq.quantiles([0.5]).item() == pytest.approx(80, rel=0.12)


@pytest.mark.parametrize("turn", [2 * np.pi, 360])
def test_a_wrapped_angle_keeps_its_mass_around_the_seam(turn):
    angles = pd.read_csv(LOGS / "14_wrapped_angle.csv").iloc[:, 1].to_numpy() * turn / (2 * np.pi)
    model = learn(angles)
    eq = solve_equilibrium(model)
    assert model.settings["scale"] == "angle" and codes(model) == {"angle_cut"}
    assert eq.probability(-turn / np.pi, turn / np.pi) < 0.01
    assert eq.mean == pytest.approx(turn / 2, rel=0.03)
    assert eq.probability(-turn / 2, 0) == pytest.approx(np.mean(angles < 0), abs=0.05)
    same = [model.forecast(3, [angle]).mean for angle in (-0.45 * turn, 0.55 * turn)]
    np.testing.assert_allclose(*same)


def test_an_angle_that_goes_all_the_way_round():
    def step(x, rng):
        return x + 0.3 + 0.2 * np.sin(x) + 0.1 * rng.standard_normal(np.shape(x))

    model = learn(run(step, 1500) % (2 * np.pi))
    truth = run(step, 400, 1, np.zeros(200))[200:].ravel()
    x, density = solve_equilibrium(model).marginal()
    assert "angle_goes_round" in codes(model) and model.noise_sd == pytest.approx(0.1, rel=0.1)
    for wave in (np.sin, np.cos):
        assert np.trapezoid(wave(x) * density, x) == pytest.approx(wave(truth).mean(), abs=0.03)
    scale, levels = model.space.scales[0], [0.005, 0.7, 0.995]
    quantiles = solve_equilibrium(model).quantiles(levels)[:, 0]
    assert quantiles == pytest.approx(np.quantile(scale.to_model(truth), levels), abs=0.1)
    for values in (quantiles, model.forecast(30).paths):
        assert scale.cut <= values.min() and values.max() <= scale.cut + 2 * np.pi
    assert len(check_holdout(model).findings) == 1


def test_a_jumpy_column_that_spans_a_turn_is_no_angle():
    power = np.repeat(np.random.default_rng(0).uniform(0, 6.2, 150), 4)
    storm = np.r_[np.abs(ar(20, sd=0.1)), 6.1, np.abs(ar(20, 1, sd=0.1))]
    assert all(learn(log).settings["scale"] != "angle" for log in (power, storm))


def test_two_lags_are_found_and_forecast_as_the_system_would():
    def step(x, rng):
        return np.array([1.3 * x[0] - 0.6 * x[1] + rng.standard_normal(), x[0]])

    log = run(step, 1500, start=[0, 0])[:, 0]
    model = learn(log)
    tube = model.forecast(2, history=[9.0, 2.0, -1.0], samples=20_000)
    assert model.settings == PLAIN | {"lags": 2} and model.forecast(1).mean[0] == log[-1]
    assert tube.mean[:, 0] == pytest.approx([-1, -2.5, -2.65], abs=0.2)
    assert tube.sd[1:, 0] == pytest.approx([1, np.hypot(1, 1.3)], rel=0.06)
    paths = model.simulate([[2.0, -1.0], [0.0, 0.0]], 2, 4000)
    assert paths.mean(axis=1)[..., 0] == pytest.approx(np.c_[tube.mean, [0, 0, 0]].T, abs=0.15)
    rows = np.array([[9.0], [2.0], [-1.0]])
    assert propagate(model, rows, 2).mean == pytest.approx(tube.mean, abs=0.05)


def test_a_log_normal_log_is_learned_on_the_log_scale():
    model = learn(50 * np.exp(ar(1500, 1, 0.7, 0.5)))
    sd = 0.5 / np.sqrt(1 - 0.7**2)
    assert model.settings == PLAIN | {"scale": "log"}
    assert [rival.value for rival in model.choices["scale"].runners_up] == ["sqrt", "linear"]
    quantiles = solve_equilibrium(model).quantiles([0.1587, 0.5, 0.8413])[:, 0]
    assert quantiles == pytest.approx(50 * np.exp([-sd, 0, sd]), rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_glitch_in_the_last_row_is_no_growth(seed):
    assert "log_grows" not in codes(learn(np.append(ar(150, seed), 60.0)))


@pytest.mark.parametrize(("rows", "seed"), [(40, 118), (40, 358), (80, 114), (80, 321)])
def test_a_short_log_that_ends_in_a_flood_does_not_grow(rows, seed):
    shocks = 0.6 * np.random.default_rng(seed).normal(size=rows)
    assert "log_grows" not in codes(learn(np.exp(lfilter([1], [1, -0.9], shocks))))


def test_a_value_that_is_held_between_updates_settles_as_widely_as_the_truth():
    sds = []
    for seed in range(6):
        updates = np.arange(600) * (np.random.default_rng(seed).random(600) < 0.25)
        held = ar(600, seed + 10, 0.9)[np.maximum.accumulate(updates)]
        sds.append(solve_equilibrium(learn(held)).sd[0])
    assert np.median(sds) == pytest.approx(1 / np.sqrt(1 - 0.9**2), rel=0.25)


def test_shares_stay_shares():
    model = learn(100 / (1 + np.exp(-ar(800, 0, 0.9))))
    assert model.settings["scale"] == "logit"
    assert solve_equilibrium(model).probability(0, 100) == pytest.approx(1)


@pytest.mark.parametrize("whole", [1, 100])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_log_that_happens_to_stay_below_a_whole_gets_no_ceiling(whole, columns):
    for seed in range(10):
        x = np.column_stack([0.05 * ar(100, seed + 20 * i) for i in range(columns)])
        model = learn(whole * (x - x.max(axis=0) + 0.96))
        assert "logit" not in [scale.name for scale in model.space.scales]


def uneven(x, rng):
    return 0.8 * x + (0.35 + 0.25 * np.tanh(2 * x)) * rng.standard_normal()


def test_uneven_noise_gives_the_thin_tail():
    model = learn(run(uneven, 3000))
    assert model.settings == PLAIN | {"noise": "uneven"} and "grows with the level" in model.summary
    assert solve_equilibrium(model).probability(upper=-0.8) == pytest.approx(0.0129, rel=0.4)


def test_a_spread_is_described_once():
    summary = learn(EXAMPLES["sunspots"].content, scale="linear").summary
    assert summary.count("-fold") == 1 and "shrinks" not in summary


def test_heavy_tails_give_the_far_tail():
    model = learn(run(lambda x, rng: 0.6 * x + rng.standard_t(3), 3000))
    assert model.settings == PLAIN | {"noise": "mixture"}
    assert solve_equilibrium(model).probability(lower=7) == pytest.approx(0.0047, rel=0.4)


def test_two_peaks_whose_weights_depend_on_the_state():
    def step(x, rng):
        return rng.normal(2.0 if rng.random() < (0.05 if x < 3 else 0.55) else 4.3, 0.3)

    model = learn(run(step, 400, start=4.3))
    eq = solve_equilibrium(model)
    assert "separate peaks" in model.summary and eq.probability(2.8, 3.5) < 0.02
    low = [model.forecast(1, [start]).cdf(1, 0, 3.1) for start in (2.0, 4.3)]
    assert low == pytest.approx([0.05, 0.55], abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_peaks_of_a_short_log_stay_where_its_values_are(seed):
    def step(x, rng):
        return rng.normal(2.0 * (rng.random() > 0.3 + 0.2 * np.tanh(2 * x - 2)), 0.3)

    log = run(step, 300, seed)
    model = learn(log, lags=1)
    following = model.simulate(log[:-1, None], 1, 1000)[:, :, 1]
    assert following[following > 1].mean() == pytest.approx(log[1:][log[1:] > 1].mean(), abs=0.01)


def test_shared_noise_gives_the_covariance():
    slope, noise = np.array([[0.7, 0.2], [-0.1, 0.6]]), np.array([[1, -0.9], [-0.9, 1]])
    log = run(lambda x, rng: slope @ x + rng.multivariate_normal([0, 0], noise), 4000, 0, [0, 0])
    model = learn(pd.DataFrame(log, columns=["a", "b"]))
    assert model.settings == PLAIN | {"noise": "correlated"} and model.names == ("a", "b")
    truth = solve_discrete_lyapunov(slope, noise)
    assert solve_equilibrium(model).cov == pytest.approx(truth, rel=0.1)


def test_a_double_well_keeps_its_wells_and_gains_none():
    def drift(x):
        return x + 0.1 * (x - x**3)

    model = learn(run(lambda x, rng: drift(x) + 0.2 * rng.standard_normal(), 4000, start=1))
    truth, far = KnownMap(drift, 0.2, [-2, 2]), np.linspace(2, 40, 200)
    assert solve_equilibrium(model).modes[:, 0] ** 2 == pytest.approx([1, 1], abs=0.25)
    assert exit_time(model, 1, -0.8, 3) == pytest.approx(exit_time(truth, 1, -0.8, 3), rel=0.5)
    for side in (far, -far):
        assert (np.abs(model.predict_mean(side)[:, 0]) < far).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_that_would_carry_on_beyond_the_data_is_kept_and_held(seed):
    log = run(lambda x, rng: 0.7 * x + np.sin(2 * x) + 0.5 * rng.standard_normal(), 1500, seed)
    model, x = learn(log), np.linspace(-2, 2, 9)
    assert model.lags == 1
    assert model.predict_mean(x)[:, 0] == pytest.approx(0.7 * x + np.sin(2 * x), abs=0.15)
    assert solve_equilibrium(model).mass_outside_region < 0.02


def test_a_limit_cycle_is_bounded_far_away():
    def step(x, rng):
        return x + 0.1 * np.array([x[1], (1 - x[0] ** 2) * x[1] - x[0]]) + rng.normal(0, 0.02, 2)

    log = run(step, 1000, start=[2, 0])
    model = learn(log)
    assert model.lags == 1 and np.abs(np.linalg.eigvals(model.far_slope)).max() < 1
    assert solve_equilibrium(model).sd == pytest.approx(log.std(axis=0), rel=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_an_undated_season_does_not_die_out(seed):
    months = np.arange(860) * np.pi / 6
    log = 22 + 8.5 * np.cos(months) + ar(860, seed, 0.3, 1.3)
    eq = solve_equilibrium(learn(log, sensor_noise=False))
    assert eq.sd == pytest.approx(log.std(), rel=0.1)


def test_a_map_without_noise_is_learned_exactly():
    model = learn(run(lambda x, _: 3.8 * x * (1 - x), 200, start=0.3))
    x = np.linspace(0.2, 0.94, 30)
    assert (model.lags, model.settings["scale"]) == (1, "linear")
    assert model.predict_mean(x)[:, 0] == pytest.approx(3.8 * x * (1 - x), abs=1e-3)


TIME = np.arange(300)


@pytest.mark.parametrize(
    ("log", "code", "ahead"),
    [
        (0.03 * TIME + ar(300, 0, 0.5, 0.5), "log_trends", 0.03 * 349),
        (np.cumsum(np.random.default_rng(0).normal(-0.5, 1, 300)), "log_trends", -185),
        (np.exp(0.01 * TIME + ar(300, 0, 0.5, 0.03)), "log_trends", np.exp(3.49)),
        (run(lambda x, rng: -1.02 * x + rng.standard_normal(), 200, start=5), "log_grows", None),
    ],
)
def test_a_log_that_trends_or_grows_has_no_equilibrium(log, code, ahead):
    model = learn(log)
    assert code in codes(model) and not solve_equilibrium(model).exists
    assert ahead is None or model.forecast(50).mean[-1, 0] == pytest.approx(ahead, rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_growth_below_zero_is_carried_on_by_its_factor(seed):
    log = run(lambda x, rng: 1.03 * x + 0.3 * rng.standard_normal(), 100, seed, start=-4.0)
    model = learn(log)
    assert codes(model) == {"log_grows"}
    assert model.forecast(20).mean[-1, 0] == pytest.approx(log[-1] * 1.03**20, rel=0.08)


def test_a_start_up_or_a_jump_is_no_trend():
    start_up = run(lambda x, rng: 0.95 * x + 0.05 * rng.standard_normal(), 300, start=20)
    eq = solve_equilibrium(learn(start_up))
    assert (eq.mean[0], eq.sd[0]) == pytest.approx((0, 0.16), abs=0.12)
    assert "log_trends" not in codes(learn(ar(300, 0, 0.3) + 8 * (TIME > 140)))


def test_a_short_log_gets_the_simplest_model_and_says_so():
    model = learn(np.exp(ar(18)))
    assert model.settings == PLAIN | {"recent": False}
    assert "too_short_to_choose" in codes(model)


@pytest.mark.parametrize(("times", "plus"), [(1e-30, 0), (1e30, 0), (1, -1e9)])
def test_units_and_offsets_change_nothing(times, plus):
    plain, moved = (solve_equilibrium(learn(log)) for log in (ar(200), times * ar(200) + plus))
    assert (moved.mean - plus) / times == pytest.approx(plain.mean, abs=1e-4)
    assert moved.sd / times == pytest.approx(plain.sd, rel=1e-4)


def test_no_pair_spans_two_runs():
    runs = [ar(40, seed, 0.5, 0.1) for seed in range(6)]
    runs = [x + 5 * (-1) ** k * 0.5 ** np.arange(40) for k, x in enumerate(runs)]
    model = learn(pd.DataFrame({"run": np.repeat(range(6), 40), "x": np.concatenate(runs)}))
    assert model.noise_sd == pytest.approx(0.1, rel=0.15) and len(model.X) == 6 * (40 - model.lags)


def test_a_file_of_whole_pairs():
    x = np.random.default_rng(0).uniform(-2, 2, 200)
    frame = pd.DataFrame({"x": x, "x_next": np.tanh(2 * x) + 0.1 * ar(200, 1, 0)})
    model = learn(frame, "x", next_states="x_next")
    assert len(model.X) == 200 and model.lags == 1
    assert model.predict_mean([-1.0, 0.3])[:, 0] == pytest.approx(np.tanh([-2, 0.6]), abs=0.08)


@pytest.mark.parametrize(
    "fixed",
    [
        {"lags": 3, "scale": "sqrt"},
        {"kernel": "matern52", "noise": "uneven,mixture"},
        {"kernel": "se", "mean": "constant", "noise": "gaussian"},
        {"kernel": "polynomial"},
    ],
)
def test_every_choice_can_be_fixed(fixed):
    log = load_transitions(np.exp(ar(200, 0, 0.6, 0.3)))
    model = pickle.loads(pickle.dumps(learn(log, **fixed)))
    assert model.settings.items() >= fixed.items()
    assert all(model.choices[name].reason.code == "fixed_by_user" for name in fixed)
    assert learn(log, **model.settings).settings == model.settings
    assert model.forecast(5).quantile(0.5)[-1] == pytest.approx(1, abs=0.25)


def test_a_curved_map_that_is_asked_for_brings_no_lags():
    assert learn(ar(600), kernel="se_ard").lags == 1


def test_given_hyperparameters_are_kept():
    model = learn(ar(200), lags=2, lengthscale=3.0, noise_sd=0.9)
    assert model.noise_sd == pytest.approx(0.9) and model.choices["noise"].value == "gaussian"
    assert model.hyperparameters[0]["lengthscale"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn(ar(50), lags=25), "lags is 25"),
        (lambda: learn(ar(9), lags=8), "leaves 1 pair"),
        (lambda: learn(ar(50), scale="log"), "needs values above zero"),
        (lambda: learn(ar(50), scale={"y": "log"}), "names 'y'"),
        (lambda: learn(ar(50), noise="wild"), "noise is 'wild'"),
        (lambda: learn(np.r_[np.zeros(40), 1]), "constant"),
        (lambda: learn(load_transitions(ar(50)), thin=2), "thin says how to read"),
        (lambda: learn(ar(50)).forecast(3, [[1, 2]]), r"history has shape \(1, 2\)"),
        (lambda: learn(ar(50)).forecast(3, [np.nan]), "no value"),
        (lambda: learn(ar(50), lags=3).simulate([[1, 2]], 3), "at least 3 row"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_search_reports_its_progress():
    seen = []
    with watching(lambda activity, fraction: seen.append(fraction)):
        learn(np.exp(ar(300, 0, 0.6, 0.3)))
    fractions = [fraction for fraction in seen if fraction is not None]
    assert len(set(fractions)) > 3 and fractions == sorted(fractions)


def test_a_trend_that_sets_in_late_leaves_no_equilibrium():
    ramp = 0.03 * np.maximum(np.arange(1000) - 500, 0)
    assert "log_trends" in codes(learn(ramp + ar(1000, 0, 0.6)))
    levelled = learn(np.minimum(ramp, 5) + ar(1000, 0, 0.6))
    assert "log_trends" not in codes(levelled)


def test_an_exact_column_does_not_spoil_the_fit_of_uneven_noise():
    x = run(uneven, 800)
    log = np.column_stack([x, lfilter([0, 1], [1, -0.5], x)])
    model = learn(log, kernel="linear", lags=1)
    assert model.settings["noise"] == "uneven"
    assert model.jacobian([[0, 0]])[0, 0, 0] == pytest.approx(0.8, abs=0.05)
    settled = learn(log).simulate(log[None, -30:], 300, 300)[0, :, 100:]
    assert settled.mean(axis=(0, 1)) == pytest.approx(log.mean(axis=0), abs=0.1)
