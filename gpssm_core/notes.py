"""What a user should know about a fit."""

from collections.abc import Iterator

import numpy as np

from gpssm_core.diagnostics.residuals import shared_noise
from gpssm_core.dynamics.mixture import KNOT_LEVELS, Mixture, softmax
from gpssm_core.estimation.estimator import SEARCH_ROWS, Estimate
from gpssm_core.estimation.noise_fit import NoiseFit
from gpssm_core.estimation.regression import LEAST_VARIANCE
from gpssm_core.findings import Finding
from gpssm_core.findings import model as say
from gpssm_core.gp.fitting import Fit
from gpssm_core.gp.low_rank import spread
from gpssm_core.gp.sparse import DENSE_LIMIT
from gpssm_core.training import TrainingSet

# A map that explains less than this share of the next state's variance predicts little.
# Where the fit could be luck, so is much of what it explains.
LITTLE, LITTLE_IF_DOUBTFUL = 0.1, 0.4
# A noise floor above this share of the data's spread is large enough to matter.
_HIGH_FLOOR = 0.01
# For describing noise: the share of its range by which a spread rises if it "grows", the depth of
# a dip between two peaks as a share of the higher, and the least skewness worth the word.
_ONE_WAY, _DIP, _SKEWED = 0.6, 0.1, 0.3


def findings_on(
    data: TrainingSet, fits: dict[int, Fit], noise: NoiseFit | None = None
) -> tuple[Finding, ...]:
    names, gps = data.space.names, [fit.gp for fit in fits.values()]
    found = [one for i, fit in fits.items() for one in _on_state(data, i, fit)]
    found += [say.never_changes(names[i]) for i, source in data.space.lags.items() if i == source]
    if noise is None or noise.form.correlation is None:
        found += _on_correlation(data, fits)
    if noise is not None:
        found += on_noise(data, noise)
    if len(data.X) > DENSE_LIMIT and any(len(gp.basis) < len(data.X) for gp in gps):
        missed = max(gp.missed_variance / gp.noise_variance for gp in gps)
        found.append(say.inducing_points(len(data.X), max(len(gp.basis) for gp in gps), missed))
    return tuple(found)


def findings_on_estimate(data: TrainingSet, estimate: Estimate) -> tuple[Finding, ...]:
    maps, noise = estimate.maps, estimate.noise
    mean = [say.linear_prior_mean()] if maps.slope.any() else []
    return *on_predictability(data, estimate), *mean, *on_noise(data, noise)


def on_predictability(data: TrainingSet, estimate: Estimate) -> Iterator[Finding]:
    maps = estimate.maps
    explained = 1 - ((maps.Y - maps.fitted) / maps.shrinkage).var(axis=0) / maps.Y.var(axis=0)
    for i, share, sd in zip(data.space.random, explained, estimate.noise.form.unit, strict=True):
        if share < LITTLE:
            yield say.little_predictable(data.space.names[i], max(share, 0))
        if sd**2 < 2 * LEAST_VARIANCE:
            yield say.noise_at_floor(data.space.names[i], sd * data.y_scale[i], large=False)


def on_noise(data: TrainingSet, noise: NoiseFit) -> Iterator[Finding]:
    """The ways in which it is not a plain Gaussian."""
    traits = noise_traits(data, noise)
    if traits:
        yield say.noise_not_plain(traits)


def noise_traits(data: TrainingSet, noise: NoiseFit) -> tuple[Finding, ...]:
    law, names, traits = noise.law, data.space.names, []
    Z = data.standardized(data.X[spread(len(data.X), SEARCH_ROWS)])
    low, high = np.quantile(law.spread_and_weights(Z)[0], KNOT_LEVELS[[0, -1]], axis=1)
    for row, state in enumerate(data.space.random):
        causes, ways = [], set()
        for effect in (effect for effect in law.effects if effect.on_spread[row].any()):
            index, logs = (
                effect.ramps.index,
                effect.on_spread[row] @ effect.ramps.at(effect.ramps.knots),
            )
            rise = (logs[-1] - logs[0]) / np.ptp(logs)
            ways.add(0 if abs(rise) < _ONE_WAY else int(np.sign(rise)))
            causes.append((index.kind, names[index.column] if len(low) > 1 else ""))
        if causes:
            # Indices overlap, so effects of opposite sign mean nothing one by one.
            way, name = ways.pop() if len(ways) == 1 else 0, names[state] if len(low) > 1 else ""
            traits.append(say.spread_varies(name, tuple(causes), way, float(high[row] / low[row])))
    if len(law.logits) > 1:
        traits.append(say.noise_shape(_shape(law), any(e.on_weights.any() for e in law.effects)))
    if law.correlation is not None:
        pairs = np.triu(law.correlation, 1)
        i, j = np.unravel_index(np.abs(pairs).argmax(), pairs.shape)
        first, second = (names[data.space.random[k]] for k in (i, j))
        traits.append(say.noise_shared(first, second, float(pairs[i, j])))
    return tuple(traits)


def _shape(law: Mixture) -> str:
    """ "peaks", "skewed" or "tails", where the weights are typical."""
    weights = softmax(law.logits)[:, None]
    means = law.means - (weights * law.means).sum(axis=0)
    sd = np.sqrt((weights * (means**2 + law.sds**2)).sum(axis=0))
    scores = (np.linspace(-3, 3, 121)[:, None, None] * sd - means) / law.sds
    density = (weights * np.exp(-(scores**2) / 2) / law.sds).sum(axis=1)
    rim = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    if ((rim - density) > _DIP * density.max(axis=0)).any():
        return "peaks"
    skewness = (weights * (means**3 + 3 * means * law.sds**2)).sum(axis=0) / sd**3
    return "skewed" if np.abs(skewness).max() > _SKEWED else "tails"


def _on_state(data: TrainingSet, state: int, fit: Fit) -> Iterator[Finding]:
    gp, name = fit.gp, data.space.names[state]
    noise_sd = np.sqrt(gp.noise_variance) * data.y_scale[state]
    sd = data.Y[:, state].std()
    residuals = gp.noise_variance * gp.h * data.y_scale[state]
    if fit.floored:
        yield say.noise_at_floor(name, noise_sd, large=noise_sd > _HIGH_FLOOR * sd)
    if fit.uneven_noise:
        yield say.noise_per_point(name, noise_sd)
    explained = 1 - (residuals.std() / sd) ** 2
    if explained < (LITTLE_IF_DOUBTFUL if fit.doubtful else LITTLE):
        yield say.little_predictable(name, max(explained, 0))
    elif fit.doubtful:
        yield say.could_be_chance(name)
    if fit.flattened:
        yield say.kept_smooth(name)


def _on_correlation(data: TrainingSet, fits: dict[int, Fit]) -> Iterator[Finding]:
    """The strongest correlation between two states' residuals, if it is large and beyond chance."""
    noisy = [i for i, fit in fits.items() if not fit.floored and fit.gp.h.any()]
    if len(noisy) < 2:
        return
    yield from shared_noise(
        [data.space.names[i] for i in noisy], np.array([fits[i].gp.h for i in noisy])
    )
