"""What the sampled methods share: paths are summarised step by step, and not kept."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.propagation.gaussian import square_root
from gpssm_core.propagation.request import Request
from gpssm_core.propagation.tube import LEVELS, Tube, interpolate_sorted

KEPT_PATHS = 50


def draw_starts(request: Request, rng: np.random.Generator) -> Array:
    shocks = rng.standard_normal((request.samples, len(request.mean)))
    return request.mean + shocks @ square_root(request.cov).T


def sampled_tube(request: Request, starts: Array, later: Iterable[Array]) -> Tube:
    """Summarise the starts and the states after each step, (samples, n) each."""
    rows, (count, n) = request.steps + 1, starts.shape
    mean, cov = np.full((rows, n), np.nan), np.full((rows, n, n), np.nan)
    quantiles = np.full((rows, n, len(LEVELS)), np.nan)
    paths = np.full((min(count, KEPT_PATHS), rows, n), np.nan)
    outside, escaped = np.ones(rows), 0.0
    lower, upper = request.model.region.T[:, :, None]
    for step, states in enumerate(chain([starts], later)):
        paths[:, step] = states[:KEPT_PATHS]
        x = states.T.copy()
        lost = np.isnan(x[0])
        if lost.any():
            x, escaped = x[:, ~lost], float(lost.mean())
        if x.shape[1] < 2:
            break
        outside[step] = 1 - np.count_nonzero(((lower <= x) & (x <= upper)).all(axis=0)) / count
        # About the first path, so that equal paths have no variance at all.
        offsets = x - x[:, :1]
        shift = offsets.mean(axis=1)
        offsets -= shift[:, None]
        mean[step], cov[step] = x[:, 0] + shift, offsets @ offsets.T / (x.shape[1] - 1)
        x.sort()
        quantiles[step] = interpolate_sorted(x, LEVELS)
    return Tube(request.method, mean, cov, outside, count, quantiles, paths, escaped)
