"""How well a model forecasts rows that it was not fitted to, over several steps."""

import numpy as np
from scipy.special import ndtri

from gpssm_core.arrays import Array
from gpssm_core.estimation.estimator import Estimate, advanced
from gpssm_core.learning.log import Log, Rows

HORIZON, FOLDS, PATHS, MOST_ORIGINS = 10, 5, 16, 400


def forecast_errors(estimate: Estimate, log: Log, rows: Rows, origins: Rows) -> Array:
    """Each origin's ranked probability score over the next steps, in the columns' own spreads.

    The estimate was fitted to `rows`. The log is cut into blocks, and each block is forecast by
    maps that are refitted without it. The score, E|X - x| - E|X - X'| / 2, is the pinball loss
    averaged over all levels. Every model gets the same random numbers.
    """
    maps, n = estimate.maps, log.width
    lags, rng = maps.Z.shape[1] // n, np.random.default_rng(0)
    blocks = np.array_split(origins, FOLDS)
    parts = np.split(np.arange(len(rows)), np.searchsorted(rows, [b[0] for b in blocks[1:]]))
    sums = [
        [prior.sums(maps.Z[p], maps.targets[p, i], maps.precision[p, i]) for p in parts]
        for i, prior in enumerate(maps.priors)
    ]
    folds = [
        [prior.given(np.delete(each, k, axis=0).sum(axis=0)) for k in range(FOLDS)]
        for prior, each in zip(maps.priors, sums, strict=True)
    ]
    cuts = PATHS * np.cumsum([len(block) for block in blocks[:-1]])
    spreads = np.abs(log.values - np.median(log.values, axis=0)).mean(axis=0)
    ranks = (2 * np.arange(PATHS) + 1 - PATHS) / (PATHS * (PATHS - 1))
    Z = np.repeat(log.before(origins, lags, recorded=True), PATHS, axis=0)
    errors, counts = np.zeros(len(origins)), np.zeros(len(origins))
    for step in range(HORIZON):
        pieces = np.split(Z, cuts)
        mean = np.column_stack(
            [np.concatenate([f.mean(z) for f, z in zip(fs, pieces, strict=True)]) for fs in folds]
        )
        levels = _strata(len(origins), n + 1, rng)
        following = mean + estimate.noise.shocks(Z, levels[:, 0], ndtri(levels[:, 1:]))
        Z = advanced(Z, following)
        ahead = np.minimum(origins + step, len(log.values) - 1)
        seen = log.age[ahead] == log.age[origins] + step
        paths = np.sort(log.to_data(following).reshape(len(origins), PATHS, n), axis=1)
        misses = paths - log.values[ahead, None]
        errors += seen * ((np.abs(misses).mean(axis=1) - ranks @ misses) / spreads).mean(axis=1)
        counts += seen
    return errors / counts


def _strata(origins: int, columns: int, rng: np.random.Generator) -> Array:
    """Uniform numbers, (origins × PATHS, columns), evenly spread over each origin's paths."""
    order = rng.random((origins, PATHS, columns)).argsort(axis=1)
    return ((order + rng.random(order.shape)) / PATHS).reshape(-1, columns)
