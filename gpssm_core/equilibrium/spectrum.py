"""The spectral gap: one minus the modulus of the second eigenvalue."""

from collections.abc import Callable

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.progress import checkpoint
from gpssm_core.tolerances import SAME_FLOAT, TINY
from gpssm_core.transfer import AbsorbingChain, Chain, FactoredOperator

# Below this, a gap found from an eigenvalue near 1 has lost most of its digits.
SMALLEST_PLAIN_GAP = 1e-8
_LONGEST_BASIS = 320
_MOST_BASIS_ENTRIES = 3e7
# Errors as a share of the gap: of the power method, and of Arnoldi's early on and late.
_POWER_ERROR, _EARLY_ERROR, _LATE_ERROR = 1e-6, 1e-4, 0.3
# Unless more than this cancels, one pass of Gram-Schmidt leaves a vector orthogonal enough.
_LITTLE_CANCELLED = 0.1


def crossing_gap(matrix: Array, mass: Array) -> float:
    """The gap of a chain with rare crossings, however small.

    It is one over the largest eigenvalue of the deviation matrix, the sum of Pᵏ - 1π over k.
    That matrix comes from the time to reach the heaviest node, which needs no subtraction.
    """
    home = mass.argmax()
    rest = np.delete(np.arange(len(mass)), home)
    absorbing = AbsorbingChain(matrix[np.ix_(rest, rest)], matrix[rest, home])
    if len(absorbing.trapped):
        return 0.0
    disturbance, time = np.full(len(rest), 1 / len(rest)), np.inf
    for _ in range(200):
        with np.errstate(over="ignore", invalid="ignore"):
            visits = absorbing.occupation(disturbance)
        if not np.abs(visits).max() < 1 / TINY:
            return 0.0
        disturbance = visits - visits.sum() * mass[rest]
        previous, time = time, np.abs(disturbance).sum()
        disturbance /= time
        if abs(time - previous) < _POWER_ERROR * time:
            break
    return float(1 / time)


def plain_gap(chain: Chain, mass: Array) -> float | None:
    """By Arnoldi's method, on disturbances relative to the root of `mass`. None if it fails."""
    push = FactoredOperator(chain).push
    # Quasi-stationary masses decay at this rate, and disturbances are measured against it.
    survival = push(mass).sum()
    root = np.sqrt(mass + 1e-14 * mass.max())

    def step(vector: Array) -> Array:
        pushed = push(vector * root) / survival
        return (pushed - pushed.sum() * mass) / root

    nodes = chain.grid.nodes - chain.grid.nodes[mass.argmax()]
    slope = (nodes / np.sqrt(mass @ nodes**2 + TINY)).sum(axis=1).clip(-30, 30)
    disturbance = mass * (slope + 0.3 * np.cos(slope + 1))
    modulus = _largest_modulus(step, (disturbance - disturbance.sum() * mass) / root)
    return None if modulus is None else max(0.0, 1 - modulus)


def _largest_modulus(step: Callable[[Array], Array], start: Array) -> float | None:
    # ARPACK's restarts stall on a limit cycle, whose eigenvalues crowd the unit circle.
    length = int(min(_LONGEST_BASIS, len(start), _MOST_BASIS_ENTRIES / len(start)))
    basis, hessenberg = np.empty((length + 1, len(start))), np.zeros((length + 1, length))
    if not start.any():
        return None
    basis[0] = start / np.linalg.norm(start)
    for k in range(1, length + 1):
        checkpoint("Finding the spectral gap", k / length)
        vector = step(basis[k - 1])
        for _ in range(2):
            overlap = basis[:k] @ vector
            vector -= overlap @ basis[:k]
            hessenberg[:k, k - 1] += overlap
            hessenberg[k, k - 1] = size = np.linalg.norm(vector)
            if size > _LITTLE_CANCELLED * np.linalg.norm(overlap):
                break
        if size < SAME_FLOAT or k == length or k % (12 if k < 60 else 40) == 0:
            values, vectors = np.linalg.eig(hessenberg[:k, :k])
            top = np.abs(values).argmax()
            modulus, residual = abs(values[top]), size * abs(vectors[-1, top])
            error = _LATE_ERROR if k >= min(length, 120) else _EARLY_ERROR
            if residual < max(error * (1 - modulus), 10 * SAME_FLOAT):
                return float(modulus)
        basis[k] = vector / size
    return None
