"""A known system with inputs. Under a rule it is an ordinary system."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.control.layout import Layout
from gpssm_core.control.plant import Plant
from gpssm_core.control.rules import Feedback, read_rule
from gpssm_core.dynamics import KnownMap
from gpssm_core.systems.system import System


@dataclass(frozen=True, eq=False)
class _Closed:
    open_step: Callable[..., Array]
    rule: Feedback

    def __call__(self, x: Array, **parameters: float) -> Array:
        return self.open_step(np.hstack([x, self.rule(x)]), **parameters)[:, : x.shape[1]]


@dataclass(frozen=True, eq=False, kw_only=True)
class PlantSystem(System):
    """`open_step` maps (states, inputs) to (next states, inputs), and `step` is that under a rule.

    Inputs are tried over `input_ranges`, (p, 2), and if `saturates` they cannot go beyond.
    """

    input_names: tuple[str, ...]
    input_ranges: Array
    open_step: Callable[..., Array]
    saturates: bool = False

    @classmethod
    def of(
        cls, system: System, inputs: Sequence[str], ranges: Array, saturates: bool = False
    ) -> "PlantSystem":
        """From a system whose `step` is the open one. The inputs start held in mid-range."""
        fields: dict[str, Any] = {
            "input_names": tuple(inputs),
            "input_ranges": ranges,
            "saturates": saturates,
        }
        return cls(**vars(system), **fields, open_step=system.step).under(ranges.mean(axis=1))

    @property
    def layout(self) -> Layout:
        ranges = self.input_ranges
        limits = ranges if self.saturates else None
        return Layout(self.space, self.input_names, ranges, ranges.mean(axis=1), 1, limits)

    @property
    def plant(self) -> Plant:
        space = self.layout.joint_space
        noise = np.where(np.arange(space.n_states) < self.n_states, self.noise_sd, 0.0)
        return Plant(KnownMap(partial(self.open_step, **self.values), noise, space), self.layout)

    def under(self, rule: Any, limits: Any = None) -> "PlantSystem":
        """With the inputs held, or set from the current states. `plant.under` takes any rule."""
        read, replay = read_rule(self.layout, rule, limits)
        if replay or read.lags > 1 or read.memory:
            raise InputError(
                f"{self.label} shows its whole state, so its rule needs no past values. "
                f"Give a number, or a formula in {', '.join(self.state_names)}."
            )
        return replace(self, step=_Closed(self.open_step, read))

    def driven_training_set(
        self, m: int | None = None, seed: int = 0, design: str = "even"
    ) -> tuple[Array, Array, Array]:
        """States X, next states Y and the inputs that led there, spread over both boxes."""
        fields = {name: getattr(self, name) for name in System.__dataclass_fields__}
        joint: dict[str, Any] = {
            "state_names": self.state_names + self.input_names,
            "step": self.open_step,
            "region": np.vstack([self.region, self.input_ranges]),
        }
        (X, Y), n = System(**fields | joint).training_set(m, seed, design), self.n_states
        return X[:, :n], Y[:, :n], X[:, n:]
