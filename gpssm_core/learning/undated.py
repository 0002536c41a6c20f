"""A calendar's cycle in a log that has no dates, and a bare history's place in a cycle."""

from dataclasses import replace
from functools import partial

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.dates import DAY
from gpssm_core.dynamics.season import Season
from gpssm_core.estimation.regression import DECISIVE
from gpssm_core.learning.calendar import YEAR, Calendar
from gpssm_core.learning.recent.cycles import SLIP
from gpssm_core.learning.recent.model import MOST_HISTORY, RecentMap
from gpssm_core.learning.search import ALIKE, PER_STRAY, Outcome
from gpssm_core.learning.seasons import asked_periods, cycle_evidence
from gpssm_core.learning.sensing import Sensing
from gpssm_core.tolerances import TINY

# The usual lengths of a row, in seconds. Quarters are left out, as many a map has a period of 4.
_USUAL_STEPS = (YEAR / 12, 7 * DAY, DAY, 3600, 1800, 900, 600, 300, 60)
# Fewer rows than these can fit some other part of a cycle by luck.
_LEAST_ROWS = 12


def may_imitate_a_season(outcome: Outcome, sensing: Sensing, sds: Array | None) -> bool:
    """Lags that imitate one settle unlike the log. A hidden state that does invents a sensor."""
    best = outcome.entrant
    if outcome.short or best.noise_free or best.task.circular or not best.task.running:
        return False
    if sds is not None and (np.isnan(sds) & (sensing.sd > 0)).any():
        return True
    # With no allowance for memory, since a cycle has the look of it.
    distance, strays = best.misfit
    return distance + PER_STRAY * strays > ALIKE[0]


def usual_periods(recent: RecentMap, calendar: Calendar, t: Array) -> dict[float, float]:
    """Those of the first usual calendar with a cycle that the recent map has found too.

    `t` has the log's times in rows.
    """
    evidence = partial(cycle_evidence, recent.log, t)

    def is_found(period: float) -> bool:
        near = (own for own in recent.periods if abs(own - period) * recent.span < SLIP * period**2)
        return any(evidence(period) > evidence(own) - DECISIVE for own in near)

    for seconds in _USUAL_STEPS:
        periods = asked_periods("auto", replace(calendar, seconds=seconds), len(t)).values()
        if any(map(is_found, periods)):
            return {period: period for period in periods}
    return {}


def rows_ahead(season: Season, start: float, z: Array, memory: Array) -> int:
    """How far after `start` a history, (rows, states) on their scales, ends in the cycle.

    It is 0 unless another place fits decisively better. `memory` is each state's anomalies'
    correlation with the last, which is taken out so that slow wander counts for little.
    """
    z = z[-MOST_HISTORY:]
    level = season.at(start + np.arange(1 - len(z), season.whole_rows))[0]
    z, level = (each[1:] - memory * each[:-1] for each in (z, level))
    nats = np.zeros(season.whole_rows)
    for x, wave in zip(z.T, level.T, strict=True):
        if (count := (seen := np.isfinite(x)).sum()) < _LEAST_ROWS:
            continue
        x, wave = np.where(seen, x - x[seen].mean(), 0), wave - wave.mean()
        squares = np.correlate(wave**2, seen) - np.correlate(wave, seen) ** 2 / count
        misses = np.abs(x @ x - 2 * np.correlate(wave, x) + squares) + TINY
        nats += count / 2 * np.log(misses[0] / misses)
    return int(nats.argmax()) if nats.max() > DECISIVE else 0
