"""A log that has settled is itself a sample of the equilibrium, so their shapes must agree."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import rel_entr

from gpssm_core.arrays import Array
from gpssm_core.diagnostics.memory import rows_per_sample
from gpssm_core.dynamics import StateSpace
from gpssm_core.findings import Finding
from gpssm_core.findings import diagnostics as say
from gpssm_core.tolerances import ROUND_OFF

_LEVELS = np.linspace(0.025, 0.975, 39)
# A gap in probability counts if it is this large, and so many of the log's standard errors.
_MATTERS, _BEYOND_CHANCE = 0.05, 3.3
# The memory of a longer log is judged from this many rows of it.
_MOST_ROWS = 5000


def unlike_the_log(
    space: StateSpace, Y: Array, cdf: Callable[[Array, int], Array]
) -> Iterator[Finding]:
    """The widest gap beyond chance. Y and `cdf(z, state)` are in model coordinates."""
    found, widest = None, _MATTERS
    for state in space.random:
        values, scale = Y[:, state], space.scales[state]
        # Between the distinct values, so that rounded readings are counted whole.
        recorded = scale.to_data(values)
        distinct = np.unique(recorded)
        above = np.searchsorted(distinct, np.quantile(recorded, _LEVELS), "right")
        above = np.unique(above.clip(1, len(distinct) - 1))
        between = distinct[[above - 1, above]].mean(axis=0)
        cuts = scale.limit_to_model(between)
        logged = np.searchsorted(np.sort(values), cuts) / len(values)
        modelled = cdf(cuts, state)
        samples = len(values) / rows_per_sample(
            np.less(values[:_MOST_ROWS], cuts[:, None]).astype(float)
        )
        # The likelihood ratio of a share, which holds in the tails too.
        shares = np.array([logged, 1 - logged]), np.clip([modelled, 1 - modelled], ROUND_OFF, 1)
        surprise = 2 * samples * rel_entr(*shares).sum(axis=0)
        gaps = np.abs(logged - modelled) * (surprise > _BEYOND_CHANCE**2)
        if gaps[at := gaps.argmax()] > widest:
            widest, cut, spread = gaps[at], float(between[at]), float(recorded.std())
            found = say.unlike_the_log(space.names[state], cut, spread, modelled[at], logged[at])
    if found:
        yield found
