"""A global search over one hyperparameter on a log scale, with signal and noise profiled out."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import minimize_scalar

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import noise_floor
from gpssm_core.gp.spectrum import Fixed, Levels, Spectrum
from gpssm_core.progress import checkpoint

STEP = 0.6
# A local maximum of the scan that is this far below the best, in nats, may still hide the peak.
CONTENDER = 6.0
PRECISION = 4e-3


class TooCostly(Exception):
    """The likelihood cannot be had cheaply at this value, nor at any later one of the scan."""


def ladder(high: float, low: float, coarse_above: float = np.inf) -> Array:
    """Logs from high down to low. The likelihood barely changes above `coarse_above`."""
    top, knee, bottom = np.log([high, max(min(high, coarse_above), low), low])
    coarse = np.linspace(top, knee, int(np.ceil((top - knee) / (3 * STEP))), endpoint=False)
    return np.append(coarse, np.linspace(knee, bottom, int(np.ceil((knee - bottom) / STEP)) + 1))


def maximise(
    levels_at: Callable[[float], Levels], logs: Array, give_up: float = np.inf
) -> tuple[float, Levels]:
    """Scan `logs` in order, then refine every contending peak, and return the highest.

    The scan ends once the likelihood is `give_up` nats below its best.
    """
    at = cache(levels_at)
    heights = _scan(at, logs, give_up)
    padded = [-np.inf, *heights, -np.inf]
    peaks = [
        i
        for i, height in enumerate(heights)
        if padded[i] < height >= padded[i + 2] and height > max(heights) - CONTENDER
    ]
    tried = [logs[int(np.argmax(heights))]]
    for i in sorted(peaks, key=lambda i: -heights[i])[:3]:
        bounds = logs[min(i + 1, len(heights) - 1)], logs[max(i - 1, 0)]
        if bounds[0] < bounds[1]:
            options = {"xatol": PRECISION}
            tried.append(minimize_scalar(lambda t: -at(t)[0], bounds=bounds, options=options).x)
    best = max(tried, key=lambda log: at(log).likelihood)
    return float(best), at(best)


def _scan(at: Callable[[float], Levels], logs: Array, give_up: float) -> list[float]:
    heights: list[float] = []
    for log in logs:
        checkpoint("Fitting the model")
        try:
            heights.append(at(log).likelihood)
        except TooCostly:
            if not heights or heights[-1] > max(heights) - 1:
                raise
            break
        if heights[-1] < max(heights) - give_up:
            break
    return heights


def fit_scales(
    gram_at: Callable[[float], Array],
    y: Array,
    noise_variance: Array,
    lengthscales: tuple[float, float],
    signal_sd: float | None = None,
) -> tuple[float, float]:
    """The lengthscale and signal sd of highest marginal likelihood, for known noise.

    `gram_at(lengthscale)` is the Gram matrix at signal sd 1, of any mix of values and derivatives.
    `noise_variance` has one entry per observation, and zero is exact. `lengthscales` is the range
    to search: equal ends fix it. A given `signal_sd` is fixed.
    """
    floor = noise_floor(len(y))

    def levels_at(log: float) -> Levels:
        gram = gram_at(float(np.exp(log)))
        prior = gram.diagonal()
        # Rows are scaled to unit noise. Exact ones get a trace of noise, to have a scale.
        size = np.median((y**2 + noise_variance) / prior) or np.mean(y**2 / prior) or 1.0
        size = float(size if signal_sd is None else signal_sd**2)
        sd = np.sqrt(np.maximum(noise_variance, 1e4 * floor * size * prior))
        fixed = Fixed(None if signal_sd is None else size, 1.0, floor, 1e4 / size)
        levels = Spectrum.of_gram(gram / np.outer(sd, sd), y / sd).best_levels(fixed)
        return levels._replace(likelihood=levels.likelihood - np.log(sd).sum())

    low, high = lengthscales
    log, levels = maximise(levels_at, ladder(high, low))
    return float(np.exp(log)), float(np.sqrt(levels.signal))
