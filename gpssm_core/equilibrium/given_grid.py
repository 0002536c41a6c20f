"""Solving on an interval and q that the caller chose."""

from dataclasses import dataclass, replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.far_field import FarField
from gpssm_core.equilibrium.iteration import advance, colour_wells, leading_vector, normalised
from gpssm_core.equilibrium.lattice import (
    MOST_NODES,
    affordable,
    aliasing,
    histogram_on,
    resolving_spacing,
    wells_and_cores,
)
from gpssm_core.equilibrium.line import Solver, solve_on_interval
from gpssm_core.equilibrium.paper import MOST_PAPER_NODES, solve_paper
from gpssm_core.equilibrium.report import report
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.scouts import scattered_starts
from gpssm_core.equilibrium.solution import Solution, solve_quasi_stationary, solve_stationary
from gpssm_core.transfer import Chain, FactoredOperator, Grid, discretise, trapezoid

MOST_Q = {1: 4000, 2: 1000, 3: 80}
_MOST_DENSE_NODES = 700


def largest_q(n_states: int, method: str) -> int:
    nodes = MOST_PAPER_NODES if method == "paper" else MOST_NODES
    return min(MOST_Q[n_states], int(nodes ** (1 / n_states) + 1e-9) - 1)


@dataclass(frozen=True)
class Problem:
    """A model, with its answer on the whole space to measure grids against."""

    dynamics: Dynamics
    noise: bool
    far: FarField
    reference: Equilibrium

    def solve(self, box: Array, q: int, method: str = "auto") -> Equilibrium:
        """On the paper's even grid."""
        axes = [trapezoid(a, b, q) for a, b in box]
        if method == "paper":
            solution = solve_paper(discretise(self.dynamics, Grid.of(axes), self.noise))
        elif len(box) == 1 or (q + 1) ** len(box) <= _MOST_DENSE_NODES:
            solution = self._dense_solver(box)(discretise(self.dynamics, Grid.of(axes), self.noise))
        else:
            solution = self._iterate(discretise(self.dynamics, Grid.of(axes), self.noise), q)
        # Between the nodes, Nyström's formula is right only if they resolve a step.
        lines = method == "paper" or aliasing(solution) > 1e-3 or solution.lost > 0.999
        return self._report(solution, lines)

    def resolve(self, box: Array) -> Equilibrium | None:
        """One state, with as many nodes as the interval needs. None if that is too many."""
        solution = solve_on_interval(self.dynamics, self.noise, box, self._dense_solver(box))
        return None if solution is None or solution.lost > 0.999 else self._report(solution, False)

    def _report(self, solution: Solution, lines: bool) -> Equilibrium:
        return report(
            self.dynamics, self.noise, self.far, solution, confined=True, straight_lines=lines
        )

    def _dense_solver(self, box: Array) -> Solver:
        # A leak far below anything visible must not decide between rare wells.
        holds_all = self.reference.exists and self.reference.probability(*box.T) > 1 - 1e-9
        return self._solve_closed if holds_all else solve_quasi_stationary

    def _solve_closed(self, chain: Chain) -> Solution:
        peaks = np.array([well.peak for well in self.reference.wells])
        offsets = (chain.grid.nodes[:, None] - peaks) / np.diff(chain.grid.box)[:, 0]
        return solve_stationary(chain, chain.grid.locate(peaks)[(offsets**2).sum(2).argmin(1)])

    def _iterate(self, chain: Chain, q: int) -> Solution:
        operator = FactoredOperator(chain)
        if not affordable(operator):
            raise InputError(
                f"q is {q}: on this interval, that puts more nodes within reach of each step "
                "than the limit allows. Lower q, or leave it automatic."
            )
        start = histogram_on(chain.grid, self.typical_states(4000))
        mass, converged = leading_vector(operator, advance(operator, start, 4))
        rough = Solution(chain, mass, float(mass @ operator.lost), converged)
        if len(self.reference.wells) < 2 or not 0 < rough.wells.max() < 8:
            return rough
        shapes, cores = wells_and_cores(rough)
        state = colour_wells(operator, shapes, [chain.grid.locate(core) for core in cores])
        mass = normalised(state.weights @ state.shapes)
        lost, determined = float(mass @ operator.lost), len(state.classes) == 1
        return replace(rough, mass=mass, lost=lost, determined=determined, crossing_gap=state.gap)

    def typical_states(self, count: int) -> Array:
        if not self.reference.has_density:
            return scattered_starts(self.dynamics.region, count)
        return self.reference.density.sample(count, np.random.default_rng(0))

    def needed_q(self, box: Array) -> float:
        """The parts per axis that resolve a step. It may be past every limit."""
        spacing = resolving_spacing(self.dynamics, self.noise, self.typical_states(200))
        return float(np.max(np.diff(box)[:, 0] / spacing))
