"""Standardised readings on an even clock, with gaps left in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Indices, Mask

# Of a standardised state at the start of a run, before anything is read.
START_VARIANCE = 4.0


@dataclass(frozen=True, eq=False)
class Readings:
    """`values` (rows, n) has NaN where a reading is missing. `age` counts the rows of its run
    that come before each row. `inputs` (rows, q) are known values that act on each row."""

    values: Array
    age: Indices
    inputs: Array

    @classmethod
    def of_runs(cls, values: Array, run: Indices | None = None) -> "Readings":
        rows = np.arange(len(values))
        starts = np.diff(run, prepend=run[0]) != 0 if run is not None else False
        return cls(values, rows - np.maximum.accumulate(np.where(starts, rows, 0)), values[:, :0])

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @cached_property
    def seen(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def whole_age(self) -> Indices:
        """How many whole rows lead up to each whole row with no break. -1 for any other row."""
        rows = np.arange(len(self))
        last_gap = np.maximum.accumulate(np.where(self.seen.all(axis=1), -1, rows))
        return np.minimum(self.age, rows - last_gap - 1)

    @cached_property
    def filled(self) -> Array:
        """With straight lines across the gaps."""
        rows, pairs = np.arange(len(self)), zip(self.values.T, self.seen.T, strict=True)
        return np.column_stack(
            [np.interp(rows, rows[s], y[s]) if s.any() else np.zeros(len(y)) for y, s in pairs]
        )


def lagged(values: Array, lags: int, first: int = 1) -> Array:
    """Beside each row, the `lags` rows from `first` back, newest first. Zero before the start."""
    padded = np.concatenate([np.zeros((lags + first, *values.shape[1:])), values])
    return np.concatenate([padded[lags - k :][: len(values)] for k in range(lags)], axis=1)


def side_by_side(count: int, length: int, before: int, after: int = 0) -> Indices:
    """Row numbers (before + length + after, pieces) of overlapping pieces of `count` rows.

    A filter forgets its start, so a loop over one piece's length can serve all pieces at once.
    Numbers beyond either end of the rows are left for the caller to mask.
    """
    return np.arange(-before, length + after)[:, None] + np.arange(0, count, length)
