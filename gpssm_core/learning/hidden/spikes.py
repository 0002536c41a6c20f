"""Lone readings that the system never felt: additive outliers, in Fox's (1972) sense.

A real shock carries over into the next row. A faulty reading does not.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln, ndtri, stdtrit

from gpssm_core.arrays import Array, Mask
from gpssm_core.estimation.regression import STRONG
from gpssm_core.learning.hidden.pilot import Pilots, slopes
from gpssm_core.learning.hidden.readings import Readings

# In robust sds: the least residual that is looked at.
SUSPECT = 4.5
# The chance that a log with no fault has a residual that counts as beyond its own tails.
FALSE_ALARM = 0.01
# Fewer rows do not show how heavy those tails are. Above this share, spikes are not lone.
LEAST_ROWS, MOST_SHARE = 60, 0.05
# A spike flattens the map that finds it, so the search is repeated without those found.
ROUNDS = 4
# Student's degrees of freedom, and scales in robust sds, over which the tails are fitted.
FREEDOMS, SCALES = np.geomspace(1, 64, 13)[:, None], np.geomspace(0.5, 1.2, 40)


def find_spikes(readings: Readings) -> Mask:
    """Of readings in any units. Beside a gap, a reading is judged by its own column's next."""
    found, run = _in_whole_rows(readings), np.cumsum(readings.age == 0)
    for i, seen in enumerate(() if readings.seen.all() else readings.seen.T):
        closed_up = Readings.of_runs(readings.values[seen, i, None], run[seen])
        found[seen, i] |= _in_whole_rows(closed_up)[:, 0]
    return found


def _in_whole_rows(readings: Readings) -> Mask:
    low, middle, high = np.nanquantile(readings.values, [MOST_SHARE, 0.5, 1 - MOST_SHARE], axis=0)
    found = np.zeros(readings.values.shape, bool)
    if (readings.whole_age >= 2).sum() < LEAST_ROWS or (low == high).any():
        return found
    values = (readings.values - middle) / (high - low) * 2 * ndtri(1 - MOST_SHARE)
    # So that one wild value does not decide the first map.
    blanked = np.where(np.abs(values) > 2 * SUSPECT, np.nan, values)
    for _ in range(ROUNDS):
        pilots = Pilots(replace(readings, values=blanked), curved=True)
        if len(pilots.rows(2)) < LEAST_ROWS / 2:
            break
        suspects, found = _judged(replace(readings, values=values), pilots)
        if np.array_equal(suspects, np.isnan(blanked) & readings.seen):
            break
        blanked = np.where(suspects, np.nan, values)
    return found & (found.mean(axis=0) < MOST_SHARE)


def _judged(readings: Readings, pilots: Pilots) -> tuple[Mask, Mask]:
    """The large residuals that the next row ignores, and those of them beyond the log's tails."""
    whole, n, lags = Pilots(readings, False), readings.width, 2
    rows, maps = whole.rows(lags), pilots.maps(lags)
    Z, Y = whole.before(rows, lags), readings.filled[rows]
    residuals = Y - maps.mean(Z)
    sds = np.median(np.abs(residuals), axis=0) / ndtri(0.75)
    suspects, spikes = np.zeros((2, *readings.values.shape), bool)
    if not sds.all():
        return suspects, spikes
    large = np.abs(residuals) > SUSPECT * sds
    at = np.flatnonzero(large.any(axis=1)[:-1] & (np.diff(rows) == 1))
    errors = residuals[at] * large[at]
    mended = np.hstack([Y[at] - errors, Z[at, :-n]])
    carry = slopes(maps, mended)[..., :n]
    ignored, felt = Y[at + 1] - maps.mean(mended), np.vecdot(carry, errors[:, None])
    variances = sds**2 + np.vecdot(carry**2 * sds**2, large[at, None])
    nats = (((ignored - felt) ** 2 - ignored**2) / variances).sum(axis=1) / 2
    at = at[(nats > STRONG) & (ignored**2 < SUSPECT**2 * variances).all(axis=1)]
    at = at[np.diff(rows[at], prepend=-lags - 1) > lags]
    suspects[rows[at]] = large[at]
    for i in np.flatnonzero(suspects.any(axis=0)):
        sizes = np.abs(residuals[:, i]) / sds[i]
        touched = np.isin(rows, np.flatnonzero(suspects.any(axis=1))[:, None] + np.arange(lags + 1))
        spikes[rows, i] = suspects[rows, i] & (sizes > _beyond_tails(sizes[~touched]))
    return suspects, spikes


def _beyond_tails(sizes: Array) -> float:
    """The size that none of these should pass, under the Student law that fits them best."""
    counts, edges = np.histogram(sizes[sizes < SUSPECT], 90, (0, SUSPECT))
    points = np.r_[(edges[1:] + edges[:-1]) / 2, sizes[sizes >= SUSPECT]][:, None, None]
    logs = gammaln((FREEDOMS + 1) / 2) - gammaln(FREEDOMS / 2) - np.log(FREEDOMS * SCALES**2) / 2
    logs = logs - (FREEDOMS + 1) / 2 * np.log1p((points / SCALES) ** 2 / FREEDOMS)
    fits = np.tensordot(np.r_[counts, np.ones(len(points) - len(counts))], logs, 1)
    freedom, scale = np.unravel_index(fits.argmax(), fits.shape)
    return float(-stdtrit(FREEDOMS[freedom, 0], FALSE_ALARM / 2 / len(sizes)) * SCALES[scale])
