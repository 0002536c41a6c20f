"""On an equilibrium: where the state settles, and how the answer was reached."""

import math
from typing import Literal, NamedTuple

from gpssm_core.findings import Finding, finding
from gpssm_core.wording import count, listed, number, percent, place, with_unit

_UNDETERMINED = "so the wells' weights are undetermined"
_FAULTS = {
    "interval": ("The interval is too narrow", "mass that leaves it would have come back"),
    "q": ("q is too small", "the nodes are too far apart to resolve one step"),
    "wide": ("The interval is too wide", "no q within the limits resolves one step on it"),
    "limit": ("No q within the limit is large enough", "the grid resolves no step"),
    "both": ("The interval is too narrow and q too small", "it resolves no step"),
    "none": ("Algorithm 1 has failed on a sound grid", "it cannot weigh events this rare"),
}


class Subject(NamedTuple):
    """The state that a headline is about. It is `alone` if the model has no other."""

    name: str
    unit: str
    alone: bool


class Whereabouts(NamedTuple):
    """`places` are wells' whole states, or else values of the subject. None is no known weight."""

    shape: Literal["point", "heavy tails", "wells", "orbit", "cycle", "peaks"]
    places: tuple[tuple[float, ...], ...]
    spreads: tuple[float, ...]
    weights: tuple[float | None, ...] = ()


def _where(subject: Subject, where: Whereabouts) -> str:
    places = [place(state, where.spreads) for state in where.places]
    if where.shape == "wells":
        shares = ("" if weight is None else f" ({percent(weight)})" for weight in where.weights)
        named = [text + share for text, share in zip(places, shares, strict=False)]
        return f"in wells at {listed(named)}" if named else f"in {len(where.weights)} wells"
    leads = {"cycle": "on a cycle through", "orbit": "on an orbit around", "peaks": "in peaks at"}
    lead = leads.get(where.shape, "around")
    tails = ", with heavy tails" * (where.shape == "heavy tails")
    return f"{lead} {with_unit(listed(places), subject.unit)}{tails}"


def _settles(subject: Subject, where: Whereabouts, then: str, of_subject: bool = True) -> str:
    text = f"{'keeps circling' if where.shape == 'orbit' else 'settles'} {_where(subject, where)};"
    of_all_states = where.shape == "wells" and not subject.alone
    if of_all_states or (subject.alone and subject.name == "x"):
        named = f" {subject.name} is" * (of_all_states and of_subject)
        return f"{text[0].upper()}{text[1:]}{named} {then}."
    return f"{subject.name} {text} {then}."


@finding()
def settles_between(
    subject: Subject, where: Whereabouts, low: float, high: float, spread: float
) -> str:
    ends = with_unit(f"{number(low, 3, spread)} and {number(high, 3, spread)}", subject.unit)
    return _settles(subject, where, f"95% of the time between {ends}")


@finding()
def settles_with_limit(
    subject: Subject, where: Whereabouts, side: str, limit: float, share: float
) -> str:
    beyond = with_unit(number(limit, 12), subject.unit)
    return _settles(subject, where, f"{percent(share)} of the time {side} {beyond}")


@finding("warning")
def shares_undetermined(subject: Subject, where: Whereabouts) -> str:
    return _settles(subject, where, "how time is shared between them is undetermined", False)


@finding("warning")
def escapes(subject: Subject, where: Whereabouts, lifetime: float) -> str:
    wait = f" after about {count(lifetime)} steps" if math.isfinite(lifetime) else " in the end"
    return f"No equilibrium: {subject.name} stays {_where(subject, where)}, then escapes{wait}."


@finding("warning")
def rests_outside_data(name: str, share: float) -> str:
    return (
        f"The data cannot say where {name} settles: {percent(share)} of the model's equilibrium "
        "lies outside them, where it is only the kernel's guess."
    )


