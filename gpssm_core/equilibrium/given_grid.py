"""Solving on an interval and q that the caller chose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.capabilities import is_a_log
from gpssm_core.checks import InputError
from gpssm_core.diagnostics.shape import unlike_the_log
from gpssm_core.dynamics import Dynamics
from gpssm_core.dynamics.boxes import scattered_starts
from gpssm_core.dynamics.far_field import FarField, far_field
from gpssm_core.equilibrium.automatic import solve_automatically
from gpssm_core.equilibrium.density import weighted_moments
from gpssm_core.equilibrium.iteration import MOST_WORK, normalised
from gpssm_core.equilibrium.lattice import MOST_NODES, aliasing, solve_on_axes
from gpssm_core.equilibrium.line import solve_on_interval
from gpssm_core.equilibrium.paper import MOST_PAPER_NODES, solve_paper
from gpssm_core.equilibrium.report import report
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.solution import Solution, solve_quasi_stationary
from gpssm_core.tolerances import UNSEEN
from gpssm_core.transfer import Axis, Grid, discretise, survey, trapezoid
from gpssm_core.transfer.grid import condensed
from gpssm_core.transfer.resolution import resolving_spacing

MOST_Q = {1: 4000, 2: 1000, 3: 80}
_MOST_DENSE_NODES = 500
_WORTH_CONDENSING, _WORTH_THINNING = 250, 15_000
# Times the q that resolves a step. The trapezoid rule's error is then below 1e-16.
_AMPLE = 1.7
# Thinning pays if it saves this factor in q, and is exact below this leak and this aliasing.
_SAVING, _NO_LEAK, _NO_ALIASING = 1.2, 1e-5, 1e-9


class GridTooLarge(InputError):
    """The grid passes a limit on nodes or on work."""


def largest_q(n_states: int, method: str) -> int:
    if method == "paper":
        return int(MOST_PAPER_NODES ** (1 / n_states) + 1e-9) - 1
    return MOST_Q[n_states]


@dataclass(frozen=True)
class Problem:
    """A model, to be solved on chosen grids and measured against its whole-space answer."""

    dynamics: Dynamics
    seed: int = 0
    # The whole-space answer, if the caller has it already.
    known: Equilibrium | None = None

    @cached_property
    def far(self) -> FarField:
        return far_field(self.dynamics)

    @cached_property
    def reference(self) -> Equilibrium:
        if self.known is not None:
            return self.known.coordinates
        found = solve_automatically(self.dynamics, self.far, self.seed)
        if is_a_log(model := self.dynamics) and found.exists and found.weights_determined:
            logged, expected, sensor_sd = model.Y, found, getattr(model, "sensor_sd", np.zeros(1))
            if sensor_sd.any() and hasattr(model, "data"):
                # Smoothed states spread less than true ones, so readings are set against readings.
                logged, expected = model.data.Y, replace(found, sensor_sd=sensor_sd).readings
            for finding in unlike_the_log(model.space, logged, expected.cdf):
                found = found.with_finding(finding)
        return found

    def solve(self, box: Array, q: int, method: str = "auto") -> Equilibrium:
        """The leading eigenvector on the paper's even grid, or else Algorithm 1's answer."""
        if method == "auto" and len(box) > 1 and (thinned := self._solve_thinned(box, q)):
            return thinned
        axes = [trapezoid(a, b, q) for a, b in box]
        if method == "paper":
            solution = solve_paper(discretise(self.dynamics, Grid.of(axes)))
        elif len(box) == 1 and q > _WORTH_CONDENSING:
            solution = self._solve_condensed(axes[0])
        elif (q + 1) ** len(box) <= _MOST_DENSE_NODES:
            solution = solve_quasi_stationary(discretise(self.dynamics, Grid.of(axes)))
        elif (found := solve_on_axes(self.dynamics, axes)) is not None:
            solution = found
        else:
            raise GridTooLarge(
                f"q is {q}, which on this interval passes the limit of {MOST_NODES:,} nodes in use "
                f"or of {MOST_WORK:,.0f} links between them. Lower q, or leave it automatic."
            )
        # Between the nodes, Nyström's formula is right only if they resolve a step.
        coarse = aliasing(solution) > UNSEEN
        result = self._report(solution, method == "paper" or coarse or solution.lost > 1 - UNSEEN)
        return _with_drawn_moments(result) if coarse else result

    def _solve_thinned(self, box: Array, q: int) -> Equilibrium | None:
        """Once a grid holds the mass and amply resolves a step, more nodes change no sum."""
        if (q + 1) ** len(box) < _WORTH_THINNING:
            return None
        ample = max(_AMPLE * self.needed_q(box), 20)
        if _SAVING * ample > q:
            return None
        try:
            result = self.solve(box, int(ample))
        except GridTooLarge:
            return None
        assert result.solution is not None
        same_sums = result.lost_mass < _NO_LEAK and aliasing(result.solution) < _NO_ALIASING
        return replace(result, q=(q,) * len(box)) if same_sums else None

    def _solve_condensed(self, axis: Axis) -> Solution:
        """Where q is more than a step needs, fewer nodes give the very same sums.

        The chain is solved on those, and one step from them fills in all q + 1 values.
        """
        plan = survey(self.dynamics, axis.segments)
        fewer = condensed(axis, plan.edges()[0]) if plan.panels < len(axis.nodes) else axis
        small = solve_quasi_stationary(discretise(self.dynamics, Grid.of([fewer])))
        grid = Grid.of([axis])
        mass = normalised(small.mass @ replace(small.chain, grid=grid).matrix())
        return replace(small, chain=discretise(self.dynamics, grid), mass=mass)

    def resolve(self, box: Array) -> Equilibrium | None:
        """One state, with as many nodes as the interval needs. None if that is too many."""
        solution = solve_on_interval(self.dynamics, box)
        return (
            None
            if solution is None or solution.lost > 1 - UNSEEN
            else self._report(solution, False)
        )

    def _report(self, solution: Solution, lines: bool) -> Equilibrium:
        return report(self.dynamics, self.far, solution, confined=True, straight_lines=lines)

    @cached_property
    def _spacing(self) -> Array:
        if self.reference.has_density:
            states = self.reference.density.sample(200, np.random.default_rng(0))
        else:
            states = scattered_starts(self.dynamics.space.region, 200)
        return resolving_spacing(self.dynamics, states)

    def needed_q(self, box: Array) -> float:
        """The parts per axis that resolve a step. It may be past every limit."""
        return float(np.max(np.diff(box)[:, 0] / self._spacing))


def _with_drawn_moments(result: Equilibrium) -> Equilibrium:
    """The moments of the straight lines between the nodes, which a coarse grid's sums are not.

    A hat of half-width h has variance h²/6. The half of one at an end has its mean h/3 inside.
    """
    hats = result.density
    mass = hats.shares(*hats.box.T)
    at_low, at_high = (np.abs(hats.centres - end) < hats.scales / 2 for end in hats.box.T)
    shift = hats.scales / 3 * (at_low.astype(float) - at_high)
    mean, cov = weighted_moments(mass, hats.centres + shift)
    return replace(result, mean=mean, cov=cov + np.diag(mass @ (hats.scales**2 / 6 - shift**2)))
