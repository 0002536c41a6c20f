"""The equilibrium on the whole space, by the most exact method that the model allows."""

from dataclasses import replace

from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.assessment import Assessment
from gpssm_core.equilibrium.excursions import with_excursions
from gpssm_core.equilibrium.far_field import FarField
from gpssm_core.equilibrium.lattice import solve_lattice
from gpssm_core.equilibrium.line import solve_line
from gpssm_core.equilibrium.report import report, without_density
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.scouts import padded
from gpssm_core.equilibrium.simulated import simulate_equilibrium

MOST_GRID_STATES = 3
_UNSTABLE = "The dynamics are unstable: every run drifts away, and no density lasts."
_UNANCHORED = (
    "Nothing was seen to pull the state back from far away, so this density may hold only until "
    "a rare escape."
)


def _fills_its_range(result: Equilibrium) -> bool:
    """Around a repeller, the surviving runs spread to the edge of whatever range is allowed."""
    allowed = result.interval if result.n_states == 1 else padded(result.region, 0.5)
    return result.lost_mass > 1e-6 and result.probability(*padded(allowed, -0.1).T) < 0.85


def _account_for_leak(dynamics: Dynamics, result: Equilibrium, seed: int) -> Equilibrium | None:
    """The largest grid still leaks. None if a plain simulation would do better."""
    # Excursions could carry mass between wells, and change their weights.
    followed = with_excursions(dynamics, result, seed) if len(result.wells) == 1 else None
    return followed or (result if result.lost_mass < 1e-6 else None)


def solve_automatically(dynamics: Dynamics, noise: bool, far: FarField, seed: int) -> Equilibrium:
    if far.linear and far.returns is False:
        return without_density(dynamics, noise, _UNSTABLE)
    if dynamics.n_states > MOST_GRID_STATES:
        reason = f"Grids stop at {MOST_GRID_STATES} states"
        return simulate_equilibrium(dynamics, noise, far, reason, seed)
    solution = (solve_line if dynamics.n_states == 1 else solve_lattice)(dynamics, noise, far)
    result = None if solution is None else report(dynamics, noise, far, solution)
    if result is not None and result.exists and result.lost_mass > 1e-9 and not result.converged:
        result = _account_for_leak(dynamics, result, seed)
    if result is None:
        reason = "No grid within the limits resolves this model"
        return simulate_equilibrium(dynamics, noise, far, reason, seed)
    if not result.exists and _fills_its_range(result):
        return without_density(dynamics, noise, _UNSTABLE)
    if not result.converged:
        note = (
            "The largest grid within the limits did not confirm this answer. "
            f"It loses {result.lost_mass:.1g} of the mass at each step."
        )
        return result.with_note(note)
    if far.returns is None and far.known:
        return replace(result, assessment=Assessment(False, (*result.notes, _UNANCHORED)))
    return result
