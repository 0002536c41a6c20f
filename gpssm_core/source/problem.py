"""The conditions, set out for weighing priors: condensed, centred, and with their noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array, Mask
from gpssm_core.checks import InputError
from gpssm_core.source.condensing import Condensed, condense_to_noise
from gpssm_core.source.inputs import Conditions
from gpssm_core.source.priors import Probe

# Two conditions show a level and a slope. A third is the first to show a scale.
LEAST_CONDITIONS = 3
# The prior sd of y's level, over the readings' spread: so wide that an offset changes nothing.
_LEVEL = 100


class Scales(NamedTuple):
    """Of the prior on y, and of the common noise. NaN is unknown."""

    lengthscale: float
    signal_sd: float
    noise_sd: float

    @property
    def unknown(self) -> tuple[str, ...]:
        return tuple(name for name, value in self._asdict().items() if math.isnan(value))


@dataclass(frozen=True, eq=False)
class Problem:
    """What all the priors share.

    `typical` marks the conditions on the derivative that has the most, and `spread` is their size.
    `size` is the same in the units of y. `tie` is a guess of an unknown common noise sd.
    """

    condensed: Condensed
    given: Scales
    prior_mean: float
    level_sd: float
    typical: Mask
    spread: float
    size: float
    noise_scale: float
    tie: float

    @classmethod
    def of(cls, seen: Conditions, given: Scales, prior_mean: float | None) -> "Problem":
        values = seen.values[seen.orders == 0]
        mean = average_level(values) if prior_mean is None else prior_mean
        y, span = seen.centred(mean), float(np.ptp(seen.locations)) if len(seen) else 0.0
        _check_enough(given, y, span)
        order = np.bincount(seen.orders[y != 0], minlength=1).argmax()
        unit = (span / np.pi or given.lengthscale) ** order
        spread = _root_mean_square(y[seen.orders == order]) or given.signal_sd / unit
        noise_scale = _root_mean_square(y[np.isnan(seen.noise_sd)]) or spread
        if given.noise_sd == 0:
            seen = replace(seen, noise_sd=seen.sds(0.0))
        condensed = condense_to_noise(seen, np.nan_to_num(span / given.lengthscale))
        learned = prior_mean is None and values.size
        level_sd = _LEVEL * spread * unit + abs(mean) if learned else 0.0
        own = seen.noise_sd[seen.noise_sd > 0]
        typical = (condensed.seen.orders == order) | (order not in seen.orders)
        tie = float(np.median(own)) if own.size else noise_scale
        size = spread * unit
        return cls(condensed, given, mean, level_sd, typical, spread, size, noise_scale, tie)

    @property
    def probe(self) -> Probe:
        return Probe.derivatives(self.condensed.seen.locations, self.condensed.seen.orders)

    @cached_property
    def y(self) -> Array:
        return self.condensed.seen.centred(self.prior_mean)

    @cached_property
    def noise(self) -> Array:
        """The noise variances, over `reference_sd`²."""
        return (self.condensed.with_noise(self.noise_sd).noise_sd / self.reference_sd) ** 2

    @property
    def noise_sd(self) -> float:
        return self.tie if math.isnan(self.given.noise_sd) else self.given.noise_sd

    @property
    def reference_sd(self) -> float:
        return self.noise_sd or self.spread

    def with_noise(self, noise_sd: float) -> "Problem":
        return replace(self, given=self.given._replace(noise_sd=noise_sd))

    def log_noise_prior(self, variance: Array | float) -> Array:
        """The density of log σ², for a half-normal σ.

        Were it flat, a few readings would put most of their weight on having no noise at all.
        """
        share = variance / self.noise_scale**2
        return (np.log(share / (2 * np.pi)) - share) / 2


def average_level(values: ArrayLike) -> float:
    """Their mean, free of rounding if they are all the same, and 0 if there are none."""
    levels = np.asarray(values)
    return float(levels[0] + np.mean(levels - levels[0])) if levels.size else 0.0


def _root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0


def _check_enough(given: Scales, y: Array, span: float) -> None:
    names = [name for name in given.unknown if name != "noise_sd"]
    listed = " and ".join(names)
    if names and len(y) < LEAST_CONDITIONS:
        raise InputError(
            f"Learning {listed} takes at least {LEAST_CONDITIONS} conditions, not {len(y)}. "
            f"Give {listed}, or add conditions."
        )
    if names and not y.any():
        raise InputError(
            f"{listed} cannot be learned from conditions that never vary. Give {listed}."
        )
    if "lengthscale" in names and not span:
        raise InputError(
            "lengthscale cannot be learned from conditions that are all at one place. "
            "Give a lengthscale, or add conditions elsewhere."
        )
