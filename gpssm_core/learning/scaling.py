"""The scales on which each column could be modelled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.checks import InputError
from gpssm_core.dynamics.scales import SCALES, AngleScale, LogitScale, OffsetLogScale, Scale
from gpssm_core.estimation.lines import LagPrior, lag_evidence
from gpssm_core.estimation.regression import DECISIVE, STRONG
from gpssm_core.learning.censoring import censored, grid_step
from gpssm_core.learning.log import Log, Rows

SCALE_NAMES = (*SCALES, "logit", "angle", "censored")
# Over a smaller ratio of values, a logarithm is as good as a straight line.
LEAST_RATIO = 1.25
# Values that pass these and stay below the whole may be shares of it. Much else stays below 100.
SHARE_FROM = {1.0: 0.5, 100.0: 90.0}
CEILING_NATS = {1.0: STRONG, 100.0: DECISIVE}
PERIODS, CUTS = (2 * np.pi, 360.0), 72
# In turns: how far a rounded angle may pass an end, and how near a wrapped one comes to both, in
# more rows than a lone spike would.
ROUNDED, END, END_ROWS = 1e-3, 0.05, 3
# Taken the short way round, an angle's squared steps are less than this share of its logged ones,
# and of those of a value that jumps anywhere.
JUMPY = 0.7
SCREEN_LAGS, SCREEN_ROUNDS = 3, 4
# In nats. A rougher test than the final one, so its runner-up within this is tried too.
CLOSE = 20.0


def possible_scales(x: Array, stretch: Rows, given: str, name: str) -> list[Scale]:
    """For one column. The first is the plainest.

    Each is censored if the values call for it, unless "linear" is given. "censored" is that scale
    with censoring left on.
    """
    joined = np.diff(stretch) == 0
    angle = _as_angle(x, joined, given == "angle")
    if given == "angle" and angle is None:
        raise InputError(
            f"scale is 'angle', but {name!r} runs from {x.min():g} to {x.max():g}, "
            "which is more than a turn. Choose another scale."
        )
    if angle and given in ("auto", "angle"):
        return [angle]
    scales, share = dict(SCALES), LogitScale(1.0 if x.max() <= 1 else 100.0)
    if given == "logit" or x.max() > SHARE_FROM[share.whole]:
        scales["logit"] = share
    if x.min() == 0 and (step := grid_step(np.unique(x))):
        scales["log"] = OffsetLogScale(step)
    if given != "linear":
        scales = {kind: censored(scale, x, joined) for kind, scale in scales.items()}
    given = "linear" if given == "censored" else given
    if given == "auto":
        few = x.min() < 0 or x.max() < LEAST_RATIO * x.min()
        plainest, *others = scales.values()
        return [plainest, *(scale for scale in others if not few and scale.admits(x).all())]
    if not scales[given].admits(x).all():
        raise InputError(
            f"scale is {given!r}, which needs {scales[given].needs}, "
            f"but {name!r} runs from {x.min():g} to {x.max():g}. Choose another scale."
        )
    return [scales[given]]


def ceiling_price(scales: Sequence[Scale]) -> float:
    """The evidence needed to rule out all values beyond a whole, which a price may yet pass."""
    bare = [scale.uncensored for scale in scales]
    return sum(CEILING_NATS[scale.whole] for scale in bare if isinstance(scale, LogitScale))


def _as_angle(x: Array, joined: Mask, known: bool) -> AngleScale | None:
    """If the column jumps between the two ends of a turn, or is `known` to be an angle."""
    period = next((p for p in PERIODS if np.ptp(x) <= p * (1 + ROUNDED)), None)
    if period is None:
        return None
    before, steps = x[:-1][joined], np.diff(x)[joined]
    short = steps - period * np.round(steps / period)
    low = -period / 2 if x.min() < -ROUNDED * period else 0.0
    inside = low - ROUNDED * period <= x.min() and x.max() <= low + (1 + ROUNDED) * period
    at_ends = np.sum([x < low + END * period, x > low + (1 - END) * period], axis=1)
    moves = short[steps != 0] ** 2
    smooth = moves.sum() < JUMPY * min(float(steps @ steps), len(moves) * period**2 / 12)
    wraps = smooth and inside and at_ends.min() >= END_ROWS
    if not (wraps or known):
        return None
    # Cut where the fewest steps cross, and of those places, furthest from any value.
    cuts, around = period * np.arange(CUTS) / CUTS, np.unique(np.round(x, 2))
    crossings = [
        np.count_nonzero((before - cut) // period != (before + short - cut) // period)
        for cut in cuts
    ]
    room = np.abs((around - cuts[:, None] + period / 2) % period - period / 2).min(axis=1)
    cut = cuts[np.argmin(crossings - room / period)]
    # Of the two turns that start there, the one that renames fewer values, or is nearer to zero.
    kept = np.mean(x >= cut) - np.mean((cut - period <= x) & (x < cut))
    cut = cut if kept > (4 * cut / period - 1) / 2 else cut - period
    return AngleScale(period, float(cut), crossed=bool(min(crossings)))


def promising_scales(
    log: Log, options: Sequence[Sequence[Scale]], rows: Rows, lags: int
) -> list[tuple[Scale, ...]]:
    """All for one column. For more: the plainest, and each column's best two by a linear fit."""
    if len(options) == 1:
        return [(scale,) for scale in options[0]]
    plainest = tuple(each[0] for each in options)
    best, second, lags = list(plainest), list(plainest), min(lags, SCREEN_LAGS)
    for i, each in enumerate(options):
        evidence = []
        for scale in each:
            trial = replace(log, scales=(*best[:i], scale, *best[i + 1 :]), rounds=SCREEN_ROUNDS)
            Z, y, prior = trial.before(rows, lags), trial.after(rows)[:, i], LagPrior(i, log.width)
            found = lag_evidence(Z, y, np.ones(len(y)), prior).evidence.max()
            evidence.append(found - trial.log_stretch[rows].sum() - ceiling_price([scale]))
        order = np.argsort(evidence)[::-1]
        close = [j for j in order if evidence[j] > evidence[order[0]] - CLOSE][:2]
        best[i], second[i] = each[close[0]], each[close[-1]]
    return list(dict.fromkeys([plainest, tuple(best), tuple(second)]))
