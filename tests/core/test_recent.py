"""Forecasts that also follow a map of the recent rows, against the true system."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.stats import norm

from gpssm_core import SYSTEMS, InputError, learn
from gpssm_core.estimation.soundness import companion, damped, spectral_radius, stabilised
from gpssm_core.findings import paragraph
from gpssm_core.learning.recent.cycles import FINER
from gpssm_core.learning.recent.push import Push, Term
from tests.core.test_forecasts import monthly
from tests.core.test_learn import ar, codes


def centres(model, steps, history=None):
    return model.forecast(steps, history).quantile(0.5)[1:, 0]


def test_after_a_change_of_level_forecasts_stay_nearer_the_new_one():
    misses = {"auto": [], False: []}
    for seed in range(8):
        log = ar(160, seed, 0.3) + 2.0 * (np.arange(160) > 90)
        for recent, found in misses.items():
            found.append(np.abs(centres(learn(log, recent=recent), 10) - 2).mean())
    assert np.mean(misses["auto"]) < 0.85 * np.mean(misses[False])


def test_the_band_of_a_log_that_does_not_drift_still_covers():
    chances, sd = [], np.sqrt((1 - 0.8**10) / (1 - 0.8**2))
    for log in (ar(300, seed) for seed in range(20)):
        model = learn(log)
        assert model.settings["recent"]
        edges = [model.forecast(5).quantile(level)[-1, 0] for level in (0.05, 0.95)]
        chances.append(np.diff(norm.cdf(edges, log[-1] * 0.8**5, sd)))
    assert np.mean(chances) == pytest.approx(0.9, abs=0.025)


def shape(t, period):
    """A cycle with a narrow peak, which a few lags cannot follow."""
    return 4 * np.exp(3 * (np.cos(2 * np.pi * t / period) - 1))


@pytest.mark.parametrize("period", [12, 52.18, 169])
def test_a_cycle_with_no_calendar_is_found_and_carried_on(period):
    rows = round(8 * period) + 100
    t = np.arange(rows + 30)
    model = learn(shape(t[:rows], period) + ar(rows, 0, 0.3, 0.4), season=False)
    assert model.recent_model.periods[0] == pytest.approx(period, rel=0.005)
    assert "and a cycle of" in paragraph(model.forecast(1).findings)
    assert np.abs(centres(model, 30) - shape(t[rows:], period)).mean() < 0.2


def test_a_history_sets_the_phase_of_a_cycle_even_through_gaps():
    t = np.arange(1000)
    log = shape(t, 40) + ar(1000, 1, 0.3, 0.4)
    model, history = learn(log[:600]), log[613:955].copy()
    history[100:130] = history[-33::-7] = np.nan
    assert np.abs(centres(model, 20, history) - shape(t[955:975], 40)).mean() < 0.25


def test_a_cycle_keeps_its_phase_across_a_gap_in_the_log():
    t = np.r_[0:300, 317:600]
    log = pd.DataFrame({"t": t, "x": shape(t, 40) + ar(len(t), 2, 0.3, 0.4)})
    assert learn(log, "x", time="t").recent_model.periods == (40,)


@pytest.mark.parametrize("period", [7.3, 45.2, 61.5])
def test_one_clean_wave_is_found(period):
    log = 10 * np.sin(2 * np.pi * np.arange(600) / period) + ar(600, 0, 0.0)
    found = learn(log, recent=True).recent_model.periods[0]
    turns_slipped = len(log) * abs(1 / found - 1 / period)
    assert turns_slipped < 1 / FINER


def test_a_switch_that_flips_at_random_seldom_gets_a_cycle():
    models = [learn((ar(300, seed, 0.9) > 0) * 1.0, recent=True) for seed in range(8)]
    assert sum(bool(model.recent_model.periods) for model in models) <= 1


def test_a_path_hands_no_sensor_noise_over_to_the_hidden_state():
    log = 10 * np.sin(2 * np.pi * np.arange(600) / 37.3) + ar(600, 6, 0.0)
    both, alone = (learn(log, recent=one, sensor_noise=1).forecast(700) for one in (True, False))
    assert both.sd[-100:].mean() < 1.5 * alone.sd[-100:].mean()


def test_a_gap_among_many_lags_does_not_turn_the_recent_map_off():
    log = 5.0 * (np.arange(1120) % 50 < 5) + ar(1120, 0, 0.3, 0.5)
    history = log[:1020].copy()
    history[-10] = np.nan
    assert np.abs(centres(learn(log[:1000]), 100, history) - log[1020:]).mean() < 0.55


def test_plain_logs_seldom_get_a_cycle():
    assert sum(bool(learn(ar(300, seed)).recent_model.periods) for seed in range(40)) <= 2


def test_each_history_of_a_batch_keeps_its_own_paths():
    log = ar(400, 0, 0.95, 0.3)
    histories = np.stack([log[:60] - log[59] + level for level in (-1.5, 0, 1.5)])
    paths = learn(log).simulate(histories, 150, 300)[..., 0]
    assert paths[:, :, 0] == pytest.approx(np.repeat([[-1.5], [0], [1.5]], 300, axis=1))
    # No path jumps, not even where it leaves the recent map.
    assert np.abs(np.diff(paths)).max() < 6 * 0.3


def test_beyond_the_length_of_its_log_a_forecast_is_that_of_the_chosen_model():
    log = ar(160, 0, 0.3) + 2.0 * (np.arange(160) > 90)
    both, alone = (learn(log, recent=one).forecast(250, samples=6000) for one in (True, False))
    assert both.mean[-30:].mean() == pytest.approx(alone.mean[-30:].mean(), abs=0.08)
    assert both.sd[-30:].mean() == pytest.approx(alone.sd[-30:].mean(), rel=0.05)


def test_the_band_is_wider_after_a_rough_spell_than_after_a_calm_one():
    sds = np.tile(np.repeat([0.5, 2.0], 150), 4)
    log = lfilter([1], [1, -0.5], sds * np.random.default_rng(0).standard_normal(len(sds)))
    model = learn(log)
    calm, rough = (model.forecast(1, log[:end]).sd[1, 0] for end in (1050, 1200))
    assert calm < 0.9 and rough > 1.6


def test_the_filter_of_a_push_is_gaussian_conditioning():
    terms = (Term(2.0, 0.0, 50.0), Term(0.7, 1 / 12.3, np.inf), Term(0.3, 0.5, 200.0))
    rng, lags = np.random.default_rng(0), np.arange(160)
    cov = toeplitz(sum(v * np.exp(-lags / m) * np.cos(2 * np.pi * f * lags) for v, f, m in terms))
    noise, series = rng.uniform(0.5, 2, 160), rng.standard_normal((150, 2))
    root = np.linalg.cholesky(cov + np.diag(noise))
    shocks, sds, belief = Push(terms).filtered(series, noise[:150])
    assert shocks == pytest.approx(np.linalg.solve(root[:150, :150], series))
    assert sds == pytest.approx(root.diagonal()[:150])
    coming = Push(terms).block(belief, noise[150:])
    assert coming.expected == pytest.approx(root[150:, :150] @ shocks)
    assert coming.root == pytest.approx(root[150:, 150:])


def test_a_strongly_curved_log_is_forecast_by_its_own_map_alone():
    model = learn(SYSTEMS["kink"].logged_run(500, sensor_sd=0.0)[1])
    assert model.settings["recent"] is False and model.recent_model is None


@pytest.mark.parametrize("fixed", [{"lags": 1}, {"kernel": "linear"}, {"recent": False}])
def test_a_map_that_was_set_is_the_only_one(fixed):
    assert learn(ar(200), **fixed).recent_model is None


def test_settings_give_the_same_forecast_again():
    model = learn(ar(200))
    same = learn(ar(200), **model.settings)
    assert centres(same, 5) == pytest.approx(centres(model, 5), abs=0.05)
    assert same.recent_model.lags == model.recent_model.lags


def test_a_history_shorter_than_the_recent_lags_uses_the_chosen_model():
    both, alone = learn(ar(200)), learn(ar(200), recent=False)
    assert "follows_recent_map" not in codes(both.forecast(3, [1.0, 2.0]))
    assert (centres(both, 3, [1.0, 2.0]) == centres(alone, 3, [1.0, 2.0])).all()


@pytest.mark.parametrize("fault", [np.nan, -1.0, 1e30])
def test_an_old_fault_in_a_history_hardly_moves_the_forecast(fault):
    log = np.exp(ar(400, 0, 0.8, 0.4))
    model, history = learn(log, scale="log"), log[-40:].copy()
    history[-15] = fault
    assert centres(model, 3, history) == pytest.approx(centres(model, 3), rel=0.08)


def test_a_root_that_explodes_is_drawn_in_and_a_lasting_cycle_is_kept():
    turn = 0.995 * np.exp(2j * np.pi / 12)
    slope = -np.poly([1.05, turn, turn.conjugate()]).real[None, 1:]
    rows = ar(500, 0, 0.5) + 10 * np.sin(np.arange(500) * np.pi / 6)
    lagged = np.lib.stride_tricks.sliding_window_view(rows, 3)
    stable = stabilised(slope, lagged.T @ lagged, np.ones(1), 0.999)

    def cycle(one):
        return np.abs(max(np.linalg.eigvals(companion(one)), key=np.imag))

    assert spectral_radius(stable) <= 0.999 + 1e-9
    assert cycle(stable) == pytest.approx(0.995, abs=0.005) and cycle(damped(slope, 0.999)) < 0.95


def test_forecasts_follow_a_season_whose_shape_has_drifted():
    t = np.arange(252)
    cycle = 20 + 5 * np.sin(np.pi / 6 * (t + t / 150))
    log = pd.Series(
        cycle[:240] + ar(240, 0, 0.0, 0.5), pd.date_range("2000", periods=240, freq="MS")
    )
    both, alone = (
        np.abs(centres(learn(log, season="year", recent=recent), 12) - cycle[240:]).mean()
        for recent in ("auto", False)
    )
    assert both < alone


@pytest.mark.parametrize(
    "shown",
    [
        lambda x: np.maximum(x, 0) ** 2,
        lambda x: np.random.default_rng(0).poisson(np.exp(0.4 * x)).astype(float),
        lambda x: x + np.random.default_rng(0).standard_normal(len(x)),
        lambda x: np.column_stack([x, np.roll(x, 2) + ar(len(x), 9)]),
        lambda x: np.append(x, [x[-1]] * 30),
    ],
    ids=["pile", "counts", "sensor", "two columns", "stuck at the end"],
)
def test_a_distant_forecast_has_the_spread_of_its_log(shown):
    log = shown(ar(600)).reshape(-1, 1 if shown(ar(600)).ndim == 1 else 2)
    model = learn(log, recent=True)
    far = model.simulate(log[None, -30:], 500, 1000)[0, :, -1]
    assert far.std(axis=0) == pytest.approx(log.std(axis=0), rel=0.3)
    assert (np.abs(far.mean(axis=0) - log.mean(axis=0)) < 0.3 * log.std(axis=0)).all()


def test_a_value_that_cannot_be_used_is_refused():
    with pytest.raises(InputError, match="Give 'auto', True or False"):
        learn(ar(100), recent="always")


def test_settings_carry_over_to_a_log_that_can_have_no_recent_map():
    settings, y = learn(ar(300)).settings, ar(300, 2)
    plant = learn(pd.DataFrame({"y": y, "u": ar(300, 1)}), inputs="u", **settings)
    angle = learn(np.cumsum(0.5 + 0.1 * y) % (2 * np.pi), **settings | {"scale": "angle"})
    assert settings["recent"] and "recent" not in plant.choices and angle.recent_model is None


@pytest.mark.parametrize(("rows", "seed"), [(30, 11), (40, 0)])
def test_the_band_of_a_short_settled_log_stops_widening(rows, seed):
    log = lfilter([1], [1, -0.8], np.random.default_rng(seed).standard_normal(rows + 200))[200:]
    both, alone = (learn(log, recent=recent).forecast(300).sd[-1] for recent in (True, False))
    assert both < 1.5 * alone


def test_noise_that_shrinks_does_not_blur_the_recent_map():
    log = 1.02 ** np.arange(200) + 0.3 * ar(200)
    both, alone = (learn(log, recent=recent).forecast(30).sd[-1] for recent in (True, False))
    assert both < 1.5 * alone


@pytest.mark.parametrize("fault", [np.nan, 90.0])
def test_a_seasonal_forecast_bridges_a_late_gap_or_spike(fault):
    log = monthly()
    clean = centres(learn(log), 6)
    log.iloc[-10] = fault
    tube = learn(log).forecast(6)
    assert "follows_recent_map" in codes(tube)
    assert tube.quantile(0.5)[1:, 0] == pytest.approx(clean, abs=0.2)


def test_a_seasonal_forecast_keeps_its_dates_if_the_last_row_is_partly_missing():
    log = monthly().assign(s=ar(144, 1))
    log.iloc[-1, 1] = np.nan
    table = learn(log, ["t", "s"]).forecast(6).to_frame()
    cycle = 10 + 5 * np.sin((table.index.month.to_numpy() - 1) * np.pi / 6)
    assert table["t, centre"].to_numpy() == pytest.approx(cycle, abs=0.8)


def test_a_trend_is_not_given_the_seasons_spread():
    t = np.arange(108)
    truth = 80 + 0.5 * t + 4 * np.sin(t * np.pi / 6)
    noise = np.exp(0.8 * np.cos(t * np.pi / 6)) * ar(108, 0, 0.0, 0.7)
    log = pd.Series((truth + noise)[:96], pd.date_range("2000", periods=96, freq="MS"))
    assert np.abs(centres(learn(log, recent=False), 12) - truth[96:]).max() < 3
