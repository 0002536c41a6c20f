"""How unlike its log a model's long runs are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.estimator import SEARCH_ROWS, Estimate, Maps, advanced
from gpssm_core.estimation.gps import as_gp
from gpssm_core.estimation.noise_fit import NOISE_FREE
from gpssm_core.learning.log import Log, Rows
from gpssm_core.tolerances import TINY

RUNS, BURN_IN, STEPS = 128, 300, 120
# In sds of the log. A run this far out has escaped, and is held so that nothing overflows.
FAR = 1e6
# The noise of long runs is as loud as the log's if their sds are within this factor.
AS_LOUD = 1.2
# The noise is measured at every so many steps.
EVERY = 8


class Misfit(NamedTuple):
    """`distance` is Kolmogorov's from the log. `strays` is the share of unlikely values: below zero
    if the log never is, or further from the log than its own range."""

    distance: float = 0.0
    strays: float = 0.0
    # For each column, the logarithm of the runs' noise sd over the log's.
    loudness: Array = np.zeros(1)

    @property
    def too_loud(self) -> Array:
        """By more than AS_LOUD. Negative if too quiet."""
        return self.loudness - self.loudness.clip(-np.log(AS_LOUD), np.log(AS_LOUD))


def long_run_misfit(
    estimate: Estimate, log: Log, origins: Rows, sensor_sd: Array | None = None, runs: int = RUNS
) -> Misfit:
    """Every model gets the same starts among `origins`, and the same random numbers.

    A bend can have a well where the log never was, such as the middle of a cycle. To find it, half
    of its runs start with each coordinate from another row.
    """
    maps, noise, rng, n = estimate.maps, estimate.noise, np.random.default_rng(0), log.width
    starts = origins[np.linspace(0, len(origins) - 1, runs).astype(int)]
    Z, states = log.before(starts, maps.Z.shape[1] // n), []
    if maps.bent:
        Z[::2] = np.random.default_rng(1).permuted(Z[::2], axis=0)
    moments = _moments(maps)
    for step in range(BURN_IN + STEPS):
        uniform, normal = rng.random(runs), rng.standard_normal((2, runs // 2, n))
        (mean, doubt), normal = moments(Z), np.hstack([normal, -normal])
        following = mean + noise.shocks(Z, uniform, normal[0]) + np.sqrt(doubt) * normal[1]
        Z = advanced(Z, following.clip(-FAR, FAR))
        if step >= BURN_IN:
            states.append(Z)
    readings, loudness = np.vstack([Z[:, :n] for Z in states]), np.zeros(n)
    if sensor_sd is not None:
        readings += sensor_sd * rng.standard_normal(readings.shape)
    elif noise.form.terms:
        Z = np.vstack(states[::EVERY])
        variance = (noise.law.at(Z).variance + moments(Z)[1]).mean(axis=0)
        squares = (maps.residuals(SEARCH_ROWS).values ** 2).mean(axis=1)
        loudness = np.log(variance / (squares + TINY)) / 2 * (noise.form.unit > NOISE_FREE)
    columns = zip(np.sort(log.to_data(readings), axis=0).T, log.values.T, strict=True)
    distance, strays = np.mean([_apart(run, column) for run, column in columns], axis=0).tolist()
    return Misfit(distance, strays, loudness)


def _moments(maps: Maps) -> Callable[[Array], tuple[Array, Array]]:
    """The map's mean and variance as the solvers will have them."""
    gps = [as_gp(maps, column) for column in range(len(maps.regressions))]
    slope, intercept = maps.slope.T, np.array([fit.intercept for fit in maps.regressions])
    if not maps.bent:
        doubt = np.array([gp.kernel.diagonal(maps.Z[:1]).item() for gp in gps])
        return lambda Z: (Z @ slope + intercept, doubt)

    def moments(Z: Array) -> tuple[Array, Array]:
        bend, doubt = np.transpose([gp.predict(Z) for gp in gps], (1, 2, 0))
        return Z @ slope + intercept + bend, doubt

    return moments


def _apart(run: Array, column: Array) -> tuple[float, float]:
    values, counts = np.unique(column, return_counts=True)
    # Between the logged values, so that rounding is no misfit.
    below = np.searchsorted(run, (values[1:] + values[:-1]) / 2) / len(run)
    low, high = values[0], values[-1]
    least = max(2 * low - high, 0 if low >= 0 else -np.inf)
    strays = float(np.mean((run < least) | (run > 2 * high - low)))
    return np.abs(below - counts.cumsum()[:-1] / len(column)).max(), strays
