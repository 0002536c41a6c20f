"""What is made of a file: the pairs, the series that they came from, and an account of the rest."""

import re
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpssm_core.arrays import Array
from gpssm_core.dynamics import StateSpace
from gpssm_core.dynamics.scales import Scale
from gpssm_core.findings import Finding, sentences
from gpssm_core.shown import Shown

Index = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Series:
    """The usable rows in order of time, in the data's own units."""

    names: tuple[str, ...]
    units: tuple[str, ...]  # One per name: "" if the file does not say. A name may hold it too.
    values: Array  # (rows, len(names))
    # (rows,). Seconds since 1970 if `dated`; row numbers if there is no time column. An age falls.
    time: Array
    time_name: str | None
    dated: bool
    stretch: Index  # (rows,). Rows with the same number follow one another with no break.
    input_names: tuple[str, ...] = ()
    inputs: Array = field(default_factory=lambda: np.empty((0, 0)))  # (rows, len(input_names))
    places: tuple[int, ...] = ()  # Of the states and then the inputs, among the file's columns.
    zone: tzinfo | None = None  # Of the dates. `time` is in UTC all the same.

    @property
    def labels(self) -> tuple[str, ...]:
        """Each name with its unit, for an axis."""
        labels = []
        for name, unit in zip(self.names, self.units, strict=True):
            told = not unit or re.search(rf"[(\[ ]{re.escape(unit)}(?!\w)", name)
            labels.append(name if told else f"{name} ({unit})")
        return tuple(labels)


@dataclass(frozen=True)
class Account:
    """Where every row went."""

    rows: int
    pairs: int
    findings: tuple[Finding, ...] = ()

    @property
    def left_out(self) -> tuple[str, ...]:
        return sentences(one for one in self.findings if one.severity == "warning")

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(one for one in self.findings if one.severity != "warning")


@dataclass(frozen=True, eq=False)
class Transitions(Shown):
    """Pairs (x, x') in model coordinates: each state on its scale, the newest lag first.

    With states a, b and two lags, a row of X is (a_k, b_k, a_k-1, b_k-1).
    """

    X: Array
    Y: Array
    names: tuple[str, ...]  # One per model coordinate.
    scales: tuple[Scale, ...]  # One per model coordinate.
    lags: int
    time_step: float | None  # From x to x', thinning included. None without a time column.
    time_unit: str  # A plural such as "years", or "" if the file does not say.
    stretch: Index  # (pairs,). Within one stretch, Y[i] is X[i + 1].
    series: Series
    account: Account
    # If readings are missing: the rows on an even clock, with NaN for each.
    gapped: Series | None = None

    @property
    def states(self) -> tuple[str, ...]:
        """The measured columns, which are the first model coordinates."""
        return self.series.names

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.account.findings

    @cached_property
    def space(self) -> StateSpace:
        """For `GPSSM.fit`, so that the model's results are in the data's units."""
        m, n = len(self.states), len(self.names)
        region = np.column_stack([self.X.min(axis=0), self.X.max(axis=0)])
        named = zip(self.states, self.series.units, strict=True)
        own = tuple("" if name.endswith((")", "]")) else unit for name, unit in named)
        units, lags = own * self.lags, {i: i - m for i in range(m, n)}
        return StateSpace(
            region, self.names, self.scales, units, lags, m, self.time_step, self.time_unit
        )

    def to_data(self, z: Array) -> Array:
        """States (..., n) in the data's units."""
        return self.space.to_data(z)

    def to_model(self, x: Array) -> Array:
        """States (..., n) in model coordinates."""
        return self.space.to_model(x)
