"""Fitting the recent map: each column's push by its evidence, then the slopes and the noise."""

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.data.result import Transitions
from gpssm_core.estimation.estimator import noise_indices
from gpssm_core.estimation.lines import LagPrior
from gpssm_core.estimation.soundness import stabilised
from gpssm_core.learning.calendar import Calendar
from gpssm_core.learning.hidden.search import Search
from gpssm_core.learning.log import Log, Rows
from gpssm_core.learning.recent.column import Column
from gpssm_core.learning.recent.cycles import with_cycles
from gpssm_core.learning.recent.model import RecentMap
from gpssm_core.learning.recent.noise import Noise
from gpssm_core.learning.recent.push import Term
from gpssm_core.learning.recent.unrest import Unrest
from gpssm_core.learning.search import most_lags
from gpssm_core.progress import checkpoint

MOST_ROWS = 2500
# A longer gap is shortened, so that it does not use up the rows.
LONGEST_GAP = 250
# The variances that a wandering level may have, over the noise's; and its memory, in logs' lengths.
WANDERS, WANDER_MEMORY = (0.1, 1.0, 10.0), 10


def fit_recent(data: Transitions, log: Log, search: Search) -> RecentMap:
    """`data` has the log's times and the chosen lags, and `search` what was found of trends."""
    lags, columns, periods = max(most_lags(log), data.lags), [], []
    clock = Calendar.of(data, data.series).rows(data.series.time)
    rows, t = _latest(log.rows(lags), clock)
    # As recorded, since a history is.
    Z, ones = log.before(rows, lags, recorded=True), np.ones(len(rows))
    for i, y in enumerate(log.before(rows + 1, 1, recorded=True).T):
        checkpoint("Fitting the recent map", i / log.width)
        prior = LagPrior(i, log.width, search.drifting)
        column, found = with_cycles(Column(np.column_stack([ones, Z, y]), t, prior))
        wandering = (column.plus(Term(size, 0, WANDER_MEMORY * column.span)) for size in WANDERS)
        columns.append(max(wandering, key=lambda one: one.evidence))
        periods += found
    slope, misses = _solved(columns, search)
    indices = noise_indices(Z, slope, log.width, search.drifting)
    noise = Noise.of(Z, misses, indices, search.noise)
    return RecentMap(
        log=log,
        intercept=np.array([one.intercept(own) for one, own in zip(columns, slope, strict=True)]),
        slope=slope,
        pushes=tuple(column.push for column in columns),
        periods=tuple(periods),
        noise=noise,
        variances=np.array([column.fit[1] for column in columns]),
        unrest=Unrest.of(np.abs(misses) / noise.spread(Z)),
        usual_miss=np.abs(misses).mean(axis=0),
        span=columns[0].span,
    )


def _latest(rows: Rows, clock: Array) -> tuple[Rows, Indices]:
    """With their times from 0. A run whose clock starts again is taken to follow on."""
    steps = np.where(np.diff(rows) == 1, 1, np.diff(clock[rows]).clip(1, LONGEST_GAP))
    t = np.r_[0, steps.cumsum()].astype(int)
    late = t > t[-1] - MOST_ROWS
    return rows[late], t[late] - t[late][0]


def _solved(columns: list[Column], search: Search) -> tuple[Array, Array]:
    """The slopes, which explode only if the log grows, and what they miss."""
    slope = np.array([one.unbiased if search.settles else one.fit[0].slope for one in columns])
    if search.settles or search.drifting:
        products = np.mean([column.products[1:-1, 1:-1] for column in columns], axis=0)
        slope = stabilised(slope, products, np.array([column.fit[1] for column in columns]), 1)
    misses = [column.misses(own) for column, own in zip(columns, slope, strict=True)]
    return slope, np.column_stack(misses)
