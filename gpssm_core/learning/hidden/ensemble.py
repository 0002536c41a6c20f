"""The state at the end of a history of readings, as samples: an ensemble Kalman filter.

It asks only for the model's steps, so it serves every noise law and any number of lags.
"""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.dynamics.driven import DrivenSpace, own_count
from gpssm_core.dynamics.simulation import sample_step
from gpssm_core.progress import checkpoint
from gpssm_core.tolerances import TINY

# So many of the filter's memories are read, within these counts of rows.
MEMORIES, FEWEST, MOST = 8, 20, 300
SAMPLES = 4000


def rows_needed(model: Any, sensor_sd: Array) -> int:
    """Older rows no longer bear on the state."""
    lags = own_count(model.space) // len(sensor_sd)
    memory = (sensor_sd / (model.noise.sd[: len(sensor_sd)] + np.finfo(float).tiny)).max()
    return lags + int(np.clip(MEMORIES * lags * min(memory, MOST), FEWEST, MOST))


def filtered_states(
    model: Any, sensor_sd: Array, histories: Array, samples: int, rng: np.random.Generator
) -> Array:
    """(k, samples, states), from histories (k, rows, columns) in model coordinates, with NaN for
    a missing reading. Before its first row, each state is any of those that the model has seen.
    A clock reaches its initial value at the last row."""
    histories, space = histories[:, -rows_needed(model, sensor_sd) :], model.space
    shape, seen, own = (len(histories), samples, space.n_states), model.X, own_count(space)
    x = seen[rng.integers(len(seen), size=shape[:2])]
    if isinstance(space, DrivenSpace):
        x[..., -1] = (space.initial[-1] + 1 - histories.shape[1]) % space.cycle
    for done, row in enumerate(histories.swapaxes(0, 1)):
        checkpoint("Filtering the history", done / histories.shape[1])
        if done:
            following = sample_step(model, x.reshape(-1, shape[2]), rng).reshape(shape)
            x = np.where(np.isnan(following), x, following)
        for i, reading in enumerate(row.T):
            offsets = x[..., :own] - x[..., :own].mean(axis=1, keepdims=True)
            covariance = (offsets[:, None, :, i] @ offsets)[:, 0] / samples
            gain = covariance / (covariance[:, [i]] + sensor_sd[i] ** 2 + np.finfo(float).tiny)
            errors = rng.standard_normal(shape[:2])
            errors = sensor_sd[i] * (errors - errors.mean(axis=1, keepdims=True))
            misses = np.nan_to_num(reading[:, None] + errors - x[..., i])
            x[..., :own] += misses[..., None] * gain[:, None]
    return x


def modelled(model: Any, histories: Array) -> Array:
    """In model coordinates, with NaN left where a reading is missing."""
    n, known, stand_in = model.n_states, np.isfinite(histories), model.space.shown(model.X[0])
    rows = model.space.states("history", np.where(known, histories, stand_in).reshape(-1, n))
    return np.where(known, rows[:, :n].reshape(histories.shape), np.nan)


@public
def last_state(model: Any, sensor_sd: Array, history: Array) -> tuple[Array, Array]:
    """The filtered state's centre and covariance, as `propagate` takes them."""
    rows, rng = modelled(model, history[None]), np.random.default_rng(0)
    states = filtered_states(model, sensor_sd, rows, SAMPLES, rng)[0]
    offsets = states - states[0]  # So that a clock stays exact.
    centre, cov = states[0] + offsets.mean(axis=0), np.atleast_2d(np.cov(offsets.T))
    sd = np.sqrt(cov.diagonal())
    stretch = np.diff(model.space.to_data([centre, centre + sd]), axis=0)[0] / (sd + TINY)
    return model.space.to_data(centre), cov * np.outer(stretch, stretch)
