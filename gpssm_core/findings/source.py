"""What is said of an inferred source."""

from collections.abc import Mapping

from gpssm_core.findings import finding
from gpssm_core.wording import number, percent

# Shares of the prior variance closer than this to none or all are not spelled out.
_SLIGHT = 0.01
_MOST_STRETCHES = 3
_CHARACTERS = {
    "solution": "a source that is as smooth as y",
    "smooth": "a smooth source",
    "kinked": "a source with corners",
    "rough": "a rough source",
    "oscillating": "an oscillating source",
    "abrupt": "a source that changes much faster in some places than in others",
}


def _removed(count: int, share: float) -> str:
    subject = "the one condition removes" if count == 1 else f"the {count:,} conditions remove"
    removed = "over 99%" if share < _SLIGHT else f"{1 - share:.0%}"
    return f"{subject} {'under 1%' if share > 1 - _SLIGHT else removed}"


@finding()
def source_prior_alone() -> str:
    return "With no conditions, the answer is the prior alone. Add a condition."


@finding()
def source_mostly_prior(count: int, share: float) -> str:
    return f"The answer is mostly the prior: {_removed(count, share)} of the source's variance."


@finding("good")
def source_from_data(count: int, share: float) -> str:
    return f"The answer rests on the data: {_removed(count, share)} of the source's prior variance."


@finding()
def source_prior_in_places(stretches: tuple[tuple[float, float], ...], share: float) -> str:
    where = ", and ".join(
        f"at u = {low:.4g}" if low == high else f"from u = {low:.4g} to {high:.4g}"
        for low, high in stretches
    )
    if len(stretches) > _MOST_STRETCHES:
        where = f"over {percent(share)} of the range"
    return f"It is still mostly the prior {where}."


@finding()
def source_noise_learned(noise_sd: float) -> str:
    return (
        f"The readings suggest a noise sd of about {number(noise_sd, 2)}, and the band allows for "
        "doubt in it. If you know it, give it: 0 is exact."
    )


@finding()
def source_taken_as_exact(count: int) -> str:
    return (
        f"With both scales given and no noise sd, {count:,} conditions are taken as exact. "
        "If they are readings, give their noise sd, or let it be learned."
    )


@finding()
def source_character(family: str, weight: float) -> str:
    return f"The readings favour {_CHARACTERS[family]}, with {percent(weight)} of the weight."


@finding()
def source_sparse(period: float) -> str:
    return (
        f"A part of the source with a period under {number(period, 2)} would pass "
        "unseen between the conditions."
    )


@finding()
def source_thinned(kept: int, count: int) -> str:
    return f"Of the {count:,} exact conditions, {kept:,} that are evenly spread were used."


@finding()
def source_priors_on_y_only() -> str:
    return (
        "Only priors on y were averaged, so the band may be too narrow at a jump. Priors on Q need "
        "a leading coefficient that is nowhere zero, coefficients that are known at every "
        "condition, and no condition beyond the equation's order."
    )


@finding()
def source_coarse_grid() -> str:
    return (
        "Grid points are more than a lengthscale apart, so the curves skip detail. "
        "Under Grid, add points or shorten the range."
    )


@finding("warning")
def source_noise_understated(shown: float, stated: float) -> str:
    return (
        f"The conditions scatter as if their noise sd were {number(shown, 2)}, not "
        f"{number(stated, 2)}, so the source follows that scatter. Let the noise sd be learned."
    )


@finding("warning")
def source_conditions_stray() -> str:
    return (
        "The conditions stray far more than the prior and their noise allow, so the band is "
        "too narrow. Allow more noise, or change the prior's scales or mean."
    )


@finding("warning")
def source_only_noise() -> str:
    return "The conditions look like noise around a constant, so they show little of y's shape."


@finding("warning")
def source_unresolved(count: int) -> str:
    return (
        f"The readings hold finer detail than {count:,} values can follow, and the source leaves "
        "it out. Take a shorter range of u, or a shorter stretch of them."
    )


@finding()
def source_far_left_out(count: int) -> str:
    return (
        f"The whole record holds more detail than can be followed, so the {count:,} conditions "
        "that are far outside the range of u are left out."
    )


@finding()
def source_scales_borrowed(least: int) -> str:
    return (
        f"Learning the scales takes {least} conditions that differ. Until then the example's "
        "lengthscale and signal sd stand in, unless you set your own."
    )


@finding()
def source_file_read(count: int, columns: Mapping[str, str]) -> str:
    named = {"u": "the row's number"} | {role: f"“{name}”" for role, name in columns.items()}
    roles = ", ".join(f"{role} is {name}" for role, name in named.items())
    return f"The file gives {count:,} reading{'s' * (count != 1)}: {roles}."


@finding()
def source_seconds_from(start: str) -> str:
    return f"u counts seconds from {start}."


@finding()
def source_rows_skipped(count: int, line: int) -> str:
    if count == 1:
        return f"Line {line} lacks u or y, and is left out."
    return f"{count:,} rows lack u or y and are left out, the first on line {line}."
