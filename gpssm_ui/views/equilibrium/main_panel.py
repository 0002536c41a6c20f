"""The main panel of the equilibrium page."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.equilibrium import Equilibrium
from gpssm_core.findings import find
from gpssm_core.findings.equilibrium import artefact_of_interval, grid_agrees, wrong_grid
from gpssm_core.presentation.equilibria import density_columns
from gpssm_core.wording import number
from gpssm_ui.framework.content import Action, Content, Fact, Note
from gpssm_ui.framework.params import as_typed, write_number
from gpssm_ui.framework.view import View, spelled
from gpssm_ui.model.driving import chosen_driving, driving_notes
from gpssm_ui.model.point_edits import write_edits
from gpssm_ui.model.sensor import map_errors, subject_note
from gpssm_ui.model.training_data import fitted_model, fitted_values, has_sensor, training_data
from gpssm_ui.views.equilibrium.doubts import notes_on
from gpssm_ui.views.equilibrium.keys import GRID_KEYS, SOLUTION_KEYS
from gpssm_ui.views.equilibrium.picture import main_figure
from gpssm_ui.views.equilibrium.reading import facts, headline, readout
from gpssm_ui.views.equilibrium.results import (
    asks_for_grid,
    best_solution,
    has_own_grid,
    pin_text,
    pinned_view,
    reported,
    solution,
)


def main_panel(view: View) -> Content:
    found, best, model = solution(view), best_solution(view), fitted_model(view)
    figure, told = main_figure(view), reported(view)
    answer = headline(view, told)
    leading = list(filter(None, [_editing(view), _grid_status(view, found), subject_note(view)]))
    leading += driving_notes(view)
    return Content(
        str(answer),
        (figure,),
        status=leading[0] if leading else None,
        notes=(*leading[1:], *_comparison(view), *notes_on(view, best)),
        facts=(*facts(view, told), *_grid_facts(view, found), *map_errors(view)),
        actions=_actions(view),
        numbers=_numbers(view, found, best),
        findings=(answer, *found.findings, *model.findings),
        chosen=fitted_values(model) | chosen_driving(view) | _chosen_grid(found),
    )


def _grid_status(view: View, found: Equilibrium) -> Note | None:
    if asks_for_grid(view) and not has_own_grid(view):
        text = f"With its lags the model has {found.space.n_states} states, too many for your grid."
        return Note(text, actions=(Action("Use one lag", {"lags": "1"}),) * ("lags" in view))
    if not has_own_grid(view) or not (found.reference or found.converged):
        return None
    if found.converged:
        automatic = Action("Automatic grid", dict.fromkeys(GRID_KEYS))
        return Note.of(grid_agrees(), automatic)
    label = "Use the default solver" if found.fault == "none" else "Fix the grid"
    fault = find(found.findings, wrong_grid, artefact_of_interval)
    return Note.of(fault, Action(label, _fix(found))) if fault else None


def _fix(found: Equilibrium) -> dict[str, str | None]:
    fix: dict[str, str | None] = dict.fromkeys(GRID_KEYS)
    if found.suggested_interval is not None and found.suggested_q is not None:
        a, b = (",".join(map(write_number, ends)) for ends in found.suggested_interval.T)
        fix |= {"a": a, "b": b, "q": str(found.suggested_q)}
    return fix


def _grid_facts(view: View, found: Equilibrium) -> list[Fact]:
    listed = []
    if found.reference and found.has_density:
        reading = readout(view, found)
        listed += [
            Fact("Mean on your grid", number(reading.mean, 3, reading.sd), reading.mean),
            Fact("Sd on your grid", number(reading.sd), reading.sd),
        ]
    if found.residual is not None:
        listed.append(Fact("Squared residual", number(found.residual, 2), found.residual))
    return listed


def _editing(view: View) -> Note | None:
    if not view.get("edit"):
        return None
    actions = [Action("Done", {"edit": None})]
    if view["edits"]:
        undo = Action("Undo", {"edits": write_edits(view["edits"][:-1]) or None})
        actions = [undo, Action("Reset", {"edits": None}), *actions]
    hint = "Click to add a point. Drag one to move it, or click it to delete it."
    return Note(hint, actions=tuple(actions))


def _comparison(view: View) -> list[Note]:
    pinned = pinned_view(view)
    if pinned is None:
        return []
    then, now = pinned.only(view.params), view.only(pinned.params)
    differences = [
        f"{param.label}: {spelled(param, then[key])}" if key != "edits" else "other points"
        for key, param in then.params.items()
        if key in SOLUTION_KEYS and then[key] != now[key]
    ]
    described = "; ".join(differences) or "the same settings; change one to compare"
    shown = pinned.replace(**view.only(["limit", "state"]))
    text = f"Pinned ({described}): {headline(shown, best_solution(shown))}"
    return [Note(text, actions=(Action("Unpin", {"pin": None}),))]


def _actions(view: View) -> tuple[Action, ...]:
    actions = [Action("Pin to compare", {"pin": pin_text(view)})]
    # Editing takes one lag, and so would swap a model that chose more for another.
    one_state = training_data(view).space.n_states == 1
    if view.get("edit") is False and one_state and not has_sensor(view):
        actions.append(Action("Edit points", {"edit": "1"}))
        if view["edits"]:
            actions.append(Action("Reset the points", {"edits": None}))
    return tuple(actions)


def _chosen_grid(found: Equilibrium) -> dict[str, str]:
    if found.q is None:
        return {}
    ends = found.interval.T
    a, b = (as_typed(map(number, end, [3] * len(end), np.ptp(ends, axis=0))) for end in ends)
    return {"a": a, "b": b, "q": str(max(found.q))}


def _numbers(view: View, found: Equilibrium, best: Equilibrium) -> dict[str, dict[str, Array]]:
    training = training_data(view)
    pairs = {"now": training.space.to_data(training.X), "next": training.space.to_data(training.Y)}
    tables = {
        "training": {
            f"{name} {when}": values[:, i]
            for when, values in pairs.items()
            for i, name in enumerate(training.space.labels)
        }
    }
    for label, result in {
        "your grid": found,
        "equilibrium": best,
        "readings": best.readings,
    }.items():
        if result.has_density and (label == "equilibrium" or result is not best):
            for i, name in enumerate(training.space.labels[: result.n_states]):
                tables[f"{label} of {name}"] = density_columns(result, i)
    return tables
