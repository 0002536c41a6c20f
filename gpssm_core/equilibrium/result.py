"""The one result of every equilibrium solver."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, finite_array, random_generator, state_rows, whole_number
from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.assessment import Assessed, Assessment
from gpssm_core.equilibrium.density import Mixture
from gpssm_core.equilibrium.scouts import original
from gpssm_core.equilibrium.solution import Solution
from gpssm_core.equilibrium.spectrum import SMALLEST_PLAIN_GAP, crossing_gap, plain_gap
from gpssm_core.equilibrium.wells import Well
from gpssm_core.equilibrium.wording import list_text, state_text
from gpssm_core.simulation import sample_step

MOST_SAMPLES = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium(Assessed):
    """Where the chain settles, and how far that answer can be trusted.

    If `exists` is false, the density is the quasi-stationary one, and lasts `lifetime` steps on
    average. If there is not even that, `has_density` is false and the moments are NaN.
    """

    exists: bool
    method: Literal["grid", "paper", "simulation", "none"]
    mean: Array
    cov: Array
    interval: Array
    density: Mixture
    noise: bool
    region: Array
    shifts: Mapping[int, int] = field(default_factory=dict)
    q: tuple[int, ...] | None = None
    wells: tuple[Well, ...] = ()
    lost_mass: float = 0.0
    lifetime: float | None = None
    residual: float | None = None
    # Of a simulation: independent runs, and standard errors.
    runs: int = 0
    mean_error: Array | None = None
    cov_error: Array | None = None
    # What the lazy parts need.
    solution: Solution | None = None
    lagged_dynamics: Dynamics | None = None

    def __repr__(self) -> str:
        return f"Equilibrium({self.method}: {' '.join((self.summary, *self.notes))})"

    def with_note(self, note: str) -> "Equilibrium":
        return replace(self, assessment=Assessment(self.converged, (*self.notes, note)))

    @property
    def n_states(self) -> int:
        return len(self.mean)

    @property
    def sd(self) -> Array:
        return np.sqrt(np.diag(self.cov))

    @property
    def has_density(self) -> bool:
        return len(self.density.weights) > 0

    @property
    def weights_determined(self) -> bool:
        """If not, the density gives the wells equal shares, only so that each can be seen."""
        return all(well.weight is not None for well in self.wells)

    @property
    def summary(self) -> str:
        """The answer in one sentence."""
        if not self.has_density:
            return "No equilibrium: the state drifts away without bound."
        where = self._whereabouts()
        if not self.weights_determined:
            where += "; their weights are undetermined"
        if self.exists:
            return f"Settles {where}."
        return f"No equilibrium: until it escapes, the state stays {where}."

    def _whereabouts(self) -> str:
        def place(x: Array) -> str:
            return state_text(x, self.sd)

        if self.fault in ("q", "both"):
            return f"around {place(self.mean)}, with sd {place(self.sd)}"
        wells = [well for well in self.wells if well.weight is None or well.weight >= 5e-4]
        if len(wells) > 4:
            return f"in {len(wells)} wells"
        if len(wells) > 1:
            places = [place(w.centre) + (f" ({w.weight:.1%})" if w.weight else "") for w in wells]
            return f"in wells around {list_text(places)}"
        if not np.isfinite(self.cov).all():
            return f"around {state_text(*self._median_and_spread())}, with heavy tails"
        at_mean, at_peak = self.pdf([self.mean, wells[0].peak]) if wells else (1, 1)
        if self.converged and at_mean < 0.02 * at_peak:
            if self.n_states > 1:
                return f"on an orbit around {place(self.mean)}, with sd {place(self.sd)}"
            if 1 < len(self.modes) <= 4:
                return f"on a cycle through {list_text([place(x) for x in self.modes])}"
        return f"around {place(self.mean)}, with sd {place(self.sd)}"

    def _median_and_spread(self) -> tuple[Array, Array]:
        low, median, high = self.quantiles([0.16, 0.5, 0.84])
        return median, (high - low) / 2

    def _axis(self, state: int) -> int:
        """In equilibrium a lagged state is distributed like its original, which is smooth."""
        return original(self.shifts, whole_number("state", state, 0, self.n_states - 1))

    def pdf(self, x: ArrayLike) -> Array:
        """The density at k states, shape (k,)."""
        return self.density.pdf(list(range(self.n_states)), state_rows("x", x, self.n_states))

    def _shares(self, lower: ArrayLike | None, upper: ArrayLike | None) -> Array:
        low = _bounds("lower", lower, -np.inf, self.n_states)
        high = _bounds("upper", upper, np.inf, self.n_states)
        if (low > high).any():
            raise InputError(f"lower {low.tolist()} is above upper {high.tolist()}. Swap them.")
        bounded = np.flatnonzero(np.isfinite(low) | np.isfinite(high)).tolist()
        if len(bounded) == 1:
            swap = [bounded[0], self._axis(bounded[0])]
            low[swap], high[swap] = low[swap[::-1]], high[swap[::-1]]
        return self.density.shares(low, high)

    def probability(self, lower: ArrayLike | None = None, upper: ArrayLike | None = None) -> float:
        """The mass of a box. Each side is one number per state, or one for all; inf is allowed."""
        return float(np.clip(self._shares(lower, upper).sum(), 0, 1))

    def probability_error(
        self, lower: ArrayLike | None = None, upper: ArrayLike | None = None
    ) -> float | None:
        """The standard error of `probability`, if it was simulated."""
        if not self.runs:
            return None
        by_run = self.runs * self._shares(lower, upper).reshape(-1, self.runs).sum(axis=0)
        return float(by_run.std(ddof=1) / np.sqrt(self.runs))

    @cached_property
    def mass_outside_region(self) -> float:
        """The share of time spent outside the box of the training inputs."""
        return 1 - self.probability(*self.region.T)

    def quantiles(self, levels: ArrayLike = (0.025, 0.5, 0.975)) -> Array:
        """(len(levels), n): each state's quantiles."""
        wanted = finite_array("levels", levels).ravel()
        if not ((wanted > 0) & (wanted < 1)).all():
            raise InputError(f"levels are {wanted.tolist()}. Give numbers between 0 and 1.")
        if not self.has_density:
            return np.full((len(wanted), self.n_states), np.nan)
        axes = [self._axis(i) for i in range(self.n_states)]
        return np.array([[self.density.quantile(i, level) for i in axes] for level in wanted])

    def cdf(self, x: ArrayLike, state: int = 0) -> Array:
        """The probability that one state is below each value of x."""
        return self.density.cdf(self._axis(state), finite_array("x", x).ravel())

    def marginal(self, state: int = 0, x: ArrayLike | None = None) -> tuple[Array, Array]:
        """(x, density) of one state. By default x covers the mass and resolves every peak."""
        i = self._axis(state)
        if x is not None:
            points = finite_array("x", x).ravel()
        else:
            points = self.density.drawing_points(i, 241) if self.has_density else np.empty(0)
        return points, self.density.pdf([i], points[:, None])

    def joint(self, first: int = 0, second: int = 1, size: int = 161) -> tuple[Array, Array, Array]:
        """(x, y, density) of two states on an even grid; density[j, i] is at (x[i], y[j])."""
        axes = self._axis(first), self._axis(second)
        if first == second:
            raise InputError(f"first and second are both {first}. Give two different states.")
        size = whole_number("size", size, 2, 1000)
        if not self.has_density:
            return np.empty(0), np.empty(0), np.empty((0, 0))
        x, y = (np.linspace(*self.density.span(i), size) for i in axes)
        return x, y, self.density.table(first, second, x, y)

    @cached_property
    def modes(self) -> Array:
        """(k, n): in 1-D every visible peak of the density; above, the top of each well."""
        if self.n_states > 1 or not self.has_density:
            return np.array([well.peak for well in self.wells]).reshape(-1, self.n_states)
        x, density = self.marginal()
        height = np.pad(density, 1)
        tops = (density > height[:-2]) & (density >= height[2:]) & (density > 1e-3 * density.max())
        modes = []
        for top in np.flatnonzero(tops).tolist():
            closer = np.linspace(x[max(top - 1, 0)], x[min(top + 1, len(x) - 1)], 101)
            modes.append(closer[self.pdf(closer).argmax()])
        return np.array(modes)[:, None]

    def sample(self, size: int, seed: int = 0) -> Array:
        """(size, n) independent states, by inverse transform."""
        size, rng = whole_number("size", size, 1, MOST_SAMPLES), random_generator(seed)
        if not self.has_density:
            raise InputError("The model has no equilibrium to sample. Check `exists` first.")
        states = self.density.sample(size, rng)
        if self.lagged_dynamics is not None:
            # Lagged states were drawn on the nodes. Real steps replace them with continuous values.
            for _ in self.shifts:
                states = sample_step(self.lagged_dynamics, states, self.noise, rng)
        return states

    @cached_property
    def spectral_gap(self) -> float | None:
        """One minus the modulus of the second eigenvalue. None if it could not be computed."""
        solution = self.solution
        if solution is None or not self.weights_determined:
            return None
        if solution.crossing_gap is not None and solution.crossing_gap < 1e-4:
            return solution.crossing_gap
        gap = plain_gap(solution.chain, solution.mass)
        if gap is None or gap > SMALLEST_PLAIN_GAP:
            return gap
        if len(self.wells) > 1 and self.n_states == 1:
            return crossing_gap(solution.chain.matrix(), solution.mass)
        return 0.0

    @property
    def mixing_time(self) -> float | None:
        """Steps in which the slowest disturbance shrinks to 1%. Infinite for a periodic chain."""
        gap = self.spectral_gap
        if gap is None:
            return None
        return max(1.0, np.log(0.01) / np.log1p(-min(gap, 0.999))) if gap > 0 else np.inf


def _bounds(name: str, value: ArrayLike | None, default: float, n_states: int) -> Array:
    try:
        bounds = np.full(n_states, default if value is None else value, dtype=float)
    except (TypeError, ValueError):
        bounds = np.full(n_states, np.nan)
    if np.isnan(bounds).any():
        raise InputError(
            f"{name} is {value!r:.60}. Give one number for each of the {n_states} state(s); "
            "inf is allowed."
        )
    return bounds
