"""A plant whose inputs are set: ordinary dynamics, on which every solver works.

Feedback on the states alone makes each past input a function of past states, so the loop's state
is just lags. A controller that uses its own past inputs adds those. A replay or a season adds a
clock. Under a season, the plant's map is that of the states less the season's level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.control.layout import Layout, past_name
from gpssm_core.control.rules import Feedback, Replay
from gpssm_core.dynamics import GaussianNoise, NoiseLaw, NoisyMap, StateSpace, Step
from gpssm_core.dynamics.contract import mean_map
from gpssm_core.dynamics.driven import DrivenSpace
from gpssm_core.findings import Finding, sentences
from gpssm_core.shown import Shown


class Skeleton(NamedTuple):
    """x' = slope x + intercept + the plant's bend + noise + something of size at most `slack`."""

    slope: Array
    intercept: Array
    slack: Array


@dataclass(frozen=True, eq=False)
class Wiring:
    """From the loop's state to what the plant looks at, and on to the loop's next state."""

    layout: Layout
    rule: Feedback
    replay: Replay | None = None

    @property
    def unclocked(self) -> "Wiring":
        """With replayed inputs and the season at their means."""
        return replace(self, replay=None)

    @cached_property
    def _memory(self) -> int:
        """Blocks of past inputs that the loop's state holds."""
        return self.rule.memory and max(self.rule.memory, self.layout.input_lags - 1)

    @cached_property
    def _own(self) -> StateSpace:
        layout, rule = self.layout, self.rule
        if rule.held:
            return layout.space
        return layout.deepened(rule.lags + (0 if self._memory else layout.input_lags - 1))

    @cached_property
    def space(self) -> StateSpace:
        layout, space, blocks = self.layout, self._own, self._memory
        if blocks:
            names = [past_name(name, lag + 1) for lag in range(blocks) for name in layout.inputs]
            region, usual = np.tile(layout.ranges, (blocks, 1)), np.tile(layout.usual, blocks)
            space = DrivenSpace.beside(space, names, region, usual)
        if self.replay:
            space = DrivenSpace.clocked(space, len(self.replay.values), self.replay.first)
        return space

    def _rows(self, x: Array) -> Indices:
        return np.floor(np.nan_to_num(x[:, -1]) % self.space.widths[-1]).astype(np.intp)

    def inputs(self, x: Array, law: Any = None) -> Array:
        """The current and past inputs at each state, (k, input_lags × p). `law` is the rule's."""
        if not self.replay:
            return self._fed_back(x, law or self.rule)
        rows = self._rows(x)[:, None] - np.arange(self.layout.input_lags)
        given = self.replay.values.take(rows, axis=0, mode="wrap").reshape(len(x), -1)
        if self.replay.given.all():
            return given
        return np.where(np.isnan(given), self._fed_back(x, law or self.rule), given)

    def _fed_back(self, x: Array, law: Any) -> Array:
        rule, n, blocks = self.rule, self._own.n_states, self.layout.input_lags
        m, p, states = self._own.measured, len(self.layout.inputs), self._own.to_data(x[:, :n])
        if self._memory:
            now = law(np.hstack([states[:, : rule.lags * m], x[:, n : n + rule.memory * p]]))
            return np.hstack([now, x[:, n : n + (blocks - 1) * p]])
        if rule.held:
            return np.tile(law(states[:, :m]), blocks)
        return np.hstack([law(states[:, j * m : (j + rule.lags) * m]) for j in range(blocks)])

    def seen(self, x: Array, law: Any = None) -> Array:
        states = x[:, : self.layout.space.n_states]
        if self.replay and self.replay.levels is not None:
            states = states - self.replay.levels[self._rows(x), 1:].reshape(states.shape)
        return np.hstack([states, self.inputs(x, law)])

    def following(self, x: Array, z: Array, states: Array) -> Array:
        """The loop's next state, given the plant's next `states` from z."""
        n, m, p = self._own.n_states, self._own.measured, len(self.layout.inputs)
        parts, first = [states[:, :m], x[:, : n - m]], self.layout.space.n_states
        if self._memory:
            parts += [z[:, first : first + p], x[:, n : n + (self._memory - 1) * p]]
        if self.replay:
            parts.append((x[:, -1:] + 1) % len(self.replay.values))
            if self.replay.levels is not None:
                parts[0] = parts[0] + self.replay.levels[self._rows(x), 0]
        return np.hstack(parts)

    def widened(self, values: Array) -> Array:
        """Values for the plant's states, (..., at least m), with zeros for the rest of the loop."""
        m, wide = self._own.measured, np.zeros((*values.shape[:-1], self.space.n_states))
        wide[..., :m] = values[..., :m]
        return wide


