"""Whole maps drawn from a model's posterior. A real plant is one such map, not a new one a step."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.dynamics import Dynamics, KnownMap, NoiseLaw
from gpssm_core.estimation.uncertainty import MapPosterior
from gpssm_core.gp.paths import (
    Paths,
    draw_paths,
    group_size,
    group_sizes,
    numbers_per_draw,
    with_shocks_at,
)
from gpssm_core.gp.posterior import GP

MAX_DRAWS = 100_000
MAX_NUMBERS = 120_000_000  # about 1 GB


class _Model(Dynamics, Protocol):
    @property
    def X(self) -> Array: ...

    @property
    def noise(self) -> NoiseLaw: ...

    @property
    def learned(self) -> dict[int, GP]: ...

    @property
    def map_posterior(self) -> MapPosterior | None: ...

    def standardized(self, x: Array) -> Array: ...

    def next_states(self, x: Array, outputs: Array) -> Array: ...

    def from_standard(self, x: Array, outputs: Array) -> Array: ...

    def radius(self, slopes: Array) -> Array: ...

    def draw_noise(self, rng: np.random.Generator, parameters: Array | None) -> NoiseLaw: ...


@dataclass(frozen=True, eq=False)
class FunctionDraws:
    """`draws(x)` is draw j at row j of x, and `draws[j]` is one draw as a known system.

    Where the linear part is drawn too, `lines` has each learned state's intercept and slope.
    """

    model: _Model
    count: int
    seed: int
    paths: dict[int, list[Paths]]
    lines: Array | None = None  # (count, learned states, 1 + n)
    noises: Array | None = None  # the parameters of the noise laws that go with them
    # A map that settles. Beyond the data, paths follow its shape and not their own draw's.
    tether: Callable[[Array], Array] | None = None

    def __len__(self) -> int:
        return self.count

    @public
    def __call__(self, x: ArrayLike) -> Array:
        """Next states without noise, (count, states). A row of NaN, which has escaped, stays so."""
        space, given = self.model.space, np.asarray(x, dtype=float)
        if given.shape[:1] != (self.count,) or given.size // self.count not in {
            space.measured,
            space.n_states,
        }:
            raise InputError(
                f"x has shape {given.shape}. "
                f"Give one state per draw: shape {(self.count, space.measured)}."
            )
        given = given.reshape(self.count, -1)
        alive = np.isfinite(given).all(axis=1, keepdims=True)
        stand_in = space.to_data(self.model.X[0, : given.shape[1]])
        states = space.states("x", np.where(alive, given, stand_in))
        return np.where(alive, space.shown(self._each_its_own(states)), np.nan)

    @property
    def side_by_side(self) -> Dynamics:
        """Dynamics of `count` rows at a time, in which row j follows map j. All share one noise."""
        return KnownMap(self._tethered, self.model.noise, self.model.space)

    def _tethered(self, x: Array) -> Array:
        """Carried on without end, a small error in a slow map's slope would make paths explode."""
        if self.tether is None:
            return self._each_its_own(x)
        nearest = x.clip(*self.model.space.region.T)
        following = self._each_its_own(nearest)
        if (beyond := (nearest != x).any(axis=1)).any():
            following[beyond] += self.tether(x[beyond]) - self.tether(nearest[beyond])
        return following

    def _each_its_own(self, x: Array) -> Array:
        inputs, outputs, size = (
            self.model.standardized(x),
            np.zeros(x.shape),
            group_size(self.count),
        )
        for i, groups in self.paths.items():
            for start, paths in zip(range(0, self.count, size), groups, strict=True):
                outputs[start : start + size, i] = paths(inputs[start : start + size])
        return self._completed(x, inputs, outputs, slice(None))

    def _completed(self, x: Array, inputs: Array, outputs: Array, draws: slice | int) -> Array:
        if self.lines is None:
            return self.model.next_states(x, outputs)
        lines = self.lines[draws]
        outputs[:, self.model.space.random] += lines[..., 0] + np.matvec(lines[..., 1:], inputs)
        return self.model.from_standard(x, outputs)

    def __getitem__(self, index: int) -> KnownMap:
        model, index = self.model, range(self.count)[operator.index(index)]
        parameters = None if self.noises is None else self.noises[index]
        noise = model.draw_noise(np.random.default_rng([self.seed, index]), parameters)
        # Beyond the data a drawn bend is pure prior, so its line does not tell where it settles.
        growth = (
            None if self.paths and model.growth == 1 and self.lines is not None else model.growth
        )
        return KnownMap(partial(self._step, index), noise, model.space, growth=growth)

    def __iter__(self) -> Iterator[KnownMap]:
        return (self[index] for index in range(self.count))

    def _step(self, index: int, x: Array) -> Array:
        group, draw = divmod(index, group_size(self.count))
        inputs, outputs = self.model.standardized(x), np.zeros(x.shape)
        for i, groups in self.paths.items():
            outputs[:, i] = groups[group].single(draw, inputs)
        return self._completed(x, inputs, outputs, index)


def draw_functions(model: _Model, count: int, seed: int) -> FunctionDraws:
    count, rng = whole_number("count", count, 1, MAX_DRAWS), random_generator(seed)
    each = sum(map(numbers_per_draw, model.learned.values()))
    if count * each > MAX_NUMBERS:
        raise InputError(
            f"{count:,} function draws of this model would take over 1 GB. "
            f"Ask for at most {MAX_NUMBERS // each:,}."
        )
    if (posterior := model.map_posterior) is None:
        inputs = model.standardized(model.X)
        gps = [(i, with_shocks_at(gp, inputs)) for i, gp in model.learned.items()]
        paths = {i: [draw_paths(gp, size, rng) for size in group_sizes(count)] for i, gp in gps}
        return FunctionDraws(model, count, seed, paths)
    groups = [posterior.draw(size, rng, model.radius) for size in group_sizes(count)]
    lines, bends, noises = zip(*groups, strict=True)
    by_state = zip(model.learned, zip(*bends, strict=True), strict=True)
    paths = {i: list(each) for i, each in by_state if each[0] is not None}
    return FunctionDraws(model, count, seed, paths, np.concatenate(lines), np.concatenate(noises))
