"""Stationary masses on grids too large for a matrix, from products with the factored operator."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from gpssm_core.arrays import Array
from gpssm_core.equilibrium.spectrum import crossing_gap
from gpssm_core.progress import checkpoint
from gpssm_core.transfer import FactoredOperator, stationary_classes
from gpssm_core.transfer.grid import Indices

# GMRES works on this power of the operator, which keeps its basis short.
_STRIDE = 5
_TOLERANCE = 2e-7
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


def leading_vector(operator: FactoredOperator, mass: Array) -> tuple[Array, bool]:
    """The leading left eigenvector, starting from `mass`, and whether it converged."""
    budget, products = _affordable_products(operator), 0

    def stride(vector: Array) -> Array:
        nonlocal products
        for _ in range(_STRIDE):
            checkpoint("Solving for the density")
            products += 1
            pushed = operator.push(vector)
            # Putting the lost mass back, in today's shape, makes the eigenproblem linear.
            vector = pushed + mass * (vector.sum() - pushed.sum())
        return vector

    system = LinearOperator((len(mass),) * 2, lambda v: v - stride(v), dtype=float)
    while True:
        tolerance = _TOLERANCE * np.linalg.norm(mass)
        if np.linalg.norm(normalised(operator.push(mass)) - mass) < tolerance:
            return mass, True
        if budget - products < 3 * _STRIDE:
            return mass, False
        length = min(120, (budget - products) // _STRIDE)
        # While mass leaks, each round only refines the shape in which it is put back.
        relative = min(0.03, float(mass @ operator.lost))
        change = gmres(
            system,
            stride(mass) - mass,
            rtol=relative,
            atol=tolerance / 2,
            restart=length,
            maxiter=1,
        )[0]
        # Averaging over one stride removes any period that divides it.
        terms = [np.maximum(mass + change, 0)]
        for _ in range(_STRIDE - 1):
            terms.append(advance(operator, terms[-1], 1))
        mass = normalised(np.sum(terms, axis=0))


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
    budget, length = _affordable_products(operator) // len(cores), 12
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
