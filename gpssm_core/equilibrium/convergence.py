"""Error against q, to set beside Proposition 1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import one_of
from gpssm_core.dynamics import Dynamics, with_noise
from gpssm_core.equilibrium.given_grid import Problem
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.solve import METHODS, chosen_interval, require_grid
from gpssm_core.equilibrium.verdict import distance, tolerance
from gpssm_core.findings import Finding, Verdict
from gpssm_core.findings import checks as say
from gpssm_core.progress import checkpoint

# By dimension, for the automatic solver and for Algorithm 1.
_LARGEST_Q = {"auto": {1: 800, 2: 120, 3: 24}, "paper": {1: 400, 2: 24, 3: 8}}


@dataclass(frozen=True, eq=False)
class Convergence(Verdict):
    """Errors of the even grids `q` on `interval`; each is measured like `Equilibrium.error`.

    `error` is against the whole space. `quadrature_error` is Proposition 1's, against the exact
    solution on the same interval; it is None above one state. `order` is the steepest measured
    slope of error against q, on log axes.
    """

    interval: Array
    q: Array
    error: Array
    quadrature_error: Array | None
    tolerance: float
    order: float | None
    findings: tuple[Finding, ...]


@public
def study_convergence(
    model: Dynamics,
    interval: ArrayLike | None = None,
    noise: bool = True,
    method: str = "auto",
    *,
    reference: Equilibrium | None = None,
) -> Convergence:
    """`reference` is the model's automatic equilibrium, if that has been solved already."""
    one_of("method", method, METHODS)
    problem, space = Problem(with_noise(model, noise), known=reference), model.space
    require_grid(space)
    box, n = chosen_interval(problem, interval), space.n_states
    shown = space.shown(box.T).T
    if not problem.reference.has_density:
        why = say.nothing_to_converge_to()
        return Convergence(shown, np.empty(0), np.empty(0), None, tolerance(n), None, (why,))
    largest = min(_LARGEST_Q[method][n], max(12 * problem.needed_q(box), 200))
    sizes = np.unique(np.geomspace(8 if n < 3 else 4, largest, 14 if n == 1 else 7).round())
    results = []
    for q in sizes:
        checkpoint("Trying finer grids", (q / largest) ** 2)
        results.append(problem.solve(box, int(q), method))
    error = np.array([distance(result, problem.reference) for result in results])
    exact = problem.resolve(box) if n == 1 else None
    quadrature = None if exact is None else np.array([distance(r, exact) for r in results])
    falling = np.maximum(error if quadrature is None else quadrature, 1e-12)
    order = float((np.log(falling[:-2] / falling[2:]) / np.log(sizes[2:] / sizes[:-2])).max())
    findings = [_finding(sizes, error, falling, tolerance(n), order)]
    if (needed := problem.needed_q(box)) > largest and error[-1] >= tolerance(n):
        findings.append(say.needs_q(needed))
    return Convergence(shown, sizes, error, quadrature, tolerance(n), order, tuple(findings))


def _finding(q: Array, error: Array, quadrature: Array, limit: float, order: float) -> Finding:
    if error[-1] < limit:
        enough = q[np.flatnonzero(np.append(True, error >= limit))[-1]]
        return say.converges_from(enough, limit, order)
    if quadrature[-1] < limit:
        return say.converges_elsewhere(error[-1])
    return say.never_converges(q[-1], error[-1])
