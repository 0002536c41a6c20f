"""`infer_source`: from an equation and conditions on y to the Bayes source."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import InputError, one_of
from gpssm_core.kernels import KERNELS, Stationary
from gpssm_core.source.averaging import exact_if_shown, fitted
from gpssm_core.source.diagnosis import diagnose
from gpssm_core.source.families import Equation
from gpssm_core.source.inputs import (
    SMALLEST,
    Conditions,
    Curve,
    coefficients_at,
    derivative_name,
    number,
    read_coefficients,
    read_conditions,
    read_grid,
)
from gpssm_core.source.losses import read_loss
from gpssm_core.source.priors import Probe
from gpssm_core.source.problem import Scales
from gpssm_core.source.result import SourceResult

SOURCE_KERNELS: dict[str, type[Stationary]] = {
    key: kind for key, kind in KERNELS.items() if issubclass(kind, Stationary) and not kind.per_axis
}


@public
def infer_source(
    coefficients: Sequence[Curve],
    conditions: Iterable[Sequence[float | None]] | Array,
    u: ArrayLike,
    lengthscale: float | None = None,
    signal_sd: float | None = None,
    *,
    noise_sd: float | Literal["detect"] | None = "detect",
    kernel: str | None = None,
    prior_mean: float | None = None,
    loss: str = "squared",
    quantile: float = 0.9,
    asymmetry: float = 1.0,
) -> SourceResult:
    """The Bayes decision for Q in a₀(u) y + a₁(u) y′ + … = Q(u), under GP priors.

    `coefficients` are a₀, a₁, … as formulas in u, callables or numbers, so y′ + P y is [P, 1].
    A condition is (location, derivative order, value), with an optional fourth entry: its own
    noise sd, in place of `noise_sd`. Zero is exact.

    Whichever of `lengthscale`, `signal_sd` and `noise_sd` is None is averaged over. So is the noise
    by default, unless both scales are given: conditions are then exact if they are few or prove to
    be. `lengthscale`, `signal_sd` and `kernel` describe a prior on y. With none of them, priors
    on Q join the average.
    `prior_mean` is by default 0 if all is given, and otherwise learned. `quantile` is the pinball
    loss's τ, and `asymmetry` is LINEX's a.
    """
    grid, decider = read_grid(u), read_loss(loss, quantile, asymmetry)
    rows = read_coefficients(coefficients, grid)
    unstated = isinstance(noise_sd, str) and noise_sd == "detect"
    stated = Scales(
        _given("lengthscale", lengthscale, SMALLEST),
        _given("signal_sd", signal_sd, SMALLEST),
        _given("noise_sd", None if unstated else noise_sd, 0),
    )
    seen = read_conditions(conditions)
    mean = None if prior_mean is None else number("prior_mean", prior_mean)
    kinds = [_smooth_enough("se" if kernel is None else kernel, len(rows) - 1, seen)]
    equation = None
    if kernel is None and lengthscale is None and signal_sd is None:
        needed = max(len(rows) - 1, seen.orders.max(initial=0))
        kinds = [kind for kind in SOURCE_KERNELS.values() if kind.smoothness >= needed]
        equation = Equation(partial(coefficients_at, coefficients, grid), len(rows) - 1)
    fit_to = partial(fitted, kinds, seen, u=grid, equation=equation)
    if unstated and stated.unknown == ("noise_sd",):
        fit = exact_if_shown(fit_to, stated, mean, int(np.isnan(seen.noise_sd).sum()))
    else:
        fit = fit_to(stated, mean)
    source = Probe(grid, rows, is_source=True)
    marginals, before = fit.solution.marginals(source), fit.solution.prior_variance(source)
    shares = np.minimum(marginals.variance / np.maximum(before, np.finfo(float).tiny), 1)
    return SourceResult(
        u=grid,
        coefficients=rows,
        conditions=fit.seen,
        marginals=marginals,
        loss=decider,
        solution=fit.solution,
        **fit.scales._asdict(),
        fitted=fit.given.unknown,
        priors=fit.priors,
        log_marginal_likelihood=fit.evidence,
        prior_share=float(shares.mean()),
        findings=tuple(diagnose(fit, unstated, grid, shares)),
    )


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
