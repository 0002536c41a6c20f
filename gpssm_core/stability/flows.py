"""Where simulated weight went at each step, and the first-passage time that follows."""

import numpy as np

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.findings import stability as say
from gpssm_core.stability.passage import Passage
from gpssm_core.tolerances import TINY, UNSEEN
from gpssm_core.transfer import AbsorbingChain

# Relative standard errors: at which to stop, and above which an estimate means nothing.
PRECISE, _MEANINGLESS = 0.02, 0.5
_NOTHING = 1e-30
# Early and late rates are the same if they differ by fewer standard errors than this.
_SAME_RATE = 2.5


class Flows:
    """By step and independent group: the weight from each well to each, the event or escape."""

    def __init__(self, groups: int, wells: int, cycle: float = 1) -> None:
        self._cycle = cycle
        self.event, self.escape = wells, wells + 1
        self._shape = groups, wells, wells + 2
        self._steps: list[Array] = []

    def record(self, group: Indices, origin: Indices, target: Indices, weights: Array) -> None:
        index = np.ravel_multi_index((group, origin, target), self._shape)
        totals = np.bincount(index, weights, int(np.prod(self._shape)))
        self._steps.append(totals.reshape(self._shape).astype(float))

    @property
    def finished(self) -> bool:
        return bool(self._steps[-1][..., : self.event].max() < _NOTHING)

    @property
    def visited(self) -> Mask:
        """Whether any weight has been in each well."""
        return np.asarray(np.sum(self._steps, axis=(0, 1, 3)) > 0)

    def sufficient(self, aim: float) -> bool:
        """Whether further steps would add little."""
        flows = np.array(self._steps)
        mean, error, steady = self._estimate(flows)
        return bool(flows[..., self.escape].any()) or (steady and error < aim * mean)

    def passage(self, steps: int) -> Passage:
        flows = np.array(self._steps)
        ended = np.pad(flows[..., self.event].sum(axis=2), ((1, 0), (0, 0))).cumsum(axis=0)
        so_far = np.minimum(ended, 1)[np.minimum(np.arange(steps + 1), len(flows))]
        chance, groups = so_far.mean(axis=1), self._shape[0]
        spread = (so_far / np.maximum(chance, TINY)[:, None]).std(axis=1, ddof=1)
        curve = chance, chance * spread / np.sqrt(groups)
        if escaped := flows[..., self.escape].sum() / groups:
            return Passage(
                np.inf, 0.0, "simulation", *curve, np.inf, (say.runs_away_first(escaped),)
            )
        mean, error, steady = self._estimate(flows)
        if not error < _MEANINGLESS * mean:
            return Passage(
                np.nan, np.nan, "simulation", *curve, flows.sum() / groups, (say.too_rare(),)
            )
        doubt = () if steady else (say.rate_unsteady(),)
        return Passage(mean, error, "simulation", *curve, max(1.0, mean - 3 * error), doubt)

    def _estimate(self, flows: Array) -> tuple[float, float, bool]:
        """The mean time, its jackknife error, and whether the rates have stopped changing.

        What still waits is taken to move on at the rates seen over the second half of the run.
        Under a clock those rates go round, so they are averaged over whole cycles.
        """
        cycle = self._cycle
        half, quarter = (round(cycle * max(len(flows) // n // cycle, 1)) for n in (2, 4))
        times = self._times(flows, slice(-half, None))
        if not np.isfinite(times).all():
            return np.inf, np.inf, False
        mean = float(times.mean())
        error = mean * _jackknife_error(times / mean)
        if mean < (1 + UNSEEN) * flows.sum() / self._shape[0]:
            return mean, error, True
        if len(flows) < round(cycle):
            return np.inf, np.inf, False
        windows = slice(-2 * quarter, -quarter), slice(-quarter, None)
        early, late = (self._times(flows, window) for window in windows)
        if not np.isfinite([early, late]).all():
            return mean, error, False
        change = (late - early) / mean
        return mean, error, bool(abs(change.mean()) < _SAME_RATE * _jackknife_error(change))

    def _times(self, flows: Array, window: slice) -> Array:
        """The mean time without each group in turn."""
        others = (1 - np.eye(self._shape[0])) / (self._shape[0] - 1)
        times = others @ flows.sum(axis=(0, 2, 3))
        if self.finished:
            return times
        waiting = others @ flows[-1, ..., : self.event].sum(axis=1)
        for j, moves in enumerate(np.tensordot(others, flows[window].sum(axis=0), 1)):
            rates = moves / np.maximum(moves.sum(axis=1, keepdims=True), TINY)
            chain = AbsorbingChain(rates[:, : self.event], rates[:, self.event])
            held = waiting[j] > 0
            times[j] += waiting[j, held] @ chain.solve(np.ones(self.event))[held]
        return times


def _jackknife_error(without_each: Array) -> float:
    return float(without_each.std() * np.sqrt(len(without_each) - 1))
