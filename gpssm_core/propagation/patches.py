"""Predictions for a cloud of nearby states, from a polynomial fitted around the cloud.

Thousands of paths in a narrow tube ask the GP nearly the same question. A Chebyshev interpolant
through a few dozen answers serves them all, for as long as they stay in its box. It is used only
where its highest terms show it to be accurate; elsewhere the GP answers for itself.
"""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from gpssm_core.arrays import Array
from gpssm_core.capabilities import GaussianProcesses, has_gps
from gpssm_core.dynamics import Dynamics, NoisyMap
from gpssm_core.gp.chebyshev import Series
from gpssm_core.propagation.lengthscale import shortest_lengthscale

# The terms of the highest third of the degrees together, as a share of the one-step sd or variance.
TOLERANCE = 2e-4
# The share of that error which dropping the smallest terms may add.
_DROPPED = 0.01
_SIZES = (6, 8, 11, 16, 24, 36)
# The box is this much wider than the cloud, so that it lasts a few steps.
_ROOM = 1.6
# Steps to wait after no patch was good enough.
_REST = 6


def patched(model: Dynamics, samples: int) -> Dynamics:
    """`model`, made quicker for one run of that many paths."""
    lengthscale = shortest_lengthscale(model)
    if lengthscale is None or not has_gps(model):
        return model
    n, basis = model.space.n_states, sum(len(gp.basis) for gp in model.learned.values())
    sizes = [size for size in _SIZES if 3 * size**n <= samples and size * n < basis]
    return _Patched(model, lengthscale, sizes) if sizes else model


class _Patched(NoisyMap):
    """Dynamics that remember their last patch, and so belong to one run."""

    def __init__(self, model: GaussianProcesses, lengthscale: Array, sizes: list[int]) -> None:
        self.model, self.space, self.noise = model, model.space, model.noise
        self._lengthscale, self._sizes = lengthscale, sizes
        self._patch: Series | None = None
        self._first_size, self._resting = 0, 0

    def moments_at(self, x: Array) -> tuple[Array, Array]:
        columns = x.T.copy()
        lowest, highest, patch = columns.min(axis=1), columns.max(axis=1), self._patch
        if patch is None or not patch.covers(np.array([lowest, highest])).all():
            self._patch = patch = self._next_patch(lowest, highest)
        if patch is None:
            return self.model.moments_at(x)
        values = patch(columns.T)
        mean, variance = values[: self.space.n_states], values[self.space.n_states :]
        for i, source in self.space.lags.items():
            mean[i] = columns[source]
        return mean.T, np.maximum(variance, 0, out=variance).T

    def _next_patch(self, lowest: Array, highest: Array) -> Series | None:
        if self._resting:
            self._resting -= 1
            return None
        half_width = _ROOM * (highest - lowest) / 2 + 1e-3 * self.space.widths
        # Nodes further apart than a lengthscale could miss a bump and still look converged.
        fewest = max(self._first_size, 4 * (half_width / self._lengthscale).max())
        for size in self._sizes:
            if size >= fewest and (patch := self._fit((lowest + highest) / 2, half_width, size)):
                self._first_size = size
                return patch
        self._first_size, self._resting = 0, _REST
        return None

    def _fit(self, centre: Array, half_width: Array, size: int) -> Series | None:
        n = self.space.n_states
        nodes, transform, highest_terms = _chebyshev(size, n)
        mean, variance = self.model.moments_at(centre + half_width * nodes)
        coefficients = np.hstack([mean, variance])
        for _ in range(n):
            coefficients = coefficients.reshape(size, -1).T @ transform.T
        least = variance.min(axis=0) + self.noise.sd**2
        allowed = TOLERANCE * np.stack([np.sqrt(least), least])
        tail = (np.abs(coefficients).reshape(2 * n, -1) @ highest_terms).reshape(2, n)
        allowed[:, list(self.space.lags)] = np.inf
        if not (tail <= allowed).all():
            return None
        every = coefficients.reshape(-1, *[size] * n)
        return Series.of(centre, half_width, every, _DROPPED * allowed.ravel())


@cache
def _chebyshev(size: int, n: int) -> tuple[Array, Array, Array]:
    """The grid of nodes, one axis's map from values to coefficients, and the highest terms."""
    line, index = chebpts1(size), np.indices([size] * n).reshape(n, -1).T
    transform = np.linalg.inv(chebvander(line, size - 1)).astype(float)
    return line[index], transform, index.max(axis=1) >= size - size // 3
