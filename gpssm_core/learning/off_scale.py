"""Histories with readings that a model's scale cannot hold, such as a zero under a logarithm.

The scale was chosen on the log alone, so a later reading may prove it wrong.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.data.result import Transitions
from gpssm_core.findings import Finding
from gpssm_core.findings import learning as say


@dataclass(frozen=True, eq=False)
class Fallback:
    """`learn` has the user's options, apart from the `scales` that were asked for."""

    learn: Callable[..., Any]
    scales: tuple[str, ...]
    _made: dict[tuple[str, ...], Any] = field(default_factory=dict)

    def model(self, data: Transitions, columns: Mask) -> Any:
        """The log's model with these columns on a linear scale."""
        scales = tuple(np.where(columns, "linear", self.scales).tolist())
        if scales not in self._made:
            self._made[scales] = self.learn(data, scale=scales)
        return self._made[scales]


@dataclass(frozen=True, eq=False)
class OffScale:
    """Of histories, (k, rows, columns) in the data's units.

    A reading at the very end of its scale, which the log came near, is `rounded`. One beyond the
    end `refutes` the scale, unless it is old and so far out that it must be a fault.
    """

    # With the log's own extreme for a rounded reading, and NaN for an old one that is off scale.
    held: Array
    rounded: Mask
    refutes: Mask

    @classmethod
    def of(cls, model: Any, histories: Array) -> "OffScale":
        off, at_end = np.zeros((2, *histories.shape), bool)
        for i, scale in enumerate(model.space.scales[: model.n_states]):
            x = histories[..., i]
            off[..., i] = ~scale.admits(x) & ~np.isnan(x)
            at_end[..., i] = np.isin(x, scale.uncensored.ends)
        if not off.any():
            return cls(histories, off, off)
        logged = model.data.series.values
        low, high = logged.min(axis=0), logged.max(axis=0)
        nearest = histories.clip(low, high)
        near = np.abs(histories - nearest) <= high - low
        rounded = off & at_end & near
        old = np.arange(histories.shape[1])[::-1, None] >= model.lags
        chosen = np.equal(model.fallback.scales, "auto")
        held = np.select([rounded, off & old], [nearest, np.nan], histories)
        return cls(held, rounded, off & ~rounded & (near | ~old) & chosen)

    def findings(self, model: Any, history: Array) -> Iterator[Finding]:
        """For the first of the histories, as it was given."""
        for i, name in enumerate(model.names):
            scale = model.space.scales[i].uncensored.name
            if self.refutes[0, :, i].any():
                yield say.scale_refuted(name, float(history[self.refutes[0, :, i], i][-1]), scale)
            elif self.rounded[0, -1, i] and not self.refutes.any():
                yield say.end_of_scale(name, float(history[-1, i]), scale, self.held[0, -1, i])
