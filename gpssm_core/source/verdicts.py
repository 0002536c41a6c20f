"""How far the answer rests on the conditions, in plain sentences."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from gpssm_core.arrays import Array
from gpssm_core.source.hyperparameters import lengthscale_range
from gpssm_core.source.posterior import Solution

MOSTLY = 0.5


def verdict(count: int, prior_share: float) -> str:
    if count == 0:
        return "With no conditions, the answer is the prior alone. Add a condition."
    removed = "over 99%" if prior_share < 0.01 else f"{1 - prior_share:.0%}"
    subject = "the one condition removes" if count == 1 else f"the {count:,} conditions remove"
    if prior_share > MOSTLY:
        return f"The answer is mostly the prior: {subject} only {removed} of the source's variance."
    return f"The answer rests on the data: {subject} {removed} of the source's prior variance."


def warnings(solution: Solution, fitted: tuple[str, ...]) -> Iterator[str]:
    """Reasons to doubt the band."""
    seen, lengthscale = solution.conditions, solution.kernel.lengthscale.item()
    if len(seen) and chdtrc(len(seen), solution.conditioned.misfit) < 1e-4:
        yield (
            "The conditions vary far more than the prior and their noise allow, so the band is "
            "too narrow. Fit the hyperparameters, or allow more noise."
        )
    if "signal_sd" in fitted and _drowned(solution):
        yield "The conditions look like noise around a constant, so they show little of y's shape."
    elif "lengthscale" in fitted and lengthscale < 1.5 * lengthscale_range(seen)[0]:
        yield (
            "Neighbouring conditions have little in common, so the fitted lengthscale is a guess. "
            "Allow for noise, add conditions closer together, or give a lengthscale."
        )


def notes(solution: Solution, u: Array, shares: Array, fitted: tuple[str, ...]) -> Iterator[str]:
    """`shares` is the posterior variance of Q over its prior variance, at each place in `u`."""
    if shares.mean() <= MOSTLY < shares.max():
        yield f"It is still mostly the prior {_stretches(u, shares > MOSTLY)}."
    if "lengthscale" in fitted and (count := len(solution.conditions)) < 15:
        yield f"The lengthscale was fitted to only {count} conditions. The band takes it as known."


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
    return " and ".join(
        f"at u = {low:.4g}" if low == high else f"from u = {low:.4g} to {high:.4g}"
        for low, high in ends
    )
