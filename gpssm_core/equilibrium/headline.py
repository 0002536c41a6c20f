"""What the one sentence on an equilibrium says."""

import numpy as np

from gpssm_core.checks import finite_array
from gpssm_core.equilibrium.distribution import Distribution
from gpssm_core.findings import Finding
from gpssm_core.findings import equilibrium as say

# A lighter well would be named with a weight of 0.0%.
_VISIBLE_WEIGHT = 5e-4
# Wells are named apart if the density between them falls below this share of theirs.
_VALLEY = 0.5
# The state circles its mean if the density there is below this share of the peak.
_HOLLOW = 0.02
_MOST_NAMED = 4


def headline(
    shown: Distribution,
    whole: Distribution,
    lifetime: float | None,
    state: int,
    limit: float | None,
) -> Finding:
    """`whole` is `shown` in model coordinates. `lifetime` is None if the state never escapes."""
    space, centre, spread = shown.space, shown.mean[state], shown.sd[state]
    if heavy := not np.isfinite(spread):
        low, centre, high = shown.quantiles_of(state, [0.16, 0.5, 0.84]).tolist()
        spread = (high - low) / 2
    where = say.Whereabouts("heavy tails" if heavy else "point", ((centre,),), (spread,))
    if wells := _separate_wells(whole):
        centres = np.array([well.centre for well in shown.wells])
        places = tuple(tuple(centres[i]) for i in wells) if len(wells) <= _MOST_NAMED else ()
        spreads = (float(np.ptp(centres, axis=0).max()),) * shown.n_states
        weights = tuple(shown.wells[i].weight for i in wells)
        where = say.Whereabouts("wells", places, spreads, weights)
    elif not heavy and _is_hollow(whole):
        if shown.n_states == 1 and 1 < len(shown.modes) <= _MOST_NAMED:
            where = where._replace(shape="cycle", places=tuple(map(tuple, shown.modes)))
        elif whole.n_states > 1:
            where = where._replace(shape="orbit")
    elif not heavy and (peaks := _separate_peaks(shown, state)):
        where = where._replace(shape="peaks", places=peaks)
    subject = say.Subject(space.names[state], space.units[state], alone=shown.n_states == 1)
    if lifetime is not None:
        return say.escapes(subject, where, lifetime)
    if not shown.weights_determined:
        return say.shares_undetermined(subject, where)
    if limit is None:
        low, high = shown.quantiles_of(state, [0.025, 0.975]).tolist()
        return say.settles_between(subject, where, low, high, spread)
    side, bounds = shown.rarer_side(float(finite_array("limit", limit)), state)
    share = shown.probability(*shown.box(state, **bounds))
    return say.settles_with_limit(subject, where, side, limit, share)


def _separate_wells(whole: Distribution) -> list[int]:
    """Those worth naming, if there are several with a real valley between them."""
    weights = [well.weight for well in whole.wells]
    seen = [i for i, weight in enumerate(weights) if weight is None or weight > _VISIBLE_WEIGHT]
    if len(seen) < 2:
        return []
    across = whole.pdf(np.linspace(whole.wells[seen[0]].peak, whole.wells[seen[-1]].peak, 25))
    shallow = whole.weights_determined and across.min() > _VALLEY * min(across[0], across[-1])
    return [] if shallow else seen


def _separate_peaks(shown: Distribution, state: int) -> tuple[tuple[float], ...]:
    """The two that lie on each side of the mean, if it is in a valley between them."""
    x, density = shown.marginal(state)
    mean = np.searchsorted(x, shown.mean[state])
    if not 0 < mean < len(x):
        return ()
    left, right = density[:mean].argmax(), mean + density[mean:].argmax()
    deep = density[left:right].min() < _VALLEY * min(density[left], density[right])
    return ((x[left],), (x[right],)) if deep and density[mean] < min(density[[left, right]]) else ()


def _is_hollow(whole: Distribution) -> bool:
    """Whether the mean lies where the state seldom is, as in the middle of a limit cycle."""
    # A mixed step can have several peaks of its own, with no cycle.
    if not whole.wells or whole.density.mixed:
        return False
    at_mean, at_peak = whole.pdf([np.nan_to_num(whole.mean), whole.wells[0].peak])
    return bool(at_mean < _HOLLOW * at_peak)
