"""Proven limits on one GP's mean and sd over boxes of states, in units of its signal sd.

With k(x, y) = <φ(x), φ(y)> and |φ| = 1, the mean is <w, φ(x)> and the sd is |C φ(x)| with
|C| <= 1. If φ is within e of its multilinear interpolant on a box, the mean is within |w| e of
its own, and the sd is at most e above its own.
"""

from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gamma, gammaincc

from gpssm_core.arrays import Array
from gpssm_core.gp.posterior import GP
from gpssm_core.kernels import Stationary

HALVINGS = 64
_ROUND_OFF = 1e-15


def mean_norm(gp: GP) -> float:
    """|w|, the RKHS norm of the mean, rounded up. Its square is at most yᵀh."""
    round_off = _ROUND_OFF * np.abs(gp.weights).sum() ** 2 * gp.kernel.diagonal(gp.basis[:1])[0]
    return float(np.sqrt(np.clip(gp.weights @ gp.mean(gp.basis) + round_off, 0, gp.y_dot_h)))


class Envelope:
    """For a kernel that falls with distance. Lengths are in the GP's own coordinates."""

    def __init__(self, gp: GP, kernel: Stationary) -> None:
        self.kernel, self.norm = kernel, mean_norm(gp)
        self._total_weight = kernel.signal_sd * float(np.abs(gp.weights).sum())
        self._tree = KDTree(gp.basis / kernel.lengthscale)
        # A Matérn kernel has order smoothness + 1/2. It decays slowly, and gets closer limits.
        self._order = kernel.smoothness + 0.5

    def support(self, level: float) -> Array:
        """(2, n): the corners of a box outside which the mean is below `level`."""
        distances = np.geomspace(0.5, 200, 100)
        margin = distances[np.argmax(self._mean_limit(distances, distances) <= level)]
        corners = np.array([self._tree.mins - margin, self._tree.maxes + margin])
        return corners * self.kernel.lengthscale

    def interpolation_errors(self, sides: Array) -> Array:
        """(HALVINGS, n): e along each axis, for `sides` halved 0, 1, 2... times.

        Halving again and again reaches every point of a segment, so the errors at the
        midpoints add up to a bound. That needs no derivative of the kernel.
        """
        squares = np.outer(0.25 ** np.arange(HALVINGS), (sides / self.kernel.lengthscale) ** 2)
        half, whole = self._correlation(squares / 4), self._correlation(squares)
        at_midpoint = np.sqrt(np.maximum(1.5 - 2 * half + 0.5 * whole, 0) + _ROUND_OFF)
        return at_midpoint[::-1].cumsum(axis=0)[::-1]

    def on_boxes(self, low: Array, sides: Array, errors: Array) -> tuple[Array, Array]:
        """The largest |mean| and the mean's interpolation error on each box, (k,) each."""
        low, sides = low / self.kernel.lengthscale, sides / self.kernel.lengthscale
        gaps = np.maximum(low - self._tree.maxes, self._tree.mins - low - sides)
        to_hull = np.linalg.norm(np.maximum(gaps, 0), axis=1)
        diagonal = np.linalg.norm(sides, axis=1)
        to_nearest = np.maximum(self._tree.query(low + sides / 2)[0] - diagonal / 2, to_hull)
        if np.isfinite(self._order):
            curvature = _matern_curvature(self._order, low.shape[1], to_hull)
            errors = np.minimum(errors, curvature * diagonal**2 / 8)
        return self._mean_limit(to_nearest, to_hull), self.norm * errors

    def _correlation(self, squares: Array) -> Array:
        return self.kernel.profile(np.minimum(squares, 1e4))

    def _mean_limit(self, to_nearest: Array, to_hull: Array) -> Array:
        limit = np.minimum(self._total_weight * self._correlation(to_nearest**2), self.norm)
        if np.isinf(self._order):
            return limit
        # The share of the variance that a whole half-space of exact data would explain.
        shape = 2 * self._order + self._tree.m - 1
        explained = gammaincc(shape, 2 * np.sqrt(2 * self._order) * to_hull)
        return np.minimum(limit, self.norm * np.sqrt(explained))


def _matern_curvature(order: float, n: int, distance: Array) -> Array:
    """The largest second derivative of a mean with |w| = 1, that far from the data's hull."""
    distances, curvatures = _curvature_table(order, n)
    return 2 * order * curvatures[np.searchsorted(distances, np.sqrt(2 * order) * distance)]


@cache
def _curvature_table(order: float, n: int) -> tuple[Array, Array]:
    """Distances, and the limit that holds between each and the one before.

    Across a plane with the data behind it, a Matérn field is white noise filtered by
    g(t) = t^b exp(-κ t), for each frequency ω along the plane: b = order + n / 2 - 1 and
    κ² = 1 + |ω|². The data know nothing of the noise beyond the plane, so only the filter's
    tail can bend the mean.
    """
    b = order + n / 2 - 1
    t = np.geomspace(1e-4, 200, 3000)
    first = b / t - 1
    second = first**2 - b / t**2
    any_direction = np.maximum(np.maximum(second**2, 1), np.abs(second) + 2 * first**2)
    density = any_direction * (2 * t) ** (2 * b + 1) * np.exp(-2 * t) / gamma(2 * b + 1)
    tail = density[::-1].cumsum()[::-1] * np.log(t[1] / t[0])
    omega = np.geomspace(1e-4, 1e6, 600) if n > 1 else np.zeros(1)
    kappa = np.hypot(1, omega)
    share = omega ** (n - 1) / kappa ** (2 * b + 1)
    distances = np.geomspace(1e-3, 100, 200)
    squares = np.interp(np.outer(distances, kappa), t, tail) @ (kappa**4 * share) / share.sum()
    # The margin is many times the error of the two sums.
    return distances, np.append(np.inf, 1.05 * np.sqrt(squares))
