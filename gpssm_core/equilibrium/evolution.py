"""The density from one start, carried by p(x') = ∫ p(x' | x) p(x) dx (eq. 17): an animation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import whole_number
from gpssm_core.dynamics import Dynamics, Step, bounded_step, with_noise
from gpssm_core.dynamics.boxes import everywhere
from gpssm_core.dynamics.simulation import run_chain
from gpssm_core.equilibrium.density import Mixture
from gpssm_core.equilibrium.iteration import REACH
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.validation import histogram
from gpssm_core.findings import Finding, Verdict
from gpssm_core.findings import checks as say
from gpssm_core.progress import checkpoint
from gpssm_core.tolerances import HUGE, LEAST_MASS, SAME_FLOAT, TINY
from gpssm_core.transfer import Axis, Grid, discretise, gauss_panels, survey

_SINGLE_STEPS = 16
_MOST_PANELS, _MOST_NODES = 70, 2000
_PARTICLES, _PARTICLE_STEPS = 2000, 122
# The frames end once so little mass is left on the grid.
_ALL_GONE = 1e-6
# Even points serve if the settled density spans this share of them.
_WIDE_ENOUGH = 0.6
# The share of the mass still elsewhere at which the frames end. A histogram's own noise is more.
_CLOSE, _CLOSE_SIMULATED = 0.005, 0.07


@dataclass(frozen=True, eq=False)
class Evolution(Verdict):
    """`densities[f]` is one state's density at the points `x`, after `steps[f]` steps.

    `distance[f]` is the share of the mass that is not yet where the equilibrium has it.
    """

    x: Array
    steps: Array
    densities: Array
    distance: Array
    simulated: bool
    findings: tuple[Finding, ...]
    # Where it is heading, which state is shown, and that state's value at the start.
    equilibrium: Equilibrium
    state: int
    start: float


@public
def evolve(model: Dynamics, equilibrium: Equilibrium, x0: ArrayLike, state: int = 0) -> Evolution:
    """The first steps one by one, then ever longer strides until the density has settled."""
    settled = equilibrium
    model, equilibrium = with_noise(model, equilibrium.noise), equilibrium.coordinates
    start = model.space.start(x0)
    state = whole_number("state", state, 0, model.space.n_states - 1)
    x = _points(model, equilibrium, start, state)
    grid = _resolving_grid(model, equilibrium, start) if model.space.n_states == 1 else None
    if grid is None:
        x = np.linspace(x[0], x[-1], 61)
        frames = _simulated_frames(model, equilibrium, start, state, x)
        target, close = np.diff(equilibrium.cdf(_edges(x), state)) / (x[1] - x[0]), _CLOSE_SIMULATED
    else:
        frames = _exact_frames(model, equilibrium, start, grid, x)
        target, close = equilibrium.marginal(state, x)[1], _CLOSE
    steps, densities, distances = [], [], []
    for step, density in frames:
        steps.append(step)
        densities.append(density)
        distances.append(min(1.0, float(np.trapezoid(np.abs(density - target), x)) / 2))
        if step >= 8 and distances[-1] < close and equilibrium.has_density:
            break
    finding = _finding(equilibrium, steps, np.array(distances), 1.5 * close)
    points, shown = zip(
        *(model.space.scales[state].density_to_data(x, d) for d in densities), strict=True
    )
    return Evolution(
        points[0],
        np.array(steps),
        np.array(shown),
        np.array(distances),
        not grid,
        (finding,),
        settled,
        state,
        float(model.space.to_data(start)[state]),
    )


def _finding(
    equilibrium: Equilibrium, steps: list[float], distance: Array, close: float
) -> Finding:
    if not equilibrium.has_density:
        return say.spreads_for_ever()
    if distance[-1] < close:
        # One state of several can swing through its equilibrium before it stays there.
        return say.settles_in(steps[np.flatnonzero(np.append(True, distance >= close))[-1]])
    return say.still_elsewhere(steps[-1], distance[-1])


def _first_step(model: Dynamics, start: Array, state: int, reach: float) -> Array:
    ends = np.ravel(bounded_step(model, start[None]).extent(reach))[state :: len(start)]
    return ends if np.abs(ends).max() < HUGE else model.space.region[state]


def _points(model: Dynamics, equilibrium: Equilibrium, start: Array, state: int) -> Array:
    settled = equilibrium.marginal(state)[0]
    source = model.space.originals[state]
    marks = [*settled, start[state], *_first_step(model, start, source, 3.5)]
    if not equilibrium.has_density or min(marks) == max(marks):
        marks += model.space.region[state].tolist()
    even = np.linspace(min(marks), max(marks), 241)
    covered = len(settled) == len(even) and np.ptp(settled) > _WIDE_ENOUGH * np.ptp(even)
    return even if covered else np.union1d(even, settled)


def _resolving_grid(model: Dynamics, equilibrium: Equilibrium, start: Array) -> Grid | None:
    """The nodes that the equilibrium needed, and more out to where the first step lands.

    A survey alone can miss bends that the solver found by refining, and would settle elsewhere.
    """
    (low, high), solution = equilibrium.interval[0], equilibrium.solution
    marks = [low, high]
    if equilibrium.exists and equilibrium.fault == "none":
        marks += [*model.space.region[0], *_first_step(model, start, 0, REACH)]
    gaps, axes = [(min(marks), max(marks))], []
    if solution and equilibrium.converged and len(solution.mass) <= _MOST_NODES:
        axes = [solution.chain.grid.axes[0]]
        gaps = np.r_[min(marks), axes[0].segments.ravel(), max(marks)].reshape(-1, 2).tolist()
    plans = [
        survey(model, np.array([gap])) for gap in gaps if np.diff(gap) > SAME_FLOAT * abs(gap[0])
    ]
    if sum(plan.panels for plan in plans) > _MOST_PANELS:
        return None
    axes += [gauss_panels(plan.edges(), 11) for plan in plans]
    nodes, weights = np.hstack([(axis.nodes, axis.weights) for axis in axes])
    order = np.argsort(nodes)
    return Grid.of([Axis(nodes[order], weights[order], np.array([[min(marks), max(marks)]]))])


def _exact_frames(
    model: Dynamics, equilibrium: Equilibrium, start: Array, grid: Grid, x: Array
) -> Iterator[tuple[float, Array]]:
    first = discretise(model, grid, starts=start[None])
    chain = discretise(model, grid)
    box = everywhere(1) if equilibrium.exists or not equilibrium.has_density else grid.box

    def density(weights: Array, step: Step) -> Array:
        mixture = Mixture.of(weights, step, box)
        return mixture.pdf([0], x[:, None]) * (1 if equilibrium.has_density else weights.sum())

    yield 1.0, density(np.ones(1), first.step)
    mass, power = first.matrix()[0], chain.matrix()
    step, stride = 2.0, 1.0
    last = min(4 * (equilibrium.mixing_time or 0) if len(equilibrium.wells) > 1 else 0, 1e40)
    while step <= max(last, 2000) and mass.sum() > _ALL_GONE:
        checkpoint("Iterating the density")
        yield step, density(mass, chain.step)
        if step >= _SINGLE_STEPS * stride or (stride > 64 and step >= 2 * stride):
            # Squaring subtracts nothing, so rare crossings survive it.
            power, stride = power @ power, 2 * stride
            power[power < np.sqrt(LEAST_MASS)] = 0.0
            if equilibrium.has_density:
                totals = power.sum(axis=1, keepdims=True)
                power /= np.maximum(totals if equilibrium.exists else totals.max(), TINY)
        mass, step = mass @ power, step + stride
        if equilibrium.has_density and mass.any():
            mass /= mass.sum()


def _edges(x: Array) -> Array:
    return np.append(x, 2 * x[-1] - x[-2]) - (x[1] - x[0]) / 2


def _simulated_frames(
    model: Dynamics, equilibrium: Equilibrium, start: Array, state: int, x: Array
) -> Iterator[tuple[float, Array]]:
    starts, rng = np.tile(start, (_PARTICLES, 1)), np.random.default_rng(0)
    for step, states in enumerate(run_chain(model, starts, _PARTICLE_STEPS, rng), 1):
        if step <= _SINGLE_STEPS or step % 3 == 2:
            values = states[:, state]
            if equilibrium.has_density:
                values = values[np.isfinite(values)]
            yield float(step), histogram(values, _edges(x))
