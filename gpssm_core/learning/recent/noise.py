"""The recent map's noise: a spread that depends on the state, times one shape for all states.

The spread is fitted first, so that it matches the misses' variance. No search checks this map, and
its misses may pile up in a peak that a joint fit would serve at the cost of the tails.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.mixture import Index, Mixture
from gpssm_core.estimation.noise_choice import NoiseChoice, about_zero
from gpssm_core.estimation.noise_fit import NoiseFit, Residuals


@dataclass(frozen=True, eq=False)
class Noise:
    uneven: Mixture
    shape: NoiseFit

    @classmethod
    def of(cls, Z: Array, misses: Array, indices: Sequence[Index], asked: str) -> "Noise":
        uneven = NoiseChoice(Residuals(Z, misses), indices, asked).spread_alone().law
        even = Residuals(Z, misses / uneven.spread_and_weights(Z)[0].T)
        return cls(uneven, about_zero(NoiseChoice(even, (), asked).choose().fit, even))

    def spread(self, Z: Array) -> Array:
        return self.uneven.spread_and_weights(Z)[0].T

    def shocks(self, Z: Array, rng: np.random.Generator) -> Array:
        spread, uniform = self.spread(Z), rng.random(len(Z))
        return spread * self.shape.shocks(Z, uniform, rng.standard_normal(spread.shape))
