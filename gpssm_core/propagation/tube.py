"""The result of every propagation method."""

from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, finite_array
from gpssm_core.dynamics import StateSpace
from gpssm_core.findings import Finding, sentences
from gpssm_core.findings import tubes as say
from gpssm_core.shown import Shown
from gpssm_core.systems import Trajectory

# Sampled methods keep these quantiles of each state at each step, not every path.
LEVELS = np.linspace(0, 1, 201)
# The probability within two standard deviations of a Gaussian's mean.
TWO_SIGMA = float(ndtr(2) - ndtr(-2))
# A tube this many times wider than the samples says nothing of where the state is.
FAR_TOO_WIDE = 5.0
_WORTH_MENTIONING = 0.05


@dataclass(frozen=True)
class Split:
    """At `step`, the samples of `state` form two groups, with `share_below` in the lower one."""

    step: int
    state: int
    share_below: float
    centres: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Past:
    """A log's last unbroken rows, in its units. `time` is in seconds since 1970 if `dated`."""

    values: Array
    time: Array
    time_name: str | None
    dated: bool
    zone: tzinfo | None = None


@dataclass(frozen=True, eq=False)
class Tube(Shown):
    """The predicted distribution of the state at steps 0 to `steps`.

    If the prediction grows past what a float holds, every row after `last_step` is NaN.
    """

    method: str
    space: StateSpace
    mean: Array  # (steps + 1, n)
    cov: Array  # (steps + 1, n, n)
    # The probability of lying outside the training box, by over 3% of its width, (steps + 1,).
    outside: Array
    # Sampled methods only. Moments and quantiles are those of the paths that have not escaped.
    samples: int = 0
    quantiles: Array | None = None  # (steps + 1, n, len(LEVELS))
    paths: Array | None = None  # the first few, (k, steps + 1, n)
    survival: Array | None = None  # the share of paths that have not escaped, (steps + 1,)
    # The first step at which the prediction has no data behind it.
    leaves_data_at: int | None = None
    # Whether the dynamics hold only where there are data, unlike a known map.
    learned: bool = False
    # The first step at which a Gaussian with this mean and covariance misdescribes the samples.
    misleads_at: int | None = None
    split: Split | None = None
    # The Monte Carlo run that a Gaussian method was checked against, if one was needed.
    simulation: "Tube | None" = None
    findings: tuple[Finding, ...] = ()
    # Of a forecast: the rows that lead up to it. The last is step 0.
    past: Past | None = None
    # What `in_units` needs, and what it was made from.
    sample_moments: tuple[Array, Array] | None = None
    solved: "Tube | None" = None

    @property
    def coordinates(self) -> "Tube":
        """The same in model coordinates, with every lag. There a Gaussian method's is Gaussian."""
        return self.solved or self

    def in_units(self, space: StateSpace) -> "Tube":
        """A method's result, as the user of `space` gets it."""
        if space.plain:
            return self
        mean, cov = self.sample_moments or space.gaussian_moments(self.mean, self.cov)
        split = self.split
        if split is not None:
            low, high = space.scales[split.state].to_data(split.centres).tolist()
            split = replace(split, centres=(low, high))
        return replace(
            self,
            space=space,
            mean=mean,
            cov=cov,
            quantiles=None if self.quantiles is None else space.shown(self.quantiles.mT).mT,
            paths=None if self.paths is None else space.shown(self.paths),
            split=split,
            simulation=self.simulation and self.simulation.in_units(space),
            solved=self,
        )

    @property
    def verdicts(self) -> tuple[str, ...]:
        return sentences(self.findings)

    @property
    def summary(self) -> str:
        """The answer in one sentence."""
        return str(self.headline())

    def headline(self, truth: Trajectory | None = None) -> Finding:
        """Where the first state ends up; or, given the true path, how the tube holds it."""
        ends_at = self.last_step if self.last_step < self.steps else None
        data = say.OnData(self.leaves_data_at, silent=self.strays or not self.learned)
        if truth is not None:
            covered = self.coverage(truth.states)
            share, first_miss = covered.share, covered.first_miss
            if (step := truth.blow_up_step) is None:
                return say.against_truth(share, data, ends_at, self.widening >= FAR_TOO_WIDE)
            followed = first_miss is None or first_miss > step
            return say.against_blow_up(step, truth.undefined, followed, share, data, ends_at)
        # If the Gaussian misleads, the samples answer in its place.
        source = self.simulation if self.simulation and self.misleads_at is not None else self
        if source.last_step < source.steps:
            return say.grows_without_bound(self.last_step)
        name, unit = self.space.names[0], self.space.units[0]
        if self.learned and (outside := float(self.outside[-1])) > 1 - outside:
            return say.ends_outside_data(self.steps, name, outside)
        return say.ends_near(self.steps, name, unit, source.ending(0), source is not self, data)

    def ending(self, state: int) -> say.Ending:
        """The median and the 2σ band of one state at the last step."""
        values = [float(row[self.last_step, state]) for row in (self.quantile(0.5), *self.band())]
        return say.Ending(values[0], values[1], values[2], self.space.scales[state].lowest)

    @property
    def steps(self) -> int:
        return len(self.mean) - 1

    @property
    def last_step(self) -> int:
        return int(np.isfinite(self.mean).all(axis=1).sum()) - 1

    @property
    def escaped(self) -> float:
        """The share of paths that ran off to infinity."""
        return 0.0 if self.survival is None else float(1 - self.survival[-1])

    @property
    def strays(self) -> bool:
        """Whether a part of the prediction worth mentioning has no data behind it."""
        return self.leaves_data_at is not None or bool((self.outside >= _WORTH_MENTIONING).any())

    @property
    def widening(self) -> float:
        """How many times wider than its `simulation`'s the last 2σ band is, in the worst state."""
        if self.simulation is None:
            return 1.0
        step = min(self.last_step, self.simulation.last_step)
        own, sampled = (np.ptp(tube.band(), axis=0)[step] for tube in (self, self.simulation))
        return float(np.max(own[sampled > 0] / sampled[sampled > 0], initial=1.0))

    @property
    def sd(self) -> Array:
        return np.sqrt(np.diagonal(self.cov, axis1=1, axis2=2))

    def quantile(self, level: float) -> Array:
        """Each state's quantile at each step, (steps + 1, n): the samples', or the Gaussian's."""
        _check_probability("level", level)
        if self.solved is not None:
            return self.space.shown(self.solved.quantile(level))
        if self.quantiles is None:
            return self.mean + ndtri(level) * self.sd
        return interpolate_sorted(self.quantiles, np.array([level]))[..., 0]

    def cdf(self, step: int, state: int, x: ArrayLike) -> Array:
        """The probability that one state is at most `x` at one step."""
        if self.solved is not None:
            return self.solved.cdf(step, state, self.space.scales[state].upper_to_model(x))
        if self.quantiles is not None:
            return np.interp(np.asarray(x, dtype=float), self.quantiles[step, state], LEVELS)
        offset, sd = np.subtract(x, self.mean[step, state]), self.sd[step, state]
        return ndtr(offset / sd) if sd > 0 else np.heaviside(offset, 1.0)

    def band(self, probability: float = TWO_SIGMA) -> tuple[Array, Array]:
        """The lower and upper edges of the central band. For a Gaussian, the default is ±2σ."""
        _check_probability("probability", probability)
        return self.quantile((1 - probability) / 2), self.quantile((1 + probability) / 2)

    def coverage(self, truth: ArrayLike) -> "Coverage":
        """How much of a true path from step 0 the 2σ band holds, in every state at once.

        A path that ends early has blown up, and its missing steps count as misses.
        """
        path = finite_array("truth", truth)
        path = path[:, None] if path.ndim == 1 else path
        if path.shape[1:] != self.mean.shape[1:]:
            raise InputError(
                f"truth has shape {path.shape}. Give one row per step, as in {self.mean.shape}."
            )
        path = path[1 : self.steps + 1]
        lower, upper = (edge[1 : len(path) + 1] for edge in self.band())
        inside = np.zeros(self.steps, dtype=bool)
        inside[: len(path)] = ((lower <= path) & (path <= upper)).all(axis=1)
        misses = np.flatnonzero(~inside)
        return Coverage(float(inside.mean()), int(misses[0]) + 1 if misses.size else None)


@dataclass(frozen=True)
class Coverage:
    """The share of steps at which a true path is inside the band, and its first step outside."""

    share: float
    first_miss: int | None

    @property
    def verdict(self) -> str:
        return str(say.covers(self.share))


def _check_probability(field: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{field} is {value!r}. Give a probability between 0 and 1.")


def interpolate_sorted(values: Array, levels: Array) -> Array:
    """Quantiles along the last axis of `values`, which is already sorted."""
    position = levels * (values.shape[-1] - 1)
    below = np.minimum(position.astype(int), values.shape[-1] - 2)
    lower = values[..., below]
    return lower + (position - below) * (values[..., below + 1] - lower)
