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
from gpssm_core.kernels import Matern32, Matern52, Stationary

HALVINGS = 64
_ROUND_OFF = 1e-15
_NEIGHBOURS = 8


def mean_norm(gp: GP) -> float:
    """|w|, the RKHS norm of the mean, rounded up. Its square is at most yᵀh."""
    round_off = _ROUND_OFF * np.abs(gp.weights).sum() ** 2 * gp.kernel.diagonal(gp.basis[:1])[0]
    return float(np.sqrt(np.clip(gp.weights @ gp.mean(gp.basis) + round_off, 0, gp.y_dot_h)))


class Envelope:
    """For any kernel that falls with distance along each axis. Lengths are the GP's own."""

    def __init__(self, gp: GP) -> None:
        self.gp, self.norm = gp, mean_norm(gp)
        self.n = gp.basis.shape[1]
        self._prior = float(gp.kernel.diagonal(gp.basis[:1])[0])
        self._total_weight = self._prior**0.5 * float(np.abs(gp.weights).sum())
        self._hull = np.array([gp.basis.min(axis=0), gp.basis.max(axis=0)])

    def support(self, level: float) -> Array | None:
        """(2, n): the corners of a box outside which the mean is below `level`, if any."""
        spread = np.ptp(self._hull, axis=0)
        lengths = np.outer(np.geomspace(1e-4, 1e9, 200), np.where(spread > 0, spread, 1))
        below = self._mean_limit(self._along_axes(lengths)).reshape(lengths.shape) <= level
        margins = lengths[below.argmax(axis=0), np.arange(self.n)]
        return self._hull + np.outer([-1, 1], margins) if below[-1].all() else None

    def interpolation_errors(self, sides: Array) -> Array:
        """(HALVINGS, n): e along each axis, for `sides` halved 0, 1, 2... times.

        Halving again and again reaches every point of a segment, so the errors at the
        midpoints add up to a bound. That needs no derivative of the kernel.
        """
        lengths = np.outer(0.5 ** np.arange(HALVINGS + 1), sides)
        k = self._correlation(self._along_axes(lengths)).reshape(lengths.shape)
        at_midpoint = np.sqrt(np.maximum(1.5 - 2 * k[1:] + 0.5 * k[:-1], 0) + _ROUND_OFF)
        return at_midpoint[::-1].cumsum(axis=0)[::-1]

    def on_boxes(self, low: Array, sides: Array, errors: Array) -> tuple[Array, Array]:
        """The largest |mean| and the mean's interpolation error on each box, (k,) each."""
        return self._mean_limit(self._gaps(low, sides)), self.norm * errors

    def _gaps(self, low: Array, sides: Array) -> Array:
        return np.maximum(np.maximum(low - self._hull[1], self._hull[0] - low - sides), 0)

    def _along_axes(self, lengths: Array) -> Array:
        return (lengths[:, :, None] * np.eye(self.n)).reshape(-1, self.n)

    def _correlation(self, offsets: Array) -> Array:
        return self.gp.kernel(offsets, np.zeros((1, self.n)))[:, 0] / self._prior

    def _mean_limit(self, gaps: Array) -> Array:
        return np.minimum(self._total_weight * self._correlation(gaps), self.norm)


class _Radial(Envelope):
    """Also counts the nearest basis points one by one, which matters where they lie far apart."""

    def __init__(self, gp: GP, kernel: Stationary) -> None:
        super().__init__(gp)
        self._lengthscale, self._profile = kernel.lengthscale, kernel.profile
        self._tree = KDTree(gp.basis / kernel.lengthscale)
        self._weights = np.append(kernel.signal_sd * np.abs(gp.weights), 0)

    def on_boxes(self, low: Array, sides: Array, errors: Array) -> tuple[Array, Array]:
        limit, slack = super().on_boxes(low, sides, errors)
        to_centre, nearest = self._tree.query(
            (low + sides / 2) / self._lengthscale, _NEIGHBOURS + 1
        )
        distances = np.clip(to_centre - self._length(sides)[:, None] / 2, 0, 100)
        largest, weights = self._profile(distances**2), self._weights[nearest[:, :-1]]
        others = self._total_weight * largest[:, -1]
        near_limit = (weights * largest[:, :-1]).sum(axis=1)
        near_slack = (weights * np.minimum(largest[:, :-1], errors[:, None])).sum(axis=1)
        return np.minimum(limit, near_limit + others), np.minimum(slack, near_slack + 2 * others)

    def _length(self, offsets: Array) -> Array:
        return np.linalg.norm(offsets / self._lengthscale, axis=1)


class _Matern(_Radial):
    """A rough kernel decays slowly, but its mean is smooth away from the data."""

    def __init__(self, gp: GP, kernel: Matern32 | Matern52) -> None:
        super().__init__(gp, kernel)
        self._order = kernel.smoothness + 0.5

    def on_boxes(self, low: Array, sides: Array, errors: Array) -> tuple[Array, Array]:
        curvature = _matern_curvature(self._order, self.n, self._length(self._gaps(low, sides)))
        errors = np.minimum(errors, curvature * self._length(sides) ** 2 / 8)
        return super().on_boxes(low, sides, errors)

    def _mean_limit(self, gaps: Array) -> Array:
        # The share of the variance that a whole half-space of exact data would explain.
        distance = np.sqrt(2 * self._order) * self._length(gaps)
        explained = gammaincc(2 * self._order + self.n - 1, 2 * distance)
        return np.minimum(super()._mean_limit(gaps), self.norm * np.sqrt(explained))


def envelope(gp: GP) -> Envelope | None:
    """None for a kernel that is not known to fall with distance, such as a periodic one."""
    kernel = gp.kernel
    if isinstance(kernel, Matern32 | Matern52):
        return _Matern(gp, kernel)
    if isinstance(kernel, Stationary):
        return _Radial(gp, kernel)
    return Envelope(gp) if kernel.falls_with_distance else None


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
