"""A differential equation sampled every `dt`, as a map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError

# A solution this large has blown up.
BLOW_UP = 1e8
# Further out, an oscillator swings too fast to follow in reasonable time.
_FARTHEST_START = 1000
_TOLERANCE = 1e-9
_MAX_SUBSTEPS = 2000
# After each so many substeps, a row gives up if they no longer grow, and it would need so many
# times the most allowed.
_REVIEW, _HOPELESS = 100, 20


@dataclass(frozen=True)
class Flow:
    """`field(*coordinates, **parameters)` gives the time derivatives, for numbers or arrays."""

    field: Callable[..., Sequence[Any]]

    def __call__(self, x: Array, dt: float, **parameters: float) -> Array:
        """Each row of x, (k, n), `dt` later. A row that blows up sooner is infinite.

        Every row has its own substep, so one that blows up does not hold the others back.
        """
        field = partial(self.field, **parameters)
        result = np.full(x.shape, np.inf)
        rows, state = np.arange(len(x)), x.T.copy()
        left, substep = np.full(len(x), dt), np.full(len(x), dt)
        earlier = np.zeros(len(x))
        with np.errstate(all="ignore"):
            for taken in range(1, _MAX_SUBSTEPS):
                trial, error = _dormand_prince(field, state, substep)
                accepted = error <= 1
                state = np.where(accepted, trial, state)
                left = left - accepted * substep
                substep = np.minimum(left, substep * np.clip(0.8 * error ** (-1 / 8), 0.2, 5))
                result[rows[left == 0]] = state.T[left == 0]
                going = (left > 0) & (np.abs(state).max(axis=0) < BLOW_UP)
                if taken % _REVIEW == 0:
                    hopeless = left > _HOPELESS * _MAX_SUBSTEPS * substep
                    going &= ~hopeless | (substep > 2 * earlier[rows])
                    earlier[rows] = substep
                if not going.any():
                    break
                rows, state = rows[going], state[:, going]
                left, substep = left[going], substep[going]
        return result

    def orbit(self, x0: Array, steps: int, dt: float, **parameters: float) -> Array:
        """One solution at steps 0 to `steps`. After a blow-up it stays beyond `BLOW_UP`."""
        from scipy.integrate import odeint

        if np.abs(x0).max() > _FARTHEST_START:
            raise InputError(f"x0 is {x0.tolist()}. Give numbers within ±{_FARTHEST_START:,}.")

        def slope(state: Array, _: float) -> Sequence[float]:
            values = state.tolist()
            # Fading the field out beyond the limit keeps the solver from chasing a singularity.
            size = max(map(abs, values)) / BLOW_UP
            rates = self.field(*values, **parameters)
            return rates if size < 1 else [rate * np.exp(1 - size) for rate in rates]

        times = dt * np.arange(steps + 1)
        return odeint(slope, x0, times, rtol=1e-10, atol=1e-12, mxstep=50_000)


def _dormand_prince(
    field: Callable[..., Sequence[Any]], state: Array, substep: Array
) -> tuple[Array, Array]:
    """One eighth-order step of each column, and its error as a multiple of the tolerance."""
    from scipy.integrate import DOP853

    slopes = np.empty((DOP853.n_stages, *state.shape))
    flat = slopes.reshape(DOP853.n_stages, -1)

    def combined(weights: Array) -> Array:
        return substep * (weights @ flat[: len(weights)]).reshape(state.shape)

    for stage in range(DOP853.n_stages):
        slopes[stage] = field(*(state + combined(DOP853.A[stage, :stage])))
    scale = _TOLERANCE * (1 + np.abs(state).max(axis=0))
    fifth, third = (np.abs(combined(e[:-1])).max(axis=0) / scale for e in (DOP853.E5, DOP853.E3))
    error = fifth**2 / (np.hypot(fifth, 0.1 * third) + 1e-300)
    return state + combined(DOP853.B), np.nan_to_num(error, nan=np.inf)
