"""The fitted recent map, and its paths from a history."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.dynamics.season import Season
from gpssm_core.estimation.estimator import advanced
from gpssm_core.learning.log import Log
from gpssm_core.learning.recent.noise import Noise
from gpssm_core.learning.recent.push import BLOCK, UNSEEN, Belief, Push
from gpssm_core.learning.recent.slips import last_slips
from gpssm_core.learning.recent.unrest import LATEST_ROWS, Unrest
from gpssm_core.tolerances import ESCAPE

# The push is read from at most so many rows of a history.
MOST_HISTORY = 1500


@dataclass(frozen=True, eq=False, kw_only=True)
class RecentMap:
    """On values that are standardised as `log` is. It was fitted to the last `span` rows."""

    log: Log
    intercept: Array
    slope: Array
    pushes: tuple[Push, ...]
    # Of the cycles among the pushes, in rows.
    periods: tuple[float, ...]
    noise: Noise
    # The noise's, in which those of the pushes are measured.
    variances: Array
    unrest: Unrest
    usual_miss: Array
    span: int

    @property
    def lags(self) -> int:
        return self.slope.shape[1] // len(self.slope)

    def paths(
        self, histories: Array, steps: int, samples: int, rng: np.random.Generator
    ) -> Iterator[Array]:
        """The values after each step, (k samples, columns), from histories (k, rows, columns).

        All are in model coordinates, with NaN for a missing value.
        """
        given = (histories[:, -MOST_HISTORY:] - self.log.offset) / self.log.size
        rows, missing = _bridged(given), np.isnan(given)
        slips = self._slips(rows, missing)
        groups = [
            self._paths(rows[slips == slip], missing[slips == slip], slip, steps, samples, rng)
            for slip in np.unique(slips)
        ]
        order = np.repeat(slips, samples).argsort(stable=True).argsort()
        return (np.vstack(parts)[order] for parts in zip(*groups, strict=True))

    def _paths(
        self,
        rows: Array,
        missing: Mask,
        since: int,
        steps: int,
        samples: int,
        rng: np.random.Generator,
    ) -> Iterator[Array]:
        n, (misses, beliefs) = len(self.slope), self._filtered(rows, missing, since)
        beliefs = [Belief(np.repeat(mean, samples, axis=1), known) for mean, known in beliefs]
        factors = self.unrest.factors(self._latest_sizes(rows, misses), steps)
        Z = np.repeat(rows[:, : -self.lags - 1 : -1].reshape(len(rows), -1), samples, axis=0)
        for first in range(0, steps, BLOCK):
            count = min(BLOCK, steps - first)
            blocks = [p.block(b, np.ones(count)) for p, b in zip(self.pushes, beliefs, strict=True)]
            shocks = np.empty((n, count, len(Z)))
            for step in range(count):
                factor = np.repeat(factors[first + step], samples, axis=0)
                shocks[:, step] = (factor * self.noise.shocks(Z, rng)).T
                pushed = [
                    block.expected[step] + block.root[step, : step + 1] @ own[: step + 1]
                    for block, own in zip(blocks, shocks, strict=True)
                ]
                following = Z @ self.slope.T + self.intercept + np.transpose(pushed)
                Z = advanced(Z, following.clip(-ESCAPE, ESCAPE))
                yield following * self.log.size + self.log.offset
            beliefs = [block.belief_after(own) for block, own in zip(blocks, shocks, strict=True)]

    def _misses(self, rows: Array, missing: Mask) -> tuple[Array, list[tuple[list[int], Array]]]:
        """What the map misses of each row; and the histories that share their gaps, with the noise
        of their rows. Those with the most gaps come last.

        A lag that is missing, or lies before the history, is a guess, which adds to the noise.
        """
        before = np.repeat(rows[:, : self.lags].mean(axis=1, keepdims=True), self.lags, axis=1)
        misses = rows - self.intercept - _through_lags(np.hstack([before, rows]), self.slope)
        kinds: dict[bytes, list[int]] = {}
        for history in np.argsort(missing.sum(axis=(1, 2))):
            kinds.setdefault(missing[history].tobytes(), []).append(history)
        gaps = missing[[alike[0] for alike in kinds.values()]]
        guessed = np.pad(gaps.astype(float), ((0, 0), (self.lags, 0), (0, 0)), constant_values=1)
        noise = np.where(gaps, UNSEEN, 1 + _through_lags(guessed, self.slope**2) / self.variances)
        return misses, list(zip(kinds.values(), noise, strict=True))

    def _slips(self, rows: Array, missing: Mask) -> Indices:
        """For each history, the row at which any column's cycle last slipped."""
        found = np.zeros(len(rows), np.intp)
        if self.periods:
            misses, kinds = self._misses(rows, missing)
            misses /= np.sqrt(self.variances)
            for (alike, noise), (i, push) in product(kinds, enumerate(self.pushes)):
                if any(term.frequency for term in push.terms):
                    own = last_slips(push, misses[alike, :, i].T, noise[:, i], max(self.periods))
                    found[alike] = np.maximum(found[alike], own)
        return found

    def _filtered(self, rows: Array, missing: Mask, since: int) -> tuple[Array, list[Belief]]:
        """What the map and its push miss of each row, NaN if unknown; and each column's push, as
        the rows from `since` on show it."""
        (misses, kinds), beliefs = self._misses(rows, missing), []
        for i, push in enumerate(self.pushes):
            mean = np.empty((2 * len(push.terms), len(rows)))
            for alike, noise in kinds:
                shocks, _, belief = push.filtered(misses[alike, since:, i].T, noise[since:, i])
                misses[alike, since:, i], mean[:, alike] = shocks.T, belief.mean
            # All are taken to know as little as the one with the most gaps.
            beliefs.append(Belief(mean, belief.known))
        misses[:, :since] = np.nan
        return np.where(missing, np.nan, misses), beliefs

    def _latest_sizes(self, rows: Array, misses: Array) -> Array:
        """Of the histories' last misses. NaN for a row that lacks some of its lags."""
        k, length, n = rows.shape
        latest = np.arange(self.lags - 1, length)[-LATEST_ROWS:]
        Z = rows[:, latest[:, None] - np.arange(1, self.lags + 1)].reshape(-1, n * self.lags)
        sizes = np.abs(misses[:, latest]) / self.noise.spread(Z).reshape(k, -1, n)
        sizes[:, latest < self.lags] = np.nan
        return sizes


