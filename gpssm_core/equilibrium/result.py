"""The one result of every equilibrium solver."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.dynamics import Dynamics, StateSpace
from gpssm_core.dynamics.simulation import sample_step
from gpssm_core.equilibrium.assessment import Assessment, Deferred, Fault
from gpssm_core.equilibrium.distribution import Distribution
from gpssm_core.equilibrium.headline import headline
from gpssm_core.equilibrium.readings import through_sensor
from gpssm_core.equilibrium.solution import Solution
from gpssm_core.equilibrium.spectrum import SMALLEST_PLAIN_GAP, crossing_gap, plain_gap
from gpssm_core.equilibrium.wells import Well
from gpssm_core.findings import Finding, find, sentences
from gpssm_core.findings import equilibrium as say
from gpssm_core.findings.learning import log_grows, log_trends
from gpssm_core.findings.sensor import in_doubt
from gpssm_core.shown import Shown

MOST_SAMPLES = 10_000_000
# Crossings slower than this are the slowest thing that the chain does.
_SLOW_CROSSINGS = 1e-4
_CORRELATION_SAMPLES = 50_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Equilibrium(Distribution, Shown):
    """Where the chain settles, and how far that answer can be trusted.

    If `exists` is false, the density is the quasi-stationary one, and lasts `lifetime` steps on
    average. If there is not even that, `has_density` is false and the moments are NaN.
    """

    exists: bool
    method: Literal["grid", "paper", "simulation", "none"]
    assessment: Assessment | Deferred
    interval: Array
    noise: bool = True
    q: tuple[int, ...] | None = None
    lost_mass: float = 0.0
    lifetime: float | None = None
    residual: float | None = None
    # Of a simulation: independent runs, and standard errors.
    runs: int = 0
    mean_error: Array | None = None
    cov_error: Array | None = None
    estimated_gap: float | None = None
    # Whether the data back the answer only where they reach.
    learned: bool = False
    # Of the model's sensors, on each column's scale, and what the model has to say.
    sensor_sd: Array | None = None
    model_findings: tuple[Finding, ...] = ()
    # What was solved, for figures that draw the map and the data beside the density.
    model: Any = None
    # What the lazy parts need.
    solution: Solution | None = None
    lagged_dynamics: Dynamics | None = None
    solved: "Equilibrium | None" = None

    def __repr__(self) -> str:
        return f"Equilibrium({self.method}: {' '.join((self.summary, *self.notes))})"

    @property
    def coordinates(self) -> "Equilibrium":
        """The same in model coordinates, with every lag."""
        return self.solved or self

    @cached_property
    def readings(self) -> "Equilibrium":
        """The same for what the sensors show. With no sensor noise, it is this one."""
        if self.sensor_sd is None or not self.sensor_sd.any() or not self.has_density:
            return self
        whole = self.coordinates
        sd = np.pad(self.sensor_sd, (0, whole.n_states - len(self.sensor_sd)))
        density, cov = through_sensor(whole.density, sd), whole.cov + np.diag(sd**2)
        # No map takes one reading to the next.
        gone: dict[str, Any] = dict.fromkeys(("sensor_sd", "lagged_dynamics", "model"))
        shown = replace(whole, density=density, cov=cov, **gone)
        return shown.in_units(self.space, self.noise)

    def in_units(self, space: StateSpace, noise: bool) -> "Equilibrium":
        """A solver's result, as the user of `space` gets it."""
        solved = replace(self, noise=noise)
        if space.plain:
            return solved
        mean, cov = self._moments_in(space)
        stretch, m = np.sqrt(cov.diagonal()), space.measured
        with np.errstate(invalid="ignore", divide="ignore"):
            stretch /= self.sd[:m]
        wells = [Well(space.shown(w.peak), space.shown(w.centre), w.weight) for w in self.wells]
        errors = {}
        if self.mean_error is not None and self.cov_error is not None:
            errors["mean_error"] = self.mean_error[:m] * stretch
            errors["cov_error"] = self.cov_error[:m, :m] * np.outer(stretch, stretch)
        interval = space.shown(self.interval.T).T
        shown = {"mean": mean, "cov": cov, "wells": tuple(wells), "interval": interval} | errors
        return replace(solved, space=space, solved=solved, **shown)  # type: ignore[arg-type]

    def _moments_in(self, space: StateSpace) -> tuple[Array, Array]:
        """Quantiles carry over a scale, but moments have to be integrated afresh."""
        m = space.measured
        mean, cov = self.mean[:m].copy(), self.cov[:m, :m].copy()
        if space.linear or not self.has_density:
            return mean, cov
        sd = self.sd[:m]
        for i in (i for i in range(m) if space.scales[i].name != "linear"):
            z, density = self.marginal(i)
            x, weights = space.scales[i].to_data(z), density * np.gradient(z)
            mean[i] = np.average(x, weights=weights)
            sd[i] = np.sqrt(np.average((x - mean[i]) ** 2, weights=weights))
        if m == 1:
            return mean, np.outer(sd, sd)
        states = space.shown(self.density.sample(_CORRELATION_SAMPLES, np.random.default_rng(0)))
        with np.errstate(all="ignore"):
            return mean, np.outer(sd, sd) * np.corrcoef(states.T)

    @property
    def _assessed(self) -> Assessment["Equilibrium"]:
        return self.assessment.outcome if isinstance(self.assessment, Deferred) else self.assessment

    @property
    def converged(self) -> bool:
        """Whether the answer is confirmed on the whole space."""
        return self._assessed.converged

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Anything that qualifies the answer."""
        return self._assessed.findings

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.findings)

    @property
    def fault(self) -> Fault:
        return self._assessed.fault

    @property
    def error(self) -> float | None:
        """A chosen grid's distance from the converged answer. None if that was not needed."""
        return self._assessed.error

    @cached_property
    def reference(self) -> "Equilibrium | None":
        """The converged answer, if a chosen grid missed it."""
        found = self._assessed.reference
        return found and self._of_same_model(found).in_units(self.space, self.noise)

    def _of_same_model(self, other: "Equilibrium") -> "Equilibrium":
        shared = "learned", "sensor_sd", "model_findings", "model"
        return replace(other, **{name: getattr(self, name) for name in shared})

    @property
    def suggested_interval(self) -> Array | None:
        box = self._assessed.suggested_interval
        return None if box is None else self.space.shown(box.T).T

    @property
    def suggested_q(self) -> int | None:
        return self._assessed.suggested_q

    def without_model(self) -> "Equilibrium":
        """For a cache that holds the model already, which can be far larger than this."""
        return replace(self, model=None, solved=self.solved and self.solved.without_model())

    def with_finding(self, finding: Finding) -> "Equilibrium":
        return replace(self, assessment=Assessment(self.converged, (*self.findings, finding)))

    def headline(self, state: int = 0, limit: float | None = None) -> Finding:
        """The answer for one state: its usual range, or how often it is beyond `limit`."""
        if not self.has_density:
            return say.drifts_away(find(self.findings, log_trends, log_grows))
        state = whole_number("state", state, 0, self.n_states - 1)
        if self.learned and self.exists and (outside := self.mass_outside_region) > 1 - outside:
            return say.rests_outside_data(self.space.names[state], outside)
        lifetime = None if self.exists else self.lifetime or np.inf
        answer = headline(self, self.coordinates, lifetime, state, limit)
        return in_doubt(answer, self.model_findings)

    @property
    def summary(self) -> str:
        """The answer in one sentence."""
        return str(self.headline())

    def probability_error(
        self, lower: ArrayLike | None = None, upper: ArrayLike | None = None
    ) -> float | None:
        """The standard error of `probability`, if it was simulated."""
        if not self.runs:
            return None
        by_run = self.runs * self._shares(lower, upper).reshape(-1, self.runs).sum(axis=0)
        return float(by_run.std(ddof=1) / np.sqrt(self.runs))

    @public
    def sample(self, size: int, seed: int = 0) -> Array:
        """(size, n) independent states, by inverse transform."""
        size, rng = whole_number("size", size, 1, MOST_SAMPLES), random_generator(seed)
        if not self.has_density:
            raise InputError("The model has no equilibrium to sample. Check `exists` first.")
        states = self.density.sample(size, rng)
        if self.lagged_dynamics is not None:
            # Lagged states were drawn on the nodes. Real steps replace them with continuous values.
            for _ in self.space.lags:
                states = sample_step(self.lagged_dynamics, states, rng)
        return self.space.shown(states)

    @cached_property
    @public
    def spectral_gap(self) -> float | None:
        """One minus the modulus of the second eigenvalue. None if it could not be computed."""
        solution = self.solution
        if solution is None or not self.weights_determined:
            return self.estimated_gap if self.converged and self.weights_determined else None
        if solution.crossing_gap is not None and solution.crossing_gap < _SLOW_CROSSINGS:
            return solution.crossing_gap
        gap = plain_gap(solution.chain, solution.mass)
        if gap is None or gap > SMALLEST_PLAIN_GAP:
            return gap
        if len(self.wells) > 1 and self.space.n_states == 1:
            return crossing_gap(solution.chain.matrix(), solution.mass)
        return 0.0

    @property
    def mixing_time(self) -> float | None:
        """Steps in which the slowest disturbance shrinks to 1%. Infinite for a periodic chain."""
        gap = self.spectral_gap
        if gap is None:
            return None
        return max(1.0, np.log(0.01) / np.log1p(-min(gap, 0.999))) if gap > 0 else np.inf
