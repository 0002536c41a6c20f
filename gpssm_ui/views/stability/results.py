"""From a view to bounds, moments and passage times."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.dynamics.driven import is_driven, own_count
from gpssm_core.learning.seasonal import SeasonalModel
from gpssm_core.model import GPSSM
from gpssm_core.stability import (
    Box,
    Passage,
    Stability,
    analyze_stability,
    first_exit,
    second_moment_bounds,
    simulate_second_moment,
)
from gpssm_core.stability.times import checked_exit
from gpssm_core.wording import number
from gpssm_ui.framework.params import write_number
from gpssm_ui.framework.view import View
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.keys import MODEL_KEYS
from gpssm_ui.model.training_data import (
    TrainingData,
    fit_arguments,
    fitted_model,
    has_sensor,
    training_data,
)
from gpssm_ui.server.cache.stages import stage

_PATHS, _DATA_STEPS = 300, 50
_SIZES, _LARGEST_REFIT = 6, 800
# The automatic limits leave about this much of the equilibrium beyond each side.
_TAIL = 0.002
# Sizes within this ratio would overlap on the figure's axis.
_ALIKE = 1.25


def stability(view: View) -> Stability:
    return _stability(view.only(MODEL_KEYS))


@stage
def _stability(view: View) -> Stability:
    # The cache holds the model already.
    return replace(analyze_stability(fitted_model(view), view["noise"]), model=None)


def start(view: View) -> Array:
    """With every lag. Unless set, the top of the equilibrium's heaviest well."""
    model = fitted_model(view)
    if view["x0"] is not None:
        return model.space.to_data(model.space.start(view["x0"]))
    if isinstance(model, SeasonalModel):
        return model.space.to_data(training_data(view).start)  # type: ignore[arg-type]
    wells = automatic_solution(view).coordinates.wells
    peak = max(wells, key=lambda well: well.weight or 0).peak if wells else model.X.mean(axis=0)
    if is_driven(model.space):
        peak = model.space.start(model.space.shown(peak))
    return model.space.to_data(peak)


def limits(view: View) -> tuple[Array, Array]:
    """Of the measured states, in the data's units."""
    count = training_data(view).space.measured
    if view["lower"] is None and view["upper"] is None:
        return _automatic_limits(view, count)
    return np.resize(view["lower"] or -np.inf, count), np.resize(view["upper"] or np.inf, count)


def _automatic_limits(view: View, count: int) -> tuple[Array, Array]:
    """Round numbers around the equilibrium and the start, so that exits are rare but happen."""
    found, training = automatic_solution(view), training_data(view)
    edges = found.quantiles([_TAIL, 1 - _TAIL]) if found.has_density else found.region.T
    shown = np.vstack([edges, start(view)[:count]])
    low, high = shown.min(axis=0), shown.max(axis=0)
    unit = 10 ** np.floor(np.log10(np.maximum(high - low, 1e-300) / 20))
    rounded = (np.ceil(low / unit) - 1) * unit, (np.floor(high / unit) + 1) * unit
    lower, upper = (np.array([float(f"{value:.14g}") for value in side]) for side in rounded)
    lowest = [scale.lowest for scale in training.space.scales[:count]]
    return np.where(lower > lowest, lower, -np.inf), upper


def safe_box(view: View) -> Box:
    """In model coordinates, if it holds the start."""
    return checked_exit(training_data(view).space, start(view), *limits(view))[1]


def exit_arguments(view: View) -> dict[str, Any]:
    """What `first_exit` takes beside the model."""
    lower, upper = limits(view)
    return {
        "x0": start(view),
        "lower": lower,
        "upper": upper,
        "steps": view["horizon"],
        "noise": view["noise"],
        "seed": view["seed"],
    }


def passage(view: View) -> Passage:
    return _passage(view.only([*MODEL_KEYS, "x0", "lower", "upper", "horizon"]))


@stage
def _passage(view: View) -> Passage:
    return first_exit(fitted_model(view), **exit_arguments(view))


def moments_from_start(view: View) -> Array:
    return _moments(view.only([*MODEL_KEYS, "x0"]))


def moments_from_data(view: View) -> Array:
    return _moments(view.only(MODEL_KEYS))


@stage
def _moments(view: View) -> Array:
    model, system = fitted_model(view), training_data(view).system
    starts = start(view) if "x0" in view else model.space.to_data(model.X)
    steps = min(system.steps, 150) if system else _DATA_STEPS
    return simulate_second_moment(model, starts, steps, view["noise"], _PATHS, view["seed"])


def bounds_by_size(view: View) -> dict[int, Stability]:
    """This view's bounds, and those of models refitted to more and to fewer points."""
    return _bounds_by_size(view.only(MODEL_KEYS))


@stage
def _bounds_by_size(view: View) -> dict[int, Stability]:
    training = training_data(view)
    m, n = training.X.shape
    largest = min(m if training.data else max(m, 160), _LARGEST_REFIT)
    found = {m: stability(view)}
    if (
        has_sensor(view) or "phase" in view
    ):  # A few of its pairs would not tell the two noises apart.
        return found
    for size in np.geomspace(min(max(5 * n, largest / 32), largest), largest, _SIZES):
        if any(1 / _ALIKE < size / other < _ALIKE for other in found):
            continue
        if training.system and not training.data:
            X, Y = training.system.training_set(round(size), view["seed"], view["design"])
        else:
            rows = np.linspace(0, m - 1, round(size)).astype(int)
            X, Y = training.X[rows], training.Y[rows]
        try:
            model = GPSSM.fit(X, Y, space=training.space, **fit_arguments(view))
        except InputError:  # So few points may hold a constant column.
            continue
        if (refitted := second_moment_bounds(model, view["noise"])).bounds:
            found[len(X)] = refitted
    return dict(sorted(found.items()))


def coordinates(training: TrainingData, state: Array) -> list[str]:
    spreads = np.ptp(training.space.to_data(training.X), axis=0) / 10
    pairs = zip(state, spreads, strict=False)
    return [number(float(value), spread=float(spread)) for value, spread in pairs]


def chosen_start_and_limits(view: View) -> dict[str, str]:
    """For `Content.chosen`."""
    x0 = start(view)[: own_count(fitted_model(view).space)]
    lower, upper = (", ".join(map(write_number, side)) for side in limits(view))
    return {"x0": ", ".join(coordinates(training_data(view), x0)), "lower": lower, "upper": upper}
