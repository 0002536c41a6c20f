import numpy as np
import pytest
from scipy.stats import ks_2samp

from gpssm_core.equilibrium.density import _first_above
from gpssm_core.equilibrium.validation import _ks_statistic


@pytest.mark.parametrize("digits", [0, 1, 12])
def test_the_statistic_is_scipy_s_with_ties_and_unequal_sizes(digits):
    rng = np.random.default_rng(digits)
    first, second = (rng.normal(0.1 * i, 1, 300 + 171 * i).round(digits) for i in range(2))
    assert _ks_statistic(first, second) == pytest.approx(ks_2samp(first, second).statistic)
    assert _ks_statistic(np.zeros(3), np.zeros(5)) == 0


@pytest.mark.parametrize("count", [1, 7, 5000])
def test_the_guide_table_finds_the_bumps_that_a_search_does(count):
    rng = np.random.default_rng(count)
    running = np.cumsum(np.r_[0, rng.random(90) ** 30 * rng.integers(2, size=90), 1e-3, 0])
    levels = np.r_[0, running[-1] * rng.random(count)]
    assert (_first_above(running, levels) == np.searchsorted(running, levels, "right")).all()
