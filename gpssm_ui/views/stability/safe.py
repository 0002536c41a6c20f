"""The main panel: from which starts the state reaches a target before it leaves its limits."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.shown import columns
from gpssm_core.stability import Box, ReachMap, reach_map
from gpssm_core.stability.reach import SAFE
from gpssm_core.wording import number, percent
from gpssm_ui.framework.content import Content, Fact, Figure, Note
from gpssm_ui.framework.params import write_number
from gpssm_ui.framework.view import View
from gpssm_ui.model.driving import chosen_driving, driving_notes
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.keys import MODEL_KEYS, plane_of
from gpssm_ui.model.training_data import fitted_model, fitted_values, training_data
from gpssm_ui.server.cache.stages import stage
from gpssm_ui.views.stability import results
from gpssm_ui.views.stability.figures.reach import reach_figure

SAFE_SHARE = "Safe starts"
_KEYS = (*MODEL_KEYS, "lower", "upper", "target", "plane")
# The automatic target reaches this share of the data's width each way, up to two states and above.
_NEAR, _NEAR_IN_MANY = 0.05, 0.15
_DRAWS, _FEWER_CELLS = 12, 25


def target(view: View) -> Box:
    """Unless set, a round box where the state settles within the data, or else in their middle."""
    space = training_data(view).space
    if view["target"]:
        return Box(view["target"][::2], view["target"][1::2]).for_states(space.measured)
    low, high = window(view)
    wells = sorted(automatic_solution(view).wells, key=lambda well: -(well.weight or 0))
    peaks = (well.peak for well in wells if ((low < well.peak) & (well.peak < high)).all())
    centre = next(peaks, (low + high) / 2)
    half = (high - low) * (_NEAR if space.measured <= 2 else _NEAR_IN_MANY)
    unit = 10 ** np.floor(np.log10(half / 5))
    sides = 5 * np.round(centre / unit / 5) + np.outer([-1, 1], 5 * np.round(half / unit / 5))
    return Box(*([float(f"{value:.14g}") for value in side] for side in sides * unit))


def window(view: View) -> Array:
    """The part of the data's box that is within the limits, or all of it if there is none."""
    space = training_data(view).space
    known = space.shown(space.region.T)
    if view["lower"] is None and view["upper"] is None:
        return known
    inside = known.clip(*results.limits(view))
    return inside if (inside[0] < inside[1]).all() else known


def map_arguments(view: View) -> dict[str, Any]:
    """What `reach_map` takes beside the model, the target and the limits."""
    space, plane = training_data(view).space, plane_of(view)
    cells = {"q": _FEWER_CELLS} if space.measured > 1 and space.n_states > 2 else {}
    plane = plane if max(plane) < space.measured else (0, 1)
    return {"noise": view["noise"], "plane": plane, "seed": view["seed"], **cells}


@stage
def _map(view: View, draws: int) -> ReachMap:
    arguments = map_arguments(view)
    if draws and training_data(view).space.measured > 1:
        arguments["q"] = _FEWER_CELLS
    return reach_map(fitted_model(view), target(view), Box(*window(view)), draws=draws, **arguments)


def safe_panel(view: View) -> Content:
    model, found, goal = fitted_model(view), _map(view.only(_KEYS), 0), target(view)
    names, (low, high) = training_data(view).space.names, window(view)
    sides = zip(names, goal.lower, goal.upper, low, high, strict=False)
    described = "; ".join(
        f"{name} from {number(a)} to {number(b)}, staying within {number(c)} to {number(d)}"
        for name, a, b, c, d in sides
    )
    driving = driving_notes(view)
    edges = "Leaving the data counts as leaving the limits."
    if view["lower"] is None and view["upper"] is None:
        edges = "Until you set limits, this map uses the data's edges."
    return Content(
        found.verdict,
        (_figure(view, found),),
        status=driving[0] if driving else None,
        facts=(Fact(SAFE_SHARE, percent(found.safe_share), found.safe_share),),
        notes=(*_on_limits(view), *map(Note.of, model.findings)),
        caption=f"Target: {described}. {edges}"
        + " Other states start on target." * (model.n_states > 2),
        hint="Click to start the panels below from there.",
        numbers={"safe map": columns(found)},
        findings=(*found.findings, *model.findings),
        chosen=fitted_values(model)
        | chosen_driving(view)
        | {"target": ", ".join(map(write_number, np.ravel([goal.lower, goal.upper], "F")))},
    )


def _on_limits(view: View) -> list[Note]:
    if view["lower"] is None and view["upper"] is None:
        return []
    (low, high), (lower, upper) = window(view), results.limits(view)
    text = "Your limits hold no part of the data, so this map leaves them out."
    return [Note(text, "warning")] * bool((low < lower).any() or (high > upper).any())


def agreement_panel(view: View) -> Content | None:
    if not view["noise"]:
        return None
    found = _map(view.only(_KEYS), _DRAWS)
    assert found.agreement is not None
    sure = float((found.agreement >= SAFE).mean())
    return Content(
        f"At {percent(sure)} of the starts, at least {percent(SAFE)} of {_DRAWS} plausible maps "
        "agree with the model on whether the target is likely to be reached.",
        (_figure(view, found, doubt=True),),
        facts=(Fact("Starts agreed on", percent(sure), sure),),
        caption="Each plausible map is one system that could have made the data.",
        numbers={"agreement": columns(found)},
    )


def _figure(view: View, found: ReachMap, doubt: bool = False) -> Figure:
    return reach_figure(found, results.start(view) if view["x0"] else None, doubt)
