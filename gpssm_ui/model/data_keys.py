"""All the URL keys of a data set, and the pairs that they make."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.result import Transitions
from gpssm_core.data.roles import assign_roles
from gpssm_core.data.transitions import load_transitions
from gpssm_core.dynamics.scales import SCALES
from gpssm_ui.framework.params import Param, Settings
from gpssm_ui.framework.view import View
from gpssm_ui.model.column_keys import ALL_RUNS, COLUMN_PARAMS
from gpssm_ui.model.data_columns import (
    chosen,
    columns_of,
    reading_options,
    role_arguments,
    table_of,
)
from gpssm_ui.model.datasets import dataset_name
from gpssm_ui.model.reading_keys import READING_PARAMS, TIME_PARAMS
from gpssm_ui.server.cache.stages import stage


def _for_data(param: Param) -> Param:
    when = param.when or (lambda settings: True)
    return replace(
        param,
        when=lambda settings: settings["system"] == "data" and when(settings),
        follows=("system", *(["data"] if param.key != "data" else []), *param.follows),
    )


DATA_PARAMS = tuple(map(_for_data, READING_PARAMS + COLUMN_PARAMS))
DATA_KEYS = tuple(param.key for param in DATA_PARAMS)


def data_state_count(settings: Settings) -> int:
    """The least that the model has, lags included. With none ticked, keys still need a count."""
    return max(1, len(settings["states"])) * (settings.get("lags") or 1)


def transitions(view: View) -> Transitions:
    return _transitions(view.only(DATA_KEYS))


def data_script(view: View) -> str:
    """Python that sets `data` to the view's Transitions. An upload is read from its own file."""
    dataset = view["data"]
    lines = ["from gpssm_core.data.transitions import load_transitions"]
    if dataset in EXAMPLES:
        lines.append("from gpssm_core.data.examples import EXAMPLES")
    source = (
        f"EXAMPLES[{dataset!r}].content" if dataset in EXAMPLES else repr(dataset_name(dataset))
    )
    keywords = _pair_arguments(view) | reading_options(view)
    listed = "".join(f"    {name}={value!r},\n" for name, value in keywords.items())
    return "\n".join([*lines, f"data = load_transitions(\n    {source},\n{listed})"])


def state_scales(view: View) -> list[str]:
    scaled = view.get("scaled", view["states"])
    return [view["scale"] if state in scaled else "linear" for state in view["states"]]


def _pair_scale(scale: str, values: Array) -> str:
    """Only `learn` can put counts with zeros on the log scale, or has a scale beyond SCALES."""
    zeros = scale == "log" and np.nanmin(values, initial=1) == 0 == np.nansum(values % 1)
    return scale if scale in SCALES and not zeros else "linear"


def _pair_arguments(view: View) -> dict[str, Any]:
    """Until the model has chosen its lags and scales, the pairs have one lag, as measured."""
    columns = columns_of(view)
    scales = [
        _pair_scale(scale, columns[state].values)
        for state, scale in zip(view["states"], state_scales(view), strict=True)
    ]
    only = {} if view.get("only", ALL_RUNS) == ALL_RUNS else {"only": view["only"]}
    steps = {key: view[key] for key in ("lags", "thin") if view.get(key)}
    return (
        role_arguments(view)
        | steps
        | chosen(view, tuple(param.key for param in TIME_PARAMS))
        | {"scale": scales, "bridge": True}
        | only
    )


@stage
def _transitions(view: View) -> Transitions:
    table = table_of(view)
    if table.problem:
        raise InputError(table.problem)
    if not view["states"]:
        assign_roles(table)  # Which says why, if no column can be one.
        raise InputError("No state is ticked. Tick one or more under States.")
    return load_transitions(table, **_pair_arguments(view))
