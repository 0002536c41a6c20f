"""The posterior of one form of noise law given residuals: its peak, and a Gaussian around that."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from gpssm_core.arrays import Array
from gpssm_core.dynamics.mixture import Effect, Mixture, Ramps, softmax
from gpssm_core.estimation.regression import LEAST_VARIANCE
from gpssm_core.tolerances import TINY

# Prior sds, for residuals of size 1: of their centre, and of a component's log sd, logit and mean.
BIAS_SD, LOG_SD_SD, LOGIT_SD, MEAN_SD = 1.0, 1.0, 2.0, 1.0
# No component of a mixture is narrower than this share of the noise, so that grids resolve it.
NARROWEST = 0.12
# Each residual is blurred by this share of their mean size, or else repeated values would shrink
# the spread to nothing where they occur.
BLUR = 0.05
# Residuals below this share of a state's sd are the error of the map, not noise.
NOISE_FREE = 1e-3
# The climb stops at this gain in nats.
CONVERGED, MOST_STEPS = 0.05, 30
# A step within this factor of the best length is good enough.
NEAR_TOP = 2.5
# A law may claim so many times the variance that its widest rows show. Or else the prior on its
# spread is made so many times firmer, at most so often.
OVERSTATED, FIRMER, MOST_FIRMINGS = 3.0, 5.0, 6
# The step in a parameter by which a slope is measured.
NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Term:
    """Ramps that act on one state's spread, or on the weights if `state` is None."""

    ramps: Ramps
    state: int | None
    precision: Array  # of the prior, (knots, knots)


@dataclass(frozen=True, eq=False)
class Form:
    """Which parameters a law has. They are for residuals in multiples of `unit`."""

    unit: Array  # (n,)
    components: int = 1
    skewed: bool = False
    terms: tuple[Term, ...] = ()
    correlation: Array | None = None
    bias_sd: float = BIAS_SD

    @property
    def even(self) -> bool:
        """Whether the law is one Gaussian, the same everywhere, so that least squares is best."""
        return self.components == 1 and not self.terms

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """Of the bias, log sds, logits, means and then each term's coefficients."""
        c, n = self.components, len(self.unit)
        terms = [(c if t.state is None else 1, len(t.ramps.knots)) for t in self.terms]
        return [(n, 1), (c, n), (c, 1), (c, n * self.skewed), *terms]

    @cached_property
    def precision(self) -> Array:
        sds = self.bias_sd, LOG_SD_SD, LOGIT_SD, MEAN_SD
        blocks = [np.eye(a * b) / sd**2 for (a, b), sd in zip(self.shapes, sds, strict=False)]
        for term, (rows, _) in zip(self.terms, self.shapes[4:], strict=True):
            blocks += [term.precision] * rows
        return block_diag(*(block for block in blocks if block.size))

    def split(self, parameters: Array) -> list[Array]:
        parts, start = [], 0
        for a, b in self.shapes:
            parts.append(parameters[start : start + a * b].reshape(a, b))
            start += a * b
        return parts

    def sds(self, logs: Array) -> Array:
        return np.sqrt(np.exp(2 * logs) + NARROWEST**2 * (self.components > 1))

    def law(self, parameters: Array) -> Mixture:
        _, logs, logits, means, *coefficients = self.split(parameters)
        effects: dict[Ramps, Effect] = {}
        for term, values in zip(self.terms, coefficients, strict=True):
            spread, weights = (np.zeros((size, values.shape[1])) for size in logs.shape[::-1])
            effect = effects.setdefault(term.ramps, Effect(term.ramps, spread, weights))
            if term.state is None:
                effect.on_weights[:] += values
            else:
                effect.on_spread[term.state] += values[0]
        means = means * self.unit if self.skewed else np.zeros(logs.shape)
        sds = self.sds(logs) * self.unit
        return Mixture(logits[:, 0], means, sds, tuple(effects.values()), self.correlation)


