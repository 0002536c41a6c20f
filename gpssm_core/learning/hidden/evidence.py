"""Whether the readings call for a noisy sensor, or merely for more lags.

A sensor's error v enters one residual as +v and the next as -A v, where A is the map's slope.
A quick test looks for that echo. An account that follows it up must then forecast the readings
better than any regression on more lags can, since those imitate a sensor.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import ndtr, ndtri

from gpssm_core.arrays import Array, Indices
from gpssm_core.estimation.estimator import SEARCH_ROWS, Maps
from gpssm_core.estimation.regression import LEAST_VARIANCE, Bend, regularised
from gpssm_core.gp.low_rank import spread
from gpssm_core.learning.hidden.fitting import Fit
from gpssm_core.learning.hidden.pilot import Pilots, slopes
from gpssm_core.learning.hidden.readings import lagged

# In standard errors: the echo that is followed up. A log with none has it 6 times in 1,000.
ECHO = 2.5
# The rivals' most lags and lagged values, and the share of the pairs that must have them all.
RIVAL_LAGS, RIVAL_VALUES, KEPT_SHARE = 24, 48, 0.6
# In nats a row: what a bend gains on a straight map, by filtering wild process noise behind a
# sensor, and by filtering a sensor that is itself wild, uneven or coarse.
SLIGHT, ODD_SENSOR = 0.005, 0.03
# The standard error of a sensor's log variance, above which it may as well have no noise.
UNSEEN = 0.4
# The rows on which accounts are compared.
MOST_ROWS = 10 * SEARCH_ROWS


def echo(pilots: Pilots, lags: int) -> float:
    """A score test of sensor noise against none, in standard errors.

    Each term is a residual times something known before it, and their own scatter gives the
    standard error (White, 1980). So uneven or wild noise does not fool it.
    """
    maps, rows, n = pilots.maps(lags), pilots.rows(lags), pilots.readings.width
    residuals = pilots.residuals(maps)
    pulls = residuals @ np.linalg.pinv(np.atleast_2d(np.cov(residuals[rows].T)), hermitian=True)
    A = np.zeros((len(pulls), n, lags * n))
    A[rows] = slopes(maps, maps.Z)
    # What the residuals so far say of the sensor's error at each lag.
    errors, back = lagged(pulls, lags), np.vecdot(A.mT, pulls[:, None])
    for k in range(1, lags):
        for gap in range(1, k + 1):
            errors[:, k * n : (k + 1) * n] -= lagged(
                back[:, (gap - 1) * n : gap * n], 1, k + 1 - gap
            )
    echoes = -(A * errors[:, None])[rows].reshape(len(rows), n, lags, n).sum(axis=2)
    for i, fit in enumerate(maps.regressions):
        features = fit.prior.features(maps.Z)
        aims = features.T @ echoes[:, i] * maps.precision[0, i]
        echoes[:, i] -= features @ cho_solve((fit.factor, True), aims)
    terms = np.vecdot(echoes.mT, pulls[rows, None])
    terms /= np.sqrt((terms**2).sum(axis=0)) + np.finfo(float).tiny
    together = terms.sum() / (np.linalg.norm(terms.sum(axis=1)) + np.finfo(float).tiny)
    # The best single column has had n chances.
    alone = -ndtri(min(n * ndtr(-terms.sum(axis=0).max()), 1.0))
    return float(max(together, alone))


class Bar(NamedTuple):
    """The best scores on `rows` of the straight regressions, and of all."""

    rows: Indices
    straight: float
    bent: float

    def lead(self, fit: Fit, excused: float = SLIGHT) -> float:
        """A straight account is `excused` so many nats a row of what a bend gains."""
        bent = self.bent - excused * len(self.rows) * (not fit.account.bent)
        return score(fit, self.rows) - max(self.straight, bent)


@dataclass(frozen=True, eq=False)
class Contest:
    """Scores are Schwarz's, in nats, of each column's squared errors one step ahead.

    They ignore the errors' shape and spread, by which a sensor could win for uneven noise.
    """

    pilots: Pilots
    # Those of the model that would be taken without a sensor, which must always be a rival.
    clean_lags: int = 1

    @cached_property
    def most_lags(self) -> int:
        n, pairs = self.pilots.readings.width, len(self.pilots.rows(1))
        most = max(min(RIVAL_LAGS, RIVAL_VALUES // n, pairs // (10 * n)), self.clean_lags)
        return next(k for k in range(most, 0, -1) if len(self.pilots.rows(k)) >= KEPT_SHARE * pairs)

    @cached_property
    def rows(self) -> Indices:
        rows = self.pilots.rows(self.most_lags)
        return rows[spread(len(rows), MOST_ROWS)]

    def regressions(self, lags: int, clean: Maps) -> Bar:
        """The best scores of straight and of bent maps on any lags, the `clean` maps among them."""
        Z, n = self.pilots.before(self.rows, self.most_lags), self.pilots.readings.width
        Y, best = self.pilots.readings.filled[self.rows], np.full((2, n), -np.inf)
        if clean.Z.shape[1] <= Z.shape[1]:
            squares = ((Y - clean.mean(Z[:, : clean.Z.shape[1]])) ** 2).sum(axis=0)
            used = (clean.variance * clean.precision).sum(axis=0)
            best[int(clean.bent)] = schwarz(squares, used, len(Y))
        for i in range(n):
            tables = [Z, Z[:, np.r_[: lags * n, lags * n + i : Z.shape[1] : n]]][: min(n, 2)]
            for bend in {None, self.pilots.bends(1)[i], self.pilots.bends(2)[i]}:
                kind = int(bend is not None)
                best[kind, i] = max(
                    best[kind, i], *(_nested(z, Y[:, i], bend, lags * n) for z in tables)
                )
        return Bar(self.rows, float(best[0].sum()), float(best.max(axis=0).sum()))

    @cached_property
    def doubt(self) -> float:
        return clustering(self.pilots.residuals(self.pilots.maps(1))[self.pilots.rows(1)])


def clustering(residuals: Array) -> float:
    """By how much large errors that come in clusters widen the scatter of a score."""
    squares = residuals**2
    return float(max(((squares[1:] * squares[:-1]).mean(axis=0) / squares.mean(0) ** 2).mean(), 1))


def score(fit: Fit, rows: Indices) -> float:
    """That of an account's own forecasts of these rows."""
    account, seen = fit.account, fit.readings.seen[rows]
    squares = ((fit.readings.filled - fit.filtered.expected)[rows] ** 2 * seen).sum(axis=0)
    doubts = np.zeros(len(fit.fitted))
    doubts[fit.fitted] = np.linalg.inv(
        fit.posterior.information[np.ix_(fit.fitted, fit.fitted)]
    ).diagonal()
    used = np.array([(1 - doubts[block]).sum() for block in account.blocks[:-3]])
    # Only the sensors that show are charged for, since the others will be dropped.
    errors = np.sqrt(doubts[account.blocks[-2]])
    sensors = (errors > 0) & (errors <= max(UNSEEN, errors[errors > 0].min(initial=np.inf)))
    return float(schwarz(squares, used + sensors, seen.sum(axis=0)).sum())


