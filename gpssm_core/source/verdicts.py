"""How far the answer rests on the conditions, in plain sentences."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import squared_norms
from gpssm_core.source.hyperparameters import lengthscale_range
from gpssm_core.source.noise import Choice
from gpssm_core.source.posterior import Solution

MOSTLY = 0.5
# A noise sd that rests on fewer spare conditions is often far too low.
_SPARE = 6


def verdict(count: int, prior_share: float) -> str:
    if count == 0:
        return "With no conditions, the answer is the prior alone. Add a condition."
    removed = "over 99%" if prior_share < 0.01 else f"{1 - prior_share:.0%}"
    removed = "under 1%" if prior_share > 0.99 else removed
    subject = "the one condition removes" if count == 1 else f"the {count:,} conditions remove"
    if prior_share > MOSTLY:
        return f"The answer is mostly the prior: {subject} {removed} of the source's variance."
    return f"The answer rests on the data: {subject} {removed} of the source's prior variance."


def warnings(solution: Solution, choice: Choice) -> Iterator[str]:
    """Reasons to doubt the band."""
    seen, lengthscale = solution.conditions, solution.kernel.lengthscale.item()
    fitted = choice.fitted
    if choice.unstated_noise and "noise_sd" not in fitted:
        yield (
            f"The conditions scatter as if their noise sd were {choice.unstated_noise:.2g}, not "
            f"{choice.scales.noise_sd:.2g}, so the source follows that scatter and the band is too "
            "narrow. Fit the noise sd, or choose a rougher kernel."
        )
        return
    if len(seen) and chdtrc(len(seen), solution.conditioned.misfit) < 1e-4:
        yield (
            "The conditions stray far more than the prior and their noise allow, so the band is "
            "too narrow. Allow more noise, or change the prior's scales or mean."
        )
    if "signal_sd" in fitted and _drowned(solution):
        yield "The conditions look like noise around a constant, so they show little of y's shape."
    elif "lengthscale" in fitted and lengthscale < 1.5 * lengthscale_range(seen)[0]:
        yield (
            "Neighbouring conditions have little in common, so the fitted lengthscale is a guess. "
            "Allow for noise, add conditions closer together, or give a lengthscale."
        )
    elif ("noise_sd" in fitted or choice.presumed_exact) and _spare_conditions(solution) < _SPARE:
        yield (
            "There are too few conditions to tell noise from signal, so the band may be too "
            "narrow. Give the noise sd (0 if they are exact), or add conditions."
        )


def notes(solution: Solution, u: Array, shares: Array, choice: Choice) -> Iterator[str]:
    """`shares` is the posterior variance of Q over its prior variance, at each place in `u`."""
    if shares.mean() <= MOSTLY < shares.max():
        yield f"It is still mostly the prior {_stretches(u, shares > MOSTLY)}."
    if choice.unstated_noise and "noise_sd" in choice.fitted:
        yield (
            f"The conditions look noisy, so a noise sd of {choice.unstated_noise:.2g} was fitted. "
            "If they are exact, give noise_sd=0."
        )
    if "lengthscale" in choice.fitted and (count := len(solution.conditions)) < 15:
        yield f"The lengthscale was fitted to only {count} conditions. The band takes it as known."


def _spare_conditions(solution: Solution) -> float:
    """The residual degrees of freedom: the conditions, less those that the fit of y uses up."""
    known = solution.conditioned
    return float(known.noise_variance[known.order] @ squared_norms(known.whitening.T))


def _drowned(solution: Solution) -> bool:
    seen = solution.conditions
    noise = seen.noise_sd[seen.orders == 0]
    return noise.size == len(seen) and solution.kernel.signal_sd < 0.3 * noise.min()


def _stretches(u: Array, chosen: NDArray[np.bool_]) -> str:
    order = np.argsort(u)
    edges = np.flatnonzero(np.diff(chosen[order], prepend=False, append=False)).reshape(-1, 2)
    if len(edges) > 3:
        return f"over {chosen.mean():.0%} of the range"
    ends = [(u[order[start]], u[order[stop - 1]]) for start, stop in edges]
    return ", and ".join(
        f"at u = {low:.4g}" if low == high else f"from u = {low:.4g} to {high:.4g}"
        for low, high in ends
    )
