"""The Lyapunov drift of V(x) = |x - centre|² (eq. 46), and simulated second moments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from gpssm_core.arrays import Array, Mask
from gpssm_core.calls import public
from gpssm_core.checks import (
    InputError,
    finite_array,
    random_generator,
    whole_number,
)
from gpssm_core.dynamics import Dynamics, with_noise
from gpssm_core.dynamics.scales import AngleScale
from gpssm_core.dynamics.simulation import MAX_SAMPLES, MAX_STEPS, run_chain
from gpssm_core.progress import checkpoint
from gpssm_core.stability.analysis import moment_centre
from gpssm_core.stability.regions import Box


@public
def lyapunov_drift(model: Dynamics, x: ArrayLike, noise: bool = True) -> Array:
    """E[V(x')] - V(x) at each row of x, (k,)."""
    return _drift(with_noise(model, noise), model.space.states("x", x))


def _drift(dynamics: Dynamics, x: Array) -> Array:
    step, centre = dynamics.step(x), moment_centre(dynamics)
    return ((step.mean - x) * (step.mean - centre + (x - centre)) + step.variance).sum(axis=1)


@dataclass(frozen=True, eq=False)
class DriftMap:
    """`values[i, j]` is the drift where `states` are axes[0][i] and axes[1][j].

    Any other state is at the centre.

    With one state, `intervals` (s, 2) are where in the window the drift is not negative.
    """

    states: tuple[int, ...]
    axes: tuple[Array, ...]
    values: Array
    intervals: Array | None

    @property
    def not_negative(self) -> Mask:
        return self.values >= 0


@public
def drift_map(
    model: Dynamics,
    lower: ArrayLike,
    upper: ArrayLike,
    noise: bool = True,
    q: int | None = None,
    plane: tuple[int, int] = (0, 1),
) -> DriftMap:
    """The drift from `lower` to `upper` in `q` parts per axis, over the two states in `plane`."""
    model, space = with_noise(model, noise), model.space
    n, given = space.n_states, Box(finite_array("lower", lower), finite_array("upper", upper))
    given = given.for_states(n if given.lower.size == n else space.measured)
    window = space.states("The window", [given.lower, given.upper])
    for i, scale in enumerate(space.scales):
        if isinstance(scale, AngleScale):
            column = i if given.lower.size == n else space.originals[i]
            window[:, i] = scale.on_turn(given.lower[column], given.upper[column])
    q = whole_number("q", (400 if n == 1 else 80) if q is None else q, 2, 1000)
    states = [whole_number("plane", state, 0, n - 1) for state in plane[: min(n, 2)]]
    if len(set(states)) < min(n, 2):
        raise InputError(f"plane is {plane}. Give two different states.")
    axes = tuple(np.linspace(window[0, states], window[1, states], q + 1).T)
    x = np.tile(moment_centre(model), (q + 1,) * len(axes) + (1,))
    x[..., states] = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    rows, values = x.reshape(-1, n), []
    for start in range(0, len(rows), 1024):
        checkpoint("Mapping the drift", start / len(rows))
        values.append(_drift(model, rows[start : start + 1024]))
    drift = np.concatenate(values).reshape(x.shape[:-1])
    intervals = space.scales[0].to_data(_intervals(model, axes[0], drift)) if n == 1 else None
    shown = tuple(space.scales[i].to_data(z) for i, z in zip(states, axes, strict=True))
    return DriftMap(tuple(states), shown, drift, intervals)


def _intervals(model: Dynamics, x: Array, drift: Array) -> Array:
    def end(after: int) -> float:
        if after in (0, len(x)):
            return float(x[min(after, len(x) - 1)])
        a, b = x[after - 1 : after + 1]
        # The grid's own values at the ends, so that round-off cannot undo the change of sign.
        known = {a: drift[after - 1], b: drift[after]}
        return brentq(
            lambda t: known.get(t, _drift(model, np.array([[t]]))[0]), a, b, xtol=1e-9 * (b - a)
        )

    changes = np.flatnonzero(np.diff(drift >= 0, prepend=False, append=False))
    return np.array([end(after) for after in changes.tolist()]).reshape(-1, 2)


@public
def simulate_second_moment(
    model: Dynamics,
    x0: ArrayLike,
    steps: int,
    noise: bool = True,
    samples: int = 1000,
    seed: int = 0,
) -> Array:
    """E|x_k - centre|² for k = 0 ... steps. It is inf from the step at which a path escapes.

    `x0` is one start, or rows of starts among which the samples are shared.
    """
    model, rows, centre = (
        with_noise(model, noise),
        model.space.states("x0", x0),
        moment_centre(model),
    )
    steps = whole_number("steps", steps, 1, MAX_STEPS)
    samples = whole_number("samples", samples, 2, MAX_SAMPLES)
    if not len(rows):
        raise InputError("x0 has no rows. Give at least one start.")
    starts = rows[np.arange(samples) * len(rows) // samples]
    moments = np.full(steps + 1, np.inf)
    moments[0] = ((starts - centre) ** 2).mean(axis=0).sum()
    for k, x in enumerate(run_chain(model, starts, steps, random_generator(seed)), 1):
        if np.isnan(x).any():
            break
        moments[k] = ((x - centre) ** 2).mean(axis=0).sum()
    return moments
