"""Cycles of any period, from the periodogram of what a short autoregression misses."""

import numpy as np
from scipy.fft import next_fast_len, rfft

from gpssm_core.arrays import Array, Indices
from gpssm_core.dynamics.season import waves
from gpssm_core.estimation.regression import EXACT, STRONG
from gpssm_core.learning.recent.column import Column
from gpssm_core.learning.recent.push import Term
from gpssm_core.learning.structure import AS_GOOD
from gpssm_core.tolerances import TINY

MOST_CYCLES, MOST_HARMONICS, LEAST_TURNS, SHORT_LAGS = 2, 24, 1.9, 3
# Frequencies are tried this many times finer than the rows resolve, as a high harmonic needs.
FINER = 32
# The nats that a harmonic adds, as a share of its power less a price: those of a wave whose
# variance is about six times what chance gives.
SHARE, PRICE = 0.85, 2.0
# In turns: a whole number of rows is tried for a period if it slips less than this over the log.
SLIP = 0.1
# A harmonic that the rows do not show keeps this share of the variance that chance gives.
FAINT = 0.3
# In turns: how long a cycle keeps its shape.
MEMORIES = (np.inf, 150, 40, 10)


def with_cycles(column: Column) -> tuple[Column, list[float]]:
    """With a push for each cycle that the evidence calls for; and their periods, in rows."""
    periods: list[float] = []
    while len(periods) < MOST_CYCLES:
        tried = {period: _with_cycle(column, period) for period in _likely_periods(column)}
        # A period is the best of about as many as there are rows, and a whole one of far fewer.
        price = {p: np.log(len(column.t)) + STRONG + AS_GOOD * (p != round(p)) for p in tried}
        gains = {p: each[0].evidence - column.evidence - price[p] for p, each in tried.items()}
        if max(gains.values(), default=0) <= 0:
            break
        periods.append(max(gains, key=gains.__getitem__))
        column = max(tried[periods[-1]], key=lambda one: one.evidence)
    return column, periods


def _short_table(column: Column, lags: int) -> Array:
    """A constant, so many lags, and the waves that the push has already."""
    frequencies = np.array([term.frequency for term in column.push.terms])
    table = column.table[:, :-1][:, : 1 + lags * column.prior.width]
    return np.hstack([table, waves(column.t, frequencies)])


def _likely_periods(column: Column) -> set[float]:
    """A few lags can imitate one clean wave, so one lag is tried too."""
    periods: set[float] = set()
    for lags in (SHORT_LAGS, 1):
        misses = _regressed(_short_table(column, lags), column.table[:, -1])[1]
        if period := _strongest_period(misses, column.t):
            slip = abs(period - round(period)) * column.span / period**2
            periods |= {period, round(period) if slip < SLIP else period}
    return periods


def _with_cycle(column: Column, period: float) -> list[Column]:
    """For each of the MEMORIES."""
    taken = np.array([term.frequency for term in column.push.terms])
    new, table = _harmonics(period, taken, column.span), _short_table(column, SHORT_LAGS)
    variances = _wave_variances(table, column.table[:, -1], waves(column.t, new))
    sized = list(zip(variances, new, strict=True))
    return [column.plus(*(Term(*each, turns * period) for each in sized)) for turns in MEMORIES]


def _strongest_period(misses: Array, t: Indices) -> float | None:
    """The one whose harmonics stand out most, together, in `misses` at the rows `t`. If any do."""
    span = int(t[-1]) + 1
    size = next_fast_len(FINER * span)
    power = np.abs(rfft(np.bincount(t, misses), size)) ** 2 / (misses @ misses + TINY)
    bins = np.arange(int(LEAST_TURNS * size / span), len(power))
    total, best = np.zeros(len(bins)), np.full(len(bins), -np.inf)
    for harmonic in range(1, MOST_HARMONICS + 1):
        within = bins[harmonic * bins < len(power) + FINER / 2]
        total = total[: len(within)] + SHARE * power.take(harmonic * within, mode="clip") - PRICE
        best[: len(within)] = np.maximum(best[: len(within)], total)
    if best.max(initial=-np.inf) < np.log(len(t)) - PRICE:
        return None
    return float(size / bins[best.argmax()])


def _harmonics(period: float, taken: Array, span: int) -> Array:
    """Its frequencies, but for those that so many rows cannot tell from one that is `taken`."""
    every = np.arange(1, MOST_HARMONICS + 1) / period
    apart = (np.abs(every[:, None] - taken) > 1 / span).all(axis=1)
    return every[apart & (2 * every < 1 + 1 / span)]


def _regressed(table: Array, y: Array) -> tuple[Array, Array]:
    """Weights and misses. A faint ridge settles a wave that the rows never see."""
    weights = np.linalg.solve(table.T @ table + 0.01 * np.eye(table.shape[1]), table.T @ y)
    return weights.astype(float), y - table @ weights


def _wave_variances(table: Array, y: Array, basis: Array) -> Array:
    """Of each wave of `basis` in y, beside `table`, over that of the noise."""
    weights, misses = _regressed(np.hstack([table, basis]), y)
    rows, chance = len(y), 2 / len(y)
    noise = max(misses @ misses / max(rows - len(weights), rows / 2), EXACT)
    powers = (weights[table.shape[1] :].reshape(-1, 2) ** 2).mean(axis=1)
    return np.maximum(powers / noise - chance, FAINT * chance)
