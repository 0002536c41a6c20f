"""Maximum marginal likelihood for the GPs of one training set."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gpssm_core.arrays import Array, Indices
from gpssm_core.gp.ascent import START_TOLERANCE, TOLERANCE, climb
from gpssm_core.gp.dense_likelihood import DenseLikelihood
from gpssm_core.gp.evidence import (
    CLEAR_GAIN,
    LEAST_GAIN,
    chance_gain,
    constant_likelihood,
    heavy_tailed_likelihood,
    near_floor,
)
from gpssm_core.gp.low_rank import spread
from gpssm_core.gp.posterior import GP
from gpssm_core.gp.profile_likelihood import (
    SCAN_RANK,
    Candidate,
    ProfileLikelihood,
    Tunable,
    height,
)
from gpssm_core.gp.search import TooCostly, ladder
from gpssm_core.gp.sparse import (
    DENSE_LIMIT,
    SAMPLE_LIMIT,
    exact_posterior,
    high_rank_posterior,
    inducing_projection,
)
from gpssm_core.gp.spectrum import Fixed, Levels, fixed_levels
from gpssm_core.kernels import Polynomial, Stationary

# The first scan ends this many nats below its best. The residuals then tell if it missed a peak.
GIVE_UP = 12.0
SAMPLE = 200  # points on which to scan, where the whole Gram matrix has a high rank
# Bends are spans of the data per lengthscale. A fit that fails against chance is held to these.
FALLBACK_BENDS = (8, 3, 1)
# Differences that are only rounding: a ratio of variances, nats, and a share of the data's span.
SAME_RATIO, SAME_NATS, SAME_PLACE = 1.001, 0.01, 1e-9
# A basis that leaves the points this share of their weight is good enough to fit the noise on.
TRUSTED = 0.99


@dataclass(frozen=True)
class Given:
    """Hyperparameters in standardised coordinates. None is to be fitted."""

    lengthscale: Array | None = None
    signal_sd: float | None = None
    noise_sd: float | None = None
    sigma_0: float | None = None


class Fit(NamedTuple):
    gp: GP
    floored: bool = False  # the noise is held above what was given, or what the data suggest
    flattened: bool = False  # a longer lengthscale was kept, since the best did not beat chance
    doubtful: bool = False  # the fit is not clearly better than a constant map
    uneven_noise: bool = False  # the training points differ in their noise


class Fitter:
    """Fits a GP to any column of Y, and shares the work that depends on X alone."""

    def __init__(self, kind: type[Tunable], degree: int, X: Array, Y: Array) -> None:
        self.kind, self.degree, self.X, self.Y = kind, degree, X, Y
        self.span = float(np.linalg.norm(np.ptp(X, axis=0)))
        # A rough kernel needs the longer lengthscale to pass for a straight line.
        self.longest = self.span * (1e3 if kind.compressible else 1e4)
        self.per_axis = issubclass(kind, Stationary) and kind.per_axis and X.shape[1] > 1
        self.rows = spread(len(X), SAMPLE_LIMIT)
        self.whole = self._profile(self.rows)
        self._dense: dict[int, DenseLikelihood] = {}

    def fit(self, column: int, given: Given) -> Fit:
        y = self.Y[:, column]
        signal = None if given.signal_sd is None else given.signal_sd**2
        noise = None if given.noise_sd is None else given.noise_sd**2
        fixed = fixed_levels(y, 1.0 if issubclass(self.kind, Polynomial) else signal, noise)
        shape = given.lengthscale if given.sigma_0 is None else max(given.sigma_0, 1e-150)
        if shape is not None:
            best = self._levels_only(np.log(np.atleast_1d(shape)), column, fixed)
            fit = Fit(self._posterior(best, column, fixed))
        elif issubclass(self.kind, Polynomial):
            best = self._search(self.ladder, column, fixed, np.inf)
            gp = self._posterior(best, column, fixed)
            constant = constant_likelihood(y, fixed_levels(y, None, noise))
            fit = Fit(gp, doubtful=gp.log_marginal_likelihood < constant + CLEAR_GAIN)
        else:
            fit = self._credible(*self._best_lengthscale(column, fixed), column, fixed)
        if noise is None:
            return fit._replace(floored=near_floor(fit.gp, self.X, y, fixed))
        return fit._replace(floored=fit.gp.noise_variance > SAME_RATIO * noise)

    def _best_lengthscale(self, column: int, fixed: Fixed) -> tuple[Candidate, GP]:
        best = self._search(self.ladder, column, fixed, GIVE_UP)
        if self.per_axis:
            best = self._climb([best, *self._single_axis_starts(column, fixed)], column, fixed)
        gp = self._posterior(best, column, fixed)
        # Detail along one axis of several can be finer than neighbours show, and pass for noise.
        unexplained = self.per_axis and gp.noise_variance > self.Y[:, column].var() / 2
        if (unexplained or self._structure_is_left(gp.h)) and (
            rival := self._finer(best, column, fixed)
        ):
            finer = self._posterior(rival, column, fixed)
            if finer.log_marginal_likelihood > gp.log_marginal_likelihood:
                return rival, finer
        return best, gp

    def _credible(self, best: Candidate, gp: GP, column: int, fixed: Fixed) -> Fit:
        """The maximum if it beats chance, and otherwise the best smoother fit that does."""
        y, highest = self.Y[:, column], gp.log_marginal_likelihood
        constant = constant_likelihood(y, fixed)
        # A few outliers are enough to pay for spikes. A given noise leaves no room for outliers.
        if self._bends(best) > len(y) and fixed.noise is None:
            constant = max(constant, heavy_tailed_likelihood(y, gp.noise_variance**0.5))
        for most_bends in FALLBACK_BENDS:
            bends, gain = self._bends(best), gp.log_marginal_likelihood - constant
            # Each further lengthscale is one more way to fit by luck.
            if bends <= 1 or gain > chance_gain(gp, bends, fixed) + len(best.shape) - 1:
                break
            if most_bends == 1 or (bends > most_bends and gain > LEAST_GAIN):
                logs = ladder(self.longest, self.span / most_bends, 3 * self.span)
                best = self._search(logs, column, fixed, np.inf)
                gp = self._posterior(best, column, fixed)
        kept = gp.log_marginal_likelihood
        return Fit(gp, flattened=kept < highest - SAME_NATS, doubtful=kept < constant + CLEAR_GAIN)

    def _bends(self, candidate: Candidate) -> float:
        return float(self.span / np.exp(candidate.shape.min()))

    def kernel(self, shape: Array, signal_sd: float = 1.0) -> Tunable:
        if issubclass(self.kind, Stationary):
            return self.kind(np.exp(shape) * np.ones(self.X.shape[1]), signal_sd)
        return self.kind(float(np.exp(shape[0])), self.degree)

    @cached_property
    def ladder(self) -> Array:
        """The logs to scan: of sigma_0, or of the lengthscale down to the points' spacing."""
        if issubclass(self.kind, Polynomial):
            sizes = np.abs(self.X).max(), np.abs(self.Y).max() ** (1 / self.degree)
            return ladder(30 * max(sizes), 1e-4 * min(sizes), coarse_above=0)
        distances = self.neighbours[2]
        apart = distances[distances > SAME_PLACE * self.span]
        spacing = np.median(apart) if len(apart) > len(distances) / 2 else self.span / len(self.X)
        return ladder(self.longest, 0.7 * spacing, 3 * self.span)

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices, Array]:
        """Some rows, the row nearest to each, and the distance between them."""
        asked = spread(len(self.rows), DENSE_LIMIT)
        distances, found = KDTree(self.whole.X).query(self.whole.X[asked], k=2)
        other = np.where(found[:, 1] == asked, found[:, 0], found[:, 1])
        return self.rows[asked], self.rows[other], distances[:, 1]

    @cached_property
    def sample(self) -> ProfileLikelihood:
        """Few enough points for any shape, from all over the data."""
        small = len(self.X) <= SCAN_RANK
        return self.whole if small else self._profile(spread(len(self.X), SAMPLE))

    def _profile(self, rows: Indices) -> ProfileLikelihood:
        return ProfileLikelihood(self.kernel, self.X[rows], self.Y[rows])

    def _search(self, logs: Array, column: int, fixed: Fixed, give_up: float) -> Candidate:
        with suppress(TooCostly):
            return self.whole.peak(logs, column, fixed, give_up)
        start = self.sample.peak(logs, column, fixed, give_up)
        return self._ascend(start, column, fixed, logs[[-1, 0], None])

    def _levels_only(self, shape: Array, column: int, fixed: Fixed) -> Candidate:
        if fixed.signal is not None and fixed.noise is not None:
            ratio = fixed.ratios(self.kernel(shape).diagonal(self.X).max())[0]
            return Candidate(shape, Levels(np.nan, fixed.signal, ratio))
        with suppress(TooCostly):
            return Candidate(shape, self.whole.levels(shape, column, fixed))
        start = Candidate(shape, self.sample.levels(shape, column, fixed))
        return self._ascend(start, column, fixed, np.array([shape, shape]))

    def _ascend(self, best: Candidate, column: int, fixed: Fixed, limits: Array) -> Candidate:
        """Climb on a third of the points first, where a step costs a twentieth as much."""
        most = min(len(self.X), DENSE_LIMIT)
        if most > 3 * SCAN_RANK:
            best = self._climb_on(most // 3, best, column, fixed, limits, START_TOLERANCE)
        return self._climb_on(most, best, column, fixed, limits)

    def _climb_on(
        self,
        size: int,
        start: Candidate,
        column: int,
        fixed: Fixed,
        limits: Array,
        tolerance: float = TOLERANCE,
    ) -> Candidate:
        """A `start` with one lengthscale gives it to every axis that has limits."""
        rows = spread(len(self.X), size)
        start = start._replace(shape=start.shape * np.ones(limits.shape[1]))
        dense = self._dense.setdefault(size, DenseLikelihood(self.kernel, self.X[rows]))
        return climb(dense, self.Y[rows, column], fixed, start, limits, tolerance)

    @cached_property
    def _axis_limits(self) -> Array:
        limits = np.outer(self.ladder[[-1, 0]], np.ones(self.X.shape[1]))
        limits[0] = np.minimum(limits[0], np.log(np.ptp(self.X, axis=0) / 50))
        return limits

    def _climb(self, starts: list[Candidate], column: int, fixed: Fixed) -> Candidate:
        """A lengthscale per axis: every start climbs on the sample, and the best goes on."""
        limits, size = self._axis_limits, len(self.sample.X)
        best = max((self._climb_on(size, s, column, fixed, limits) for s in starts), key=height)
        return best if self.sample is self.whole else self._ascend(best, column, fixed, limits)

    def _single_axis_starts(self, column: int, fixed: Fixed) -> list[Candidate]:
        """The best fits that vary mainly along one axis, which one shared lengthscale can miss."""
        spans, starts = np.log(np.ptp(self.X, axis=0)), []
        for axis, span in enumerate(spans):
            shapes = np.tile(spans + 1, (7, 1))
            shapes[:, axis] = span - 0.6 * np.arange(7)
            scan = [Candidate(s, self.sample.levels(s, column, fixed)) for s in shapes]
            starts.append(max(scan, key=height))
        return sorted(starts, key=height)[-2:]

    def _structure_is_left(self, residuals: Array) -> bool:
        """Whether neighbours' residuals are alike, or two are both large, as at a jump."""
        rows, nearest, _ = self.neighbours
        if np.minimum(residuals[rows] ** 2, residuals[nearest] ** 2).max() > 16 * residuals.var():
            return True
        products = residuals[rows] * residuals[nearest]
        # In standard errors, about. With few points the evidence is weak and a look is cheap.
        needed = 1 if len(rows) < 100 else 2
        return bool(products.sum() > needed * np.sqrt(2) * np.linalg.norm(products))

    def _finer(self, best: Candidate, column: int, fixed: Fixed) -> Candidate | None:
        """A peak at a shorter lengthscale. A patch of close points shows it where K is too big."""
        logs = self.ladder[self.ladder < best.shape.max()]
        if len(logs) < 2:
            return None
        patch = self.whole
        if len(self.X) > SCAN_RANK:
            distances = ((patch.X - np.median(patch.X, axis=0)) ** 2).sum(axis=1)
            patch = self._profile(self.rows[np.argsort(distances)[:SAMPLE]])
        rival = patch.peak(logs, column, fixed)
        if rival.shape[0] > logs[1]:
            return None
        if patch is self.whole:
            return self._climb([rival], column, fixed) if self.per_axis else rival
        if not self.per_axis:
            return self._ascend(rival, column, fixed, self.ladder[[-1, 0], None])
        # The sample is too sparse for so fine a map, and can lead an axis off to no effect.
        direct = self._ascend(rival, column, fixed, self._axis_limits)
        return max(direct, self._climb([rival], column, fixed), key=height)

    def _posterior(self, best: Candidate, column: int, fixed: Fixed) -> GP:
        y, (_, signal, ratio) = self.Y[:, column], best.levels
        kernel = self.kernel(best.shape, np.sqrt(signal))
        noise = np.full(len(y), signal * ratio)
        if len(y) <= DENSE_LIMIT:
            if self.whole.too_rough(best.shape):
                return high_rank_posterior(kernel, self.X, y, noise)
            return exact_posterior(kernel, self.X, y, noise, self.whole.pivots_near(best.shape))
        projection = inducing_projection(kernel, self.X, y, noise)
        if fixed.noise is None and projection.trust.mean() > TRUSTED:
            # The search may have seen a sample only. All the points pin the noise down better.
            free = Fixed(1.0, None, fixed.floor, signal * fixed.ceiling)
            return projection.posterior(projection.spectrum().best_levels(free).ratio)
        return projection.posterior()
