"""The cached stages of the equilibrium page."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.equilibrium import Equilibrium, OneStepCheck, check_one_step, solve_equilibrium
from gpssm_core.equilibrium.automatic import MOST_GRID_STATES
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.view import View, decode_query, encode_query, read_view
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.keys import STATE_KEYS
from gpssm_ui.model.training_data import fitted_model, training_data
from gpssm_ui.server.cache.stages import stage
from gpssm_ui.views.equilibrium.keys import PARAMS, SOLUTION_KEYS


def has_own_grid(view: View) -> bool:
    """With automatic lags, the model may turn out to have too many states for one."""
    return asks_for_grid(view) and training_data(view).space.n_states <= MOST_GRID_STATES


def asks_for_grid(view: View) -> bool:
    return any(view.get(key) for key in ("a", "b", "q")) or view.get("solver") == "paper"


def solution(view: View) -> Equilibrium:
    """On the user's grid, right or wrong."""
    return _solution(view.only(SOLUTION_KEYS)) if has_own_grid(view) else automatic_solution(view)


def best_solution(view: View) -> Equilibrium:
    """The user's if it has converged, else the converged one."""
    found = solution(view)
    return found.reference or found


def reported(view: View) -> Equilibrium:
    """The best, of the state or of its readings as the view asks."""
    return best_solution(view).readings if view.get("readings") else best_solution(view)


def one_step_check(view: View) -> OneStepCheck:
    return _one_step_check(view.only(SOLUTION_KEYS))


def solver_arguments(view: View) -> dict[str, Any]:
    """What solve_equilibrium takes beside the model."""
    always = {"noise": view["noise"], "seed": view["seed"]}
    if not has_own_grid(view):
        return always
    interval = given_interval(view)
    return always | {
        "interval": None if interval is None else interval.tolist(),
        "q": view.get("q"),
        "method": view.get("solver", "auto"),
    }


def given_interval(view: View) -> Array | None:
    """An (a, b) for each measured state. An end that is not set is the automatic one."""
    ends, measured = (view.get("a"), view.get("b")), training_data(view).space.measured
    if not any(ends):
        return None
    a, b = (
        np.resize(end, measured) if end else automatic_solution(view).interval[:, i]
        for i, end in enumerate(ends)
    )
    if (a >= b).any():
        low, high = (", ".join(f"{x:g}" for x in end) for end in (a, b))
        raise SettingError(
            f"The interval runs from {low} to {high}. Start it below its end.", "a", "b"
        )
    return np.column_stack([a, b])


def pin_text(view: View) -> str:
    """The keys that decide the result, less those that a pin shares with the view anyway."""
    texts = view.only(key for key in SOLUTION_KEYS if key not in STATE_KEYS).texts()
    return encode_query(texts or {"seed": str(view["seed"])})


def pinned_view(view: View) -> View | None:
    if not view["pin"]:
        return None
    shared = {key: [view.params[key].write(view[key])] for key in STATE_KEYS if key in view}
    pinned, problems = read_view(PARAMS, decode_query(view["pin"]) | shared)
    if problems:
        raise SettingError(f"In the pinned view, {problems[0].message}", "pin")
    return pinned if training_data(pinned).space.names == training_data(view).space.names else None


@stage
def _solution(view: View) -> Equilibrium:
    return solve_equilibrium(fitted_model(view), **solver_arguments(view)).without_model()


@stage
def _one_step_check(view: View) -> OneStepCheck:
    check = check_one_step(fitted_model(view), solution(view), seed=view["seed"])
    return replace(check, equilibrium=None)
