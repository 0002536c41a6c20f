"""Plain sentences on anything about a fit that its user should know."""

from collections.abc import Iterator

import numpy as np

from gpssm_core.gp.fitting import Fit
from gpssm_core.gp.posterior import GP
from gpssm_core.gp.sparse import DENSE_LIMIT
from gpssm_core.training import TrainingSet

# A map that explains less than this share of the next state's variance predicts little.
# Where the fit could be luck, so is much of what it explains.
LITTLE, LITTLE_IF_DOUBTFUL = 0.1, 0.4
CORRELATED = 0.3


class Doubt(str):
    """A note that undermines the model's answers, where others only describe the fit."""


def notes_on(data: TrainingSet, fits: dict[int, Fit]) -> tuple[str, ...]:
    notes = [note for i, fit in fits.items() for note in _state_notes(data, i, fit)]
    notes += [
        f"{data.names[i]} never changes within a pair, so the model keeps it where it starts."
        for i, source in data.shifts.items()
        if i == source
    ]
    notes += _correlation_notes(data, fits)
    if len(data.X) > DENSE_LIMIT and any(len(f.gp.basis) < len(data.X) for f in fits.values()):
        notes.append(_inducing_note(len(data.X), [fit.gp for fit in fits.values()]))
    return tuple(notes)


def _state_notes(data: TrainingSet, state: int, fit: Fit) -> Iterator[str]:
    gp, name = fit.gp, data.names[state]
    noise_sd = np.sqrt(gp.noise_variance) * data.y_scale[state]
    spread = data.Y[:, state].std()
    residuals = gp.noise_variance * gp.h * data.y_scale[state]
    if fit.floored:
        remedy = " That is large here: standardise the data, or change the kernel."
        yield (
            f"The noise sd of {name} is {noise_sd:.2g}, at or near the noise floor: "
            "with less, the variances would be lost in rounding."
            + (remedy if noise_sd > 0.01 * spread else "")
        )
    if fit.uneven_noise:
        yield (
            f"The training points of {name} differ in their noise. Each counts by its own, "
            f"and a step adds their average: sd {noise_sd:.2g}."
        )
    explained = 1 - (residuals.std() / spread) ** 2
    if explained < (LITTLE_IF_DOUBTFUL if fit.doubtful else LITTLE):
        yield (
            f"Little is predictable about the next {name}: the model explains "
            f"{max(explained, 0):.0%} of its variance."
        )
    elif fit.doubtful:
        yield f"The pairs are too few to be sure that the map of {name} is more than chance."
    if fit.flattened:
        yield (
            f"Sharper bends in the map of {name} fit no better than chance would, "
            "so it is kept smooth. Set the lengthscale to allow them."
        )


def _correlation_notes(data: TrainingSet, fits: dict[int, Fit]) -> Iterator[str]:
    """The strongest correlation between two states' residuals, if it is large and beyond chance."""
    noisy = [i for i, fit in fits.items() if not fit.floored and fit.gp.h.any()]
    if len(noisy) < 2:
        return
    correlation = np.triu(np.corrcoef([fits[i].gp.h for i in noisy]), 1)
    i, j = np.unravel_index(np.abs(correlation).argmax(), correlation.shape)
    if abs(correlation[i, j]) > max(CORRELATED, 4 / np.sqrt(len(data.X))):
        yield Doubt(
            f"The noise on {data.names[noisy[i]]} and {data.names[noisy[j]]} is correlated "
            f"({correlation[i, j]:.2f}), but the model draws each on its own, so the spreads and "
            "probabilities that it gives may be off."
        )


def _inducing_note(count: int, gps: list[GP]) -> str:
    missed = max(gp.missed_variance / gp.noise_variance for gp in gps)
    quality = (
        "They leave out less than 0.1% of the noise variance."
        if missed < 1e-3
        else f"They leave out detail of {missed:.2g} times the noise variance, "
        "which is counted as model uncertainty."
    )
    return (
        f"With {count:,} pairs, the model uses an inducing-point approximation: every pair counts, "
        f"through at most {max(len(gp.basis) for gp in gps):,} points per state. {quality}"
    )
