"""Credible bands: the equilibrium of each of many maps drawn from the posterior.

Each drawn map has process noise but no model uncertainty. So the width of one draw's density is
the noise, and the spread between the draws is what the data leave unknown.
"""

import math
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.capabilities import is_a_log
from gpssm_core.checks import InputError, finite_array
from gpssm_core.credible import Credible, plausible_maps
from gpssm_core.draws import FunctionDraws
from gpssm_core.dynamics import Dynamics, KnownMap, bounded_step
from gpssm_core.dynamics.boxes import padded
from gpssm_core.dynamics.far_field import FarField, far_field
from gpssm_core.dynamics.season import Seasonal
from gpssm_core.equilibrium.automatic import solve_automatically
from gpssm_core.equilibrium.density import kept
from gpssm_core.equilibrium.lattice import solve_lattice
from gpssm_core.equilibrium.line import solve_line_near
from gpssm_core.equilibrium.periodic import PeriodicEquilibrium, around_the_cycle
from gpssm_core.equilibrium.report import report
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.simulated import linearised_gap, run_stretch, summarise
from gpssm_core.findings import Finding, Verdict
from gpssm_core.findings import checks as say
from gpssm_core.progress import checkpoint
from gpssm_core.stability.intervals import exits_of
from gpssm_core.tolerances import TINY

# Where the model's own grid is larger than this, the draws are simulated.
_MOST_SOLVED_NODES = 10_000
_FEWEST_RUNS, _MOST_RUNS, _FEWEST_STEPS, _SNAPSHOTS_A_MEMORY = 32, 256, 64, 24
# The steps in which a disturbance shrinks by a factor e: their limits, and a guess if unknown.
_LEAST_MEMORY, _MOST_MEMORY, _USUAL_MEMORY = 8, 400, 40
# A draw is simulated for this many times the log's length, which widens the band by a twentieth.
_LOG_LENGTHS = 10
# Each draw keeps at most this many numbers of its runs, so many lags do not take gigabytes.
_MOST_KEPT, _FEWEST_SNAPSHOTS = 150_000, 8
# What pairs that are no log count as.
_USUAL_ROWS = 800
# A draw has no equilibrium near the data if it leaves sooner than this, in steps.
_SHORTEST_STAY = 1000
# Steps lighter than this share of the heaviest do not mark out where the draws are solved.
_FAINT = 1e-7


