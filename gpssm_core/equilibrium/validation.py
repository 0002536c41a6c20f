"""Two checks of an equilibrium against simulation: the paper's one step, and long runs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import kolmogorov

from gpssm_core.arrays import Array, Mask
from gpssm_core.calls import public
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.dynamics import Dynamics, with_noise
from gpssm_core.dynamics.boxes import everywhere, scattered_starts, within
from gpssm_core.dynamics.simulation import run_chain, sample_step
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.simulated import MIXED, escape_limits, run_stretch, unmixed_share
from gpssm_core.findings import Finding, Verdict
from gpssm_core.findings import checks as say
from gpssm_core.tolerances import HUGE, UNSEEN

_SIGNIFICANCE = 0.05
# With a smaller spectral gap, one step moves too little mass between wells for the test to see.
_RARE = 0.01
_MOST_STEPS_IN_ALL = 20_000_000
_DRAWN_RUNS, _DRAWN_STEPS = 16, 200
_FEWEST_RUNS = 10
# Of the many gaps that are tested, chance leaves none at this many standard errors.
_BEYOND_CHANCE = 4.5


def histogram(values: Array, edges: Array) -> Array:
    """Bar heights as a density. Values beyond the edges count in the total."""
    return np.histogram(values, edges)[0] / (max(len(values), 1) * np.diff(edges))


@dataclass(frozen=True, eq=False)
class OneStepCheck(Verdict):
    """Samples of the density, the same one step on, and the two-sample KS test between them.

    With several states, the test is on the state that differs most, with Bonferroni's correction.
    """

    inputs: Array
    outputs: Array
    # The same in model coordinates. A figure needs no test, so that waits until it is asked for.
    compared: tuple[Array, Array] = field(repr=False)
    # What the density's own sampling error adds to 1/m + 1/n.
    own_variance: float
    # What a pass would not show.
    caveats: tuple[Finding, ...]
    # What was checked, for names and figures. A cache that holds it already leaves it out.
    equilibrium: Any = field(repr=False)

    @cached_property
    def statistic(self) -> float:
        from scipy.stats import ks_2samp  # SciPy's statistics are slow to import

        before, after = self.compared
        return float(ks_2samp(before, after, method="asymp").statistic.max()) if len(after) else 1.0

    @property
    def p_value(self) -> float:
        before, after = self.compared
        if not len(after):
            return 0.0
        size = (1 / len(before) + 1 / len(after) + self.own_variance) ** -0.5
        return min(1.0, before.shape[1] * float(kolmogorov(size * self.statistic)))

    @property
    def passed(self) -> bool:
        return self.p_value >= _SIGNIFICANCE

    @property
    def findings(self) -> tuple[Finding, ...]:  # type: ignore[override]
        return (say.one_step(self.passed, self.p_value), *self.caveats * self.passed)

    def histograms(self, state: int = 0, bins: int = 60) -> tuple[Array, Array, Array]:
        """(edges, input heights, output heights), as densities."""
        low, high = np.quantile(self.inputs[:, state], [5e-4, 1 - 5e-4])
        narrowest = 4 * bins * np.spacing(abs(low) + 1 / HUGE)
        edges = np.linspace(low, max(high, low + narrowest), bins + 1)
        before, after = (histogram(x[:, state], edges) for x in (self.inputs, self.outputs))
        return edges, before, after


def _limits(equilibrium: Equilibrium) -> Array:
    """A quasi-stationary density is that of the runs that have not escaped its box."""
    return everywhere(equilibrium.n_states) if equilibrium.exists else equilibrium.density.box


@public
def check_one_step(
    model: Dynamics, equilibrium: Equilibrium, samples: int = 30_000, seed: int = 0
) -> OneStepCheck:
    """The paper's validation (section V-A)."""
    checked = equilibrium
    model, equilibrium = with_noise(model, checked.noise), checked.coordinates
    inputs = equilibrium.sample(whole_number("samples", samples, 100, 1_000_000), seed)
    outputs = sample_step(model, inputs, random_generator(seed).spawn(1)[0])
    outputs = outputs[within(_limits(equilibrium), outputs)]
    own = 2 / len(equilibrium.density.weights) if equilibrium.runs else 0.0
    caveats: tuple[Finding, ...] = () if equilibrium.converged else (say.blind_to_slow_errors(),)
    if len(equilibrium.wells) > 1 and (equilibrium.spectral_gap or 0) < _RARE:
        caveats = (say.blind_to_weights(),)
    shown = model.space.shown(inputs), model.space.shown(outputs)
    return OneStepCheck(*shown, (inputs, outputs), own, caveats, checked)


