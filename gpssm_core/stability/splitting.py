"""First-passage times by simulation, with paths split as they near the event.

This is the weighted ensemble of Huber and Kim (1996). Paths are binned by their nearness to the
event, and each bin is resampled within itself, keeping its weight. Rare exits are then seen
often, with small weights. Independent groups of paths give the error bars.
"""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.progress import checkpoint
from gpssm_core.simulation import sample_step
from gpssm_core.stability.budget import affordable_share
from gpssm_core.stability.passage import TOO_RARE, Passage, runaway_note
from gpssm_core.stability.regions import Event

_GROUPS, _PATHS, _BINS = 16, 256, 16
_MOST_STEPS, _CHECK_EVERY = 800, 20
# What a model with costly predictions is cut down to.
_FEWEST_PATHS, _FEWEST_STEPS = 64, 200
# Relative standard errors: at which to stop, and above which an estimate means nothing.
_PRECISE, _MEANINGLESS = 0.02, 0.5


def simulate_passage(
    dynamics: Dynamics,
    start: Array,
    event: Event,
    steps: int,
    noise: bool,
    rng: np.random.Generator,
) -> Passage:
    """Run until the mean is precise and `steps` have passed, or the budget is spent."""
    share = affordable_share(dynamics)
    paths = max(_FEWEST_PATHS, round(_PATHS * share))
    x = np.tile(start, (_GROUPS * paths, 1))
    weights, group = np.full(len(x), 1 / paths), np.arange(len(x)) // paths
    scale = np.ptp(dynamics.region, axis=1)
    closed = np.isfinite([event.before.lower, event.before.upper]).all()
    ended, waiting, escaped = [np.zeros(_GROUPS)], [np.ones(_GROUPS)], 0.0
    last = max(steps, _FEWEST_STEPS, min(_MOST_STEPS, round(_MOST_STEPS * share * _PATHS / paths)))
    for step in range(1, last + 1):
        checkpoint("Simulating first passages", step / last)
        x = sample_step(dynamics, x, noise, rng)
        lost = np.isnan(x[:, 0]) & (not closed)
        done = event.happened(x) & ~lost
        going = ~(done | lost)
        escaped += weights[lost].sum() / _GROUPS
        for history, rows in ((ended, done), (waiting, going)):
            history.append(np.bincount(group, weights * rows, _GROUPS).astype(float))
        if waiting[-1].max() < 1e-30:
            break
        if step >= steps and step % _CHECK_EVERY == 0:
            mean, error, steady = _estimate(np.array(ended), np.array(waiting))
            if escaped or (steady and error < _PRECISE * mean):
                break
        x, weights, group = x[going], weights[going], group[going]
        nearness = event.nearness(x, np.average(x, axis=0, weights=weights), scale)
        kept, weights = _resample(nearness, weights, group, paths, rng)
        x, group = x[kept], group[kept]
    return _summary(np.array(ended), np.array(waiting), escaped, steps)


def _resample(
    nearness: Array, weights: Array, group: np.ndarray, paths: int, rng: np.random.Generator
) -> tuple[np.ndarray, Array]:
    """Rows to keep, and their weights. Half the paths follow the weight, and half the bins."""
    level = (nearness - nearness.min()) / (np.ptp(nearness) or 1.0)
    cell = group * _BINS + np.minimum(level * _BINS, _BINS - 1).astype(np.intp)
    order = np.lexsort((nearness, cell))
    mass = np.bincount(cell, weights, _GROUPS * _BINS).reshape(_GROUPS, _BINS)
    occupied = mass > 1e-290
    share = occupied / np.maximum(occupied.sum(axis=1, keepdims=True), 1)
    share += occupied * mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-300)
    counts = np.round(share.ravel() * paths / 2).astype(np.intp)
    # Each cell spans one unit of this ladder, however small its weight.
    rungs = np.cumsum((weights / np.maximum(mass.ravel(), 1e-300)[cell])[order])
    ends = np.cumsum(np.bincount(cell, minlength=mass.size))
    first = ends - np.bincount(cell, minlength=mass.size)
    new = np.repeat(np.arange(mass.size), counts)
    rank = np.arange(len(new)) - (np.cumsum(counts) - counts)[new]
    heights = np.append(0, rungs)[first[new]] + (rank + rng.random(mass.size)[new]) / counts[new]
    picks = np.clip(np.searchsorted(rungs, heights), first[new], ends[new] - 1)
    return order[picks], mass.ravel()[new] / counts[new]


def _estimate(ended: Array, waiting: Array) -> tuple[float, float, bool]:
    """The mean time, its standard error, and whether the rate of passage has stopped changing.

    What still waits is taken to end at the rate seen over the second half of the run.
    """
    steps = len(ended) - 1
    half, quarter = steps // 2, 3 * steps // 4
    passed, left = waiting[:-1].sum(axis=0), waiting[-1]
    if left.max() < 1e-30:
        return float(passed.mean()), _standard_error(passed), True
    rates = ended[1:] / np.maximum(waiting[:-1].mean(axis=1, keepdims=True), 1e-300)
    rate = rates[half:].mean(axis=0)
    if rate.mean() < 1e-290:
        return np.inf, np.inf, False
    tail = left.mean() / rate.mean()
    each = passed + left / rate.mean() - tail * (rate / rate.mean() - 1)
    change = (rates[quarter:].mean(axis=0) - rates[half:quarter].mean(axis=0)) / rate.mean()
    mean = float(each.mean())
    steady = abs(change.mean()) < 2 * _standard_error(change) or tail < 1e-6 * mean
    return mean, mean * _standard_error(each / mean), bool(steady)


def _standard_error(by_group: Array) -> float:
    return float(by_group.std(ddof=1) / np.sqrt(_GROUPS))


def _summary(ended: Array, waiting: Array, escaped: float, steps: int) -> Passage:
    so_far = np.minimum(ended.cumsum(axis=0), 1)[np.minimum(np.arange(steps + 1), len(ended) - 1)]
    probability = so_far.mean(axis=1)
    relative = so_far / np.maximum(probability, 1e-300)[:, None]
    curve = probability, probability * relative.std(axis=1, ddof=1) / np.sqrt(_GROUPS)
    if escaped:
        return Passage(np.inf, 0.0, "simulation", *curve, np.inf, runaway_note(escaped))
    mean, error, steady = _estimate(ended, waiting)
    if not error < _MEANINGLESS * mean:
        seen = float(waiting.sum() / _GROUPS)
        return Passage(np.inf, np.inf, "simulation", *curve, seen, TOO_RARE)
    note = "" if steady else "The rate was still changing, so the error bar may be too small."
    return Passage(mean, error, "simulation", *curve, max(1.0, mean - 3 * error), note)
