"""State spaces that also carry what drives the system: a controller's past inputs, or a clock."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import finite_array, state_vector
from gpssm_core.dynamics.scales import SCALES
from gpssm_core.dynamics.space import StateSpace


@dataclass(frozen=True, eq=False, kw_only=True)
class DrivenSpace(StateSpace):
    """The last coordinates have no noise, which no grid resolves, so solvers simulate.

    A user's start leaves them out, and they begin at `initial`. A clock has the period `cycle`.
    """

    initial: tuple[float, ...]
    cycle: float = 0.0

    @classmethod
    def beside(
        cls, own: StateSpace, names: list[str], region: ArrayLike, initial: ArrayLike
    ) -> "DrivenSpace":
        more: dict[str, Any] = {
            "region": np.vstack([own.region, region]),
            "names": (*own.names, *names),
            "scales": own.scales + (SCALES["linear"],) * len(names),
            "units": own.units + ("",) * len(names),
        }
        fields = {name: getattr(own, name) for name in StateSpace.__dataclass_fields__}
        initial = (*getattr(own, "initial", ()), *np.ravel(initial).tolist())
        return cls(**fields | more, initial=initial)

    @classmethod
    def clocked(cls, own: StateSpace, cycle: float, start: float) -> "DrivenSpace":
        return replace(cls.beside(own, ["clock"], [[0, cycle]], start % cycle), cycle=cycle)

    @cached_property
    def own(self) -> StateSpace:
        """The states and their lags alone."""
        n = self.n_states - len(self.initial)
        parts = self.region[:n], self.names[:n], self.scales[:n], self.units[:n]
        return replace(
            StateSpace(*parts, self.lags, min(self.measured, n)),
            time_step=self.time_step,
            time_unit=self.time_unit,
        )

    def states(self, field: str, value: ArrayLike) -> Array:
        given = finite_array(field, value)
        if self.measured == self.n_states or given.shape[1:] == (self.n_states,):
            return super().states(field, given)
        rows = self.own.states(field, given)
        return np.hstack([rows, np.tile(self.initial, (len(rows), 1))])

    def start(self, x0: ArrayLike) -> Array:
        if self.measured == self.n_states or np.shape(x0) == (self.n_states,):
            return self.states("x0", state_vector("x0", x0, self.n_states)[None])[0]
        return np.r_[self.own.start(x0), self.initial]


def own_count(space: StateSpace) -> int:
    """The coordinates that are states or their lags. A user's start gives no others."""
    return space.own.n_states if isinstance(space, DrivenSpace) else space.n_states


def is_driven(space: StateSpace) -> bool:
    return isinstance(space, DrivenSpace)
