"""A fitted account as the parts of an ordinary model, and draws from its posterior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.mixture import Mixture
from gpssm_core.estimation.estimator import SEARCH_ROWS, Estimate, Maps
from gpssm_core.estimation.noise_choice import _definite
from gpssm_core.estimation.noise_fit import NoiseFit
from gpssm_core.estimation.regression import Regression
from gpssm_core.gp.conditioning import cholesky
from gpssm_core.gp.low_rank import spread
from gpssm_core.learning.hidden.account import Account
from gpssm_core.learning.hidden.fitting import Fit
from gpssm_core.learning.hidden.laws import Law

# Added to the weights' information, since what the fit leaves unconverged would otherwise look
# like a large weight that nothing supports, and loosen the whole-space bounds.
SLACK = 0.01


@dataclass(frozen=True, eq=False)
class Posterior:
    """`fit` is the answer. Draws come from `doubt`, in which every sensor may be noisy."""

    fit: Fit
    doubt: Fit
    law: Law

    @cached_property
    def _seen(self) -> Array:
        states = self.fit.around.states.centre[self.fit.around.linked > 0]
        return states[spread(len(states), SEARCH_ROWS)]

    def _sized(self, noise: NoiseFit, account: Account) -> NoiseFit:
        """The law with this account's variances and correlation."""
        variances = noise.law.at(self._seen).variance.mean(axis=0)
        unit = noise.form.unit * np.sqrt(account.process / variances)
        shared = _definite(account.correlation) if self.fit.correlated else None
        return replace(noise, form=replace(noise.form, unit=unit, correlation=shared))

    @cached_property
    def estimate(self) -> Estimate:
        """With the smoothed states for data, and each column's weights as unsure as they are."""
        fit, account, rows = self.fit, self.fit.account, self.fit.around.linked > 0
        covariance = np.linalg.inv(fit.posterior.information[np.ix_(fit.fitted, fit.fitted)])
        regressions = []
        for one, block in zip(account.maps, account.blocks, strict=False):
            information = np.linalg.inv(covariance[block, block]) + SLACK * np.eye(len(one.weights))
            factor = cholesky((information + information.T) / 2)
            regressions.append(Regression(one.prior, one.weights, factor))
        Z, Y = fit.posterior.states.Z[rows], fit.posterior.path[0][rows]
        precision = np.broadcast_to(1 / account.process, Y.shape)
        maps = Maps(Z, Y, Y, precision, tuple(regressions))
        return Estimate(maps, self._sized(self.law.noise, account), self.law.gains)

    @cached_property
    def _root(self) -> Array:
        fitted = self.doubt.fitted
        factor = np.linalg.cholesky(self.doubt.information[np.ix_(fitted, fitted)])
        return np.linalg.inv(factor) @ np.eye(len(fitted))[fitted]

    def parameters(self, count: int, rng: np.random.Generator) -> Array:
        """The map and both noises together, so that more of one goes with less of the other."""
        best = self.doubt.account
        steps = rng.standard_normal((count, len(self._root))) @ self._root
        # A noise that may be near zero is far more nearly Gaussian in its sd than in its log.
        logs = slice(best.blocks[-3].start, best.blocks[-2].stop)
        steps[:, logs] = np.log((1 + steps[:, logs] / 2) ** 2)
        return best.parameters + steps

    def noise(self, parameters: Array, size: int, rng: np.random.Generator) -> Mixture:
        """The process noise that goes with one row of `parameters`, for a z of this size."""
        account, noise = replace(self.doubt.account, parameters=parameters), self.law.noise
        if not noise.form.even:
            shocks = rng.standard_normal(len(noise.peak))
            step = np.linalg.solve(np.linalg.cholesky(noise.information).T, shocks)
            noise = replace(noise, peak=noise.peak + step)
        return _widened(self._sized(noise, account), size).law

    def noise_alone(self, size: int) -> NoiseFit:
        """The process noise, as unsure as the sensor leaves it, for draws apart from the map's."""
        noise, doubt = self.estimate.noise, self.doubt
        # With the path known, a log variance would have the variance 2 / rows.
        share = min(2 / noise.count / doubt.errors[doubt.account.blocks[-3]].max() ** 2, 1)
        prior = noise.form.precision
        information = prior + share * (noise.information - prior)
        return _widened(replace(noise, information=information), size)


def _widened(noise: NoiseFit, size: int) -> NoiseFit:
    """The same law of a z with more lags or inputs, which it ignores."""
    wide = {}
    for ramps in {term.ramps for term in noise.form.terms}:
        directions = np.pad(
            ramps.index.directions, [(0, size - len(ramps.index.directions)), (0, 0)]
        )
        wide[ramps] = replace(ramps, index=replace(ramps.index, directions=directions))
    terms = tuple(replace(term, ramps=wide[term.ramps]) for term in noise.form.terms)
    return replace(noise, form=replace(noise.form, terms=terms))
