"""Two plants of one log, compared by their free runs over it."""

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.gp.low_rank import spread
from gpssm_core.identification.members import FOLDS, Field, loss
from gpssm_core.identification.selection import as_good
from gpssm_core.learning.plant import LearnedPlant

_PATHS = 64


def runs_as_well(plant: LearnedPlant, rival: LearnedPlant, field: Field) -> bool:
    """The better one-step fit can still run far worse. Both have seen the rows that they run on."""
    runs = field.scored_runs
    lengths = runs.counted.sum(axis=0)
    kept = spread(len(lengths), FOLDS)
    own, other = (
        np.vstack([_misses(each, field.record.age, runs.starts[j], lengths[j]) for j in kept])
        for each in (plant, rival)
    )
    return loss(own) < as_good(len(own)) * loss(other)


def _misses(plant: LearnedPlant, age: Indices, start: int, steps: int) -> Array:
    """In sds of the log."""
    series = plant.data.series
    before, coming = slice(start - age[start], start), slice(start, start + steps)
    past = np.hstack([series.values[before], series.inputs[before]])
    mean = plant.run(past, series.inputs[coming], _PATHS, 0).mean[1:]
    return np.nan_to_num((mean - series.values[coming]) / series.values.std(axis=0), nan=np.inf)
