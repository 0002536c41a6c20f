"""Readings that the system never felt: additive outliers, in Fox's (1972) sense.

A real shock carries over into the rows after it. After a fault, they go on as if it had not
happened. Each large residual is weighed both ways, under the tails that the other residuals have.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import expit, gammaln, ndtri

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.estimation.estimator import Maps
from gpssm_core.estimation.regression import STRONG
from gpssm_core.learning.hidden.pilot import Pilots
from gpssm_core.learning.hidden.readings import Readings, lagged

# In robust sds: the least residual that is looked at. A fault's size is even in its logarithm,
# from there to the second.
SUSPECT, HUGE = 4.5, 1e3
# Fewer rows do not show how heavy the tails are. Above this share, faults are not lone.
LEAST_ROWS, MOST_SHARE = 60, 0.1
# The most rows of one fault, and the lags of the map that judges it.
LONGEST, LAGS = 3, 2
# A spike flattens the map that finds it, so the search is repeated without those found.
ROUNDS = 6
# Below this share of a column's large values, its logarithm levels off.
SMALL = 0.02
# A spell of large changes shows in the median of so many rows, less the share of the usual change
# that chance often adds to it.
SPELL, BY_CHANCE = 21, 0.5
# Student's degrees of freedom, and scales in robust sds, over which the tails are fitted.
FREEDOMS, SCALES = np.geomspace(1, 32, 11)[:, None], np.geomspace(0.5, 1.2, 40)


def find_spikes(readings: Readings) -> Mask:
    """Of readings in any units. Beside a gap, a reading is judged by its own column's next."""
    found, run = _in_whole_rows(readings), np.cumsum(readings.age == 0)
    for i, seen in enumerate(() if readings.seen.all() else readings.seen.T):
        closed_up = Readings.of_runs(readings.values[seen, i, None], run[seen])
        found[seen, i] |= _in_whole_rows(closed_up)[:, 0]
    return found


def _in_whole_rows(readings: Readings) -> Mask:
    """Noise may come in spells, and that of a positive quantity may grow with it. So a fault must
    also be one beside the changes around it, and in logs."""
    found, values = _on_scale(readings), readings.values
    if found.any():
        found &= _on_scale(readings, _spells(readings))
    if found.any() and (positive := np.nanquantile(values, MOST_SHARE, axis=0) >= 0).any():
        logs = np.arcsinh(values / (SMALL * np.nanquantile(np.abs(values), 1 - MOST_SHARE, axis=0)))
        found &= _on_scale(replace(readings, values=np.where(positive, logs, values)))
    return found


def _on_scale(readings: Readings, spells: Array | float = 1.0) -> Mask:
    found = np.zeros(readings.values.shape, bool)
    if (readings.whole_age >= LAGS).sum() < LEAST_ROWS:
        return found
    low, middle, high = np.nanquantile(readings.values, [MOST_SHARE, 0.5, 1 - MOST_SHARE], axis=0)
    if (low == high).any():
        return found
    values = (readings.values - middle) / (high - low) * 2 * ndtri(1 - MOST_SHARE)
    # So that one wild value does not decide the first map.
    suspects, odds = np.abs(values) > 2 * SUSPECT, np.full(values.shape, -np.inf)
    for _ in range(ROUNDS):
        pilots = Pilots(replace(readings, values=np.where(suspects, np.nan, values)), curved=True)
        if len(pilots.rows(LAGS)) < LEAST_ROWS / 2:
            break
        before = np.array([suspects, odds > 0])
        gains, rate = _judged(replace(readings, values=values), pilots, odds > 0, spells)
        suspects, odds = gains > 0, gains + np.log(rate)
        if np.array_equal([suspects, odds > 0], before):
            break
    return (odds > STRONG) & ((odds > 0).mean(axis=0) < MOST_SHARE)


