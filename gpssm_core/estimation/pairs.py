"""The prior mean and the noise law for ready-made pairs, where evidence calls for a change."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.dynamics.mixture import Index
from gpssm_core.estimation.bends import BENT_AXES, BendSearch, best_bend
from gpssm_core.estimation.estimator import MOST_LEVERAGE, SEARCH_ROWS, Estimate, Maps
from gpssm_core.estimation.gps import as_gp
from gpssm_core.estimation.lines import LagPrior, lag_evidence
from gpssm_core.estimation.noise_choice import NoiseChoice
from gpssm_core.estimation.noise_fit import Residuals
from gpssm_core.estimation.parts import LinearMean, linear_mean
from gpssm_core.estimation.regression import DECISIVE, STRONG, Line, Prior
from gpssm_core.estimation.soundness import ANCHORS, MARGIN, caught_outside
from gpssm_core.gp.low_rank import spread
from gpssm_core.gp.posterior import GP
from gpssm_core.tolerances import TINY
from gpssm_core.training import TrainingSet

MEANS = ("auto", "linear", "constant")
# So many pairs, and so many more for each column, are needed before anything can be chosen.
LEAST_PAIRS, PAIRS_PER_COLUMN = 20, 5
# In nats: a model that is sound beyond the data may fit them this much worse for each row.
BEHIND_PER_ROW = 0.02


def too_few(pairs: int, columns: int) -> bool:
    return pairs < LEAST_PAIRS + PAIRS_PER_COLUMN * columns


def straight_mean(data: TrainingSet) -> LinearMean:
    """The best linear map alone, for GPs whose hyperparameters are given."""
    Z, Y, size = data.standardized(data.X), (data.Y - data.y_offset) / data.y_scale, data.X.shape[1]
    priors = [Prior(LagPrior(i, size).line(1)) for i in data.space.random]
    return linear_mean(data, Maps.plain(Z, Y[:, data.space.random], priors))


@dataclass(frozen=True, eq=False)
class PairSearch:
    """`gps` are the plain model: a constant mean, and even Gaussian noise."""

    data: TrainingSet
    gps: dict[int, GP]
    kernel: str
    mean: str
    noise: str

    @cached_property
    def Z(self) -> Array:
        return np.ascontiguousarray(self.data.standardized(self.data.X))

    @cached_property
    def Y(self) -> Array:
        return ((self.data.Y - self.data.y_offset) / self.data.y_scale)[:, list(self.gps)]

    @cached_property
    def rows(self) -> Indices:
        return spread(len(self.Z), SEARCH_ROWS)

    @cached_property
    def indices(self) -> list[Index]:
        axes = np.eye(self.Z.shape[1])
        return [Index("level", i, axes[:, [i]]) for i in range(min(len(axes), BENT_AXES))]

    @cached_property
    def _plain_shrinkage(self) -> Array:
        Z = self.Z[self.rows]
        leverage = [gp.predict(Z)[1] / gp.noise_variance for gp in self.gps.values()]
        return np.sqrt(1 - np.minimum(np.column_stack(leverage), MOST_LEVERAGE))

    @cached_property
    def plain_noise(self) -> NoiseChoice:
        """The law that the plain model's residuals call for."""
        misses = np.column_stack([gp.noise_variance * gp.h[self.rows] for gp in self.gps.values()])
        residuals = Residuals(self.Z[self.rows], misses / self._plain_shrinkage)
        return NoiseChoice(residuals, self.indices, self.noise).choose()

    @cached_property
    def _stays(self) -> bool:
        """Whether the pairs keep to their range, as a log's do: evidence that the state returns."""
        low, high = self.data.X.min(axis=0), self.data.X.max(axis=0)
        reach = (0.5 + MARGIN) * (high - low)
        following = self._step(self._plain_means, self.data.X[self.rows])
        return bool((np.abs(following - (low + high) / 2) <= reach).all())

    def better(self) -> Estimate | None:
        """None if the plain model's maps should stay."""
        even = self.plain_noise.fit.form.even
        if self.mean == "constant" and even:
            return None
        # Least squares mistakes uneven or wild noise for bends, so each row counts by its pull.
        pull = self.plain_noise.fit.on(self.plain_noise.residuals).pull()
        targets = self._plain_means(self.Z[self.rows]) + pull.residuals * self._plain_shrinkage
        weights = pull.precision / pull.precision.mean(axis=0)
        lines = [
            lag_evidence(self.Z[self.rows], y, w, LagPrior(i, self.Z.shape[1])).priors[0].line(1)
            for i, y, w in zip(self.gps, targets.T, weights.T, strict=True)
        ]
        if even and self.mean == "auto" and not self._stays:
            # A clearly curved map that throws states out tells of no line to follow beyond them.
            straight = Maps.plain(self.Z, self.Y, [Prior(line) for line in lines])
            if self._gain(straight) < -DECISIVE:
                return None
        maps, curved = self._linear_mean(targets, weights, lines)
        gain = self._gain(maps)
        wanted = self.mean == "linear" or not even or gain > STRONG * curved
        if not wanted and (gain < -DECISIVE or not len(self._caught(self._plain_means, 0.0))):
            return None
        estimate = Estimate.of(maps, self.indices, self.noise).settled()
        estimate = self._made_sound(estimate, curved)
        return estimate if self.mean == "linear" or self._keeps_up(estimate) else None

    def _gain(self, maps: Maps) -> float:
        """In nats of evidence, over the plain model."""
        return sum(
            as_gp(maps, column).log_marginal_likelihood - gp.log_marginal_likelihood
            for column, gp in enumerate(self.gps.values())
        )

    def _keeps_up(self, estimate: Estimate) -> bool:
        """On left-out rows. A small basis can miss fine detail that the exact GPs have."""
        maps, plain = estimate.maps, self.plain_noise
        own = estimate.noise.on(maps.residuals(SEARCH_ROWS)).by_row.sum()
        theirs = plain.fit.on(plain.residuals).by_row.sum()
        gain = own - theirs + np.log(maps.shrinkage[self.rows] / self._plain_shrinkage).sum()
        return bool(gain > -DECISIVE - BEHIND_PER_ROW * len(self.rows))

    def _linear_mean(self, targets: Array, weights: Array, lines: list[Line]) -> tuple[Maps, bool]:
        """GPs over a line, and whether any of them is more than chance."""
        Z, size, priors, curved = self.Z[self.rows], self.Z.shape[1], [], False
        for i, y, w, line in zip(self.gps, targets.T, weights.T, lines, strict=True):
            search = BendSearch(Z, y, w, line)
            trial = best_bend(search, [(i,), tuple(range(min(size, BENT_AXES)))], self.kernel)
            curved |= trial.merit > search.straight_evidence
            priors.append(Prior(line, trial.bend))
        return Maps.plain(self.Z, self.Y, priors), curved

    def _made_sound(self, estimate: Estimate, curved: bool) -> Estimate:
        """Pairs that lie on an unstable line keep it."""
        maps, constant = estimate.maps, self.mean == "constant"
        if not constant and (sound := estimate.pinned(self._unsound) if curved else estimate):
            return sound
        straight = Maps.plain(self.Z, self.Y, [Prior(prior.line) for prior in maps.priors]).slope
        radius = float(self.data.radius(straight)) + TINY
        for anchor in ANCHORS[-1:] if constant else ANCHORS:
            anchored = maps.anchored(straight * min(anchor / radius, 1), self.kernel)
            found = Estimate.of(anchored, self.indices, self.noise, estimate).settled()
            if (sound := found.pinned(self._unsound)) or constant:
                return sound or found
        return estimate

    def _plain_means(self, Z: Array) -> Array:
        return np.column_stack([gp.mean(Z) for gp in self.gps.values()])

    def _unsound(self, maps: Maps) -> Array | None:
        radius = float(self.data.radius(maps.slope))
        return self._caught(maps.mean, radius) if radius < 1 else None

    def _caught(self, means: Callable[[Array], Array], radius: float) -> Array:
        data = self.data
        if not self._stays:
            return data.X[:0]
        seen = np.vstack([data.X, data.Y])
        return data.standardized(caught_outside(partial(self._step, means), seen, radius))

    def _step(self, means: Callable[[Array], Array], x: Array) -> Array:
        outputs = np.zeros(x.shape)
        outputs[:, list(self.gps)] = means(self.data.standardized(x))
        return self.data.from_standard(x, outputs)
