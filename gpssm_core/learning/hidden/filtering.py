"""What was known of the state at each row, from the readings up to it: an unscented filter."""

from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.learning.hidden.account import Account
from gpssm_core.learning.hidden.chain import times
from gpssm_core.learning.hidden.readings import START_VARIANCE, Readings, side_by_side
from gpssm_core.progress import checkpoint

# A piece starts this many of the filter's memories early, within these counts of rows.
MEMORIES, FEWEST, MOST = 6, 12, 400


class Filtered(NamedTuple):
    """Before each row's reading: the mean of its z, and the mean and variance of that reading."""

    centre: Array
    expected: Array
    variance: Array


def filtered(account: Account, readings: Readings, uneven: Array) -> Filtered:
    n, size, count = account.width, account.width * account.lags, len(readings)
    memory = np.sqrt(1 + account.sensor / account.process).max() / readings.seen.mean(axis=0).min()
    early = int(np.clip(MEMORIES * memory * account.lags, FEWEST, MOST))
    length = max(early, int(np.sqrt(count)))
    rows = side_by_side(count, length, early)
    inside, rows = (rows >= 0) & (rows < count), rows.clip(0, count - 1)
    fresh = ~inside | (readings.age[rows] < account.lags)
    fresh[: account.lags] = True
    # Julier and Uhlmann's points, with weights that are never negative.
    reach = max(size, 3)
    nodes = np.sqrt(reach) * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    weights = np.r_[1 - size / reach, np.full(2 * size, 0.5 / reach)]
    mean, cov = np.zeros((rows.shape[1], size)), np.tile(np.eye(size), (rows.shape[1], 1, 1))
    found = []
    for t, row in enumerate(rows):
        checkpoint("Learning the hidden state")
        points = mean[:, None] + nodes @ np.linalg.cholesky(cov + 1e-12 * np.eye(size)).mT
        Z = np.hstack([points.reshape(-1, size), readings.inputs[row].repeat(len(nodes), axis=0)])
        following = account.mean(Z).reshape(len(row), -1, n)
        following[fresh[t]] = 0
        points = np.concatenate([following, points[..., :-n]], axis=2)
        centre, mean = mean, weights @ points
        points -= mean[:, None]
        cov = points.mT * weights @ points
        sds = np.sqrt(np.where(fresh[t, :, None], START_VARIANCE, account.process * uneven[row]))
        cov[:, :n, :n] += sds[:, :, None] * account.correlation * sds[:, None]
        found.append(
            np.hstack([centre, mean[:, :n], cov.diagonal(0, 1, 2)[:, :n] + account.sensor])
        )
        for i in range(n):
            gain = cov[:, i] * (readings.seen[row, i] / (cov[:, i, i] + account.sensor[i]))[:, None]
            mean = mean + gain * (readings.filled[row, i] - mean[:, i])[:, None]
            cov = cov - times(gain[..., None], cov[:, None, i])
    table = np.stack(found[early:], axis=1).reshape(-1, size + 2 * n)[:count]
    return Filtered(*np.split(table, [size, size + n], axis=1))
