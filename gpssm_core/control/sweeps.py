"""A plant over a range of setpoints, and a loop over a range of gains."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array, Mask
from gpssm_core.calls import public
from gpssm_core.checks import InputError, finite_array, one_of
from gpssm_core.control.linear import radius
from gpssm_core.control.loop import Loop, Wiring
from gpssm_core.control.plant import Plant
from gpssm_core.control.rest import drift, rest_states, slopes, steady
from gpssm_core.credible import Credible
from gpssm_core.dynamics.contract import jacobian, mean_map
from gpssm_core.dynamics.fixed_points import fixed_points, starts_across
from gpssm_core.findings import Finding, Verdict
from gpssm_core.findings import control as say
from gpssm_core.progress import checkpoint

_SETPOINTS, _GAINS, _DRAWS, _LEVEL = 41, 81, 100, 0.9
# Gains are tried up to this many times the rule's own, and shown this far past the last stable one.
_MOST_GAIN, _OVERSHOOT = 64.0, 1.3


@dataclass(frozen=True, eq=False)
class StaticCurve(Verdict):
    """Row j is a rest: `states[j]` with the input at `setpoints[j]`. There may be several."""

    input: str
    setpoints: Array
    states: Array
    stable: Mask
    band: Credible | None
    findings: tuple[Finding, ...]
    labels: tuple[str, ...]  # Of the states, with their units.


@public
def static_curve(
    plant: Plant, input: str | None = None, setpoints: ArrayLike | None = None, seed: int = 0
) -> StaticCurve:
    """Where the plant rests as one input is held at each value, and any others at their means.

    A plausible plant's rest is one Newton step from the model's, which gives the 90% band.
    """
    layout, joint, m = plant.layout, plant.joint, plant.n_states
    i = 0 if input is None else plant.inputs.index(one_of("input", input, plant.inputs))
    low, high = layout.ranges[i]
    tried = np.linspace(low, high, _SETPOINTS) if setpoints is None else setpoints
    values = finite_array("setpoints", tried).ravel()
    held = np.tile(layout.usual, (len(values), 1))
    held[:, i] = values
    rows, x = rest_states(joint, layout, held)
    name, u, n, widths = plant.inputs[i], held[rows], layout.space.n_states, plant.space.widths[:m]
    labels = plant.space.labels[:m]
    if not len(x):
        return StaticCurve(name, values[rows], x, rows > 0, None, (say.never_rests(name),), labels)
    stable, band = radius(jacobian(joint, steady(layout, x, u))[:, :n, :n]) < 1, None
    if (draws := plant.plausible(_DRAWS, seed)) is not None:
        inverse = np.linalg.pinv(slopes(lambda x: drift(joint, layout, x, u), x, widths))
        moved = [x - np.matvec(inverse, drift(draw, layout, x, u)) for draw in draws]
        band = Credible.of(list(plant.space.shown(np.array(moved))), _LEVEL)
    states = plant.space.shown(x)
    first, last = ((float(values[rows[j]]), float(states[j, 0])) for j in (0, -1))
    several = len(set(rows)) < len(rows)
    found = say.static_curve(name, plant.names[0], first, last, several, float(stable.mean()))
    return StaticCurve(name, values[rows], states, stable, band, (found,), labels)


@dataclass(frozen=True, eq=False)
class GainSweep(Verdict):
    """The largest pole's modulus at the loop's rest, as the feedback is multiplied by `gains`.

    `stable_between` is the range of stable gains nearest to 1, or None.
    """

    gains: Array
    radius: Array
    band: Credible | None
    stable_between: tuple[float, float] | None
    findings: tuple[Finding, ...]


@public
def gain_sweep(loop: Loop, gains: ArrayLike | None = None, seed: int = 0) -> GainSweep:
    """With u = u* + gain (rule(x) - u*), so that the loop's rest (x*, u*) stays where it is."""
    loop = Loop(loop.joint, loop.wiring.unclocked)
    layout, rule, space = loop.wiring.layout, loop.wiring.rule, loop.space
    if rule.held:
        raise InputError("The inputs are not set by feedback, so there is no gain. Give a formula.")
    points = fixed_points(loop, starts_across(loop, space.region))
    if not points:
        raise InputError("The loop rests nowhere near the data, so it has no gain margin.")
    middle = space.region.mean(axis=1)
    x = min(
        (p.coordinates for p in points), key=lambda x: np.abs((x - middle) / space.widths).max()
    )
    rest = loop.wiring.inputs(x[None])[0, : len(layout.inputs)]
    free = replace(rule, rest=rest, limits=rule.limits + np.array([-np.inf, np.inf]))

    def ends(joint: Any, count: int) -> list[Array]:
        """The Jacobian is affine in the gain, so those at 0 and 1 give all."""
        loops = (Loop(joint, Wiring(layout, replace(free, gain=gain))) for gain in (0.0, 1.0))
        return [
            slopes(partial(mean_map, one), np.tile(x, (count, 1)), space.widths) for one in loops
        ]

    def radii(pair: list[Array], at: Array) -> Array:
        checkpoint("Sweeping the gain")
        return radius(pair[0][:, None] + at[:, None, None] * (pair[1] - pair[0])[:, None])

    own = ends(loop.joint, 1)
    fine = np.r_[0, np.geomspace(1 / _MOST_GAIN, _MOST_GAIN, 1201)]
    between = _stable_range(fine, radii(own, fine)[0])
    top = max(2.0, _OVERSHOOT * min(between[1], _MOST_GAIN) if between else 0)
    shown = finite_array("gains", np.linspace(0, top, _GAINS) if gains is None else gains).ravel()
    draws, band = Plant(loop.joint, layout).plausible(_DRAWS, seed), None
    if draws is not None:
        band = Credible.of(list(radii(ends(draws.side_by_side, _DRAWS), shown)), _LEVEL)
    return GainSweep(shown, radii(own, shown)[0], band, between, (say.gain_margin(between),))


def _stable_range(gains: Array, radii: Array) -> tuple[float, float] | None:
    def edge(after: int) -> float:
        if after in (0, len(gains)):
            return np.inf if after else 0.0
        (a, b), (low, high) = radii[after - 1 : after + 1], gains[after - 1 : after + 1]
        return float(low + (high - low) * (1 - a) / (b - a))

    changes = np.flatnonzero(np.diff(radii < 1, prepend=False, append=False)).reshape(-1, 2)
    ranges = [(edge(first), edge(last)) for first, last in changes.tolist()]
    return min(ranges, key=lambda ends: max(ends[0] - 1, 1 - ends[1]), default=None)
