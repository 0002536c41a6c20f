"""Two and three states: an even lattice that resolves one step, with nodes only near the mass."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.ndimage import maximum_filter

from gpssm_core.arrays import Array
from gpssm_core.capabilities import is_learned
from gpssm_core.dynamics import Dynamics
from gpssm_core.dynamics.attractors import attractor_runs
from gpssm_core.dynamics.boxes import padded, scattered_starts, within
from gpssm_core.dynamics.far_field import FarField
from gpssm_core.equilibrium.iteration import (
    NEGLIGIBLE_LEAK,
    REACH,
    advance,
    affordable,
    leading_vector,
    moved,
    normalised,
)
from gpssm_core.equilibrium.metastable_weights import weigh_wells
from gpssm_core.equilibrium.solution import Solution
from gpssm_core.equilibrium.wells import describe_wells
from gpssm_core.tolerances import SAME_FLOAT, UNSEEN
from gpssm_core.transfer import Axis, Chain, FactoredOperator, Grid, discretise
from gpssm_core.transfer.resolution import resolving_spacing

MOST_NODES = 250_000
_MOST_CELLS = 8e6
# A chosen grid of at most this many nodes is solved whole, so it is never refused.
FEW_NODES = 5000
# Beyond this, a lattice that cannot hold the mass is given up.
_LARGEST_LEAK = 5e-4
# In stored numbers. A lattice that leaks more at this size would take many seconds, or fail.
_SLOW_TO_WIDEN = 5e6
_ROUNDS = 12
# A leak is the chain's own if more nodes leave this share of it: at a first look, and once solved.
_SEEMS_STEADY, _STEADY = 0.8, 0.98
# The nodes left out of a chosen grid may take this much mass a step, plus this share of its leak.
_LEFT_OUT, _LEFT_OUT_SHARE = 1e-5, 0.02
# A grid that misplaces this much of a step has false wells, which are not worth weighing.
_FALSE_WELLS = 0.1
# A spacing is kept unless the wells' barrier needs less than this share of it.
_NEARLY_FINE = 0.9


def aliasing(solution: Solution) -> float:
    """About how much of a step's mass an even grid misplaces, by being too coarse for it."""
    chain = solution.chain
    random = [i for i in range(len(chain.grid.axes)) if i not in chain.lags]
    spacing = np.array([chain.grid.axes[i].weights.max() for i in random])
    ratio = np.minimum(chain.step.widths[..., random] / spacing, 5)
    return float(solution.mass @ chain.step.mix(2 * np.exp(-2 * np.pi**2 * ratio**2).sum(axis=2)))


