"""Confirming an ample grid in two or three states, for less than a second solve costs.

It asks what the automatic lattice asks of itself: that the nodes resolve a step, that the leak is
negligible, and that runs from scattered starts find no other attractor.
"""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.excursions import departures, lands_on
from gpssm_core.equilibrium.given_grid import Problem
from gpssm_core.equilibrium.lattice import aliasing, resolving_spacing
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.scouts import SCOUTS, padded, scattered_starts, steps_narrowly, within
from gpssm_core.equilibrium.solution import Solution
from gpssm_core.simulation import run_chain
from gpssm_core.transfer.chain import step_moments

# With this leak and these departures, a way out as rare as 3e-9 a step is likely to be met.
_LARGEST_LEAK, _DEPARTURES = 1e-7, 32
_LARGEST_ALIASING = 2e-5
_STRETCH, _STRETCHES = 8, 50


def plainly_converged(problem: Problem, result: Equilibrium) -> bool:
    """False means only that the result has to be measured against the whole-space answer."""
    dynamics, noise, solution = problem.dynamics, problem.noise, result.solution
    assert solution is not None
    if not (
        result.n_states > 1
        and result.method == "grid"
        and problem.far.returns
        and problem.far.light_tails
        and len(result.wells) == 1
        and solution.converged
        and solution.lost < _LARGEST_LEAK
        and aliasing(solution) < _LARGEST_ALIASING
    ):
        return False
    rng, grid = np.random.default_rng(0), solution.chain.grid
    needed = resolving_spacing(dynamics, noise, rng.choice(grid.nodes, 200, p=solution.mass))
    if any(axis.weights.max() > most for axis, most in zip(grid.axes, needed, strict=True)):
        return False
    return _all_runs_arrive(dynamics, noise, solution, departures(solution, _DEPARTURES, rng), rng)


def _all_runs_arrive(
    dynamics: Dynamics, noise: bool, solution: Solution, departed: Array, rng: np.random.Generator
) -> bool:
    """Whether scouts and `departed` states soon reach the bulk, the latter without going far."""
    chain, bulk = solution.chain, solution.mass > 1e-3 * solution.mass.max()
    usual_sd, nearby = solution.mass @ chain.sd, padded(dynamics.region, 0.5)
    surroundings = padded(chain.grid.box, 0.5)
    x = np.vstack([departed, scattered_starts(dynamics.region, SCOUTS)])
    is_scout = np.arange(len(x)) >= len(departed)
    for _ in range(_STRETCHES):
        paths = np.array(list(run_chain(dynamics, x, _STRETCH, noise, rng)))
        if not (np.isfinite(paths).all() and within(surroundings, paths[:, ~is_scout]).all()):
            return False
        x = paths[-1]
        going = ~lands_on(chain.grid, x, bulk)
        # As in `scout`, a run that the prior tosses about says nothing of attractors.
        if (strayed := is_scout & ~within(nearby, x)).any():
            going[strayed] &= steps_narrowly(step_moments(dynamics, x[strayed], noise)[1], usual_sd)
        if not going.any():
            return True
        x, is_scout = x[going], is_scout[going]
    return False
