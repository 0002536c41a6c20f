"""Forecasts of a learned model's readings.

Each path keeps one plausible map. An error in the map acts at every step in the same direction, so
a fresh error at each step would make the bands of a short log too narrow.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, finite_array, random_generator, whole_number
from gpssm_core.dynamics import Dynamics, KnownMap
from gpssm_core.dynamics.simulation import MAX_SAMPLES, MAX_STEPS, sample_step
from gpssm_core.findings.learning import follows_recent_map
from gpssm_core.findings.sensor import ends_in_spike
from gpssm_core.learning.hidden.ensemble import filtered_states, modelled
from gpssm_core.learning.late_spikes import without_faults
from gpssm_core.learning.off_scale import OffScale
from gpssm_core.learning.recent.histories import reach, takes_part, without_old_faults
from gpssm_core.progress import checkpoint
from gpssm_core.propagation import MAX_SAMPLE_STEPS, Tube, checked_request
from gpssm_core.propagation.sampled import sampled_tube
from gpssm_core.propagation.verdicts import judged
from gpssm_core.tolerances import TINY

# A model draws so many maps, once, and the paths of all its forecasts take them in turn.
PLAUSIBLE_MAPS = 1000
# Beside a recent map, one path in so many follows the chosen model from the start. The others go
# over to it one by one, between these shares of the rows that the recent map has seen.
OWN_EVERY, LEAVING = 3, (0.25, 0.75)


def forecast_paths(
    model: Any,
    histories: Array,
    steps: int,
    samples: int,
    rng: np.random.Generator,
    recent: bool = True,
) -> Iterator[Array]:
    """The last row of each history, and the readings after each step: (k samples, states) each, in
    model coordinates. The histories, (k, rows, columns), are in the data's units.

    Recent rows say little of the distant future, so in the end all paths follow the chosen model.
    Until then, it filters what the recent map makes of a path, as it would real readings. A path
    that the recent map would take beyond its reach goes over at once.
    """
    k, n, sensor_sd = len(histories), model.n_states, model.sensor_sd
    x, maps = _starts(model, histories, samples, rng), model.plausible_maps
    last = np.repeat(modelled(model, histories[:, -1:])[:, 0], samples, axis=0)
    shown = _read(x, sensor_sd, rng)
    shown[:, :n] = np.where(np.isnan(last), shown[:, :n], last)
    yield shown
    heeded = takes_part(model, histories) if recent else np.zeros(k, bool)
    on_recent = np.arange(samples) % OWN_EVERY > 0
    places, leaving = np.flatnonzero(np.outer(heeded, on_recent)), np.zeros(0)
    if len(places):
        held, each = without_old_faults(model, histories[heeded]), int(on_recent.sum())
        others = model.recent_model.paths(held, steps, each, rng)
        leaving = model.recent_model.span * rng.uniform(*LEAVING, len(places))
        low, high = np.repeat(reach(model, held), each, axis=1)
    for step in range(1, steps + 1):
        checkpoint("Simulating", step / steps)
        x = _step(maps, x, rng)
        shown = _read(x, sensor_sd, rng)
        if (leaving >= step).any():
            if step == 1:
                gain = _gain(x.reshape(k, samples, -1), sensor_sd)
            readings = next(others)
            values = model.space.to_data(readings)
            leaving[~((low <= values) & (values <= high)).all(axis=1)] = 0
            staying = leaving >= step
            rows, readings = places[staying], readings[staying]
            x[rows] += (readings - shown[rows, :n]) @ gain
            shown[rows] = np.hstack([readings, x[rows, n:]])
        yield shown


def _read(x: Array, sensor_sd: Array, rng: np.random.Generator) -> Array:
    """The states, with the newest values as the sensors show them."""
    shown, n = x.copy(), len(sensor_sd)
    if sensor_sd.any():
        shown[:, :n] += sensor_sd * rng.standard_normal((len(x), n))
    return shown


def _gain(x: Array, sensor_sd: Array) -> Array:
    """Kalman's, (columns, states), from each history's samples of the next state."""
    n = len(sensor_sd)
    if not sensor_sd.any():
        return np.eye(n, x.shape[2])
    offsets = x - x[:, :1]  # So that a clock stays exact.
    offsets = np.nan_to_num(offsets - offsets.mean(axis=1, keepdims=True)).reshape(-1, x.shape[2])
    cov = offsets[:, :n].T @ offsets / (len(offsets) - len(x))
    sds = np.sqrt(cov.diagonal() + sensor_sd**2 + TINY)[:, None]
    return np.linalg.pinv((cov[:, :n] + np.diag(sensor_sd**2)) / sds / sds.T) @ (cov / sds) / sds


def _starts(model: Any, histories: Array, samples: int, rng: np.random.Generator) -> Array:
    """The state at the end of each history, (k samples, states)."""
    if not _is_known(model, histories):
        states = filtered_states(model, model.sensor_sd, modelled(model, histories), samples, rng)
        return states.reshape(len(histories) * samples, -1)
    # The oldest row of a short history is taken to have held before.
    newest = histories[:, (histories.shape[1] - 1 - np.arange(model.lags)).clip(0)]
    states = model.space.states("history", newest.reshape(len(histories), -1))
    return np.repeat(states, samples, axis=0)


def checked_paths(
    model: Any, histories: ArrayLike, steps: int, samples: int
) -> tuple[Array, int, int]:
    """What a user asks of `simulate`, with the histories as (k, rows, columns)."""
    given, n = finite_array("histories", histories), model.n_states
    given = given[..., None] if given.ndim == 2 and n == 1 else given
    if given.ndim != 3 or given.shape[1] < model.lags or given.shape[2] != n:
        raise InputError(
            f"histories has shape {given.shape}. Give (k, rows, {n}), with at least "
            f"{model.lags} row(s) in each history."
        )
    steps = whole_number("steps", steps, 1, MAX_STEPS)
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    if len(given) * samples * max(steps, model.lags) * n > MAX_SAMPLE_STEPS:
        raise InputError(
            f"These paths would hold over {MAX_SAMPLE_STEPS:,} numbers. "
            "Give fewer histories, samples or steps."
        )
    return given, steps, samples


def simulated(model: Any, histories: Array, steps: int, samples: int, seed: int) -> Array:
    """Paths of the readings in the data's units, (k, samples, steps + 1, columns)."""
    off, n = OffScale.of(model, without_faults(model, histories)), model.n_states
    refuted = off.refutes.any(axis=1)
    found = np.empty((len(histories), samples, steps + 1, n))
    for columns in np.unique(refuted, axis=0):
        own = (refuted == columns).all(axis=1)
        if columns.any():
            found[own] = simulated(model.unscaled(columns), histories[own], steps, samples, seed)
        else:
            paths = forecast_paths(model, off.held[own], steps, samples, random_generator(seed))
            for step, x in enumerate(paths):
                found[own, :, step] = model.space.to_data(x[:, :n]).reshape(-1, samples, n)
    return found


