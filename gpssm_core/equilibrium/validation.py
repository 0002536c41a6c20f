"""Two checks of an equilibrium against simulation: the paper's one step, and long runs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import kolmogorov

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.scouts import scattered_starts, within
from gpssm_core.equilibrium.simulated import MIXED, escape_limits, run_stretch, unmixed_share
from gpssm_core.simulation import run_chain, sample_step
from gpssm_core.transfer.grid import Mask

_SIGNIFICANCE = 0.05
# With a smaller spectral gap, one step moves too little mass between wells for the test to see.
_RARE = 0.01
_MOST_STEPS_IN_ALL = 20_000_000
_DRAWN_RUNS, _DRAWN_STEPS = 16, 200


def histogram(values: Array, edges: Array) -> Array:
    """Bar heights as a density. Values beyond the edges count in the total."""
    return np.histogram(values, edges)[0] / (max(len(values), 1) * np.diff(edges))


@dataclass(frozen=True, eq=False)
class OneStepCheck:
    """Samples of the density, the same one step on, and the two-sample KS test between them.

    With several states, the test is on the state that differs most, with Bonferroni's correction.
    """

    inputs: Array
    outputs: Array
    statistic: float
    p_value: float
    passed: bool
    verdict: str

    def histograms(self, state: int = 0, bins: int = 60) -> tuple[Array, Array, Array]:
        """(edges, input heights, output heights), as densities."""
        low, high = np.quantile(self.inputs[:, state], [5e-4, 1 - 5e-4])
        edges = np.linspace(
            low, max(high, low + 4 * bins * np.spacing(abs(low) + 1e-100)), bins + 1
        )
        return (
            edges,
            histogram(self.inputs[:, state], edges),
            histogram(self.outputs[:, state], edges),
        )


def _ks_statistic(first: Array, second: Array) -> float:
    """Between the points of `first` its distribution function is flat, so the gap peaks at one."""
    first, second = np.sort(first), np.sort(second)
    # The positions at which a run of equal values starts, and then the end.
    ranks = np.flatnonzero(np.concatenate([[True], first[1:] > first[:-1], [True]]))
    values = first[ranks[:-1]]
    below = up_to = np.searchsorted(second, values)
    if (second.take(below, mode="clip") == values).any():
        up_to = np.searchsorted(second, values, "right")
    own = ranks / len(first)
    return float(max((below / len(second) - own[:-1]).max(), (own[1:] - up_to / len(second)).max()))


def check_one_step(
    model: Dynamics, equilibrium: Equilibrium, samples: int = 30_000, seed: int = 0
) -> OneStepCheck:
    """The paper's validation (section V-A)."""
    inputs = equilibrium.sample(whole_number("samples", samples, 100, 1_000_000), seed)
    outputs = sample_step(model, inputs, equilibrium.noise, random_generator(seed).spawn(1)[0])
    # A quasi-stationary density is that of the runs that have not escaped.
    limits = escape_limits(model, True) if equilibrium.exists else equilibrium.density.box
    outputs = outputs[within(limits, outputs)]
    statistic, p_value = 1.0, 0.0
    if len(outputs):
        statistic = max(map(_ks_statistic, inputs.T, outputs.T))
        # A simulated density is itself a sample, and that adds to the chance differences.
        own = 2 / len(equilibrium.density.weights) if equilibrium.runs else 0.0
        size = (1 / len(inputs) + 1 / len(outputs) + own) ** -0.5
        p_value = min(1.0, model.n_states * float(kolmogorov(size * statistic)))
    passed = p_value >= _SIGNIFICANCE
    p_text = f"p = {p_value:.2g}" if p_value >= 1e-3 else "p < 0.001"
    p_text = "p > 0.99" if p_value > 0.99 else p_text
    verdict = f"The KS test {'sees no' if passed else 'sees a'} change after one step ({p_text})."
    if not passed and p_value >= 1e-3:
        verdict += " It rejects a right answer up to 5% of the time, so try another seed."
    elif passed and len(equilibrium.wells) > 1 and (equilibrium.spectral_gap or 0) < _RARE:
        verdict += " It cannot check the wells' weights: any mixture of rare wells passes."
    elif passed and not equilibrium.converged:
        verdict += " That does not make the density right: one step hides a slow error."
    return OneStepCheck(inputs, outputs, statistic, p_value, passed, verdict)


