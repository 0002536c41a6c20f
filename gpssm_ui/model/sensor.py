"""What the pages say and draw where a noisy sensor hides the state."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.findings.sensor import edits_ignore_sensor
from gpssm_core.model import GPSSM
from gpssm_core.systems import System
from gpssm_core.wording import number
from gpssm_ui.framework.content import Action, Fact, Note
from gpssm_ui.framework.view import View
from gpssm_ui.model.keys import TRAINING_KEYS
from gpssm_ui.model.system_keys import chosen_system, is_logged, is_one_run
from gpssm_ui.model.training_data import (
    fitted_model,
    has_sensor,
    learned_model,
    run_arguments,
    training_data,
)
from gpssm_ui.server.cache.stages import stage

MAP_ERROR, NAIVE_ERROR = "Error of the map", "Ignoring the sensor"


def of_readings(view: View) -> bool:
    return bool(view.get("readings")) and has_sensor(view)


def subject_note(view: View) -> Note | None:
    """Which of the two the numbers are of, with a way to the other."""
    if view.get("edits") and is_logged(view) and learned_model(view).sensor_sd.any():
        return Note(str(edits_ignore_sensor()), "warning")
    if not has_sensor(view):
        return None
    if of_readings(view):
        text = "The numbers are of the readings, sensor noise included."
        return Note(text, actions=(Action("Report the true state", {"readings": None}),))
    text = "The numbers are of the true state, without the sensor's noise."
    return Note(text, actions=(Action("Report the readings", {"readings": "1"}),))


def naive_model(view: View) -> GPSSM | None:
    """For a run of a known system: the model that takes each reading for the state."""
    return (
        fitted_model(view.replace(sensor_sd=(0.0,)))
        if is_one_run(view) and has_sensor(view)
        else None
    )


def map_errors(view: View) -> list[Fact]:
    """For such a run: each map's root mean square error over the states that it visited."""
    system, facts = training_data(view).system, []
    for label, model in ((MAP_ERROR, fitted_model(view)), (NAIVE_ERROR, naive_model(view))):
        if system and model and is_one_run(view):
            error = _error(view, system, model)
            facts.append(Fact(label, number(error, 2), error))
    return facts


def _error(view: View, system: System, model: GPSSM) -> float:
    states = _visited(view.only(TRAINING_KEYS))
    misses = model.predict_mean(states) - system.dynamics.predict_mean(states)
    return float(np.sqrt(np.mean(misses**2)))


@stage
def _visited(view: View) -> Array:
    states = chosen_system(view).logged_run(**run_arguments(view))[0]
    return states[np.isfinite(states).all(axis=1)]
