"""A data set's columns as URL values, and the roles that its headings suggest for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.data.roles import assign_roles
from gpssm_core.data.table import Column, Table
from gpssm_ui.framework.params import Settings, read_number
from gpssm_ui.framework.view import View
from gpssm_ui.model.datasets import dataset_view, survey_dataset
from gpssm_ui.server.cache.stages import stage

AUTO = "auto"
NONE = "none"
READING_KEYS = ("sheet", "encoding", "header", "decimal", "dates", "missing")


@dataclass(frozen=True)
class Suggestion:
    """URL values."""

    run: str
    time: str
    states: tuple[str, ...]
    next_states: tuple[str, ...]
    inputs: tuple[str, ...] = ()


def missing_values(text: str) -> tuple[float, ...]:
    try:
        return () if text.lower() == NONE else tuple(map(read_number, text.split(",")))
    except ValueError:
        raise InputError(
            f"it is “{text:.40}”. Give numbers with commas between, or none."
        ) from None


def chosen(settings: Settings, keys: tuple[str, ...]) -> dict[str, Any]:
    """Those of the keys that are not left to the file."""
    return {key: settings[key] for key in keys if settings.get(key) not in (AUTO, None)}


def reading_options(settings: Settings) -> dict[str, Any]:
    options = chosen(settings, READING_KEYS)
    return options | (
        {"missing": missing_values(options["missing"])} if "missing" in options else {}
    )


def table_of(settings: Settings) -> Table:
    """With a `problem` and no columns if none were found, so that the controls can mend that."""
    return survey_dataset(settings["data"], **reading_options(settings))


def columns_of(settings: Settings) -> dict[str, Column]:
    """By URL value: the name, unless a list with commas or the word `none` would mistake it."""
    columns: dict[str, Column] = {}
    for column in table_of(settings).columns:
        value = column.name.replace(",", ";")
        while value in columns or value == NONE:
            value += "_"
        columns[value] = column
    return columns


def free_columns(settings: Settings, *kinds: str) -> dict[str, str]:
    """Those of the given kinds that have no role yet."""
    taken = {settings.get("run"), settings.get("time"), *settings.get("states", ())}
    taken.update(settings.get("inputs", ()))
    return {
        value: column.name
        for value, column in columns_of(settings).items()
        if column.kind in kinds and value not in taken
    }


def role_arguments(settings: Settings) -> dict[str, Any]:
    """The roles that have been read so far, as `load_transitions` takes them."""
    names = {value: column.name for value, column in columns_of(settings).items()}
    single = {key: names.get(settings[key], False) for key in ("time", "run") if key in settings}
    # An empty list says that there are none, so that they are not looked for.
    lists = {
        argument: [names[value] for value in settings[key]] or False
        for key, argument in (("states", "states"), ("next", "next_states"))
        if key in settings
    }
    if "inputs" in settings:
        lists["inputs"] = [names[value] for value in settings["inputs"]] or False
    return lists | single


def suggestion(settings: Settings) -> Suggestion:
    """For the roles that have not been read yet."""
    known = chosen(settings, (*READING_KEYS, "run", "time", "states"))
    return _suggestion(dataset_view(settings["data"], **known))


def run_labels(settings: Settings) -> list[str]:
    """The first runs, which are as many as a menu can hold."""
    return _run_labels(dataset_view(settings["data"], **chosen(settings, (*READING_KEYS, "run"))))


@stage
def _run_labels(view: View) -> list[str]:
    run = columns_of(view)[view["run"]]
    return [run.text(value) for value in np.unique(run.values[np.isfinite(run.values)])[:200]]


@stage
def _suggestion(view: View) -> Suggestion:
    try:
        roles = assign_roles(table_of(view), inputs="auto", **role_arguments(view))
    except InputError:  # The pairs will say why, and the controls stay to hand.
        return Suggestion(NONE, NONE, (), ())
    values = {column.name: value for value, column in columns_of(view).items()}
    run, time = (values[column.name] if column else NONE for column in (roles.run, roles.time))
    sides = roles.states, roles.next_states, roles.inputs
    return Suggestion(run, time, *(tuple(values[c.name] for c in side) for side in sides))
