import numpy as np
import pytest
from scipy.special import ndtr

from gpssm_core import learn
from gpssm_core.checks import InputError
from gpssm_core.dynamics import KnownMap
from gpssm_core.dynamics.simulation import run_chain, sample_step
from gpssm_core.equilibrium import solve_equilibrium
from gpssm_core.model import GPSSM
from gpssm_core.stability import (
    Ball,
    Box,
    analyze_stability,
    exit_probability,
    exit_time,
    first_exit,
    first_hit,
    hitting_time,
)
from tests.cases import ar_series, pairs, reference, reference_model

INF = np.inf


def autoregression(*slopes):
    return KnownMap(lambda x: x * slopes, 1.0, [[-3, 3]] * len(slopes))


def lagged():
    def step(x):
        return np.column_stack([x @ [1.1, -0.5], x[:, 0]])

    return KnownMap(step, np.array([1.0, 0.0]), [[-3, 3]] * 2, {1: 0})


def plain_times(dynamics, x0, ended, count=20_000):
    """Each path's own time, with no splitting."""
    rng, x, times = np.random.default_rng(0), np.tile(np.array(x0, float), (count, 1)), []
    for step in range(1, 10_000):
        x = sample_step(dynamics, x, rng)
        done = ended(x)
        times += [step] * done.sum()
        if not len(x := x[~done]):
            return np.array(times)
    raise AssertionError("Some paths never ended.")


def assert_matches(passage, times):
    assert abs(passage.steps - times.mean()) < 4 * times.std() / len(times) ** 0.5
    within = (times[:, None] <= np.arange(len(passage.probability))).mean(axis=0)
    assert passage.probability == pytest.approx(within, abs=2 / len(times) ** 0.5)


@pytest.mark.parametrize("name", ["cubic", "cubic_leaky"])
def test_exit_times_meet_the_reference(name):
    case = reference(name)
    time = exit_time(reference_model(name), 0, case["level"], INF)
    assert type(time) is float
    assert time == pytest.approx(case["steps_from_0_to_below_level"], rel=1e-5)


@pytest.mark.parametrize("level", [0.5, 3, 9, 30])
def test_independent_steps_leave_at_the_tail_s_rate(level):
    dynamics, tail = autoregression(0), ndtr(-level)
    assert exit_time(dynamics, 0, -INF, level) == pytest.approx(1 / tail, rel=1e-6)
    assert hitting_time(dynamics, 0, Box(level, INF)) == pytest.approx(1 / tail, rel=1e-5)
    chance = exit_probability(dynamics, 0, -level, level, 7)
    assert chance / -np.expm1(7 * np.log1p(-2 * tail)) == pytest.approx(1, rel=1e-6)


def test_astronomically_long_times_keep_their_digits():
    """So far out, exits come singly, so their rate is the equilibrium's tail."""
    time = exit_time(autoregression(0.8), 0, -INF, 30 / 0.6)
    assert time == pytest.approx(1 / ndtr(-30), rel=1e-5)
    beyond_floats = first_exit(autoregression(0.8), 0, -1e9, 1e9)
    assert np.isnan(beyond_floats.steps)
    assert beyond_floats.at_least > 1e200


@pytest.mark.parametrize("n", [1, 2])
def test_a_time_out_of_reach_is_never_passed_off_as_infinite(n):
    dynamics = autoregression(*[0] * n)
    with pytest.raises(InputError, match=r"too long to compute: it is more than .*e\+\d+ steps"):
        exit_time(dynamics, [0] * n, -100, 100)
    with pytest.raises(InputError, match="too long to compute"):
        hitting_time(dynamics, [0] * n, Box(100, INF))


def test_crossing_times_give_the_wells_their_weights():
    model = reference_model("double_well")
    rightwards = hitting_time(model, -1, Box(0.9, INF))
    leftwards = hitting_time(model, 1, Box(-INF, -0.9))
    assert leftwards > 1e24
    share = reference("double_well")["equilibrium"]["probability_below_level"]
    assert rightwards / (rightwards + leftwards) == pytest.approx(share, abs=1e-4)


def test_a_deep_well_counts_however_rarely_it_is_reached():
    def step(x):
        return 30 / (1 + np.exp(12 - x))

    shallow = exit_time(autoregression(0), 0, -2, INF)
    assert exit_time(KnownMap(step, 1.0, [[-3, 35]]), 0, -2, INF) > 1e6 * shallow


def mean_return_time(dynamics, box, density, order):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    axes = (box.lower + box.upper + np.outer(nodes, box.upper - box.lower)).T / 2
    x = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
    weights = np.prod(np.meshgrid(*[weights] * len(axes)), axis=0).ravel() * density(x)
    return np.average([hitting_time(dynamics, start, box) for start in x], weights=weights)


