"""Checks of a model against its log, and of an equilibrium against its model."""

import numpy as np

from gpssm_core.data.holdout import Holdout
from gpssm_core.equilibrium.convergence import Convergence
from gpssm_core.equilibrium.validation import LongRuns, OneStepCheck
from gpssm_core.findings import Verdict
from gpssm_core.learning.free_run import FreeRunCheck
from gpssm_core.presentation.parts import by_state, measured_labels
from gpssm_core.shown import Columns, Overview, columns, overview
from gpssm_core.wording import number, percent

RIVALS = {"model": "This model", "ARX": "ARX", "mean": "The mean"}


@overview.register
def _any_check(check: Verdict) -> Overview:
    return Overview("Check", check.verdict)


@columns.register
def _scores(check: Holdout) -> Columns:
    scores = {"model": check.model, "linear": check.linear, "no change": check.no_change}
    return {"steps ahead": check.steps} | {
        f"{rival}: {measure} of {name}": getattr(score, measure)[:, j]
        for rival, score in scores.items()
        for measure in ("error", "coverage")
        for j, name in enumerate(check.states)
    }


def _standing(check: Holdout | FreeRunCheck) -> dict[str, str]:
    return {
        "Trusted": "yes" if check.trusted else "no",
        "Learned from": f"{check.trained:,}",
        "Held out": f"{check.held:,}",
    }


@overview.register
def _held_out(check: Holdout) -> Overview:
    scores = check.model, check.linear, check.no_change
    headings = "This model", "Linear autoregression", "No change", "Within the 95% band"
    table = [("RMS error, one step ahead", *headings)] + [
        (name, *(number(s.error[0, j]) for s in scores), percent(check.model.coverage[0, j]))
        for j, name in enumerate(check.states)
    ]
    first, *others = check.findings
    return Overview("Hold-out check", str(first), _standing(check), table, others)


@columns.register
def _free_run(check: FreeRunCheck) -> Columns:
    curves = {"logged": check.logged, "model": check.mean, "ARX": check.arx}
    band = {"lower": check.low, "upper": check.high}
    return {"row": check.rows + 1} | by_state(check.states, curves | band)


@overview.register
def _ran_freely(check: FreeRunCheck) -> Overview:
    table = [("RMS error", *RIVALS.values())] + [
        (name, *(number(check.errors[key][j]) for key in RIVALS))
        for j, name in enumerate(check.states)
    ]
    return Overview("Hold-out check", check.verdict, _standing(check), table)


@columns.register
def _errors(study: Convergence) -> Columns:
    alone = {} if study.quadrature_error is None else {"on the interval": study.quadrature_error}
    return {"q": study.q, "error": study.error} | alone


@columns.register
def _samples(check: OneStepCheck) -> Columns:
    states = measured_labels(check.equilibrium.space)
    parts = {"input": check.inputs, "output": check.outputs}
    return {"sample": np.arange(len(check.inputs))} | by_state(states, parts)


@columns.register
def _settled_states(runs: LongRuns) -> Columns:
    states = dict(zip(measured_labels(runs.equilibrium.space), runs.states.T, strict=True))
    return {"sample": np.arange(len(runs.states))} | states
