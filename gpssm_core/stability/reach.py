"""The chance of entering a target before leaving a box: h = 1 in the one, 0 outside the other,
and h(x) = E[h(x')] between. It is simulated, with more paths where the answer is in doubt.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates, spline_filter

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.capabilities import is_learned
from gpssm_core.checks import InputError, finite_array, random_generator, whole_number
from gpssm_core.credible import plausible_maps
from gpssm_core.dynamics import Dynamics, KnownMap, StateSpace, with_noise
from gpssm_core.dynamics.boxes import padded
from gpssm_core.dynamics.contract import mean_map
from gpssm_core.dynamics.driven import is_driven
from gpssm_core.dynamics.simulation import MAX_SAMPLES, MAX_STEPS, sample_step
from gpssm_core.findings import Finding, Verdict
from gpssm_core.findings import control as say
from gpssm_core.progress import checkpoint, portion
from gpssm_core.stability.regions import Ball, Box
from gpssm_core.stability.times import checked_target

# A start is safe from this chance up.
SAFE = 0.9
# Standard errors: of a figure, a curve, a colour in a map, and which side of a half a draw is on.
_FINE, _CURVE, _COARSE, _SIDE = 0.005, 0.012, 0.1, 0.2
_FIRST_PATHS, _BATCH = 4, 50_000
# Paths are given up once this many steps have passed in which under this share of them ended.
_PATIENCE, _STALLED = 250, 0.02
# Nodes per axis on which a drawn map of one or two states is tabulated.
_NODES = {1: 400, 2: 56}


@public
def reach_probability(
    model: Dynamics,
    starts: ArrayLike,
    target: Box | Ball,
    within: Box | None = None,
    noise: bool = True,
    *,
    steps: int | None = None,
    error: float = _FINE,
    seed: int = 0,
) -> Array:
    """(k,): the chance of entering `target` before leaving `within`, by default the data's box.

    `steps` also limits the time allowed. `error` is the standard error of each chance.
    """
    dynamics = with_noise(model, noise)
    if finite_array("error", error).ndim or not _FINE / 10 <= error < 1:
        raise InputError(f"error is {error!r}. Give a number from {_FINE / 10:g} to below 1.")
    return _Question.of(model.space, starts, target, within, steps).chance(dynamics, error, seed)


@public
def reach_agreement(
    model: Dynamics,
    starts: ArrayLike,
    target: Box | Ball,
    within: Box | None = None,
    *,
    steps: int | None = None,
    draws: int = 20,
    seed: int = 0,
) -> Array:
    """(k,): the share of plausible maps that agree with the model on whether it is likely."""
    question = _Question.of(with_noise(model, True).space, starts, target, within, steps)
    return question.agreement(model, question.chance(model, _COARSE, seed), draws, seed)


@dataclass(frozen=True, eq=False)
class ReachMap(Verdict):
    """`probability[i, j]` is from the start with `states` at axes[0][i] and axes[1][j]."""

    states: tuple[int, ...]
    axes: tuple[Array, ...]
    probability: Array
    agreement: Array | None
    space: StateSpace
    target: Box
    within: Box  # The part of the data's box that is mapped.

    @property
    def safe_share(self) -> float:
        return float((self.probability >= SAFE).mean())

    @property
    def findings(self) -> tuple[Finding, ...]:  # type: ignore[override]
        agreed = None if self.agreement is None else float((self.agreement >= SAFE).mean())
        return (say.safe_starts(self.safe_share, SAFE, agreed),)


@public
def reach_map(
    model: Dynamics,
    target: Box,
    within: Box | None = None,
    noise: bool = True,
    *,
    plane: tuple[int, int] = (0, 1),
    q: int | None = None,
    steps: int | None = None,
    draws: int = 0,
    seed: int = 0,
) -> ReachMap:
    """Over the part of the data's box that is within the limits. Other states start on target."""
    dynamics, space = with_noise(model, noise), model.space
    m, known = space.measured, space.shown_region.T
    limits, goal = (within or Box(*known)).for_states(m), target.for_states(m)
    low, high = known.clip(limits.lower, limits.upper)
    if (low >= high).any():
        raise InputError("The limits hold no part of the data. Widen them.")
    states = tuple(whole_number("plane", state, 0, m - 1) for state in (plane if m > 1 else (0,)))
    q = whole_number("q", (121 if m == 1 else 41) if q is None else q, 2, 300)
    # The middles of the cells, since a start on a limit leaves at once as often as not.
    axes = tuple(low[i] + (np.arange(q) + 0.5) / q * (high[i] - low[i]) for i in states)
    x = np.tile(np.clip([goal.lower, goal.upper], low, high).mean(axis=0), (q,) * len(axes) + (1,))
    x[..., states] = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    question = _Question.of(space, x.reshape(-1, m), target, Box(low, high), steps)
    with portion(0, 2 if draws else 1):
        chance = question.chance(dynamics, _COARSE if m > 1 else _CURVE, seed)
    agreement = None
    if draws and is_learned(model):
        with portion(1, 2):
            agreement = question.agreement(dynamics, chance, draws, seed).reshape(x.shape[:-1])
    return ReachMap(
        states, axes, chance.reshape(x.shape[:-1]), agreement, space, goal, Box(low, high)
    )