@dataclass(frozen=True, eq=False)
class RecentAnomalies:
    """The recent map of a season's anomalies, for histories that end at the row `start`."""

    anomalies: RecentMap
    season: Season
    start: float = 0.0

    @property
    def lags(self) -> int:
        return self.anomalies.lags

    @property
    def span(self) -> int:
        return self.anomalies.span

    @property
    def periods(self) -> tuple[float, ...]:
        return self.anomalies.periods

    def paths(
        self, histories: Array, steps: int, samples: int, rng: np.random.Generator
    ) -> Iterator[Array]:
        histories = histories[:, -MOST_HISTORY:]
        level, spread = self.season.at(self.start + np.arange(1 - histories.shape[1], 1))
        paths = self.anomalies.paths((histories - level) / spread, steps, samples, rng)
        coming = self.season.at(self.start + np.arange(1, steps + 1))
        return (level + spread * x for x, level, spread in zip(paths, *coming, strict=True))


def _through_lags(rows: Array, slope: Array) -> Array:
    """The slopes applied to the lags of each row that has them all."""
    by_lag = np.split(slope, slope.shape[1] // len(slope), axis=1)
    count = rows.shape[1] - len(by_lag)
    parts = (rows[:, j : j + count] @ each.T for j, each in enumerate(by_lag[::-1]))
    return sum(parts, np.zeros(()))


def _bridged(rows: Array) -> Array:
    """With a straight line across each gap."""
    rows, t = rows.copy(), np.arange(rows.shape[1])
    for k, i in np.argwhere(np.isnan(rows).any(axis=1)):
        seen = ~np.isnan(rows[k, :, i])
        rows[k, :, i] = np.interp(t, t[seen], rows[k, seen, i])
    return rows
