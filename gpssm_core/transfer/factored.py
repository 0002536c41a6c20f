"""A chain's transition operator on a large grid, without its N x N matrix.

A Gaussian with a diagonal covariance factors by axis: in 2-D, one product is Aᵀ diag(u) B.
Steps that land close together share a tile, whose factors span only the nodes within reach.
Correlated steps do not factor, so their tiles are smaller and are stored whole.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.progress import checkpoint
from gpssm_core.tolerances import ROUND_OFF_TAIL
from gpssm_core.transfer.chain import Chain, Window

# Nodes along a tile's side, by dimension: BLAS wants large tiles, and few wasted zeros small ones.
_TILE_SIDE = {1: 128, 2: 16, 3: 8}
# A tile that is stored whole keeps its zeros too, which in 3-D soon outweigh a call's overhead.
_FINER_IF_WHOLE = {1: 1, 2: 2, 3: 8}
# A lagged copy lands on one node, so all else along its side of a tile is zeros.
_COPY_SIDE = 4


@dataclass(frozen=True)
class _Tile:
    rows: slice
    window: Window
    shape: tuple[int, ...]
    first: Array
    others: Array


class FactoredOperator:
    """Products with the transition matrix P of `chain`, dropping steps beyond `reach` sds.

    `work` (multiplications a product) and `entries` (floats stored) are known before
    anything large is allocated.
    """

    def __init__(self, chain: Chain, reach: float = ROUND_OFF_TAIL) -> None:
        self.chain = chain
        self._order, self._bounds, self._low, self._high = _plan_tiles(chain, reach)
        counts, sides = np.diff(self._bounds), (self._high - self._low).astype(float)
        self.work = float(counts @ sides.prod(axis=1))
        factored = float(counts @ (sides[:, 0] + sides[:, 1:].prod(axis=1)))
        self.entries = factored if chain.step.correlation is None else self.work

    @cached_property
    def _tiles(self) -> list[_Tile]:
        tiles = []
        for t, (low, high) in enumerate(zip(self._low.tolist(), self._high.tolist(), strict=True)):
            checkpoint("Building the transition operator", t / len(self._low))
            rows = slice(self._bounds[t], self._bounds[t + 1])
            window = tuple(map(slice, low, high))
            first, *rest = self.chain.factors(self._order[rows], window)
            others = rest[0] if rest else np.ones((len(first), 1))
            for factor in rest[1:]:
                others = (others[:, :, None] * factor[:, None, :]).reshape(len(factor), -1)
            shape = tuple(part.stop - part.start for part in window)
            tiles.append(_Tile(rows, window, shape, first.T.copy(), others))
        return tiles

    def land(self, mass: Array) -> Array:
        """Where `mass` (k,) is after one step, on the whole product of axes."""
        landed = np.zeros(self.chain.grid.shape)
        mass = self.chain.step.share_out(mass)[self._order]
        for tile in self._tiles:
            part = landed[tile.window]
            part += np.dot(tile.first * mass[tile.rows], tile.others).reshape(tile.shape)
        return landed

    def push(self, mass: Array) -> Array:
        """mass @ P: eq. 17, on the active nodes."""
        return self.land(mass).ravel()[self.chain.grid.active]

    def pull(self, values: Array) -> Array:
        """P @ values: their expectation after one step, counting 0 off the active nodes."""
        return self._expect(self.chain.grid.spread(values))

    @cached_property
    def lost(self) -> Array:
        """(k,): the probability of landing outside the segments or on a node that is not in use."""
        grid = self.chain.grid
        return self.chain.lost + self._expect(grid.spread(np.zeros(len(grid.active)), fill=1.0))

    def _expect(self, field: Array) -> Array:
        expected = np.zeros(len(self._order))
        for tile in self._tiles:
            partial = field[tile.window].reshape(len(tile.first), -1) @ tile.others.T
            expected[self._order[tile.rows]] = np.einsum("ij,ij->j", tile.first, partial)
        return self.chain.step.mix(expected.reshape(-1, len(self.chain)))


def _plan_tiles(chain: Chain, reach: float) -> tuple[Indices, Indices, Indices, Indices]:
    """The rows in tile order, where each tile starts, and each tile's first and last nodes."""

    def positions(offset: float) -> Indices:
        points = chain.step.components.mean + offset * chain.step.components.sd
        return np.column_stack([a.nearest(points[:, i]) for i, a in enumerate(chain.grid.axes)])

    low, high = positions(-reach), positions(reach) + 1
    side = _TILE_SIDE[len(chain.grid.axes)]
    finer = 1 if chain.step.correlation is None else _FINER_IF_WHOLE[len(chain.grid.axes)]
    # Wide steps get large tiles of their own, and do not widen their narrow neighbours' windows.
    level = np.log2(np.maximum((high - low).max(axis=1) / side, 1)).astype(np.intp)
    sides = np.outer(np.maximum((side << level) // finer, 2), np.ones(low.shape[1], dtype=np.intp))
    copies = list(chain.lags)
    sides[:, copies] = sides[:, copies].clip(max=_COPY_SIDE)
    cells = positions(0.0) // sides
    key = np.ravel_multi_index(tuple(cells.T), chain.grid.shape) * 32 + level
    order = np.argsort(key, kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    return (
        order,
        np.append(starts, len(order)),
        np.minimum.reduceat(low[order], starts),
        np.maximum.reduceat(high[order], starts),
    )
