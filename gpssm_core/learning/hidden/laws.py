"""Process noise that is uneven or not Gaussian, seen through a sensor.

The filter's innovations are independent, so they give honest evidence for the law's form. The
sensor blurs them, so its parameters come from stochastic EM: move a path by Metropolis'
rule under the law, fit the law to that path's shocks, and repeat.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.mixture import Index
from gpssm_core.estimation.estimator import SEARCH_ROWS
from gpssm_core.estimation.noise_choice import NoiseChoice, jarque_bera
from gpssm_core.estimation.noise_fit import NoiseFit, Residuals, fit_noise
from gpssm_core.estimation.regression import STRONG
from gpssm_core.learning.hidden.fitting import Fit
from gpssm_core.learning.hidden.linearised import Linearised
from gpssm_core.learning.hidden.readings import START_VARIANCE, lagged
from gpssm_core.progress import checkpoint

# The estimate is the mean over the second half of the sweeps.
SWEEPS, ROUGH_SWEEPS, MOST_ROWS = 50, 16, 2 * SEARCH_ROWS
# The innovations understate how the spread varies about so many times, and its prior with it.
BLURRED = 2.0
# In sds of the innovations: the step between two possible readings that counts as coarse.
COARSE = 0.5
# Of the proposals, in sds of a state given its neighbours.
STRIDES = (3.0, 1.5)


class Law(NamedTuple):
    """A law whose size is left to the account, and the evidence for each of its departures."""

    noise: NoiseFit
    gains: dict[str, float]

    def applied(self, fit: Fit) -> Fit:
        """That fit with this law's spread, taken at the filtered states."""
        if not self.noise.form.terms:
            return fit
        usual = self.noise.law.at(fit.filtered.centre).variance.mean(axis=0)
        # No closure, since a model must pickle.
        spread = partial(self._spread, usual)
        around = replace(fit.around, uneven=spread(fit.filtered.centre), spread=spread)
        return replace(fit, around=around).about(around.states, fit.account)

    def _spread(self, usual: Array, Z: Array) -> Array:
        return self.noise.law.at(Z).variance / usual


def noise_law(fit: Fit, noise: str, rough: bool = False) -> Law:
    """A `rough` law has only a spread. So has that of a sharply curved map, whose innovations
    are not Gaussian even if its noise is."""
    account, seen = fit.account, fit.readings.seen
    if fit.around.varies:
        even = replace(fit.around, uneven=np.ones(seen.shape), spread=np.ones_like)
        fit = replace(fit, around=even).about(even.states, account)
    known, lines = fit.filtered, fit.around.at(account)
    rows = np.flatnonzero((fit.around.linked > 0) & seen.any(axis=1))[:SEARCH_ROWS]
    scores = (fit.readings.values - known.expected) / np.sqrt(known.variance)
    scores = np.where(seen, scores, np.random.default_rng(0).standard_normal(seen.shape))
    axes = np.eye(known.centre.shape[1])
    indices = [Index("level", i, axes[:, [i]]) for i in range(account.width)]
    innovations = Residuals(known.centre[rows], scores[rows] * np.sqrt(account.process))
    choice = NoiseChoice(innovations, indices, noise)
    barred = {"mixture"} if rough else set()
    if noise == "auto":
        barred |= sensors_doing(fit) | ({"mixture"} if fit.curved else set())
    choice.allowed = tuple(kind for kind in choice.allowed if kind not in barred)
    found = choice.choose().fit
    if not found.form.even:
        shared = account.correlation if fit.correlated else None
        terms = tuple(replace(t, precision=t.precision / BLURRED**2) for t in found.form.terms)
        found = replace(found, form=replace(found.form, terms=terms, correlation=shared))
        found = _deblurred(found, lines, ROUGH_SWEEPS if rough else SWEEPS)
    return Law(found, choice.gains)


def coarse_steps(fit: Fit) -> Array:
    """Each column's step between two possible readings, if it shapes the innovations; else 0."""
    columns = (np.unique(y[np.isfinite(y)]) for y in fit.readings.values.T)
    steps = np.array([np.median(np.diff(values)) for values in columns])
    return steps * (steps > COARSE * np.sqrt(np.median(fit.filtered.variance, axis=0)))


def sensors_doing(fit: Fit) -> set[str]:
    """The departures from even Gaussian noise that show more in the sensor's smoothed errors than
    in the smoothed shocks (Harvey and Koopman, 1992)."""
    chain = fit.around.at(fit.account).chain
    rows = (fit.around.linked > 0) & fit.readings.seen.all(axis=1)
    if coarse_steps(fit).any():
        return {"mixture", "uneven"}
    if not rows.any():
        return set()

    def standard(values: Array) -> Array:
        return (values - values.mean(axis=0)) / (values.std(axis=0) + np.finfo(float).tiny)

    level = standard(fit.filtered.expected[rows])
    powers = np.array([level, standard(level**2)])
    errors, shocks = (standard(each[rows]) for each in (chain.readings - chain.mean, chain.shocks))
    # Jarque and Bera's test, and Glejser's. Each is twice the nats of a row.
    tests: dict[str, Callable[[Array], Array]] = {
        "mixture": jarque_bera,
        "uneven": lambda z: (powers * standard(np.abs(z))).mean(axis=1) ** 2,
    }
    leads = {
        k: (test(errors) * fit.account.noisy - test(shocks)).sum() for k, test in tests.items()
    }
    return {kind for kind, lead in leads.items() if lead * len(level) / 2 > STRONG}


def _deblurred(noise: NoiseFit, lines: Linearised, sweeps: int) -> NoiseFit:
    """Its information is cut to the share of the shocks' variance that the readings reveal."""
    count, rng = min(len(lines.values), MOST_ROWS), np.random.default_rng(0)
    account, chain, linked = lines.account, lines.chain[:count], lines.around.linked[:count] > 0
    path, window, peaks = chain.sample(rng), account.lags + 1, []
    # A row's state enters its own step and the next few, so rows that far apart move together.
    reach = np.sqrt(1 / (2 / account.process + 1 / account.sensor) / account.width)
    inputs = lines.around.states.inputs[:count][linked]

    def shocks(path: Array) -> Residuals:
        Z = lagged(path, account.lags)[linked]
        return Residuals(Z, path[linked] - account.mean(np.hstack([Z, inputs])))

    def by_row(path: Array, noise: NoiseFit) -> Array:
        logs = -(chain.trust * (chain.readings - path) ** 2).sum(axis=1) / 2
        logs[~linked] -= (path[~linked] ** 2).sum(axis=1) / (2 * START_VARIANCE)
        logs[linked] += noise.on(shocks(path)).by_row
        return logs

    for sweep in range(sweeps):
        checkpoint("Fitting the noise", sweep / sweeps)
        logs = by_row(path, noise)
        for first, stride in product(range(window), STRIDES):
            rows, trial = np.arange(first, count, window), path.copy()
            trial[rows] += stride * reach * rng.standard_normal((len(rows), account.width))
            new = by_row(trial, noise)
            taken = np.add.reduceat(new - logs, rows) > np.log(rng.random(len(rows)))
            taken = np.r_[np.zeros(first, bool), np.repeat(taken, window)][:count]
            path[taken], logs[taken] = trial[taken], new[taken]
        noise = fit_noise(noise.form, noise.peak, shocks(path))
        peaks.append(noise.peak)
    revealed = np.mean((lines.chain.shocks / lines.sds)[lines.around.linked > 0] ** 2)
    prior = noise.form.precision
    information = prior + revealed * (noise.information - prior)
    return replace(noise, peak=np.mean(peaks[sweeps // 2 :], axis=0), information=information)
