"""On a tube: where it ends, whether the data back it, and whether a Gaussian describes it."""

from typing import NamedTuple

from gpssm_core.findings import finding
from gpssm_core.findings.stability import on_scale
from gpssm_core.wording import count, number, percent, with_unit


class OnData(NamedTuple):
    """The first step with no data behind it, and whether to be `silent` if there is none."""

    leaves_at: int | None
    silent: bool

    def __str__(self) -> str:
        if self.leaves_at is None:
            return "" if self.silent else "stays within the data"
        return (
            f"leaves the data at step {self.leaves_at}"
            if self.leaves_at
            else "starts outside the data"
        )


class Ending(NamedTuple):
    """A median and a 2σ band, on a scale that holds nothing below `floor`."""

    centre: float
    lower: float
    upper: float
    floor: float

    def texts(self) -> tuple[str, str]:
        # A band on a log scale can span decades, and its lower edge must not round to zero.
        spread = 2.5 * (self.upper - self.lower)
        centre, low, high = (
            number(x, spread=min(spread, 9.9 * (x - self.floor))) for x in self[:3]
        )
        return centre, f"{low} to {high}"


def _share(share: float) -> str:
    return "all" if share == 1 else percent(share)


def _with_data(answer: str, data: OnData) -> str:
    return f"{answer} and {data}." if str(data) else f"{answer}."


@finding()
def ends_near(
    step: int, name: str, unit: str, ending: Ending, by_samples: bool, data: OnData
) -> str:
    centre, band = ending.texts()
    subject = f"the sample paths put {name} near" if by_samples else f"{name} is near"
    answer = f"At step {step}, {subject} {with_unit(centre, unit)} (95%: {band})"
    return f"{answer}; the prediction {data}." if str(data) else f"{answer}."


@finding("warning")
def ends_outside_data(step: int, name: str, share: float) -> str:
    return (
        f"The data cannot say where {name} is at step {step}: by then {percent(share)} of the "
        "prediction lies outside them."
    )


@finding()
def covers(share: float) -> str:
    return f"The tube covers {_share(share)} of the true trajectory."


@finding()
def against_truth(share: float, data: OnData, ends_at: int | None, far_too_wide: bool) -> str:
    if ends_at is not None:
        return f"The prediction grows without bound by step {ends_at}; the truth does not."
    answer = f"The tube covers {_share(share)} of the true trajectory"
    if far_too_wide:
        return f"{answer}, but it grows far wider than the sample paths."
    return _with_data(answer, data)


@finding("warning")
def against_blow_up(
    step: int, undefined: bool, followed: bool, share: float, data: OnData, ends_at: int | None
) -> str:
    answer = f"The true system {'has no value from' if undefined else 'blows up at'} step {step}"
    if ends_at is not None:
        return f"{answer}, and the prediction grows without bound too."
    course = "and the tube follows it" if followed else "but the tube stays finite"
    return _with_data(f"{answer}, {course}: it covers {_share(share)}", data)


@finding()
def leaves_data(step: int) -> str:
    if step == 0:
        return "The start lies outside the training data, so the tube is the kernel's guess."
    return (
        f"The prediction leaves the training data at step {step}: "
        "out there, it is the kernel's guess."
    )


@finding()
def partly_outside_data(share: float) -> str:
    return f"Up to {share:.0%} of the prediction lies outside the training data."


@finding("good")
def within_data(samples_only: bool) -> str:
    subject = "The samples stay" if samples_only else "The prediction stays"
    return f"{subject} within the training data."


@finding("good")
def gaussian_holds(sampled: bool, scales: tuple[str, ...]) -> str:
    if sampled:
        return f"A Gaussian describes the sample paths well at every step{on_scale(scales)}."
    return f"The dynamics are nearly linear across the tube, so a Gaussian holds{on_scale(scales)}."


@finding()
def too_few_for_a_shape(needed: int) -> str:
    return f"It takes {needed} samples to judge the shape of the prediction."


@finding("warning")
def gaussian_misleads(
    step: int, split: tuple[str, float, int] | None, widening: float | None
) -> str:
    """`split` is a state's name, the share in its lower group, and the step."""
    faults = []
    if split is not None:
        name, below, when = split
        faults.append(
            f"the samples split, with {name} in two groups "
            f"of {below:.0%} and {1 - below:.0%} at step {when}"
        )
    if widening is not None:
        faults.append(f"the tube ends {count(widening)} times as wide as the samples")
    how = ", and ".join(faults) or "the samples are distributed differently, so read their bands"
    return f"From step {step} a Gaussian tube misleads: {how}."


@finding("warning")
def grows_without_bound(step: int) -> str:
    return f"The prediction grows without bound, so the tube ends at step {step}."


@finding("warning")
def paths_escape(escaped: int, paths: int, simulated: bool) -> str:
    if simulated:
        return (
            f"{escaped} of {paths} simulated paths run off to infinity, "
            "which this tube does not show."
        )
    return f"{escaped:,} of {paths:,} paths run off to infinity. The tube describes the rest."


@finding()
def integrated_loosely(error: float) -> str:
    return (
        f"The state is too wide to integrate closely: a step's moments may be off by {error:.0%}."
    )
