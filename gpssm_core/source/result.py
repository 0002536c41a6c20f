"""The Bayes source, and what can be asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import whole_number
from gpssm_core.findings import Finding, sentences
from gpssm_core.gp.conditioning import noise_floor
from gpssm_core.gp.posterior import blocks
from gpssm_core.progress import checkpoint
from gpssm_core.shown import Shown
from gpssm_core.source.diagnosis import MOSTLY
from gpssm_core.source.inputs import MAX_ORDER, Conditions, Curve, number, on_grid
from gpssm_core.source.losses import Loss, read_loss
from gpssm_core.source.marginals import Marginals
from gpssm_core.source.posterior import Solution
from gpssm_core.source.priors import Probe

_PLACES_TRIED = 400


@dataclass(frozen=True, eq=False)
class CandidateScore:
    """A user's own Q. `coverage` is the share of places where it is inside the 95% band."""

    values: Array
    expected_loss: float
    regret: float
    coverage: float


@dataclass(frozen=True, eq=False)
class NextObservation:
    """One more observation at `places[i]` would leave the Bayes risk at `risks[i]`."""

    location: float
    risk: float
    noise_sd: float
    places: Array
    risks: Array


@dataclass(frozen=True, eq=False)
class SourceResult(Shown):
    """The posterior of Q = L y at each place in `u`, and the decision that `loss` leads to.

    `prior_share` is the share of the prior variance that is left, averaged over `u`. `fitted`
    names the hyperparameters that were averaged over: their fields hold typical values, and
    `priors` holds the weight of each family of priors. The first finding is the summary.
    """

    u: Array
    coefficients: Array
    conditions: Conditions
    marginals: Marginals
    loss: Loss
    solution: Solution
    lengthscale: float
    signal_sd: float
    noise_sd: float
    fitted: tuple[str, ...]
    priors: Mapping[str, float]
    log_marginal_likelihood: float
    prior_share: float
    findings: tuple[Finding, ...]

    @property
    def summary(self) -> str:
        return str(self.findings[0])

    verdict = summary

    @property
    def warnings(self) -> tuple[str, ...]:
        return sentences(one for one in self.findings[1:] if one.severity == "warning")

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(one for one in self.findings[1:] if one.severity != "warning")

    @property
    def mostly_prior(self) -> bool:
        return self.prior_share > MOSTLY

    @property
    def mean(self) -> Array:
        return self.marginals.mean

    @property
    def variance(self) -> Array:
        return self.marginals.variance

    @property
    def sd(self) -> Array:
        return np.sqrt(self.variance)

    @cached_property
    def source(self) -> Array:
        """Q*, the decision of least expected loss."""
        return self.loss.decision(self.marginals)

    @property
    def risk(self) -> float:
        """The expected loss of Q*, summed over `u`."""
        return float(self._risks.sum())

    @cached_property
    def _risks(self) -> Array:
        return self.loss.expected(self.source, self.marginals)

    @property
    def order(self) -> int:
        return len(self.coefficients) - 1

    def band(self, level: float = 0.95) -> tuple[Array, Array]:
        """The central credible band of Q, place by place."""
        return self.marginals.band(number("level", level, 0, 1 - 1e-12))

    def with_loss(
        self, loss: str, quantile: float | None = None, asymmetry: float | None = None
    ) -> "SourceResult":
        """The same posterior, decided by another loss. None keeps a setting as it is."""
        quantile = self.loss.quantile if quantile is None else quantile
        asymmetry = self.loss.asymmetry if asymmetry is None else asymmetry
        return replace(self, loss=read_loss(loss, quantile, asymmetry))

    def score(self, candidate: Curve) -> CandidateScore:
        """The expected loss of deciding `candidate`, and its regret: the excess over the risk."""
        values, (lower, upper) = on_grid("candidate", candidate, self.u), self.band()
        with np.errstate(over="ignore"):
            excess = self.loss.expected(values, self.marginals) - self._risks
        regret = float(np.maximum(excess, 0).sum())
        coverage = float(np.mean((lower <= values) & (values <= upper)))
        return CandidateScore(values, self.risk + regret, regret, coverage)

    @public
    def draws(self, count: int = 1, seed: int = 0) -> tuple[Array, Array]:
        """Paired draws of y and its derivatives, (count, orders, len(u)), and of their sources."""
        derivatives = self.solution.draws(self.u, max(self.order, 1), count, seed)
        return derivatives, (derivatives[:, : self.order + 1] * self.coefficients).sum(axis=1)

    @public
    def next_observation(self, order: int = 0, noise_sd: float | None = None) -> NextObservation:
        """Where observing that derivative would be expected to lower the risk most.

        By default the observation is as noisy as the conditions on that derivative typically are.
        """
        order, seen = whole_number("order", order, 0, MAX_ORDER), self.conditions
        if noise_sd is None:
            alike = seen.sds(self.noise_sd)[seen.orders == order]
            noise_sd = float(np.median(alike)) if alike.size else 0.0
        noise_sd = number("noise_sd", noise_sd, 0)
        places = np.unique(self.u)
        if len(places) > _PLACES_TRIED:
            places = places[np.linspace(0, len(places) - 1, _PLACES_TRIED).astype(int)]
        risks = self._risks_after(places, order, noise_sd)
        best = risks.argmin()
        return NextObservation(float(places[best]), float(risks[best]), noise_sd, places, risks)

    def _risks_after(self, places: Array, order: int, noise_sd: float) -> Array:
        """The variance of Q(u) falls by cov(Q(u), reading)² / var(reading)."""
        solution, reading = self.solution, Probe.derivatives(places, order)
        floor = noise_floor(len(self.conditions) + 1) * solution.prior_variance(reading)
        spread = solution.marginals(reading).variance + np.maximum(noise_sd**2, floor)
        source, risks = Probe(self.u, self.coefficients, True), np.zeros(len(places))
        for rows in blocks(len(self.u), len(places)):
            checkpoint("Placing the next observation", rows.start / len(self.u))
            drop = solution.covariance(source.part(rows), reading) ** 2 / spread
            before = np.maximum(self.variance[rows, None], np.finfo(float).tiny)
            risks += self._risks[rows] @ np.maximum(1 - drop / before, 0) ** (self.loss.power / 2)
        return risks
