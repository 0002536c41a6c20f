"""The panel that sets the equilibrium against its credible band, and the data or the truth."""

import numpy as np

from gpssm_core.equilibrium import Equilibrium, solve_equilibrium
from gpssm_core.equilibrium.bands import CredibleBand, credible_band
from gpssm_core.findings.truth import truth_is_noiseless, truth_runs_away, truth_saturates
from gpssm_core.presentation.equilibria import band_columns
from gpssm_core.wording import number, percent
from gpssm_ui.framework.content import Action, Content, Fact, Note
from gpssm_ui.framework.view import View
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.keys import MODEL_KEYS
from gpssm_ui.model.system_keys import SIMULATION_PARAMS, chosen_system
from gpssm_ui.model.training_data import fitted_model, loop_arguments, training_data
from gpssm_ui.server.cache.stages import stage
from gpssm_ui.views.equilibrium.figures.checks import credible_figure
from gpssm_ui.views.equilibrium.keys import state_of
from gpssm_ui.views.equilibrium.reading import crossing, readout

_LASTING_STEPS = 1e6
# The true system does not depend on how it was sampled.
_SYSTEM_KEYS = (
    "system",
    "loop",
    *(p.key for p in SIMULATION_PARAMS if p.key not in ("m", "design", "sensor")),
)


def trust_panel(view: View) -> Content | None:
    found, training, state = automatic_solution(view), training_data(view), state_of(view)
    if not found.has_density:
        return None
    if not view["noise"]:
        switch_on = Action("Put the noise in", {"noise": None})
        return Content("Without noise a drawn map has no density to band.", actions=(switch_on,))
    credible = _band(view.only(MODEL_KEYS))
    truth, notes = _truth(view) if training.system else (None, [])
    # A log says nothing of the long run under other inputs.
    log = training if training.data and not training.system else None
    return Content(
        credible.verdict,
        (credible_figure(credible, state, log, truth),),
        notes=tuple(notes),
        facts=_intervals(view, credible) if credible.draws else (),
        caption="The curve's width is the noise. Its band is what the data leave unknown.",
        actions=() if training.system else (Action("Test it on held-out data", path="/data"),),
        numbers={"credible band": band_columns(credible, state)},
    )


def _truth(view: View) -> tuple[Equilibrium | None, list[Note]]:
    """The true system's equilibrium, or why there is none to draw."""
    if "limits" in (loop_arguments(view) if "loop" in view else {}):
        return None, [Note.of(truth_saturates())]
    if not view["sd"]:
        return None, [Note.of(truth_is_noiseless())]
    truth = _true_equilibrium(view)
    return (truth, []) if _lasts(truth) else (None, [Note.of(truth_runs_away())])


def _lasts(truth: Equilibrium) -> bool:
    """A polynomial map escapes in the end, but may take so long that nobody will see it."""
    return truth.has_density and (truth.exists or (truth.lifetime or 0) > _LASTING_STEPS)


def _intervals(view: View, credible: CredibleBand) -> tuple[Fact, ...]:
    reading = readout(view, credible.equilibrium)
    ends = [credible.mean.low[reading.state], credible.mean.high[reading.state]]
    low, high = (number(end, 2, ends[1] - ends[0]) for end in ends)
    facts = [Fact(f"Mean, {credible.level:.0%} credible", f"{low} to {high}")]
    low, high = (number(end[reading.state]) for end in (credible.sd.low, credible.sd.high))
    facts.append(Fact("Sd", f"{low} to {high}"))
    if beyond := crossing(view, credible.equilibrium):
        share = credible.probability(*reading.box(**beyond.bounds))
        text = f"{percent(float(share.low))} to {percent(float(share.high))}"
        facts.append(Fact(f"Time {beyond}", text))
    soonest, _, latest = map(float, credible.mixing_time)
    if np.isfinite(latest):
        facts.append(Fact("Mixing time", f"{number(soonest, 2)} to {number(latest, 2)} steps"))
    return tuple(facts)


@stage
def _band(view: View) -> CredibleBand:
    return credible_band(fitted_model(view), automatic_solution(view), seed=view["seed"])


def _true_equilibrium(view: View) -> Equilibrium:
    return _solve_truth(view.only(_SYSTEM_KEYS))


@stage
def _solve_truth(view: View) -> Equilibrium:
    return solve_equilibrium(chosen_system(view).dynamics).without_model()
