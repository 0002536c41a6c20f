"""The choice of the prior's scales, with a check that the assumed noise is large enough.

Readings that are taken as more exact than they are get a lengthscale short enough to pass through
all of them. The source is then the derivative of their noise, inside a narrow band.
"""

import math
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.kernels import Stationary
from gpssm_core.source.hyperparameters import Scales, conditions_needed, fit, likelihood, with_noise
from gpssm_core.source.inputs import Conditions
from gpssm_core.source.posterior import gram_matrix

# Gains in log likelihood: for noise to be preferred to none, and to cast doubt on a stated noise.
_DETECTED, _DOUBTED = 2.0, 5.0
# As a share of the spread of the values. Less than this is the fit's own rounding.
_NEGLIGIBLE = 2e-5
# From this many conditions, a fitted noise that is not negligible is no accident.
_PLENTY = 300


class Choice(NamedTuple):
    """`unstated_noise` is the noise sd that the conditions show, if it is above that assumed.

    `presumed_exact` says that a fit was made, and that nobody gave or found a noise.
    """

    scales: Scales
    fitted: tuple[str, ...]
    unstated_noise: float | None = None
    presumed_exact: bool = False


def choose_scales(
    kind: type[Stationary], seen: Conditions, y: Array, given: Scales, detect: bool
) -> Choice:
    """Fit the entries of `given` that are NaN. With `detect`, the noise too if there is any."""
    fitted = tuple(name for name, value in given._asdict().items() if math.isnan(value))
    if not fitted:
        return Choice(given, fitted)
    if "noise_sd" in fitted:
        return Choice(fit(kind, seen, y, given), fitted)
    assumed, with_it = with_noise(seen, given.noise_sd), (*fitted, "noise_sd")
    common = np.isnan(seen.noise_sd)
    # A stated noise is doubted only where both other scales are free to make up for it.
    open_question = (detect or len(fitted) == 2) and bool(common.any())
    if not open_question or len(y) < conditions_needed(with_it):
        return Choice(fit(kind, assumed, y, given), fitted, None, detect and open_question)

    # A rough fit is enough to cast doubt.
    noisy = fit(kind, seen, y, given._replace(noise_sd=math.nan), polish=detect)
    spread = np.sqrt(np.mean(y[common] ** 2))
    larger = noisy.noise_sd > max(given.noise_sd, _NEGLIGIBLE * spread)
    detected = Choice(noisy, with_it, noisy.noise_sd)
    if detect and larger and len(y) >= _PLENTY:
        return detected
    found = fit(kind, assumed, y, given)

    def support(scales: Scales) -> float:
        return likelihood(gram_matrix(kind(scales.lengthscale), seen), seen, y, scales)

    gain = support(noisy) - support(found) if larger else 0.0
    if detect and gain > _DETECTED:
        return detected
    return Choice(found, fitted, noisy.noise_sd if gain > _DOUBTED else None, detect)
