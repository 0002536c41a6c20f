"""The likelihood as a function of the kernel's shape, on one set of points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.gp.low_rank import FIRST_POOL, factorise, first_pool, spread
from gpssm_core.gp.search import TooCostly, maximise
from gpssm_core.gp.spectrum import Fixed, Levels, Reduced, Spectrum
from gpssm_core.kernels import Polynomial, Stationary

Tunable = Stationary | Polynomial
# From the logs of a lengthscale, of one per axis or of sigma_0, to the kernel at signal sd 1.
Family = Callable[[Array], Tunable]

# The largest matrix that a scan decomposes.
SCAN_RANK = 300


class Candidate(NamedTuple):
    shape: Array  # the argument of a `Family`
    levels: Levels


def height(candidate: Candidate) -> float:
    return candidate.levels.likelihood


class ProfileLikelihood:
    """The columns of Y share X, so each shape's factorisation is kept and serves them all."""

    def __init__(self, family: Family, X: Array, Y: Array) -> None:
        self.family, self.X, self.Y = family, X, Y
        self._reduced: dict[bytes, tuple[Reduced, float] | None] = {}
        self._pivots: dict[float, list[int]] = {-np.inf: first_pool(X).tolist()}
        self._too_rough: list[Array] = []
        self._energy = (Y * Y).sum(axis=0)

    def levels(self, shape: Array, column: int, fixed: Fixed) -> Levels:
        key = shape.tobytes()
        if key not in self._reduced:
            self._reduced[key] = self._reduce(shape)
        found = self._reduced[key]
        if found is None:
            raise TooCostly
        return Spectrum.of(found[0], column, len(self.X), found[1]).best_levels(fixed)

    def peak(self, logs: Array, column: int, fixed: Fixed, give_up: float = np.inf) -> Candidate:
        log, levels = maximise(lambda t: self.levels(np.array([t]), column, fixed), logs, give_up)
        return Candidate(np.array([log]), levels)

    def pivots_near(self, shape: Array) -> Indices:
        """Those of the nearest known shape on each side: between them they nearly always do."""
        log = float(shape[0])
        below = max(known for known in self._pivots if known <= log)
        above = min((known for known in self._pivots if known >= log), default=below)
        return np.array(list({*self._pivots[below], *self._pivots[above]}))

    def too_rough(self, shape: Array) -> bool:
        """Whether K has had a high rank at lengthscales that are all as long as these."""
        return any((shape <= known).all() for known in self._too_rough)

    def _pool(self, shape: Array, max_rank: int) -> Indices:
        """Where the rank may soon pass the limit, a pool beyond that shows it in one round."""
        pool = self.pivots_near(shape)
        shortest = all(shape[0] < known for known in self._pivots if np.isfinite(known))
        if shortest and len(pool) > max(max_rank // 4, FIRST_POOL):
            return np.union1d(pool, spread(len(self.X), max_rank + FIRST_POOL // 2))
        return pool

    def _reduce(self, shape: Array) -> tuple[Reduced, float] | None:
        kernel, X, Y = self.family(shape), self.X, self.Y
        largest, small = kernel.diagonal(X).max(), len(X) <= SCAN_RANK
        if kernel.compressible and len(X) > FIRST_POOL and not self.too_rough(shape):
            max_rank = len(X) // 2 if small else SCAN_RANK
            low = factorise(kernel, X, max_rank, start=self._pool(shape, max_rank))
            if (F := low.features) is not None:
                self._pivots[float(shape[0])] = low.pivots.tolist()
                return Reduced.of_moments(F.T @ F, F.T @ Y, self._energy), largest
            self._too_rough.append(shape)
        return (Reduced(kernel(X, X), Y, np.zeros(Y.shape[1])), largest) if small else None
