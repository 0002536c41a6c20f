"""Stationary masses on grids too large for a matrix, from products with the factored operator."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, eye_array
from scipy.sparse.linalg import LinearOperator, gmres, splu

from gpssm_core.arrays import Array
from gpssm_core.equilibrium.spectrum import crossing_gap
from gpssm_core.progress import checkpoint
from gpssm_core.transfer import Chain, FactoredOperator, stationary_classes
from gpssm_core.transfer.grid import Indices

_LONGEST_BASIS = 80
_MOST_CELLS = {1: 4000, 2: 4000, 3: 1200}
_TOTAL_WORK = 1.5e11
_MOST_PRODUCTS = 6000


def _affordable_products(operator: FactoredOperator) -> int:
    return int(min(_MOST_PRODUCTS, _TOTAL_WORK / (operator.work + 20 * operator.entries)))


def normalised(mass: Array) -> Array:
    """Scaled to sum to 1 along the last axis. If nothing is left, spread evenly."""
    mass = np.where(mass.sum(axis=-1, keepdims=True) > 1e-300, mass, 1.0)
    return mass / mass.sum(axis=-1, keepdims=True)


def advance(operator: FactoredOperator, mass: Array, steps: int) -> Array:
    """Eq. 17, `steps` times."""
    for step in range(steps):
        checkpoint("Spreading the density", step / steps)
        mass = normalised(operator.push(mass))
    return mass


def _coarse_inverse(chain: Chain, mass: Array) -> Callable[[Array], Array]:
    """Roughly (I - P)⁻¹, from a sparse chain between blocks of nodes.

    It takes out the slow and the rotating modes, such as those along a limit cycle.
    """
    grid, n = chain.grid, len(chain.grid.axes)
    side = int(np.ceil((len(mass) / _MOST_CELLS[n]) ** (1 / n) + 0.5))
    blocks = np.ravel_multi_index(tuple(i // side for i in grid.index), grid.shape)
    cell = np.unique(blocks, return_inverse=True)[1]
    share = mass + 1e-30
    share /= np.bincount(cell, share)[cell]
    offsets = np.sqrt(n) * np.vstack([np.eye(n), -np.eye(n)])
    targets = np.array([grid.locate(chain.mean + offset * chain.sd) for offset in offsets])
    landed = targets >= 0
    sources = np.nonzero(landed)[1]
    weights = (share * (1 - chain.lost) / np.maximum(landed.sum(axis=0), 1))[sources]
    size = cell.max() + 1
    moves = coo_array((weights, (cell[targets[landed]], cell[sources])), shape=(size, size))
    # The shift bounds the response to crossings that the coarse chain cannot see.
    factors = splu(((1 + 1e-4) * eye_array(size) - moves).tocsc())
    return lambda residual: share * factors.solve(np.bincount(cell, residual))[cell]


def leading_vector(
    operator: FactoredOperator, mass: Array, accuracy: float = 2e-7
) -> tuple[Array, bool]:
    """The leading left eigenvector by GMRES, starting from `mass`, and whether it converged.

    `accuracy` bounds the relative change that one more step would make.
    """
    budget, products = _affordable_products(operator), 0
    coarse = _coarse_inverse(operator.chain, mass)

    def step(vector: Array) -> Array:
        nonlocal products
        checkpoint("Solving for the density")
        products += 1
        pushed = operator.push(vector)
        # Putting the lost mass back, in today's shape, makes the eigenproblem linear.
        return pushed + mass * (vector.sum() - pushed.sum())

    def correction(residual: Array) -> Array:
        """(I - P)⁻¹ = I + P (I - P)⁻¹, with the coarse inverse on the right."""
        change = residual + step(coarse(residual))
        return change - mass * change.sum()

    def effect(residual: Array) -> Array:
        change = correction(residual)
        return change - step(change)

    system = LinearOperator((len(mass),) * 2, effect, dtype=float)
    while True:
        residual, tolerance = step(mass) - mass, accuracy * np.linalg.norm(mass)
        if (converged := bool(np.linalg.norm(residual) < tolerance)) or products > budget:
            return mass, converged
        # While mass leaks, each round only refines the shape in which it is put back.
        relative = min(0.03, float(mass @ operator.lost))
        found = gmres(
            system, residual, rtol=relative, atol=tolerance / 2, restart=_LONGEST_BASIS, maxiter=1
        )[0]
        mass = advance(operator, np.maximum(mass + correction(found), 0), 2)


@dataclass(frozen=True, eq=False)
class Colouring:
    """Mass split by the well whose core it visited last.

    Each row of `shapes` (K, N) sums to 1, and `rates[a, b]` is the share of row a that enters
    the core of well b in a step. No product subtracts, so even the rarest rates keep their digits.
    """

    shapes: Array
    rates: Array
    converged: bool

    @property
    def classes(self) -> Array:
        return stationary_classes(self.rates)

    @property
    def weights(self) -> Array:
        return self.classes.mean(axis=0)

    @property
    def gap(self) -> float:
        return crossing_gap(self.rates, self.weights) if len(self.classes) == 1 else 0.0


def colour_wells(operator: FactoredOperator, shapes: Array, cores: list[Indices]) -> Colouring:
    """Relax each colour within its own well. That is quick, however rare the crossings are."""
    state = Colouring(shapes, np.zeros((len(cores),) * 2), converged=False)
    budget, length = _affordable_products(operator) // (2 * len(cores)), 12
    while not state.converged and budget > 0:
        # A smooth average over the stretch cancels rotation, which plain iteration damps slowly.
        window = normalised(np.hanning(length + 2)[1:-1])
        shapes, weights = state.shapes, state.weights
        average, rates = np.zeros(shapes.shape), np.zeros(state.rates.shape)
        for share in window:
            checkpoint("Weighing the wells")
            shapes, crossings = _coloured_step(operator, shapes, cores, weights)
            average += share * shapes
            rates += share * crossings
        steady = np.abs(average - state.shapes).sum(axis=1).max() < 1e-4
        state = Colouring(average, rates, steady and np.allclose(rates, state.rates, 1e-3, 1e-290))
        budget, length = budget - length, min(int(1.5 * length), 400)
    return state


def _coloured_step(
    operator: FactoredOperator, shapes: Array, cores: list[Indices], weights: Array
) -> tuple[Array, Array]:
    shapes = np.array([operator.push(shape) for shape in shapes])
    rates = np.column_stack([shapes[:, core].sum(axis=1) for core in cores])
    np.fill_diagonal(rates, 0.0)
    for well, core in enumerate(cores):
        arrivals = np.where(np.arange(len(cores)) == well, 0, weights) @ shapes[:, core]
        # In equilibrium a colour gains what it loses.
        own = shapes[well, core] + rates[well].sum() * normalised(arrivals)
        shapes[:, core] = 0.0
        shapes[well, core] = own
    return normalised(shapes), rates
