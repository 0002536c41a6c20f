"""The first two stages: view -> training set -> fitted model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.control.plant import Plant
from gpssm_core.data.result import Transitions
from gpssm_core.data.runs import logged
from gpssm_core.dynamics import StateSpace
from gpssm_core.learning.calendar import DateError
from gpssm_core.learning.learn import learn
from gpssm_core.learning.seasonal import SeasonalModel
from gpssm_core.learning.seasonal_plant import SeasonalPlant
from gpssm_core.model import GPSSM
from gpssm_core.presentation.parts import time_title
from gpssm_core.systems import System
from gpssm_core.systems.plant_system import PlantSystem
from gpssm_core.wording import number
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.params import as_typed
from gpssm_ui.framework.view import View
from gpssm_ui.model.data_columns import AUTO, NONE
from gpssm_ui.model.data_keys import state_scales, transitions
from gpssm_ui.model.keys import (
    DYNAMICS_KEYS,
    FIT_KEYS,
    HYPERPARAMETERS,
    TRAINING_KEYS,
    is_standardised,
)
from gpssm_ui.model.loop_keys import has_inputs, season_argument
from gpssm_ui.model.point_edits import apply_edits
from gpssm_ui.model.system_keys import base_system, chosen_system, is_logged, is_simulated
from gpssm_ui.server.cache.stages import stage


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What a model learns from. X and Y are in the model coordinates of `space`."""

    X: Array
    Y: Array
    space: StateSpace
    # The true system, the logged data, or both for one run of a system.
    system: System | None = None
    data: Transitions | None = None
    # In model coordinates, where the inputs or the date decide where a forecast begins.
    start: Array | None = None

    @property
    def time_title(self) -> str:
        """For an axis of elapsed time."""
        return time_title(self.space.time_step, self.space.time_unit)


def training_data(view: View) -> TrainingData:
    """A log's pairs have the lags and scales that its model chose."""
    if _is_bound(view):
        return _bound_data(_without_idle_seed(view.only(DYNAMICS_KEYS)))
    keys = FIT_KEYS if is_logged(view) else TRAINING_KEYS
    return _training_data(_without_idle_seed(view.only(keys)))


def fitted_model(view: View) -> Any:
    """A GPSSM, or else a plant under the view's rule, or a seasonal model at the view's date."""
    if _is_bound(view):
        return _bound_model(_without_idle_seed(view.only(DYNAMICS_KEYS)))
    if not is_logged(view) or view.get("edits"):
        return _fitted_model(_without_idle_seed(view.only(FIT_KEYS)))
    return learned_model(view)


def learned_model(view: View) -> Any:
    """Of a log as it came, before any edits."""
    return _learned_model(_without_idle_seed(view.only(set(FIT_KEYS) - {"edits"})))


def plant_of(view: View) -> Plant | None:
    if not has_inputs(view):
        return None
    return learned_model(view) if is_logged(view) else _fitted_plant(view.only(FIT_KEYS))


def seasonal_model(view: View) -> SeasonalModel | None:
    model = learned_model(view) if view.get("season", NONE) != NONE else None
    return model if isinstance(model, SeasonalModel) else None


def loop_rule(view: View) -> str:
    """Unless set, each input is held at its mean."""
    if view["loop"]:
        return view["loop"]
    source: Any = learned_model(view) if is_logged(view) else base_system(view)
    layout = source.layout
    held = zip(layout.usual, np.ptp(layout.ranges, axis=1), strict=True)
    return "; ".join(as_typed([number(u, 4, width)]) for u, width in held)


def loop_arguments(view: View) -> dict[str, Any]:
    """What `Plant.under` takes. A known system's own saturation applies to its model too."""
    system = None if is_logged(view) else base_system(view)
    saturates = isinstance(system, PlantSystem) and system.saturates
    limits = {"limits": system.input_ranges.tolist()} if saturates else {}  # type: ignore[union-attr]
    dated = view.get("date") and isinstance(plant_of(view), SeasonalPlant)
    return {"rule": loop_rule(view)} | limits | ({"start": view["date"]} if dated else {})


def has_sensor(view: View) -> bool:
    """Whether the view's model is of a state behind noisy readings."""
    return bool(np.any(getattr(fitted_model(view), "sensor_sd", 0)))


def run_arguments(view: View) -> dict[str, Any]:
    """What `System.logged_run` takes."""
    return {"rows": view["m"] + 1, "sensor_sd": view["sensor"], "seed": view["seed"]}


def _fixed(view: View) -> dict[str, Any]:
    """What the view sets of the arguments that `GPSSM.fit` and `learn` share."""
    fixed = {name: list(view[key]) for key, name in HYPERPARAMETERS.items() if view.get(key)}
    names = {"kernel": "kernel", "degree": "degree", "mean": "mean", "law": "noise"}
    return {name: view[key] for key, name in names.items() if view.get(key, AUTO) != AUTO} | fixed


