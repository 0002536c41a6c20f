"""What /source shows: the Bayes source, the table of risks and the best next observation."""

import re

import numpy as np

from gpssm_core.findings import paragraph
from gpssm_core.findings import source as say
from gpssm_core.shown import columns
from gpssm_core.source import LOSSES, NextObservation, SourceResult
from gpssm_core.source.averaging import UNSEEN
from gpssm_core.source.examples import EXAMPLES
from gpssm_core.source.inputs import derivative_name
from gpssm_core.source.problem import LEAST_CONDITIONS
from gpssm_core.wording import number, percent
from gpssm_ui.framework.content import Action, Content, Fact, Note, Table
from gpssm_ui.framework.params import write_number
from gpssm_ui.framework.view import View
from gpssm_ui.views.source.defaults import preset_conditions, scales_can_be_learned
from gpssm_ui.views.source.figures import next_observation_figure, source_figure
from gpssm_ui.views.source.file_keys import column_names, file_readings
from gpssm_ui.views.source.keys import CONDITIONS
from gpssm_ui.views.source.results import (
    coefficients,
    has_common_noise,
    inferred,
    solution_and_draws,
    unchanged_preset,
)


def source_panel(view: View) -> Content:
    result, example = inferred(view), unchanged_preset(view)
    left = percent(result.prior_share, least=1e-4)
    facts = [
        Fact("Equation", _equation(view)),
        Fact("Bayes risk", number(result.risk), result.risk),
        Fact("Prior variance left", left, result.prior_share),
        Fact("Lengthscale", number(result.lengthscale), result.lengthscale),
        _noise(view, result),
    ]
    curves = {}
    if view["candidate"]:
        score = result.score(view["candidate"])
        facts.append(Fact("Your regret", number(score.regret), score.regret))
        curves["candidate"] = score.values
    if example and example.true_source:
        score = result.score(example.true_source)
        facts.append(Fact("Truth in the band", percent(score.coverage), score.coverage))
        curves["truth"] = score.values
    solution, draws = solution_and_draws(view)
    figure = source_figure(result, solution, draws, _names(view), **curves)
    # A click is one more of what the table holds: an exact condition, or a reading.
    sd = "" if result.conditions.noise_sd.any() else ",0"
    figure["layout"]["meta"] = {
        "click": [
            {
                "key": "obs",
                "template": _with_row(view, f"{{x}},{order},{{y}}{sd}"),
                "axes": ["x", axis],
            }
            for order, axis in enumerate(["y", "y2"])
        ]
    }
    return Content(
        result.summary,
        (figure,),
        notes=_notes(view, result),
        facts=tuple(facts),
        numbers={"source": columns(result, solution=solution) | curves},
        chosen=_chosen(result),
        findings=result.findings,
    )


def risks_panel(view: View) -> Content:
    result, candidate = inferred(view), view["candidate"]
    # With a = 0, LINEX is no loss at all.
    decided = {key: result.with_loss(key) for key in LOSSES if key != "linex" or view["linex"]}
    columns = {"Bayes risk": [each.risk for each in decided.values()]}
    verdict = "Q* has the least expected loss. Type a candidate to compare."
    actions: tuple[Action, ...] = ()
    if example := unchanged_preset(view):
        actions = (Action(f"Try {example.candidate}", {"candidate": example.candidate}),)
    if candidate:
        scores = {key: each.score(candidate) for key, each in decided.items()}
        columns["Your expected loss"] = [score.expected_loss for score in scores.values()]
        columns["Your regret"] = [score.regret for score in scores.values()]
        own = scores[view["loss"]]
        verdict = (
            f"Your candidate is expected to lose {number(own.expected_loss)}, "
            f"which is {number(own.regret)} more than Q*."
        )
        actions = (Action("Clear the candidate", {"candidate": None}),)
    labels = [each.loss.label for each in decided.values()]
    rows = [
        [each.loss.label, each.loss.decides, *map(number, values)]
        for each, *values in zip(decided.values(), *columns.values(), strict=True)
    ]
    return Content(
        verdict,
        table=Table(["Loss", "Q* is", *columns], rows),
        actions=actions,
        equation=r"Q^* = \underset{q}{\text{arg min}} \sum_u "
        r"\mathrm{E}[\,\mathrm{loss}(q(u), Q(u)) \mid \text{conditions}\,]",
        caption=f"Each figure is a sum over the {len(result.u):,} grid points. "
        f"Pinball has τ = {number(view['tau'])}, and LINEX has a = {number(view['linex'])}. "
        "Regret is the expected loss less the Bayes risk.",
        numbers={"risks": {"loss": labels, **columns}},
    )


