"""The true state at each row of a log, given all of its readings."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gpssm_core.arrays import Array, Mask
from gpssm_core.checks import InputError
from gpssm_core.data.result import Series
from gpssm_core.dynamics.scales import Scale
from gpssm_core.propagation.tube import TWO_SIGMA
from gpssm_core.shown import Shown


@dataclass(frozen=True, eq=False)
class Smoothed(Shown):
    """`readings` has NaN where one is missing, and `spikes` marks those that were set aside.

    `centre` and `spread`, (rows, columns) each, are the state's mean and sd on each column's scale.
    """

    readings: Series
    spikes: Mask
    scales: tuple[Scale, ...]
    centre: Array
    spread: Array

    @property
    def state(self) -> Array:
        """The median, in the data's units."""
        return self.quantile(0.5)

    def quantile(self, level: float) -> Array:
        if not 0 < level < 1:
            raise InputError(f"level is {level!r}. Give a probability between 0 and 1.")
        pairs = zip(self.scales, (self.centre + ndtri(level) * self.spread).T, strict=True)
        return np.column_stack([scale.to_data(z) for scale, z in pairs])

    def band(self, probability: float = TWO_SIGMA) -> tuple[Array, Array]:
        """The lower and upper edges of the central band."""
        return self.quantile((1 - probability) / 2), self.quantile((1 + probability) / 2)
