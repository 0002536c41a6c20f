"""A log in standardised model coordinates, cut into windows of past values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpssm_core.arrays import Array
from gpssm_core.dynamics.censored import CensoredScale
from gpssm_core.dynamics.scales import Scale, circles
from gpssm_core.learning.latent import Latent, draw_latent
from gpssm_core.tolerances import TINY

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Log:
    """`values` (rows, n) in the data's units. Rows of one `stretch` follow with no break."""

    values: Array
    stretch: Rows
    scales: tuple[Scale, ...]
    # The rounds of stochastic EM that draw the states behind censored values.
    rounds: int = 100

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @cached_property
    def age(self) -> Rows:
        """How many rows of its stretch come before each row."""
        rows = np.arange(len(self.stretch))
        starts = np.diff(self.stretch, prepend=self.stretch[0] - 1) != 0
        return rows - np.maximum.accumulate(np.where(starts, rows, 0))

    @property
    def censored(self) -> bool:
        return any(isinstance(scale, CensoredScale) for scale in self.scales)

    def _each(self, method: str) -> Array:
        pairs = zip(self.scales, self.values.T, strict=True)
        return np.column_stack([getattr(scale, method)(column) for scale, column in pairs])

    @cached_property
    def recorded(self) -> Array:
        """Each value on its scale, as a start for a forecast: it has seen no later row."""
        return self._each("to_model")

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        kinds = [isinstance(scale, CensoredScale) for scale in self.scales]
        low, high = self._each("limit_to_model"), self._each("upper_to_model")
        return np.where(kinds, low, self.recorded), np.where(kinds, high, self.recorded)

    @cached_property
    def _latent(self) -> Latent:
        return draw_latent(self.recorded, *self._cells, self.age, self.rounds)

    @property
    def modelled(self) -> Array:
        """The same, but for a censored value, which gets a state drawn within its cell."""
        return self._latent.states if self.censored else self.recorded

    @cached_property
    def offset(self) -> Array:
        return self.modelled.mean(axis=0)

    @cached_property
    def size(self) -> Array:
        return self.modelled.std(axis=0)

    @cached_property
    def standard(self) -> Array:
        return (self.modelled - self.offset) / self.size

    @cached_property
    def log_stretch(self) -> Array:
        """log |d values / d standard| of each row, by which densities on two scales compare.

        A zero under the square root stands for the values that round to it. A censored value has
        the density of its drawn state, which turns the model's density into the chance of its cell.
        """
        logs = np.empty(self.values.shape)
        for i, (scale, x) in enumerate(zip(self.scales, self.values.T, strict=True)):
            x = np.where(x > scale.lowest, x, x[x > scale.lowest].min() / 8)
            logs[:, i] = np.log(scale.stretch(scale.to_model(x)) + TINY)
        if self.censored:
            logs = np.where(np.less(*self._cells), self._latent.log_density, logs)
        return (logs + np.log(self.size)).sum(axis=1)

    def to_data(self, standard: Array) -> Array:
        z = standard * self.size + self.offset
        return np.stack([s.to_data(z[..., i]) for i, s in enumerate(self.scales)], axis=-1)

    def rows(self, lags: int) -> Rows:
        """Those that have this many values before them."""
        return np.flatnonzero(self.age >= lags)

    def before(self, rows: Rows, lags: int, recorded: bool = False) -> Array:
        """The features of each row: the values before it, the newest first."""
        table = (self.recorded - self.offset) / self.size if recorded else self.standard
        Z = table[rows[:, None] - np.arange(1, lags + 1)].reshape(len(rows), -1)
        return unwrapped(Z, self.width, self.turns)

    def after(self, rows: Rows) -> Array:
        """The targets: the rows themselves, with an angle reached the short way round."""
        Y = self.standard[rows]
        for i, turn in self.turns.items():
            Y[:, i] -= turn * np.round((Y[:, i] - self.standard[rows - 1, i]) / turn)
        return Y

    @cached_property
    def turns(self) -> dict[int, float]:
        """The standardised period of each angle that goes all the way round."""
        return {i: scale.period / self.size[i] for i, scale in circles(self.scales).items()}


def unwrapped(Z: Array, width: int, turns: dict[int, float]) -> Array:
    """Blocks of lags, changed in place so that an angle's past has no jump."""
    for i, turn in turns.items():
        Z[:, i::width] = np.unwrap(Z[:, i::width], period=turn)
    return Z
