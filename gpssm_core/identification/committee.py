"""The weighted mean of several maps as one model. A plausible plant is a draw from one of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.checks import random_generator, whole_number
from gpssm_core.draws import MAX_DRAWS
from gpssm_core.dynamics import KnownMap, NoiseLaw, NoisyMap
from gpssm_core.estimation.noise_fit import NoiseFit
from gpssm_core.estimation.parts import noise_law
from gpssm_core.estimation.regression import Regression
from gpssm_core.gp.conditioning import invert_lower, squared_norms
from gpssm_core.gp.posterior import blocks
from gpssm_core.training import TrainingSet

# In variances of the log. Lines part without limit, but a step's variance must stay bounded.
_MOST_DISAGREEMENT = 1.0


@dataclass(frozen=True, eq=False)
class Seat:
    """A regression for each state on the coordinates `places`.

    A straight one has the even variance `flat`, its average over the data, as `learn`'s have.
    A step has only the `share` of that variance, or of a bend's near its data, that is not the
    sensor's doing: drawn afresh at every step, it acts as process noise.
    """

    weight: float
    places: Indices
    fits: tuple[Regression, ...]
    flat: Array
    share: Array

    @cached_property
    def _roots(self) -> list[Array]:
        return [invert_lower(fit.factor) for fit in self.fits]

    def mean(self, Z: Array) -> Array:
        return np.column_stack([fit.mean(Z[:, self.places]) for fit in self.fits])

    def moments(self, Z: Array) -> tuple[Array, Array]:
        """The variance of a bend includes what its basis leaves out."""
        own, variance = Z[:, self.places], np.tile(self.flat * self.share, (len(Z), 1))
        for i, (fit, root) in enumerate(zip(self.fits, self._roots, strict=True)):
            if bend := fit.prior.bend:
                prior, rank = bend.kernel.signal_sd**2, len(bend.basis)
                for rows in blocks(len(Z), rank):
                    features = fit.prior.features(own[rows])
                    unseen = prior - squared_norms(features[:, -rank:])
                    seen = self.share[i] * squared_norms(features @ root.T)
                    variance[rows, i] = (unseen + seen).clip(0, prior)
        return self.mean(Z), variance

    def drawn(self, count: int, rng: np.random.Generator) -> list[Array]:
        """For each state, (count, weights)."""
        pairs = zip(self.fits, self._roots, strict=True)
        return [fit.weights + rng.standard_normal((count, len(root))) @ root for fit, root in pairs]

    def along(self, Z: Array, weights: list[Array]) -> Array:
        """With one row of weights for all rows of Z, or one for each."""
        own, outputs = Z[:, self.places], []
        for fit, w in zip(self.fits, weights, strict=True):
            line, bend = fit.prior.line.coefficients(w), fit.prior.bend
            outputs.append(line[..., 0] + np.vecdot(own, line[..., 1:]))
            if bend:
                pulls = w[..., -len(bend.basis) :] @ bend.inverse_factor
                outputs[-1] += np.vecdot(bend.kernel(own[:, bend.axes], bend.basis), pulls)
        return np.column_stack(outputs)


@dataclass(frozen=True, eq=False, repr=False)
class Committee(TrainingSet, NoisyMap):
    seats: tuple[Seat, ...]
    noise: NoiseLaw
    noise_posterior: NoiseFit

    @property
    def bent(self) -> bool:
        return any(fit.prior.bend for seat in self.seats for fit in seat.fits)

    @property
    def straight(self) -> bool:
        """Whether it is one line, with an even variance."""
        return len(self.seats) == 1 and not self.bent

    @property
    def ranks(self) -> list[int]:
        """The size of each regression, which is what a step costs."""
        return [len(fit.weights) for seat in self.seats for fit in seat.fits]

    @cached_property
    def _shares(self) -> Array:
        return np.array([seat.weight for seat in self.seats])

    @cached_property
    def _line(self) -> tuple[Array, Array]:
        """The mean of the lines, standardised: slope (n, n) and intercept (n,)."""
        n = self.space.n_states
        slope, intercept = np.zeros((n, n)), np.zeros(n)
        for seat in self.seats:
            for i, fit in enumerate(seat.fits):
                slope[i, seat.places] += seat.weight * fit.slope
                intercept[i] += seat.weight * fit.intercept
        return slope, intercept

    @property
    def growth(self) -> int:
        return 1

    @cached_property
    def far_slope(self) -> Array:
        return self.slope_from_standard(self._line[0])

    def next_states(self, x: Array, outputs: Array) -> Array:
        """The line at x, plus standardised `outputs`."""
        slope, intercept = self._line
        return self.from_standard(x, outputs + self.standardized(x) @ slope.T + intercept)

    @property
    def largest_bend(self) -> Array:
        """For each state, a bound on (f - the line)² + its variance: |g| <= signal sd × |w|."""
        size, first = np.zeros(self.space.measured), self.seats[0]
        for seat in self.seats:
            for i, fit in enumerate(seat.fits):
                if bend := fit.prior.bend:
                    norm = np.linalg.norm(fit.weights[-len(bend.basis) :])
                    size[i] += seat.weight * bend.kernel.signal_sd * norm
        bends = zip((fit.prior.bend for fit in first.fits), first.flat, strict=True)
        variance = np.array([bend.kernel.signal_sd**2 if bend else flat for bend, flat in bends])
        variance += _MOST_DISAGREEMENT * (len(self.seats) > 1)
        return (size**2 + variance) * self.y_scale[: len(size)] ** 2

    def _padded(self, values: Array) -> Array:
        return np.hstack([values, np.zeros((len(values), len(self.y_scale) - values.shape[1]))])

    def completed(self, x: Array, outputs: Array) -> Array:
        return self.from_standard(x, self._padded(outputs))

    def mean_at(self, x: Array) -> Array:
        Z = self.standardized(x)
        return self.completed(x, np.tensordot(self._shares, [s.mean(Z) for s in self.seats], 1))

    def moments_at(self, x: Array) -> tuple[Array, Array]:
        """The variance is the heaviest seat's, plus the squared standard error of their mean."""
        Z, shares = self.standardized(x), self._shares
        first, variance = self.seats[0].moments(Z)
        means = np.array([first, *(seat.mean(Z) for seat in self.seats[1:])])
        mean = np.tensordot(shares, means, 1)
        apart = np.minimum(np.tensordot(shares**2, (means - mean) ** 2, 1), _MOST_DISAGREEMENT)
        return self.completed(x, mean), self._padded(variance + apart) * self.y_scale**2

    def draw_functions(self, count: int, seed: int = 0) -> "CommitteeDraws":
        count, rng = whole_number("count", count, 1, MAX_DRAWS), random_generator(seed)
        chosen = rng.choice(len(self.seats), count, p=self._shares)
        weights = [s.drawn(int((chosen == i).sum()), rng) for i, s in enumerate(self.seats)]
        return CommitteeDraws(self, seed, chosen, weights)