@pytest.mark.parametrize("limits", [(-1, 1), (-9, -6), (3, 4)])
def test_kacs_lemma(limits):
    model = reference_model("cubic")
    eq = solve_equilibrium(model)
    time = mean_return_time(model, Box(*limits), eq.pdf, 8)
    assert time * eq.probability(*limits) == pytest.approx(1, rel=1e-4)


def test_kacs_lemma_in_two_states():
    box, sd = Box([0, -1], [1.5, 0.5]), np.array([1 / 0.8, 1 / 0.6])
    time = mean_return_time(
        autoregression(0.6, -0.8), box, lambda x: np.exp(-((x / sd) ** 2).sum(axis=1) / 2), 3
    )
    mass = np.prod(ndtr(box.upper / sd) - ndtr(box.lower / sd))
    assert time * mass == pytest.approx(1, rel=2e-3)


def test_a_recurrent_set_is_reached_and_returned_to():
    model = reference_model("cubic")
    sets = analyze_stability(model).recurrent_sets
    for x0 in (-8.0, -9.0):
        times = plain_times(model, [x0], sets["sharp"].contains)
        assert_matches(first_hit(model, x0, sets["sharp"], 5), times)
    assert hitting_time(model, 1e6, sets["theorem"]) == pytest.approx(1)
    oscillator = reference_model("van_der_pol")
    ball = analyze_stability(oscillator).recurrent_sets["sharp"]
    # From far away, and wherever it then lands outside, the next step is the prior's.
    x = np.random.default_rng(0).normal(size=(400_000, 2)) * [17.29, 34.54]
    assert hitting_time(oscillator, [500, 0], ball) == pytest.approx(
        1 / ball.contains(x).mean(), abs=2e-3
    )


def test_a_disc_is_hit_at_its_own_rate():
    passage = first_hit(autoregression(0, 0), [3, 3], Ball(np.zeros(2), 0.5))
    assert passage.method == "integral"
    assert passage.steps == pytest.approx(1 / -np.expm1(-0.125), rel=5e-3)


@pytest.mark.parametrize("level", [2.5, 8])
def test_independent_states_combine_as_they_should(level):
    first = first_exit(autoregression(0.8), 0, -INF, level / 0.6, 60)
    second = first_exit(autoregression(-0.6), 0, -level / 0.8, level / 0.8, 60)
    both = first_exit(
        autoregression(0.8, -0.6), [0, 0], [-INF, -level / 0.8], [level / 0.6, level / 0.8], 60
    )
    a, b = first.probability[-1], second.probability[-1]
    assert both.method == "integral"
    assert both.probability[-1] / (a + b - a * b) == pytest.approx(1, rel=2e-3)
    rate = 1 / first.steps + 1 / second.steps
    assert both.steps * rate == pytest.approx(1, rel=2e-3 if level > 5 else 0.05)


def test_van_der_pol_matches_plain_simulation():
    model, box = reference_model("van_der_pol"), Box([-0.03, -0.06], [0.12, INF])
    passage = first_exit(model, [0.04, 0], box.lower, box.upper, 40)
    assert passage.method == "integral"
    assert_matches(passage, plain_times(model, [0.04, 0], lambda x: ~box.contains(x), 4000))


@pytest.mark.parametrize("box", [Box([-3, -INF], [4, INF]), Box([-INF, -2], [4, 3])])
def test_a_lag_is_an_exact_shift(box):
    passage = first_exit(lagged(), [2.7, -1.3], box.lower, box.upper, 10)
    assert passage.method == "integral"
    assert_matches(passage, plain_times(lagged(), [2.7, -1.3], lambda x: ~box.contains(x)))


def test_a_lagged_state_hits_a_box():
    box = Box([1, -1], [3, 1])
    passage = first_hit(lagged(), [0.3, 0], box, 10)
    assert passage.method == "integral"
    assert_matches(passage, plain_times(lagged(), [0.3, 0], box.contains))


@pytest.mark.parametrize(("n", "level"), [(3, 3), (3, 6), (8, 3)])
def test_simulation_has_honest_error_bars(n, level):
    """Only the first state is limited, so one state gives the exact answer."""
    exact = first_exit(autoregression(0.8), 0, -INF, level, 30)
    upper = [level] + [INF] * (n - 1)
    found = first_exit(autoregression(*[0.8] * n), np.zeros(n), -INF, upper, 30, time_step=0.5)
    assert found.method == "simulation"
    assert abs(found.steps - exact.steps) < 3 * found.error < 0.15 * exact.steps
    assert abs(found.probability[-1] - exact.probability[-1]) < 3 * found.probability_error[-1]
    assert (found.time, found.times[-1]) == (found.steps / 2, 15)


