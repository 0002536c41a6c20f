"""From a view to tubes and the true trajectory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.dynamics.driven import own_count
from gpssm_core.progress import portion
from gpssm_core.propagation import METHODS, Tube, propagate
from gpssm_core.systems import Trajectory
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.view import View
from gpssm_ui.model.keys import MODEL_KEYS
from gpssm_ui.model.loop_keys import has_inputs
from gpssm_ui.model.system_keys import is_logged
from gpssm_ui.model.training_data import fitted_model, has_sensor, learned_model, training_data
from gpssm_ui.server.cache.stages import stage
from gpssm_ui.views.trajectories.budget import checked_seconds

_TUBE_KEYS = (*MODEL_KEYS, "x0", "sd0", "steps")


def is_filtered(view: View) -> bool:
    """Whether the start is the state behind the log's last, noisy readings."""
    return not view["x0"] and has_sensor(view) and not has_inputs(view)


def is_forecast(view: View, method: str) -> bool:
    """Whether this method's tube is the learned model's own forecast, from the end of its log."""
    changed = any(view.get(key) for key in ("x0", "date", "edits")) or any(view["sd0"])
    plain = is_logged(view) and not has_inputs(view) and not has_sensor(view)
    return method == "functions" and plain and view["noise"] and not changed


@stage
def _last_state(view: View) -> tuple[Array, Array]:
    return learned_model(view).last_state()


def readings_tube(view: View) -> Tube | None:
    """The coming readings, from such a start."""
    return _readings_tube(view.only([*MODEL_KEYS, "steps"])) if is_filtered(view) else None


@stage
def _readings_tube(view: View) -> Tube:
    return learned_model(view).forecast(view["steps"], seed=view["seed"])


def start(view: View) -> Array:
    """With every lag."""
    if is_filtered(view):
        return _last_state(view.only(MODEL_KEYS))[0]
    training = training_data(view)
    if training.start is not None and not view["x0"]:
        return training.space.to_data(training.start)
    z = training.space.start(view["x0"]) if view["x0"] else (training.data or training).Y[-1]
    return training.space.to_data(z)


def tube_arguments(view: View) -> dict[str, Any]:
    """What every call of `propagate` takes from the view."""
    x0 = start(view)
    arguments = {"x0": x0.tolist()} | {key: view[key] for key in ("steps", "noise", "seed")}
    if any(view["sd0"]):
        arguments["x0_cov"] = np.square(np.resize(view["sd0"], len(x0)) * _is_state(view)).tolist()
    elif is_filtered(view):
        arguments["x0_cov"] = _last_state(view.only(MODEL_KEYS))[1].tolist()
    return arguments


def _is_state(view: View) -> Mask:
    """A clock, or a controller's memory, is known exactly."""
    space = training_data(view).space
    return np.arange(space.n_states) < own_count(space)


def tubes(view: View, samples: Mapping[str, int]) -> list[Tube]:
    """A tube for each method, with its samples. They share one limit and one progress bar."""
    if not samples:
        raise SettingError("No method is ticked. Tick one or more under Methods.", "method")
    seconds = checked_seconds(fitted_model(view), samples, view["steps"])
    found = []
    for index, (method, count) in enumerate(samples.items()):
        with portion(sum(seconds[:index]), sum(seconds), seconds[index]):
            found.append(tube(view, method, count))
    return found


def tube(view: View, method: str, samples: int | None = None) -> Tube:
    size = (samples or view["samples"]) if METHODS[method].sampled else 2
    return _tube(view.only(_TUBE_KEYS), method, size)


@stage
def _tube(view: View, method: str, samples: int) -> Tube:
    model = fitted_model(view)
    if is_forecast(view, method):
        return model.forecast(view["steps"], samples=samples, seed=view["seed"])
    return propagate(model, method=method, samples=samples, **tube_arguments(view))


def true_trajectory(view: View) -> Trajectory | None:
    """None for logged data."""
    return _true_trajectory(view.only(_TUBE_KEYS))


@stage
def _true_trajectory(view: View) -> Trajectory | None:
    system = training_data(view).system
    return system.trajectory(view["x0"], view["steps"]) if system else None
