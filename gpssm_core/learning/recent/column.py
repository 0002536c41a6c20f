"""One column of the recent map: its slopes under a given push, and the evidence for that push."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.estimation.lines import LagEvidence, LagPrior, evidence_of_sums
from gpssm_core.estimation.regression import INTERCEPT_SD, LEAST_VARIANCE, Line, Prior, Regression
from gpssm_core.gp.conditioning import invert_lower
from gpssm_core.learning.recent.push import UNSEEN, Push, Term
from gpssm_core.tolerances import TINY


@dataclass(frozen=True, eq=False)
class Column:
    """`table` has a constant, the lags and the target, at the times `t`, in rows from 0."""

    table: Array
    t: Indices
    prior: LagPrior
    push: Push = field(default_factory=Push)

    @property
    def span(self) -> int:
        return int(self.t[-1]) + 1

    def plus(self, *terms: Term) -> "Column":
        return replace(self, push=Push((*self.push.terms, *terms)))

    @cached_property
    def _filtered(self) -> tuple[Array, Array]:
        """The table's shocks, on which least squares is exact, and their sds."""
        table, noise = np.zeros((self.span, self.table.shape[1])), np.full(self.span, UNSEEN)
        table[self.t], noise[self.t] = self.table, 1
        shocks, sds, _ = self.push.filtered(table, noise)
        return shocks[self.t], sds[self.t]

    @cached_property
    def products(self) -> Array:
        return self._filtered[0].T @ self._filtered[0]

    def _sums(self, line: Line) -> Array:
        change = np.zeros((len(self.products), line.root.shape[1] + 2))
        change[0, 0], change[1:-1, 1:-1] = INTERCEPT_SD, line.root
        change[1:, -1] = [*-line.mean, 1]
        return change.T @ self.products @ change

    @cached_property
    def _by_lags(self) -> LagEvidence:
        lags = (self.table.shape[1] - 2) // self.prior.width
        return evidence_of_sums(self._sums, lags, len(self.t), self.prior)

    @property
    def evidence(self) -> float:
        return float(self._by_lags.evidence[-1] - np.log(self._filtered[1]).sum())

    @cached_property
    def fit(self) -> tuple[Regression, float]:
        """With the noise's variance."""
        priors = self._by_lags.priors
        prior = Prior(priors[-1].line(len(priors)))
        return prior.with_even_noise(self._sums(prior.line), len(self.t))

    @property
    def unbiased(self) -> Array:
        """The slopes, less their bias towards a short memory.

        A level that is fitted to the same rows takes up some of their memory. With one lag, the
        remedy is 2 (1 + a) / rows, as Kendall's is near a = 1. It goes at most halfway to a = 1.
        """
        fit = self.fit[0]
        slope, root = fit.slope, fit.prior.line.root @ invert_lower(fit.factor).T[1:]
        own = np.arange(len(slope)) % self.prior.width == self.prior.column
        way, pull = root @ root[own].sum(axis=0), max(1 - slope[own].sum(), TINY)
        return slope + way * min(2 / pull, pull / 2 / (way[own].sum() + TINY))

    def intercept(self, slope: Array) -> float:
        """The one that goes with other slopes than the fitted ones."""
        fit, own = self.fit[0], self.products[0]
        return fit.intercept + float(own[1:-1] @ (fit.slope - slope) / own[0])

    def misses(self, slope: Array) -> Array:
        """Of each row given those before it, as large as those of a new row.

        A fit misses its own rows by less than the noise, and new rows by as much more.
        """
        shocks = self._filtered[0] @ np.r_[-self.intercept(slope), -slope, 1]
        overfit = max(self.fit[1] / (shocks @ shocks / len(shocks) + LEAST_VARIANCE), 1)
        return shocks * overfit
