"""A hidden push on one column's steps: a Gaussian process in time, and its Kalman filter.

Its covariance at a distance of τ rows is Σ variance · exp(-τ / memory) · cos(2π frequency τ). Each
term is a point in the plane that turns and fades, so a few numbers hold all of the past. Rows are
filtered in blocks, each by one Cholesky factor. Variances are in units of the noise's.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import toeplitz

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import cholesky, invert_lower

BLOCK = 64
# The noise variance of a row that says nothing.
UNSEEN = 1e12


class Term(NamedTuple):
    variance: float
    frequency: float
    memory: float


class Belief(NamedTuple):
    """The terms' state at the last row: N(`mean`, I - `known`), with a mean for each series."""

    mean: Array
    known: Array


@dataclass(frozen=True, eq=False)
class Block:
    """The coming rows of push + noise are `expected` + `root` @ shocks, with independent shocks."""

    expected: Array
    root: Array
    whitening: Array
    _gain: Array
    _unseen: Belief

    def belief_after(self, shocks: Array) -> Belief:
        mean, known = self._unseen
        return Belief(mean + self._gain @ shocks, known + self._gain @ self._gain.T)


@dataclass(frozen=True, eq=False)
class Push:
    terms: tuple[Term, ...] = ()

    @cached_property
    def _turns(self) -> Array:
        """What 0 to BLOCK rows make of each term's point, as a complex factor."""
        rates = np.array([2j * np.pi * one.frequency - 1 / one.memory for one in self.terms])
        return np.exp(np.outer(np.arange(BLOCK + 1), rates))

    @cached_property
    def _reach(self) -> tuple[Array, Array, Array]:
        """The covariance of the push with an earlier state, with a later one, and with itself."""
        sds = np.sqrt([one.variance for one in self.terms])
        along, across = (self._turns * sds).real, (self._turns * sds).imag
        return np.hstack([along, -across]), np.hstack([along, across]), toeplitz(along @ sds)

    def block(self, belief: Belief, noise: Array) -> Block:
        """For up to BLOCK rows, with these noise variances."""
        rows, (earlier, later, own) = len(noise), self._reach
        along, across = np.diag(self._turns[rows].real), np.diag(self._turns[rows].imag)
        turn = np.vstack([np.hstack([along, -across]), np.hstack([across, along])])
        reach = earlier[1 : rows + 1]
        explained = reach @ belief.known
        root = cholesky(own[:rows, :rows] - explained @ reach.T + np.diag(noise))
        whitening = invert_lower(root)
        gain = whitening @ (later[:rows][::-1] - explained @ turn.T)
        unseen = Belief(turn @ belief.mean, turn @ belief.known @ turn.T)
        return Block(reach @ belief.mean, root, whitening, gain.T, unseen)

    def filtered(self, series: Array, noise: Array) -> tuple[Array, Array, Belief]:
        """The shocks of each column of `series`, the sd of each row given those before it, and
        the belief at the end."""
        size, shocks, sds = 2 * len(self.terms), [], []
        belief = Belief(np.zeros((size, series.shape[1])), np.zeros((size, size)))
        for first in range(0, len(series), BLOCK):
            block = self.block(belief, noise[first : first + BLOCK])
            shocks.append(block.whitening @ (series[first : first + BLOCK] - block.expected))
            sds.append(block.root.diagonal())
            belief = block.belief_after(shocks[-1])
        return np.vstack(shocks), np.concatenate(sds), belief
