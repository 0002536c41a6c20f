"""Fixed points of the mean map, x = mu(x), and their local stability."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.model import GPSSM
from gpssm_core.progress import checkpoint

_STARTS = 200
_SCAN_POINTS = 2001
_NEWTON_STEPS = 40
# In widths of the training data: when Newton's method stops, and when two roots are one.
_CONVERGED = 1e-7
_DISTINCT = 1e-4
# A multiplier this near the unit circle decides nothing.
_NEUTRAL = 1e-6


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """A state that the mean map keeps. `multipliers` are the eigenvalues of its Jacobian."""

    state: Array
    multipliers: np.ndarray
    inside_data: bool

    @property
    def spectral_radius(self) -> float:
        return float(np.abs(self.multipliers).max())

    @property
    def stable(self) -> bool:
        return self.kind == "stable"

    @property
    def kind(self) -> str:
        """One of stable, unstable, saddle and neutral."""
        if self.spectral_radius < 1 - _NEUTRAL:
            return "stable"
        if self.spectral_radius <= 1 + _NEUTRAL:
            return "neutral"
        return "saddle" if np.abs(self.multipliers).min() < 1 else "unstable"


def find_fixed_points(model: GPSSM, reach: Array) -> tuple[FixedPoint, ...]:
    """Newton's method from starts in the training data and in the wider box `reach`, (n, 2)."""
    low, high = model.region.T
    width = np.where(high > low, high - low, 1.0)
    around_data = np.column_stack([low - width / 4, high + width / 4])
    starts = np.vstack([_starts(model, around_data), _starts(model, reach)])
    roots = _distinct(_newton(model, starts, width), width)
    if not len(roots):
        return ()
    multipliers = np.linalg.eigvals(model.jacobian(roots))
    inside = ((roots >= low) & (roots <= high)).all(axis=1)
    return tuple(map(FixedPoint, roots, multipliers, inside.tolist()))


def _starts(model: GPSSM, box: Array) -> Array:
    if model.n_states == 1:
        x = np.linspace(box[:, 0], box[:, 1], _SCAN_POINTS)
        above = (model.predict_mean(x) > x)[:, 0]
        crossings = np.flatnonzero(above[1:] != above[:-1])
        return np.vstack([(x[crossings] + x[crossings + 1]) / 2, box.mean(axis=1)])
    starts = np.random.default_rng(0).uniform(box[:, 0], box[:, 1], (_STARTS, model.n_states))
    # At a fixed point, a lagged copy equals its source.
    for _ in model.shifts:
        starts[:, list(model.shifts)] = starts[:, list(model.shifts.values())]
    return np.vstack([starts, box.mean(axis=1)])


def _newton(model: GPSSM, x: Array, width: Array) -> Array:
    """The roots reached from the rows of x. Starts that find none are dropped."""
    middle = model.region.mean(axis=1)
    roots = [x[:0]]
    for count in range(_NEWTON_STEPS):
        if not len(x):
            break
        checkpoint("Finding fixed points", count / _NEWTON_STEPS)
        residual = (model.predict_mean(x) - x) / width
        slope = model.jacobian(x) * width / width[:, None] - np.eye(model.n_states)
        step = -np.einsum("kij,kj->ki", np.linalg.pinv(slope), residual)
        length = np.abs(step).max(axis=1)
        distance = 1 + np.abs((x - middle) / width).max(axis=1)
        x = x + width * step / np.maximum(1, 2 * length / distance)[:, None]
        # Far from the data the mean is a sum of huge terms, so its round-off grows with distance.
        done = np.maximum(length, np.abs(residual).max(axis=1)) < _CONVERGED * distance**2
        roots.append(x[done])
        x = x[~done & (distance < 1e3)]
    return np.vstack(roots)


def _distinct(roots: Array, width: Array) -> Array:
    kept = []
    roots = roots[np.argsort(roots[:, 0])]
    while len(roots):
        kept.append(roots[0])
        roots = roots[np.abs((roots - roots[0]) / width).max(axis=1) > _DISTINCT]
    return np.array(kept)