@dataclass(frozen=True, eq=False)
class CommitteeDraws:
    """Draw j comes from the seat `chosen[j]`. `weights` has each seat's draws in that order."""

    model: Committee
    seed: int
    chosen: Indices
    weights: list[list[Array]]

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, index: int) -> KnownMap:
        model, seat = self.model, self.chosen[index]
        row, noise = np.count_nonzero(self.chosen[:index] == seat), model.noise
        if noise.sd.any():
            noise = noise_law(
                model, model.noise_posterior.draw(np.random.default_rng([self.seed, index]))
            )
        step = partial(self._one, model.seats[seat], [w[row] for w in self.weights[seat]])
        return KnownMap(step, noise, model.space, growth=None if model.bent else 1)

    def __iter__(self) -> Iterator[KnownMap]:
        return (self[index] for index in range(len(self)))

    def _one(self, seat: Seat, weights: list[Array], x: Array) -> Array:
        return self.model.completed(x, seat.along(self.model.standardized(x), weights))

    @property
    def side_by_side(self) -> KnownMap:
        return KnownMap(self._each_its_own, self.model.noise, self.model.space)

    def _each_its_own(self, x: Array) -> Array:
        Z, outputs = self.model.standardized(x), np.empty((len(x), self.model.space.measured))
        for i, (seat, weights) in enumerate(zip(self.model.seats, self.weights, strict=True)):
            if (rows := self.chosen == i).any():
                outputs[rows] = seat.along(Z[rows], weights)
        return self.model.completed(x, outputs)