def _judged(
    readings: Readings, mended: Pilots, known: Mask, spells: Array | float
) -> tuple[Array, float]:
    """The nats by which a fault explains each reading better than a shock does, and how often
    faults come. The shocks' tails are those of the rows that no `known` fault touches."""
    whole, gains = Pilots(readings, False), np.full(known.shape, -np.inf)
    maps = mended.maps(LAGS)
    sds = np.median(np.abs(maps.Y - maps.fitted), axis=0) / ndtri(0.75)
    if not sds.all():
        return gains, 1.0
    rows, (sizes, own) = whole.rows(LAGS), np.zeros((2, *known.shape))
    for table, past in ((sizes, whole), (own, mended)):
        table[rows] = (readings.filled[rows] - maps.mean(past.before(rows, LAGS))) / sds
    sizes, own, sds = sizes / spells, own / spells, np.broadcast_to(sds * spells, own.shape)
    # After a fault, a sound reading has a large residual too, but not once the fault is mended.
    large = (np.abs(sizes) > SUSPECT) & (np.abs(own) > SUSPECT)
    if not len(starts := np.flatnonzero(large.any(axis=1))):
        return gains, 1.0
    sound = rows[lagged(known.astype(float), LAGS + 1, 0)[rows].sum(axis=1) == 0]
    tails, end = np.transpose([_student(np.abs(each)) for each in sizes[sound].T]), -1
    # A log may have one real shock beyond its tails, so size alone shows no fault.
    as_shocks = _log_density(sizes, *tails)
    freak = np.logaddexp(as_shocks, _as_fault(sizes) - np.log(len(rows))) - as_shocks
    faults = _as_faults(readings, mended, maps, sds[starts], starts, large[starts], tails)
    shocks = as_shocks.sum(axis=1)[np.minimum(starts[:, None] + np.arange(LONGEST + 1), rows[-1])]
    table = faults - shocks.cumsum(axis=1)[:, 1:] - freak[starts].sum(axis=1, keepdims=True)
    for start, each in zip(starts, table, strict=True):
        if start > end and each.max() > 0:
            end = start + each.argmax() + 1
            gains[start:end, large[start]] = each.max()
    # By EM. The clearest fault is left out, so that it cannot vouch for itself.
    others, rate = np.sort(gains[starts].max(axis=1))[:-1], 1 / len(rows)
    for _ in range(ROUNDS):
        rate = max(expit(others + np.log(rate)).sum(), 1) / len(rows)
    return gains, rate


def _spells(readings: Readings) -> Array:
    """How many times the usual the changes are, just before each row or just after it.

    Misses would not do, since a curved map can pass through a burst's far rows.
    """
    changes = np.abs(np.diff(readings.filled, axis=0, prepend=readings.filled[:1]))
    before, after = (
        median_filter(changes, SPELL, mode="mirror", origin=side * (SPELL // 2), axes=0)
        for side in (1, -1)
    )
    usual = np.nanmedian(np.where(changes > 0, changes, np.nan), axis=0)
    return np.maximum(np.maximum(before, after) / usual - BY_CHANCE, 1)


def _as_faults(
    readings: Readings,
    mended: Pilots,
    maps: Maps,
    sds: Array,
    starts: Indices,
    faulty: Mask,
    tails: Array,
) -> Array:
    """(starts, LONGEST): the log density of a fault of each length, and of the row after it."""
    # The second path is kicked at each faulty reading, to show how unsure that leaves the next.
    paths, total, found = [mended.before(starts, LAGS)] * 2, np.zeros(len(starts)), []
    for length in range(LONGEST + 1):
        rows = np.minimum(starts + length, len(readings) - 1)
        total[readings.whole_age[rows] < readings.whole_age[starts] + length] = -np.inf
        calm, kicked = (maps.mean(Z) for Z in paths)
        misses, wider = (readings.filled[rows] - calm) / sds, np.hypot(1, (kicked - calm) / sds)
        sound = _log_density(misses / wider, *tails) - np.log(wider)
        found.append(total + sound.sum(axis=1))
        total += np.where(faulty, _as_fault(misses), sound).sum(axis=1)
        paths = [
            np.hstack([np.where(faulty, state, readings.filled[rows]), Z[:, : -readings.width]])
            for state, Z in zip((calm, kicked + sds), paths, strict=True)
        ]
    return np.transpose(found[1:])


def _as_fault(sizes: Array) -> Array:
    """The log density of a fault's size."""
    logs = -np.log(2 * np.maximum(np.abs(sizes), SUSPECT) * np.log(HUGE / SUSPECT))
    return np.where(np.abs(sizes) > SUSPECT, logs, -np.inf)


def _log_density(sizes: Array, freedom: Array, scale: Array) -> Array:
    """Student's."""
    peak = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(np.pi * freedom) / 2
    return peak - np.log(scale) - (freedom + 1) / 2 * np.log1p((sizes / scale) ** 2 / freedom)


def _student(sizes: Array) -> tuple[float, float]:
    """The degrees of freedom and the scale that fit them best."""
    counts, edges = np.histogram(sizes[sizes < SUSPECT], 90, (0, SUSPECT))
    points = np.r_[(edges[1:] + edges[:-1]) / 2, sizes[sizes >= SUSPECT]][:, None, None]
    logs = _log_density(points, FREEDOMS, SCALES)
    fits = np.tensordot(np.r_[counts, np.ones(len(points) - len(counts))], logs, 1)
    freedom, scale = np.unravel_index(fits.argmax(), fits.shape)
    return FREEDOMS[freedom, 0], SCALES[scale]
