"""The URL keys that define a model. They mean the same on every page."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

from gpssm_core.checks import MAX_STATES
from gpssm_core.hyperparameters import MAX_DEGREE
from gpssm_core.kernels import KERNELS, Kernel, Stationary
from gpssm_ui.framework.params import Choice, Number, Numbers, Param, Settings, Toggle
from gpssm_ui.model.data_columns import AUTO, columns_of
from gpssm_ui.model.data_keys import DATA_KEYS, DATA_PARAMS, data_state_count
from gpssm_ui.model.loop_keys import LOOP, SEASON, has_inputs
from gpssm_ui.model.point_edits import Edits
from gpssm_ui.model.system_keys import (
    MODEL,
    SEED,
    SIMULATION_PARAMS,
    SYSTEM,
    base_system,
    is_logged,
    is_simulated,
)

# URL key -> argument of GPSSM.fit.
HYPERPARAMETERS = {"ell": "lengthscale", "sf": "signal_sd", "s0": "sigma_0", "sn": "noise_sd"}
# A change of any of these makes a start, an interval or a box meaningless.
STATE_KEYS = ("system", "data", "states", "inputs", "lags", "scale", "scaled")
# These draw other points from the same system.
_SAMPLING_KEYS = ("m", "design", "sensor", "span", "box")


def state_count(settings: Settings) -> int:
    """States of the model, with the lags that are set. It may choose more."""
    return base_system(settings).n_states if is_simulated(settings) else data_state_count(settings)


def measured_count(settings: Settings) -> int:
    """States that are not lagged copies. They come first."""
    return int(state_count(settings) // (settings.get("lags") or 1))


def state_labels(settings: Settings) -> list[str]:
    """Names for menus, which must be known before any pairs are made."""
    if is_simulated(settings):
        return list(base_system(settings).state_names)
    names = [columns_of(settings)[state].name for state in settings["states"]]
    lags = range(settings.get("lags") or 1)
    return [f"{name}, {lag} back" if lag else name for lag in lags for name in names]


def _planes(settings: Settings) -> dict[str, Any]:
    pairs = combinations(enumerate(state_labels(settings)[:MAX_STATES], 1), 2)
    return {"options": {f"{i},{j}": f"{first} and {second}" for (i, first), (j, second) in pairs}}


PLANE = Choice(
    key="plane",
    label="Plane",
    help="The two states that the figure shows.",
    default="1,2",
    follows=STATE_KEYS,
    when=lambda settings: state_count(settings) > 2,
    adapt=_planes,
)


# Set by a button beside the result, which is there only if a sensor was found.
READINGS = Toggle(
    key="readings",
    label="Of the readings",
    help="Reports what a noisy sensor shows, in place of the true state.",
    default=False,
    hidden=True,
    follows=STATE_KEYS,
    when=is_logged,
)


def plane_of(settings: Settings) -> tuple[int, int]:
    first, second = settings.get("plane", PLANE.default).split(",")
    return int(first) - 1, int(second) - 1


def one_or_per_state(settings: Settings) -> dict[str, Any]:
    """An `adapt` for Numbers that take one value for all states, or one for each."""
    return {"counts": (1, state_count(settings))}


def whole_state(settings: Settings) -> dict[str, Any]:
    """An `adapt` for a start: a value per measured state, or those of past rows too."""
    lags_unknown = settings.get("lags", 1) is None
    return {"counts": () if lags_unknown else (measured_count(settings), state_count(settings))}


def kernel_of(settings: Settings) -> type[Kernel]:
    """The kernel that hyperparameters belong to, if any are set."""
    return KERNELS.get(settings["kernel"], KERNELS["se"])


def _kernel_has(argument: str) -> Callable[[Settings], bool]:
    return lambda settings: (
        argument in (*kernel_of(settings).parameters, "noise_sd") and not settings.get("inputs")
    )


def is_standardised(settings: Settings) -> bool:
    """Benchmarks use the paper's model, on the raw coordinates."""
    return settings["system"] == "typed" or is_logged(settings) or has_inputs(settings)


def _hyperparameter(key: str, label: str, meaning: str, lowest: float) -> Numbers:
    return Numbers(
        key=key,
        argument=HYPERPARAMETERS[key],
        label=label,
        help=f"{meaning} Fitted unless set.",
        lowest=lowest,
        group=MODEL,
        half=True,
        follows=STATE_KEYS,
        when=_kernel_has(HYPERPARAMETERS[key]),
        adapt=lambda s: {"counts": (1,)} if has_inputs(s) else one_or_per_state(s),
    )


