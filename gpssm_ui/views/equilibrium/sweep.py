"""The equilibrium against one parameter: a stochastic bifurcation diagram."""

import time
from collections.abc import Iterator

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.capabilities import underlying
from gpssm_core.checks import InputError
from gpssm_core.data.readout import Readout
from gpssm_core.progress import checkpoint, portion
from gpssm_core.wording import number
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.content import Action, Content, Note
from gpssm_ui.framework.page import MOST_MINUTES
from gpssm_ui.framework.params import Choice, Number, as_typed
from gpssm_ui.framework.view import View
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.keys import HYPERPARAMETERS
from gpssm_ui.model.training_data import fitted_model, training_data
from gpssm_ui.server.limits import time_limit
from gpssm_ui.views.equilibrium.driven import gain_panel, setpoint_panel
from gpssm_ui.views.equilibrium.figures.checks import sweep_figure
from gpssm_ui.views.equilibrium.figures.margins import padded
from gpssm_ui.views.equilibrium.keys import NO_SWEEP, state_of
from gpssm_ui.views.equilibrium.reading import readout

# Each column is a fit and a solve, and these cost far more above one state.
_COLUMNS_1D = 41
_COLUMNS = 15
_ROWS = 120


def is_sweeping(view: View) -> bool:
    return bool(view["sweep"] != NO_SWEEP)


def offer_panel(view: View) -> Content:
    choice = view.params["sweep"]
    assert isinstance(choice, Choice)
    offers = [Action(label, {"sweep": key}) for key, label in choice.options.items()]
    return Content("See the equilibrium change with one parameter.", actions=tuple(offers[1:]))


def sweep_panel(view: View) -> Content:
    if of_loop := {"setpoint": setpoint_panel, "gain": gain_panel}.get(view["sweep"]):
        return of_loop(view)
    param = view.params[view["sweep"]]
    assert isinstance(param, Number)
    values = _values(view, param)
    readings = list(_readings(view, param, values))
    solved = [reading for reading in readings if reading]
    stop = Action("Stop sweeping", {"sweep": None})
    if not solved:
        return Content("There is no equilibrium anywhere in this range.", actions=(stop,))
    ranges = np.array([reading.quantiles([0.01, 0.99]) for reading in solved])
    # A few very wide columns should not squash the rest.
    span = padded(np.quantile(ranges[:, 0], 0.1), np.quantile(ranges[:, 1], 0.9), margin=0.1)
    edges = np.linspace(*span, _ROWS + 1)
    masses = np.array(
        [np.diff(r.equilibrium.cdf(edges, r.state)) if r else np.zeros(_ROWS) for r in readings]
    )
    known = [r if r and r.equilibrium.weights_determined else None for r in readings]
    means, sds = np.array([(r.mean, r.sd) if r else (np.nan, np.nan) for r in known]).T
    name = training_data(view).space.labels[state_of(view)]
    return Content(
        _verdict(param.label, values, means, sds),
        (sweep_figure(values, edges, masses, means, (param.label, name)),),
        notes=(*_left_out(view, param), *_gaps(readings)),
        caption="Each column is fitted afresh, solved automatically, and scaled to its peak.",
        actions=(stop,),
        numbers={"sweep": {f"{param.key} values": values, "mean": means, "sd": sds}},
        chosen={"over": as_typed(map(number, values[[0, -1]]))},
    )


def _values(view: View, param: Number) -> Array:
    low, high = view["over"] or _usual_range(view, param)
    if not param.lowest <= low < high <= param.highest:
        raise SettingError(
            f"Sweep over is {low:g} to {high:g}. Give a low and then a higher {param.label}, each "
            f"{param.allowed()}.",
            "over",
        )
    values = np.linspace(
        low, high, _COLUMNS_1D if training_data(view).space.n_states == 1 else _COLUMNS
    )
    return np.unique(values.round()) if param.whole else values


def _usual_range(view: View, param: Number) -> tuple[float, float]:
    if param.slider:
        # Zero noise leaves nothing to solve for.
        return param.slider[2] if param.key == "sd" else param.slider[0], param.slider[1]
    now = view[param.key]
    if param.key in HYPERPARAMETERS:
        model, state = underlying(fitted_model(view)), state_of(view)
        fitted = np.ravel(model.hyperparameters[state].get(HYPERPARAMETERS[param.key], np.inf))
        # A straight map has no lengthscale or signal of its own to start from.
        now = fitted[np.isfinite(fitted)] if np.isfinite(fitted).any() else model.y_scale[state]
    middle = float(np.mean(now)) or 1.0
    return middle / 4, middle * 2


def _readings(view: View, param: Number, values: Array) -> Iterator[Readout | None]:
    """A solve's cost is not known beforehand, so each is stopped once the sweep falls behind."""
    too_long = SettingError(
        f"This sweep would take over {MOST_MINUTES} minutes, which is the limit. "
        "Give the model fewer training points or fewer states.",
        "sweep",
    )
    started, share = time.thread_time(), 60 * MOST_MINUTES / len(values)
    for column in range(len(values)):
        with time_limit(started + (column + 1) * share - time.thread_time(), too_long):
            reading = _reading(view, param, values, column)
        yield reading


def _reading(view: View, param: Number, values: Array, column: int) -> Readout | None:
    """None where there is no model or no equilibrium."""
    value = param.parse(str(values[column]))
    swept = view.edited(param.key, value)
    with portion(column, len(values)):
        checkpoint("Sweeping")
        try:
            found = automatic_solution(swept)
        except InputError:
            return None
    return readout(view, found) if found.exists and found.has_density else None


def _verdict(label: str, values: Array, means: Array, sds: Array) -> str:
    known = np.flatnonzero(np.isfinite(means))
    if len(known) < 2:
        return f"The equilibrium against {label.lower()}."
    first, last = known[[0, -1]]
    before, after = (number(means[i], 3, sds[i]) for i in (first, last))
    return (
        f"As {label.lower()} goes from {number(values[first])} to {number(values[last])}, the mean "
        f"goes from {before} to {after}, "
        f"and the sd from {number(sds[first])} to {number(sds[last])}."
    )


def _left_out(view: View, param: Number) -> list[Note]:
    labels = [view.params[key].label for key in view.followers(param.key)]
    text = f"The sweep leaves out what a new {param.label} would clear: {', '.join(labels)}."
    return [Note(text)] if labels else []


def _gaps(readings: list[Readout | None]) -> tuple[Note, ...]:
    found = [reading.equilibrium for reading in readings if reading]
    counts = {
        "have no equilibrium or no training set, and are blank": len(readings) - len(found),
        "have wells of undetermined weight, drawn alike": sum(
            not e.weights_determined for e in found
        ),
        "have not converged": sum(not e.converged for e in found),
    }
    return tuple(Note(f"{n} of {len(readings)} columns {text}.") for text, n in counts.items() if n)
