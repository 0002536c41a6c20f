import pickle
import re

import numpy as np
import pytest

from gpssm_core.checks import InputError
from gpssm_core.systems import SYSTEMS
from gpssm_core.typed_system import typed_system


def test_the_typed_cubic_map_is_the_benchmark():
    typed = pickle.loads(pickle.dumps(typed_system("0.01*x^3 - 0.2*x^2 + 0.2*x", 1.0, (-5, 5))))
    np.testing.assert_allclose(typed.training_set(20, 3), SYSTEMS["cubic"].training_set(20, 3))


@pytest.mark.parametrize(
    "formulas", [["1 - 1.4*x^2 + y", "0.3*x"], "1 - 1.4*x1^2 + x2; 0.3*X_1;", "1-1.4*x*x+y\n.3*x"]
)
@pytest.mark.parametrize("box", [(-2, 2), (-2, 2, -2, 2), [(-2, 2), (-2, 2)]])
def test_the_henon_map_however_it_is_typed(formulas, box):
    system = typed_system(formulas, 0.01, box)
    assert system.state_names == ("x", "y")
    np.testing.assert_array_equal(system.region, [[-2, 2], [-2, 2]])
    np.testing.assert_allclose(system.trajectory([0, 0], 2).states, [[0, 0], [1, 0], [-0.4, 0.3]])


@pytest.mark.parametrize(("box", "noise_sd"), [((-3, 3), 0.3), ((0, 1e-3, -50, 50), 5e-5)])
def test_the_default_noise_suits_the_box(box, noise_sd):
    assert typed_system("y; x", None, box).noise_sd == noise_sd


def test_eight_states_and_a_constant_formula():
    system = typed_system([*(f"x{i}" for i in range(2, 9)), "0.5"], 0.1, (0, 9))
    np.testing.assert_array_equal(system.trajectory(range(8), 1).states[1], [*range(1, 8), 0.5])


@pytest.mark.parametrize(
    "formula", ["1/(1e-8 + (x - 0.1234)^2)", "exp(50*x)", "step(x - 0.123)", "sqrt(x + 2)", "0"]
)
def test_steep_but_finite_formulas_are_accepted(formula):
    assert np.isfinite(typed_system(formula, 0.1, (-2, 2)).training_set()[1]).all()


@pytest.mark.parametrize(
    ("formulas", "noise_sd", "box", "message"),
    [
        ("x + y", 0.1, (-1, 1), 'next x "x + y": "y" is unknown'),
        ("y; log(x)", 0.1, (-1, 1), 'next y "log(x)" is infinite at x = 0, y = 0'),
        ("sqrt(x)", 0.1, (-1, 1), "undefined at x = -1"),
        ("tan(x)", 0.1, (0, 2), "infinite at x = 1.5708"),
        ("log(abs(x - 0.31234))", 0.1, (0, 2), "infinite at x = 0.31234"),
        ("y; 1/(y - 0.1234)", 0.1, (-1, 1), "y = 0.1234"),
        ("x; y", 0.1, (-1, 1, 2), "box has 3 value(s)"),
        ("x; y", 0.1, (-1, 1, 2, 2), "from 2 to 2 in y"),
        ("x", 0.1, (0, np.nan), "box[1] is nan"),
        ("x", -1, (0, 1), "noise_sd is -1"),
        (" ; ", 0.1, (0, 1), "0 formulas"),
        (["x"] * 9, 0.1, (0, 1), "9 formulas"),
    ],
)
def test_refusals_name_the_cause(formulas, noise_sd, box, message):
    with pytest.raises(InputError, match=re.escape(message)):
        typed_system(formulas, noise_sd, box)
