"""The search for the GP part of a map: its axes, lengthscales and size, by the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from gpssm_core.arrays import Array
from gpssm_core.estimation.lines import profile_likelihood
from gpssm_core.estimation.regression import EXACT, LEAST_VARIANCE, STRONG, Bend, Line, regularised
from gpssm_core.gp.conditioning import cholesky, invert_lower, pivoted_cholesky
from gpssm_core.kernels import (
    KERNELS,
    Matern32,
    SquaredExponential,
    SquaredExponentialARD,
    Stationary,
)
from gpssm_core.progress import checkpoint

# In sds of the data. A longer or larger bend would reach far beyond them, where nothing checks it.
SHORTEST, LONGEST, LARGEST_SIGNAL = 0.05, 4.0, 3.0
LADDER = (3.0, 1.5, 0.75, 0.35)
STEPS = (2.0, 2**0.5)
SIGNALS = np.geomspace(1e-5, LARGEST_SIGNAL, 40)
# An axis this many sds long barely matters, and the next step drops it.
IDLE = 16.0
# In nats: what each axis must earn, since each is one more way to fit by luck. It must earn as
# much again for each factor e by which its lengthscale is below the usual.
AXIS_COST, USUAL = 1.5, 1.5
# A bend spends at most this share of the rows' degrees of freedom, or it would hide the noise.
MOST_FREEDOM = 0.4
# A bend must be this clear before its roughness can be told.
CLEAR_BEND = 15.0
# In nats: a loss of evidence that the rows would not show.
UNNOTICED = 0.5
# A small basis covers no more axes than this.
BENT_AXES = 8
SMALL_RANK, LARGE_RANK = 48, 192
# The share of the prior variance below which a further basis point adds only rounding error.
PIVOT = 1e-11


def luck(bend: Bend) -> float:
    """The nats that a search for this bend could have gained on noise alone."""
    return AXIS_COST * float((1 + np.log(np.maximum(USUAL / bend.kernel.lengthscale, 1))).sum())


def bend_on(
    axes: tuple[int, ...], kernel: Stationary, points: Array, rank: int, least_pivot: float
) -> Bend:
    """Its basis is the first pivots of a pivoted Cholesky factor among `points`."""
    factor, order = pivoted_cholesky(kernel(points, points), least_pivot)
    return Bend(axes, kernel, points[order[:rank]], invert_lower(np.tril(factor[:rank, :rank])))


class Trial(NamedTuple):
    """A bend at its best signal sd. `missed` is the nats that its basis loses against a full GP."""

    evidence: float
    bend: Bend
    noise_variance: float
    missed: float
    # The evidence at each of SIGNALS.
    by_signal: Array

    @property
    def merit(self) -> float:
        return self.evidence - luck(self.bend)

    @property
    def lengths(self) -> dict[int, float]:
        return dict(zip(self.bend.axes, self.bend.kernel.lengthscale.tolist(), strict=True))


@dataclass(eq=False)
class BendSearch:
    """The regression of y on Z over a `line`, with noise variances proportional to 1/`weights`."""

    Z: Array
    y: Array
    weights: Array
    line: Line
    family: type[Stationary] = SquaredExponentialARD
    rank: int = SMALL_RANK

    def __post_init__(self) -> None:
        self._pools: dict[tuple[int, ...], NDArray[np.intp]] = {}
        self._trials: dict[tuple[tuple[int, float], ...], Trial] = {}
        self._root = np.sqrt(self.weights)[:, None]
        target = self.y - self.Z @ self.line.mean
        self._straight = np.column_stack([self.line.features(self.Z), target]) * self._root
        self._sums = self._straight.T @ self._straight
        self._noise = max(self._sums[-1, -1] / len(target), LEAST_VARIANCE)
        for _ in range(3):
            left, volume = self._without_line(self._sums, self._noise)
            self._noise = max(left[0, 0] / len(target), LEAST_VARIANCE)
        self._constant = np.log(self.weights).sum() / 2
        self.straight_evidence = float(
            profile_likelihood(left[0, 0], len(target)) - volume + self._constant
        )

    def scan(self, choices: Sequence[tuple[int, ...]]) -> Trial:
        """The best of one lengthscale on each of these sets of axes."""
        trials = []
        for axes in choices:
            last = -np.inf
            for length in LADDER:
                trials.append(self.trial(dict.fromkeys(axes, length)))
                if self.straight_evidence + AXIS_COST < last > trials[-1].evidence:
                    break
                last = trials[-1].evidence
            if min(trial.noise_variance for trial in trials) < EXACT:
                break
        return max(trials, key=lambda trial: trial.merit)

    def widest(self, axes: tuple[int, ...]) -> Trial:
        """For rows that show no bend: the largest gentle one that they could be hiding."""
        trial = self.trial(dict.fromkeys(axes, LADDER[0]))
        last = np.flatnonzero(trial.by_signal > trial.evidence - UNNOTICED)[-1]
        bend = trial.bend.scaled(SIGNALS[last] / trial.bend.kernel.signal_sd)
        return trial._replace(evidence=trial.by_signal[last], bend=bend)

    def refine(
        self, best: Trial, per_axis: bool, also: Sequence[int] = (), steps: Sequence[float] = STEPS
    ) -> Trial:
        """Coordinate ascent on the lengthscales, which may drop axes, or add those in `also`."""
        for step in steps:
            best = self._climb(best, best.bend.axes, step)
            if per_axis and len({*best.bend.axes, *also}) > 1:
                for axis in best.bend.axes[::-1]:
                    best = self._climb(self._better(best, {axis: np.inf}), (axis,), step)
                for axis in sorted(set(also) - set(best.bend.axes)) if step == STEPS[0] else ():
                    best = self._better(best, {axis: LADDER[0]})
        return best

    def _better(self, best: Trial, changes: dict[int, float]) -> Trial:
        lengths = {a: length for a, length in (best.lengths | changes).items() if length <= IDLE}
        if not lengths or not SHORTEST <= min(lengths.values()) <= LONGEST:
            return best
        return max(best, self.trial(lengths), key=lambda trial: trial.merit)

    def _climb(self, best: Trial, axes: Sequence[int], step: float) -> Trial:
        for factor in (step, 1 / step):
            start, last = best, None
            while best is not last:
                last, known = best, best.lengths
                best = self._better(best, {a: known[a] * factor for a in axes if a in known})
            if best is not start:
                break
        return best

    def trial(self, lengths: dict[int, float]) -> Trial:
        key = tuple((axis, round(lengths[axis], 9)) for axis in sorted(lengths))
        if key not in self._trials:
            checkpoint("Fitting the model")
            axes, scales = zip(*key, strict=True)
            self._trials[key] = self._evaluate(self._bend(axes, self.family(scales)))
        return self._trials[key]

    def _bend(self, axes: tuple[int, ...], kernel: Stationary) -> Bend:
        """Among points that cover the data."""
        if axes not in self._pools:
            self._pools[axes] = _covering(self.Z[:, axes], 2 * self.rank)
        points = self.Z[self._pools[axes]][:, axes]
        return bend_on(axes, kernel, points, self.rank, PIVOT)

    def _evaluate(self, bend: Bend) -> Trial:
        """Titsias' bound on the evidence, at every signal sd from one eigendecomposition."""
        count, features = len(self.y), bend.features(self.Z)
        features *= self._root
        products, cross = features.T @ features, self._straight.T @ features
        sums = np.block([[self._sums, cross], [cross.T, products]])
        uncovered = max(self.weights.sum() - np.trace(products), 0.0)
        noise = self._noise
        # The priors are measured against the noise, so a fit that changes it much is repeated.
        for _ in range(5):
            left, volume = self._without_line(sums, noise)
            values, vectors = np.linalg.eigh(left[1:, 1:])
            ratios = SIGNALS**2 / noise
            spread = 1 + np.outer(ratios, np.maximum(values, 0))
            squares = left[0, 0] - ratios * ((left[0, 1:] @ vectors) ** 2 / spread).sum(axis=1)
            missed = ratios * uncovered / 2
            evidence = profile_likelihood(squares, count) - np.log(spread).sum(axis=1) / 2 - missed
            evidence[1:][(1 - 1 / spread[1:]).sum(axis=1) > MOST_FREEDOM * count] = -np.inf
            best, assumed = int(evidence.argmax()), noise
            noise = max(squares[best] / count, LEAST_VARIANCE)
            if noise > assumed / 2:
                break
        evidence += self._constant - volume
        return Trial(evidence[best], bend.scaled(SIGNALS[best]), noise, missed[best], evidence)

    def _without_line(self, sums: Array, noise: float) -> tuple[Array, float]:
        """The sums of the target and the bend with the line integrated out, and what that costs."""
        q = len(self._sums) - 1
        factor = cholesky(regularised(sums[:q, :q] / noise))
        explained = solve_triangular(factor, sums[:q, q:], lower=True, check_finite=False)
        return sums[q:, q:] - explained.T @ explained / noise, np.log(factor.diagonal()).sum()


