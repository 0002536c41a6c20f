"""On bounds of the second moment, and on first passages."""

import math
from decimal import ROUND_CEILING, Context

from gpssm_core.findings import finding
from gpssm_core.wording import duration, percent, steps_ahead

_SCALE_WORDS = {"log": "log", "sqrt": "square-root", "logit": "log-odds"}
# An error bar below this share of a time is not worth printing.
_VISIBLE_ERROR = 0.005
_CERTAIN = 0.995


def rounded_up(bound: float) -> float:
    """Three digits, and still a bound."""
    return float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(bound))


def on_scale(scales: tuple[str, ...]) -> str:
    """What follows a distance that is not in the data's own units."""
    bent = sorted({_SCALE_WORDS[name] for name in scales if name in _SCALE_WORDS})
    return f", on the {' and '.join(bent)} scale" if bent else ""


def _moment(centred: bool) -> str:
    return "the second moment about the data's mean" if centred else "the second moment"


def _growth(factor: float) -> str:
    digits = min(max(int(2 - math.log10(abs(factor - 1) + 1e-15)), 3), 15)
    return f"far out, a step multiplies the second moment by {factor:.{digits}g}"


@finding("good")
def bounded(bound: float, first_step: int, centred: bool, scales: tuple[str, ...]) -> str:
    when = "from any start" if first_step == 1 else f"after {first_step} steps from any start"
    return (
        f"Bounded in mean square: {when}, {_moment(centred)} stays below "
        f"{rounded_up(bound):,.6g}{on_scale(scales)}."
    )


@finding("good")
def bounded_in_the_end(bound: float, centred: bool, scales: tuple[str, ...]) -> str:
    return (
        f"Bounded in mean square: from any start, {_moment(centred)} ends up below "
        f"{rounded_up(bound):,.6g}{on_scale(scales)}."
    )


@finding("good")
def contracts(factor: float, limit: float, centred: bool, scales: tuple[str, ...]) -> str:
    return (
        f"Bounded in mean square: {_growth(factor)}, below 1, "
        f"so {_moment(centred)} tends to {float(f'{limit:.3g}'):,.6g}{on_scale(scales)}."
    )


@finding("warning")
def grows(factor: float) -> str:
    return f"Not bounded in mean square: {_growth(factor)}, which is not below 1."


@finding("warning")
def grows_as_a_power(power: int) -> str:
    return (
        "Not bounded in mean square: far out, a step's sd grows like the state to the power "
        f"{power}, so in the end the state escapes and no equilibrium exists."
    )


@finding()
def only_copied(name: str) -> str:
    return f"Cannot judge: {name} is only ever copied, so it depends on the start for ever."


@finding()
def kernel_unjudged() -> str:
    return (
        "Cannot judge this kernel: the theorems need every state's kernel to be stationary, "
        "or every one linear, or every one polynomial."
    )


@finding()
def circle_unjudged(name: str) -> str:
    return (
        f"Cannot judge: {name} goes all the way round. It stays on its circle, but the theorems "
        "need a map that is a line far out, and this one repeats at each turn."
    )


@finding()
def map_unjudged() -> str:
    return "Cannot judge: this map is not linear, and nothing bounds it on the whole space."


@finding()
def infinite_variance() -> str:
    return "An equilibrium exists all the same, but its variance is infinite."


@finding()
def long_run_only() -> str:
    return "The map follows a line far from the data, so the bounds hold in the long run."


@finding()
def lags_delay_the_drift(steps: int) -> str:
    return (
        "With lags, one step's drift can be positive outside a bound's set, because a copy "
        f"takes over the newest value. Over {steps} steps it cannot."
    )


@finding()
def of_the_model_only(mass_outside_data: float | None) -> str:
    caveat = "Boundedness is a property of the model and its kernel, not of the plant."
    if mass_outside_data is None:
        return caveat
    share = percent(mass_outside_data, least=1e-4).capitalize()
    return f"{share} of the equilibrium's mass lies outside the training data. {caveat}"


def passage_time(
    steps: float, error: float, at_least: float, time_step: float | None, time_unit: str
) -> str:
    if math.isnan(steps):
        return f"more than {duration(at_least, time_step, time_unit)}"
    if math.isinf(steps):
        return "infinitely long"
    return duration(steps, time_step, time_unit, error * (error > _VISIBLE_ERROR * steps))


def passage_chance(chance: float | None, error: float) -> str:
    """None is a chance that is not zero, but was never seen."""
    if chance is None:
        return "too small to measure"
    return percent(chance) + (f" ± {percent(error)}" if error and 0 < chance < _CERTAIN else "")


@finding()
def first_passage(
    leaving: bool,
    horizon: int,
    chance: tuple[float | None, float],
    time: tuple[float, float, float],
    clock: tuple[float | None, str],
) -> str:
    verb, event = ("leaving", "exit") if leaving else ("arriving", "arrival")
    mean = f"first {event} takes {passage_time(*time, *clock)} on average."
    if not horizon:
        return f"The {mean}"
    within = steps_ahead(horizon, *clock)
    return f"The chance of {verb} within {within} is {passage_chance(*chance)}, and the {mean}"


@finding("warning")
def limits_out_of_sight() -> str:
    return (
        "The data cannot say when the state leaves: every limit lies more than a step beyond "
        "them, where the model is only the kernel's guess."
    )


@finding()
def exit_between(
    low: float, high: float, level: float, time_step: float | None, time_unit: str
) -> str:
    low, high = (float(f"{end:.2g}") for end in (low, high))
    least = duration(low, time_step, time_unit)
    span = (
        f"at least {least}"
        if math.isinf(high)
        else f"between {least.partition(' ')[0]} and {duration(high, time_step, time_unit)}"
    )
    return (
        f"Given what the data leave unknown, the mean exit time is {span} ({level:.0%} credible)."
    )


@finding()
def too_rare() -> str:
    return "The mean time is too long to compute, so only a lower limit is known."


@finding()
def unseen_well() -> str:
    return (
        "The mean leaves out paths that first settle in another well. They are too rare to follow, "
        "but may stay there long enough to raise it."
    )


@finding()
def runs_away_first(chance: float) -> str:
    return f"With probability {chance:.2g} the state runs away to infinity first."


@finding()
def rate_unsteady() -> str:
    return "The rate was still changing, so the error bar may be too small."


@finding()
def no_limits() -> str:
    return "No side is limited."


@finding()
def mean_says_little() -> str:
    return "Some paths leave soon and others stay very long, so the mean says little."


@finding()
def limit_beyond_data() -> str:
    return (
        "A limit lies beyond the training data. There the model follows its kernel, "
        "so the plant may leave sooner."
    )