@dataclass(frozen=True, eq=False)
class LongRuns(Verdict):
    """Runs from scattered starts, compared with a density over their second halves.

    `paths` (201, 16, n) are the beginnings of runs, to draw, NaN after an escape. `states` (k, n)
    sample the second halves. `distance` is the largest gap between the distribution functions.
    `outcome` is "stuck" if the runs did not forget their starts, so that they cannot judge.
    """

    paths: Array
    states: Array
    distance: float
    outcome: Literal["agree", "disagree", "stuck", "escape"]
    findings: tuple[Finding, ...]
    equilibrium: Equilibrium = field(repr=False)


@public
def check_long_runs(
    model: Dynamics, equilibrium: Equilibrium, runs: int = 200, steps: int = 600, seed: int = 0
) -> LongRuns:
    runs, steps = whole_number("runs", runs, 20, 100_000), whole_number("steps", steps, 20, 100_000)
    if runs * steps > _MOST_STEPS_IN_ALL:
        raise InputError(
            f"runs × steps is {runs * steps:,}. Keep it within {_MOST_STEPS_IN_ALL:,}."
        )
    checked = equilibrium
    model, equilibrium = with_noise(model, checked.noise), checked.coordinates
    rng, space = random_generator(seed), model.space
    starts = scattered_starts(model.space.region, runs)
    drawn = starts[:_DRAWN_RUNS]
    paths = np.array([drawn, *run_chain(model, drawn, min(steps, _DRAWN_STEPS), rng)])
    limits = _limits(equilibrium)
    early = states = starts[None]
    for _ in range(2 * equilibrium.has_density):
        if len(states):
            early, states = states, run_stretch(model, states[-1], steps // 2, limits, rng)[0]
    if not equilibrium.has_density or not len(states):
        gone = int((~within(escape_limits(model, False), paths[-1])).sum())
        finding = say.runs_far_away(len(paths) - 1, gone, len(drawn))
        return LongRuns(
            space.shown(paths), np.empty((0, space.measured)), np.nan, "escape", (finding,), checked
        )
    late = _still_on_their_way(model, equilibrium, early)
    late &= (~late).sum() >= _FEWEST_RUNS
    states = states[:, ~late]
    distance, significant = _compare(states, equilibrium)
    outcome: Literal["agree", "disagree", "stuck"] = "disagree" if significant else "agree"
    unmixed = unmixed_share(states) > (1 if significant else 5) * MIXED
    if unmixed or not equilibrium.weights_determined:
        outcome = "stuck"
    finding = say.long_runs(outcome, runs, steps, int(late.sum()), distance)
    sample = space.shown(states).reshape(-1, space.measured)
    return LongRuns(space.shown(paths), sample, distance, outcome, (finding,), checked)


def _still_on_their_way(model: Dynamics, equilibrium: Equilibrium, early: Array) -> Mask:
    """Runs that left the data, and did not reach the density's bulk in their first half."""
    bulk = equilibrium.quantiles([0.02, 0.98]).T
    return np.logical_not(
        within(bulk, early).any(axis=0) | within(model.space.region, early).all(axis=0)
    )


def _compare(states: Array, equilibrium: Equilibrium) -> tuple[float, bool]:
    """The largest gap in a distribution function, and whether chance cannot explain the gaps."""
    levels = np.array([0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99])
    runs = states.shape[1]
    distance, significant = 0.0, False
    for i in range(equilibrium.n_states):
        x = np.quantile(states[:, :, i], levels)
        by_run = (states[:, :, i, None] <= x).mean(axis=0)
        # A map with no noise settles on points, and the distribution function jumps there.
        below, above = (
            equilibrium.cdf(x + side * 4 * np.spacing(np.abs(x)), i) for side in (-1, 1)
        )
        gaps = np.maximum(0, np.maximum(below - by_run.mean(axis=0), by_run.mean(axis=0) - above))
        # A simulated density has an error of its own.
        error = by_run.std(axis=0) * np.sqrt(1 / runs + 1 / (equilibrium.runs or np.inf))
        distance = max(distance, float(gaps.max()))
        significant |= bool((gaps > _BEYOND_CHANCE * error + 2 * UNSEEN).any())
    return distance, significant