@dataclass(frozen=True, eq=False)
class LongRuns:
    """Runs from scattered starts, compared with a density over their second halves.

    `paths` (201, 16, n) are the beginnings of runs, to draw, NaN after an escape. `states` (k, n)
    sample the second halves. `distance` is the largest gap between the distribution functions.
    `outcome` is "stuck" if the runs did not forget their starts, so that they cannot judge.
    """

    paths: Array
    states: Array
    distance: float
    outcome: Literal["agree", "disagree", "stuck", "escape"]
    verdict: str


def check_long_runs(
    model: Dynamics, equilibrium: Equilibrium, runs: int = 200, steps: int = 600, seed: int = 0
) -> LongRuns:
    runs, steps = whole_number("runs", runs, 20, 100_000), whole_number("steps", steps, 20, 100_000)
    if runs * steps > _MOST_STEPS_IN_ALL:
        raise InputError(
            f"runs × steps is {runs * steps:,}. Keep it within {_MOST_STEPS_IN_ALL:,}."
        )
    rng, noise, n = random_generator(seed), equilibrium.noise, model.n_states
    starts = scattered_starts(model.region, runs)
    drawn = starts[:_DRAWN_RUNS]
    paths = np.array([drawn, *run_chain(model, drawn, min(steps, _DRAWN_STEPS), noise, rng)])
    limits = escape_limits(model, True) if equilibrium.exists else equilibrium.density.box
    early = states = starts[None]
    for _ in range(2 * equilibrium.has_density):
        if len(states):
            early, states = (
                states,
                run_stretch(model, noise, states[-1], steps // 2, limits, rng)[0],
            )
    if not equilibrium.has_density or not len(states):
        gone = int((~within(escape_limits(model, False), paths[-1])).sum())
        verdict = (
            f"After {len(paths) - 1} steps, {gone} of {len(drawn)} runs are far from the data."
        )
        return LongRuns(paths, np.empty((0, n)), np.nan, "escape", verdict)
    subject = f"{runs} runs of {steps:,} steps from scattered starts"
    late = _still_on_their_way(model, equilibrium, early)
    if late.any() and (~late).sum() >= 10:
        subject = f"Of {subject}, {late.sum()} took too long to come back from afar. The others"
        states = states[:, ~late]
    distance, significant = _compare(states, equilibrium)
    sample, unmixed = states.reshape(-1, n), unmixed_share(states)
    if unmixed > (MIXED if significant else 5 * MIXED) or not equilibrium.weights_determined:
        verdict = (
            f"{subject} still remember where they began, so a simulation of this length "
            "cannot check the density."
        )
        return LongRuns(paths, sample, distance, "stuck", verdict)
    if significant:
        verdict = f"{subject} differ from the density by {distance:.1%}, more than chance allows."
        return LongRuns(paths, sample, distance, "disagree", verdict)
    verdict = f"{subject} agree with the density to {distance:.1%}, which is within chance."
    return LongRuns(paths, sample, distance, "agree", verdict)


def _still_on_their_way(model: Dynamics, equilibrium: Equilibrium, early: Array) -> Mask:
    """Runs that left the data, and did not reach the density's bulk in their first half."""
    bulk = equilibrium.quantiles([0.02, 0.98]).T
    return np.logical_not(within(bulk, early).any(axis=0) | within(model.region, early).all(axis=0))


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
        significant |= bool((gaps > 4.5 * error + 2e-3).any())
    return distance, significant