class Residuals:
    """Residuals (m, n) at features Z. `blur` is a variance that each is taken to hide."""

    def __init__(self, Z: Array, values: Array) -> None:
        self.Z, self.values = Z, values.T.copy()
        sizes = np.abs(self.values).mean(axis=1, keepdims=True)
        # With no floor, an exact column's spread would fall without end, and spoil a noisy one's.
        self.blur = np.maximum((BLUR * sizes) ** 2, LEAST_VARIANCE * (sizes.max() > NOISE_FREE))
        self._ramps: dict[Ramps, Array] = {}

    def __len__(self) -> int:
        return len(self.Z)

    def ramps(self, ramps: Ramps) -> Array:
        if ramps not in self._ramps:
            self._ramps[ramps] = ramps(self.Z)
        return self._ramps[ramps]


class Pull(NamedTuple):
    """How the residuals would move a map: the working residuals and their precisions, (m, n)."""

    residuals: Array
    precision: Array


class Likelihood:
    """The law's fit to each row, with the rows along the last axis."""

    def __init__(self, form: Form, parameters: Array, residuals: Residuals) -> None:
        self.form, self.parameters, self.residuals = form, parameters, residuals
        (n, count), unit = residuals.values.shape, form.unit[:, None]
        self.bias, self.logs, logits, means, *coefficients = form.split(parameters)
        log_spread = np.zeros((n, count))
        for term, values in zip(form.terms, coefficients, strict=True):
            if term.state is None:
                logits = logits + values @ residuals.ramps(term.ramps)
            else:
                log_spread[term.state] += values[0] @ residuals.ramps(term.ramps)
        self.spread, self.weights = np.exp(log_spread), softmax(logits)
        self.sds = form.sds(self.logs)[..., None]
        means = means if form.skewed else np.zeros(self.logs.shape)
        self.offsets = means[..., None] - means.T @ self.weights
        self.shocks = (residuals.values / unit - self.bias) / self.spread
        self.scaled = (self.shocks - self.offsets) / self.sds
        self.hidden = residuals.blur / (unit * self.spread) ** 2 / self.sds**2
        self.whitened, volume = self.scaled, np.log(2 * np.pi * form.unit**2).sum() / 2
        if form.correlation is not None:
            inverse = np.linalg.inv(form.correlation)
            self.whitened = inverse @ self.scaled
            self.hidden *= inverse.diagonal()[:, None]
            volume += np.linalg.slogdet(form.correlation)[1] / 2
        self.squares = self.scaled * self.whitened + self.hidden
        logs = np.log(self.weights + 1e-300) - np.log(self.sds).sum(axis=1)
        logs = logs - self.squares.sum(axis=1) / 2
        top = logs.max(axis=0)
        shares = np.exp(logs - top)
        total = shares.sum(axis=0)
        self.shares = (shares / total)[:, None]
        self.by_row = top + np.log(total) - log_spread.sum(axis=0) - volume
        self.log_posterior = self.by_row.sum() - parameters @ form.precision @ parameters / 2

    @cached_property
    def _by_offset(self) -> Array:
        return self.shares * self.whitened / self.sds

    @cached_property
    def by_log_spread(self) -> Array:
        """Each row's derivative in log s, (n, m)."""
        return self._by_offset.sum(axis=0) * self.shocks + (self.shares * self.hidden).sum(0) - 1

    @cached_property
    def by_logit(self) -> Array:
        """The same in the logits, (c, m). They also move the offsets, to keep the mean at zero."""
        recentring = (self._by_offset.sum(axis=0) * self.offsets).sum(axis=1)
        return self.shares[:, 0] - self.weights * (1 + recentring)

    def scores(self) -> Array:
        """Each row's gradient, (parameters, m)."""
        by_shock = self._by_offset.sum(axis=0)
        free = np.exp(2 * self.logs)[..., None] / self.sds**2
        parts = [by_shock / self.spread, self.shares * (self.squares - 1) * free, self.by_logit]
        if self.form.skewed:
            parts.append(self._by_offset - self.weights[:, None] * by_shock)
        for term in self.form.terms:
            by = self.by_logit[:, None] if term.state is None else self.by_log_spread[term.state]
            parts.append(by * self.residuals.ramps(term.ramps))
        return np.vstack([part.reshape(-1, len(self.residuals)) for part in parts])

    def correlation(self) -> Array:
        """Of the shocks within the components."""
        weighted = np.sqrt(self.shares) * self.scaled
        hidden = (self.shares * self.residuals.blur / self.sds**2 / self.spread**2).sum((0, 2))
        products = (weighted @ weighted.swapaxes(1, 2)).sum(0) + np.diag(hidden / self.form.unit**2)
        return products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))

    @property
    def overstated(self) -> Array:
        """Each state's variance over the residuals' squares. Rows count by their variance."""
        variance = (self.weights[:, None] * (self.sds**2 + self.offsets**2)).sum(0) * self.spread**2
        squares = (self.shocks * self.spread) ** 2
        return np.vecdot(variance, variance) / (np.vecdot(variance, squares) + TINY)

    def pull(self) -> Pull:
        """Fisher scoring: regressing on these working residuals climbs the likelihood."""
        size, each = self.spread * self.form.unit[:, None], self.scaled / self.sds
        score = (self.shares * each).sum(axis=0)
        curvature = (self.shares * (self.sds**-2 - (each - score) ** 2)).sum(axis=0).mean(axis=1)
        if self.form.components > 1:
            curvature = np.maximum(curvature, (score**2).mean(axis=1))
        working = self.bias * self.form.unit[:, None] + size * score / curvature[:, None]
        return Pull(working.T, (curvature[:, None] / size**2).T)


