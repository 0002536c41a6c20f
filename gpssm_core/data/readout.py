"""One state of an equilibrium, read in the data's own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.data.scales import SCALES, Scale
from gpssm_core.equilibrium import Equilibrium

# Stands in for an open side, since the distribution function takes finite points only.
_FAR_BELOW = -1e150


@dataclass(frozen=True, eq=False)
class Readout:
    """Quantiles and probabilities carry over a scale exactly. Moments are integrated afresh."""

    equilibrium: Equilibrium
    state: int = 0
    scale: Scale = SCALES["linear"]

    @cached_property
    def _moments(self) -> tuple[float, float]:
        found, i = self.equilibrium, self.state
        if self.scale.name == "linear" or not found.has_density:
            return float(found.mean[i]), float(found.sd[i])
        z, density = found.marginal(i)
        x, weights = self.scale.to_data(z), density * np.gradient(z)
        mean = np.average(x, weights=weights)
        return float(mean), float(np.sqrt(np.average((x - mean) ** 2, weights=weights)))

    @property
    def mean(self) -> float:
        return self._moments[0]

    @property
    def sd(self) -> float:
        return self._moments[1]

    def quantiles(self, levels: ArrayLike) -> Array:
        return self.scale.to_data(self.equilibrium.quantiles(levels)[:, self.state])

    def curve(self) -> tuple[Array, Array]:
        """(x, density), on points that resolve every peak."""
        return self.scale.density_to_data(*self.equilibrium.marginal(self.state))

    def cell_masses(self, edges: ArrayLike) -> Array:
        """The probability between each edge and the next."""
        z = np.maximum(self.scale.limit_to_model(edges), _FAR_BELOW)
        return np.diff(self.equilibrium.cdf(z, self.state))

    def box(self, lower: float = -np.inf, upper: float = np.inf) -> tuple[Array, Array]:
        """Limits on this state alone, as a box in model coordinates."""
        box = np.outer([-np.inf, np.inf], np.ones(self.equilibrium.n_states))
        box[:, self.state] = self.scale.limit_to_model([lower, upper])
        return box[0], box[1]

    def probability(self, lower: float = -np.inf, upper: float = np.inf) -> float:
        return self.equilibrium.probability(*self.box(lower, upper))
