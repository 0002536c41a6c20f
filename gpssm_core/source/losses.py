"""Losses of deciding q when the source is Q ~ N(mean, sd²), place by place, in closed form."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, one_of
from gpssm_core.source.inputs import number


def _density(z: Array) -> Array:
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


@dataclass(frozen=True)
class Loss(ABC):
    """`quantile` is the pinball loss's τ, and `asymmetry` is LINEX's a."""

    quantile: float
    asymmetry: float

    label: ClassVar[str]
    decides: ClassVar[str]

    def shift(self, sd: Array) -> Array:
        """The Bayes decision less the posterior mean."""
        return np.zeros_like(sd)

    @abstractmethod
    def risk(self, sd: Array) -> Array:
        """The expected loss of the Bayes decision."""

    @abstractmethod
    def regret(self, gap: Array, sd: Array) -> Array:
        """What deciding `gap` above the Bayes decision adds to the risk."""


class Squared(Loss):
    """(q - Q)²"""

    label = "Squared"
    decides = "the mean"

    def risk(self, sd: Array) -> Array:
        return sd**2

    def regret(self, gap: Array, sd: Array) -> Array:
        return gap**2


class Pinball(Loss):
    """τ (Q - q) if q is too low, and (1 - τ) (q - Q) if it is too high."""

    label = "Pinball"
    decides = "the τ quantile"

    def shift(self, sd: Array) -> Array:
        return ndtri(self.quantile) * sd

    def risk(self, sd: Array) -> Array:
        return _density(ndtri(self.quantile)) * sd

    def regret(self, gap: Array, sd: Array) -> Array:
        excess = gap + self.shift(sd)
        with np.errstate(over="ignore"):
            z = np.clip(excess / np.maximum(sd, 1e-300), -40, 40)
        expected = excess * (ndtr(z) - self.quantile) + sd * _density(z)
        return np.maximum(expected - self.risk(sd), 0)


_MEDIAN = Pinball(quantile=0.5, asymmetry=1.0)


class Absolute(Loss):
    """|q - Q|, which is twice the pinball loss at τ = ½."""

    label = "Absolute"
    decides = "the median"

    def risk(self, sd: Array) -> Array:
        return 2 * _MEDIAN.risk(sd)

    def regret(self, gap: Array, sd: Array) -> Array:
        return 2 * _MEDIAN.regret(gap, sd)


class Linex(Loss):
    """exp(a (q - Q)) - a (q - Q) - 1. With a > 0, too high costs more than too low."""

    label = "LINEX"
    decides = "mean − a var / 2"

    def shift(self, sd: Array) -> Array:
        return -self.asymmetry * sd**2 / 2

    def risk(self, sd: Array) -> Array:
        return (self.asymmetry * sd) ** 2 / 2

    def regret(self, gap: Array, sd: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.expm1(self.asymmetry * gap) - self.asymmetry * gap


LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "absolute": Absolute,
    "pinball": Pinball,
    "linex": Linex,
}


def read_loss(loss: str, quantile: float, asymmetry: float) -> Loss:
    if number("asymmetry", asymmetry) == 0:
        raise InputError(
            "asymmetry is 0, which makes every decision free. Give a positive number if too high "
            "costs more than too low, or else a negative one."
        )
    kind = LOSSES[one_of("loss", loss, LOSSES)]
    return kind(number("quantile", quantile, 1e-6, 1 - 1e-6), float(asymmetry))
