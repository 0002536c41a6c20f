"""A plant's linearisation s' - s* = A (s - s*) + B (u - u*), and the regulator that suits it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_discrete_are

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, finite_array
from gpssm_core.control.layout import Layout, past_name
from gpssm_core.control.rest import slopes, steady
from gpssm_core.control.rules import names_of
from gpssm_core.dynamics.contract import jacobian
from gpssm_core.findings import Finding
from gpssm_core.findings import control as say
from gpssm_core.shown import Shown

# A term that moves its input by less than this share of the largest term's is left out.
_IDLE_TERM = 1e-4


@dataclass(frozen=True, eq=False)
class Regulator(Shown):
    """u = u* - gain (s - s*). `stable_share` is that of the plausible plants which it holds."""

    gain: Array
    formula: str
    radius: float
    stable_share: float | None
    names: tuple[str, ...]
    inputs: tuple[str, ...]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (say.regulator_holds(self.radius, self.stable_share),)


@dataclass(frozen=True, eq=False)
class Linearisation(Shown):
    """In the user's units. s is `names`: the states, their lags, and then any past inputs.

    `A_draws` and `B_draws` are those of plausible plants. A known plant has none.
    """

    layout: Layout
    state: Array
    input: Array
    A: Array
    B: Array
    A_draws: Array
    B_draws: Array

    @property
    def names(self) -> tuple[str, ...]:
        """As a formula writes them."""
        layout, (states, inputs) = self.layout, names_of(self.layout)
        own = [past_name(name, lag) for lag in range(layout.lags) for name in states]
        return (*own, *(past_name(u, lag) for lag in range(1, layout.input_lags) for u in inputs))

    @property
    def A_sd(self) -> Array:
        return self.A_draws.std(axis=0) if len(self.A_draws) else np.zeros(self.A.shape)

    @property
    def B_sd(self) -> Array:
        return self.B_draws.std(axis=0) if len(self.B_draws) else np.zeros(self.B.shape)

    @property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.A)

    def lqr(
        self, Q: ArrayLike | None = None, R: ArrayLike | None = None, using: Any = None
    ) -> Regulator:
        """The gain that minimises Σ xᵀQx + uᵀRu. Each is a number, a diagonal or a matrix.

        By default a state or input costs 1 at half the width of its data (Bryson's rule).
        Only the inputs named in `using` move, and the formula holds the others.
        """
        layout, n, space = self.layout, len(self.A), self.layout.space
        halves = np.ptp(space.shown(space.region.T), axis=0) / 2, np.ptp(layout.ranges, axis=1) / 2
        costs = [_cost(*each) for each in zip("QR", (Q, R), halves, strict=True)]
        # In units of those halves, so that mixed units lose no digits.
        s, u = self._spread(*halves), halves[1]
        A, B = self.A * s / s[:, None], self.B * layout.among(using) * u / s[:, None]
        on_states = np.pad(costs[0], (0, n - space.measured)) * np.outer(s, s)
        on_inputs = costs[1] * np.outer(u, u)
        try:
            P = solve_discrete_are(A, B, on_states, on_inputs)
            gain = np.linalg.solve(on_inputs + B.T @ P @ B, B.T @ P @ A)
        except (np.linalg.LinAlgError, ValueError):
            raise InputError(
                f"No feedback on {', '.join(layout.inputs)} can hold the plant at this point: "
                "a mode that does not decay is out of the inputs' reach. Choose another point."
            ) from None
        gain *= np.abs(gain) > _IDLE_TERM * np.abs(gain).max(axis=1, keepdims=True)
        gain[~layout.among(using)] = 0
        gain = np.vectorize(lambda k: float(f"{k:.4g}"))(gain * u[:, None] / s)
        radii = radius(self.A_draws - self.B_draws @ gain)
        share = float((radii < 1).mean()) if len(radii) else None
        largest = float(radius(self.A - self.B @ gain))
        return Regulator(gain, self._formula(gain), largest, share, self.names, layout.inputs)

    def _spread(self, states: Array, inputs: Array) -> Array:
        return np.r_[np.tile(states, self.layout.lags), np.tile(inputs, self.layout.input_lags - 1)]

    def _formula(self, gain: Array) -> str:
        constants = self.input + gain @ self._spread(self.state, self.input)
        texts = []
        for constant, row, size in zip(constants, gain, np.ptp(self.layout.ranges, 1), strict=True):
            terms = [f"{-k:+g}*{name}" for k, name in zip(row, self.names, strict=True) if k]
            rounded = round(constant, 4 - int(np.log10(size))) + 0.0
            terms = [f"{rounded:+.12g}"] * bool(rounded or not terms) + terms
            texts.append(" ".join(f"{t[0]} {t[1:]}" for t in terms).removeprefix("+ "))
        return "; ".join(f"-{text[2:]}" if text.startswith("- ") else text for text in texts)


def radius(matrices: Array) -> Array:
    return np.abs(np.linalg.eigvals(matrices)).max(axis=-1)


def linearised(joint: Any, layout: Layout, x: Array, u: Array, draws: Any) -> Linearisation:
    """At the states x, in model coordinates, and inputs u. `draws` is None for a known plant."""
    space, z = layout.joint_space, steady(layout, x[None], u[None])
    m, n, p = space.measured, layout.space.n_states, len(u)
    found = jacobian(joint, z)
    if draws is not None:
        rows = np.repeat(z, len(draws), axis=0)
        found = np.vstack([found, slopes(draws.side_by_side.function, rows, space.widths)])
    stretch = space.stretch(z)[0]
    whole = np.zeros((len(found), len(stretch), len(stretch)))
    whole[:, :m] = found[:, :m] * stretch[:m, None] / stretch
    whole[:, list(space.lags)] = np.eye(len(stretch))[list(space.lags.values())]
    kept = np.r_[:n, n + p : len(stretch)]
    A, B = whole[:, kept][:, :, kept], whole[:, kept, n : n + p]
    return Linearisation(layout, space.shown(x), u, A[0], B[0], A[1:], B[1:])


def _cost(field: str, value: ArrayLike | None, halves: Array) -> Array:
    cost, n = finite_array(field, halves**-2 if value is None else value), len(halves)
    cost = np.eye(n) * cost if cost.shape in ((), (n,)) else cost
    if cost.shape != (n, n) or not np.allclose(cost, cost.T) or np.linalg.eigvalsh(cost)[0] < 0:
        raise InputError(
            f"{field} is {value!r:.60}. Give a cost of zero or more: one number, {n} for the "
            f"diagonal, or a symmetric {n} × {n} matrix."
        )
    return cost
