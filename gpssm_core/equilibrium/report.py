"""From a solver's masses to a result: its density, wells and findings."""

from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.dynamics.boxes import everywhere
from gpssm_core.dynamics.far_field import FarField
from gpssm_core.equilibrium.assessment import Assessment
from gpssm_core.equilibrium.density import Mixture, weighted_moments
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.solution import Solution
from gpssm_core.equilibrium.wells import describe_wells, groups_seen_apart
from gpssm_core.findings import Finding
from gpssm_core.findings import equilibrium as say
from gpssm_core.tolerances import SAME_FLOAT, TINY


def without_density(dynamics: Dynamics, why: Finding) -> Equilibrium:
    n = dynamics.space.n_states
    return Equilibrium(
        exists=False,
        assessment=Assessment(converged=False, findings=(why,)),
        method="none",
        mean=np.full(n, np.nan),
        cov=np.full((n, n), np.nan),
        interval=dynamics.space.region,
        density=Mixture.empty(n),
        space=dynamics.space.coordinates,
        lost_mass=1.0,
    )


def _nystrom_density(solution: Solution, mass: Array, box: Array) -> Mixture:
    chain, n = solution.chain, len(box)
    kept = mass > (0 if n == 1 else SAME_FLOAT * mass.max())
    density = Mixture.of(mass[kept], chain.step[kept], box.copy())
    scales = density.scales.copy()
    for i in chain.lags:
        scales[:, i], density.box[i] = chain.grid.axes[i].weights.max(), (-np.inf, np.inf)
    shapes = tuple("sinc" if i in chain.lags else "normal" for i in range(n))
    return replace(density, scales=scales, shapes=shapes)


def _straight_line_density(solution: Solution, mass: Array) -> Mixture:
    grid, n = solution.chain.grid, len(solution.chain.grid.axes)
    kept = mass > 0
    scales = np.tile([axis.nodes[1] - axis.nodes[0] for axis in grid.axes], (kept.sum(), 1))
    heights = (mass / grid.weights * scales[0].prod())[kept]
    hats = Mixture(heights, grid.nodes[kept], scales, ("hat",) * n, grid.box, np.zeros(n))
    return replace(hats, mixed=solution.chain.step.weights is not None)


def report(
    dynamics: Dynamics,
    far: FarField,
    solution: Solution,
    *,
    confined: bool = False,
    straight_lines: bool = False,
) -> Equilibrium:
    """`confined` cuts the density off at the grid's box; `straight_lines` joins the nodes."""
    grid, mass, labels = solution.chain.grid, solution.mass, solution.wells
    exists, findings = far.returns is not False, []
    wells = describe_wells(grid, mass, labels, solution.determined or labels.max() == 0)
    groups = groups_seen_apart(dynamics, wells)
    if groups.max() > 0:
        mass = mass / np.bincount(groups[labels], mass)[groups[labels]] / (groups.max() + 1)
        wells = tuple(replace(well, weight=None) for well in wells)
        findings.append(say.no_crossing_logged())
    elif wells[0].weight is None:
        findings.append(say.crossings_too_rare())
    mean, cov = weighted_moments(mass, grid.nodes)
    if straight_lines:
        density = _straight_line_density(solution, mass)
    else:
        box = grid.box if confined or not exists else everywhere(len(mean))
        density = _nystrom_density(solution, mass, box)
    result = Equilibrium(
        exists=exists,
        assessment=Assessment(solution.converged, tuple(findings)),
        method="grid" if solution.residual is None else "paper",
        mean=mean,
        cov=cov,
        interval=grid.box,
        density=density,
        space=dynamics.space.coordinates,
        q=tuple(size - 1 for size in grid.shape),
        wells=tuple(sorted(wells, key=lambda well: well.centre.tolist())),
        lost_mass=solution.lost,
        residual=solution.residual,
        solution=solution,
        lagged_dynamics=dynamics if dynamics.space.lags and not straight_lines else None,
    )
    if confined:
        far = replace(far, moments=None)
    return with_far_field(result, far, solution.stopped_short)


def with_far_field(result: Equilibrium, far: FarField, lifetime_is_bound: bool) -> Equilibrium:
    """Add what no bounded grid or finite run can show: escape, and heavy tails."""
    if not result.exists:
        lifetime = 1 / result.lost_mass if result.lost_mass > TINY else np.inf
        escape = say.quasi_stationary(lifetime, lifetime_is_bound)
        return replace(result, lifetime=lifetime).with_finding(escape)
    if far.moments is None:
        return result
    mean, cov = far.moments
    return replace(result, mean=mean, cov=cov).with_finding(say.heavy_tails(np.inf in cov))
