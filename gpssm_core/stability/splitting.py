"""First-passage times by simulation, with paths split as they near the event.

This is the weighted ensemble of Huber and Kim (1996). Paths are binned by their nearness to the
event, and each bin is resampled within itself, keeping its weight. Rare exits are then seen
often, with small weights. Each path also remembers the last well that it visited, and is split
on the way to another, so that slow crossings are timed too.
"""

from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.dynamics import Dynamics
from gpssm_core.dynamics.simulation import MAX_STEPS, sample_step
from gpssm_core.findings import stability as say
from gpssm_core.progress import checkpoint
from gpssm_core.stability.budget import affordable_share
from gpssm_core.stability.flows import PRECISE, Flows
from gpssm_core.stability.passage import Passage
from gpssm_core.stability.regions import Event
from gpssm_core.stability.wells import CORE, Wells
from gpssm_core.tolerances import LEAST_MASS, TINY

_GROUPS, _PATHS, _MOST_STEPS = 16, 256, 800
# What a model with costly predictions is cut down to.
_FEWEST_PATHS, _FEWEST_STEPS = 64, 200
_BINS, _CROSSING_BINS = 16, 8


def simulate_passage(
    dynamics: Dynamics,
    start: Array,
    event: Event,
    steps: int,
    rng: np.random.Generator,
    error: float,
) -> Passage:
    """Run until the mean is precise and `steps` have passed, or the budget is spent."""
    share = affordable_share(dynamics) * min((PRECISE / error) ** 2, 1)
    # Under a clock, the rate of exits is known only after whole cycles.
    cycle = max(getattr(dynamics.space, "cycle", 1), 1)
    least = max(steps, min(round(2 * cycle), MAX_STEPS))
    # A run that has to be long makes do with fewer paths, down to one for each bin.
    fewest = max(_BINS, _FEWEST_PATHS * _FEWEST_STEPS / max(least, _FEWEST_STEPS))
    paths = round(max(fewest, _PATHS * share * _MOST_STEPS / max(least, _MOST_STEPS)))
    last = max(least, _FEWEST_STEPS, min(_MOST_STEPS, round(_MOST_STEPS * share * _PATHS / paths)))
    wells = Wells(dynamics, start, event, rng)
    x = np.tile(start, (_GROUPS * paths, 1))
    weights, group = np.full(len(x), 1 / paths), np.arange(len(x)) // paths
    well = wells.distances(x).argmin(axis=1)
    copies = np.arange(len(x))
    closed = np.isfinite([event.before.lower, event.before.upper]).all()
    flows = Flows(_GROUPS, wells.count, cycle)
    check = max(least, 20 if wells.count == 1 else _FEWEST_STEPS)
    for step in range(1, last + 1):
        checkpoint("Simulating first passages", step / last)
        # Column by column in memory: NumPy is several times slower along rows this short.
        x = np.asfortranarray(sample_step(dynamics, x, rng, copies))
        escaped = np.isnan(x[:, 0]) & (not closed)
        going = ~(event.happened(x) | escaped)
        x, target = x.T.compress(going, axis=1).T, np.where(escaped, flows.escape, flows.event)
        target[going], crossing = wells.visit(x, well[going])
        flows.record(group, well, target, weights)
        if flows.finished or (step == check and flows.sufficient(error)):
            break
        check += (step == check) * max(20, step // 5)
        weights, group, well = weights[going], group[going], target[going]
        nearness = event.nearness(x, weights @ x / weights.sum(), wells.scale)
        level = (nearness - nearness.min()) / (np.ptp(nearness) or 1.0)
        cell = (group * wells.count + well) * (_BINS + _CROSSING_BINS) + _bins(level, crossing)
        kept, weights = _resample(cell, wells.count, level, weights, paths, rng)
        # The copies of a path stand side by side, and share one prediction.
        is_new = np.append(True, kept[1:] != kept[:-1])
        x, copies = x.T.take(kept[is_new], axis=1).T, is_new.cumsum() - 1
        group, well = group[kept], well[kept]
    found = flows.passage(steps)
    missed = np.isfinite(found.steps) and (wells.may_be_deep & ~flows.visited).any()
    return replace(found, findings=(say.unseen_well(),)) if missed else found


def _bins(level: Array, crossing: Array) -> Indices:
    """By the way to another well once that is well begun, and else by nearness to the event."""
    onward = (crossing - CORE) / (1 - 2 * CORE)
    by_crossing = _BINS + np.minimum(onward * _CROSSING_BINS, _CROSSING_BINS - 1)
    by_level = np.minimum(level * _BINS, _BINS - 1)
    return np.where((onward > 0) & (by_level < _BINS // 2), by_crossing, by_level).astype(np.intp)


def _resample(
    cell: Indices,
    wells: int,
    level: Array,
    weights: Array,
    paths: int,
    rng: np.random.Generator,
) -> tuple[Indices, Array]:
    """Rows to keep, and their weights. Most paths are spread over the cells, the rest by weight."""
    size = _GROUPS * wells * (_BINS + _CROSSING_BINS)
    mass = np.bincount(cell, weights, size).reshape(_GROUPS, -1)
    occupied = mass > LEAST_MASS
    share = 0.6 * occupied / np.maximum(occupied.sum(axis=1, keepdims=True), 1)
    share += 0.4 * mass / np.maximum(mass.sum(axis=1, keepdims=True), TINY)
    counts = (occupied * np.maximum(np.round(share * paths), 1)).ravel().astype(np.intp)
    # Each cell spans one unit of this ladder, however small its weight.
    order = np.argsort(cell + level / 2)
    rungs = np.cumsum((weights / np.maximum(mass.ravel(), TINY)[cell])[order])
    members = np.bincount(cell, minlength=size)
    new = np.repeat(np.arange(size), counts)
    first = (members.cumsum() - members)[new]
    rank = np.arange(len(new)) - (counts.cumsum() - counts)[new]
    heights = np.append(0, rungs)[first] + (rank + rng.random(size)[new]) / counts[new]
    picks = np.clip(np.searchsorted(rungs, heights), first, first + members[new] - 1)
    return order[picks], mass.ravel()[new] / counts[new]