def fit_arguments(view: View) -> dict[str, Any]:
    """What GPSSM.fit takes beside the pairs."""
    # A known system shows the paper's kernels as they are, unless the view asks for more.
    plain = is_simulated(view) and is_standardised(view)
    defaults = {"mean": "constant", "noise": "gaussian"} if plain else {}
    if has_inputs(view):  # A map that levelled off would give a loop wells beyond the data.
        defaults["mean"] = "linear" if "mean" in view else "constant"
    return defaults | _fixed(view) | {"standardize": is_standardised(view)}


def learn_arguments(view: View) -> dict[str, Any]:
    """What `learn` takes beside the log. Whole pairs and known systems have no lags to choose."""
    lags, scales = view.get("lags", 1), "linear" if is_simulated(view) else state_scales(view)
    given: dict[str, Any] = {"lags": lags} if lags else {}
    if view.get("season", AUTO) != AUTO:
        given["season"] = season_argument(view["season"])
    if view.get("recent", AUTO) != AUTO:
        given["recent"] = view["recent"] == "yes"
    if sds := view.get("sensor_sd"):
        given["sensor_noise"] = list(sds) if any(sds) else False
    return given | ({} if AUTO in scales else {"scale": scales}) | _fixed(view)


def fitted_values(model: Any) -> dict[str, str]:
    """The lags and hyperparameters by URL key, for `Content.chosen`."""
    sds = getattr(model, "sensor_sd", None)
    chosen = {} if sds is None else {"sensor_sd": as_typed(map(number, sds))}
    if isinstance(model, SeasonalModel):
        chosen["lags"] = str(model.lags)
    if not isinstance(model, GPSSM):
        return chosen
    chosen["lags"] = str(model.space.n_states // model.space.measured)
    return chosen | {
        key: as_typed(map(number, np.hstack(values)))
        for key, name in HYPERPARAMETERS.items()
        if (values := [state[name] for state in model.hyperparameters if name in state])
    }


def _without_idle_seed(view: View) -> View:
    """Logged data does not depend on the seed, so a new seed must not refit it."""
    return view if is_simulated(view) else view.only(key for key in view if key != "seed")


@stage
def _training_data(view: View) -> TrainingData:
    found = _logged(view) if is_logged(view) else _simulated(view)
    if not view.get("edits"):
        return found
    X, Y = apply_edits(found.X, found.Y, view["edits"], found.space.scales[0])
    return replace(found, X=X, Y=Y)


def _simulated(view: View) -> TrainingData:
    system = chosen_system(view)
    X, Y = system.training_set(view["m"], view["seed"], view["design"])
    return TrainingData(X, Y, system.space, system=system)


def _logged(view: View) -> TrainingData:
    data = learned_model(view).data
    return TrainingData(
        data.X, data.Y, data.space, chosen_system(view) if is_simulated(view) else None, data
    )


def _is_bound(view: View) -> bool:
    return has_inputs(view) or (seasonal_model(view) is not None and not view.get("edits"))


@stage
def _fitted_plant(view: View) -> Plant:
    system = chosen_system(view)
    assert isinstance(system, PlantSystem)
    X, Y, U = system.driven_training_set(view["m"], view["seed"], view["design"])
    options = {"space": system.space, "input_names": system.input_names} | fit_arguments(view)
    return GPSSM.fit(X, Y, inputs=U, **options)


@stage
def _bound_model(view: View) -> Any:
    key = "loop" if "loop" in view else "phase" if "phase" in view else "date"
    plant, model = plant_of(view), seasonal_model(view)
    try:
        if model is None:
            return plant and plant.under(**loop_arguments(view))
        if key == "phase":
            return model.at(view[key])
        return model.starting(view[key]) if view.get(key) else model
    except InputError as error:
        about_date = "date" in view and isinstance(error, DateError)
        raise SettingError(str(error), "date" if about_date else key) from None


@stage
def _bound_data(view: View) -> TrainingData:
    model = fitted_model(view)
    X, Y, space = model.X, model.Y, model.space
    if isinstance(model, GPSSM):
        data = replace(model.data, scales=space.scales)  # type: ignore[attr-defined]
        return TrainingData(data.X, data.Y, space, data=data)
    if isinstance(model, SeasonalModel):
        if view.get("date"):
            return TrainingData(X, Y, space, start=model.usual_start())
        return TrainingData(X, Y, space, data=model.data, start=Y[-1])
    if not is_logged(view):
        return TrainingData(X, outputs_under_rule(model), space, chosen_system(view))
    replay = model.wiring.replay
    start = X[min(replay.first, len(X) - 1)] if replay and replay.given.any() else Y[-1]
    return TrainingData(X, outputs_under_rule(model), space, start=start)


def outputs_under_rule(loop: Any) -> Array:
    """Each pair's next state as it would have gone under the loop's rule, with its own noise."""
    misses = loop.wiring.widened(loop.joint.Y - loop.joint.mean_at(loop.joint.X))
    return loop.mean_at(loop.X) + misses


@stage
def _fitted_model(view: View) -> GPSSM:
    training = training_data(view)
    return GPSSM.fit(training.X, training.Y, space=training.space, **fit_arguments(view))


@stage
def _learned_model(view: View) -> Any:
    simulated = is_simulated(view)
    log = logged(chosen_system(view), **run_arguments(view)) if simulated else transitions(view)
    return learn(log, **learn_arguments(view))
