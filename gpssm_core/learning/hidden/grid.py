"""The exact likelihood of one hidden state, by the forward-backward pass on a grid.

It serves where the map bends within the state's own uncertainty, so that lines will not do and the
posterior may have several peaks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.learning.hidden.account import Account
from gpssm_core.learning.hidden.features import Averaged, States
from gpssm_core.learning.hidden.linearised import Around
from gpssm_core.learning.hidden.readings import START_VARIANCE, lagged, side_by_side
from gpssm_core.progress import checkpoint

FEWEST_POINTS, MOST_POINTS = 60, 300
# In sds of the narrower noise. Sums of Gaussians on such a grid err by under 1e-4.
SPACING = 1.3
# In spacings: a narrower Gaussian would gain likelihood by falling on the points.
NARROWEST = 0.5
# The grid reaches this many posterior sds beyond the smoothed states.
REACH = 3.0
# Rows in a piece, those that it shares with each neighbour, and the pieces held at once.
LENGTH, OVERLAP, PIECES = 50, 15, 200
# Single precision is twice as fast, so long as no product of two numbers underflows.
LEAST = np.float32(1e-17)
# The rows' scores are taken to be correlated over this many rows.
WINDOW = 8


@dataclass(frozen=True, eq=False)
class Grid:
    """`gaps` are the distances between neighbours, or between their images if those are larger."""

    around: Around
    points: Array
    gaps: Array

    @classmethod
    def for_account(cls, around: Around, account: Account) -> "Grid":
        def stretch(x: Array) -> Array:
            above, below = (account.mean(x[:, None] + nudge)[:, 0] for nudge in (1e-3, -1e-3))
            return np.maximum(np.abs(above - below) / 2e-3, 1)

        centre, spread = (part.ravel()[around.linked > 0] for part in around.states[:2])
        reach = REACH * np.sqrt(np.minimum(spread, np.median(spread)) + account.process)
        low, high = (centre - reach).min(), (centre + reach).max()
        narrow = min(account.process[0] / np.quantile(stretch(centre), 0.9) ** 2, account.sensor[0])
        count = np.clip((high - low) / SPACING / np.sqrt(narrow), FEWEST_POINTS, MOST_POINTS)
        points = np.linspace(low, high, int(count))
        return cls(around, points, (points[1] - points[0]) * stretch(points))

    @property
    def spacing(self) -> float:
        return float(self.points[1] - self.points[0])

    def resolves(self, variance: float) -> bool:
        return bool(variance > (NARROWEST * self.spacing) ** 2)

    def at(self, account: Account) -> "OnGrid":
        return OnGrid(self, account)


def _bell(offsets: Array, variance: Array | float) -> Array:
    exponent = np.square(offsets, dtype="f") * np.asarray(-0.5 / variance, "f")
    return np.exp(np.maximum(exponent, np.log(LEAST), out=exponent), out=exponent)


def _resolved(variance: Array, gaps: Array | float) -> tuple[Array, Array]:
    """A smooth maximum of a variance and the least that the grid resolves, and its log's slope."""
    powers = variance**4 + (NARROWEST * gaps) ** 8
    return powers**0.25, variance**4 / powers


