"""The panels, from all the pages, that take one log from its file to a decision."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from gpssm_core.checks import MAX_STATES, InputError
from gpssm_core.learning.model import LearnedModel
from gpssm_core.learning.seasonal import SeasonalModel
from gpssm_ui.exports.snapshot import Snapshot
from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.params import write_number
from gpssm_ui.framework.view import View
from gpssm_ui.model.data_columns import AUTO, NONE, columns_of, suggestion, table_of
from gpssm_ui.model.training_data import learned_model

_COLUMN_KEYS = ("states", "inputs", "time", "run")
# By a page's own key: each panel's key and title in the report.
Panels = dict[str, tuple[str, str]]
_READ: Panels = {
    "series": ("log", "What was read"),
    "choices": ("choices", "What was chosen"),
    "state": ("true_state", "The true state"),
    "holdout": ("check", "Can it be trusted?"),
}
_SETTLED: Panels = {
    "cycle": ("cycle", "Over the cycle"),
    "sweep": ("static_curve", "At each setpoint"),
    "linear": ("linearisation", "The plant, linearised"),
}
_FORECAST: Panels = {"tubes": ("forecast", "Forecast")}


def log_snapshots(
    dataset: str, given: Mapping[str, str], names: Mapping[str, str]
) -> list[Snapshot]:
    """`given` has texts by URL key, and `names` says what a refusal calls each key."""
    given = {key: text for key, text in given.items() if text != AUTO}
    used: set[str] = set()

    def snapshot(path: str, texts: Mapping[str, str], panels: Panels) -> Snapshot:
        view, problems = PAGES[path].read({key: [text] for key, text in texts.items()})
        for problem in problems:
            raise InputError(f"{names.get(problem.key, problem.key)}: {problem.message}")
        used.update(view)
        return Snapshot(PAGES[path], view, only=panels)

    texts = {"system": "data", "data": dataset} | given
    scales = texts.pop("scale", AUTO)
    unnamed = {key: [text] for key, text in texts.items() if key not in _COLUMN_KEYS}
    texts |= _columns(PAGES["/data"].read(unnamed)[0], given, names)
    read = snapshot("/data", texts, _READ)
    # The page opens a wide log on two columns, where `learn` takes all that it can.
    if "states" not in given and (states := _all_states(read.view)) != read.view["states"]:
        texts["states"] = ",".join(states)
        read = snapshot("/data", texts, _READ)
    if scales != AUTO:
        texts |= _scale_keys(scales, read.view["states"], names["scale"])
        read = snapshot("/data", texts, _READ)
    tubes = snapshot("/trajectories", texts, _FORECAST)
    # The page of the file shows a refusal, where a command must fail.
    model, title, risk = learned_model(read.view), "Equilibrium", []
    if "lower" in given or "upper" in given:
        asked = texts | {"horizon": str(tubes.view["steps"])}
        start, whence = _start(model, snapshot("/stability", asked, {}).view)
        panels = {
            "limits": ("risk", f"Risk of crossing a limit, from {whence}"),
            "doubt": ("risk_interval", "How sure is that risk?"),
        }
        risk = [snapshot("/stability", asked | start, panels)]
    if isinstance(model, SeasonalModel):
        # One date says nothing of how often a limit is crossed in the whole cycle.
        title += f" at {model.calendar.label(model.start)}"
    else:
        texts |= _marked_limit(risk)
    if read.view.get("inputs"):
        texts["sweep"] = "setpoint"
        title += " under your rule" if "loop" in given else " with the inputs at their mean"
    settled = snapshot("/equilibrium", texts, {"density": ("equilibrium", title)} | _SETTLED)
    for key in given.keys() - used:
        if given[key] != NONE:
            raise InputError(f"{names[key]} does not apply to this log and model. Leave it out.")
    return [read, settled, tubes, *risk]


def _columns(view: View, given: Mapping[str, str], names: Mapping[str, str]) -> dict[str, str]:
    """Columns as the library takes them, whatever their case and unit, spelled as in a link."""
    if (table := table_of(view)).problem:
        raise InputError(table.problem)
    values = {column.name: value for value, column in columns_of(view).items()}

    def spelled(key: str, text: str) -> str:
        with suppress(InputError):  # One name may have a comma of its own.
            return values[table.column(text, key).name]
        return ",".join(values[table.column(one, names[key]).name] for one in text.split(","))

    return {key: spelled(key, given[key]) for key in _COLUMN_KEYS if given.get(key, NONE) != NONE}


def _scale_keys(text: str, states: tuple[str, ...], name: str) -> dict[str, str]:
    """From one scale, or one for each state, to a page's one scale and the states on it."""
    scales = [scale.strip() for scale in text.split(",")]
    others = set(scales) - {"linear"}
    if len(scales) not in (1, len(states)) or len(others) > 1:
        raise InputError(
            f"{name} is {text!r:.40}. Give one scale for all of the states, or for each of "
            f"the {len(states)} either linear or one other scale."
        )
    if len(set(scales)) == 1:
        return {"scale": scales[0]}
    if AUTO in others:
        raise InputError(f"{name} is {text!r:.40}. {AUTO} is for all of the states or none.")
    scaled = [state for state, scale in zip(states, scales, strict=True) if scale in others]
    return {"scale": others.pop(), "scaled": ",".join(scaled)}


def _all_states(view: View) -> tuple[str, ...]:
    found = suggestion({key: view[key] for key in view if key != "states"}).states
    states = tuple(state for state in found if state not in view.get("inputs", ()))
    return states if 0 < len(states) <= MAX_STATES else view["states"]


def _start(model: Any, view: View) -> tuple[dict[str, str], str]:
    """The risk is that from now on, unless the log ends beyond a limit already."""
    if view["x0"]:
        return {}, "your start"
    hidden = isinstance(model, LearnedModel) and model.sensor_sd.any()
    last = model.last_state()[0] if hidden else model.data.to_data(model.data.Y[-1])
    now, lower, upper = last[: model.n_states], view["lower"] or -np.inf, view["upper"] or np.inf
    if ((lower <= now) & (now <= upper)).all():
        return {"x0": ",".join(map(write_number, last))}, "the last row"
    # A seasonal model starts at its last row, unless it is given a date to be usual at.
    dated = {"date": model.calendar.label(model.start)} if isinstance(model, SeasonalModel) else {}
    return dated, "the usual state (the log ends beyond a limit)"


def _marked_limit(risk: list[Snapshot]) -> dict[str, str]:
    """The equilibrium marks one limit: the first finite one, from the upper ones on."""
    for view in (snapshot.view for snapshot in risk):
        for key in ("upper", "lower"):
            for state, limit in enumerate(view[key] or (), 1):
                if np.isfinite(limit):
                    return {"limit": repr(limit), "state": str(state)}
    return {}
