"""Maximum marginal likelihood for the GPs of one training set."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gpssm_core.arrays import Array
from gpssm_core.gp.ascent import climb
from gpssm_core.gp.landscape import SCAN_RANK, Candidate, Landscape, Tunable, height
from gpssm_core.gp.low_rank import Indices, spread
from gpssm_core.gp.posterior import GP
from gpssm_core.gp.search import TooCostly, ladder
from gpssm_core.gp.sparse import DENSE_LIMIT, SAMPLE_LIMIT, exact_posterior, inducing_projection
from gpssm_core.gp.spectrum import Fixed, Levels, Reduced, Spectrum, fixed_levels
from gpssm_core.kernels import Polynomial, Stationary

# The first scan ends this many nats below its best. The residuals then tell if it missed a peak.
GIVE_UP = 12.0
SAMPLE = 200  # points on which to scan, where the whole Gram matrix has a high rank
LONGEST = 1000  # lengthscale, in spans of the data


@dataclass(frozen=True)
class Given:
    """Hyperparameters in standardised coordinates. None is to be fitted."""

    lengthscale: Array | None = None
    signal_sd: float | None = None
    noise_sd: float | None = None
    sigma_0: float | None = None


class Fit(NamedTuple):
    gp: GP
    floored: bool  # the noise is held above what was given, or what the data suggest
    flattened: bool = False  # a long lengthscale was kept, since no shorter one beat chance
    uneven_noise: bool = False  # the training points differ in their noise


class Fitter:
    """Fits a GP to any column of Y, and shares the work that depends on X alone."""

    def __init__(self, kind: type[Tunable], degree: int, X: Array, Y: Array) -> None:
        self.kind, self.degree, self.X, self.Y = kind, degree, X, Y
        self.span = float(np.linalg.norm(np.ptp(X, axis=0)))
        self.per_axis = issubclass(kind, Stationary) and kind.per_axis and X.shape[1] > 1
        self.rows = spread(len(X), SAMPLE_LIMIT)
        self.whole = self._landscape(self.rows)

    def fit(self, column: int, given: Given) -> Fit:
        y = self.Y[:, column]
        signal = None if given.signal_sd is None else given.signal_sd**2
        noise = None if given.noise_sd is None else given.noise_sd**2
        fixed = fixed_levels(y, 1.0 if issubclass(self.kind, Polynomial) else signal, noise)
        shape = given.lengthscale if given.sigma_0 is None else max(given.sigma_0, 1e-150)
        flattened = False
        if shape is not None:
            best = self._levels_only(np.log(np.atleast_1d(shape)), column, fixed)
            gp = self._posterior(best, column, fixed)
        elif issubclass(self.kind, Polynomial):
            gp = self._posterior(self._search(self.ladder, column, fixed, np.inf), column, fixed)
        else:
            gp, flattened = self._fit_lengthscale(column, fixed)
        if noise is None:
            return Fit(gp, _near_floor(gp, self.X, y, fixed), flattened)
        return Fit(gp, gp.noise_variance > 1.001 * noise, flattened)

    def _fit_lengthscale(self, column: int, fixed: Fixed) -> tuple[GP, bool]:
        best = self._search(self.ladder, column, fixed, GIVE_UP)
        if self.per_axis:
            best = self._climb([best, *self._single_axis_starts(column, fixed)], column, fixed)
        gp = self._posterior(best, column, fixed)
        if self._neighbours_agree(gp.h) and (rival := self._finer(best, column, fixed)):
            finer = self._posterior(rival, column, fixed)
            if finer.log_marginal_likelihood > gp.log_marginal_likelihood:
                best, gp = rival, finer
        gain = gp.log_marginal_likelihood - _constant_likelihood(self.Y[:, column], fixed)
        bends = self.span / np.exp(best.shape.min())
        if bends <= 1 or gain > _chance_gain(bends, len(best.shape)):
            return gp, False
        long = ladder(LONGEST * self.span, self.span, self.span)
        return self._posterior(self._search(long, column, fixed, np.inf), column, fixed), True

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
        apart = distances[distances > 1e-9 * self.span]
        spacing = np.median(apart) if len(apart) > len(distances) / 2 else self.span / len(self.X)
        return ladder(LONGEST * self.span, 0.7 * spacing, 3 * self.span)

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices, Array]:
        """Some rows, the row nearest to each, and the distance between them."""
        asked = spread(len(self.rows), DENSE_LIMIT)
        distances, found = KDTree(self.whole.X).query(self.whole.X[asked], k=2)
        other = np.where(found[:, 1] == asked, found[:, 0], found[:, 1])
        return self.rows[asked], self.rows[other], distances[:, 1]

    @cached_property
    def sample(self) -> Landscape:
        """Few enough points for any shape, from all over the data."""
        small = len(self.X) <= SCAN_RANK
        return self.whole if small else self._landscape(spread(len(self.X), SAMPLE))

    def _landscape(self, rows: Indices) -> Landscape:
        return Landscape(self.kernel, self.X[rows], self.Y[rows])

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
        for size in [most // 3, most] if most > 3 * SCAN_RANK else [most]:
            rows = spread(len(self.X), size)
            best = climb(self.kernel, self.X[rows], self.Y[rows, column], fixed, best, limits)
        return best

    def _climb(self, starts: list[Candidate], column: int, fixed: Fixed) -> Candidate:
        """A lengthscale per axis: every start climbs on the sample, and the best goes on."""
        ones = np.ones(self.X.shape[1])
        limits = np.outer(self.ladder[[-1, 0]], ones)
        limits[0] = np.minimum(limits[0], np.log(np.ptp(self.X, axis=0) / 50))
        X, y = self.sample.X, self.sample.Y[:, column]
        starts = [start._replace(shape=start.shape * ones) for start in starts]
        best = max((climb(self.kernel, X, y, fixed, s, limits) for s in starts), key=height)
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

    def _neighbours_agree(self, residuals: Array) -> bool:
        """Whether neighbours' residuals are alike, which means that structure is left in them."""
        rows, nearest, _ = self.neighbours
        products = residuals[rows] * residuals[nearest]
        # In standard errors, about. With few points the evidence is weak and a look is cheap.
        needed = 1 if len(rows) < 100 else 2
        return bool(products.sum() > needed * np.sqrt(2) * np.linalg.norm(products))

    def _finer(self, best: Candidate, column: int, fixed: Fixed) -> Candidate | None:
        """A peak at a shorter lengthscale. A patch of close points shows it where K is too big."""
        logs = self.ladder[self.ladder < best.shape.min()]
        if len(logs) < 2:
            return None
        patch = self.whole
        if len(self.X) > SCAN_RANK:
            distances = ((patch.X - np.median(patch.X, axis=0)) ** 2).sum(axis=1)
            patch = self._landscape(self.rows[np.argsort(distances)[:SAMPLE]])
        rival = patch.peak(logs, column, fixed)
        if rival.shape[0] > logs[1]:
            return None
        if self.per_axis:
            return self._climb([rival], column, fixed)
        if patch is self.whole:
            return rival
        return self._ascend(rival, column, fixed, self.ladder[[-1, 0], None])

    def _posterior(self, best: Candidate, column: int, fixed: Fixed) -> GP:
        y, (_, signal, ratio) = self.Y[:, column], best.levels
        kernel = self.kernel(best.shape, np.sqrt(signal))
        noise = np.full(len(y), signal * ratio)
        if len(y) <= DENSE_LIMIT:
            return exact_posterior(kernel, self.X, y, noise, self.whole.pivots_near(best.shape))
        projection = inducing_projection(kernel, self.X, y, noise)
        if fixed.noise is None and projection.trust.mean() > 0.99:
            # The search may have seen a sample only. All the points pin the noise down better.
            free = Fixed(1.0, None, fixed.floor, signal * fixed.ceiling)
            return projection.posterior(projection.spectrum().best_levels(free).ratio)
        return projection.posterior()


def _constant_likelihood(y: Array, fixed: Fixed) -> float:
    """The likelihood of a constant map with noise: what a fit has to beat."""
    count = len(y)
    reduced = Reduced(
        np.array([[count]]), np.array([[y.sum() / count**0.5]]), np.array([count * y.var()])
    )
    return Spectrum.of(reduced, 0, count, 1.0).best_levels(fixed).likelihood


def _chance_gain(bends: float, lengthscales: int) -> float:
    """Nats that a fit to pure noise seldom gains. Spikes have the most coincidences to draw on."""
    return float(np.clip(4 + 2.2 * np.log(bends / 4), 4, 10)) + lengthscales - 1


def _near_floor(gp: GP, X: Array, y: Array, fixed: Fixed) -> bool:
    """Whether the floor shaped a fitted noise. Under real noise it limits the signal instead."""
    floor = max(fixed.floor * gp.kernel.diagonal(X).max(), fixed.least_noise)
    residual_share = gp.noise_variance * np.mean(gp.h**2)
    real = residual_share > 0.5 and gp.noise_variance > 1e-6 * y.var()
    return gp.noise_variance < 4 * floor and not real
