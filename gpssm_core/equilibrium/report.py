"""From a solver's masses to a result: its density, wells and plain notes."""

from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.assessment import Assessment
from gpssm_core.equilibrium.density import Mixture, everywhere, weighted_moments
from gpssm_core.equilibrium.far_field import FarField
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.solution import Solution
from gpssm_core.equilibrium.wells import describe_wells, groups_seen_apart
from gpssm_core.equilibrium.wording import count_text

UNDETERMINED = "so the wells' weights are undetermined. They are shown with equal shares."


def without_density(dynamics: Dynamics, noise: bool, note: str) -> Equilibrium:
    n = dynamics.n_states
    nothing = np.empty((0, n))
    return Equilibrium(
        exists=False,
        assessment=Assessment(converged=False, notes=(note,)),
        method="none",
        mean=np.full(n, np.nan),
        cov=np.full((n, n), np.nan),
        interval=dynamics.region,
        density=Mixture(np.empty(0), nothing, nothing, ("normal",) * n, everywhere(n), np.zeros(n)),
        noise=noise,
        region=dynamics.region,
        lost_mass=1.0,
    )


def _nystrom_density(solution: Solution, mass: Array, box: Array) -> Mixture:
    chain, n = solution.chain, len(box)
    kept = mass > (0 if n == 1 else 1e-13 * mass.max())
    scales, box = chain.sd[kept], box.copy()
    for i in chain.shifts:
        scales[:, i], box[i] = chain.grid.axes[i].weights.max(), (-np.inf, np.inf)
    shapes = tuple("sinc" if i in chain.shifts else "normal" for i in range(n))
    return Mixture(mass[kept], chain.mean[kept], scales, shapes, box, np.zeros(n))


def _straight_line_density(solution: Solution, mass: Array) -> Mixture:
    grid, n = solution.chain.grid, len(solution.chain.grid.axes)
    kept = mass > 0
    scales = np.tile([axis.nodes[1] - axis.nodes[0] for axis in grid.axes], (kept.sum(), 1))
    heights = (mass / grid.weights * scales[0].prod())[kept]
    return Mixture(heights, grid.nodes[kept], scales, ("hat",) * n, grid.box, np.zeros(n))


def report(
    dynamics: Dynamics,
    noise: bool,
    far: FarField,
    solution: Solution,
    *,
    confined: bool = False,
    straight_lines: bool = False,
) -> Equilibrium:
    """`confined` cuts the density off at the grid's box; `straight_lines` joins the nodes."""
    grid, mass, labels = solution.chain.grid, solution.mass, solution.wells
    exists, notes = far.returns is not False, []
    wells = describe_wells(grid, mass, labels, solution.determined or labels.max() == 0)
    groups = groups_seen_apart(dynamics, wells)
    if groups.max() > 0:
        mass = mass / np.bincount(groups[labels], mass)[groups[labels]] / (groups.max() + 1)
        wells = tuple(replace(well, weight=None) for well in wells)
        notes.append(f"No crossing between the wells was seen in the data, {UNDETERMINED}")
    elif wells[0].weight is None:
        notes.append(f"Crossings between the wells are too rare to compute, {UNDETERMINED}")
    mean, cov = weighted_moments(mass, grid.nodes)
    if straight_lines:
        density = _straight_line_density(solution, mass)
    else:
        box = grid.box if confined or not exists else everywhere(len(mean))
        density = _nystrom_density(solution, mass, box)
    result = Equilibrium(
        exists=exists,
        assessment=Assessment(solution.converged, tuple(notes)),
        method="grid" if solution.residual is None else "paper",
        mean=mean,
        cov=cov,
        interval=grid.box,
        density=density,
        noise=noise,
        region=dynamics.region,
        shifts=dict(dynamics.shifts),
        q=tuple(size - 1 for size in grid.shape),
        wells=tuple(sorted(wells, key=lambda well: well.centre.tolist())),
        lost_mass=solution.lost,
        residual=solution.residual,
        solution=solution,
        lagged_dynamics=dynamics if dynamics.shifts and not straight_lines else None,
    )
    if confined:
        far = replace(far, moments=None)
    return with_far_field(result, far, solution.stopped_short)


def with_far_field(result: Equilibrium, far: FarField, lifetime_is_bound: bool) -> Equilibrium:
    """Add what no bounded grid or finite run can show: escape, and heavy tails."""
    if not result.exists:
        lost = result.lost_mass
        duration = "longer than can be computed"
        if lost > 1e-300:
            duration = (
                f"{'at least' if lifetime_is_bound else 'about'} {count_text(1 / lost)} steps"
            )
        note = (
            "Far from the data the state runs away, so no equilibrium exists. This is the "
            f"quasi-stationary density, of the runs not yet escaped: they last {duration}."
        )
        lifetime = 1 / lost if lost > 1e-300 else np.inf
        return replace(result, lifetime=lifetime).with_note(note)
    if far.moments is None:
        return result
    mean, cov = far.moments
    effect = "is infinite" if np.isinf(cov).any() else "comes largely from rare, huge values"
    note = f"The equilibrium has heavy tails: its variance {effect}. Quantiles describe it better."
    return replace(result, mean=mean, cov=cov).with_note(note)
