"""A standardised log of states and inputs, and the past values that a map looks at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Indices

# The rows back at which a long window is pooled. Recent values count singly.
_KNOTS = (0, 1, 2, 3, 5, 7, 10, 14, 19)


@dataclass(frozen=True)
class Taps:
    """The next state depends on `lags` values of each state, and on a window of each input.

    An input's window (first, last) counts rows back from the current one, so `first` is its dead
    time.
    """

    n_states: int
    lags: int
    windows: tuple[tuple[int, int], ...]

    @cached_property
    def _pairs(self) -> Indices:
        own = [(i, lag) for lag in range(self.lags) for i in range(self.n_states)]
        windows = enumerate(self.windows, self.n_states)
        return np.array(own + [(i, lag) for i, (a, b) in windows for lag in range(a, b + 1)]).T

    @property
    def columns(self) -> Indices:
        return self._pairs[0]

    @property
    def delays(self) -> Indices:
        return self._pairs[1]

    @property
    def input_lags(self) -> int:
        return max(last for _, last in self.windows) + 1

    @property
    def depth(self) -> int:
        return max(self.lags, self.input_lags)

    @cached_property
    def pool(self) -> Array:
        """(taps, pooled): weighted means of neighbouring values of one column, about each knot."""
        means = []
        for column in np.unique(self.columns):
            own = self.columns == column
            back = self.delays - self.delays[own].min()
            knots = np.unique(np.minimum(_KNOTS, back[own].max()))
            means += [own * np.interp(back, knots, peak) for peak in np.eye(len(knots))]
        return np.transpose(means) / np.sum(means, axis=1)

    def places(self, lags: int) -> Indices:
        """Where each tap stands among `lags` blocks of states, followed by blocks of inputs."""
        m, p = self.n_states, len(self.windows)
        among_inputs = lags * m + self.delays * p + self.columns - m
        return np.where(self.columns < m, self.delays * m + self.columns, among_inputs)


@dataclass(frozen=True, eq=False)
class Record:
    """`values` has the states and then the inputs. `age` counts the rows since the last break."""

    values: Array
    age: Indices
    n_states: int

    @property
    def n_inputs(self) -> int:
        return self.values.shape[1] - self.n_states

    def rows(self, depth: int) -> Indices:
        """Those that have this many rows before them."""
        return np.flatnonzero(self.age >= depth)

    def before(self, rows: Indices, taps: Taps) -> Array:
        """The features of each row. A past that a break cuts short repeats its oldest value."""
        back = np.minimum(1 + taps.delays, self.age[rows, None])
        return self.values[rows[:, None] - back, taps.columns]

    def states(self, rows: Indices) -> Array:
        return self.values[rows, : self.n_states]

    def with_inputs_led(self) -> "Record":
        """Each row with the next row's inputs, for a plant that answers within the same row."""
        values, follows = self.values.copy(), np.flatnonzero(self.age > 0)
        values[follows - 1, self.n_states :] = self.values[follows, self.n_states :]
        return Record(values, self.age, self.n_states)
