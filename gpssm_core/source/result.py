"""The Bayes source, and what can be asked of it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from gpssm_core.arrays import Array
from gpssm_core.checks import whole_number
from gpssm_core.gp.conditioning import noise_floor
from gpssm_core.source.inputs import MAX_ORDER, Curve, number, on_grid
from gpssm_core.source.losses import Loss, read_loss
from gpssm_core.source.posterior import Solution, blocks, cross_covariance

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
class SourceResult:
    """The posterior of Q = L y at each place in `u`, and the decision that `loss` leads to.

    `prior_share` is the share of the prior variance that is left, averaged over `u`. `fitted`
    names the hyperparameters that were fitted.
    """

    u: Array
    coefficients: Array
    mean: Array
    variance: Array
    loss: Loss
    solution: Solution
    noise_sd: float
    fitted: tuple[str, ...]
    prior_share: float
    mostly_prior: bool
    verdict: str
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def sd(self) -> Array:
        return np.sqrt(self.variance)

    @property
    def source(self) -> Array:
        """Q*, the decision of least expected loss."""
        return self.mean + self.loss.shift(self.sd)

    @property
    def risk(self) -> float:
        """The expected loss of Q*, summed over `u`."""
        return float(self.loss.risk(self.sd).sum())

    @property
    def order(self) -> int:
        return len(self.coefficients) - 1

    @property
    def lengthscale(self) -> float:
        return self.solution.kernel.lengthscale.item()

    @property
    def signal_sd(self) -> float:
        return self.solution.kernel.signal_sd

    @property
    def log_marginal_likelihood(self) -> float:
        return self.solution.conditioned.log_marginal_likelihood

    def band(self, level: float = 0.95) -> tuple[Array, Array]:
        """The credible band of Q, place by place."""
        half = ndtri(0.5 + number("level", level, 0, 1 - 1e-12) / 2) * self.sd
        return self.mean - half, self.mean + half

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
            regret = float(self.loss.regret(values - self.source, self.sd).sum())
        coverage = float(np.mean((lower <= values) & (values <= upper)))
        return CandidateScore(values, self.risk + regret, regret, coverage)

    def draws(self, count: int = 1, seed: int = 0) -> tuple[Array, Array]:
        """Paired draws of y and its derivatives, (count, orders, len(u)), and of their sources."""
        derivatives = self.solution.draws(self.u, max(self.order, 1), count, seed)
        return derivatives, (derivatives[:, : self.order + 1] * self.coefficients).sum(axis=1)

    def next_observation(self, order: int = 0, noise_sd: float | None = None) -> NextObservation:
        """Where observing that derivative would lower the risk most, whatever is then seen.

        By default the observation is as noisy as the conditions on that derivative typically are.
        """
        order, seen = whole_number("order", order, 0, MAX_ORDER), self.solution.conditions
        if noise_sd is None:
            alike = seen.noise_sd[seen.orders == order]
            noise_sd = float(np.median(alike)) if alike.size else 0.0
        noise_sd = number("noise_sd", noise_sd, 0)
        places = np.unique(self.u)
        if len(places) > _PLACES_TRIED:
            places = places[np.linspace(0, len(places) - 1, _PLACES_TRIED).astype(int)]
        risks = self._risks_after(places, order, noise_sd)
        best = risks.argmin()
        return NextObservation(float(places[best]), float(risks[best]), noise_sd, places, risks)

    def _risks_after(self, places: Array, order: int, noise_sd: float) -> Array:
        solution, kernel = self.solution, self.solution.kernel
        seen, known = solution.conditions, solution.conditioned
        cross, prior = (
            cross_covariance(kernel, places, order, seen),
            kernel.derivative(0, 0, order, order),
        )
        noise = max(noise_sd**2, noise_floor(len(seen) + 1) * float(prior))
        spread = known.variance(cross, prior) + noise
        whitened, risks = known.whiten(cross), np.zeros(len(places))
        for rows in blocks(len(self.u), len(places) + len(seen), "Placing the next observation"):
            u, coefficients = self.u[rows], self.coefficients[:, rows]
            covariance = -known.whiten(solution.cross(u, coefficients)) @ whitened.T
            for j, row in enumerate(coefficients):
                covariance += row[:, None] * kernel.derivative(u[:, None], places, j, order)
            left = np.maximum(self.variance[rows, None] - covariance**2 / spread, 0)
            risks += self.loss.risk(np.sqrt(left)).sum(axis=0)
        return risks
