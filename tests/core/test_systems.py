import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.spatial import KDTree

from gpssm_core.checks import InputError
from gpssm_core.systems import SYSTEMS
from gpssm_core.systems.flow import Flow
from gpssm_core.typed_system import typed_system
from tests.cases import reference

every_system = pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)

FIELDS = {
    "vdp": lambda _, s: [s[1], -0.8 * (1 - s[0] ** 2) * s[1] - s[0]],
    "duffing": lambda _, s: [s[1], s[0] - s[0] ** 3 - 0.5 * s[1]],
    "lorenz": lambda _, s: [
        10 * (s[1] - s[0]),
        s[0] * (28 - s[2]) - s[1],
        s[0] * s[1] - 8 * s[2] / 3,
    ],
}


@every_system
@pytest.mark.parametrize("design", ["even", "random"])
def test_training_sets_are_seeded_and_have_the_stated_noise(system, design):
    X, Y = system.training_set(1001, 3, design)
    again = pickle.loads(pickle.dumps(system)).training_set(1001, 3, design)
    assert X.shape == Y.shape == (1001, system.n_states)
    assert ((system.region[:, 0] <= X) & (system.region[:, 1] >= X)).all()
    np.testing.assert_array_equal(again, (X, Y))
    assert not np.array_equal(system.training_set(1001, 4, design)[1], Y)
    assert np.std(Y - system.dynamics.predict(X)[0]) == pytest.approx(system.noise_sd, rel=0.1)


@every_system
def test_a_trajectory_is_the_map_iterated(system):
    path = system.trajectory()
    assert path.blow_up_step is None
    assert len(path.states) == system.steps + 1
    following = system.dynamics.predict(path.states[:-1])[0]
    np.testing.assert_allclose(following, path.states[1:], atol=1e-7)


@every_system
def test_every_end_of_every_slider_gives_a_training_set(system):
    for parameter in system.parameters:
        for value in (parameter.lowest, parameter.highest):
            changed = system.adjusted(**{parameter.key: value})
            assert changed.values[parameter.key] == value
            assert np.isfinite(changed.training_set()).all()


@pytest.mark.parametrize("key", FIELDS)
def test_flows_match_an_implicit_solver(key):
    system = SYSTEMS[key]
    X, _ = system.training_set(5, design="random")
    for start, end in zip(X, system.dynamics.predict(X)[0], strict=True):
        solved = solve_ivp(FIELDS[key], (0, system.time_step), start, "Radau", rtol=1e-9, atol=1e-9)
        np.testing.assert_allclose(end, solved.y[:, -1], atol=1e-6)


@pytest.mark.parametrize(
    ("key", "name"), [("cubic", "cubic"), ("double_well", "double_well"), ("vdp", "van_der_pol")]
)
def test_systems_explain_the_reference_data(key, name):
    case = reference(name)
    np.testing.assert_allclose(SYSTEMS[key].training_set()[0], case["X"], atol=1e-6)
    residual = case["Y"] - SYSTEMS[key].dynamics.predict(case["X"])[0]
    assert np.sqrt(np.mean(residual**2)) == pytest.approx(case["noise_sd"][0], rel=0.2)


@given(st.sampled_from(["vdp", "lorenz"]), st.integers(30, 3000))
def test_any_number_of_points_is_evenly_spread(key, m):
    system = SYSTEMS[key]
    X, _ = system.training_set(m)
    spacing = 2 * system.span / m ** (1 / system.n_states)
    probes = np.random.default_rng(0).uniform(*system.region.T, (2000, system.n_states))
    assert len(X) == m
    assert KDTree(X).query(X, 2)[0][:, 1].min() > 0.4 * spacing
    assert KDTree(X).query(probes)[0].max() < 1.7 * spacing


def test_a_flow_keeps_every_step_before_its_blow_up():
    path = SYSTEMS["vdp"].trajectory([2.2, 0])
    assert path.blow_up_step == 27  # at t = 2.65
    assert len(path.states) == 27 and not path.undefined


def test_a_map_is_followed_past_its_blow_up():
    path = typed_system("2*x", 0, [-1, 1]).trajectory(1, 40)
    assert path.blow_up_step == 27  # 2²⁷ is the first power above 10⁸
    np.testing.assert_array_equal(path.states[:, 0], 2.0 ** np.arange(41))


def test_a_map_that_leaves_its_domain_has_not_blown_up():
    path = typed_system("sqrt(x) - 3", 0, [0, 9]).trajectory(4, 10)
    assert path.states[:, 0].tolist() == [4, -1]
    assert path.blow_up_step == 2 and path.undefined


@pytest.mark.parametrize(("key", "x0"), [("cubic", [-4]), ("vdp", [50, 3]), ("vdp", [999, 1])])
def test_wild_starts_give_finite_trajectories(key, x0):
    path = SYSTEMS[key].trajectory(x0)
    assert path.blow_up_step is not None
    assert np.isfinite(path.states).all()
    np.testing.assert_array_equal(path.states[0], x0)


def test_positive_eps_has_a_stable_cycle():
    system = SYSTEMS["vdp"].adjusted(eps=0.8)
    for start in ([0.1, 0], [3, 3]):
        assert system.trajectory(start, 600).states[400:, 0].max() == pytest.approx(2, abs=0.02)


def test_span_scales_the_box_about_its_centre():
    np.testing.assert_allclose(SYSTEMS["lorenz"].adjusted(span=5).region[2], [20, 30])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.training_set(20_001), "m is 20001.*20,000"),
        (lambda s: s.training_set(design="grid"), "design is 'grid'"),
        (lambda s: s.adjusted(eps=9), "eps is 9.*-2 to 2"),
        (lambda s: s.adjusted(dt=float("nan")), "dt is nan"),
        (lambda s: s.adjusted(rho=1), "'rho'.*eps, dt"),
        (lambda s: s.adjusted(span=30).training_set(), "smaller training box"),
        (lambda s: s.trajectory([1]), "x0 has 1 value"),
        (lambda s: s.trajectory([1e200, 0]), "x0 is.*1,000"),
        (lambda s: s.trajectory(steps=10**9), "steps is"),
    ],
)
def test_refusals_name_the_field(call, message):
    with pytest.raises(InputError, match=message):
        call(SYSTEMS["vdp"])


def test_a_flow_that_is_stiff_only_at_first_is_followed_to_the_end():
    starts = np.array([[1e7], [2.0]])
    exact = starts / np.sqrt(1 + 2 * starts**2 * 0.1)
    np.testing.assert_allclose(Flow(lambda x: (-(x**3),))(starts, 0.1), exact, rtol=1e-7)