@dataclass(frozen=True)
class _Lattice:
    """Nodes at `origin + spacing * whole numbers`. A lagged state shares its original's nodes.

    If `escapes`, some leak is the chain's own. `axes` confines the nodes to a chosen grid.
    """

    dynamics: Dynamics
    origin: Array
    spacing: Array
    escapes: bool
    quick: bool = False
    axes: list[Axis] | None = None

    def cover(self, points: Array, radius: int, old: Grid | None = None) -> FactoredOperator | None:
        """The operator on the old nodes and all within `radius` nodes of `points`, if it fits."""
        new = np.round((points - self.origin) / self.spacing)
        kept = new[:0] if old is None else np.round((old.nodes - self.origin) / self.spacing)
        low = np.vstack([new - radius, kept]).min(axis=0)
        shape = np.vstack([new + radius, kept]).max(axis=0) - low + 1
        if self.axes:
            low, shape = np.zeros(len(low)), np.array([len(axis.nodes) for axis in self.axes])
            new = np.clip(new, 0, shape - 1)
        if np.log(shape).sum() > np.log(_MOST_CELLS):
            return None
        mask = np.zeros(shape.astype(int), dtype=bool)
        mask[tuple((new - low).astype(int).T)] = True
        mask = maximum_filter(mask, 2 * radius + 1)
        mask[tuple((kept - low).astype(int).T)] = True
        if not len(kept) < np.count_nonzero(mask) <= MOST_NODES / (8 if self.quick else 1):
            return None
        axes = self.axes or [self._axis(i, low[i], size) for i, size in enumerate(mask.shape)]
        chain = discretise(self.dynamics, Grid.of(axes, mask))
        operator = FactoredOperator(chain, REACH)
        return operator if affordable(operator) else None

    def _axis(self, i: int, first: float, size: int) -> Axis:
        step = self.spacing[i]
        nodes = self.origin[i] + step * (first + np.arange(size))
        ends = [[nodes[0] - step / 2, nodes[-1] + step / 2]]
        return Axis(nodes, np.full(size, step), np.array(ends))

    def widen(
        self, operator: FactoredOperator, mass: Array, target: float, attempt: int
    ) -> FactoredOperator | None:
        """More nodes, where the steps land that lose more than their share of `target`."""
        chain, leaks = operator.chain, mass * operator.lost
        order = np.argsort(leaks)
        sources = order[np.cumsum(leaks[order]) > target / 10]
        steps, n = chain.step[sources].components, len(self.spacing)
        offsets = np.vstack([np.zeros(n), 2.5 * np.eye(n), -2.5 * np.eye(n)])
        points = (steps.mean + offsets[:, None] * steps.sd).reshape(-1, n)
        if self.escapes and not self.axes:
            points = points[within(padded(self.dynamics.space.region, 0.5), points)]
        if not len(points):
            return None
        return self.cover(points, int((5 if n < 3 else 2) * 1.4**attempt), chain.grid)

    def settle(self, operator: FactoredOperator, mass: Array) -> tuple[FactoredOperator, Solution]:
        """Widen until the leak is negligible, or until it is the chain's own rate of escape."""
        target, previous = (
            NEGLIGIBLE_LEAK if len(self.spacing) == 2 and not self.quick else 1e-7,
            np.inf,
        )
        solved = converged = contained = False
        for attempt in range(_ROUNDS):
            mass = advance(operator, mass, 16)
            lost = float(mass @ operator.lost)
            if lost < target or (self.escapes and lost > _SEEMS_STEADY * previous):
                (mass, converged), solved = leading_vector(operator, mass), True
                lost = float(mass @ operator.lost)
                if contained := lost < 30 * target or (self.escapes and lost > _STEADY * previous):
                    break
            if lost > _LARGEST_LEAK and self._is_better_simulated(operator):
                break
            wider = self.widen(operator, mass, max(target, 0.01 * lost * self.escapes), attempt)
            if wider is None:
                contained = self.escapes
                break
            mass, operator = moved(mass, operator.chain, wider.chain), wider
            previous, solved = lost, False
        if not solved and (contained or lost < _LARGEST_LEAK):
            mass, converged = leading_vector(operator, mass)
        lost = float(mass @ operator.lost)
        tight = lost < 30 * target
        converged &= contained or tight
        return operator, Solution(operator.chain, mass, lost, converged, stopped_short=tight)

    def _is_better_simulated(self, leaky: FactoredOperator) -> bool:
        """A learned model is less sure than a simulation of it, so it gets no slow lattice."""
        return is_learned(self.dynamics) and not self.escapes and leaky.entries > _SLOW_TO_WIDEN

    def weigh(self, operator: FactoredOperator, rough: Solution) -> Solution:
        def widen(old: FactoredOperator, mass: Array, target: float, attempt: int) -> Chain | None:
            wider = self.widen(old, mass, target, attempt)
            # A chosen grid that cannot grow may still need a longer reach.
            return wider.chain if wider else old.chain if self.axes else None

        return weigh_wells(operator, rough, widen, self.escapes)


def _histogram(grid: Grid, points: Array) -> Array:
    found = grid.locate(points)
    return normalised(np.bincount(found[found >= 0], minlength=len(grid.active)).astype(float))


