"""What a plant's map looks at: z = (the states and their lags, the inputs and theirs)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.checks import InputError, one_of
from gpssm_core.dynamics import StateSpace
from gpssm_core.dynamics.scales import SCALES

MAX_INPUTS = 8


@dataclass(frozen=True, eq=False)
class Layout:
    """z has the coordinates of `space`, and then `input_lags` blocks of inputs, the newest first.

    Inputs are always in the user's units. `ranges` (p, 2) is where they were tried, `usual` is
    their mean there, and `limits` is where the plant itself saturates.
    """

    space: StateSpace
    inputs: tuple[str, ...]
    ranges: Array
    usual: Array
    input_lags: int = 1
    limits: Array | None = None

    @classmethod
    def of(cls, space: StateSpace, names: Sequence[str], values: Array, lags: int = 1) -> "Layout":
        """From the inputs' `values`, (rows, p)."""
        check_inputs(names, values)
        ranges = np.column_stack([values.min(axis=0), values.max(axis=0)])
        return cls(space, tuple(names), ranges, values.mean(axis=0), lags)

    @property
    def lags(self) -> int:
        return self.space.n_states // self.space.measured

    @cached_property
    def joint_space(self) -> StateSpace:
        """That of z, in which the newest inputs hold their values and the others are copies."""
        own, p, blocks = self.space, len(self.inputs), self.input_lags
        n, added = own.n_states, p * blocks
        names = [past_name(name, lag) for lag in range(blocks) for name in self.inputs]
        return replace(
            own,
            region=np.vstack([own.region, np.tile(self.ranges, (blocks, 1))]),
            names=(*own.names, *names),
            scales=own.scales + (SCALES["linear"],) * added,
            units=own.units + ("",) * added,
            lags={**own.lags, **{n + i: n + (i - p if i >= p else i) for i in range(added)}},
        )

    def among(self, using: Any) -> Mask:
        """For each input, whether `using` names it. None names all."""
        names = self.inputs if using is None else np.ravel(using).tolist()
        return np.isin(self.inputs, [one_of("using", name, self.inputs) for name in names])

    def deepened(self, lags: int) -> StateSpace:
        """The states' space, with at least so many lags."""
        own, m = self.space, self.space.measured
        more = range(self.lags, lags)
        return replace(
            own,
            region=np.vstack([own.region, *[own.region[:m]] * len(more)]),
            names=(*own.names, *(past_name(name, lag) for lag in more for name in own.names[:m])),
            scales=own.scales + own.scales[:m] * len(more),
            units=own.units + own.units[:m] * len(more),
            lags={**own.lags, **{i: i - m for i in range(own.n_states, lags * m)}},
        )


def past_name(name: str, lag: int) -> str:
    """As a formula writes it."""
    return f"{name}[{lag}]" if lag else name


def check_inputs(names: Sequence[str], values: Array) -> None:
    if not 1 <= len(names) <= MAX_INPUTS:
        raise InputError(f"There are {len(names)} inputs. Give 1 to {MAX_INPUTS}.")
    for name, column in zip(names, values.T, strict=True):
        if np.ptp(column) <= 8 * np.finfo(float).eps * np.abs(column).max():
            raise InputError(
                f"The input {name!r} never varies (it is always {column[0]:.6g}), so its effect "
                "cannot be learned. Leave it out, or log a run in which it changes."
            )