def schwarz(squares: Array, parameters: Array, count: Array | int) -> Array:
    return -(count * np.log(squares / count + LEAST_VARIANCE) + parameters * np.log(count)) / 2


def _nested(Z: Array, y: Array, bend: Bend | None, least: int) -> float:
    """The best score of the bend with the first columns of Z, `least` of them or more."""
    fixed = np.column_stack([np.ones(len(y)), *([bend.features(Z)] if bend else [])])
    table, size = np.column_stack([fixed, Z, y]), fixed.shape[1]
    sums = table.T @ table
    noise = max(np.linalg.cholesky(regularised(sums))[-1, -1] ** 2 - 1, 0) / len(y) + LEAST_VARIANCE
    factor = np.linalg.cholesky(regularised(sums / noise))
    inverse = np.linalg.inv(factor[:-1, :-1])
    # Row k has the weights of the first k + 1 features, whose prior is no part of the errors.
    weights = np.cumsum(inverse * factor[-1, :-1, None], axis=0)
    left = sums[-1, -1] / noise - np.cumsum(factor[-1, :-1] ** 2) - (weights**2).sum(axis=1)
    used = np.cumsum(1 - (inverse**2).sum(axis=1))
    return float(schwarz(noise * np.maximum(left, 0), used, len(y))[size + least - 1 :].max())
