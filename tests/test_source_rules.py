"""Rules of the source that no linter checks."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def bare_floats(code):
    """The lines that compare with an unnamed fraction. Zero and one need no name."""
    comparisons = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Compare))
    constants = (n for c in comparisons for n in ast.walk(c) if isinstance(n, ast.Constant))
    return [n.lineno for n in constants if isinstance(n.value, float) and n.value not in (0, 1)]


def test_a_bare_float_is_found_anywhere_in_a_comparison():
    assert bare_floats("a < 0.5\nb < LIMIT * 1.0\nabs(c - 2e-3) > d\ne = 0.5") == [1, 3]


@pytest.mark.parametrize("package", ["gpssm_core", "gpssm_ui", "pages"])
def test_every_threshold_has_a_name(package):
    assert not [
        f"{path.relative_to(ROOT)}:{line}"
        for path in (ROOT / package).rglob("*.py")
        for line in bare_floats(path.read_text(encoding="utf-8"))
    ]
