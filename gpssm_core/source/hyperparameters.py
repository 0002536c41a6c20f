"""The lengthscale, signal sd and noise sd of highest marginal likelihood."""

from collections.abc import Callable, Sized
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.gp.conditioning import condition
from gpssm_core.gp.search import fit_scales, ladder, maximise
from gpssm_core.gp.spectrum import Levels, Spectrum, fixed_levels
from gpssm_core.kernels import Stationary
from gpssm_core.source.inputs import Conditions
from gpssm_core.source.posterior import gram_matrix


class Scales(NamedTuple):
    lengthscale: float
    signal_sd: float
    noise_sd: float


def conditions_needed(fitted: Sized) -> int:
    return 2 * len(fitted) + 1


def with_noise(seen: Conditions, noise_sd: float) -> Conditions:
    return replace(seen, noise_sd=np.where(np.isnan(seen.noise_sd), noise_sd, seen.noise_sd))


def lengthscale_range(seen: Conditions) -> tuple[float, float]:
    """Below half the usual gap the conditions are all but independent, and tell nothing more."""
    places = np.unique(seen.locations)
    if len(places) < 2:
        raise InputError(
            f"lengthscale cannot be fitted: every condition is at u = {places[0]:g}. "
            "Give a lengthscale, or add conditions elsewhere."
        )
    return float(np.quantile(np.diff(places), 0.25)) / 2, float(np.ptp(places)) * 10


def fit(kind: type[Stationary], seen: Conditions, y: Array, given: Scales) -> Scales:
    """Fill in the entries of `given` that are NaN. `y` is the values less their prior mean."""
    free = np.isnan(given)
    _check_enough([name for name, f in zip(Scales._fields, free, strict=True) if f], y)

    @lru_cache(maxsize=1)
    def gram_at(lengthscale: float) -> Array:
        return gram_matrix(kind(lengthscale), seen)

    bounds = lengthscale_range(seen) if free[0] else (given.lengthscale, given.lengthscale)
    signal_sd = None if free[1] else given.signal_sd
    if free[2]:
        found = _fit_one_noise(gram_at, seen, y, bounds, signal_sd)
        if not np.isnan(seen.noise_sd).all():
            found = _polish(gram_at, seen, y, found, np.flatnonzero(free).tolist(), bounds)
    else:
        found = Scales(*fit_scales(gram_at, y, seen.noise_sd**2, bounds, signal_sd), np.nan)
    return Scales(*np.where(free, found, given).tolist())


def _check_enough(names: list[str], y: Array) -> None:
    needed, listed = conditions_needed(names), " and ".join(names)
    if len(y) < needed:
        raise InputError(
            f"Fitting {listed} takes at least {needed} conditions, not {len(y)}. "
            f"Give {listed}, or add conditions."
        )
    if not y.any():
        raise InputError(f"{listed} cannot be fitted to conditions that never vary. Give {listed}.")


def _fit_one_noise(
    gram_at: Callable[[float], Array],
    seen: Conditions,
    y: Array,
    bounds: tuple[float, float],
    signal_sd: float | None,
) -> Scales:
    """As if all conditions shared the unknown noise, which is then cheap to search over."""
    shared = int(np.isnan(seen.noise_sd).argmax())

    def levels_at(log: float) -> Levels:
        # In units of a noisy condition's prior variance, which for a derivative is not 1.
        gram = gram_at(float(np.exp(log)))
        unit = gram[shared, shared]
        fixed = fixed_levels(y, None if signal_sd is None else signal_sd**2 * unit, None)
        levels = Spectrum.of_gram(gram / unit, y).best_levels(fixed)
        return Levels(levels.likelihood, levels.signal / unit, levels.ratio * unit)

    log, (_, signal, ratio) = maximise(levels_at, ladder(bounds[1], bounds[0]))
    return Scales(float(np.exp(log)), float(signal**0.5), float((signal * ratio) ** 0.5))


def _polish(
    gram_at: Callable[[float], Array],
    seen: Conditions,
    y: Array,
    start: Scales,
    free: list[int],
    bounds: tuple[float, float],
) -> Scales:
    """Climb the true likelihood, in which some conditions have a noise of their own."""

    def scales_at(logs: Array) -> Scales:
        scales = np.array(start)
        scales[free] *= np.exp(np.clip(logs, -30, 30))
        scales[0] = np.clip(scales[0], *bounds)
        return Scales(*scales.tolist())

    def misfit(logs: Array) -> float:
        lengthscale, signal_sd, noise_sd = scales_at(logs)
        noise = with_noise(seen, noise_sd).noise_sd ** 2
        return -condition(signal_sd**2 * gram_at(lengthscale), y, noise).log_marginal_likelihood

    simplex = -0.3 * np.eye(len(free) + 1, len(free), -1)
    options = {"initial_simplex": simplex, "xatol": 1e-2, "fatol": 1e-3}
    return scales_at(minimize(misfit, simplex[0], method="Nelder-Mead", options=options).x)
