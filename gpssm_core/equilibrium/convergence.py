"""Error against q, to set beside Proposition 1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import one_of
from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.given_grid import Problem
from gpssm_core.equilibrium.solve import METHODS, checked_interval, require_grid
from gpssm_core.equilibrium.verdict import distance, natural_interval, tolerance
from gpssm_core.equilibrium.wording import count_text
from gpssm_core.progress import checkpoint

# By dimension, for the automatic solver and for Algorithm 1.
_LARGEST_Q = {"auto": {1: 800, 2: 120, 3: 24}, "paper": {1: 400, 2: 24, 3: 8}}


@dataclass(frozen=True, eq=False)
class Convergence:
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
    verdict: str


def study_convergence(
    model: Dynamics, interval: ArrayLike | None = None, noise: bool = True, method: str = "auto"
) -> Convergence:
    one_of("method", method, METHODS)
    require_grid(model)
    box = None if interval is None else checked_interval(model, interval)
    n, problem = model.n_states, Problem(model, noise)
    box = natural_interval(problem.reference) if box is None else box
    if not problem.reference.has_density:
        verdict = "There is no equilibrium for a grid to converge to."
        return Convergence(box, np.empty(0), np.empty(0), None, tolerance(n), None, verdict)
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
    verdict = _verdict(sizes, error, falling, tolerance(n), order)
    if (needed := problem.needed_q(box)) > largest and error[-1] >= tolerance(n):
        verdict += f" Resolving one step takes q of about {count_text(needed)}."
    return Convergence(box, sizes, error, quadrature, tolerance(n), order, verdict)


def _verdict(q: Array, error: Array, quadrature: Array, limit: float, order: float) -> str:
    if error[-1] < limit:
        enough = q[np.flatnonzero(np.append(True, error >= limit))[-1]]
        speed = ", far faster than Proposition 1's order 2" if order > 4 else ""
        return f"The error falls below {limit:.1%} from q = {enough:.0f}{speed}."
    if quadrature[-1] < limit:
        return (
            f"The grid converges, as Proposition 1 says, but to an answer {error[-1]:.1%} off: "
            "no q makes up for the interval."
        )
    return f"Even at q = {q[-1]:.0f} the error is {min(error[-1], 1):.1%} or more."
