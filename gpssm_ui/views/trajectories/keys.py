"""The URL keys of the trajectories page."""

from typing import Any

from gpssm_core.dynamics.simulation import MAX_SAMPLES, MAX_STEPS
from gpssm_core.propagation import METHODS
from gpssm_ui.framework.params import Choices, Number, Numbers, Param, Settings
from gpssm_ui.model.keys import PLANE, STATE_KEYS, one_or_per_state, whole_state
from gpssm_ui.model.loop_keys import DATE
from gpssm_ui.model.system_keys import base_system, is_simulated

_FOLD = "Prediction"
_DATA_STEPS = 30
# A log's steps need not be Gaussian, and the error of its map is the same at each of them.
_METHOD_OF_A_LOG = {"default": ("functions",), "group": _FOLD}


def _start(settings: Settings) -> dict[str, Any]:
    counts = whole_state(settings)
    if is_simulated(settings):
        return counts | {"default": base_system(settings).x0}
    order = " Newest value first." if settings.get("lags", 1) != 1 else ""
    return counts | {"help": f"The last observation, unless set.{order}"}


def _steps(settings: Settings) -> dict[str, Any]:
    steps = base_system(settings).steps if is_simulated(settings) else _DATA_STEPS
    return {"default": steps, "slider": (1, max(100, 2 * steps), 1)}


PREDICTION_PARAMS: tuple[Param, ...] = (
    DATE,
    Numbers(
        key="x0",
        label="Start",
        help="Type it, or click the second figure.",
        follows=STATE_KEYS,
        adapt=_start,
    ),
    Number(
        key="steps",
        costly=True,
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
        adapt=lambda settings: {} if is_simulated(settings) else _METHOD_OF_A_LOG,
        optional=True,
    ),
    PLANE,
    Numbers(
        key="sd0",
        argument="x0_cov",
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
        costly=True,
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
