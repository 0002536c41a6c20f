"""One run of a known system, as the log that a user would have of it."""

from dataclasses import replace

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.data.gaps import whole_only
from gpssm_core.data.result import Account, Series, Transitions
from gpssm_core.data.transitions import MIN_PAIRS, lagged_pairs
from gpssm_core.systems import System


def logged(system: System, rows: int, sensor_sd: float = 0.0, seed: int = 0) -> Transitions:
    """The readings of `system.logged_run`, with its names and time step. An escape is a break."""
    readings, space = system.logged_run(rows, sensor_sd, seed)[1], system.space
    time = np.arange(len(readings), dtype=np.float64) * (system.time_step or 1.0)
    series = Series(space.names, space.units, readings, time, None, False, np.zeros(len(time), int))
    series = replace(whole_only(series), time_name="time" if system.time_step else "step")
    X, Y, stretch = lagged_pairs(series.values, series.stretch, 1)
    if len(X) < MIN_PAIRS:
        raise InputError(f"A run of {system.label} escapes at once. Give other settings.")
    account = Account(len(readings), len(X))
    return Transitions(
        X, Y, space.names, space.scales, 1, system.time_step, "", stretch, series, account
    )
