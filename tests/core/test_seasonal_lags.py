"""At a date, a lagged state has the level of the step before."""

import numpy as np
import pytest

from gpssm_core import learn, solve_equilibrium
from gpssm_core.data.examples import EXAMPLES


def test_the_lag_of_december_is_distributed_like_november():
    model = learn(EXAMPLES["elnino"].content, lags=2)
    november = model.data.series.values[10::12, 0].mean()
    found = solve_equilibrium(model.at("2010-12"))
    _, y, density = found.joint()
    assert np.average(y, weights=density.sum(axis=1)) == pytest.approx(november, abs=0.2)
    assert np.average(y, weights=found.marginal(1, y)[1]) == pytest.approx(november, abs=0.2)
