"""A global search over one positive hyperparameter, such as a lengthscale."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import minimize_scalar

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import noise_floor
from gpssm_core.gp.spectrum import Levels, Spectrum
from gpssm_core.progress import checkpoint


def maximise(levels_at: Callable[[float], Levels], low: float, high: float) -> tuple[float, Levels]:
    """The value in [low, high] of highest likelihood."""
    at = cache(lambda log: levels_at(float(np.exp(log))))
    logs = np.linspace(np.log(high), np.log(low), int(np.log(high / low) / 0.7) + 2)
    heights = []
    for log in logs:
        checkpoint("Fitting the model")
        heights.append(at(log).likelihood)
    best = int(np.argmax(heights))
    bounds = logs[min(best + 1, len(logs) - 1)], logs[max(best - 1, 0)]
    log = minimize_scalar(lambda t: -at(t).likelihood, bounds=bounds, options={"xatol": 1e-3}).x
    return float(np.exp(log)), at(log)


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
    count = len(y)

    def levels_at(lengthscale: float) -> Levels:
        gram = gram_at(lengthscale)
        size = np.mean((y**2 + noise_variance) / gram.diagonal()) or 1.0
        sd = np.sqrt(np.maximum(noise_variance, 1e-10 * size * gram.diagonal()))
        whitened = gram / np.outer(sd, sd)
        lowest = noise_floor(count) * whitened.diagonal().max()
        signal = None if signal_sd is None else signal_sd**2
        levels = Spectrum.of_gram(whitened, y / sd).best_levels(signal, 1.0, lowest, 1e4 / size)
        return levels._replace(likelihood=levels.likelihood - np.log(sd).sum())

    low, high = lengthscales
    lengthscale, levels = (low, levels_at(low)) if low == high else maximise(levels_at, low, high)
    return lengthscale, float(np.sqrt(levels.signal))
