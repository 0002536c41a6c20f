import numpy as np
import pytest
from scipy.stats import ks_2samp

from gpssm_core.equilibrium.validation import _ks_statistic


@pytest.mark.parametrize("digits", [0, 1, 12])
def test_the_statistic_is_scipy_s_with_ties_and_unequal_sizes(digits):
    rng = np.random.default_rng(digits)
    first, second = (rng.normal(0.1 * i, 1, 300 + 171 * i).round(digits) for i in range(2))
    assert _ks_statistic(first, second) == pytest.approx(ks_2samp(first, second).statistic)
    assert _ks_statistic(np.zeros(3), np.zeros(5)) == 0
