"""Cycles of any period, from the periodogram of what a short autoregression misses."""

import numpy as np
from scipy.fft import next_fast_len, rfft

from gpssm_core.arrays import Array, Indices
from gpssm_core.dynamics.season import waves
from gpssm_core.estimation.regression import EXACT, STRONG
from gpssm_core.learning.recent.column import Column
from gpssm_core.learning.recent.push import Term
from gpssm_core.tolerances import TINY

MOST_CYCLES, MOST_HARMONICS, LEAST_TURNS, SHORT_LAGS = 2, 24, 1.9, 3
# Frequencies are tried this many times finer than the rows resolve, as a high harmonic needs.
FINER = 32
# The nats that a harmonic adds, as a share of its power less a price: those of a wave whose
# variance is about six times what chance gives.
SHARE, PRICE = 0.85, 2.0
# In turns: a period is taken for a whole number of rows if that slips less than this over the log.
SLIP = 0.1
# A harmonic that the rows do not show keeps this share of the variance that chance gives.
FAINT = 0.3
# In turns: how long a cycle keeps its shape.
MEMORIES = (np.inf, 150, 40, 10)


def with_cycles(column: Column) -> tuple[Column, list[float]]:
    """With a push for each cycle that the evidence calls for; and their periods, in rows."""
    t, y, periods = column.t, column.table[:, -1], []
    short = column.table[:, :-1][:, : 1 + SHORT_LAGS * column.prior.width]
    for _ in range(MOST_CYCLES):
        taken = np.array([term.frequency for term in column.push.terms])
        table = np.hstack([short, waves(t, taken)])
        period = _strongest_period(_regressed(table, y)[1], t)
        if period is None or not len(new := _harmonics(period, taken, column.span)):
            break
        sized = list(zip(_wave_variances(table, y, waves(t, new)), new, strict=True))
        lasting, *fading = (
            column.plus(*(Term(*each, turns * period) for each in sized)) for turns in MEMORIES
        )
        # The period was the best of about as many as there are rows.
        if lasting.evidence < column.evidence + np.log(len(t)) + STRONG:
            break
        column = max(lasting, *fading, key=lambda one: one.evidence)
        periods.append(period)
    return column, periods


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
    period = float(size / bins[best.argmax()])
    return round(period) if abs(period - round(period)) * span / period**2 < SLIP else period


def _harmonics(period: float, taken: Array, span: int) -> Array:
    """Its frequencies, but for those that so many rows cannot tell from one that is `taken`."""
    every = np.arange(1, MOST_HARMONICS + 1) / period
    apart = (np.abs(every[:, None] - taken) > 1 / span).all(axis=1)
    return every[apart & (every < 0.5 + 0.5 / span)]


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
