"""The URL keys that choose a benchmark or typed system and draw its training set."""

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from gpssm_core.checks import MAX_STATES, InputError
from gpssm_core.systems import DESIGNS, MAX_POINTS, SYSTEMS, Parameter, System
from gpssm_core.systems.plant_system import PlantSystem
from gpssm_core.typed_system import read_formulas, split_formulas, typed_system
from gpssm_ui.framework.params import Choice, Number, Param, Ranges, Settings, Text

TRAINING, MODEL = "Training set", "Model"
DEFAULT_SEED = 3
RUN, _RUN_ROWS = "run", 1000
_DEFAULT_FORMULA = "0.9*x + 0.5*sin(2*x)"
_DEFAULT_BOX = (-3.0, 3.0)
_MOST_STOPS = 10_000
_PLACEMENTS = {key: {"even": "Evenly spaced"}.get(key, key.capitalize()) for key in DESIGNS}


def is_simulated(settings: Settings) -> bool:
    return bool(settings["system"] != "data")


def is_one_run(settings: Settings) -> bool:
    """Whether a known system is sampled as a log would be."""
    return bool(settings.get("design") == RUN)


def is_logged(settings: Settings) -> bool:
    return not is_simulated(settings) or is_one_run(settings)


def _is_typed(settings: Settings) -> bool:
    return bool(settings["system"] == "typed")


@lru_cache(maxsize=64)
def _typed(formulas: str, box: tuple[float, ...]) -> System:
    return typed_system(formulas, None, box)


def base_system(settings: Settings) -> System:
    """The chosen system, before its parameters are adjusted."""
    if _is_typed(settings):
        return _typed(settings["f"], settings["box"])
    return SYSTEMS[settings["system"]]


def system_adjustments(settings: Settings) -> dict[str, float]:
    values = {p.key: settings[p.key] for p in base_system(settings).parameters}
    span = {"span": settings["span"]} if "span" in settings else {}
    return values | span | {"noise_sd": settings["sd"]}


def chosen_system(settings: Settings) -> System:
    system = base_system(settings).adjusted(**system_adjustments(settings))
    rule = settings.get("loop")
    return system.under(rule) if rule and isinstance(system, PlantSystem) else system


def _system_help(settings: Settings) -> dict[str, Any]:
    given = settings["given"]
    # A link with an upload or a formula need not name the system as well.
    default = "data" if "data" in given else "typed" if "f" in given else "cubic"
    system = SYSTEMS.get(given.get("system") or default)
    fields = {"default": default, "spelled_out": default != "cubic"}
    return fields | ({"help": system.description} if system else {})


def _formula_count(settings: Settings) -> int | None:
    count = len(split_formulas(settings["given"].get("f", "")))
    return count if 0 < count <= MAX_STATES else None


def _box_sizes(settings: Settings) -> dict[str, Any]:
    states, inputs = _formula_count(settings), 0
    with suppress(InputError):  # The formula's own key says what is wrong with it.
        inputs = len(read_formulas(settings["given"].get("f", "")).inputs)
    return {"counts": tuple(sorted({2, 2 * states, 2 * (states + inputs)}))} if states else {}


def _formulas(settings: Settings) -> dict[str, Any]:
    """Neither a refused formula nor a refused box may get another key refused.

    So the default fits any box and has as many states, and a refused box tests no formula.
    """
    pairs = len(settings["box"]) // 2
    states = _formula_count(settings) or pairs
    each = "; ".join(_DEFAULT_FORMULA.replace("x", f"x{i + 1}") for i in range(states))
    default = each if states > 1 else _DEFAULT_FORMULA
    box_refused = any(problem.key == "box" for problem in settings["problems"])
    check = read_formulas if box_refused else partial(_typed, box=settings["box"])
    return {"default": default, "check": check, "spelled_out": states != pairs}


def _size(settings: Settings) -> dict[str, Any]:
    if settings["given"].get("design") == RUN:
        return {
            "default": _RUN_ROWS,
            "slider": (100, 5 * _RUN_ROWS, 100),
            "highest": MAX_POINTS - 1,
        }
    m = base_system(settings).m
    return {"default": m, "slider": (5, 200, 1) if m < 100 else (10, max(1000, 2 * m), 1)}


