"""A second account of a log, for forecasts: a straight map on all lags, that favours late rows.

The search picks the simplest model that holds for the whole log. A real system may drift, or
remember more than the rows can prove, so forecasts allow for both accounts.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.result import Transitions
from gpssm_core.diagnostics.memory import rows_per_sample
from gpssm_core.draws import FunctionDraws
from gpssm_core.dynamics import Dynamics
from gpssm_core.estimation.estimator import SEARCH_ROWS, Estimate, Maps, noise_indices
from gpssm_core.estimation.parts import parts_of
from gpssm_core.estimation.soundness import calming, stabilised
from gpssm_core.findings import Finding
from gpssm_core.findings import learning as say
from gpssm_core.learning.choices import Choice
from gpssm_core.learning.forecasting import PLAUSIBLE_MAPS
from gpssm_core.learning.hidden.search import Search
from gpssm_core.learning.log import Log, Rows
from gpssm_core.learning.reading import on_scales, standard_pairs
from gpssm_core.learning.scoring import HORIZON
from gpssm_core.learning.search import Outcome, most_lags
from gpssm_core.learning.structure import straight_structure
from gpssm_core.model import GPSSM
from gpssm_core.tolerances import TINY

# The oldest row counts this much of the newest.
OLDEST_WEIGHT = 0.25
# In standard errors: a straight map that forecasts so much worse is no account of the log.
CLEARLY_WORSE = 3.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RecentModel(GPSSM):
    """Of the readings themselves, so it has no sensor.

    `surprise` is the nats by which it misses a left-out row, up to a constant.
    """

    lags: int
    surprise: float

    @property
    def sensor_sd(self) -> Array:
        return np.zeros(self.n_states)

    @cached_property
    def forecast_draws(self) -> FunctionDraws:
        return replace(self.draw_functions(PLAUSIBLE_MAPS), tether=self.mean_at)

    @property
    def plausible_maps(self) -> Dynamics:
        return self.forecast_draws.side_by_side


def fit_recent(data: Transitions, log: Log, search: Search) -> RecentModel:
    """`data` has the chosen model's lags, and `search` what was found of trends."""
    lags = max(most_lags(log), data.lags)
    rows = _latest_rows(log, lags)
    Z, Y = log.before(rows, lags), log.after(rows)
    weights = np.geomspace(np.full(log.width, OLDEST_WEIGHT), 1, len(rows))
    weights /= weights.mean()
    priors = straight_structure(Z, Y, weights, search.drifting).priors(lags)
    even = Maps.plain(Z, Y, priors)
    indices = noise_indices(Z, even.slope, log.width, search.drifting)
    estimate = Estimate.of(even, indices, search.noise)
    # A trend can take the noise through decades. In a settled log, quiet rows would set the level.
    fitted = even if search.settles else estimate.settled(1).maps
    maps = Maps.fit(Z, Y, fitted.targets, fitted.precision * weights, priors)
    if search.settles:
        maps = _settling(maps)
    elif search.drifting:
        maps = _no_faster_than_a_trend(maps)
    estimate = replace(estimate, maps=maps)
    parts = parts_of(standard_pairs(latest_pairs(data, log, lags), log), estimate, search.settles)
    misses = log.size * (maps.Y - maps.fitted) / maps.shrinkage**2
    surprise = float(np.log((weights * misses**2).mean(axis=0) + TINY).sum() / 2)
    return RecentModel(**parts, findings=(), lags=lags, surprise=surprise)


def latest_pairs(data: Transitions, log: Log, lags: int) -> Transitions:
    """Those that a recent model is fitted to."""
    return on_scales(data, data.series, log, lags, _latest_rows(log, lags)[0] - lags)


def _latest_rows(log: Log, lags: int) -> Rows:
    return log.rows(lags)[-SEARCH_ROWS:]


def _no_faster_than_a_trend(maps: Maps) -> Maps:
    centred, noise = maps.Z - _centre(maps), 1 / maps.precision.mean(axis=0)
    change = stabilised(maps.slope, centred.T @ centred, noise, 1) - maps.slope
    return maps.moved(change, -change @ _centre(maps))


def _settling(maps: Maps) -> Maps:
    """With the swings of the log, about a level that it saw."""
    change = calming(maps.Z, maps.Y, maps.fitted, maps.slope, running=True)
    maps = maps.moved(change, -change @ _centre(maps))
    n = len(maps.slope)
    pull = np.eye(n) - maps.slope.reshape(n, -1, n).sum(axis=1)
    level = np.linalg.lstsq(pull, [fit.intercept for fit in maps.regressions])[0]
    seen = level.clip(maps.Y.min(axis=0), maps.Y.max(axis=0))
    return maps.moved(np.zeros(change.shape), pull @ (seen - level))


def _centre(maps: Maps) -> Array:
    return np.average(maps.Z, axis=0, weights=maps.weights[:, 0])


def recent_choice(given: object, outcome: Outcome, map_is_set: bool) -> Choice:
    """Whether half of a forecast's paths follow the recent map."""
    task = outcome.chosen.task
    if task.circular or not task.running:
        taken, reason = False, say.no_second_account()
    elif isinstance(given, str):
        objection = _objection(outcome, map_is_set)
        taken, reason = objection is None, objection or say.log_may_drift()
    else:
        taken, reason = bool(given), say.fixed_by_user()
    heeded = "also heed recent rows" if taken else "heed all rows alike"
    return Choice("recent", taken, f"forecasts that {heeded}", reason)


def _objection(outcome: Outcome, map_is_set: bool) -> Finding | None:
    best = outcome.entrant
    if map_is_set:
        return say.map_is_set()
    if outcome.short:
        return say.simplest_taken()
    if best.noise_free:
        return say.no_second_account()
    straight = [one for one in outcome.field if one.log is best.log and not one.bent]
    gaps = max(straight, key=lambda one: one.lags).errors - best.errors
    error = gaps.std() * np.sqrt(rows_per_sample(gaps) / len(gaps))
    if gaps.mean() <= CLEARLY_WORSE * error:
        return None
    gain = float(gaps.mean() / (gaps.mean() + best.errors.mean() + TINY))
    return say.forecasts_better("a straight map with many lags", gain, HORIZON)
