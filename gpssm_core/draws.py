"""Whole maps drawn from a model's posterior. A real plant is one such map, not a new one a step."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.dynamics import KnownMap
from gpssm_core.gp.paths import Paths, draw_paths, group_size, numbers_per_draw

if TYPE_CHECKING:
    from gpssm_core.model import GPSSM

MAX_DRAWS = 100_000
MAX_NUMBERS = 120_000_000  # about 1 GB


@dataclass(frozen=True, eq=False)
class FunctionDraws:
    """`draws(x)` is draw j at row j of x, and `draws[j]` is one draw as a known system."""

    model: "GPSSM"
    count: int
    paths: dict[int, tuple[Paths, ...]]

    def __len__(self) -> int:
        return self.count

    def __call__(self, x: ArrayLike) -> Array:
        """Next states without noise, (count, n). A row of NaN, which has escaped, stays NaN."""
        states, size = np.asarray(x, dtype=float), group_size(self.count)
        if states.ndim == 1 and self.model.n_states == 1:
            states = states[:, None]
        if states.shape != (self.count, self.model.n_states):
            raise InputError(
                f"x has shape {states.shape}. "
                f"Give one state per draw: shape {(self.count, self.model.n_states)}."
            )
        alive = np.isfinite(states).all(axis=1, keepdims=True)
        inputs = self.model.standardized(np.where(alive, states, self.model.X[0]))
        outputs = np.zeros(states.shape)
        for i, groups in self.paths.items():
            for start, paths in zip(range(0, self.count, size), groups, strict=True):
                outputs[start : start + size, i] = paths(inputs[start : start + size])
        return np.where(alive, self.model.next_states(states, outputs), np.nan)

    def __getitem__(self, index: int) -> KnownMap:
        model, step = self.model, partial(self._step, range(self.count)[operator.index(index)])
        return KnownMap(step, model.noise_sd, model.region, model.shifts, model.growth)

    def __iter__(self) -> Iterator[KnownMap]:
        return (self[index] for index in range(self.count))

    def _step(self, index: int, x: Array) -> Array:
        group, draw = divmod(index, group_size(self.count))
        inputs, outputs = self.model.standardized(x), np.zeros(x.shape)
        for i, groups in self.paths.items():
            outputs[:, i] = groups[group].single(draw, inputs)
        return self.model.next_states(x, outputs)


def draw_functions(model: "GPSSM", count: int, seed: int) -> FunctionDraws:
    count, rng = whole_number("count", count, 1, MAX_DRAWS), random_generator(seed)
    each = sum(map(numbers_per_draw, model.learned.values()))
    if count * each > MAX_NUMBERS:
        raise InputError(
            f"{count:,} function draws of this model would take over 1 GB. "
            f"Ask for at most {MAX_NUMBERS // each:,}."
        )
    paths = {i: draw_paths(gp, count, rng) for i, gp in model.learned.items()}
    return FunctionDraws(model, count, paths)
