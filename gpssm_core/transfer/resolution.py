"""How finely each part of the line must be divided, for a model with one state."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.transfer.chain import step_moments

_SCAN_POINTS = 160
# Ten Gauss-Legendre nodes integrate a Gaussian over this many sds to 1e-4, and fourteen to 1e-7.
_WIDTHS_PER_PANEL = 7.0
_STEEPEST_GRADING = 0.2


@dataclass(frozen=True, eq=False)
class Survey:
    """The width of eq. 17's integrand at the points `x`; each has one row a segment."""

    x: Array
    width: Array

    def _panels_so_far(self) -> Array:
        rate = 1 / (_WIDTHS_PER_PANEL * self.width)
        pieces = np.diff(self.x) * (rate[:, 1:] + rate[:, :-1]) / 2
        return np.hstack([np.zeros((len(pieces), 1)), pieces.cumsum(axis=1)])

    @property
    def panels(self) -> float:
        """How many panels `edges()` makes. Check it first: it can be astronomical."""
        return float(np.ceil(self._panels_so_far()[:, -1]).sum())

    def edges(self, fineness: float = 1.0) -> list[Array]:
        """Panel edges for `gauss_panels`, closer where the integrand is narrow."""
        return [
            np.interp(np.linspace(0, count[-1], int(np.ceil(count[-1] * fineness)) + 1), count, x)
            for x, count in zip(self.x, self._panels_so_far(), strict=True)
        ]


def scan_points(region: Array, a: float, b: float, count: int = _SCAN_POINTS) -> Array:
    """Points on [a, b]: nearly even within `region`, and geometrically spaced far from it."""
    centre, scale = region.mean(), (region[0, 1] - region[0, 0]) / 2
    ends = np.arcsinh((np.array([a, b]) - centre) / scale)
    x = centre + scale * np.sinh(np.linspace(ends[0], ends[1], count))
    x[0], x[-1] = a, b
    return x


def survey(dynamics: Dynamics, segments: Array, noise: bool) -> Survey:
    """Scan the disjoint, rising intervals `segments` (s, 2)."""
    # Heavy tails stretch a segment over many powers of ten.
    folds = np.log1p(np.ptp(segments) / np.ptp(dynamics.region))
    count = max(24, int(np.clip(40 * folds, _SCAN_POINTS, 5 * _SCAN_POINTS)) // len(segments))
    x = np.array([scan_points(dynamics.region, a, b, count) for a, b in segments])
    mean, sd = (m.reshape(x.shape) for m in step_moments(dynamics, x.reshape(-1, 1), noise))
    lengths = np.diff(segments)
    sharpness = np.hypot(1 / _arrival_width(x, mean, sd), _departure_sharpness(x, mean, sd))
    width = np.clip(1 / sharpness, 8 * np.spacing(np.abs(x) + 1e-200), lengths / _WIDTHS_PER_PANEL)
    # A panel must not reach from a smooth stretch into a sharp one.
    reach = _STEEPEST_GRADING * np.abs(x[:, :, None] - x[:, None, :])
    return Survey(x, (width[:, None, :] + reach).min(axis=2))


def _arrival_width(x: Array, mean: Array, sd: Array) -> Array:
    """The sd of the narrowest step that lands near each point: the density's finest detail."""
    low = np.minimum(mean[:, 1:], mean[:, :-1]).ravel()
    high = np.maximum(mean[:, 1:], mean[:, :-1]).ravel()
    narrowest = np.minimum(sd[:, 1:], sd[:, :-1]).ravel()
    points = x.reshape(-1, 1)
    # A point answers for its whole cell, or a narrow peak could hide between two of them.
    cells = np.gradient(x, axis=1).reshape(-1, 1)
    distance = np.maximum(low - points, points - high) - cells / 2
    return np.maximum(distance / 6, narrowest).min(axis=1).reshape(x.shape)


def _departure_sharpness(x: Array, mean: Array, sd: Array) -> Array:
    """One over the distance in which the step's distribution changes by its own width."""
    change = np.hypot(np.diff(mean) / np.minimum(sd[:, 1:], sd[:, :-1]), 2 * np.diff(np.log(sd)))
    lands = (mean + 8 * sd > x[0, 0]) & (mean - 8 * sd < x[-1, -1])
    spacing = np.maximum(np.diff(x), 1e-100)
    between = np.where(lands[:, 1:] | lands[:, :-1], np.minimum(change, 1e100) / spacing, 0.0)
    return np.maximum(np.hstack([between[:, :1], between]), np.hstack([between, between[:, -1:]]))