def next_observation_panel(view: View) -> Content:
    result = inferred(view)
    advice = result.next_observation(noise_sd=result.noise_sd or None)
    place = number(advice.location, spread=float(np.ptp(result.u)))
    noisy = advice.noise_sd > UNSEEN * result.signal_sd
    reading = f"A reading (sd {number(advice.noise_sd)})" if noisy else "An exact value"
    gain = 1 - advice.risk / result.risk if result.risk else 0.0
    return Content(
        f"{reading} of y at u = {place} would lower the risk most: "
        f"by {percent(max(gain, 0.0))}, to {number(advice.risk)}.",
        (next_observation_figure(result, advice, _names(view)[0]),),
        actions=(_observe(view, result, advice),) if len(view["obs"]) < CONDITIONS.most else (),
        caption="The risk to expect. The value that is seen may also change which priors count."
        if result.fitted
        else "At these hyperparameters the new risk does not depend on the value that is seen.",
        numbers={"next_observation": {"u": advice.places, "risk_after": advice.risks}},
    )


def _noise(view: View, result: SourceResult) -> Fact:
    if has_common_noise(view):
        return Fact("Noise sd", number(result.noise_sd, 2), result.noise_sd)
    own = result.conditions.noise_sd
    ends = dict.fromkeys(number(end, 2) for end in (own.min(), own.max()))
    return Fact("Noise sd", f"{' to '.join(ends)}, as given")


def _notes(view: View, result: SourceResult) -> tuple[Note, ...]:
    findings = list(result.findings[1:])
    borrowed = any(view[key] == view.params[key].default for key in ("ell", "sf"))
    own = view["obs"] != preset_conditions(view) or view.get("data")
    if borrowed and own and not scales_can_be_learned(view):
        findings.append(say.source_scales_borrowed(LEAST_CONDITIONS))
    if result.u[1] - result.u[0] > result.lengthscale:
        findings.append(say.source_coarse_grid())
    notes = [Note(str(one), one.severity) for one in findings]
    if readings := file_readings(view):
        leave = Action("Stop using the file", {"data": None})
        notes.append(Note(paragraph(readings.findings), actions=(leave,)))
    return tuple(notes)


def _observe(view: View, result: SourceResult, advice: NextObservation) -> Action:
    place, example = float(f"{advice.location:.12g}"), unchanged_preset(view)
    if example and example.true_source and 0 <= place <= example.end:
        rows = example.readings(np.array([place]), view["seed"] + len(view["obs"]))
        return Action("Take that reading", {"obs": _with_row(view, CONDITIONS.format(rows))})
    expected = result.solution.derivative(place)[0].item()
    sd = () if result.noise_sd else (advice.noise_sd,)
    row = ",".join(map(write_number, (place, 0, float(f"{expected:.10g}"), *sd)))
    return Action("Add it, with the expected value", {"obs": _with_row(view, row)})


def _with_row(view: View, row: str) -> str:
    return f"{CONDITIONS.format(view['obs'])};{row}" if view["obs"] else row


def _names(view: View) -> tuple[str, str, str, str]:
    u, y, slope, source = (unchanged_preset(view) or EXAMPLES["one"]).names
    named = column_names(view) if view.get("data") else {}
    return named.get("u") or u, named.get("y") or y, slope, source


def _equation(view: View) -> str:
    terms: list[str] = []
    for order, text in reversed(list(enumerate(coefficients(view)))):
        plain = re.fullmatch(r"(-?)([\w.]+)", text)
        minus, factor = plain.groups() if plain else ("", f"({text})")
        if factor != "0":
            sign = (" − " if minus else " + ") if terms else "−" * bool(minus)
            terms.append(sign + f"{factor} " * (factor != "1") + derivative_name(order))
    return f"{''.join(terms)} = Q"


def _chosen(result: SourceResult) -> dict[str, str]:
    values = {"ell": result.lengthscale, "sf": result.signal_sd, "sn": result.noise_sd}
    shown = {key: f"{value:.2g}" for key, value in values.items()}
    return shown | {"mean": number(result.solution.prior_mean, spread=result.signal_sd)}
