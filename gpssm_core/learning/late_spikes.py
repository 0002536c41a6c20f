"""Spikes that end a log, or lie in a history. No later row may show them up, so size decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.dynamics.scales import Scale
from gpssm_core.findings import find
from gpssm_core.findings.reading import fill_values
from gpssm_core.learning.hidden.spikes import LONGEST
from gpssm_core.learning.recent.model import MOST_HISTORY

# It takes so many spikes to outweigh one real step that would be set aside with them.
ODDS = 4


@dataclass(frozen=True)
class SpikeRule:
    """On the column's `scale`: the least `fall` and `rise` that tell a spike, the most `rows` that
    one has lasted, and the range of the sound readings."""

    column: int
    scale: Scale
    fall: float
    rise: float
    rows: int
    low: float
    high: float

    def finds(self, readings: Array) -> Mask:
        """Of (k, rows). Each reading is held against the last sound one."""
        z = _on_scale(self.scale, readings)
        found, outside = np.isinf(z), np.abs(z - z.clip(self.low, self.high))
        z = np.where(found, np.nan, z)
        sound, its_outside, spike = np.full((3, len(z)), np.nan)
        age, run = np.ones((2, len(z)))
        for row, (now, out) in enumerate(zip(z.T, outside.T, strict=True)):
            cut = np.where(now > sound, self.rise, self.fall)
            leaps = np.abs(now - sound) >= cut * np.where(np.abs(now - spike) < cut, 1, age)
            # What lasts is real, and so is a return towards the usual.
            faulty = leaps & (run <= self.rows) & (out >= its_outside)
            found[:, row] |= faulty
            kept = ~faulty & ~np.isnan(now)
            sound, its_outside = np.where(kept, [now, out], [sound, its_outside])
            age, run = np.where(kept, 1, [age + 1, run + faulty])
            spike = np.where(faulty, now, np.nan)
        return found


def spike_rules(scales: Sequence[Scale], readings: Array, spikes: Mask) -> list[SpikeRule]:
    """For each column that has `spikes`."""
    rules = []
    for i in np.flatnonzero(spikes.any(axis=0)).tolist():
        z, faulty = _on_scale(scales[i], readings[:, i]), spikes[:, i]
        rows = 1 + np.flatnonzero(~faulty[:-1] & np.isfinite(z[:-1]) & np.isfinite(z[1:]))
        fall, rise = (_cut(way * (z[rows] - z[rows - 1]), faulty[rows]) for way in (-1, 1))
        longest = np.diff(np.flatnonzero(np.r_[True, ~faulty, True])).max() - 1
        low, high = np.nanmin(z[~faulty]), np.nanmax(z[~faulty])
        rules.append(SpikeRule(i, scales[i], fall, rise, int(longest), low, high))
    return rules


def _cut(jumps: Array, faulty: Mask) -> float:
    """The size beyond which faulty jumps outweigh the others most. Infinite if none is so."""
    order = np.argsort(-jumps)[: np.count_nonzero(jumps > 0)]
    count = np.r_[0, np.where(faulty[order], 1, -ODDS).cumsum()].argmax()
    return float(np.exp(np.log(jumps[order[count - 1 : count + 1]]).mean())) if count else np.inf


def with_last_rows(readings: Array, spikes: Mask) -> Mask:
    """A log's `spikes`, and those of its last readings that are like them."""
    found, early, late = spikes.copy(), slice(-LONGEST), slice(-3 * LONGEST, None)
    sound = np.where(spikes[late], np.nan, readings[late])
    for rule in spike_rules([Scale()] * spikes.shape[1], readings[early], spikes[early]):
        found[-LONGEST:, rule.column] |= rule.finds(sound[None, :, rule.column])[0, -LONGEST:]
    return found


def without_faults(model: Any, histories: Array) -> Array:
    """The rows that bear on a forecast, (k, rows, columns) in the data's units, with NaN for one
    of the log's fill values, and for a reading like its spikes."""
    sound = histories[:, -MOST_HISTORY:].copy()
    for fill in (one.values for one in model.data.findings if find([one], fill_values)):
        sound[(sound == fill["value"]) & np.equal(model.names, fill["column"])] = np.nan
    for rule in model.spike_rules:
        column = sound[..., rule.column]
        column[rule.finds(column)] = np.nan
    return sound


def _on_scale(scale: Scale, readings: Array) -> Array:
    """Infinite for a reading that is off it."""
    with np.errstate(all="ignore"):
        z = scale.to_model(readings)
    return np.where(np.isfinite(z) | np.isnan(readings), z, np.inf)
