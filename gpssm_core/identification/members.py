"""The maps that are tried on a log, each scored on blocks that it was not fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.estimation.estimator import Maps
from gpssm_core.estimation.regression import LEAST_VARIANCE, Prior, Regression
from gpssm_core.estimation.soundness import damped, spectral_radius
from gpssm_core.identification.free_runs import Form, Runs
from gpssm_core.identification.orders import Orders
from gpssm_core.identification.record import Record, Taps
from gpssm_core.identification.relevance import bent_prior, straight_prior
from gpssm_core.progress import portion

FOLDS = 4
# The lags of the bent maps, the most taps that one may have, and all its states' basis points.
SIZES, _MOST_TAPS, _BASIS = (1, 2, 3, 5, 10), 32, 120
# The values of each input that the map with the longest past looks at.
_LONG_WINDOW = 20
# In steps: a scored run, and the bounds of a run that is fitted. Each fit has so many runs at most.
LONGEST_RUN, _HORIZONS, _MOST_RUNS = 250, (20, 60), 40
# So many of the bent maps that run best are refitted on short runs, and so many of those again on
# long ones, if they have no more weights than this.
_REFITS, _MOST_WEIGHTS = (6, 3), 400
# The radius to which a line is held where it would otherwise run off.
_HELD = 0.95


def loss(misses: Array) -> float:
    """The geometric mean over the states of the squared error, so that each counts alike."""
    return float(np.exp(np.log((misses**2).mean(axis=0) + LEAST_VARIANCE).mean()))


@dataclass(frozen=True, eq=False)
class Member:
    """`weights` has a row for each fold, and last that of all rows."""

    form: Form
    weights: Array
    one_step: Maps
    refitted: bool
    # On left-out blocks, (rows, states): the misses of one step and of free runs.
    step_misses: Array
    run_misses: Array

    @property
    def bent(self) -> bool:
        return self.one_step.bent

    @cached_property
    def regressions(self) -> tuple[Regression, ...]:
        """A refit moves the map. Its uncertainty stays that of the one-step fit."""
        pairs = zip(self.one_step.regressions, self.form.parts, strict=True)
        return tuple(replace(fit, weights=self.weights[-1, part]) for fit, part in pairs)

    @property
    def own_slope(self) -> Array:
        """The line's, on the states' own lags."""
        taps = self.form.taps
        return np.array([fit.slope[: taps.lags * taps.n_states] for fit in self.regressions])


@dataclass(frozen=True, eq=False)
class Field:
    """`bent` is None where both kinds are tried.

    Under feedback an input carries the noise of earlier steps, so a free run on logged inputs
    would favour the inverse of the controller. Only one-step fits are then made.
    """

    orders: Orders
    open_loop: bool
    bent: bool | None = None

    @property
    def record(self) -> Record:
        return self.orders.record

    @cached_property
    def rows(self) -> Indices:
        return self.record.rows(self.orders.best.depth)

    @cached_property
    def _blocks(self) -> list[Indices]:
        return np.array_split(self.rows, FOLDS)

    @cached_property
    def _training(self) -> list[Indices]:
        return [*(np.setdiff1d(self.rows, block) for block in self._blocks), self.rows]

    @cached_property
    def scored_runs(self) -> Runs:
        return Runs.over(self.record, self._blocks, LONGEST_RUN, LONGEST_RUN, _MOST_RUNS)

    @cached_property
    def scored_steps(self) -> Runs:
        return Runs.over(self.record, self._blocks, 1, 1, LONGEST_RUN * FOLDS)

    @cached_property
    def _short_runs(self) -> Runs:
        steps = int(np.clip(len(self.rows) / 8, *_HORIZONS))
        return Runs.over(self.record, self._training, steps, steps // 2, _MOST_RUNS)

    @cached_property
    def _long_runs(self) -> Runs:
        return Runs.over(self.record, self._training, LONGEST_RUN, LONGEST_RUN // 2, _MOST_RUNS)

    @cached_property
    def _few_long_runs(self) -> Runs:
        """No more steps in all than the short ones may have, since a bend's are costly."""
        most = _MOST_RUNS * _HORIZONS[1] // LONGEST_RUN
        return Runs.over(self.record, self._training, LONGEST_RUN, LONGEST_RUN // 2, most)

    def members(self) -> list[Member]:
        """The straight map that the evidence favours comes first, unless it is ruled out."""
        straight = [] if self.bent else list(self._straight_taps())
        bent = [] if self.bent is False else list(self._bent_taps())
        found: list[Member] = []
        for taps in straight:
            found += self._straight(taps)
        for done, (taps, pool) in enumerate(bent):
            with portion(done, 2 * len(bent)):
                found += self._bent(taps, pool)
        if self.open_loop:
            best = [one for one in found if one.bent]
            for stage, runs in enumerate((self._short_runs, self._few_long_runs)):
                ranked = sorted(best, key=lambda one: loss(one.run_misses))[: _REFITS[stage]]
                best = []
                for done, one in enumerate(ranked, (2 + stage) * len(ranked)):
                    with portion(done, 4 * len(ranked)):
                        best += self._refitted(one, one.weights, runs)
                found += best
        return [found[0], *filter(self._is_sound, found[1:])]

    def _sized(self, size: int, from_zero: bool = False, count: int | None = None) -> Taps:
        """A nonlinear effect can hide from a straight map, so the dead time is taken loosely."""
        orders, count = self.orders, self.orders.taps or count or size
        early = [0 if from_zero else max(a - (count + 1) // 3, 0) for a, _ in orders.best.windows]
        windows = tuple((first, first + count - 1) for first in orders.dead_times or early)
        return Taps(self.record.n_states, orders.lags or size, windows)

    def _straight_taps(self) -> Iterator[Taps]:
        others = [self._sized(size) for size in SIZES[:-1] if self.open_loop]
        return iter(dict.fromkeys([self.orders.best, *filter(self._affordable, others)]))

    def _bent_taps(self) -> Iterator[tuple[Taps, Array]]:
        """Each with its pooling. The last has a long past, which a slow plant needs."""
        sized = [self._sized(size, from_zero) for size in SIZES for from_zero in (False, True)]
        for taps in dict.fromkeys([sized[0], *filter(self._affordable, sized)]):
            yield taps, np.eye(len(taps.columns))
        long = self._sized(SIZES[-1], count=_LONG_WINDOW)
        if self.open_loop and not self.orders.taps and self._affordable(long, pooled=True):
            yield long, long.pool

    def _affordable(self, taps: Taps, pooled: bool = False) -> bool:
        size = taps.pool.shape[1] if pooled else len(taps.columns)
        return size <= _MOST_TAPS and taps.lags <= self.orders.widest.lags

    def _straight(self, taps: Taps) -> Iterator[Member]:
        yield (member := self._fitted(taps, [straight_prior(len(taps.columns))] * taps.n_states))
        if self.open_loop:
            start, own = member.weights.copy(), taps.lags * taps.n_states
            # From a map that forgets, since the error of one that drifts has no useful slope.
            lines = start.reshape(len(start), taps.n_states, -1)[..., 1 : 1 + own]
            lines[:] = [damped(line, _HELD) for line in lines]
            yield from self._refitted(member, start, self._long_runs)

    def _bent(self, taps: Taps, pool: Array) -> Iterator[Member]:
        """Over a free line, and over none, so that the map comes back from afar."""
        Z, Y = self.record.before(self.rows, taps), self.record.states(self.rows)
        rank = max(_BASIS // taps.n_states, _BASIS // 2)
        for sloped in (True, False)[: 1 + (self.open_loop and taps.lags > 1)]:
            yield self._fitted(taps, [bent_prior(Z, y, pool, rank, sloped) for y in Y.T])

    def _fitted(self, taps: Taps, priors: list[Prior]) -> Member:
        Z, Y = self.record.before(self.rows, taps), self.record.states(self.rows)
        maps, parts = Maps.plain(Z, Y, priors), np.array_split(np.arange(len(Z)), FOLDS)
        weights = []
        for prior, y, precision in zip(priors, Y.T, maps.precision.T, strict=True):
            sums = np.array([prior.sums(Z[p], y[p], precision[p]) for p in parts])
            kept = [np.delete(sums, fold, axis=0).sum(axis=0) for fold in range(FOLDS)]
            weights.append([prior.given(each).weights for each in (*kept, sums.sum(axis=0))])
        return self._scored(Form(taps, tuple(priors)), np.hstack(weights), maps, refitted=False)

    def _refitted(self, member: Member, start: Array, runs: Runs) -> Iterator[Member]:
        if start.shape[1] <= _MOST_WEIGHTS:
            weights = member.form.refitted(start, runs, overlap=2)
            yield self._scored(member.form, weights, member.one_step, refitted=True)

    def _scored(self, form: Form, weights: Array, maps: Maps, refitted: bool) -> Member:
        steps, whole = (
            runs.misses(form.run(weights, runs)[0])[runs.counted]
            for runs in (self.scored_steps, self.scored_runs)
        )
        return Member(form, weights, maps, refitted, steps, whole)

    def _is_sound(self, member: Member) -> bool:
        """With no controller to hold it, a plant whose line grows would have left the log."""
        return not self.open_loop or spectral_radius(member.own_slope) < 1 + 1 / len(self.rows)
