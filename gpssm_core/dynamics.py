"""What the solvers need of a system: states -> next-state means and variances."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import state_rows


class Dynamics(Protocol):
    """A Markov chain x' ~ N(mean(x), diag var(x)): a model, a known map or a function draw."""

    @property
    def n_states(self) -> int: ...

    @property
    def noise_sd(self) -> Array:
        """(n,). Zero for a shift."""

    @property
    def region(self) -> Array:
        """(n, 2): the box where the dynamics are known, such as the range of the training data."""

    @property
    def shifts(self) -> Mapping[int, int]:
        """Lagged states: the next value of state `i` is exactly today's state `shifts[i]`."""

    @property
    def growth(self) -> int | None:
        """Far from the data, mean and sd grow like |x| to this power. None if unknown."""

    def predict(self, x: ArrayLike) -> tuple[Array, Array]:
        """Next-state means and variances without noise, (k, n) each."""


@dataclass(frozen=True, eq=False)
class KnownMap:
    """x' = step(x) + noise, where `step` takes and returns (k, n) arrays."""

    step: Callable[[Array], Array]
    noise_sd: Array
    region: Array
    shifts: Mapping[int, int] = field(default_factory=dict)
    growth: int | None = None

    def __post_init__(self) -> None:
        region = np.asarray(self.region, dtype=float).reshape(-1, 2)
        object.__setattr__(self, "region", region)
        object.__setattr__(self, "noise_sd", np.full(len(region), self.noise_sd, dtype=float))

    @property
    def n_states(self) -> int:
        return len(self.region)

    def predict(self, x: ArrayLike) -> tuple[Array, Array]:
        mean = self.step(state_rows("x", x, self.n_states))
        return mean, np.zeros_like(mean)


def noise_variance(dynamics: Dynamics, noise: bool) -> Array:
    """What a step adds to eq. 11's variance, (n,). The one place that decides about noise."""
    return dynamics.noise_sd**2 if noise else np.zeros(dynamics.n_states)


def transition(dynamics: Dynamics, x: ArrayLike, noise: bool) -> tuple[Array, Array]:
    """Means and variances of the chain's next state, (k, n) each."""
    mean, variance = dynamics.predict(x)
    return mean, variance + noise_variance(dynamics, noise)