@dataclass(frozen=True, eq=False)
class _LoopNoise:
    law: NoiseLaw
    wiring: Wiring

    @property
    def sd(self) -> Array:
        return self.wiring.widened(self.law.sd)

    @property
    def largest_variance(self) -> Array:
        return self.wiring.widened(self.law.largest_variance)

    @property
    def constant(self) -> bool:
        return self.law.constant

    def at(self, x: Array) -> Step:
        step, wide = (
            self.law.at(self.wiring.seen(x[:1] if self.constant else x)),
            self.wiring.widened,
        )
        return replace(step, means=wide(step.means), variances=wide(step.variances))


class Loop(NoisyMap, Shown):
    """`joint` gives the next states from z, as the first of its outputs."""

    sensor_sd: Array | None = None

    def __init__(self, joint: Any, wiring: Wiring) -> None:
        self.joint, self.wiring, self.space, law = joint, wiring, wiring.space, joint.noise
        if isinstance(law, GaussianNoise):
            self.noise = GaussianNoise(wiring.widened(law.sd), law.correlation)
        else:
            self.noise = _LoopNoise(law, wiring)

    def __repr__(self) -> str:
        return f"Loop({', '.join(self.names)} under {', '.join(self.wiring.layout.inputs)})"

    def without_noise(self) -> Any:
        quiet = object.__new__(type(self))
        vars(quiet).update(vars(self))
        Loop.__init__(quiet, self.joint.without_noise(), self.wiring)
        return quiet

    def inputs_at(self, states: Any) -> Array:
        """What the rule sets at each of these states, (k, inputs)."""
        found = self.wiring.inputs(self.space.states("states", states))
        return found[:, : len(self.wiring.layout.inputs)]

    def moments_at(self, x: Array) -> tuple[Array, Array]:
        mean, variance = self.joint.moments_at(z := self.wiring.seen(x))
        return self.wiring.following(x, z, mean), self.wiring.widened(variance)

    def mean_at(self, x: Array) -> Array:
        z = self.wiring.seen(x)
        return self.wiring.following(x, z, mean_map(self.joint, z))

    @cached_property
    def _straight_inputs(self) -> Mask:
        """For each input, whether it is affine in the loop's coordinates."""
        rule, replay = self.wiring.rule, self.wiring.replay
        straight = rule.affine & (self.space.linear or rule.held)
        return straight & ~replay.given if replay else straight

    @cached_property
    def _limits(self) -> Array:
        limits, replay = self.wiring.rule.limits, self.wiring.replay
        if not replay:
            return limits
        ranges = np.column_stack([replay.values.min(axis=0), replay.values.max(axis=0)])
        return np.where(replay.given[:, None], ranges, limits)

    @cached_property
    def _tame(self) -> bool:
        """Whether every input is affine or bounded."""
        return bool((self._straight_inputs | np.isfinite(self._limits).all(axis=1)).all())

    @property
    def growth(self) -> int | None:
        own = self.joint.growth
        if own == 0 and not self.wiring.rule.memory:
            return 0
        return 1 if own in (0, 1) and self._tame else None

    @cached_property
    def skeleton(self) -> Skeleton | None:
        """None unless the plant is a line plus a bounded bend, and its inputs are tame."""
        line, wiring = getattr(self.joint, "far_slope", None), self.wiring.unclocked
        kernels = [gp.kernel for gp in getattr(self.joint, "learned", {}).values()]
        if line is None or not self._tame or any(kernel.growth != 0 for kernel in kernels):
            return None
        straight, space, replay = self._straight_inputs, wiring.space, self.wiring.replay
        sides = np.where(straight[:, None], 0.0, self._limits)
        middle, half = sides.mean(axis=1), np.ptp(sides, axis=1) / 2
        x = np.vstack([np.zeros(space.n_states), np.diag(space.widths)])
        z = wiring.seen(x, lambda seen: np.where(straight, wiring.rule(seen), middle))
        ends = wiring.following(x, z, self.joint.next_states(z, np.zeros(z.shape)))
        layout, slope = wiring.layout, (ends[1:] - ends[0]).T / space.widths
        level = np.zeros(space.measured)
        if replay and replay.levels is not None:
            level = np.abs(replay.levels).max(axis=(0, 1))
        reach = np.r_[np.tile(level, layout.lags), np.tile(half, layout.input_lags)]
        slack = wiring.widened(np.abs(line[: len(level)]) @ reach + level)
        if isinstance(space, DrivenSpace):
            slack[space.own.n_states :][: len(half)] = half
        if not replay:
            return Skeleton(slope, ends[0], slack)
        clock = len(replay.values) / 2
        return Skeleton(np.pad(slope, (0, 1)), np.append(ends[0], clock), np.append(slack, clock))

    @property
    def straight(self) -> bool:
        """Whether it is one affine map with even noise, whose moments have a closed form."""
        gps = getattr(self.joint, "learned", {}).values()
        plain = all(gp.flat for gp in gps) and getattr(self.joint, "straight", True)
        even = self.noise.constant and not self.wiring.replay
        return bool(plain and even and self._straight_inputs.all())

    @property
    def far_slope(self) -> Array | None:
        return self.skeleton and self.skeleton.slope


