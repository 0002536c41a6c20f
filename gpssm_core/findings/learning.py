"""On what `learn` chose, and on what no choice could mend."""

from gpssm_core.findings import finding
from gpssm_core.wording import number, odds, percent


@finding("warning")
def log_trends(name: str, per_step: float) -> str:
    return (
        f"{name} {'rises' if per_step > 0 else 'falls'} to the end of the log, by "
        f"{number(abs(per_step), 2)} a step on average, so it has no equilibrium. "
        "Forecasts carry the trend on."
    )


@finding("warning")
def log_grows(factor: float) -> str:
    return (
        f"The log's swings grow by {percent(factor - 1)} a step, so it has no equilibrium. "
        "Forecasts carry the growth on."
    )


@finding("warning")
def level_drifts(name: str, share: float) -> str:
    return (
        f"The level of {name} drifts: a trend explains {percent(share)} of its variance. "
        "The equilibrium is an average over the log, and may not hold for what follows."
    )


@finding("warning")
def not_settled(name: str) -> str:
    return (
        f"The log is too short to show that {name} returns to a level: it could be a random walk. "
        "Its equilibrium is a rough guess."
    )


@finding("warning")
def too_short_to_choose(pairs: int) -> str:
    return (
        f"With {pairs} pairs, the log is too short to choose a model from. "
        "Whatever is not fixed is the simplest: one lag, a straight map and Gaussian noise."
    )


@finding()
def angle_cut(name: str, cut: float, period: float) -> str:
    return (
        f"{name} is an angle that wraps round. It is modelled, and its results are given, "
        f"on the turn from {number(cut)} to {number(cut + period)}."
    )


@finding()
def angle_goes_round(name: str) -> str:
    return (
        f"{name} goes all the way round, so its two ends are one place. "
        "A mean or a band that spans them says little: read the density."
    )


@finding()
def censored(name: str, piles: tuple[tuple[float, float], ...], step: float) -> str:
    """`piles` has each bound, with its share of the rows."""
    facts = [f"is exactly {number(at)} in {percent(share)} of rows" for at, share in piles]
    facts += [f"comes in steps of {number(step)}"] * bool(step)
    done = ["stops at the bound"] * bool(piles) + ["is rounded"] * bool(step)
    return (
        f"{name} {', and '.join(facts)}. The model is of a smooth quantity behind it, "
        f"and every result {' and '.join(done)} likewise."
    )


@finding()
def fixed_by_user() -> str:
    return "It was set, not chosen."


@finding()
def simplest_taken() -> str:
    return "The log is too short to choose from, so this is the simplest."


@finding()
def only_scale() -> str:
    return "The values are negative in places or vary too little, so no other scale could help."


@finding()
def wraps_round() -> str:
    return "The values jump between the two ends of a turn."


@finding()
def straight_for_trend() -> str:
    return "A trend leaves the data behind, and only a straight map can follow it."


@finding()
def no_sign_of(what: str) -> str:
    return f"The log shows no clear sign of {what}."


@finding()
def likelier_than(rival: str, nats: float) -> str:
    return f"It makes left-out rows {odds(nats)} as likely as {rival} does."


@finding()
def forecasts_better(rival: str, share: float, steps: int) -> str:
    return f"Up to {steps} steps ahead, it errs {percent(share)} less than {rival}."


@finding()
def settles_closer(rival: str) -> str:
    return f"Its long runs are more like the log than those with {rival}."


@finding()
def as_good_as(rival: str) -> str:
    return f"It forecasts about as well as {rival}, and the simpler of two equals is taken."


@finding()
def log_may_drift() -> str:
    return (
        "A real system can drift, so most of a forecast's paths start on a second map, which "
        "reads the level and any cycle from the latest rows."
    )


@finding()
def follows_recent_map(period: float | None = None) -> str:
    cycle = f" and a cycle of {number(period)} rows" if period else ""
    return (
        f"Two in three of these paths start on a second, straight map, which reads the "
        f"level{cycle} from the latest rows."
    )


@finding()
def scale_refuted(name: str, reading: float, scale: str) -> str:
    return (
        f"The history has {number(reading, 6)} in {name}, which the model's {scale} scale rules "
        "out. So this forecast comes from a model of the same log on a linear scale."
    )


@finding()
def end_of_scale(name: str, reading: float, scale: str, taken_for: float) -> str:
    return (
        f"The last reading, {number(reading)} in {name}, is at the very end of the model's {scale} "
        f"scale. It is taken for {number(taken_for)}, the nearest value in the log."
    )


@finding()
def map_is_set() -> str:
    return "You set part of the map, so forecasts follow that map alone."


@finding()
def no_second_account() -> str:
    return "A second map that heeds recent rows cannot help with this kind of log."


@finding()
def line_beyond_data() -> str:
    return "Beyond the data the map follows the log's best straight line, and so stays sound."


@finding()
def line_held_back() -> str:
    return "Left free, it would have made the model run off or settle outside the data."


@finding()
def noise_evidence(nats: float) -> str:
    return f"It makes the steps {odds(nats)} as likely as plain Gaussian noise does."