@finding("warning")
def drifts_away(reason: Finding | None) -> str:
    return (
        f"No equilibrium. {reason}"
        if reason
        else "No equilibrium: the state drifts away without bound."
    )


@finding()
def unstable() -> str:
    return "The dynamics are unstable: every run drifts away, and no density lasts."


@finding()
def every_run_escaped() -> str:
    return "Every simulated run escaped."


@finding()
def nothing_pulls_back() -> str:
    return "Nothing pulls the state back from far away."


@finding("warning")
def no_pull_seen() -> str:
    return (
        "Nothing was seen to pull the state back from far away, so this density may hold only "
        "until a rare escape."
    )


@finding()
def quasi_stationary(lifetime: float, at_least: bool) -> str:
    lasts = "longer than can be computed"
    if math.isfinite(lifetime):
        lasts = f"{'at least' if at_least else 'about'} {count(lifetime)} steps"
    return (
        "Far from the data the state runs away, so no equilibrium exists. This is the "
        f"quasi-stationary density, of the runs not yet escaped: they last {lasts}."
    )


@finding()
def heavy_tails(infinite_variance: bool) -> str:
    effect = "is infinite" if infinite_variance else "comes largely from rare, huge values"
    return f"The equilibrium has heavy tails: its variance {effect}. Quantiles describe it better."


@finding()
def no_crossing_logged() -> str:
    return (
        f"No crossing between the wells was seen in the data, {_UNDETERMINED}. "
        "They are shown with equal shares."
    )


@finding()
def crossings_too_rare() -> str:
    return (
        f"Crossings between the wells are too rare to compute, {_UNDETERMINED}. "
        "They are shown with equal shares."
    )


@finding("warning")
def runs_never_crossed() -> str:
    return (
        f"The runs never crossed between the wells, {_UNDETERMINED}: "
        "their shares here only reflect where the runs started."
    )


@finding("warning")
def runs_unsettled() -> str:
    return "The runs had not forgotten their starts, so the error bars are too small."


@finding()
def simulated(runs: int, steps: int, most_grid_states: int | None) -> str:
    """`most_grid_states` is given if the model has more states than that."""
    reason = "No grid within the limits resolves this model"
    if most_grid_states:
        reason = f"Grids stop at {most_grid_states} states"
    return f"{reason}, so this is a simulation: {runs} runs of {steps:,} steps, with error bars."


@finding()
def rare_excursions(time_share: float, variance_share: float) -> str:
    return (
        f"The state spends {time_share:.1e} of its time on rare excursions beyond any grid. "
        f"They were simulated, and make up {variance_share:.0%} of the variance."
    )


@finding("warning")
def largest_grid_leaks(lost_mass: float) -> str:
    return (
        "The largest grid within the limits did not confirm this answer. "
        f"It loses {lost_mass:.1g} of the mass at each step."
    )


@finding("warning")
def artefact_of_interval() -> str:
    return "This density is an artefact of the interval: it changes whenever the interval does."


@finding("warning")
def unconfirmed() -> str:
    return "No finer answer could confirm this one."


@finding("good")
def grid_agrees() -> str:
    return "Converged: your grid agrees with the whole space."


@finding("warning")
def wrong_grid(fault: str, measure: str, gap: float) -> str:
    """`gap` is in `measure`: a probability, or the mean or sd as a share of the true sd."""
    cause, reason = _FAULTS[fault]
    size = percent(gap) if gap < 1 else f"{number(gap, 2)} times its size"
    effects = {
        "probability": f"a probability is off by up to {percent(min(gap, 1))}",
        "mean": f"the mean is off by {number(gap, 2)} sd",
        "sd": f"the sd is off by {size}",
    }
    return f"{cause}: {effects.get(measure, reason)}."


@finding()
def no_grid_will_do(for_algorithm_1: bool) -> str:
    if for_algorithm_1:
        return "A grid that converges is too large for Algorithm 1."
    return "No even grid within the limits will do."