def _noise_level(settings: Settings) -> dict[str, Any]:
    sd = base_system(settings).noise_sd
    return {"default": sd, "slider": (0, float(f"{3 * sd:.3g}"), float(f"{sd / 10:.3g}"))}


def _sensor_level(settings: Settings) -> dict[str, Any]:
    step = float(f"{base_system(settings).span / 50:.1g}")
    return {"slider": (0, float(f"{20 * step:.3g}"), step)}


def _parameter_of(key: str, settings: Settings) -> Parameter | None:
    parameters = base_system(settings).parameters if is_simulated(settings) else ()
    return next((p for p in parameters if p.key == key), None)


def _parameter_fields(parameter: Parameter | None) -> dict[str, Any]:
    assert parameter is not None
    fields = dict(vars(parameter))
    slider = parameter.lowest, parameter.highest, fields.pop("step")
    return {
        "slider": slider if (slider[1] - slider[0]) / slider[2] <= _MOST_STOPS else None,
        **fields,
    }


def _system_parameter(parameter: Parameter) -> Number:
    """Systems may share a key, each with its own range and default."""
    own = partial(_parameter_of, parameter.key)
    return Number(
        **_parameter_fields(parameter),
        # The first thing to try on a system; the others fold away.
        group="" if parameter.key in ("eps", "tilt", "rho") else TRAINING,
        follows=("system",),
        when=lambda settings: own(settings) is not None,
        adapt=lambda settings: _parameter_fields(own(settings)),
    )


SYSTEM = Choice(
    key="system",
    label="System",
    help="Where the training pairs come from.",
    options={key: system.label for key, system in SYSTEMS.items()}
    | {"typed": "Typed equation", "data": "Logged data"},
    default="cubic",
    adapt=_system_help,
)

SIMULATION_PARAMS: tuple[Param, ...] = (
    Ranges(
        key="box",
        label="Training box",
        help="Low, high: one pair for all states, or a pair for each.",
        default=_DEFAULT_BOX,
        counts=tuple(range(2, 2 * MAX_STATES + 1, 2)),
        adapt=_box_sizes,
        group=TRAINING,
        follows=("system",),
        when=_is_typed,
    ),
    Text(
        key="f",
        label="Equations",
        help="The next x; y; z, or their rates: dx/dt = -x + u. An input is named u.",
        default=_DEFAULT_FORMULA,
        longest=4000,
        follows=("system",),
        when=_is_typed,
        adapt=_formulas,
    ),
    Number(
        key="m",
        label="Training size",
        help="How many pairs (x, x′) the model learns from.",
        lowest=3,
        highest=MAX_POINTS,
        whole=True,
        follows=("system",),
        when=is_simulated,
        costly=True,
        adapt=_size,
    ),
    *map(_system_parameter, {p.key: p for s in SYSTEMS.values() for p in s.parameters}.values()),
    Number(
        key="sd",
        label="Noise level",
        help="The sd of the noise on each training output.",
        lowest=0,
        highest=1e6,
        group=TRAINING,
        follows=("system",),
        when=is_simulated,
        adapt=_noise_level,
    ),
    Number(
        key="span",
        label="Training range",
        help="Half the width of the box that holds the inputs.",
        lowest=1e-6,
        highest=1e6,
        group=TRAINING,
        follows=("system",),
        when=lambda settings: settings["system"] in SYSTEMS,
        adapt=lambda settings: {"default": base_system(settings).span},
    ),
    Choice(
        key="design",
        label="Placement",
        help="Points spread over the box, or the rows of one run.",
        options=_PLACEMENTS | {RUN: "One logged run"},
        adapt=lambda s: {"options": _PLACEMENTS} if isinstance(base_system(s), PlantSystem) else {},
        default="even",
        group=TRAINING,
        when=is_simulated,
    ),
    Number(
        key="sensor",
        label="Sensor noise",
        help="The sd of the error in each reading of the run.",
        default=0.0,
        lowest=0,
        highest=1e6,
        group=TRAINING,
        follows=("system",),
        when=is_one_run,
        adapt=_sensor_level,
    ),
)

SEED = Number(
    key="seed",
    label="Seed",
    help="Decides every random draw.",
    default=DEFAULT_SEED,
    lowest=0,
    highest=10**9,
    whole=True,
    slider=(0, 50, 1),
    group=TRAINING,
    adapt=lambda settings: {} if is_simulated(settings) else {"group": MODEL},
)
