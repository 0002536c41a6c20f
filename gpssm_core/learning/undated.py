"""A calendar's cycle in a log that has no dates."""

from dataclasses import replace
from functools import partial

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.dates import DAY
from gpssm_core.estimation.regression import DECISIVE
from gpssm_core.learning.calendar import YEAR, Calendar
from gpssm_core.learning.log import Log
from gpssm_core.learning.recent.cycles import SLIP
from gpssm_core.learning.recent.model import RecentMap
from gpssm_core.learning.search import ALIKE, PER_STRAY, Outcome
from gpssm_core.learning.seasons import asked_periods, cycle_evidence
from gpssm_core.learning.sensing import Sensing

# The usual lengths of a row, in seconds. Quarters are left out, as many a map has a period of 4.
_USUAL_STEPS = (YEAR / 12, 7 * DAY, DAY, 3600, 1800, 900, 600, 300, 60)
# In fewer turns, a few leaps between two wells can pass for a cycle.
_LEAST_TURNS = 4
# The shortest usual cycle is a week of days.
_MANY_LAGS = 7
# The rows of a running mean that follows a slow state.
_LONG_MEMORY = 24


def may_imitate_a_season(outcome: Outcome, sensing: Sensing, sds: Array | None) -> bool:
    """Lags that imitate one are many, or settle unlike the log. A hidden state that does invents a
    sensor, or fails."""
    best = outcome.entrant
    if outcome.short or best.noise_free or best.task.circular or not best.task.running:
        return False
    if sensing.failed or best.lags >= _MANY_LAGS:
        return True
    if sds is not None and (np.isnan(sds) & (sensing.sd > 0)).any():
        return True
    # With no allowance for memory, since a cycle has the look of it.
    distance, strays, _ = best.misfit
    return distance + PER_STRAY * strays > ALIKE[0]


def usual_periods(recent: RecentMap, calendar: Calendar, t: Array) -> dict[float, float]:
    """Those of the first usual calendar with a cycle that the recent map has found too.

    `t` has the log's times in rows.
    """
    evidence = partial(cycle_evidence, recent.log, t)

    def is_found(period: float) -> bool:
        near = (own for own in recent.periods if abs(own - period) * recent.span < SLIP * period**2)
        if not any(evidence(period) > evidence(own) - DECISIVE for own in near):
            return False
        # Behind much noise, a few lags miss a slow state, whose swings would pass for a long cycle.
        return period <= _LONG_MEMORY or evidence(period, _running_mean(recent.log)) > DECISIVE

    for seconds in _USUAL_STEPS:
        named = asked_periods("auto", replace(calendar, seconds=seconds), len(t))
        periods = [period for period in named.values() if _LEAST_TURNS * period <= len(t)]
        if any(map(is_found, periods)):
            return {period: period for period in periods}
    return {}


def _running_mean(log: Log) -> Array:
    """Of the rows before each one."""
    sums, back = log.standard.cumsum(axis=0) - log.standard, np.minimum(log.age, _LONG_MEMORY)
    return (sums - sums[np.arange(len(sums)) - back]) / np.maximum(back, 1)[:, None]
