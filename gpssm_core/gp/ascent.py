"""Climbing the exact likelihood from a good start, with as few dense factorisations as can be."""

import numpy as np
from scipy.optimize import minimize

from gpssm_core.arrays import Array
from gpssm_core.gp.dense_likelihood import LEAST_INFORMATION, DenseLikelihood, Point
from gpssm_core.gp.profile_likelihood import Candidate, height
from gpssm_core.gp.spectrum import Fixed

# In nats: what may be left to gain, at the peak and at a start for a climb on more points.
TOLERANCE, START_TOLERANCE = 1e-3, 0.03
# The most that a last step gains, in tolerances.
LAST_GAIN = 20
# In logs: a last step this short need not be checked, and a log this near its limit is at it.
SHORT_STEP, AT_LIMIT = 0.05, 1e-6


class _Trail:
    """The points visited. Only the latest keeps its factor."""

    def __init__(
        self, dense: DenseLikelihood, y: Array, fixed: Fixed, limits: Array, tolerance: float
    ) -> None:
        self.dense, self.y, self.fixed, self.tolerance = dense, y, fixed, tolerance
        self.low, self.high = limits
        self.seen: list[Candidate] = []
        self._accepted: Point | None = None
        self._latest: Point | None = None
        self._ended = False

    def visit(self, position: Array) -> Point:
        before = self._latest
        if before is not None and (position == before.position).all():
            return before
        free = (self.low + AT_LIMIT < position) & (position < self.high - AT_LIMIT)
        point = self._latest = Point(self.dense, self.y, self.fixed, position, free)
        if before is not None and point.single:
            point.sharpen_from(before)
        self.seen.append(point.candidate)
        return point

    def height(self, position: Array) -> float:
        """A last step, which the optimiser and the information matrix agree on, is not visited."""
        if (point := self._latest) is not None and point is self._accepted:
            step, slopes = position - point.position, point.slopes
            left = point.gain(slopes.gradient - slopes.information @ step, slopes.information)
            if 0 < np.abs(step).max() < SHORT_STEP and left < self.tolerance:
                foreseen = point.peak_after(step)
                if 0 < height(foreseen) - height(point.candidate) < LAST_GAIN * self.tolerance:
                    self.seen.append(foreseen)
                    self._ended = True
                    return height(foreseen)
        return height(self.visit(position).candidate)

    def gradient(self, position: Array) -> Array:
        """Zero after the last step, which ends the climb."""
        if self._ended:
            return np.zeros(len(position))
        self._accepted = self.visit(position)
        return self._accepted.slopes.gradient


def climb(
    dense: DenseLikelihood,
    y: Array,
    fixed: Fixed,
    start: Candidate,
    limits: Array,
    tolerance: float = TOLERANCE,
) -> Candidate:
    """The local maximum near `start`. `limits` is (2, len(shape)): the least and greatest shape.

    The optimiser works in coordinates where the information matrix at the start is the identity,
    so its first step is a Newton step, and ridges do not slow it.
    """
    ratios = np.log(fixed.ratios(dense.family(limits[0]).diagonal(dense.X).max()))
    low, high = limits = np.column_stack([limits, ratios])
    origin = np.clip(np.append(start.shape, np.log(start.levels.ratio)), low, high)
    trail, free = _Trail(dense, y, fixed, limits, tolerance), low < high
    if not free.any():
        return trail.visit(origin).candidate
    if free[-1] and (freedom := trail.visit(origin).slopes.noise_freedom) < 1:
        # Noise too small to matter has no slope to follow, though more of it may fit far better.
        origin = np.append(origin[:-1], min(origin[-1] + np.log(0.05 * len(y) / freedom), high[-1]))
    values, vectors = np.linalg.eigh(trail.visit(origin).slopes.information[np.ix_(free, free)])
    directions = np.zeros((len(origin), free.sum()))
    directions[free] = vectors / np.sqrt(np.maximum(values, LEAST_INFORMATION))

    def at(z: Array) -> Array:
        return np.clip(origin + directions @ z, low, high)

    walls = np.vstack([directions[free], -directions[free]])
    room = np.concatenate([(origin - low)[free], (high - origin)[free]])
    end = minimize(
        lambda z: -trail.height(at(z)),
        np.zeros(free.sum()),
        jac=lambda z: -trail.gradient(at(z)) @ directions,
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda z: room + walls @ z, "jac": lambda z: walls},
        options={"ftol": tolerance, "maxiter": 60},
    )
    best = max(trail.seen, key=height)
    # A line search can turn down its highest point, and then settle on a plateau below it.
    if height(best) > max(-end.fun, height(trail.seen[0])) + 1:
        return climb(dense, y, fixed, best, limits[:, :-1], tolerance)
    return best
