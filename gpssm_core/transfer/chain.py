"""Nyström's method: one step of the dynamics, from any states onto a grid's nodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics, transition
from gpssm_core.progress import checkpoint
from gpssm_core.simulation import ESCAPE
from gpssm_core.transfer.grid import Axis, Grid, Indices

# exp(-690) is about 1e-300: the rarest step that is kept.
_DEEPEST_EXPONENT = -690.0
_NARROWEST_SD = 1e-140
_ENTRIES_IN_CACHE = 2**15
_STATES_AT_ONCE = 2**14


def step_moments(dynamics: Dynamics, x: Array, noise: bool) -> tuple[Array, Array]:
    """Next-state means and sds, (k, n) each. A step that overflows or is undefined escapes."""
    mean, sd = np.empty(x.shape), np.empty(x.shape)
    with np.errstate(all="ignore"):
        for start in range(0, len(x), _STATES_AT_ONCE):
            checkpoint("Evaluating the model", start / len(x))
            rows = slice(start, start + _STATES_AT_ONCE)
            mean[rows], variance = transition(dynamics, x[rows], noise)
            sd[rows] = np.sqrt(variance)
    gone = ~((np.abs(mean) < ESCAPE) & (sd < ESCAPE))
    mean[gone], sd[gone] = ESCAPE, 1.0
    return mean, np.maximum(sd, _NARROWEST_SD)


def normal_mass(lower: Array, upper: Array) -> Array:
    """P(lower < Z < upper), taken in the nearer tail so that tiny values keep their digits."""
    flip = lower > 0
    return ndtr(np.where(flip, -lower, upper)) - ndtr(np.where(flip, -upper, lower))


@dataclass(frozen=True, eq=False)
class Chain:
    """Steps N(mean, diag sd²), one for each row, landing on `grid`.

    Each step puts on the grid exactly the probability that lies within the grid's segments,
    shared among the nodes in proportion to weight times density.
    """

    grid: Grid
    mean: Array
    sd: Array
    shifts: Mapping[int, int]

    @cached_property
    def _inside_and_outside(self) -> Array:
        """(2, n, k). Neither is found by subtracting the other from 1."""
        shares = np.empty((2, *self.mean.T.shape))
        for i, axis in enumerate(self.grid.axes):
            cuts = np.concatenate([[-np.inf], axis.segments.ravel(), [np.inf]])
            if i in self.shifts:
                start, end = axis.segments.T[:, :, None]
                inside = ((start <= self.mean[:, i]) & (self.mean[:, i] <= end)).any(axis=0)
                shares[:, i] = inside, ~inside
            else:
                z = (cuts[:, None] - self.mean[:, i]) / self.sd[:, i]
                pieces = normal_mass(z[:-1], z[1:])
                shares[:, i] = pieces[1::2].sum(axis=0), pieces[::2].sum(axis=0)
        return shares

    @property
    def lost(self) -> Array:
        """(k,): the probability that each step ends outside the grid's segments."""
        inside, outside = self._inside_and_outside
        lost = outside[0]
        for i in range(1, len(inside)):
            lost = outside[i] + inside[i] * lost
        return lost

    def factor(self, i: int, rows: Indices | slice, window: slice = slice(None)) -> Array:
        """The chance that state i lands on each node of its axis in `window`, for `rows`."""
        axis, mean = self.grid.axes[i], self.mean[rows, i]
        inside = self._inside_and_outside[0, i, rows]
        if i in self.shifts:
            positions = np.arange(len(axis.nodes))[window]
            return (axis.nearest(mean)[:, None] == positions) * inside[:, None]
        return _gaussian_rows(axis, window, mean, self.sd[rows, i], inside)

    def matrix(self) -> Array:
        """(k, N): entry [j, l] is the probability of stepping from row j to node l."""
        if len(self.grid.axes) == 1 and len(self.grid.active) == self.grid.shape[0]:
            return self.factor(0, slice(None))
        product = np.ones((len(self.mean), len(self.grid.active)))
        for i, index in enumerate(self.grid.index):
            product *= self.factor(i, slice(None))[:, index]
        return product


def _gaussian_rows(axis: Axis, window: slice, mean: Array, sd: Array, totals: Array) -> Array:
    nodes, weights = axis.nodes[window], axis.weights[window]
    # Steps far off the axis carry nothing; clipping them keeps the squares finite.
    mean = np.clip(mean, nodes[0] - 40 * sd, nodes[-1] + 40 * sd)
    scale = np.sqrt(0.5) / np.maximum(sd, 1e-100 * weights.max())
    # Measured from the nearest node, a step much narrower than the spacing cannot vanish.
    nearest = ((axis.nodes[axis.nearest(mean)] - mean) * scale) ** 2
    result = np.empty((len(mean), len(nodes)))
    count = max(1, _ENTRIES_IN_CACHE // len(nodes))
    for start in range(0, len(mean), count):
        rows = slice(start, start + count)
        block = np.subtract(nodes, mean[rows, None], out=result[rows])
        block *= scale[rows, None]
        np.subtract(nearest[rows, None], np.square(block, out=block), out=block)
        kept = block > _DEEPEST_EXPONENT
        np.exp(np.maximum(block, _DEEPEST_EXPONENT, out=block), out=block)
        block *= kept
        block *= weights / weights.max()
        block *= (totals[rows] / np.maximum(block.sum(axis=1), 1e-300))[:, None]
    return result


def discretise(dynamics: Dynamics, grid: Grid, noise: bool, starts: Array | None = None) -> Chain:
    """The chain on `grid`; or, given `starts` (k, n), one step from those states onto it.

    A lagged state is copied exactly, so its axis should have the nodes of the state it copies.
    """
    x = grid.nodes if starts is None else starts
    mean, sd = step_moments(dynamics, x, noise)
    return Chain(grid, mean, sd, dict(dynamics.shifts))
