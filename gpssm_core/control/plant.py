"""x' = f(x, u) + noise. It has no long run of its own until `under` says how u is set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, state_vector, whole_number
from gpssm_core.control.layout import Layout
from gpssm_core.control.linear import Linearisation, Regulator, linearised
from gpssm_core.control.loop import LearnedLoop, Loop, Wiring
from gpssm_core.control.rest import drift, newton, rest_states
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

    def predict_mean(self, x: ArrayLike, inputs: Any) -> Array:
        """f at k states, where `inputs` (one row, or k) have held for all their lags."""
        states, rows = self.space.states("x", x), input_rows(self.layout, inputs, "inputs")
        if len(rows) not in (1, len(states)):
            raise InputError(f"inputs has {len(rows)} rows. Give 1, or one for each row of x.")
        held = np.tile(rows, (len(states) // len(rows), self.layout.input_lags))
        return self.space.shown(mean_map(self.joint, np.hstack([states, held])))

    def under(self, rule: Any, limits: Any = None) -> Loop:
        """The dynamics with the inputs set by `rule`, and clipped to `limits` (low, high).

        A rule is a number or a formula of the states for each input, a callable of the states,
        a table of rows to replay, or "log" for the logged ones.
        """
        if isinstance(rule, str) and rule.strip().lower() == "log":
            if self.logged is None:
                raise InputError("This plant has no log to replay. Give a table of its inputs.")
            rule = self.logged
        rule = rule.formula if isinstance(rule, Regulator) else rule
        return self.wired(read_rule(self.layout, rule, limits))

    def wired(self, rule: Feedback | Replay) -> Loop:
        wiring = Wiring(self.layout, rule)
        if not hasattr(self.joint, "draw_functions"):
            return Loop(self.joint, wiring)
        return LearnedLoop(self.joint, wiring, (*self.untried(rule), *self.findings))

    def untried(self, rule: Feedback | Replay) -> Iterator[Finding]:
        if isinstance(rule, Feedback) and not rule.held:
            return
        values = rule.values if isinstance(rule, Replay) else rule(np.zeros((1, self.n_states)))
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

    def linearise(
        self, state: ArrayLike | None = None, inputs: Any = None, draws: int = 200, seed: int = 0
    ) -> Linearisation:
        """At `state` and `inputs`. Whichever is left out is taken so that the plant rests there.

        With neither, it is the rest under the usual inputs that is nearest the data's middle.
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
                sizes = np.ptp(layout.ranges, axis=1)
                u = newton(lambda u: drift(joint, layout, x[None], u), u[None], sizes)[0]
        return linearised(joint, layout, x, u, self.plausible(draws, seed))

    def lqr(
        self, state: ArrayLike | None = None, Q: ArrayLike | None = None, R: ArrayLike | None = None
    ) -> Regulator:
        """The regulator that holds `state`. Try it with `under(regulator.formula)`."""
        return self.linearise(state).lqr(Q, R)