@dataclass(frozen=True, eq=False)
class NoiseFit:
    """Laplace's approximation: parameters ~ N(peak, information⁻¹).

    `cost` is the nats by which the evidence falls short of the likelihood at the peak.
    """

    form: Form
    peak: Array
    information: Array
    evidence: float
    cost: float
    count: int

    @cached_property
    def law(self) -> Mixture:
        return self.form.law(self.peak)

    def on(self, residuals: Residuals) -> Likelihood:
        return Likelihood(self.form, self.peak, residuals)

    def shocks(self, Z: Array, uniform: Array, normal: Array) -> Array:
        """The noise at features Z, from (k,) uniform and (k, n) normal numbers."""
        law = self.law
        size, weights = law.spread_and_weights(Z)
        chosen = (np.cumsum(weights[:-1], axis=0) < uniform).sum(axis=0)
        if law.correlation is not None:
            normal = normal @ np.linalg.cholesky(law.correlation).T
        return size.T * (law.means[chosen] - weights.T @ law.means + law.sds[chosen] * normal)

    def louder(self, Z: Array, by: Array) -> "NoiseFit":
        """With each state's log sd raised `by` so much on average over Z, at the least loss of
        evidence. So the change falls on what the rows leave most open, such as rare leaps."""

        def level(parameters: Array) -> Array:
            return np.log(self.form.law(parameters).at(Z).variance).mean(axis=0) / 2

        nudged = [level(self.peak + nudge) for nudge in NUDGE * np.eye(len(self.peak))]
        slopes = (np.array(nudged) - level(self.peak)) / NUDGE
        ways = np.linalg.solve(self.information, slopes)
        return replace(self, peak=self.peak + ways @ np.linalg.solve(slopes.T @ ways, by))

    def term_gains(self) -> Array:
        """Each term's evidence: how far its posterior density at 0 is below its prior's."""
        covariance, gains = np.linalg.inv(self.information), []
        for places in self.form.split(np.arange(len(self.peak), dtype=float))[4:]:
            own = places.ravel().astype(int)
            block, values = covariance[np.ix_(own, own)], self.peak[own]
            volume = np.linalg.slogdet(block @ self.form.precision[np.ix_(own, own)])[1]
            gains.append((values @ np.linalg.solve(block, values) + volume) / 2)
        return np.array(gains)

    def draw(self, rng: np.random.Generator, parameters: Array | None = None) -> Mixture:
        """A law from the posterior. Its `parameters` may have been drawn already, with a map."""
        if parameters is None:
            parameters = self.peak + deviations(self.information, 1, rng)[0]
        law = self.form.law(parameters)
        if law.correlation is None:
            return law
        from scipy.stats import wishart  # SciPy's statistics are slow to import

        products = wishart.rvs(self.count, law.correlation, random_state=rng)
        sds = np.sqrt(products.diagonal())
        return replace(law, correlation=products / np.outer(sds, sds))


