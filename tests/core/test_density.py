"""Sums over a mixture's bumps, which skip those that are out of reach."""

import numpy as np
import pytest
from scipy.stats import norm

from gpssm_core.dynamics.boxes import everywhere
from gpssm_core.equilibrium.density import Mixture


def test_scattered_bumps_of_all_widths_add_up_to_the_plain_sums():
    rng, count = np.random.default_rng(0), 3000
    weights, centres = rng.dirichlet(np.ones(count)), rng.uniform(-50, 50, (count, 2))
    scales = rng.lognormal(-2, 0.7, (count, 2))
    mixture = Mixture(weights, centres, scales, ("normal",) * 2, everywhere(2), np.zeros(2))
    x, bumps = np.linspace(-55, 55, 111), norm(centres[:, 1], scales[:, 1])
    assert mixture.pdf([1], x[:, None]) == pytest.approx(bumps.pdf(x[:, None]) @ weights, 1e-10)
    assert mixture.cdf(1, x) == pytest.approx(bumps.cdf(x[:, None]) @ weights, 1e-10, abs=0)
