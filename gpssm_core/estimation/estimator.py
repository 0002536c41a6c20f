"""The map and the noise law together, from standardised features Z and targets Y."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.mixture import Index
from gpssm_core.estimation.bends import BENT_AXES, BendSearch, best_bend
from gpssm_core.estimation.noise_choice import NoiseChoice, about_zero, refit_noise
from gpssm_core.estimation.noise_fit import NoiseFit, Residuals
from gpssm_core.estimation.regression import LEAST_VARIANCE, Line, Prior, Regression
from gpssm_core.gp.low_rank import spread

# The most rows on which a choice is made, and on which a noise law is fitted.
SEARCH_ROWS, NOISE_ROWS = 5000, 50_000
# The most rows over which a law's loudness is averaged.
LOUDNESS_ROWS = 1000
# A row that the fit passes through says nothing about the noise, and must not be magnified.
MOST_LEVERAGE = 0.99
PINNINGS = 5
# In recent movement, each change counts this much of the next, and no movement at all counts as
# this share of the usual.
MEMORY, STILL = 0.93, 0.05


@dataclass(frozen=True, eq=False)
class Maps:
    """A regression for each column of `targets`, whose rows have the noise `precision`.

    Under a mixture, the targets are Y with each residual replaced by its pull on the map.
    """

    Z: Array
    Y: Array
    targets: Array
    precision: Array
    regressions: tuple[Regression, ...]

    @classmethod
    def fit(
        cls, Z: Array, Y: Array, targets: Array, precision: Array, priors: Sequence[Prior]
    ) -> "Maps":
        fits = (p.given(p.sums(Z, targets[:, i], precision[:, i])) for i, p in enumerate(priors))
        return cls(Z, Y, targets, precision, tuple(fits))

    @classmethod
    def plain(cls, Z: Array, Y: Array, priors: Sequence[Prior]) -> "Maps":
        """With even Gaussian noise."""
        fits = (
            prior.with_even_noise(prior.sums(Z, y, np.ones(len(y))), len(y))
            for y, prior in zip(Y.T, priors, strict=True)
        )
        regressions, variances = zip(*fits, strict=True)
        return cls(Z, Y, Y, np.broadcast_to(1 / np.array(variances), Y.shape), regressions)

    @property
    def priors(self) -> list[Prior]:
        return [regression.prior for regression in self.regressions]

    @property
    def slope(self) -> Array:
        return np.array([regression.slope for regression in self.regressions])

    @property
    def weights(self) -> Array:
        """The precisions, with a mean of 1 in each column."""
        return self.precision / self.precision.mean(axis=0)

    @property
    def bent(self) -> bool:
        return any(prior.bend for prior in self.priors)

    def mean(self, Z: Array) -> Array:
        return np.column_stack([regression.mean(Z) for regression in self.regressions])

    @cached_property
    def fitted(self) -> Array:
        return self.mean(self.Z)

    @cached_property
    def variance(self) -> Array:
        """Of the map at each row."""
        return np.column_stack([regression.variance(self.Z) for regression in self.regressions])

    @cached_property
    def shrinkage(self) -> Array:
        """√(1 - leverage): how much smaller each residual is than the noise behind it."""
        return np.sqrt(1 - np.minimum(self.variance * self.precision, MOST_LEVERAGE))

    def residuals(self, most: int | None = None) -> Residuals:
        rows = spread(len(self.Z), most or len(self.Z))
        return Residuals(self.Z[rows], ((self.Y - self.fitted) / self.shrinkage)[rows])

    def moved(self, slope: Array, shift: Array) -> "Maps":
        """With `slope` (n, d) added to the slopes and `shift` to the intercepts."""
        priors = [
            replace(prior, line=replace(prior.line, mean=prior.line.mean + change))
            for prior, change in zip(self.priors, slope, strict=True)
        ]
        targets = self.targets + self.Z @ slope.T + shift
        return Maps.fit(self.Z, self.Y, targets, self.precision, priors)

    def anchored(self, slope: Array, kernel: str) -> "Maps":
        """With a bend on every map, over a linear part that is fixed at `slope`."""
        rows, priors = spread(len(self.Z), SEARCH_ROWS), []
        axes = tuple(range(min(slope.shape[1], BENT_AXES)))
        for i, line in enumerate(map(Line.fixed, slope)):
            search = BendSearch(self.Z[rows], self.targets[rows, i], self.weights[rows, i], line)
            bend = self.priors[i].bend
            found = best_bend(search, [bend.axes if bend else (i,), axes], kernel)
            priors.append(Prior(line, found.bend))
        return Maps.plain(self.Z, self.Y, priors)

    def under(self, noise: NoiseFit) -> "Maps":
        """One step towards the maps that are most likely under this noise."""
        pull = noise.on(self.residuals()).pull()
        targets = self.fitted + pull.residuals * self.shrinkage
        return Maps.fit(self.Z, self.Y, targets, pull.precision, self.priors)


@dataclass(frozen=True, eq=False)
class Estimate:
    """`gains` has the evidence, in nats, for each departure from plain noise that was tried."""

    maps: Maps
    noise: NoiseFit
    gains: dict[str, float]

    @classmethod
    def of(
        cls, maps: Maps, indices: Sequence[Index], noise: str, like: "Estimate | None" = None
    ) -> "Estimate":
        """With the noise law that the residuals call for. The search starts from `like`'s."""
        choice = NoiseChoice(maps.residuals(SEARCH_ROWS), indices, noise)
        choice = choice.follow(like.noise, like.gains) if like else choice.choose()
        return cls(maps, choice.fit, choice.gains)

    def settled(self, rounds: int = 2) -> "Estimate":
        """After fitting the noise and the maps in turn."""
        maps, noise = self.maps, self.noise
        if noise.count < len(maps.Z):
            noise = refit_noise(noise, maps.residuals(NOISE_ROWS))
        for _ in range(0 if noise.form.even else rounds):
            maps = maps.under(noise)
            noise = refit_noise(noise, maps.residuals(NOISE_ROWS))
        return replace(self, maps=maps, noise=noise)

    def finished(self) -> "Estimate":
        """With the noise that fits best about these very maps."""
        return replace(self, noise=about_zero(self.noise, self.maps.residuals(NOISE_ROWS)))

    def louder(self, by: Array) -> "Estimate":
        Z = self.maps.Z[spread(len(self.maps.Z), LOUDNESS_ROWS)]
        return replace(self, noise=self.noise.louder(Z, by))

    def moved(self, slope: Array, shift: Array) -> "Estimate":
        maps = self.maps.moved(slope, shift)
        return replace(self, maps=maps, noise=refit_noise(self.noise, maps.residuals(NOISE_ROWS)))

    def pinned(self, caught: Callable[[Maps], Array | None]) -> "Estimate | None":
        """With the bends pinned wherever runs get `caught` beyond the data, until none does.

        None if that fails, or if `caught` gives None, for a line that is itself unstable.
        """
        maps = self.maps
        for _ in range(PINNINGS):
            if (pins := caught(maps)) is None:
                break
            if not len(pins):
                if maps is self.maps:
                    return self
                return replace(
                    self, maps=maps, noise=refit_noise(self.noise, maps.residuals(NOISE_ROWS))
                )
            priors = [
                replace(prior, pins=pins if prior.pins is None else np.vstack([prior.pins, pins]))
                for prior in maps.priors
            ]
            maps = Maps.fit(maps.Z, maps.Y, maps.targets, maps.precision, priors)
        return None


def advanced(Z: Array, following: Array) -> Array:
    """Blocks of lags, one step later."""
    return np.hstack([following, Z[:, : Z.shape[1] - following.shape[1]]])


def noise_indices(Z: Array, slope: Array, width: int, drifting: Sequence[int] = ()) -> list[Index]:
    """What the noise may depend on, where the features are blocks of `width` columns.

    Each column's newest value and, with several lags, its linear forecast and its recent movement.
    """
    size = slope.shape[1]
    axes, indices = np.eye(size), []
    for column in range(width):
        indices.append(Index("level", column, axes[:, [column]]))
        if size > width and column < len(slope):
            if column not in drifting:
                indices.append(Index("forecast", column, slope[[column]].T))
            own = axes[:, column::width]
            changes = np.diff(own, axis=1) * MEMORY ** np.arange(own.shape[1] - 1)
            floor = STILL * ((Z[:SEARCH_ROWS] @ changes) ** 2).sum(axis=1).mean()
            indices.append(Index("movement", column, changes, floor + LEAST_VARIANCE))
    return indices
