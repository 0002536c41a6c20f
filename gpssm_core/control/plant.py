"""x' = f(x, u) + noise. It has no long run of its own until `under` says how u is set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import InputError, state_vector, whole_number
from gpssm_core.control.layout import Layout
from gpssm_core.control.linear import Linearisation, Regulator, linearised
from gpssm_core.control.loop import LearnedLoop, Loop, Wiring
from gpssm_core.control.rest import rest_inputs, rest_states
from gpssm_core.control.rules import Feedback, Replay, input_rows, read_rule
from gpssm_core.dynamics import StateSpace
from gpssm_core.dynamics.contract import mean_map
from gpssm_core.findings import Finding, sentences
from gpssm_core.findings import control as say
from gpssm_core.shown import Shown

MOST_DRAWS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Plant(Shown):
    """`joint` is a model or a known map of z, as `layout` has it. `logged` is a log's inputs."""

    joint: Any
    layout: Layout
    findings: tuple[Finding, ...] = ()
    logged: Array | None = None

    def __repr__(self) -> str:
        return f"Plant({', '.join(self.names)} driven by {', '.join(self.inputs)})"

    @property
    def space(self) -> StateSpace:
        return self.layout.space

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.layout.inputs

    @property
    def n_states(self) -> int:
        return self.space.measured

    @property
    def names(self) -> tuple[str, ...]:
        return self.space.names[: self.n_states]

    @property
    def region(self) -> Array:
        return self.space.shown(self.space.region.T).T

    @property
    def noise_sd(self) -> Array:
        return self.joint.noise.sd[: self.n_states]

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.findings)

    @public
    def predict_mean(self, x: ArrayLike, inputs: Any) -> Array:
        """f at k states, where `inputs` (one row, or k) have held for all their lags."""
        states, rows = self.space.states("x", x), input_rows(self.layout, inputs, "inputs")
        if len(rows) not in (1, len(states)):
            raise InputError(f"inputs has {len(rows)} rows. Give 1, or one for each row of x.")
        held = np.tile(rows, (len(states) // len(rows), self.layout.input_lags))
        return self.space.shown(mean_map(self.joint, np.hstack([states, held])))

    def under(self, rule: Any, limits: Any = None) -> Loop:
        """The dynamics with the inputs set by `rule`, and clipped to `limits` (low, high).

        A rule gives each input a number, a formula of the states, or "log" for its logged values.
        Or it is a callable of the states, or a table of rows to replay.
        """
        return self.wired(*self._read(rule, limits))

    def _read(self, rule: Any, limits: Any) -> tuple[Feedback, Replay | None]:
        rule = rule.formula if isinstance(rule, Regulator) else rule
        return read_rule(self.layout, rule, limits, self.logged)

    def wired(self, rule: Feedback, replay: Replay | None) -> Loop:
        wiring = Wiring(self.layout, rule, replay)
        if not hasattr(self.joint, "draw_functions"):
            return Loop(self.joint, wiring)
        values = rule(np.zeros((1, self.n_states))) if rule.held else self.layout.usual[None]
        values = np.where(replay.given, replay.values, values) if replay else values
        return LearnedLoop(self.joint, wiring, (*self.untried(values), *self.findings))

    def untried(self, values: Array) -> Iterator[Finding]:
        for name, column, (low, high) in zip(
            self.inputs, values.T, self.layout.ranges, strict=True
        ):
            beyond = np.maximum(low - column, column - high)
            if beyond.max() > 0:
                yield say.input_untried(name, float(column[beyond.argmax()]), low, high)

    def plausible(self, draws: int, seed: int) -> Any:
        """Draws of `joint`, or None if it is known."""
        if not hasattr(self.joint, "draw_functions"):
            return None
        return self.joint.draw_functions(whole_number("draws", draws, 2, MOST_DRAWS), seed)

    @public
    def linearise(
        self,
        state: ArrayLike | None = None,
        inputs: Any = None,
        draws: int = 200,
        seed: int = 0,
        *,
        using: Any = None,
    ) -> Linearisation:
        """At `state` and `inputs`. Whichever is left out is taken so that the plant rests there.

        With neither, it is the rest under the usual inputs that is nearest the data's middle.
        Only the inputs named in `using` are moved to hold a state, and the others keep their means.
        """
        layout, m, joint = self.layout, self.n_states, self.joint
        u = layout.usual if inputs is None else input_rows(layout, inputs, "inputs")[0]
        middle, widths = self.space.region[:m].mean(axis=1), self.space.widths[:m]
        rests = rest_states(joint, layout, u[None])[1] if state is None else np.empty(0)
        if len(rests):
            x = min(rests, key=lambda rest: np.abs((rest - middle) / widths).max())
        elif state is None and inputs is not None:
            raise InputError(
                f"With the inputs at {u.tolist()}, the plant rests nowhere near the data. "
                "Give the state as well."
            )
        else:
            x = middle
            if state is not None:
                x = self.space.states("state", state_vector("state", state, m)[None])[0, :m]
            if inputs is None:
                u = rest_inputs(joint, layout, x, layout.among(using))
        return linearised(joint, layout, x, u, self.plausible(draws, seed))

    def lqr(
        self,
        state: ArrayLike | None = None,
        Q: ArrayLike | None = None,
        R: ArrayLike | None = None,
        using: Any = None,
    ) -> Regulator:
        """The regulator that holds `state`. Try it with `under(regulator.formula)`."""
        return self.linearise(state, using=using).lqr(Q, R, using)
