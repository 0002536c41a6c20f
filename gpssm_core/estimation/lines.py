"""The prior of the linear part, which decays with the lag, and the evidence for each count of lags.

A feature vector is `lags` blocks of equal width, the newest first.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.regression import (
    EXACT,
    INTERCEPT_SD,
    LEAST_VARIANCE,
    Bend,
    Line,
    Prior,
    regularised,
)

OWN_SDS = (0.03, 0.1, 0.3, 1.0)
CROSS_SDS = (0.003, 0.02, 0.1, 0.5)
DECAYS = (0.0, 0.75, 1.5)


@dataclass(frozen=True)
class LagPrior:
    """Lag j of the target's own column has a coefficient of sd `own` / j^`decay`.

    Other columns have `cross` in place of `own`. With `differences`, the coefficients are those of
    the newest values and of the past changes, so that shrinking them leaves slow memory alone.
    The level of a `drifting` column has no effect, except that it carries over: a unit root.
    """

    column: int
    width: int
    drifting: tuple[int, ...] = ()
    differences: bool = False
    own: float = 1.0
    cross: float = 1.0
    decay: float = 0.0

    def sds(self, lags: int) -> Array:
        order = np.maximum(np.arange(1, lags + 1) - self.differences, 1)
        sizes = np.where(np.arange(self.width) == self.column, self.own, self.cross)
        sds = np.outer(order**-self.decay, sizes)
        # Least squares already understates the memory of the last step, so that is not shrunk.
        sds[0, self.column] = 1.0
        sds[0, list(self.drifting)] = 0.0
        return sds.ravel()

    def directions(self, lags: int) -> Line:
        """The line with all sds 1."""
        size = lags * self.width
        mean, root = np.zeros(size), np.eye(size)
        mean[self.column] = self.column in self.drifting
        if self.differences:
            root[:, self.width :] = (np.eye(size, k=self.width) - root)[:, self.width :]
        return Line(mean, root)

    def line(self, lags: int) -> Line:
        line = self.directions(lags)
        return Line(line.mean, line.root * self.sds(lags))


@dataclass(frozen=True, eq=False)
class LagEvidence:
    """For 1, 2, ... lags: the highest log evidence, and the prior that has it."""

    evidence: Array
    priors: list[LagPrior]


def lag_evidence(
    Z: Array, y: Array, weights: Array, base: LagPrior, bend: Bend | None = None
) -> LagEvidence:
    """With the noise variance, which is proportional to 1 / `weights`, profiled out."""
    lags = Z.shape[1] // base.width
    found = evidence_of_sums(lambda line: Prior(line, bend).sums(Z, y, weights), lags, len(y), base)
    return replace(found, evidence=found.evidence + np.log(weights).sum() / 2)


def evidence_of_sums(
    sums_on: Callable[[Line], Array], lags: int, count: int, base: LagPrior
) -> LagEvidence:
    """The same, from `Prior.sums` of `count` rows on any line."""
    priors, tables = [], []
    crosses = CROSS_SDS if base.width > 1 else (1.0,)
    for differences in (True,) if base.drifting else (False, True):
        family = [
            LagPrior(base.column, base.width, base.drifting, differences, *values)
            for values in product(OWN_SDS, crosses, DECAYS if lags > 1 else (0.0,))
        ]
        sums = sums_on(family[0].directions(lags))
        sds = np.array([prior.sds(lags) for prior in family])
        tables.append(_nested_evidence(sums, sds, count)[:, base.width - 1 :: base.width])
        priors += family
    table = np.vstack(tables)
    return LagEvidence(table.max(axis=0), [priors[i] for i in table.argmax(axis=0)])


def _nested_evidence(sums: Array, sds: Array, count: int) -> Array:
    """For each row of prior `sds`, with the first 1, 2, ... slopes.

    The Cholesky factor of fewer features is a corner of that of more, so one factor gives all:
    log p = -(m/2) (1 + log 2πS/m) - log det L, where S is what the factor leaves of yᵀy.
    """
    slopes, size = sds.shape[1], len(sums) - 1
    order = np.r_[0, slopes + 1 : size, 1 : slopes + 1]
    products, projections = sums[np.ix_(order, order)], sums[order, -1]
    scales = np.hstack([np.ones((len(sds), size - slopes)), sds])
    scales /= np.sqrt(_noise_variance(sums, count))
    bordered = np.empty((len(sds), size + 1, size + 1))
    bordered[:, :-1, :-1] = regularised(scales[:, :, None] * products * scales[:, None, :])
    bordered[:, -1, :-1] = bordered[:, :-1, -1] = scales * projections
    bordered[:, -1, -1] = 2 * sums[-1, -1] + INTERCEPT_SD  # Any value that keeps it definite.
    factors = np.linalg.cholesky(bordered)
    left = sums[-1, -1] - np.cumsum(factors[:, -1, :-1] ** 2, axis=1)
    volume = np.cumsum(np.log(np.diagonal(factors, axis1=1, axis2=2)[:, :-1]), axis=1)
    exact = np.cumsum(left < EXACT * count, axis=1)
    evidence = profile_likelihood(np.where(exact, 0, left), count) - volume
    return evidence[:, -slopes:]


def profile_likelihood(squares: Array, count: int) -> Array:
    """Of Gaussian residuals with this sum of squares, at the best variance."""
    return -count / 2 * (1 + np.log(2 * np.pi * np.maximum(squares / count, LEAST_VARIANCE)))


def _noise_variance(sums: Array, count: int) -> float:
    """A first estimate, against which the prior's sds are measured."""
    variance = max(sums[-1, -1] / count, LEAST_VARIANCE)
    values, vectors = np.linalg.eigh(sums[:-1, :-1])
    values, squares = np.maximum(values, 0), (sums[:-1, -1] @ vectors) ** 2
    for _ in range(4):
        left = sums[-1, -1] - (squares / (values + variance)).sum()
        variance = max(left / count, LEAST_VARIANCE)
    return float(variance)
