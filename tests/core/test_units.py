"""Limits, targets and intervals in the user's units, on known maps with scales and lags."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

from gpssm_core import InputError, KnownMap, analyze_stability, propagate, solve_equilibrium
from gpssm_core.diagnostics.residuals import residual_faults
from gpssm_core.diagnostics.shape import unlike_the_log
from gpssm_core.dynamics import StateSpace, Step
from gpssm_core.dynamics.censored import CensoredScale
from gpssm_core.dynamics.scales import SCALES, AngleScale
from gpssm_core.equilibrium import evolve
from gpssm_core.stability import Ball, Box, drift_map, exit_time, first_hit, hitting_time
from gpssm_core.stability.intervals import exits_of
from gpssm_core.stability.regions import RecurrentSet

LOG, RAIN = SCALES["log"], CensoredScale(SCALES["sqrt"], (0.0, np.inf), (-0.6, np.inf))


def independent(scale, mean=0.0, n=1, region=(-3, 3)):
    """Each step is N(mean, 1) on the scale, so a wait is geometric."""
    space = replace(StateSpace.of([region] * n), scales=(scale,) * n)
    return KnownMap(lambda x: np.full_like(x, mean), 1.0, space)


def test_exact_zeros_lie_within_a_limit_of_zero():
    rain, dry = independent(RAIN, 0.5, region=(-0.6, 5)), norm.cdf(-0.5)
    eq, tube = solve_equilibrium(rain), propagate(rain, 0, 2)
    assert eq.probability(upper=0) == pytest.approx(dry) == tube.cdf(1, 0, 0)
    assert eq.probability(lower=0) == pytest.approx(1) and eq.cdf([0]) == pytest.approx(dry)
    assert hitting_time(rain, 4, Box(-np.inf, 0)) == pytest.approx(1 / dry)
    assert exit_time(rain, 0, -1, 0) == pytest.approx(1 / (1 - dry))
    # A dry day is no extrapolation.
    assert max(eq.mass_outside_region, *tube.outside) < 1e-4


def test_exact_zeros_do_not_fail_the_right_model():
    rain, rng = independent(RAIN, 0.5), np.random.default_rng(0)
    z = RAIN.to_model(RAIN.to_data(0.5 + rng.standard_normal((3001, 1))))
    assert not list(unlike_the_log(rain.space, z, solve_equilibrium(rain).coordinates.cdf))
    assert not list(residual_faults(rain.step(z[:-1]), rain.space, z[1:], np.zeros(3000, int), rng))


@pytest.mark.parametrize("scale", [LOG, RAIN])
def test_an_interval_from_zero_cuts_nothing_off(scale):
    system = independent(scale)
    eq = solve_equilibrium(system, (0, float(scale.to_data(7))), 200)
    assert eq.converged and eq.probability(upper=1) == pytest.approx(norm.cdf(scale.to_model(1)))
    narrow = solve_equilibrium(system, (0.5, 2), 50)
    assert solve_equilibrium(system, narrow.suggested_interval, narrow.suggested_q).converged
    with pytest.raises(InputError, match="no such values"):
        solve_equilibrium(system, (-2, -1))


def test_a_ball_is_in_the_user_s_units():
    line, plane = independent(LOG), independent(LOG, n=2)
    chance = norm.cdf(np.log(3)) - 0.5
    assert hitting_time(line, 9, Ball([2], 1)) == pytest.approx(1 / chance)
    assert hitting_time(line, 9, RecurrentSet([2], 1)) == pytest.approx(1 / 0.1573054, rel=1e-5)
    x = np.exp(np.random.default_rng(0).standard_normal((200_000, 2)))
    chance = (np.linalg.norm(x - 2, axis=1) <= 1).mean()
    assert first_hit(plane, [9, 9], Ball([2, 2], 1)).steps == pytest.approx(1 / chance, rel=0.06)
    with pytest.raises(InputError, match="x is never between -5 and 0, since its log scale"):
        hitting_time(line, 1, Box(-5, 0))


def test_bare_moments_are_not_taken_for_those_on_the_scale():
    system = independent(LOG, 0.5)
    found, eq = analyze_stability(system), solve_equilibrium(system)
    assert found.at_equilibrium(eq) == pytest.approx(1.25)
    with pytest.raises(InputError, match="the equilibrium itself"):
        found.at_equilibrium(eq.mean, eq.cov)


@dataclass(frozen=True)
class Uneven:
    """Two nearly equal noises, whose sd is between 1 and 2."""

    sd, largest_variance, constant = np.full(2, 1.5), np.full(2, 4.0), False

    def at(self, x):
        variances = np.repeat((1.5 + 0.5 * np.tanh(x[None, :, :1] + 9)) ** 2, 2, axis=2)
        return Step(0 * variances, variances, None, np.array([[1, 0.99], [0.99, 1]]))


def test_a_linear_map_with_uneven_noise_has_a_bound():
    """The map adds up the two noises, so a bound that took them as independent would break."""
    system = KnownMap(lambda x: x @ np.full((2, 2), 0.45), Uneven(), [[-9, 9]] * 2)
    found, tube = analyze_stability(system), propagate(system, [9, 9], 60, "monte_carlo")
    assert found.mean_square_bounded and found.first_step == np.inf
    assert 0.7 * found.sharp_bound < tube.cov[-1].trace() < found.sharp_bound


def test_a_known_map_has_no_data_to_leave():
    tube = propagate(independent(SCALES["linear"], 20.0), 0, 3)
    assert tube.summary == "At step 3, x is near 20 (95%: 18 to 22)." and not tube.findings


def test_a_density_that_swings_through_its_equilibrium_has_not_settled():
    quarter_turn = np.array([[0, 0.6], [-0.6, 0]])
    system = KnownMap(lambda x: x @ quarter_turn, 1.0, [[-5, 5]] * 2)
    # The first state's mean is 0 at every odd step, and 9 × 0.6⁴ = 1.2 at the fourth.
    assert evolve(system, solve_equilibrium(system), [9, 0]).findings[0].values["steps"] > 4


def test_a_limit_of_zero_is_passed_by_all_but_the_exact_zeros():
    said = solve_equilibrium(independent(RAIN, 0.5)).headline(limit=0).values
    assert said["side"] == "above" and said["share"] == pytest.approx(norm.cdf(0.5))


@pytest.mark.parametrize("crossed", [False, True])
def test_an_angle_s_limits_may_be_on_any_turn(crossed):
    system, chance = independent(AngleScale(20, -10, crossed)), norm.cdf(1) - norm.cdf(-1)
    for turn in (0, 20, -40):
        box = turn - 1, turn + 1
        assert hitting_time(system, 5, Box(*box)) == pytest.approx(1 / chance, rel=0.05)
        assert exit_time(system, 20, *box) == pytest.approx(1 / (1 - chance), rel=0.05)


def test_a_box_across_the_cut_holds_both_ends_of_the_turn():
    system, chance = independent(AngleScale(4, -2, crossed=True)), 2 * (norm.cdf(3) - norm.cdf(1))
    assert hitting_time(system, 0, Box(1, 3)) == pytest.approx(1 / chance, rel=0.05)
    assert exit_time(system, -1.5, 1, 3) == pytest.approx(1 / (1 - chance), rel=0.05)


def test_a_window_may_be_wider_than_a_turn():
    drift = drift_map(independent(AngleScale(20, -10)), -12, 12)
    assert drift.axes[0][[0, -1]].tolist() == [-12, 12]
    np.testing.assert_allclose(drift.intervals, [[-1, 1]])
    assert AngleScale(20, -10).to_model([-np.inf, 25]).tolist() == [-np.inf, 5]


class Maps(list):
    model = property(lambda maps: SimpleNamespace(space=maps[0].space))


@pytest.mark.parametrize("sds", [2, 30])
def test_narrow_steps_are_timed_whether_or_not_simulation_reaches(sds):
    narrow = KnownMap(lambda x: 0.9 * x, 0.002, [-1, 1])
    limit = sds * 0.002 / np.sqrt(1 - 0.9**2)
    found = exits_of(Maps([narrow] * 5), 0, -limit, limit, 0, 0.5).steps.median
    assert found == pytest.approx(exit_time(narrow, 0, -limit, limit), rel=0.15)