def exit_from_two_wells(n, sd, limit, tilt=0.0, solve=first_exit):
    """The other states are idle, so one state gives the exact answer."""
    wells = KnownMap(lambda x: np.c_[np.tanh(2 * x[:, 0]) - tilt, x[:, 1:] / 2], sd, [[-2, 2]] * n)
    return solve(wells, np.eye(n)[0], -INF, [limit] + [INF] * (n - 1))


@pytest.mark.parametrize(
    "case", [(0.2, 1.6, 0), (0.15, 1.3, 0), (0.08, 1.2, 0), (0.12, 1.2, 0.1), (0.1, 1.3, -0.1)]
)
def test_two_states_count_a_second_well_however_rarely_it_is_reached(case):
    """Nearly every exit is from the first well, but stays in the other can dominate the mean."""
    found = exit_from_two_wells(2, *case)
    assert found.steps == pytest.approx(exit_from_two_wells(1, *case).steps, rel=2e-3)
    assert found.note == ""


def test_simulation_times_the_stays_in_a_second_well():
    exact, found = exit_from_two_wells(1, 0.2, 1.5).steps, exit_from_two_wells(3, 0.2, 1.5)
    assert abs(found.steps - exact) < 3 * found.error < 0.3 * exact


@pytest.mark.parametrize("n", [2, 3])
def test_a_well_too_far_to_follow_is_reported(n):
    assert "another well" in exit_from_two_wells(n, 0.03, 1.02).note
    with pytest.raises(InputError, match="steps or more"):
        exit_from_two_wells(n, 0.03, 1.02, solve=exit_time)


def test_a_far_start_is_forgotten_in_one_step():
    model = reference_model("cubic")
    assert exit_time(model, 1e200, -3.4, INF) == pytest.approx(exit_time(model, 1e3, -3.4, INF))
    assert exit_time(autoregression(0), 1e6, 1e5, INF) == pytest.approx(1)


def test_steps_too_narrow_for_a_grid_are_simulated():
    ramp = KnownMap(lambda x: x + 1, 1e-9, [[0, 10]])
    assert exit_time(ramp, 0, -1, 99.5) == pytest.approx(100)


def test_times_that_are_infinite_say_why():
    runaway = first_exit(autoregression(1.1), 1, 0, INF)
    assert runaway.steps == INF
    assert "runs away" in runaway.note
    assert exit_time(autoregression(0.5), 0, -INF, INF) == INF


def test_a_random_walk_s_infinite_mean_gets_no_finite_estimate():
    assert first_exit(autoregression(1), 1, 0, INF).out_of_reach


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_units_and_offsets_change_nothing(scale, offset):
    plain = exit_time(GPSSM.fit(*pairs(ar_series())), 0, -0.3, INF)
    model = GPSSM.fit(*pairs(ar_series() * scale + offset))
    assert exit_time(model, offset, offset - 0.3 * scale, INF) == pytest.approx(plain, rel=1e-3)


@pytest.mark.parametrize(
    ("x0", "lower", "upper", "message"),
    [
        (0, 1, -1, "box is empty.*lower is 1 and upper is -1"),
        (0, 0, 0, "box is empty"),
        (5, -1, 1, "start is outside the box.*starts at 5"),
        (0, np.nan, 1, "lower is nan"),
        (0, -1, "wide", "upper is 'wide'"),
        (0, [-1, -1], [1, 1], "2 values, but the model has 1"),
        ([0, 0], -1, 1, "x0 has 2"),
    ],
)
def test_bad_boxes_are_refused(x0, lower, upper, message):
    with pytest.raises(InputError, match=message):
        exit_time(autoregression(0.5), x0, lower, upper)


def test_a_seasonal_exit_time_does_not_depend_on_the_horizon():
    rng = np.random.default_rng(0)
    log = 3 * np.sin(2 * np.pi * np.arange(600) / 12) + rng.standard_normal(600)
    model = learn(log, season=12, lags=1, sensor_noise=False)
    paths = run_chain(model, np.tile(model.space.start(log[-1]), (10_000, 1)), 600, rng)
    plain = np.argmax([model.space.shown(x)[:, 0] > 4.2 for x in paths], axis=0).mean() + 1
    for steps in (0, 28, 34, 55):
        found = first_exit(model, log[-1], -INF, 4.2, steps)
        assert abs(found.steps - plain) < 3 * np.hypot(found.error, plain / 100)