def _kernels(settings: Settings) -> dict[str, Any]:
    options = {key: kernel.label for key, kernel in KERNELS.items()}
    if settings.get("inputs"):
        options = {key: options[key] for key in ("linear", "se_ard")}
    default = AUTO if is_logged(settings) else "se"
    given = KERNELS.get(settings["given"].get("kernel") or default)
    return {
        "options": {AUTO: "Automatic"} | options if is_logged(settings) else options,
        "default": default,
        "help": given.meaning if given else "Straight or curved, whichever forecasts better.",
    }


_TRAINING_PARAMS = (
    SYSTEM,
    *DATA_PARAMS,
    *SIMULATION_PARAMS,
    SEED,
    Edits(
        key="edits",
        label="Edited points",
        help="Training points added, moved or deleted by hand.",
        default=(),
        hidden=True,
        follows=(*STATE_KEYS, *_SAMPLING_KEYS, *DATA_KEYS),
        outlasts=_SAMPLING_KEYS,
        when=lambda settings: state_count(settings) == 1 and not has_inputs(settings),
    ),
)

_FIT_PARAMS = (
    SEASON,
    Choice(
        key="kernel",
        label="Kernel",
        help="What kind of function the GP expects.",
        options={key: kernel.label for key, kernel in KERNELS.items()},
        default="se",
        group=MODEL,
        follows=("system",),
        adapt=_kernels,
    ),
    Choice(
        key="mean",
        label="Prior mean",
        help="What the map does far from the data.",
        options={AUTO: "Automatic", "linear": "Follows a line", "constant": "Levels off"},
        default=AUTO,
        group=MODEL,
        follows=("system", "kernel"),
        when=lambda settings: (
            is_standardised(settings)
            and issubclass(kernel_of(settings), Stationary)
            and not settings.get("inputs")
        ),
    ),
    Choice(
        key="law",
        argument="noise",
        label="Noise law",
        help="The shape of a step's scatter.",
        options={
            AUTO: "Automatic",
            "gaussian": "Gaussian",
            "uneven": "Uneven spread",
            "mixture": "Tails or peaks",
            "uneven,mixture": "Uneven, with tails or peaks",
            "correlated": "Shared between states",
            "uneven,mixture,correlated": "All of these",
        },
        default=AUTO,
        group=MODEL,
        follows=STATE_KEYS[:2],
        when=is_standardised,
    ),
    Numbers(
        key="sensor_sd",
        argument="sensor_noise",
        label="Sensor sd",
        help="Learned unless set. 0 takes each reading for the state.",
        lowest=0,
        group=MODEL,
        follows=(*STATE_KEYS[:4], "design"),
        when=is_logged,
        adapt=lambda settings: {"counts": (1, measured_count(settings))},
    ),
    Choice(
        key="recent",
        label="Recent rows",
        help="Whether a forecast also reads a level and any cycle from the latest rows.",
        options={AUTO: "Automatic", "yes": "Heeded", "no": "Count like the rest"},
        default=AUTO,
        group=MODEL,
        follows=STATE_KEYS[:2],
        when=lambda settings: is_logged(settings) and not has_inputs(settings),
    ),
    _hyperparameter("ell", "Lengthscale", "How far a point informs.", 1e-100),
    _hyperparameter("sf", "Signal sd", "How far the map ranges.", 1e-100),
    _hyperparameter("s0", "Offset σ₀", "The constant term's size.", 0),
    _hyperparameter("sn", "Noise sd", "The noise it assumes.", 0),
    Number(
        key="degree",
        label="Degree",
        help="The polynomial's highest power.",
        default=3,
        lowest=1,
        highest=MAX_DEGREE,
        whole=True,
        slider=(1, MAX_DEGREE, 1),
        group=MODEL,
        when=_kernel_has("degree"),
    ),
)

_NOISE = Toggle(
    key="noise",
    label="Noise in each step",
    help="Off leaves out process noise, so only the model's uncertainty remains.",
    default=True,
    group=MODEL,
)

MODEL_PARAMS: tuple[Param, ...] = tuple(
    replace(param, carried=True, costly=param.costly or param.key == "lags")
    for param in (*_TRAINING_PARAMS, LOOP, *_FIT_PARAMS, _NOISE)
)
TRAINING_KEYS = tuple(param.key for param in _TRAINING_PARAMS)
FIT_KEYS = (*TRAINING_KEYS, *(param.key for param in _FIT_PARAMS))
# With the inputs or the date bound, a fit is ordinary dynamics.
DYNAMICS_KEYS = (*FIT_KEYS, "loop", "phase", "date")
MODEL_KEYS = (*DYNAMICS_KEYS, "noise")
