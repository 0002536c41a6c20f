"""Which histories the recent map can start from, what it may read of them, and how far it goes."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Mask

# Gaps are bridged by a line, which will do for this share of the lags, but not for the newest two.
MOST_MISSING = 0.25


def takes_part(model: Any, histories: Array) -> Mask:
    """A history must hold the map's lags, and a whole turn of each cycle."""
    recent = model.recent_model
    if recent is None or histories.shape[1] < max((recent.lags, *recent.periods)):
        return np.zeros(len(histories), bool)
    missing = np.isnan(histories[:, -recent.lags :])
    return ~missing[:, -2:].any(axis=(1, 2)) & (missing.mean(axis=1).max(axis=1) <= MOST_MISSING)


def without_old_faults(model: Any, histories: Array) -> Array:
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


def reach(model: Any, held: Array) -> tuple[Array, Array]:
    """The least and greatest reading, (k, columns) each, for which a straight map can vouch: a
    whole range beyond the log and the history, in the data's units. `held` is in the model's."""
    logged, rows = (model.space.to_data(z) for z in (model.Y[:, : model.n_states], held))
    low = np.minimum(np.nanmin(rows, axis=1), logged.min(axis=0))
    high = np.maximum(np.nanmax(rows, axis=1), logged.max(axis=0))
    return 2 * low - high, 2 * high - low