class OnGrid:
    def __init__(self, grid: Grid, account: Account) -> None:
        self.grid, self.account, points = grid, account, grid.points
        self.readings = grid.around.readings
        process = account.process * grid.around.spread(points[:, None])
        self.process, self.process_share = _resolved(process, grid.gaps[:, None])
        self.sensor, self.sensor_share = _resolved(account.sensor, grid.spacing)
        self.shocks = points - account.mean(points[:, None])
        self.moves, self.start = (
            _bell(offsets, variance) * np.float32(grid.spacing / np.sqrt(2 * np.pi * variance))
            for offsets, variance in ((self.shocks, self.process), (points, START_VARIANCE))
        )
        rows = side_by_side(len(self.readings), LENGTH, OVERLAP, OVERLAP)
        self._groups = [rows[:, at : at + PIECES] for at in range(0, rows.shape[1], PIECES)]
        table = self._joined([self._forward(rows)[0] for rows in self._groups])
        logs, self.expected, squares = table.T[..., None]
        self.variance = squares - self.expected**2 + self.sensor
        constant = self.readings.seen.sum() * np.log(2 * np.pi * self.sensor[0]) / 2
        self.log_posterior = logs.sum() - constant + account.log_prior

    def _joined(self, tables: list[Array]) -> Array:
        """(rows of a piece, pieces, k) for each group, as (T, k)."""
        own = [table[OVERLAP:-OVERLAP].swapaxes(0, 1) for table in tables]
        return np.concatenate(own).reshape(-1, tables[0].shape[2])[: len(self.readings)]

    def _forward(self, rows: Indices) -> tuple[Array, ...]:
        """Each row's log likelihood and forecast; the filtered densities; and their sources."""
        checkpoint("Learning the hidden state")
        if len(self._groups) == 1 and hasattr(self, "_kept"):
            return self._kept
        readings, points = self.readings, self.grid.points.astype("f")
        inside, rows = (rows >= 0) & (rows < len(readings)), rows.clip(0, len(readings) - 1)
        fresh = ~inside | (readings.age[rows] == 0)
        fresh[0] = True
        fit = _bell(readings.filled[rows].astype("f") - points, self.sensor)
        fit[~(inside & readings.seen[rows, 0])] = 1
        forecasts, ahead = np.zeros((2, *fit.shape), "f")
        totals = np.empty((*rows.shape, 1), "f")
        for t, (forecast, density) in enumerate(zip(forecasts, ahead, strict=True)):
            np.matmul(ahead[t - 1], self.moves, out=forecast)
            forecast[fresh[t]] = self.start
            totals[t, :, 0] = np.vecdot(forecast, fit[t]) + LEAST
            np.maximum(forecast * fit[t] / totals[t], LEAST, out=density)
        moments = forecasts @ self.grid.points[:, None] ** [1, 2] / forecasts.sum(2, keepdims=True)
        found = np.dstack([np.log(totals, dtype=float), moments]), ahead, fit, fresh
        if len(self._groups) == 1:
            self._kept: tuple[Array, ...] = found
        return found

    def _backward(self, rows: Indices) -> Array:
        """At each row: E x, E x², and the scores of the log process variance and each point's f."""
        _, ahead, fit, fresh = self._forward(rows)
        later, behind = np.zeros((2, *fit.shape), "f")
        behind[-1] = 1
        for t in range(len(fit) - 1, OVERLAP - 1, -1):
            weighted = fit[t] * behind[t]
            np.maximum(weighted / weighted.max(axis=1, keepdims=True), LEAST, out=later[t])
            np.maximum(later[t] @ self.moves.T, LEAST, out=behind[t - 1])
            behind[t - 1][fresh[t]] = 1
        both, points = ahead * behind, self.grid.points
        totals = both.sum(axis=2, keepdims=True) + LEAST
        moments = both @ np.column_stack([points, points**2]) / totals
        before = np.roll(ahead / totals, 1, axis=0) * (1 - fresh[..., None].astype("f"))
        rates = self.shocks / self.process, self.process_share * (self.shocks**2 / self.process - 1)
        by_map, by_noise = (
            before * np.tensordot(later, (self.moves * rate).astype("f"), (2, 1)) for rate in rates
        )
        return np.concatenate([moments, by_noise.sum(2, keepdims=True) / 2, by_map], 2, dtype="f")

    @cached_property
    def _smoothed(self) -> Array:
        return self._joined([self._backward(rows) for rows in self._groups])

    @cached_property
    def path(self) -> tuple[Array, Array]:
        mean, squares = self._smoothed[:, :2].T[..., None].astype(float)
        return mean, np.maximum(squares - mean**2, 0)

    @property
    def states(self) -> States:
        mean, variance = (lagged(part, 1) for part in self.path)
        return States(mean, variance[..., None], self.readings.inputs)

    def _by_weights(self, features: Averaged) -> Array:
        return self._smoothed[:, 3:] @ features.prior.features(self.grid.points[:, None])

    def by_weights(self, column: int, features: Averaged) -> Array:
        return self._by_weights(features).sum(axis=0)

    def products(self, column: int, features: Averaged) -> Array:
        """As for `Linearised`."""
        points = self.grid.points[:, None]
        own = self.account.mean(points) - points * features.prior.line.mean
        return _long_run(np.hstack([self._by_weights(features), self._smoothed[:, 3:] @ own]))

    @cached_property
    def _scores(self) -> Array:
        misses = (self.readings.filled - self.path[0]) ** 2 + self.path[1]
        by_sensor = self.readings.seen * self.sensor_share * (misses / self.sensor - 1) / 2
        by_weights = self._by_weights(self.grid.around.features[0])
        return np.column_stack([by_weights, self._smoothed[:, 2], by_sensor])

    @cached_property
    def gradient(self) -> Array:
        return self._scores.sum(axis=0) + self.account.prior_gradient

    @cached_property
    def information(self) -> Array:
        return _long_run(self._scores) + np.diag(self.account.prior_information)


def _long_run(scores: Array) -> Array:
    """The variance of the sum of the rows' scores, from their running sums (Newey and West)."""
    sums = np.cumsum(np.pad(scores - scores.mean(axis=0), [(WINDOW, WINDOW), (0, 0)]), axis=0)
    windows = sums[WINDOW:] - sums[:-WINDOW]
    return windows.T @ windows / WINDOW
