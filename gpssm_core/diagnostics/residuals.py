"""Tests of a model's residuals on its own log.

Each next value is turned into its normal score, z = Φ⁻¹(F(x' | x)). Under a right model of any
shape, the scores are independent standard normal variables. A test fails only if its effect is
both beyond chance and large enough to matter, since a long log refutes any model a little.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtr, bdtrc, chdtrc, ndtr, ndtri

from gpssm_core.arrays import Array, Indices
from gpssm_core.diagnostics.memory import autocorrelation
from gpssm_core.dynamics import StateSpace, Step
from gpssm_core.dynamics.scales import AngleScale, Scale
from gpssm_core.findings import Finding
from gpssm_core.findings import diagnostics as say
from gpssm_core.findings.model import correlation_left_out
from gpssm_core.tolerances import ROUND_OFF

# The chance that one test fails a right model. There are four, shared out over the states.
_FALSE_ALARM = 0.005
# Effects that matter: a correlation, a ratio of sds, and a ratio of how often a tail is reached.
_CORRELATION, _SD_RATIO, _TAIL_RATIO = 0.1, 1.4, 1.8
# The model's tails that are counted, on each side.
_TAILS = np.array([0.001, 0.01, 0.05, 0.25])
_SHORT_LAGS, _LONGEST_LAG = 24, 400
_GROUPS = 4
# Scores this narrow come from a noise floor or from model uncertainty, not from real noise.
_NO_NOISE = 0.5
# Two states' noises are shared if their correlation is above this, and so many standard errors.
_SHARED, _BEYOND_CHANCE = 0.3, 4


def residual_faults(
    step: Step,
    space: StateSpace,
    Y: Array,
    stretch: Indices,
    rng: np.random.Generator,
) -> Iterator[Finding]:
    """`step` is the law of each row of Y, in the coordinates of `space`. Rows of one `stretch`
    follow one another."""
    level, follows = _FALSE_ALARM / len(space.random), np.diff(stretch) == 0
    scores = {i: _scores(step, i, Y[:, i], space.scales[i], rng) for i in space.random}
    scores = {i: z for i, z in scores.items() if z.std() > _NO_NOISE}
    for i, z in scores.items():
        name = space.names[i]
        if 2 * follows.sum() > len(z):
            yield from _memory(name, z, level)
        yield from _spread(name, z, step.mean[:, i], follows, level)
        yield from _tails(name, z, level)
    if len(scores) > 1:
        drawn, states = step.sample(rng), list(scores)
        own = np.array([_scores(step, i, drawn[:, i], Scale(), rng) for i in states])
        names = [space.names[i] for i in states]
        yield from shared_noise(names, np.array(list(scores.values())), np.corrcoef(own))


def shared_noise(
    names: list[str], residuals: Array, modelled: Array | float = 0.0
) -> Iterator[Finding]:
    """The strongest correlation between rows of `residuals` that the model leaves out."""
    seen = np.atleast_2d(np.corrcoef(residuals))
    missed = np.abs(np.triu(seen - modelled, 1))
    i, j = np.unravel_index(missed.argmax(), missed.shape)
    if missed[i, j] > max(_SHARED, _BEYOND_CHANCE / np.sqrt(residuals.shape[1])):
        yield correlation_left_out(names[i], names[j], float(seen[i, j]))


def _scores(step: Step, state: int, y: Array, scale: Scale, rng: np.random.Generator) -> Array:
    """A rounded reading stands for its whole cell, and takes a random place in it."""
    distinct = np.unique(scale.to_data(y))
    if isinstance(scale, AngleScale):  # The short way round from where the step aimed.
        y = y - scale.period * np.rint((y - step.mean[:, state]) / scale.period)
    rounded = 1 < len(distinct) < len(y) / 2 and scale is scale.uncensored
    half = np.median(np.diff(distinct)) / 2 if rounded else 0.0
    values = scale.to_data(y)
    low, high = (
        step.mix(ndtr((edge - step.means[..., state]) / step.sds[..., state]))
        for edge in (scale.limit_to_model(values - half), scale.upper_to_model(values + half))
    )
    return ndtri(np.clip(low + (high - low) * rng.random(len(y)), ROUND_OFF, 1 - ROUND_OFF))


def _memory(name: str, z: Array, level: float) -> Iterator[Finding]:
    """Ljung and Box's test on the short lags, and the largest of the long ones, for seasons."""
    count = len(z)
    lags = np.arange(1, min(_LONGEST_LAG, count // 4) + 1)
    rho = autocorrelation(z)[lags]
    squares = count * (count + 2) * rho**2 / (count - lags)
    short = squares[:_SHORT_LAGS]
    chance = min(chdtrc(len(short), short.sum()), len(lags) * chdtrc(1, squares.max()))
    if chance < level / 2 and abs(rho[at := squares.argmax()]) > _CORRELATION:
        yield say.residuals_remember(name, int(lags[at]), float(rho[at]))


def _spread(
    name: str, z: Array, predicted: Array, follows: Array, level: float
) -> Iterator[Finding]:
    """The scores' size in groups: by the predicted value, and by the size of the score before."""
    sizes = np.abs(z - z.mean())
    for by_level, size, order in (
        (True, sizes, predicted),
        (False, sizes[1:][follows], sizes[:-1][follows]),
    ):
        if len(size) < 2 * _GROUPS:
            continue
        groups = np.array_split(size[np.argsort(order)], _GROUPS)
        means = np.array([group.mean() for group in groups])
        # Levene's test.
        between = len(groups[0]) * ((means - size.mean()) ** 2).sum() / size.var()
        if chdtrc(_GROUPS - 1, between) < level / 2 and means.max() > _SD_RATIO * means.min():
            yield say.spread_misjudged(name, float(means.max() / means.min()), by_level)
            return


def _tails(name: str, z: Array, level: float) -> Iterator[Finding]:
    """How often the scores fall in each tail, against how often they should."""
    expected = np.tile(_TAILS, 2)
    counts = (np.repeat([z, -z], len(_TAILS), axis=0) < ndtri(expected)[:, None]).sum(axis=1)
    chances = 2 * np.minimum(bdtr(counts, len(z), expected), bdtrc(counts - 1, len(z), expected))
    ratios = counts / len(z) / expected
    # The rarer a tail, the larger the ratio that matters.
    needed = _TAIL_RATIO ** (np.log(expected) / np.log(_TAILS[1]))
    chances[(1 / needed < ratios) & (ratios < needed)] = 1
    if failed := np.flatnonzero(chances < level / len(expected)).tolist():
        # The rarest, since heavy tails also make moderate steps too few, and that shows sooner.
        at = min(failed, key=lambda tail: (expected[tail], chances[tail]))
        upper = bool(at >= len(_TAILS))
        yield say.tail_misjudged(name, upper, float(expected[at]), counts[at] / len(z))
