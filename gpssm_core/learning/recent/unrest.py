"""Spells of large and of small misses, which the noise law does not explain."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d
from scipy.special import softmax

from gpssm_core.arrays import Array
from gpssm_core.tolerances import TINY

# Each miss counts FADING of the next, and none as more than LARGEST usual ones.
FADING, LARGEST = 0.95, 6.0
# Older rows have faded to nothing.
LATEST_ROWS = 100
SHARES = np.linspace(0, 0.8, 9)


@dataclass(frozen=True, eq=False)
class Unrest:
    """For each column, the noise goes a `share` of the way from its `usual` size to its latest."""

    usual: Array
    share: Array

    @classmethod
    def of(cls, sizes: Array) -> "Unrest":
        """From the misses' sizes, (rows, columns). The share is the mean of its posterior."""
        usual = sizes.mean(axis=0) + TINY
        scales = 1 + SHARES[:, None, None] * _excess(sizes[:-1] / usual)
        # Laplace's likelihood, which a wild miss does not rule.
        nats = np.log((sizes[1:] / scales).mean(axis=1) + TINY) + np.log(scales).mean(axis=1)
        return cls(usual, SHARES @ softmax(-len(sizes) * nats, axis=0))

    def factors(self, sizes: Array, steps: int) -> Array:
        """On the noise of the coming steps, (steps, k, columns), after sizes (k, rows, columns)."""
        lasting = (FADING + self.share * (1 - FADING)) ** np.arange(steps)[:, None, None]
        return 1 + self.share * lasting * _excess(sizes / self.usual)[:, -1]


def _excess(ratios: Array) -> Array:
    """Up to each row, how far the latest sizes exceed the usual. NaN counts as usual."""
    weights = (1 - FADING) * FADING ** np.arange(LATEST_ROWS)
    excess = np.nan_to_num(ratios.clip(0, LARGEST) - 1)
    return convolve1d(excess, weights, axis=-2, mode="constant", origin=-(LATEST_ROWS // 2))
