"""Piles at a bound, counts and shares, against the systems that made them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit

from gpssm_core import exit_time, learn, solve_equilibrium
from gpssm_core.data.holdout import check_holdout
from gpssm_core.dynamics.censored import CensoredScale
from gpssm_core.dynamics.scales import SCALES
from gpssm_core.learning.latent import draw_latent


def ar(rows, slope, seed):
    return lfilter([1], [1, -slope], np.random.default_rng(seed).standard_normal(rows + 100))[100:]


def counts(rows, seed):
    """Each survives with chance 0.6, and 0.6 arrive on average: Poisson(1.5) in equilibrium."""
    rng, found = np.random.default_rng(seed), [1]
    for _ in range(rows):
        found.append(rng.binomial(found[-1], 0.6) + rng.poisson(0.6))
    return np.array(found, float)


PILES = {
    "rain": (lambda z: np.maximum(z - 0.2, 0) ** 2, 0.6, "sqrt"),
    "rare rain": (lambda z: np.maximum(z - 1.5, 0) ** 2, 0.8, "sqrt"),
    "ceiling": (lambda z: np.minimum(80 + 8 * z, 100), 0.85, "censored"),
    "both ends": (lambda z: np.clip(0.5 + 0.25 * z, 0, 1), 0.8, "censored"),
    "detection limit": (lambda z: np.maximum(np.exp(0.6 * z), 0.5), 0.7, "log"),
    "on or off": (lambda z: (z > 0) * 1.0, 0.8, "censored"),
}


@pytest.mark.parametrize(("shown", "slope", "scale"), PILES.values(), ids=PILES)
def test_a_pile_keeps_its_share_and_the_tail_its_size(shown, slope, scale):
    log, truth = shown(ar(3000, slope, 0)), shown(ar(400_000, slope, 1))
    model = learn(log)
    eq = solve_equilibrium(model)
    assert model.settings["scale"] == scale
    assert eq.sd == pytest.approx(truth.std(), rel=0.2)
    assert eq.probability(*shown(np.array([-1e2, 1e2]))) == pytest.approx(1)
    pile = stats.mode(log).mode
    assert eq.probability(pile, pile) == pytest.approx(np.mean(log == pile), abs=0.02)


def test_a_dry_day_is_followed_by_rain_as_often_as_it_should_be():
    log, truth = (np.maximum(ar(rows, 0.8, 2) - 1.5, 0) ** 2 for rows in (3000, 400_000))
    model = learn(log)
    wet = 1 - model.forecast(1, [0.0], samples=20_000).cdf(1, 0, 0.0)
    assert wet == pytest.approx(np.mean(truth[1:][truth[:-1] == 0] > 0), rel=0.25)
    assert "above 0" in str(solve_equilibrium(model).headline(limit=0.0))
    assert len(check_holdout(model).findings) == 1


def test_counts_stay_whole_and_have_their_chances():
    model, k = learn(counts(3000, 0)), np.arange(6)
    eq, paths = solve_equilibrium(model), model.forecast(5).paths
    assert np.array_equal(paths, np.abs(paths.round())) and model.lags <= 2
    assert [eq.probability(i, i) for i in k] == pytest.approx(stats.poisson.pmf(k, 1.5), abs=0.04)
    assert eq.cdf(k) == pytest.approx(stats.poisson.cdf(k, 1.5), abs=0.03)
    assert eq.modes.tolist() == [[1]]
    survivors = stats.binom.pmf(k[:5], k[:5, None], 0.6)
    stay = survivors @ stats.poisson.pmf(k[:5] - k[:5, None], 0.6)
    steps = np.linalg.solve(np.eye(5) - stay, np.ones(5))[1]
    assert exit_time(model, 1, 0, 4) == pytest.approx(steps, rel=0.3)


def test_a_share_that_stays_far_from_one_is_still_a_share():
    assert learn(expit(-1.5 + 0.4 * ar(1500, 0.8, 0))).settings["scale"] == "logit"


def test_a_censored_column_keeps_its_tie_to_another():
    z = ar(2000, 0.7, 0)
    other = 0.8 * z + 0.6 * ar(2000, 0.7, 1)
    model = learn(np.column_stack([np.maximum(z, 0), other]))
    assert model.settings["scale"] == ("censored", "linear")
    assert model.noise.correlation[0, 1] == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    "log", [np.tile([0.0, 1.0, 3.0], 40), np.arange(120.0) % 12, ar(200, 0.5, 0)]
)
def test_an_exact_cycle_or_a_smooth_log_is_not_censored(log):
    assert not isinstance(learn(log).space.scales[0], CensoredScale)


def test_counts_with_a_few_zeros_can_have_the_log_scale():
    log = np.random.default_rng(0).poisson(np.exp(3 + 0.5 * ar(600, 0.9, 0))).astype(float)
    assert 0 < np.mean(log == 0) < 0.02
    dated = pd.DataFrame({"date": pd.date_range("2020", periods=600), "cases": log})
    model = learn(dated, scale="log", lags=1)
    assert model.forecast(5).paths.min() >= 0
    assert solve_equilibrium(model).readings.cdf(np.median(log)) == pytest.approx(0.5, abs=0.1)


def test_the_linear_scale_takes_the_values_as_measured():
    assert learn(counts(200, 0), scale="linear").space.linear


def test_the_drawn_states_have_the_hidden_law():
    z = ar(5000, 0.8, 0)[:, None]
    low, high = np.where(z < 0, -np.inf, z), np.maximum(z, 0)
    drawn = draw_latent(np.where(z < 0, -0.5, z), low, high, np.arange(len(z)), 40).states[:, 0]
    assert np.array_equal(np.maximum(drawn, 0), high[:, 0])
    assert drawn.std() == pytest.approx(z.std(), rel=0.05)
    assert np.corrcoef(drawn[1:], drawn[:-1])[0, 1] == pytest.approx(0.8, abs=0.02)


def test_a_limit_takes_whole_cells():
    scale = CensoredScale(SCALES["linear"], (0.0, 1.0), (-1.0, 2.0), step=0.1)
    assert scale.to_data([-5, 0.049, 0.26, 7]).tolist() == [0, 0, 0.3, 1]
    limits = [0, 0.3, 0.31, 1]
    assert scale.limit_to_model(limits) == pytest.approx([-np.inf, 0.25, 0.35, 0.95])
    assert scale.upper_to_model(limits) == pytest.approx([0.05, 0.35, 0.35, np.inf])
