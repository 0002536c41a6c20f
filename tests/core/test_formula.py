import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpssm_core.checks import InputError
from gpssm_core.formula import FUNCTIONS, read_formula

U = np.array([0.25, 0.5, 0.75])


def value(text):
    return read_formula(text, ["u"], aliases={"t": "u"})(U)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5*sin(u) + u^2", 0.5 * np.sin(U) + U**2),
        ("-u^2", -(U**2)),
        ("2^3^2", 512),
        ("2^-u", 2**-U),
        ("1 - u - 2", -1 - U),
        ("8/u/2", 4 / U),
        ("1/2*u", U / 2),
        ("2 * --u", 2 * U),
        ("u**2", U**2),
        ("−3 × u² ÷ 2 + u⁻¹", -1.5 * U**2 + 1 / U),
        ("2·π + PI + e", 3 * np.pi + np.e),
        ("1e-3 + .5 + 2. + 1E2 + 1e−1", 102.601),
        ("\u00a0Sin( T )\n", np.sin(U)),
        ("np.exp(u) + math.pi", np.exp(U) + np.pi),
        ("ln(u) + √(u) + arctan(u)", np.log(U) + np.sqrt(U) + np.arctan(U)),
        ("step(u - 0.5)", [0, 1, 1]),
        ("min(u, 0.5) + max(u, 0.5)", U + 0.5),
        ("mod(-u, 1)", 1 - U),
        ("+".join(["u"] * 250), 250 * U),
        ("-" * 499 + "u", -U),
        ("(" * 30 + "u" + ")" * 30, U),
    ],
)
def test_reads_formulas_as_people_type_them(text, expected):
    assert value(text).shape == U.shape
    np.testing.assert_allclose(value(text), expected, rtol=1e-14)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if hasattr(math, name)])
def test_functions_agree_with_the_standard_library(name):
    extra = (2.0,) if name == "atan2" else ()
    expected = [getattr(math, name)(u, *extra) for u in U]
    np.testing.assert_allclose(value(f"{name}(u{', 2' * len(extra)})"), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2u", 'write "2*u"'),
        ("u(1 + u)", 'write "u*("'),
        ("3 sin(u)", 'write "3*sin"'),
        ("ut", 'write "u*t"'),
        ("sin u", 'in brackets: "sin(u)"'),
        ("max(u)", "two values"),
        ("sine(u)", "Did you mean sin?"),
        ("u + w", '"w" is unknown. Use numbers and these names: u, pi, e'),
        ("α*u", '"α" is unknown'),
        ("0,5*u", "decimals with a point"),
        ("(0,5)", "decimals with a point"),
        ("2*(u + 1", '"(" at character 3 is never closed'),
        ("u + 1)", '")" at character 6'),
        ("u +", 'ends after "+"'),
        ("u */ 2", '"/" at character 4'),
        ("|u|", "abs("),
        ("Q = u", "right-hand side"),
        ("  ", "empty"),
        ("u.real", '"." at character 2'),
        ("print(1)", '"print" is unknown'),
        ("u + 9^9^9^9", '"9^9^9" is infinite'),
        ("u*1e999", '"1e999" is infinite'),
        ("u + 1/0", '"1/0" is infinite'),
        ("u*sqrt(-1)", '"sqrt(-1)" is undefined'),
        ("u" + "+1" * 250, "limit is 500"),
        ("(" * 31 + "u" + ")" * 31, "limit is 30"),
        ("^".join(["u"] * 200), "limit is 30"),
        (None, "as text"),
    ],
)
def test_an_error_names_the_offending_part(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        value(text)


def test_says_where_a_formula_is_not_finite():
    with pytest.raises(InputError, match=r'P "1/\(u - 0.5\)" is infinite at u = 0.5\.'):
        read_formula("1/(u - 0.5)", ["u"], "P").finite(U)
    with pytest.raises(InputError, match=r"undefined at x = 0.25, y = 1 \(and not finite at 2"):
        read_formula("log(x - y)", ["x", "y"]).finite(U, 1.0)


def test_survives_pickling():
    formula = read_formula("step(x_1) * max(x₂, 2)^2", ["x1", "x2"])
    copy = pickle.loads(pickle.dumps(formula))
    assert copy == formula
    np.testing.assert_array_equal(copy([-1, 1], [0, 3]), [0, 9])


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"u12.e+-*/^(),_ ²⁻π√$", "sin", "max", "np."]), max_size=9))
def test_any_text_is_read_or_refused(pieces):
    try:
        assert value("".join(pieces)).shape == U.shape
    except InputError as error:
        assert str(error).startswith("formula")
