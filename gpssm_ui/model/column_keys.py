"""The URL keys that give a table's columns their roles, lags and scales."""

from typing import Any

from gpssm_core.data.roles import is_run
from gpssm_core.data.table import MAX_ROWS
from gpssm_core.data.transitions import MAX_LAGS
from gpssm_core.dynamics.scales import SCALES
from gpssm_ui.framework.params import Choice, Choices, Number, Param, Settings
from gpssm_ui.model.data_columns import (
    AUTO,
    NONE,
    columns_of,
    free_columns,
    run_labels,
    suggestion,
)
from gpssm_ui.model.reading_keys import COLUMNS, FILE, TIME_PARAMS

ALL_RUNS = "all"
_TABLE_KEYS = ("sheet", "encoding", "header")


def _run(settings: Settings) -> dict[str, Any]:
    options = {NONE: "None"} | free_columns(settings, "number", "text")
    default = suggestion(settings).run
    if default == NONE and "only" in settings["given"]:  # One sensor of a long table, as a run.
        default = next((v for v, column in columns_of(settings).items() if is_run(column)), NONE)
    return {"options": options, "default": default}


def _only(settings: Settings) -> dict[str, Any]:
    return {"options": {ALL_RUNS: "All"} | {label: label for label in run_labels(settings)}}


def _time(settings: Settings) -> dict[str, Any]:
    options = {NONE: "None"} | free_columns(settings, "number", "date", "clock")
    suggested = suggestion(settings).time  # Which is text if the file's times cannot be read.
    return {
        "options": options | {suggested: options.get(suggested, suggested)},
        "default": suggested,
    }


def _states(settings: Settings) -> dict[str, Any]:
    driven = [name.strip() for name in settings["given"].get("inputs", "").split(",")]
    states = tuple(state for state in suggestion(settings).states if state not in driven)
    # A wide log opens on its first two columns, which can still be drawn.
    default = states if len(states) <= 3 else states[:2]
    options = free_columns(settings, "number")
    return {"options": {state: options[state] for state in states} | options, "default": default}


def _inputs(settings: Settings) -> dict[str, Any]:
    options = free_columns(settings, "number")
    proposed = suggestion({key: settings[key] for key in settings if key != "states"}).inputs
    return {"options": options, "default": tuple(name for name in proposed if name in options)}


def _next(settings: Settings) -> dict[str, Any]:
    return {
        "options": free_columns(settings, "number"),
        "default": suggestion(settings).next_states,
    }


def is_edited(settings: Settings) -> bool:
    given = settings["given"]
    return bool(given.get("edits")) or given.get("edit") in ("1", "true")


def _lags(settings: Settings) -> dict[str, Any]:
    """Points are edited on the map from one value to the next."""
    return {"default": 1} if is_edited(settings) else {}


def _scaled(settings: Settings) -> dict[str, Any]:
    columns = columns_of(settings)
    states = settings["states"]
    return {"options": {value: columns[value].name for value in states}, "default": states}


def _is_series(settings: Settings) -> bool:
    return not settings.get("next")


COLUMN_PARAMS: tuple[Param, ...] = (
    Choice(
        key="run",
        label="Run",
        help="Keeps series apart.",
        group=COLUMNS,
        half=True,
        follows=_TABLE_KEYS,
        adapt=_run,
    ),
    Choice(
        key="time",
        label="Time",
        help="Shows the gaps.",
        group=COLUMNS,
        half=True,
        follows=_TABLE_KEYS,
        adapt=_time,
    ),
    *TIME_PARAMS,
    Choice(
        key="only",
        label="Runs to use",
        help="All runs that share a time step, or one alone.",
        default=ALL_RUNS,
        group=COLUMNS,
        follows=(*_TABLE_KEYS, "run"),
        when=lambda settings: settings["run"] != NONE,
        adapt=_only,
    ),
    Choices(
        key="states",
        optional=True,
        label="States",
        help="The columns whose dynamics are learned.",
        group=COLUMNS,
        follows=_TABLE_KEYS,
        adapt=_states,
    ),
    Choices(
        key="inputs",
        optional=True,
        label="Inputs",
        help="Columns that are set from outside. Those with no tick at all are unused.",
        group=COLUMNS,
        follows=_TABLE_KEYS,
        when=lambda settings: bool(free_columns(settings, "number")),
        adapt=_inputs,
    ),
    Choices(
        key="next",
        argument="next_states",
        optional=True,
        label="Next states",
        help="Only if each row is a whole pair: x′ for each state, ticked in the states' order.",
        group=FILE,
        follows=(*_TABLE_KEYS, "states"),
        when=lambda settings: bool(free_columns(settings, "number")),
        adapt=_next,
    ),
    Number(
        key="lags",
        label="Lags",
        help="Past values in x.",
        lowest=1,
        highest=MAX_LAGS,
        whole=True,
        group=COLUMNS,
        half=True,
        when=_is_series,
        adapt=_lags,
    ),
    Number(
        key="thin",
        label="Thinning",
        help="Keep every nth row.",
        default=1,
        lowest=1,
        highest=MAX_ROWS,
        whole=True,
        group=COLUMNS,
        half=True,
        when=_is_series,
    ),
    Choice(
        key="scale",
        label="Scale",
        help="Results keep their units.",
        options={AUTO: "Automatic"}
        | {name: scale.label for name, scale in SCALES.items()}
        | {"logit": "Log odds", "angle": "Angle", "censored": "As measured, with piles and steps"},
        default=AUTO,
        group=COLUMNS,
    ),
    Choices(
        key="scaled",
        optional=True,
        label="States on that scale",
        help="The others are taken as measured.",
        group=COLUMNS,
        follows=(*_TABLE_KEYS, "states"),
        when=lambda settings: (
            settings["scale"] not in (AUTO, "linear") and len(settings["states"]) > 1
        ),
        adapt=_scaled,
    ),
)
