"""The paths of a forecast that start on the recent map, and when each leaves it."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.estimator import advanced
from gpssm_core.tolerances import ESCAPE

# Paths leave one by one, between these shares of the rows that the recent map has seen.
LEAVING = (0.25, 1.0)


def takes_part(model: Any, histories: Array) -> bool:
    """Only the chosen model can start from a state that is partly missing."""
    recent, whole = model.recent_model, not np.isnan(histories[:, -model.lags :]).any()
    return recent is not None and whole and histories.shape[1] >= recent.lags


class Loan:
    """So many `samples` of each history, in the `order` that they leave. `starts` have the chosen
    model's lags, in its coordinates."""

    def __init__(
        self, model: Any, histories: Array, steps: int, samples: int, rng: np.random.Generator
    ) -> None:
        held, count = _without_old_faults(model, histories), len(histories) * samples
        self.order = rng.permutation(count)
        self.starts = held[self.order // samples, : -model.lags - 1 : -1].reshape(count, -1)
        self._leaving = model.recent_model.span * np.linspace(*LEAVING, count)
        self._paths = model.recent_model.paths(held, steps, samples, rng)

    def staying(self, step: int) -> int:
        """How many paths still take this step on the recent map."""
        return int(np.sum(self._leaving >= step))

    def advanced(self, x: Array) -> Array:
        """The states of those paths, one step later. NaN if one has escaped."""
        following = next(self._paths)[self.order[-len(x) :]]
        following[~(np.abs(following) < ESCAPE).all(axis=1)] = np.nan
        return advanced(x, following)


def _without_old_faults(model: Any, histories: Array) -> Array:
    """In model coordinates, with NaN for a reading that is off its scale, or a whole range beyond
    what is usual.

    The chosen map does not look so far back, so such a reading must not steer a forecast. What is
    usual includes the history's median, since a log may have trended on.
    """
    with np.errstate(all="ignore"):
        z = np.ma.masked_invalid(model.space.to_model(histories))
    logged, middle = model.Y[:, : model.n_states], np.ma.median(z, axis=1, keepdims=True)
    low, high = np.minimum(middle, logged.min(axis=0)), np.maximum(middle, logged.max(axis=0))
    sound = (np.abs(z - z.clip(low, high)) <= high - low).filled(False)
    sound[:, -model.lags :] = True
    return np.where(sound, z.data, np.nan)
