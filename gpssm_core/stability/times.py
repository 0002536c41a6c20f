"""Exit, hitting and return times, and the chance of leaving a box within some steps."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.capabilities import is_learned
from gpssm_core.checks import InputError, one_of, random_generator, state_vector, whole_number
from gpssm_core.dynamics import Dynamics, StateSpace, bounded_step, with_noise
from gpssm_core.dynamics.driven import is_driven
from gpssm_core.dynamics.simulation import MAX_STEPS
from gpssm_core.findings import Finding, find
from gpssm_core.findings import stability as say
from gpssm_core.stability.flows import PRECISE
from gpssm_core.stability.integral import solve_passage
from gpssm_core.stability.passage import Passage
from gpssm_core.stability.regions import Ball, Box, Event, RecurrentSet
from gpssm_core.stability.splitting import simulate_passage

# Simulation can add nothing to a lower limit that is this long.
_BEYOND_SIMULATION = 1e12
# Exits come at two speeds if early ones are seen, and so many times likelier than the mean says.
_SEEN, _TWO_SPEEDS = 1e-3, 20
# How far one step from the data plausibly goes.
_ONE_STEP_SDS = 3


@public
def exit_time(
    model: Dynamics, x0: ArrayLike, lower: ArrayLike, upper: ArrayLike, noise: bool = True
) -> float:
    """Expected steps until the state first leaves the box. Sides may be inf.

    It is inf only if the state may never leave. A time that cannot be computed raises InputError,
    with a lower limit. `first_exit` returns that limit instead, and gives the error bar too.
    """
    passage = first_exit(model, x0, lower, upper, noise=noise)
    return _mean_steps(passage, "Narrow the limits, or call first_exit")


@public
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


@public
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
    if unseen := find(passage.findings, say.unseen_well):
        raise InputError(
            f"The mean time is {passage.steps:.2g} steps or more. {unseen} "
            f"{remedy}, which returns that figure."
        )
    return passage.steps


@public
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
    time_step: float | None = None,
    error: float = PRECISE,
) -> Passage:
    """The exit time with its error, and the chance of leaving within 0, 1, ... `steps` steps.

    `method="auto"` solves the integral equation where a grid is affordable, and else simulates,
    aiming for a relative standard `error`.
    """
    dynamics, space = with_noise(model, noise), model.space
    start, box = checked_exit(space, x0, lower, upper)
    event, error = Event(box, leaving=True), _positive("error", error)
    return _passage(dynamics, start, event, steps, method, seed, time_step, error)


def checked_exit(
    space: StateSpace, x0: ArrayLike, lower: ArrayLike, upper: ArrayLike
) -> tuple[Array, Box]:
    """The start and the box that holds it, in model coordinates."""
    start, given = space.start(x0), Box(lower, upper).for_states(space.measured)
    box = given.in_coordinates(space)
    near = box.nearest_turn(start)
    for i in np.flatnonzero((near < box.lower) | (near > box.upper)):
        raise InputError(
            f"The start is outside the box: {space.names[i]} starts at "
            f"{space.to_data(start)[i]:g}, and its limits are {given.lower[i]:g} to "
            f"{given.upper[i]:g}. Move the start inside, or widen the limits."
        )
    return start, box


@public
def first_hit(
    model: Dynamics,
    x0: ArrayLike,
    target: Box | Ball,
    steps: int = 0,
    noise: bool = True,
    *,
    method: str = "auto",
    seed: int = 0,
    time_step: float | None = None,
) -> Passage:
    """As `first_exit`, for reaching or returning to a `Box` or a recurrent set."""
    dynamics, space = with_noise(model, noise), model.space
    event = Event(checked_target(target, space), leaving=False)
    return _passage(dynamics, space.start(x0), event, steps, method, seed, time_step)


def checked_target(target: object, space: StateSpace) -> Box | Ball:
    """The same set, for states in model coordinates."""
    if isinstance(target, Box):
        return target.in_coordinates(space)
    if not isinstance(target, Ball):
        raise InputError(
            f"target is {target!r:.60}. Give a Box, or a Ball such as a recurrent set."
        )
    space = space.coordinates if isinstance(target, RecurrentSet) else space
    centre = state_vector("centre", target.centre, space.measured)
    radius = _positive("radius", target.radius)
    if space.measured == 1:
        return Box(centre - radius, centre + radius).in_coordinates(space)
    return Ball(centre, radius, None if space.plain else space)


def _positive(field: str, value: object) -> float:
    if isinstance(value, Real) and 0 < float(value) < np.inf:
        return float(value)
    raise InputError(f"{field} is {value!r}. Give a finite number above 0.")


def _passage(
    model: Dynamics,
    start: Array,
    event: Event,
    steps: int,
    method: str,
    seed: int,
    time_step: float | None,
    error: float = PRECISE,
) -> Passage:
    steps, rng = whole_number("steps", steps, 0, MAX_STEPS), random_generator(seed)
    space = model.space
    clock = (
        (space.time_step, space.time_unit)
        if time_step is None
        else (_positive("time_step", time_step), "")
    )
    method = one_of("method", method, ("auto", "simulation"))
    result = None
    if event.leaving and np.isinf([event.before.lower, event.before.upper]).all():
        never = np.zeros(steps + 1)
        result = Passage(np.inf, 0.0, "integral", never, never, np.inf, (say.no_limits(),))
    elif method == "auto" and space.n_states <= 2 and event.fits_a_grid and not is_driven(space):
        result = solve_passage(model, start, event, steps)
    if result is None or (result.out_of_reach and result.at_least < _BEYOND_SIMULATION):
        least = result.at_least if result else 1.0
        result = simulate_passage(model, start, event, steps, rng, error)
        if result.steps < least / 2:  # A heavy tail, which the simulated paths never met.
            result = replace(result, steps=np.nan, error=np.nan, findings=(say.too_rare(),))
        if result.out_of_reach:
            result = replace(result, at_least=max(least, result.at_least))
    findings = (*result.findings, *_caveats(model, event, result))
    return replace(
        result,
        findings=findings,
        leaving=event.leaving,
        time_step=clock[0],
        time_unit=clock[1],
        model_findings=getattr(model, "findings", ()),
    )


def _caveats(model: Dynamics, event: Event, passage: Passage) -> Iterator[Finding]:
    chance, horizon = passage.probability[-1], len(passage.probability) - 1
    if chance > _SEEN and _TWO_SPEEDS * horizon < chance * passage.steps < np.inf:
        yield say.mean_says_little()
    sides = np.array(np.broadcast_arrays(event.before.lower, event.before.upper))
    if not (is_learned(model) and np.isfinite(sides).any()):
        return
    # No limit on a circle lies beyond its data.
    circles = list(event.before.periods)
    sides[:, circles] = model.space.region[circles].mean(axis=1)
    # The steps from the data that reach furthest towards each side.
    edges = np.concatenate([model.Y.argmin(axis=0), model.Y.argmax(axis=0)])
    low, high = bounded_step(model, model.Y[edges]).extent(_ONE_STEP_SDS)
    reach = [
        np.minimum(low, model.Y[edges]).min(axis=0),
        np.maximum(high, model.Y[edges]).max(axis=0),
    ]
    if ((sides - reach) * [[-1], [1]] > 0).all():
        yield say.limits_out_of_sight()
    elif (np.isfinite(sides) & ((sides - model.space.region.T) * [[-1], [1]] > 0)).any():
        yield say.limit_beyond_data()
