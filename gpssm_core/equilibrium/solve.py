"""`solve_equilibrium`: check the request, solve, and judge the grid."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.capabilities import is_learned
from gpssm_core.checks import InputError, finite_array, one_of, whole_number
from gpssm_core.dynamics import Dynamics, StateSpace, with_noise
from gpssm_core.dynamics.boxes import everywhere
from gpssm_core.dynamics.driven import is_driven
from gpssm_core.dynamics.season import Seasonal
from gpssm_core.equilibrium.automatic import MOST_GRID_STATES
from gpssm_core.equilibrium.given_grid import MOST_Q, GridTooLarge, Problem, largest_q
from gpssm_core.equilibrium.lattice import FEW_NODES
from gpssm_core.equilibrium.periodic import around_the_cycle
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.verdict import judged, natural_interval, resolving_q
from gpssm_core.tolerances import HUGE, SAME_FLOAT

METHODS = ("auto", "paper")


@public
def solve_equilibrium(
    model: Dynamics,
    interval: ArrayLike | None = None,
    q: int | None = None,
    noise: bool = True,
    method: str = "auto",
    seed: int = 0,
) -> Equilibrium:
    """The distribution that eq. 17 maps to itself.

    `interval` is one (a, b) per state, and `q` the number of equal parts per axis. Whichever is
    None is chosen to convergence. If either is given, the answer is that grid's, and says whether
    it is right. `noise=False` leaves the noise variance out of a step, as eq. 11 does.
    `method="paper"` is Algorithm 1. `seed` matters only if the answer has to be simulated.
    """
    if isinstance(model, Seasonal):
        if interval is not None or q is not None:
            raise InputError("A grid is for one moment of the cycle. Give model.at(date) with it.")
        anomalies = solve_equilibrium(model.anomalies, None, None, noise, method, seed)
        return replace(around_the_cycle(anomalies, model), model=model)
    one_of("method", method, METHODS)
    seed = whole_number("seed", seed, 0, 2**63)
    problem = Problem(with_noise(model, noise), seed)
    solved = replace(
        _solve(problem, interval, q, method),
        learned=is_learned(model),
        sensor_sd=getattr(model, "sensor_sd", None),
        model_findings=getattr(model, "findings", ()),
        model=model,
    )
    return solved.in_units(model.space, noise)


def _solve(problem: Problem, interval: ArrayLike | None, q: int | None, method: str) -> Equilibrium:
    if interval is None and q is None and method == "auto":
        return problem.reference
    space = problem.dynamics.space
    require_grid(space)
    q = None if q is None else _checked_q(q, space.n_states, method)
    box = chosen_interval(problem, interval)
    if q is not None:
        return judged(problem, problem.solve(box, q, method))
    return judged(problem, _with_automatic_q(problem, box, method), automatic_q=True)


def _with_automatic_q(problem: Problem, box: Array, method: str) -> Equilibrium:
    """On nodes that resolve a step, or on few if those are too many. The verdict says the rest."""
    if method == "auto" and len(box) == 1 and (result := problem.resolve(box)):
        return result
    try:
        return problem.solve(box, resolving_q(problem, box, method), method)
    except GridTooLarge:
        return problem.solve(box, int(FEW_NODES ** (1 / len(box))) - 1, method)


def require_grid(space: StateSpace) -> None:
    if is_driven(space):
        raise InputError(
            "The inputs are replayed, or set from their own past, and no grid can follow that. "
            "Leave interval, q and method automatic, and it is simulated."
        )
    if space.n_states > MOST_GRID_STATES:
        raise InputError(
            f"The model has {space.n_states} states, and grids stop at {MOST_GRID_STATES}. "
            "Leave interval, q and method automatic, and it is simulated."
        )


def chosen_interval(problem: Problem, interval: ArrayLike | None) -> Array:
    """(n, 2), in model coordinates. One pair serves every state.

    An end that cuts nothing off, such as 0 on a log scale, gives way to the automatic one.
    """
    if interval is None:
        return natural_interval(problem.reference)
    space, given = problem.dynamics.space, finite_array("interval", interval)
    if given.shape not in {(2,), (1, 2), (space.measured, 2), (space.n_states, 2)}:
        raise InputError(
            f"interval is {given.tolist()}. Give one (a, b) for each of {space.measured} state(s)."
        )
    low, high = np.broadcast_to(given, (max(given.size // 2, space.measured), 2)).T
    box = np.column_stack(space.limits(low, high))
    box = box if len(low) == space.n_states else box[space.originals]
    if (is_open := box == everywhere(space.n_states)).any():
        natural = natural_interval(problem.reference)
        # An open end stays clear of the given one, even where that is past all the mass.
        other, outward = box[:, ::-1], np.array([-1, 1])
        crossed = (natural - other) * outward <= 0
        box[is_open] = np.where(crossed, other + outward * np.diff(natural), natural)[is_open]
    if np.isinf(box).any():
        raise InputError(f"interval is {given.tolist()}, and the model's scale has no such values.")
    if np.abs(box).max() > HUGE:
        raise InputError(f"interval is {given.tolist()}. Keep its ends within ±1e100.")
    if (np.diff(box)[:, 0] <= 20 * SAME_FLOAT * np.abs(box).max(axis=1) + 1 / HUGE).any():
        raise InputError(f"interval is {given.tolist()}. Give each state an a clearly below its b.")
    for i in space.lags:
        if (box[i] != box[source := space.originals[i]]).any():
            raise InputError(
                f"interval is {given.tolist()}, but state {i} is a lagged copy of state {source}. "
                "Give both the same (a, b)."
            )
    return box


def _checked_q(q: object, n_states: int, method: str) -> int:
    parts = whole_number("q", q, 2, MOST_Q[n_states])
    if parts > (largest := largest_q(n_states, method)):
        raise InputError(
            f"q is {parts}, which makes {(parts + 1) ** n_states:,} nodes: too many for "
            f"Algorithm 1. Give at most {largest}, or use the automatic solver."
        )
    return parts
