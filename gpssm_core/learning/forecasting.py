"""Forecasts of a learned model's readings.

Each path keeps one plausible map. An error in the map acts at every step in the same direction, so
a fresh error at each step would make the bands of a short log too narrow.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import random_generator
from gpssm_core.dynamics import Dynamics, KnownMap, StateSpace
from gpssm_core.dynamics.driven import own_count
from gpssm_core.dynamics.simulation import sample_step
from gpssm_core.findings.learning import follows_recent_map
from gpssm_core.learning.hidden.ensemble import filtered_states, modelled
from gpssm_core.learning.recent.loan import Loan, takes_part
from gpssm_core.progress import checkpoint
from gpssm_core.propagation import Tube, checked_request
from gpssm_core.propagation.sampled import sampled_tube
from gpssm_core.propagation.verdicts import judged

# A model draws so many maps, once, and the paths of all its forecasts take them in turn.
PLAUSIBLE_MAPS = 1000
# Beside a recent map, one path in so many follows the chosen model from the start.
OWN_EVERY = 3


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
    """
    k, n, shared = len(histories), model.n_states, own_count(model.space)
    lent = (np.arange(samples) % OWN_EVERY > 0) & (recent and takes_part(model, histories))
    # The rows of x on the chosen model come first, and `places` has each one's place in the result.
    x = _starts(model, histories, int(np.sum(~lent)), rng)
    places, loan = np.flatnonzero(np.tile(~lent, k)), None
    if lent.any():
        loan = Loan(model, histories, steps, int(lent.sum()), rng)
        places = np.r_[places, np.flatnonzero(np.tile(lent, k))[loan.order]]
        x = np.vstack([x, np.c_[loan.starts, np.tile(x[0, shared:], (len(loan.starts), 1))]])
    maps, rank = model.plausible_maps, np.argsort(places)
    last = np.repeat(modelled(model, histories[:, -1:])[:, 0], samples, axis=0)
    for step in range(steps + 1):
        checkpoint("Simulating", step / steps)
        own = len(x) - (loan.staying(step) if loan else 0)
        if step:
            x[:own] = _step(maps, x[:own], rng)
        if step and loan and own < len(x):
            x[own:, :shared] = loan.advanced(x[own:, :shared])
            x[own:, shared:] = np.fmax.reduce(x[:own, shared:])  # All paths share one clock.
        shown = x.copy()
        if model.sensor_sd.any():
            shown[:own, :n] += model.sensor_sd * rng.standard_normal((own, n))
        shown = shown[rank]
        if not step:
            shown[:, :n] = np.where(np.isnan(last), shown[:, :n], last)
        yield shown


def _starts(model: Any, histories: Array, samples: int, rng: np.random.Generator) -> Array:
    """The state at the end of each history, (k samples, states)."""
    if not _is_known(model, histories):
        states = filtered_states(model, model.sensor_sd, modelled(model, histories), samples, rng)
        return states.reshape(len(histories) * samples, -1)
    # The oldest row of a short history is taken to have held before.
    newest = histories[:, (histories.shape[1] - 1 - np.arange(model.lags)).clip(0)]
    states = model.space.states("history", newest.reshape(len(histories), -1))
    return np.repeat(states, samples, axis=0)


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
    if takes_part(model, history[None]):
        said = follows_recent_map(*model.recent_model.periods[:1])
        tube = replace(tube, findings=(*tube.findings, said))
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
