"""Climbing the exact likelihood from a good start, with as few dense factorisations as can be."""

from contextlib import suppress

import numpy as np
from scipy.optimize import minimize

from gpssm_core.arrays import Array
from gpssm_core.gp.dense_likelihood import LEAST_INFORMATION, DenseLikelihood, Point
from gpssm_core.gp.profile_likelihood import SCAN_RANK, Candidate, height
from gpssm_core.gp.spectrum import Fixed

# In nats: what may be left to gain, at the peak and at a start for a climb on more points.
TOLERANCE, START_TOLERANCE = 1e-3, 0.03
# The most that a last step gains, in tolerances.
LAST_GAIN = 20
# In nats: a step that promises less may fail through the shortcuts alone.
BLUR = 0.5
# In logs: a last step this short need not be checked, and a log this near its limit is at it.
SHORT_STEP, AT_LIMIT = 0.05, 1e-6


class _Stop(Exception):
    """Ends the optimiser's run."""


class _Climb:
    """One run of the optimiser. `quick` allows single precision and estimated traces.

    It works in coordinates where the information matrix at the start is the identity, so its first
    step is a Newton step, and ridges do not slow it.
    """

    def __init__(
        self,
        dense: DenseLikelihood,
        y: Array,
        fixed: Fixed,
        limits: Array,
        tolerance: float,
        quick: bool,
    ) -> None:
        self.dense, self.y, self.fixed = dense, y, fixed
        self.tolerance, self.quick = tolerance, quick
        ratios = np.log(fixed.ratios(dense.family(limits[0]).diagonal(dense.X).max()))
        self.low, self.high = np.column_stack([limits, ratios])
        self._steps = 0
        self._seen: list[Candidate] = []
        self._peak: Candidate | None = None
        self._accepted: Point | None = None
        self._latest: Point | None = None

    def run(self, start: Candidate, resumed: bool = False) -> tuple[Candidate, bool]:
        """The best point, and whether it is known to be the peak."""
        low, high, free = self.low, self.high, self.low < self.high
        origin = np.clip(np.append(start.shape, np.log(start.levels.ratio)), low, high)
        if not free.any():
            return self._visit(origin).candidate, True
        if free[-1] and not resumed and (freedom := self._visit(origin).slopes.noise_freedom) < 1:
            # Noise too small to matter has no slope to follow, though more may fit far better.
            more = origin[-1] + np.log(0.05 * len(self.y) / freedom)
            origin = np.append(origin[:-1], min(more, high[-1]))
        values, vectors = np.linalg.eigh(self._visit(origin).slopes.information[np.ix_(free, free)])
        directions = np.zeros((len(origin), free.sum()))
        directions[free] = vectors / np.sqrt(np.maximum(values, LEAST_INFORMATION))

        def at(z: Array) -> Array:
            return np.clip(origin + directions @ z, low, high)

        walls = np.vstack([directions[free], -directions[free]])
        room = np.concatenate([(origin - low)[free], (high - origin)[free]])
        within = {"type": "ineq", "fun": lambda z: room + walls @ z, "jac": lambda z: walls}
        with suppress(_Stop):
            minimize(
                lambda z: -self._height(at(z)),
                np.zeros(free.sum()),
                jac=lambda z: -self._gradient(at(z)) @ directions,
                method="SLSQP",
                constraints=within,
                options={"ftol": self.tolerance, "maxiter": 60},
            )
        best, last = max(self._seen, key=height), self._latest
        if self._peak is not None and height(self._peak) > height(best) - BLUR:
            return self._peak, True
        assert last is not None
        level = last.candidate is best and last.gain(*last.slopes[:2]) < 2 * self.tolerance
        return best, level

    def _visit(self, position: Array) -> Point:
        before = self._latest
        if before is not None and (position == before.position).all():
            return before
        free = (self.low + AT_LIMIT < position) & (position < self.high - AT_LIMIT)
        point = self._latest = Point(self.dense, self.y, self.fixed, position, free, self.quick)
        if before is not None and point.rounding:
            point.sharpen_from(before)
        self._seen.append(point.candidate)
        return point

    def _height(self, position: Array) -> float:
        if (point := self._accepted) is None:
            return height(self._visit(position).candidate)
        step = position - point.position
        if self._is_last(point, step):
            self._peak = point.peak_after(step)
            raise _Stop
        reached = height(self._visit(position).candidate)
        if self.quick and reached < height(point.candidate) and step @ point.slopes.gradient < BLUR:
            raise _Stop
        return reached

    def _is_last(self, point: Point, step: Array) -> bool:
        """Whether the optimiser and the information matrix agree that a short step is all it takes.

        They always agree on the first step, and the matrix is not asked about leaving a limit.
        """
        if self._steps < 2 or (np.abs(step) > np.where(point.free, SHORT_STEP, AT_LIMIT)).any():
            return False
        gradient, information = point.slopes[:2]
        left = point.gain(gradient - information @ step, information)
        return bool(0 < step @ gradient / 2 < LAST_GAIN * self.tolerance and left < self.tolerance)

    def _gradient(self, position: Array) -> Array:
        self._steps += 1
        self._accepted = self._visit(position)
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

    A quick climb that does not end on a peak is carried on without the shortcuts.
    """
    quick = len(y) > SCAN_RANK
    best, at_peak = _Climb(dense, y, fixed, limits, tolerance, quick).run(start)
    if at_peak or not quick or tolerance > TOLERANCE:
        return best
    return _Climb(dense, y, fixed, limits, tolerance, quick=False).run(best, resumed=True)[0]
