"""The states behind censored values, drawn by stochastic EM under a Gaussian autoregression.

Gibbs sweeps draw each state from its normal law given all others, cut to its cell. Between sweeps
the autoregression is fitted to the last draw.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from gpssm_core.arrays import Array, Indices
from gpssm_core.data.transitions import MAX_LAGS
from gpssm_core.estimation.regression import EXACT
from gpssm_core.gp.low_rank import spread
from gpssm_core.progress import checkpoint

# The autoregression is fitted to so many rows, with at least so many for each coefficient.
MOST_ROWS, ROWS_PER_STATE = 10_000, 20
SWEEPS_PER_FIT = 2


class Latent(NamedTuple):
    """(rows, n) each. `log_density` is that of each draw within its cell, given the rows before."""

    states: Array
    log_density: Array


def draw_latent(start: Array, low: Array, high: Array, age: Indices, fits: int) -> Latent:
    """Entries with `low` < `high` are drawn. Each row has `age` rows of its stretch before it."""
    centre, size, rng = start.mean(axis=0), start.std(axis=0), np.random.default_rng(0)
    z, low, high = ((each - centre) / size for each in (start, low, high))
    free = low < high
    for _ in range(fits):
        checkpoint("Filling in censored values")
        taps, shocks = _autoregression(z, age)
        span = len(taps)
        counted = np.pad(age >= span - 1, (0, span))
        for i in np.tile(np.flatnonzero(free.any(axis=0)), SWEEPS_PER_FIT):
            # Rows that are `span` apart share no shock, so they are drawn together.
            for first in range(span):
                rows = first + span * np.flatnonzero(free[first::span, i])
                later, own = rows[:, None] + np.arange(span), taps[:, i]
                # A row with too short a past has the log's own spread as its prior.
                prior = ~counted[rows]
                sd = (counted[later] @ (own**2).sum(axis=1) + prior) ** -0.5
                pull = np.tensordot(shocks[later], own) + prior * z[rows, i]
                mean = z[rows, i] - pull * sd**2
                cut = _truncated((low[rows, i] - mean) / sd, (high[rows, i] - mean) / sd, rng)
                change = mean + sd * cut - z[rows, i]
                shocks[later] += (change[:, None] * counted[later])[..., None] * own
                z[rows, i] += change
    shocks, precision = shocks[: len(z)], taps[0].diagonal()
    with np.errstate(all="ignore"):
        mass = _log_mass(*(shocks + (edge - z) * precision for edge in (low, high)))
    density = np.log(precision / size / np.sqrt(2 * np.pi)) - shocks**2 / 2 - mass
    return Latent(np.where(free, z * size + centre, start), density)


def _autoregression(z: Array, age: Indices) -> tuple[Array, Array]:
    """By BIC: the `taps` and white `shocks` in shocks[t] = Σ_j z[t - j] @ taps[j] + constant."""
    n = z.shape[1]
    most = max(int(min(MAX_LAGS // n, len(z) / ROWS_PER_STATE / n, np.median(age) / 2)), 1)
    rows = np.flatnonzero(age >= most)
    rows = rows[spread(len(rows), MOST_ROWS)]
    past = z[rows[:, None] - np.arange(1, most + 1)].reshape(len(rows), -1)
    table = np.column_stack([np.ones(len(rows)), past, z[rows]])
    factor = np.linalg.cholesky(table.T @ table / len(rows) + EXACT * np.eye(table.shape[1]))
    ends = 1 + n * np.arange(1, most + 1)
    noises = np.array([factor[-n:, end:] @ factor[-n:, end:].T for end in ends])
    best = np.argmin(len(rows) * np.linalg.slogdet(noises)[1] + n * ends * np.log(len(rows)))
    end, whitening = ends[best], np.linalg.inv(np.linalg.cholesky(noises[best])).T
    weights = np.linalg.solve(factor[:end, :end].T, factor[-n:, :end].T) @ whitening
    taps = np.vstack([whitening, -weights[1:]]).reshape(-1, n, n)
    shocks = sum(np.roll(z, lag, axis=0) @ tap for lag, tap in enumerate(taps)) - weights[0]
    return taps, np.pad(shocks * (age > best)[:, None], [(0, len(taps)), (0, 0)])


def _log_mass(low: Array, high: Array) -> Array:
    """Of a standard normal between them, from the side on which it keeps its digits."""
    low, high = np.minimum(low, -high), np.minimum(high, -low)
    return log_ndtr(high) + np.log(-np.expm1(log_ndtr(low) - log_ndtr(high)))


def _truncated(low: Array, high: Array, rng: np.random.Generator) -> Array:
    """Standard normal draws between them."""
    sign = np.where(low > -high, -1, 1)
    below, above = log_ndtr(np.minimum(low, -high)), log_ndtr(np.minimum(high, -low))
    return sign * ndtri_exp(above + np.log1p(rng.random(len(low)) * np.expm1(below - above)))
