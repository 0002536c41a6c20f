"""Which noise law the residuals call for. Each departure from a Gaussian needs evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.dynamics.mixture import KNOT_LEVELS, Index, Ramps
from gpssm_core.estimation.noise_fit import (
    NOISE_FREE,
    Form,
    Likelihood,
    NoiseFit,
    Residuals,
    Term,
    fit_noise,
)
from gpssm_core.estimation.regression import LEAST_VARIANCE, STRONG
from gpssm_core.progress import checkpoint

MOST_COMPONENTS = 4
# Fewer rows than this for each component cannot show a shape.
ROWS_PER_COMPONENT = 12
# A prior sd that no count of rows can overcome.
HELD_SD = 1e-5
# The least eigenvalue of a correlation matrix, so that columns tied by a formula have a density.
LEAST_EIGENVALUE = 1e-3
# Prior sds of each ramp's own coefficient, and of one that all share: a steady rise or fall.
RAMP_SDS = ((0.02, 0.08), (0.08, 0.12), (0.2, 0.15))
# Logits range more widely than log sds do.
GATE_SCALE = 3.0
# Where a further component starts: the sds of a component and its wider copy, the copy's weight,
# and the distance in sds from a component to each of its halves.
WIDER_SDS, WIDER_WEIGHT, CUT = (0.75, 1.8), 0.15, 0.8
# Below this statistic, as three in four Gaussian samples are, no mixture is worth fitting.
PLAINLY_GAUSSIAN = 2.5

# The departures from one Gaussian. `noise` names some of them, or is "auto" or "gaussian".
DEPARTURES = ("uneven", "mixture", "correlated")


def departures(noise: object) -> tuple[str, ...]:
    """Those that `noise` allows."""
    if noise in ("auto", "gaussian"):
        return DEPARTURES * (noise == "auto")
    words = tuple(word.strip() for word in str(noise).split(","))
    if not set(words) <= set(DEPARTURES):
        raise InputError(
            f"noise is {noise!r}. Give 'auto', 'gaussian', or any of {', '.join(DEPARTURES)}, "
            "with commas between."
        )
    return words


def jarque_bera(z: Array) -> Array:
    """The statistic of each standardised column, over its count of rows."""
    return (z**3).mean(axis=0) ** 2 / 6 + ((z**4).mean(axis=0) - 3) ** 2 / 24


def plain_noise(residuals: Residuals) -> NoiseFit:
    """One Gaussian, whose log sd is known to within 1 / √(2m)."""
    n, count = residuals.values.shape
    variance = (residuals.values**2).mean(axis=1)
    form = Form(np.sqrt(np.maximum(variance, LEAST_VARIANCE)))
    peak = np.zeros(len(form.precision))
    information = np.diag(np.r_[np.repeat([count, 2 * count], n), 0]) + form.precision
    volume = np.log(information.diagonal() / form.precision.diagonal()).sum()
    evidence = Likelihood(form, peak, residuals).log_posterior - volume / 2
    return NoiseFit(form, peak, information, evidence, volume / 2, count)


def refit_noise(fit: NoiseFit, residuals: Residuals) -> NoiseFit:
    """The same form on new residuals."""
    form = fit.form
    if form.correlation is not None:
        form = replace(form, correlation=_definite(fit.on(residuals).correlation()))
    if form.even:
        plain = plain_noise(residuals)
        if form.correlation is None:
            return plain
        return fit_noise(replace(form, unit=plain.form.unit), plain.peak, residuals)
    return fit_noise(form, fit.peak, residuals)


def about_zero(fit: NoiseFit, residuals: Residuals) -> NoiseFit:
    """With the residuals' centre held at zero, which is where a model puts the law's mean.

    A free centre helps the maps to move. Dropped without a refit, it would shift every peak.
    """
    if not fit.form.skewed:
        return fit
    start = fit.peak.copy()
    start[: len(fit.form.unit)] = 0
    return fit_noise(replace(fit.form, bias_sd=HELD_SD), start, residuals)


class NoiseChoice:
    """Forward selection. `gains` has the evidence, in nats, for each kind of departure tried."""

    def __init__(self, residuals: Residuals, indices: Sequence[Index], noise: str = "auto") -> None:
        self.residuals, self.fit = residuals, plain_noise(residuals)
        self.gains: dict[str, float] = {}
        self.noisy = np.flatnonzero(self.fit.form.unit > NOISE_FREE)
        enough = len(residuals) >= ROWS_PER_COMPONENT and len(self.noisy)
        self.allowed = departures(noise) if enough else ()
        # Those that the user asks for, which need no evidence.
        self.fixed = noise != "auto"
        self.owed = set(self.allowed if self.fixed else ())
        self.ramps = [Ramps.over(index, residuals.Z) for index in indices if self.allowed]

    def choose(self) -> "NoiseChoice":
        self._correlate()
        self._vary_spread()
        if "mixture" in self.allowed and len(self.noisy) == len(self.fit.form.unit):
            while self._add_component():
                self._vary_spread()
                self._vary_weights()
            self._drop_idle_terms()
        return self

    def spread_alone(self) -> NoiseFit:
        self._vary_spread()
        return self.fit

    def follow(self, other: NoiseFit, gains: dict[str, float]) -> "NoiseChoice":
        """Start from the law of a similar model, whose features may be more or fewer."""
        if other.form.even or not self.allowed:
            return self.choose()
        own = {(ramps.index.kind, ramps.index.column): ramps for ramps in self.ramps}
        parts, terms = other.form.split(other.peak), {}
        for term, values in zip(other.form.terms, parts[4:], strict=True):
            index = term.ramps.index
            ramps = own.get((index.kind, index.column), own["level", index.column])
            terms[ramps, term.state] = replace(term, ramps=ramps), values
        form = replace(other.form, terms=tuple(term for term, _ in terms.values()))
        start = np.concatenate([*parts[:4], *(values for _, values in terms.values())], None)
        self.fit, self.gains = fit_noise(form, start, self.residuals), dict(gains)
        self.owed.clear()
        self._vary_spread()
        self._drop_idle_terms()
        return self

    def _take(self, kind: str, rival: NoiseFit) -> bool:
        checkpoint("Fitting the noise")
        gain, before = rival.evidence - self.fit.evidence, self.gains.get(kind, -np.inf)
        if gain <= STRONG and kind not in self.owed:
            self.gains[kind] = max(before, gain)
            return False
        self.fit, self.gains[kind] = rival, gain + (before if before > STRONG else 0)
        self.owed.discard(kind)
        return True

    def _correlate(self) -> None:
        if "correlated" in self.allowed and len(self.noisy) > 1:
            form = replace(self.fit.form, correlation=np.eye(len(self.fit.form.unit)))
            self._take("correlated", refit_noise(replace(self.fit, form=form), self.residuals))

    def _vary_spread(self) -> None:
        while "uneven" in self.allowed:
            scores = self.fit.on(self.residuals).by_log_spread
            found = [self._best_term(scores[[state]], state) for state in self.noisy.tolist()]
            if not self._add_terms("uneven", found):
                break

    def _vary_weights(self) -> None:
        while self._add_terms(
            "weights", [self._best_term(self.fit.on(self.residuals).by_logit, None)]
        ):
            pass

    def _add_terms(self, kind: str, found: list[tuple[float, Term | None]]) -> bool:
        terms = [term for gain, term in found if term and (gain > STRONG / 2 or kind in self.owed)]
        if not terms:
            return False
        form = replace(self.fit.form, terms=(*self.fit.form.terms, *terms))
        start = np.pad(self.fit.peak, (0, len(form.precision) - len(self.fit.peak)))
        return self._take(kind, fit_noise(form, start, self.residuals))

    def _best_term(self, scores: Array, state: int | None) -> tuple[float, Term | None]:
        """The most promising index by a score test, and about how many nats it would gain."""
        best: tuple[float, Term | None] = (-np.inf, None)
        used = {term.ramps for term in self.fit.form.terms if term.state == state}
        for ramps in self.ramps:
            private = ramps.index.kind != "level" and state not in (None, ramps.index.column)
            if ramps in used or private:
                continue
            each = scores[:, None] * self.residuals.ramps(ramps)
            each = each.reshape(-1, scores.shape[1])
            gradient, information = each.sum(axis=1), each @ each.T
            for own, shared in np.multiply(RAMP_SDS, GATE_SCALE if state is None else 1):
                precision = np.linalg.inv(own**2 * np.eye(len(KNOT_LEVELS)) + shared**2)
                prior = np.kron(np.eye(len(scores)), precision)
                volume = np.linalg.slogdet(information + prior)[1] - np.linalg.slogdet(prior)[1]
                gain = (gradient @ np.linalg.solve(information + prior, gradient) - volume) / 2
                if gain > best[0]:
                    best = gain, Term(ramps, state, precision)
        return best

    def _add_component(self) -> bool:
        count = self.fit.form.components + 1
        if count > min(MOST_COMPONENTS, len(self.residuals) // ROWS_PER_COMPONENT):
            return False
        if count == 2 and "mixture" not in self.owed and self._looks_gaussian():
            return False
        fits = [self._converged(form, start) for form, start in self._splits()]
        best = max(fits, key=lambda fit: fit.evidence)
        if not best.form.skewed:
            skewed = self._converged(*_skewed(best))
            best = max(best, skewed, key=lambda fit: fit.evidence - fit.form.skewed * STRONG / 2)
        # The same law has one peak for each order of its components.
        rival = replace(best, evidence=best.evidence + np.log(count))
        taken = self._take("mixture", rival)
        self.fit = best if taken else self.fit
        return taken

    def _looks_gaussian(self) -> bool:
        """By Jarque and Bera's statistic, of each state's shocks alone and given the others'."""
        likelihood = self.fit.on(self.residuals)
        z = np.vstack([likelihood.scaled[0], likelihood.whitened[0]]).T
        return bool(len(z) * jarque_bera((z - z.mean(0)) / z.std(0)).max() < PLAINLY_GAUSSIAN)

    def _converged(self, form: Form, start: Array) -> NoiseFit:
        fit = fit_noise(form, start, self.residuals)
        return fit if form.correlation is None else refit_noise(fit, self.residuals)

    def _splits(self) -> Iterator[tuple[Form, Array]]:
        """With one component more: a wider copy of the widest, or the heaviest cut in two."""
        form, parameters = _skewed(self.fit)
        bias, logs, logits, means, *coefficients = form.split(parameters)
        for cut in (False, True):
            parent = logits.argmax() if cut else logs.sum(axis=1).argmax()
            rows, pair = np.r_[: len(logs), parent], np.array([parent, -1])
            new_logs, new_logits, new_means = logs[rows], logits[rows], means[rows]
            new = replace(form, components=len(rows), skewed=cut or self.fit.form.skewed)
            if cut:
                shift, left = self._cut(int(parent))
                sds = np.sqrt(left.diagonal())
                new_means[pair] += np.outer([-1, 1], shift * np.exp(logs[parent]))
                new_logs[pair] += np.log(sds)
                new_logits[pair] -= np.log(2)
                if form.correlation is not None and len(logs) == 1:
                    new = replace(new, correlation=left / np.outer(sds, sds))
            else:
                new_logs[pair] += np.log(WIDER_SDS)[:, None]
                new_logits[-1] += np.log(WIDER_WEIGHT)
            terms = [
                values[rows] if term.state is None else values
                for term, values in zip(form.terms, coefficients, strict=True)
            ]
            parts = [bias, new_logs, new_logits, *[new_means] * new.skewed, *terms]
            yield new, np.concatenate(parts, None)

    def _cut(self, component: int) -> tuple[Array, Array]:
        """Half the distance between a component's halves, and the covariance left in each.

        It is cut across the state that looks most two-peaked: kurtosis less squared skewness.
        """
        likelihood, correlation = self.fit.on(self.residuals), self.fit.form.correlation
        shocks, weights = likelihood.scaled[component], likelihood.shares[component, 0]
        second, third, fourth = (
            shocks**k @ weights / weights.sum() + LEAST_VARIANCE for k in (2, 3, 4)
        )
        state = np.argmin(fourth / second**2 - (third / second) ** 2 / second)
        correlation = np.eye(len(shocks)) if correlation is None else correlation
        shift = CUT * correlation[state]
        return shift, correlation - np.outer(shift, shift)

    def _drop_idle_terms(self) -> None:
        """A mixture, or a better map, may explain what first looked like an uneven spread."""
        while self.fit.form.terms and not self.fixed:
            form, parts = self.fit.form, self.fit.form.split(self.fit.peak)
            gains = self.fit.term_gains()
            if gains.min() > STRONG / 2:
                break
            idle = int(gains.argmin())
            fewer = replace(form, terms=form.terms[:idle] + form.terms[idle + 1 :])
            del parts[4 + idle]
            self.fit = fit_noise(fewer, np.concatenate(parts, None), self.residuals)


def _skewed(fit: NoiseFit) -> tuple[Form, Array]:
    """The same law, with its components' means free."""
    if fit.form.skewed:
        return fit.form, fit.peak
    parts = fit.form.split(fit.peak)
    parts[3] = np.zeros(parts[1].shape)
    return replace(fit.form, skewed=True), np.concatenate(parts, None)


def _definite(correlation: Array) -> Array:
    lack = max(LEAST_EIGENVALUE - np.linalg.eigvalsh(correlation)[0], 0.0)
    return (correlation + lack * np.eye(len(correlation))) / (1 + lack)