def solve_on_axes(dynamics: Dynamics, axes: list[Axis]) -> Solution | None:
    """On a chosen even grid. None if it puts more nodes in use than the limits allow."""
    origin, spacing = np.array([[axis.nodes[0], axis.weights[1]] for axis in axes]).T
    lattice = _Lattice(dynamics, origin, spacing, escapes=True, axes=axes)
    grid = Grid.of(axes)
    if len(grid.active) <= FEW_NODES:
        operator = FactoredOperator(discretise(dynamics, grid), REACH)
        mass = advance(operator, normalised(grid.weights), 4)
        # There is no use in solving far more accurately than the grid represents a step.
        accuracy = np.clip(aliasing(Solution(operator.chain, mass, 0.0)) / 100, 2e-7, 3e-3)
        mass, converged = leading_vector(operator, mass, accuracy)
        solution = Solution(operator.chain, mass, float(mass @ operator.lost), converged)
    else:
        visited = attractor_runs(dynamics, roam=True).reshape(-1, len(axes))
        visited = visited[within(grid.box, visited)]
        visited = visited if len(visited) else scattered_starts(grid.box, 8)
        if (covered := lattice.cover(visited, 9 if len(axes) < 3 else 3)) is None:
            return None
        operator, solution = lattice.settle(covered, _histogram(covered.chain.grid, visited))
        if (
            solution.lost - solution.mass @ solution.chain.lost
            > _LEFT_OUT + _LEFT_OUT_SHARE * solution.lost
        ):
            return None
    return lattice.weigh(operator, solution) if aliasing(solution) < _FALSE_WELLS else solution


def solve_lattice(
    dynamics: Dynamics,
    far: FarField,
    starts: Array | None = None,
    quick: bool = False,
) -> Solution | None:
    """None if no lattice within the limits resolves the model and holds its mass.

    `quick` settles for about 1e-3, and gives up sooner.
    """
    n, escapes = dynamics.space.n_states, far.returns is False
    paths = attractor_runs(dynamics, starts, roam=starts is None and not escapes)
    if not paths.size:
        return None
    visited = paths.reshape(-1, n)
    spacing = resolving_spacing(dynamics, visited[:: len(visited) // 256 | 1])
    if (spacing < SAME_FLOAT * np.abs(visited).max(axis=0)).any():
        return None
    # Where nodes are cheap, spend some on the accuracy of the density between them.
    if not quick and np.prod(np.ptp(visited, axis=0) / spacing) < (
        5000 if dynamics.space.lags else 150
    ):
        spacing = spacing * (0.6 if dynamics.space.lags else 0.7)
    origin = visited[0, dynamics.space.originals]
    for _ in range(3):
        lattice = _Lattice(dynamics, origin, spacing, escapes, quick)
        operator = lattice.cover(visited, 9 if n < 3 else 3)
        if operator is None:
            return None
        operator, solution = lattice.settle(operator, _histogram(operator.chain.grid, visited))
        if not solution.converged and solution.lost > _LARGEST_LEAK:
            return None
        needed = np.minimum(spacing, _barrier_spacing(dynamics, solution))
        if aliasing(solution) > UNSEEN:
            needed = np.minimum(needed, 0.7 * spacing)
        if (needed > _NEARLY_FINE * spacing).all():
            return lattice.weigh(operator, solution)
        spacing = needed
    return None


def _barrier_spacing(dynamics: Dynamics, solution: Solution) -> Array:
    """The spacing needed between wells, where the map stretches and crossings are decided."""
    wells = describe_wells(solution.chain.grid, solution.mass, solution.wells, True)
    paths = [np.linspace(a.peak, b.peak, 24) for a, b in combinations(wells[:6], 2)]
    if not paths:
        return np.full(dynamics.space.n_states, np.inf)
    return resolving_spacing(dynamics, np.vstack(paths))
