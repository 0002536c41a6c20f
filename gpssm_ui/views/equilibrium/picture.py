"""Assembles the main figure of the equilibrium page from a view's results."""

from functools import partial
from typing import Any

from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import ALERT, EXTRA
from gpssm_ui.framework.view import View
from gpssm_ui.model.keys import plane_of
from gpssm_ui.model.point_edits import write_edits
from gpssm_ui.model.sensor import naive_model
from gpssm_ui.model.training_data import fitted_model, training_data
from gpssm_ui.views.equilibrium.figures.main import Picture, equilibrium_figure
from gpssm_ui.views.equilibrium.keys import state_of
from gpssm_ui.views.equilibrium.results import one_step_check, pinned_view, solution


def main_figure(view: View) -> Figure:
    names = training_data(view).space.names
    layout: dict[str, Any] = {"zoom": repr((view["system"], names, view.get("plane")))}
    if not view.get("edit"):
        return equilibrium_figure(_picture(view), **layout)
    layout |= {"dragmode": False, "meta": {"edits": write_edits(view["edits"])}}
    # The axes must hold still under a point that is being dragged.
    return equilibrium_figure(_picture(view), _picture(view.replace(edits=())), **layout)


def _picture(view: View) -> Picture:
    training, pinned, others = training_data(view), pinned_view(view), []
    if training.space.n_states == 1 and (naive := naive_model(view)):
        others.append((naive, ALERT, "Ignoring the sensor"))
    if pinned:
        others.append((fitted_model(pinned), EXTRA, "Pinned"))
    return Picture(
        training,
        fitted_model(view),
        solution(view),
        partial(one_step_check, view),
        plane_of(view),
        state_of(view),
        view["limit"],
        ends=(*(view.get("a") or ()), *(view.get("b") or ())),
        pinned=solution(pinned) if pinned else None,
        other_maps=tuple(others),
    )