class LearnedLoop(Loop):
    """`X` and `Y` are the plant's pairs. They were taken under other inputs than the loop's."""

    as_logged = False

    def __init__(self, joint: Any, wiring: Wiring, findings: tuple[Finding, ...]) -> None:
        super().__init__(joint, wiring)
        self.findings = findings

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.findings)

    @cached_property
    def X(self) -> Array:
        return self._as_states(self.joint.X)

    @cached_property
    def Y(self) -> Array:
        return self._as_states(self.joint.Y)

    @property
    def centre(self) -> Array:
        """The point about which second moments are taken: the plant's prior mean."""
        return self._as_states(self.joint.y_offset[None])[0]

    def _as_states(self, z: Array) -> Array:
        own, space = self.wiring.layout.space.n_states, self.space
        initial, replay = getattr(space, "initial", ()), self.wiring.replay
        if replay and replay.levels is not None:
            z = z[:, :own] + replay.levels[replay.first, 1:].ravel()
        deeper = space.originals[own : space.n_states - len(initial)]
        return np.hstack([z[:, :own], z[:, deeper], np.tile(initial, (len(z), 1))])

    def draw_functions(self, count: int, seed: int = 0) -> "LoopDraws":
        return LoopDraws(self.joint.draw_functions(count, seed), self.wiring)


@dataclass(frozen=True, eq=False)
class LoopDraws:
    """Plausible plants, each under the same rule."""

    plants: Any
    wiring: Wiring

    def __len__(self) -> int:
        return len(self.plants)

    def __getitem__(self, index: int) -> Loop:
        return Loop(self.plants[index], self.wiring)

    def __iter__(self) -> Iterator[Loop]:
        return (self[index] for index in range(len(self)))

    @property
    def side_by_side(self) -> Loop:
        return Loop(self.plants.side_by_side, self.wiring)
