"""Forecasts of a learned model's readings.

Each path keeps one plausible map. An error in the map acts at every step in the same direction, so
a fresh error at each step would make the bands of a short log too narrow.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import random_generator
from gpssm_core.dynamics import KnownMap, StateSpace
from gpssm_core.dynamics.driven import own_count
from gpssm_core.dynamics.simulation import run_chain
from gpssm_core.findings.learning import half_follow_recent_map
from gpssm_core.learning.hidden.ensemble import filtered_states, modelled
from gpssm_core.propagation import Tube, checked_request
from gpssm_core.propagation.sampled import sampled_tube
from gpssm_core.propagation.verdicts import judged

# A model draws so many maps, once, and the paths of all its forecasts take them in turn.
PLAUSIBLE_MAPS = 1000


def forecast_paths(
    model: Any, histories: Array, steps: int, samples: int, rng: np.random.Generator
) -> Iterator[Array]:
    """As `reading_paths`, but every second path of a history follows the model's recent map."""
    if not _heeds_recent(model, histories) or samples < 2:
        yield from reading_paths(model, histories, steps, samples, rng)
        return
    own = reading_paths(model, histories, steps, samples - samples // 2, rng)
    held = _without_old_faults(model, histories)
    others = reading_paths(model.recent_model, held, steps, samples // 2, rng)
    k, shared = len(histories), own_count(model.space)
    for x, other in zip(own, others, strict=True):
        both = np.empty((k, samples, x.shape[1]))
        both[:, ::2] = x.reshape(k, -1, x.shape[1])
        both[:, 1::2, :shared] = other[:, :shared].reshape(k, -1, shared)
        both[:, 1::2, shared:] = np.fmax.reduce(x[:, shared:])  # A clock is the same on all paths.
        yield both.reshape(k * samples, -1)


def _heeds_recent(model: Any, histories: Array) -> bool:
    return model.recent_model is not None and histories.shape[1] >= model.recent_model.lags


def _without_old_faults(model: Any, histories: Array) -> Array:
    """With NaN for a reading that is off its scale, or a whole range beyond what is usual.

    The chosen map does not look so far back, so such a reading must not steer a forecast. What is
    usual includes the history's median, since a log may have trended on.
    """
    with np.errstate(all="ignore"):
        z = model.space.to_model(histories)
    z = np.ma.masked_invalid(z)
    logged, middle = model.Y[:, : model.n_states], np.ma.median(z, axis=1, keepdims=True)
    low, high = np.minimum(middle, logged.min(axis=0)), np.maximum(middle, logged.max(axis=0))
    sound = (np.abs(z - z.clip(low, high)) <= high - low).filled(False)
    sound[:, -model.lags :] = True
    return np.where(sound, histories, np.nan)


def reading_paths(
    model: Any, histories: Array, steps: int, samples: int, rng: np.random.Generator
) -> Iterator[Array]:
    """The last row of each history, and the readings after each step: (k samples, states) each, in
    model coordinates. The histories, (k, rows, columns), are in the data's units."""
    n, sensor_sd = model.n_states, model.sensor_sd
    if _is_known(model, histories):
        # The oldest row of a short history is taken to have held before.
        newest = histories[:, (histories.shape[1] - 1 - np.arange(model.lags)).clip(0)]
        newest = newest.reshape(len(histories), -1)
        starts = np.repeat(model.space.states("history", newest), samples, axis=0)
        yield from _along_maps(model, starts, steps, rng)
        return
    rows = modelled(model, histories)
    starts = filtered_states(model, sensor_sd, rows, samples, rng).reshape(len(rows) * samples, -1)
    last = np.repeat(rows[:, -1], samples, axis=0)
    for step, x in enumerate(_along_maps(model, starts, steps, rng)):
        shown = x.copy()
        shown[:, :n] += sensor_sd * rng.standard_normal(last.shape)
        if not step:
            shown[:, :n] = np.where(np.isnan(last), shown[:, :n], last)
        yield shown


def forecast_readings(
    model: Any, space: StateSpace, history: Array, steps: int, samples: int, seed: int
) -> Tube:
    """`space` has the box of the logged readings, against which these are judged."""
    space = model.space if _is_known(model, history[None]) else space
    readings = KnownMap(model.mean_at, model.noise, space)
    start = model.space.to_data(model.X[-1])
    request = checked_request(readings, start, steps, "functions", True, samples, seed, None)
    rng = random_generator(seed)
    paths = forecast_paths(model, history[None], request.steps, request.samples, rng)
    tube = sampled_tube(request, next(paths), paths)
    if _heeds_recent(model, history[None]):
        tube = replace(tube, findings=(*tube.findings, half_follow_recent_map()))
    # The map is a learned one, so the forecast must say when it leaves the data.
    return judged(tube, replace(request, model=model), False).in_units(space)


def _is_known(model: Any, histories: Array) -> bool:
    """Whether the last readings are the state itself."""
    return not (model.sensor_sd.any() or np.isnan(histories[:, -model.lags :]).any())


def _along_maps(model: Any, starts: Array, steps: int, rng: np.random.Generator) -> Iterator[Array]:
    """The starts, and the states after each step."""
    maps, rounds = model.plausible_maps, -(-len(starts) // PLAUSIBLE_MAPS)
    batches = np.resize(starts, (rounds, PLAUSIBLE_MAPS, starts.shape[1]))
    runs = [run_chain(maps, batch, steps, rng) for batch in batches]
    return chain([starts], (np.vstack(x)[: len(starts)] for x in zip(*runs, strict=True)))