def forecast_readings(model: Any, given: Array, steps: int, samples: int, seed: int) -> Tube:
    """From one history, (rows, columns)."""
    sound = without_faults(model, given[None])
    off = OffScale.of(model, sound)
    said = [*off.findings(model, sound[0])]
    if off.refutes.any():
        other = model.unscaled(off.refutes.any(axis=(0, 1)))
        tube = forecast_readings(other, given, steps, samples, seed)
        return replace(tube, findings=(*said, *tube.findings))
    last, history = given[-1], off.held[0]
    space = model.space if _is_known(model, history[None]) else model.space_of_readings
    readings = KnownMap(model.mean_at, model.noise, space)
    start = model.space.to_data(model.X[-1])
    request = checked_request(readings, start, steps, "functions", True, samples, seed, None)
    rng = random_generator(seed)
    paths = forecast_paths(model, history[None], request.steps, request.samples, rng)
    tube = sampled_tube(request, next(paths), paths)
    spiked = np.flatnonzero(np.isnan(history[-1]) > np.isnan(last))
    said += [ends_in_spike(model.names[i], float(last[i])) for i in spiked]
    if takes_part(model, history[None])[0]:
        said.append(follows_recent_map(*model.recent_model.periods[: model.n_states == 1]))
    tube = replace(tube, findings=(*tube.findings, *said))
    # The map is a learned one, so the forecast must say when it leaves the data.
    return judged(tube, replace(request, model=model), False).in_units(space)


def _is_known(model: Any, histories: Array) -> bool:
    """Whether the last readings are the state itself."""
    return not (model.sensor_sd.any() or np.isnan(histories[:, -model.lags :]).any())


def _step(maps: Dynamics, x: Array, rng: np.random.Generator) -> Array:
    """Each row keeps its place among the plausible maps."""
    batches = np.resize(x, (-(-len(x) // PLAUSIBLE_MAPS), PLAUSIBLE_MAPS, x.shape[1]))
    following = np.vstack([sample_step(maps, batch, rng) for batch in batches])
    return maps.space.on_turn(following[: len(x)])
