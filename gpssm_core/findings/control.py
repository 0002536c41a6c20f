"""On plants with inputs, their loops, and where they are safe."""

import math

from gpssm_core.findings import finding
from gpssm_core.wording import listed, number, percent


@finding("warning")
def input_untried(name: str, value: float, low: float, high: float) -> str:
    return (
        f"{name} is set to {number(value)}, but the data have it only from {number(low)} to "
        f"{number(high)}. Its effect there is a guess."
    )


@finding()
def logged_under_feedback(names: tuple[str, ...]) -> str:
    return (
        f"{listed(names)} followed the states in this log, as under feedback. The model is fitted "
        "one step at a time, since a free run on such inputs would learn the controller."
    )


@finding("warning")
def too_little_excitation(name: str, own_share: float) -> str:
    return (
        f"{name} was set by feedback with too little excitation: the states explain "
        f"{percent(1 - own_share)} of it, so its effect cannot be told from theirs. The model "
        f"holds only under that same feedback. Log a run with a random signal added to {name}."
    )


@finding("warning")
def input_on_a_timer(name: str) -> str:
    return (
        f"{name} repeats with the calendar, so its effect cannot be told from a season's. The "
        f"model holds only under that same timetable. Log a run in which {name} departs from it."
    )


@finding()
def best_by_evidence() -> str:
    return "Longer or shorter windows fit the steps less well."


@finding()
def from_best_maps() -> str:
    return "That covers what the maps that predict left-out blocks best look at."


@finding()
def as_measured() -> str:
    return "With inputs, the states stay as measured unless a scale is set."


@finding()
def runs_as_well(error: float) -> str:
    return (
        f"On left-out blocks its free runs miss by {percent(error)} of the log's sd, "
        "and no richer model does clearly better."
    )


@finding()
def steps_as_well() -> str:
    return "No other map predicts left-out steps clearly better."


@finding()
def runs_best(error: float, straight: float) -> str:
    return (
        f"On left-out blocks its free runs miss by {percent(error)} of the log's sd, "
        f"against {percent(straight)} for the simplest map that was tried."
    )


@finding()
def regulator_holds(radius: float, share: float | None) -> str:
    held = "" if share is None else f" It steadies {percent(share)} of the plausible plants."
    return f"Near this point the LQR shrinks an error by {percent(1 - radius)} a step.{held}"


@finding("warning")
def never_rests(name: str) -> str:
    return f"Wherever {name} is held, the plant comes to rest nowhere near the data."


@finding()
def static_curve(
    name: str,
    state: str,
    first: tuple[float, float],
    last: tuple[float, float],
    several: bool,
    stable_share: float,
) -> str:
    if first[0] == last[0]:
        return f"Of the settings tried, only {name} = {number(first[0])} lets {state} come to rest."
    text = (
        f"Some settings of {name} leave {state} more than one place to rest."
        if several
        else f"As {name} goes from {number(first[0])} to {number(last[0])}, the rest of {state} "
        f"goes from {number(first[1])} to {number(last[1])}."
    )
    if stable_share == 1:
        return text
    which = "Some of these rests are" if stable_share else "Every rest is"
    return f"{text} {which} unstable, and held only by feedback."


@finding()
def gain_margin(between: tuple[float, float] | None) -> str:
    if between is None:
        return "The loop is unstable at every multiple of this feedback. Try the opposite sign."
    low, high = between
    if math.isinf(high):
        return f"The loop is stable from {number(low)} times this feedback up."
    lower = f"below {number(low)} and " if low else ""
    return f"The loop goes unstable {lower}above {number(high)} times this feedback."


@finding()
def safe_starts(share: float, sure: float, agreed: float | None) -> str:
    doubt = "" if agreed is None else f" Plausible maps disagree about {percent(1 - agreed)}."
    return (
        f"{percent(share)} of these starts are safe: {percent(sure)} or more of their runs reach "
        f"the target within the limits.{doubt}"
    )


@finding()
def ran_freely(
    trusted: bool, rows: int, steps: int, of_arx: float, of_mean: float, covered: float
) -> str:
    how = "freely" if steps >= rows else f"{steps} steps at a time"
    return (
        f"{'It holds up' if trusted else 'It does not hold up'}: run {how} on the logged inputs "
        f"over {rows:,} unseen rows, it has {percent(of_arx)} of the error of ARX and "
        f"{percent(of_mean)} of the mean's. Its 95% band holds {percent(covered)}."
    )