def best_bend(search: BendSearch, starts: Sequence[tuple[int, ...]], kernel: str) -> Trial:
    """From these sets of axes, of which the last has them all. `kernel` is "auto" or a key."""
    if kernel != "auto" and issubclass(family := KERNELS[kernel], Stationary):
        search = replace(search, family=family)
    per_axis = search.family is not SquaredExponential
    best = search.scan(list(dict.fromkeys(starts if per_axis else starts[1:] or starts)))
    if per_axis and best.noise_variance >= EXACT:
        # Among many axes, a bend along one of them does not show.
        singles = (search.trial({axis: LADDER[2]}) for axis in starts[-1])
        best = max(best, *singles, key=lambda trial: trial.merit)
    if best.evidence < search.straight_evidence + AXIS_COST:
        return best if kernel == "auto" else search.widest(starts[-1])
    best = search.refine(best, per_axis, also=starts[-1] if best.noise_variance >= EXACT else ())
    if best.missed > AXIS_COST:
        search = replace(search, rank=LARGE_RANK)
        best = search.refine(search.trial(best.lengths), per_axis, steps=STEPS[1:])
    if kernel == "auto" and best.merit > search.straight_evidence + CLEAR_BEND:
        rough = replace(search, family=Matern32)
        longer = {axis: min(2 * length, LONGEST) for axis, length in best.lengths.items()}
        rival = rough.refine(rough.trial(longer), per_axis=False, steps=STEPS[:1])
        if rival.merit > best.merit + STRONG:
            return rival
    return best


def _covering(points: Array, count: int) -> NDArray[np.intp]:
    """Rows that are each the farthest from those before."""
    if len(points) <= count:
        return np.arange(len(points))
    columns, chosen = np.ascontiguousarray(points.T), [0]
    distance = np.full(len(points), np.inf)
    for _ in range(count - 1):
        gaps = columns - columns[:, chosen[-1], None]
        np.minimum(distance, np.einsum("ij,ij->j", gaps, gaps), out=distance)
        chosen.append(int(distance.argmax()))
    return np.array(chosen)
