"""Exit, hitting and return times, and the chance of leaving a box within some steps."""

from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, one_of, random_generator, state_vector, whole_number
from gpssm_core.dynamics import Dynamics
from gpssm_core.simulation import MAX_STEPS
from gpssm_core.stability.integral import solve_passage
from gpssm_core.stability.passage import TOO_RARE, UNSEEN_WELL, Passage
from gpssm_core.stability.regions import Ball, Box, Event
from gpssm_core.stability.splitting import simulate_passage

# Simulation can add nothing to a lower limit that is this long.
_BEYOND_SIMULATION = 1e12


def exit_time(
    model: Dynamics, x0: ArrayLike, lower: ArrayLike, upper: ArrayLike, noise: bool = True
) -> float:
    """Expected steps until the state first leaves the box. Sides may be inf.

    It is inf only if the state may never leave. A time that cannot be computed raises InputError,
    with a lower limit. `first_exit` returns that limit instead, and gives the error bar too.
    """
    passage = first_exit(model, x0, lower, upper, noise=noise)
    return _mean_steps(passage, "Narrow the limits, or call first_exit")


def exit_probability(
    model: Dynamics,
    x0: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    steps: int,
    noise: bool = True,
) -> float:
    """The chance that the state is outside the box at least once within `steps` steps."""
    return float(first_exit(model, x0, lower, upper, steps, noise).probability[-1])


def hitting_time(model: Dynamics, x0: ArrayLike, target: Box | Ball, noise: bool = True) -> float:
    """Expected first k >= 1 with x_k in `target`. From a start inside, it is the return time."""
    passage = first_hit(model, x0, target, noise=noise)
    return _mean_steps(passage, "Widen the target, or call first_hit")


def _mean_steps(passage: Passage, remedy: str) -> float:
    if passage.out_of_reach:
        raise InputError(
            f"The mean time is too long to compute: it is more than {passage.at_least:.2g} steps. "
            f"{remedy}, which returns that lower limit."
        )
    # A bare number cannot carry this warning.
    if passage.note == UNSEEN_WELL:
        raise InputError(
            f"The mean time is {passage.steps:.2g} steps or more. {UNSEEN_WELL} "
            f"{remedy}, which returns that figure."
        )
    return passage.steps


def first_exit(
    model: Dynamics,
    x0: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    steps: int = 0,
    noise: bool = True,
    *,
    method: str = "auto",
    seed: int = 0,
    time_step: float = 1.0,
) -> Passage:
    """The exit time with its error, and the chance of leaving within 0, 1, ... `steps` steps.

    `method="auto"` solves the integral equation where a grid is affordable, and else simulates.
    """
    start = state_vector("x0", x0, model.n_states)
    box = Box(lower, upper).for_states(model.n_states)
    for i in np.flatnonzero((start < box.lower) | (start > box.upper)):
        raise InputError(
            f"x0 is outside the box: state {i + 1} starts at {start[i]:g}, and its limits are "
            f"{box.lower[i]:g} to {box.upper[i]:g}. Move the start inside, or widen the limits."
        )
    return _passage(model, start, Event(box, leaving=True), steps, noise, method, seed, time_step)


def first_hit(
    model: Dynamics,
    x0: ArrayLike,
    target: Box | Ball,
    steps: int = 0,
    noise: bool = True,
    *,
    method: str = "auto",
    seed: int = 0,
    time_step: float = 1.0,
) -> Passage:
    """As `first_exit`, for reaching or returning to a `Box` or a recurrent set."""
    start = state_vector("x0", x0, model.n_states)
    event = Event(_checked_target(target, model.n_states), leaving=False)
    return _passage(model, start, event, steps, noise, method, seed, time_step)


def _checked_target(target: object, n: int) -> Box | Ball:
    if isinstance(target, Box):
        return target.for_states(n)
    if not isinstance(target, Ball):
        raise InputError(
            f"target is {target!r:.60}. Give a Box, or a Ball such as a recurrent set."
        )
    centre, radius = state_vector("centre", target.centre, n), _positive("radius", target.radius)
    return Box(centre - radius, centre + radius) if n == 1 else Ball(centre, radius)


def _positive(field: str, value: object) -> float:
    if isinstance(value, Real) and 0 < float(value) < np.inf:
        return float(value)
    raise InputError(f"{field} is {value!r}. Give a finite number above 0.")


def _passage(
    model: Dynamics,
    start: Array,
    event: Event,
    steps: int,
    noise: bool,
    method: str,
    seed: int,
    time_step: float,
) -> Passage:
    steps, rng = whole_number("steps", steps, 0, MAX_STEPS), random_generator(seed)
    time_step = _positive("time_step", time_step)
    method = one_of("method", method, ("auto", "simulation"))
    result = None
    if event.leaving and np.isinf([event.before.lower, event.before.upper]).all():
        never = np.zeros(steps + 1)
        result = Passage(np.inf, 0.0, "integral", never, never, np.inf, "No side is limited.")
    elif method == "auto" and model.n_states <= 2:
        result = solve_passage(model, start, event, steps, noise)
    if result is None or (result.out_of_reach and result.at_least < _BEYOND_SIMULATION):
        least = result.at_least if result else 1.0
        result = simulate_passage(model, start, event, steps, noise, rng)
        if result.steps < least / 2:  # A heavy tail, which the simulated paths never met.
            result = replace(result, steps=np.nan, error=np.nan, note=TOO_RARE)
        if result.out_of_reach:
            result = replace(result, at_least=max(least, result.at_least))
    return replace(result, time_step=time_step)