@dataclass(frozen=True, eq=False)
class _Question:
    """In model coordinates."""

    starts: Array
    target: Box | Ball
    within: Box
    steps: int | None

    @classmethod
    def of(
        cls, space: StateSpace, starts: ArrayLike, target: Any, within: Any, steps: int | None
    ) -> "_Question":
        if not isinstance(within, Box | None):
            raise InputError(f"within is {within!r:.60}. Give a Box, or None for the data's box.")
        rows = space.states("starts", starts)
        if len(rows) > MAX_SAMPLES:
            raise InputError(f"starts has {len(rows):,} rows. The limit is {MAX_SAMPLES:,}.")
        box = (within or Box(*space.shown_region.T)).in_coordinates(space)
        steps = None if steps is None else whole_number("steps", steps, 0, MAX_STEPS)
        return cls(rows, checked_target(target, space), box, steps)

    def chance(self, dynamics: Dynamics, error: float, seed: int) -> Array:
        rng, inside = random_generator(seed), self.within.contains(self.starts)
        arrived = inside & self.target.contains(self.starts)
        asked = np.flatnonzero(inside & ~arrived)
        reached, tried = np.zeros((2, len(asked)))
        while True:
            # Jeffreys' estimate, so that a few paths that agree do not count as certain.
            likely = (reached + 0.5) / (tried + 1)
            wanted = np.ceil(likely * (1 - likely) / error**2)
            more = np.minimum(wanted - tried, np.maximum(3 * tried, _FIRST_PATHS))
            more = np.where(more > 0, np.maximum(more, tried // 4), 0).astype(np.intp)
            if not more.any():
                break
            owners = np.repeat(np.arange(len(asked)), more)
            for part in np.array_split(owners, -(-len(owners) // _BATCH)):
                ends = self._outcomes(dynamics, self.starts[asked[part]], rng)
                reached += np.bincount(part, ends, len(asked))
            tried += more
        chance = arrived.astype(float)
        chance[asked] = reached / tried
        return chance

    def _outcomes(self, dynamics: Dynamics, x: Array, rng: np.random.Generator) -> Array:
        """1 for each path that reaches the target, and else 0.

        With no limit on time, a path that has not ended shares the fate of the last ones that did:
        by then it has forgotten its start. If none did, it never arrives.
        """
        outcomes, going, late = np.zeros(len(x)), np.arange(len(x)), np.zeros(2)
        for step in range(1, (MAX_STEPS if self.steps is None else self.steps) + 1):
            checkpoint("Following paths to the target")
            x = sample_step(dynamics, x, rng)
            inside = self.within.contains(x)
            arrived = inside & self.target.contains(x)
            outcomes[going[arrived]] = 1
            late += np.count_nonzero(arrived), np.count_nonzero(~inside)
            x, going = x[inside & ~arrived], going[inside & ~arrived]
            if not len(x):
                break
            if self.steps is None and step % _PATIENCE == 0:
                if step > _PATIENCE and (late.sum() < _STALLED * len(x) or step == MAX_STEPS):
                    outcomes[going] = late[0] / max(late.sum(), 1)
                    break
                late[:] = 0
        return outcomes

    def agreement(self, model: Dynamics, chance: Array, draws: int, seed: int) -> Array:
        maps, likely, agreeing = plausible_maps(model, draws, SAFE, seed), chance > 1 - chance, 0
        for index, draw in enumerate(maps):
            with portion(index, len(maps)):
                own = self.chance(self._tabulated(draw), _SIDE, seed + index)
            agreeing += (own > 1 - own) == likely
        return np.asarray(agreeing) / len(maps)

    def _tabulated(self, draw: KnownMap) -> Dynamics:
        """A cubic spline of a drawn map, which costs a tenth as much as its many waves do."""
        space, n = draw.space, draw.space.n_states
        box = np.column_stack([self.within.lower, self.within.upper])[space.originals]
        if n not in _NODES or is_driven(space) or not np.isfinite(box).all():
            return draw
        low, high = padded(box, 0.1).T
        nodes = np.stack(np.meshgrid(*np.linspace(low, high, _NODES[n]).T, indexing="ij"), axis=-1)
        values = mean_map(draw, nodes.reshape(-1, n)).T.reshape(n, *nodes.shape[:-1])
        tables = [spline_filter(each, mode="nearest") for each in values]

        def spline(x: Array) -> Array:
            places = ((x - low) / (high - low) * (_NODES[n] - 1)).T
            parts = [map_coordinates(t, places, mode="nearest", prefilter=False) for t in tables]
            return np.column_stack(parts)

        return KnownMap(spline, draw.noise, space)