@dataclass(frozen=True, eq=False)
class CredibleBand(Verdict):
    """The equilibria of those of the `count` draws that have one near the data.

    Every interval is over these `draws` alone, and is NaN if there is none.
    """

    equilibrium: Equilibrium
    draws: tuple[Equilibrium, ...]
    maps: FunctionDraws
    level: float

    @property
    def count(self) -> int:
        return len(self.maps)

    @property
    def without_equilibrium(self) -> int:
        return self.count - len(self.draws)

    @property
    def simulated(self) -> bool:
        return any(draw.runs for draw in self.draws)

    def interval(self, values: list[Array] | list[float], shape: tuple[int, ...] = ()) -> Credible:
        """The interval of any quantity, given its value (of this `shape`) for each draw."""
        return Credible.of(values, self.level, shape)

    def marginal(self, state: int = 0, x: ArrayLike | None = None) -> tuple[Array, Credible]:
        """(x, the interval of one state's density at each x). By default x is the model's."""
        if x is not None:
            points = finite_array("x", x).ravel()
            densities = [draw.marginal(state, points)[1] for draw in self.draws]
            return points, self.interval(densities, points.shape)
        return deepcopy(self._marginal(state))

    @kept
    def _marginal(self, state: int) -> tuple[Array, Credible]:
        z = self.equilibrium.coordinates.marginal(state)[0]
        points = self.equilibrium.marginal(state)[0]
        to_data = self.equilibrium.space.scales[state].density_to_data
        densities = [to_data(*draw.coordinates.marginal(state, z))[1] for draw in self.draws]
        return points, self.interval(densities, points.shape)

    def probability(
        self, lower: ArrayLike | None = None, upper: ArrayLike | None = None
    ) -> Credible:
        """The interval of a box's mass."""
        return self.interval([draw.probability(lower, upper) for draw in self.draws])

    @property
    def mean(self) -> Credible:
        return self.interval([draw.mean for draw in self.draws], self.equilibrium.mean.shape)

    @property
    def sd(self) -> Credible:
        return self.interval([draw.sd for draw in self.draws], self.equilibrium.mean.shape)

    @property
    def mixing_time(self) -> Credible:
        """In steps, over the draws that have one."""
        return self.interval([time for draw in self.draws if (time := draw.mixing_time)])

    def exit_time(self, x0: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Credible:
        """The mean steps until the state leaves a box, over all the maps."""
        return exits_of(self.maps, x0, lower, upper, 0, self.level).steps

    @property
    def findings(self) -> tuple[Finding, ...]:  # type: ignore[override]
        if not self.draws:
            return (say.no_draw_settles(self.count),)
        spread = np.maximum(self.sd.median, TINY)
        ratio = float(np.max((self.mean.high - self.mean.low) / 2 / spread))
        findings = [say.mean_uncertain_by(ratio, self.count, self.level)]
        if not self.equilibrium.weights_determined:
            findings = [say.draws_cannot_weigh()]
        if self.without_equilibrium:
            findings.append(say.draws_left_out(self.without_equilibrium, self.count))
        errors = [draw.mean_error for draw in self.draws if draw.mean_error is not None]
        if self.simulated and errors:
            blur = ndtri((1 + self.level) / 2) * np.max(np.median(errors, axis=0) / spread)
            findings.append(say.draws_simulated(blur, len(self.equilibrium.wells) > 1))
        return tuple(findings)


class _Plan(NamedTuple):
    """A draw's runs start in the model's equilibrium, and must have time to move to their own."""

    runs: int
    burn_in: int
    steps: int
    snapshots: int

    @classmethod
    def of(cls, memory: float, rows: int, n_states: int) -> "_Plan":
        memory = min(max(memory, _LEAST_MEMORY), _MOST_MEMORY)
        steps = max(_FEWEST_STEPS, round(memory))
        # A run's start is independent of the others', which is worth two memories of steps.
        runs = min(max(round(_LOG_LENGTHS * rows / (steps + 2 * memory)), _FEWEST_RUNS), _MOST_RUNS)
        apart = math.ceil(memory / _SNAPSHOTS_A_MEMORY)
        room = max(_MOST_KEPT // (runs * n_states), _FEWEST_SNAPSHOTS)
        return cls(runs, round(2.5 * memory), steps, min(steps // apart, room))


@public
def credible_band(
    model: Dynamics,
    equilibrium: Equilibrium,
    draws: int | None = None,
    level: float = 0.9,
    seed: int = 0,
) -> CredibleBand:
    """By default 100 draws for one state, and 40 for more."""
    maps = plausible_maps(model, draws, level, seed)
    if isinstance(model, Seasonal) and isinstance(equilibrium, PeriodicEquilibrium):
        band = credible_band(model.anomalies, equilibrium.anomalies, draws, level, seed)
        rng = np.random.default_rng(seed)
        cycles = tuple(around_the_cycle(d, model, model.season.drawn(rng)) for d in band.draws)
        return CredibleBand(equilibrium, cycles, maps, level)
    if not equilibrium.noise:
        raise InputError(
            "noise is False, so a drawn map has no randomness and no density. "
            "Solve with noise=True to get a credible band."
        )
    centre = equilibrium.reference or equilibrium
    settled, rows = [], len(model.X) if is_a_log(model) else _USUAL_ROWS
    aim = _aimed_at(centre.coordinates)
    for index, draw in enumerate(maps):
        checkpoint("Solving for each plausible map", index / len(maps))
        result = _settle(draw, centre.coordinates, aim, rows, seed + index)
        if result is not None and result.has_density:
            settled.append(result.in_units(model.space, noise=True))
    return CredibleBand(centre, tuple(settled), maps, level)


def _aimed_at(centre: Equilibrium) -> Array | None:
    """The box, (n, 2), where the model's steps aim. None if it has no density."""
    if not centre.has_density:
        return None
    held = centre.density.centres[centre.density.weights > _FAINT * centre.density.weights.max()]
    if not centre.exists:
        # Fleeing runs reach far out, where a draw may have attractors that are nowhere near.
        held = centre.quantiles([0.02, 0.98])
    marks = np.vstack([held, *(well.peak for well in centre.wells if centre.exists)])
    return np.column_stack([marks.min(axis=0), marks.max(axis=0)])


def _settle(
    draw: KnownMap, centre: Equilibrium, aim: Array | None, rows: int, seed: int
) -> Equilibrium | None:
    """Where the draw's runs settle if they start where the model's do.

    Far from the data a draw is pure prior, and has attractors that no run would ever reach.
    """
    if draw.growth == 1 and not centre.runs and (far := far_field(draw)).affine:
        if not far.returns:
            return None
        rough = solve_lattice(draw, far, quick=True) if draw.space.n_states > 1 else None
        return report(draw, far, rough) if rough else solve_automatically(draw, far, seed)
    if aim is None:
        return None
    far, rng = FarField(returns=centre.exists), np.random.default_rng(seed)
    starts = centre.density.sample(_MOST_RUNS, rng)
    # Wide enough that noise alone does not leave it.
    nearby = aim + np.outer(np.maximum(np.ptp(aim, axis=1) / 2, 6 * draw.noise.sd), [-1, 1])
    most_lost = max(1 / _SHORTEST_STAY, 10 * centre.lost_mass)
    if centre.solution is not None and len(centre.density.weights) <= _MOST_SOLVED_NODES:
        if draw.space.n_states == 1:
            solution = solve_line_near(draw, nearby, starts[:_FEWEST_RUNS])
        else:
            solution = solve_lattice(draw, far, starts[:_FEWEST_RUNS], quick=True)
        if solution is not None:
            return report(draw, far, solution) if solution.lost < most_lost else None
    # A lattice's cycle is slow only in its phase, which the starts already cover.
    gap = linearised_gap(starts, bounded_step(draw, starts).mean) if centre.runs else None
    plan = _Plan.of(_USUAL_MEMORY if gap is None else 1 / (gap + TINY), rows, draw.space.n_states)
    states = starts[None, : plan.runs]
    known = padded(draw.space.region, 0.5)
    nearby = np.column_stack([np.minimum(nearby, known)[:, 0], np.maximum(nearby, known)[:, 1]])
    allowed = most_lost * plan.runs * (plan.burn_in + plan.steps)
    for steps in (plan.burn_in, plan.steps):
        states, escapes = run_stretch(draw, states[-1], steps, nearby, rng, plan.snapshots)
        if not len(states) or (allowed := allowed - escapes) < 0:
            return None
    return summarise(draw, states, centre.exists)
