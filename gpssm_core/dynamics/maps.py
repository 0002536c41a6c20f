"""Dynamics of the form x' = f(x) + noise, where f may be uncertain."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.dynamics.contract import jacobian, mean_map
from gpssm_core.dynamics.noise import GaussianNoise, NoiseLaw
from gpssm_core.dynamics.space import StateSpace
from gpssm_core.dynamics.step import Step


class NoisyMap(ABC):
    """`step` and the methods that end in `_at` are in model coordinates, for the solvers.

    The rest take and give the measured states, in the user's units.
    """

    space: StateSpace
    noise: NoiseLaw

    @property
    def growth(self) -> int | None:
        return None

    @abstractmethod
    def moments_at(self, x: Array) -> tuple[Array, Array]:
        """The mean and variance of f(x), (k, n) each."""

    @public
    def step(self, x: Array) -> Step:
        return self.noise.at(x).plus(*self.moments_at(x))

    def without_noise(self) -> Self:
        quiet = copy(self)
        vars(quiet)["noise"] = GaussianNoise(np.zeros(self.space.n_states))
        return quiet

    @public
    def predict(self, x: ArrayLike) -> tuple[Array, Array]:
        """f(x) and its variance, (k, states) each: eq. 10 and 11, so without noise."""
        mean, variance = self.moments_at(self.space.states("x", x))
        shown = self.space.shown(mean)
        return shown, (variance * self.space.stretch(mean) ** 2)[:, : shown.shape[1]]

    @public
    def predict_mean(self, x: ArrayLike) -> Array:
        """f(x) alone, which costs less."""
        return self.space.shown(mean_map(self, self.space.states("x", x)))

    @public
    def jacobian(self, x: ArrayLike) -> Array:
        """(k, states, n): entry [j, a, b] is d f_a / d x_b at row j, for b over the lags too."""
        space, states = self.space, self.space.states("x", x)
        slopes = jacobian(self, states) / space.stretch(states)[:, None]
        return (slopes * space.stretch(mean_map(self, states))[..., None])[:, : space.measured]

    @property
    def n_states(self) -> int:
        return self.space.measured

    @property
    def names(self) -> tuple[str, ...]:
        return self.space.names[: self.n_states]

    @property
    def region(self) -> Array:
        """(states, 2): the box where the dynamics are known."""
        return self.space.shown_region

    @property
    def noise_sd(self) -> Array:
        """(states,), on each state's scale."""
        return self.noise.sd[: self.n_states]


class KnownMap(NoisyMap):
    """x' = function(x) + noise, where `function` takes and returns (k, n) arrays.

    `noise_sd` may be a whole `NoiseLaw`, and `region` a whole `StateSpace`. `lags` has `{i: j}`
    where the next state i is a copy of the current state j.
    """

    def __init__(
        self,
        function: Callable[[Array], Array],
        noise_sd: ArrayLike | NoiseLaw,
        region: ArrayLike | StateSpace,
        lags: Mapping[int, int] | None = None,
        growth: int | None = None,
    ) -> None:
        self.function, self._growth = function, growth
        self.space = region if isinstance(region, StateSpace) else StateSpace.of(region, lags=lags)
        if hasattr(noise_sd, "largest_variance"):
            self.noise = noise_sd  # type: ignore[assignment]
        else:
            self.noise = GaussianNoise(np.full(self.space.n_states, noise_sd, dtype=float))

    @property
    def growth(self) -> int | None:
        return self._growth

    def moments_at(self, x: Array) -> tuple[Array, Array]:
        mean = self.function(x)
        return mean, np.zeros(mean.shape)
