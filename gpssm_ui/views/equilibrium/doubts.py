"""The notes on an equilibrium. Those that undermine it are warnings, and stand above the figure."""

from gpssm_core.equilibrium import Equilibrium
from gpssm_core.findings import find
from gpssm_core.findings.diagnostics import unlike_the_log
from gpssm_core.findings.sensor import of_true_state
from gpssm_ui.framework.content import Action, Note
from gpssm_ui.framework.view import View
from gpssm_ui.model.training_data import fitted_model


def notes_on(view: View, best: Equilibrium) -> list[Note]:
    told = None if best.has_density else best.headline().values.get("reason")
    findings = [*best.findings, *fitted_model(view).findings]
    # The headline has given its reason, and the status line has told of the sensor.
    findings = [one for one in findings if one != told and not find([one], of_true_state)]
    check = Action("Check the model", path="/data")
    return [Note.of(one, *[check] * bool(find([one], unlike_the_log))) for one in findings]
