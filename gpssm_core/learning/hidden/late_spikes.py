"""Spikes in a history. No later row may yet show one up, so it is known by its size alone."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpssm_core.arrays import Array, Mask
from gpssm_core.dynamics import StateSpace
from gpssm_core.dynamics.scales import Scale
from gpssm_core.learning.hidden.spikes import LONGEST


def least_spike(space: StateSpace, readings: Array, spikes: Mask) -> Array:
    """Each column's jump that best tells the log's spikes from the rest. NaN if none does."""
    least = np.full(readings.shape[1], np.nan)
    for i in np.flatnonzero(spikes.any(axis=0)):
        jumps = _jumps(space.scales[i], readings[None, :, i])[0]
        order = np.argsort(-jumps)
        lead = np.where(spikes[order, i], 1, -1).cumsum()
        if lead[last := lead.argmax()] > 0:
            least[i] = np.sqrt(jumps[order[last : last + 2]].prod())
    return least


def without_spikes(model: Any, histories: Array) -> Array:
    """(k, rows, columns) in the data's units, with NaN for a reading like the log's spikes."""
    sound = histories.copy()
    for i in np.flatnonzero(~np.isnan(model.least_spike)):
        jumps = _jumps(model.space.scales[i], histories[..., i])
        sound[jumps >= model.least_spike[i], i] = np.nan
    return sound


def _jumps(scale: Scale, readings: Array) -> Array:
    """Of each reading, (k, rows), from the median of the latest ones. Endless off the scale."""
    with np.errstate(all="ignore"):
        z = scale.to_model(readings)
    z = np.where(np.isfinite(z), z, np.nan)
    earlier = np.pad(z, ((0, 0), (2 * LONGEST, 0)), constant_values=np.nan)
    latest = np.ma.masked_invalid(sliding_window_view(earlier, 2 * LONGEST + 1, axis=1))
    jumps = np.abs(z - np.ma.median(latest, axis=-1).filled(np.nan))
    return np.select([np.isnan(readings), np.isnan(z)], [0, np.inf], jumps)
