"""Fitting the recent map: each column's push by its evidence, then the slopes and the noise."""

from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.data.result import Transitions
from gpssm_core.estimation.estimator import noise_indices
from gpssm_core.estimation.lines import LagPrior
from gpssm_core.estimation.noise_choice import NoiseChoice, about_zero, refit_noise
from gpssm_core.estimation.noise_fit import Residuals
from gpssm_core.estimation.soundness import stabilised
from gpssm_core.learning.calendar import Calendar
from gpssm_core.learning.hidden.search import Search
from gpssm_core.learning.log import Log, Rows
from gpssm_core.learning.recent.column import Column
from gpssm_core.learning.recent.cycles import with_cycles
from gpssm_core.learning.recent.model import RecentMap, miss_sizes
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
    Z, even = log.before(rows, lags, recorded=True), np.ones(len(rows))
    for i, y in enumerate(log.before(rows + 1, 1, recorded=True).T):
        checkpoint("Fitting the recent map", i / log.width)
        prior = LagPrior(i, log.width, search.drifting)
        column, found = with_cycles(Column(np.column_stack([even, Z, y]), t, even, prior))
        wandering = (column.plus(Term(size, 0, WANDER_MEMORY * column.span)) for size in WANDERS)
        columns.append(max(wandering, key=lambda one: one.evidence))
        periods += found
    slope, misses = _solved(columns, search)
    repeated = (log.values[rows] == log.values[rows - 1]).mean(axis=0)
    residuals = Residuals(Z, _blurred(misses, repeated))
    indices = noise_indices(Z, slope, log.width, search.drifting)
    noise = NoiseChoice(residuals, indices, search.noise).choose().fit
    if not noise.form.even:
        variances = noise.law.spread_and_weights(Z)[0] ** 2
        pairs = zip(columns, variances, strict=True)
        columns = [replace(column, noise=each / np.median(each)) for column, each in pairs]
        slope, misses = _solved(columns, search)
        residuals = Residuals(Z, _blurred(misses, repeated))
        noise = refit_noise(noise, residuals)
    noise = about_zero(noise, residuals)
    return RecentMap(
        log=log,
        intercept=np.array([one.intercept(own) for one, own in zip(columns, slope, strict=True)]),
        slope=slope,
        pushes=tuple(column.push for column in columns),
        periods=tuple(periods),
        noise=noise,
        variances=np.array([column.fit[1] for column in columns]),
        unrest=Unrest.of(miss_sizes(noise, Z, misses)),
        usual_miss=np.abs(misses).mean(axis=0),
        span=columns[0].span,
    )


def _latest(rows: Rows, clock: Array) -> tuple[Rows, Indices]:
    """With their times from 0. A run whose clock starts again is taken to follow on."""
    steps = np.where(np.diff(rows) == 1, 1, np.diff(clock[rows]).clip(1, LONGEST_GAP))
    t = np.r_[0, steps.cumsum()].astype(int)
    late = t > t[-1] - MOST_ROWS
    return rows[late], t[late] - t[late][0]


def _blurred(misses: Array, repeated: Array) -> Array:
    """With the `repeated` share of each column's variance made Gaussian.

    A value that is held, or piled at a bound, says nothing of the noise's shape. Yet its misses are
    nearly equal, and a law that is fitted to that spike has wild tails.
    """
    normal = np.random.default_rng(0).standard_normal(misses.shape)
    return np.sqrt(1 - repeated) * misses + np.sqrt(repeated) * misses.std(axis=0) * normal


def _solved(columns: list[Column], search: Search) -> tuple[Array, Array]:
    """The slopes, which explode only if the log grows, and what they miss."""
    slope = np.array([one.unbiased if search.settles else one.fit[0].slope for one in columns])
    if search.settles or search.drifting:
        products = np.mean([column.products[1:-1, 1:-1] for column in columns], axis=0)
        slope = stabilised(slope, products, np.array([column.fit[1] for column in columns]), 1)
    misses = [column.misses(own) for column, own in zip(columns, slope, strict=True)]
    return slope, np.column_stack(misses)
