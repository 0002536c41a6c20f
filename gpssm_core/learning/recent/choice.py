"""Whether forecasts also follow the recent map."""

from collections.abc import Callable

import numpy as np

from gpssm_core.diagnostics.memory import rows_per_sample
from gpssm_core.findings import Finding
from gpssm_core.findings import learning as say
from gpssm_core.learning.candidates import Candidate
from gpssm_core.learning.choices import Choice
from gpssm_core.learning.recent.model import RecentMap
from gpssm_core.learning.scoring import HORIZON
from gpssm_core.learning.search import CONVINCING, Outcome
from gpssm_core.tolerances import TINY

# In standard errors: a straight map that forecasts so much worse is no account of the log.
CLEARLY_WORSE = 3.0

Fitter = Callable[[], RecentMap]


def recent_choice(given: object, outcome: Outcome, map_is_set: bool, fit: Fitter) -> Choice:
    """`fit` gives the recent map on the chosen scales, and is called only if that is in doubt."""
    task = outcome.chosen.task
    if task.circular or not task.running:
        taken, reason = False, say.no_second_account()
    elif isinstance(given, str):
        objection = _objection(outcome, map_is_set, fit)
        taken, reason = objection is None, objection or say.log_may_drift()
    else:
        taken, reason = bool(given), say.fixed_by_user()
    heeded = "also heed recent rows" if taken else "heed all rows alike"
    return Choice("recent", taken, f"forecasts that {heeded}", reason)


def _objection(outcome: Outcome, map_is_set: bool, fit: Fitter) -> Finding | None:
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
    least = max(CLEARLY_WORSE * error, CONVINCING * best.errors.mean())
    if gaps.mean() <= least or _has_better_cycle(fit(), outcome.chosen):
        return None
    gain = float(gaps.mean() / (gaps.mean() + best.errors.mean() + TINY))
    return say.forecasts_better("a straight map with many lags", gain, HORIZON)


def _has_better_cycle(recent: RecentMap, chosen: Candidate) -> bool:
    """A bend can gain much on a straight map just by imitating a cycle."""
    maps = chosen.estimate.maps
    left_out = np.abs((maps.Y - maps.fitted) / maps.shrinkage**2).mean(axis=0)
    return bool(recent.periods) and recent.usual_miss.prod() < left_out.prod()
