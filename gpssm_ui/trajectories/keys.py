"""The URL keys of the trajectories page."""

from itertools import combinations
from typing import Any

from gpssm_core.propagation import METHODS
from gpssm_core.simulation import MAX_SAMPLES, MAX_STEPS
from gpssm_ui.model_params import STATE_KEYS, one_or_per_state, state_count
from gpssm_ui.params import Choice, Choices, Number, Numbers, Param, Settings
from gpssm_ui.system_params import base_system, is_simulated

_FOLD = "Prediction"
_DATA_STEPS = 30


def _start(settings: Settings) -> dict[str, Any]:
    counts = {"counts": (state_count(settings),)}
    if is_simulated(settings):
        return counts | {"default": base_system(settings).x0}
    return counts | {"help": "The last observation, unless set."}


def _steps(settings: Settings) -> dict[str, Any]:
    steps = base_system(settings).steps if is_simulated(settings) else _DATA_STEPS
    return {"default": steps, "slider": (1, max(100, 2 * steps), 1)}


def _planes(settings: Settings) -> dict[str, Any]:
    n = state_count(settings)
    names = base_system(settings).state_names if is_simulated(settings) else None
    names = names or tuple(f"state {i + 1}" for i in range(n))
    pairs = combinations(range(n), 2)
    return {"options": {f"{i + 1},{j + 1}": f"{names[i]} and {names[j]}" for i, j in pairs}}


PREDICTION_PARAMS: tuple[Param, ...] = (
    Numbers(
        key="x0",
        label="Start",
        help="Type it, or click the second figure.",
        follows=STATE_KEYS,
        adapt=_start,
    ),
    Number(
        key="steps",
        label="Steps",
        help="How far ahead to predict.",
        lowest=1,
        highest=MAX_STEPS,
        whole=True,
        follows=("system", "data"),
        adapt=_steps,
    ),
    Choices(
        key="method",
        label="Methods",
        help="Tick several to overlay them.",
        options={key: method.label for key, method in METHODS.items()},
        default=("moments",),
    ),
    Choice(
        key="plane",
        label="Portrait of",
        help="The two states that the phase portrait shows.",
        default="1,2",
        follows=STATE_KEYS,
        when=lambda settings: state_count(settings) > 2,
        adapt=_planes,
    ),
    Numbers(
        key="sd0",
        label="Start sd",
        help="How unsure the start is.",
        default=(0.0,),
        lowest=0,
        group=_FOLD,
        half=True,
        follows=STATE_KEYS,
        adapt=one_or_per_state,
    ),
    Number(
        key="samples",
        label="Samples",
        help="Paths of a sampled method.",
        default=2000,
        lowest=10,
        highest=MAX_SAMPLES,
        whole=True,
        group=_FOLD,
        half=True,
    ),
)
