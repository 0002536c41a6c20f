"""`infer_source`: from an equation and conditions on y to the Bayes source."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.checks import InputError, one_of
from gpssm_core.kernels import KERNELS, Stationary
from gpssm_core.source import verdicts
from gpssm_core.source.hyperparameters import Scales, with_noise
from gpssm_core.source.inputs import (
    SMALLEST,
    Conditions,
    Curve,
    derivative_name,
    number,
    read_coefficients,
    read_conditions,
    read_grid,
)
from gpssm_core.source.losses import read_loss
from gpssm_core.source.noise import choose_scales
from gpssm_core.source.posterior import Solution
from gpssm_core.source.result import SourceResult

SOURCE_KERNELS: dict[str, type[Stationary]] = {
    key: kind for key, kind in KERNELS.items() if issubclass(kind, Stationary) and not kind.per_axis
}


def infer_source(
    coefficients: Sequence[Curve],
    conditions: Iterable[Sequence[float | None]],
    u: ArrayLike,
    lengthscale: float | None = None,
    signal_sd: float | None = None,
    *,
    noise_sd: float | Literal["detect"] | None = "detect",
    kernel: str = "se",
    prior_mean: float | None = None,
    loss: str = "squared",
    quantile: float = 0.9,
    asymmetry: float = 1.0,
) -> SourceResult:
    """The Bayes decision for Q in a₀(u) y + a₁(u) y′ + … = Q(u), under a GP prior on y.

    `coefficients` are a₀, a₁, … as formulas in u, callables or numbers, so y′ + P y is [P, 1].
    A condition is (location, derivative order, value), with an optional fourth entry: its own
    noise sd, in place of `noise_sd`. Zero is exact.

    Whichever of `lengthscale`, `signal_sd` and `noise_sd` is None is fitted. By default the
    conditions are exact, unless a fit of the other two finds noise in them. `prior_mean` is by
    default 0, or the average observed y when anything is fitted. `quantile` is the pinball loss's
    τ, and `asymmetry` is LINEX's a.
    """
    grid, decider = read_grid(u), read_loss(loss, quantile, asymmetry)
    rows = read_coefficients(coefficients, grid)
    detect = isinstance(noise_sd, str) and noise_sd == "detect"
    common_noise = 0.0 if detect else _given("noise_sd", noise_sd, 0)
    seen = read_conditions(conditions, exact=common_noise == 0)
    kind = _smooth_enough(kernel, len(rows) - 1, seen)
    given = Scales(
        _given("lengthscale", lengthscale, SMALLEST),
        _given("signal_sd", signal_sd, SMALLEST),
        common_noise if np.isnan(seen.noise_sd).any() else float(np.nan_to_num(common_noise)),
    )
    if prior_mean is None:
        prior_mean = average_level(seen.values[seen.orders == 0]) if np.isnan(given).any() else 0.0
    prior_mean = number("prior_mean", prior_mean)
    choice = choose_scales(kind, seen, seen.centred(prior_mean), given, detect)
    scales = choice.scales
    prior = kind(scales.lengthscale, scales.signal_sd)
    solution = Solution.given(prior, prior_mean, with_noise(seen, scales.noise_sd))
    mean, variance = solution.moments(grid, rows)
    shares = variance / np.maximum(solution.prior_variance(rows), np.finfo(float).tiny)
    prior_share = float(shares.mean())
    return SourceResult(
        u=grid,
        coefficients=rows,
        mean=mean,
        variance=variance,
        loss=decider,
        solution=solution,
        noise_sd=scales.noise_sd,
        fitted=choice.fitted,
        prior_share=prior_share,
        mostly_prior=prior_share > verdicts.MOSTLY,
        verdict=verdicts.verdict(len(seen), prior_share),
        warnings=tuple(verdicts.warnings(solution, choice)),
        notes=tuple(verdicts.notes(solution, grid, shares, choice)),
    )


def average_level(values: ArrayLike) -> float:
    """Their mean, free of rounding if they are all the same, and 0 if there are none."""
    levels = np.asarray(values)
    return float(levels[0] + np.mean(levels - levels[0])) if levels.size else 0.0


def _given(field: str, value: object, lowest: float) -> float:
    return math.nan if value is None else number(field, value, lowest)


def _smooth_enough(kernel: str, order: int, seen: Conditions) -> type[Stationary]:
    kind = SOURCE_KERNELS[one_of("kernel", kernel, SOURCE_KERNELS)]
    needed = max(order, int(seen.orders.max(initial=0)))
    if needed > kind.smoothness:
        user = f"an equation of order {order}" if needed == order else "a condition"
        smoother = [key for key, other in SOURCE_KERNELS.items() if other.smoothness >= needed]
        raise InputError(
            f"kernel is {kind.label}, which is too rough: its functions have only "
            f"{kind.smoothness:g} derivative(s), and {user} needs {derivative_name(needed)}. "
            f"Choose {' or '.join(smoother)}."
        )
    return kind