def deviations(information: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows from N(0, information⁻¹)."""
    root = np.linalg.cholesky(information).T
    return np.linalg.solve(root, rng.standard_normal((len(root), count))).T


def _climb(best: Likelihood) -> tuple[Likelihood, Array]:
    """By BFGS, to the peak and the rows' scores there. Scores also give the first curvature."""
    prior, scores = best.form.precision, best.scores()
    # An exact column's scores are all near zero, and so hide its curvature.
    exact = np.tile(best.form.unit <= NOISE_FREE, 1 + best.form.components) * len(best.residuals)
    hidden = np.diag(np.pad(exact, (0, len(prior) - len(exact))))
    inverse = np.linalg.inv(scores @ scores.T + prior + hidden)
    gradient = scores.sum(axis=1) - prior @ best.parameters
    for _ in range(MOST_STEPS):
        last, best = best, _line_search(best, inverse @ gradient, gradient)
        scores, before = best.scores(), gradient
        if best.log_posterior < last.log_posterior + CONVERGED:
            break
        gradient = scores.sum(axis=1) - prior @ best.parameters
        step, change = best.parameters - last.parameters, before - gradient
        if (curvature := step @ change) > 0:
            pulled = inverse @ change
            lean = step * (1 + change @ pulled / curvature) / 2 - pulled
            inverse += (np.outer(lean, step) + np.outer(step, lean)) / curvature
    return best, scores


def fit_noise(form: Form, start: Array, residuals: Residuals) -> NoiseFit:
    """A mixture's spread can follow its narrow peak alone, and so scale rare leaps to a size that
    was never seen. The likelihood barely feels that, so such a spread is held back."""
    best, scores = _climb(Likelihood(form, start, residuals))
    for _ in range(MOST_FIRMINGS * (form.components > 1)):
        wild = np.flatnonzero(best.overstated > OVERSTATED).tolist()
        if not any(term.state in wild for term in form.terms):
            break
        terms = (
            replace(t, precision=t.precision * FIRMER ** (t.state in wild)) for t in form.terms
        )
        form = replace(form, terms=tuple(terms))
        best, scores = _climb(Likelihood(form, best.parameters, residuals))
    information = scores @ scores.T + form.precision
    volume = np.linalg.slogdet(information)[1] - np.linalg.slogdet(form.precision)[1]
    evidence = best.log_posterior - volume / 2
    if form.correlation is not None:
        # Each correlation is uniform at first, and known to about 1 / √m afterwards.
        pairs = len(form.unit) * (len(form.unit) - 1) / 2
        evidence -= pairs * np.log(2 * len(residuals) / np.pi) / 2
    cost = best.by_row.sum() - evidence
    return NoiseFit(form, best.parameters, information, evidence, cost, len(residuals))


def _line_search(start: Likelihood, step: Array, gradient: Array) -> Likelihood:
    """The full step, or the top of the parabola through it where that is far from it."""

    def at(length: float) -> Likelihood:
        return Likelihood(start.form, start.parameters + length * step, start.residuals)

    # Every parameter is a log or of order 1, so a longer step could overflow.
    longest = 2 / max(np.abs(step).max(), 1e-12)
    best, length, slope = start, min(1.0, longest), gradient @ step
    for _ in range(5):
        trial = at(length)
        gain = trial.log_posterior - start.log_posterior
        if trial.log_posterior > best.log_posterior:
            best = trial
        elif best is not start:
            break
        top = slope * length / max(2 * (slope * length - gain), slope * length / 4, 1e-300)
        if best is trial and (1 / NEAR_TOP < top < NEAR_TOP or length == longest):
            break
        length = min(length * max(top, 0.1), longest)
    return best
