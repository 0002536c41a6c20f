"""A density as a mixture of bumps, cut off at a box.

Nyström's interpolant is such a mixture: the step from each node, weighted by the node's mass.
So are the next steps of simulated states, and the straight lines between Algorithm 1's values.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, reduce, wraps
from itertools import repeat
from typing import Any, TypeVar, cast

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, sici

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.dynamics import Step
from gpssm_core.dynamics.boxes import everywhere
from gpssm_core.dynamics.gaussian import normal_box
from gpssm_core.progress import checkpoint
from gpssm_core.tolerances import HUGE, ROUND_OFF, TINY, UNSEEN, WHOLE_TAIL

Method = TypeVar("Method", bound=Callable[..., Any])

_CHUNK = 512
_DRAWN_TAIL = 1e-4
_MOST_DRAWN_POINTS = 1500
# Even points draw a bump well if its scale is at least this many of their spacings.
_WELL_DRAWN = 1.5


@dataclass(frozen=True)
class _Shape:
    """A symmetric bump of unit scale, negligible beyond `reach`."""

    pdf: Callable[[Array], Array]
    cdf: Callable[[Array], Array]
    quantile: Callable[[Array], Array]
    reach: float


def _normal_pdf(z: Array) -> Array:
    """In one array. Far tails are held above the subnormal numbers, which are slow."""
    exponent = z * z
    np.minimum(exponent, 1300, out=exponent)
    exponent *= -0.5
    exponent -= np.log(2 * np.pi) / 2
    return np.exp(exponent, out=exponent)


def _hat_cdf(z: Array) -> Array:
    tail = np.maximum(1 - np.abs(z), 0) ** 2 / 2
    return np.where(z < 0, tail, 1 - tail)


_SHAPES = {
    "normal": _Shape(_normal_pdf, ndtr, ndtri, 12.0),
    "hat": _Shape(
        lambda z: np.maximum(1 - np.abs(z), 0),
        _hat_cdf,
        lambda p: np.sign(p - 0.5) * (1 - np.sqrt(1 - np.abs(2 * p - 1))),
        1.0,
    ),
    # A lagged state sits exactly on even nodes. Band-limited interpolation adds no spread to it.
    "sinc": _Shape(np.sinc, lambda z: 0.5 + sici(np.pi * z)[0] / np.pi, np.zeros_like, np.inf),
}


def kept(method: Method) -> Method:
    """Each figure and sentence asks for the same few sums over all the bumps."""

    @wraps(method)
    def remembering(self: object, *arguments: object) -> Any:
        answers, key = vars(self).setdefault("_answers", {}), (method.__name__, *arguments)
        if key not in answers:
            answers[key] = method(self, *arguments)
        return answers[key]

    return cast(Method, remembering)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Bump j has `weights[j]`, and along axis i `centres[j, i]`, `scales[j, i]` and `shapes[i]`.

    `blur` (n,) is the least scale at which the pdf shows a bump, to smooth a simulated density.
    `correlations` (bumps, r, r) are those of the first r axes, if they have any.
    It is `mixed` if each step is itself a mixture.
    """

    weights: Array
    centres: Array
    scales: Array
    shapes: tuple[str, ...]
    box: Array
    blur: Array
    correlations: Array | None = None
    mixed: bool = False

    @classmethod
    def of(cls, mass: Array, step: Step, box: Array) -> "Mixture":
        """Where `mass`, (k,), is after `step`."""
        bumps, n = step.components, len(box)
        correlations = None if bumps.correlations is None else bumps.correlations[0]
        parts = step.share_out(mass), bumps.mean, bumps.sd, ("normal",) * n
        return cls(*parts, box, np.zeros(n), correlations, step.weights is not None)

    @classmethod
    def empty(cls, n: int) -> "Mixture":
        nothing = np.empty((0, n))
        return cls(np.empty(0), nothing, nothing, ("normal",) * n, everywhere(n), np.zeros(n))

    def _correlated(self, axes: Iterable[int]) -> list[int]:
        """Those of these axes that have to be taken together."""
        r = 0 if self.correlations is None else self.correlations.shape[1]
        together = [i for i in axes if i < r and self.shapes[i] == "normal"]
        return together if len(together) > 1 else []

    def _correlation(self, rows: Indices | slice, axes: list[int]) -> Array:
        assert self.correlations is not None
        return self.correlations[rows][:, axes][:, :, axes]

    def _standard(self, i: int, x: Array | float) -> Array:
        return (x - self.centres[:, i]) / self.scales[:, i]

    def _between(self, i: int, lower: float, upper: float) -> Array:
        lower = max(lower, self.box[i, 0])
        upper = max(lower, min(upper, self.box[i, 1]))
        if lower == -np.inf and upper == np.inf:
            return np.ones(len(self.weights))
        low, high = self._standard(i, lower), self._standard(i, upper)
        flip, cdf = low > 0, _SHAPES[self.shapes[i]].cdf
        return cdf(np.where(flip, -low, high)) - cdf(np.where(flip, -high, low))

    @cached_property
    def _inside(self) -> Array:
        return np.array([self._between(i, *ends) for i, ends in enumerate(self.box)])

    @cached_property
    def _total(self) -> float:
        return float(self.weights @ self._inside.prod(axis=0)) or 1.0

    def _weights_over(self, axes: list[int]) -> Array:
        """The bumps' weights, with every other axis integrated out."""
        return self.weights * np.delete(self._inside, axes, axis=0).prod(axis=0) / self._total

    def shares(self, lower: Array, upper: Array) -> Array:
        """What each bump adds to the probability of a box."""
        parts = [self._between(i, lower[i], upper[i]) for i in range(len(self.box))]
        if axes := self._correlated(np.flatnonzero(np.isfinite([lower, upper]).any(axis=0))):
            sides = np.clip([lower, upper], *self.box.T)[:, None]
            low, high = ((sides - self.centres) / self.scales)[..., axes]
            parts = [part for i, part in enumerate(parts) if i not in axes]
            parts.append(normal_box(low, high, self._correlation(slice(None), axes)))
        return self.weights * np.prod(parts, axis=0) / self._total

    def cdf(self, i: int, x: Array) -> Array:
        """The distribution function of state i."""
        weights, shape = self._weights_over([i]), _SHAPES[self.shapes[i]]
        points = np.clip(np.append(x, -np.inf), *self.box[i])
        below = np.zeros(len(points))
        for rows in self._chunks(i):
            centres, scales = self.centres[rows, i], self.scales[rows, i]
            past = points > (centres + shape.reach * scales).max()
            # A lower tail keeps its digits however small it is, so it reaches further.
            near = ~past & (points > (centres - max(shape.reach, WHOLE_TAIL) * scales).min())
            below[past] += weights[rows].sum()
            below[near] += shape.cdf((points[near, None] - centres) / scales) @ weights[rows]
        return below[:-1] - below[-1]

    @kept
    def quantile(self, i: int, level: float) -> float:
        weights = self._weights_over([i])
        reach = min(_SHAPES[self.shapes[i]].reach, 12.0) * self.scales[:, i]
        matters = weights > UNSEEN * min(level, 1 - level) / len(weights)
        low = max((self.centres[:, i] - reach)[matters].min(), self.box[i, 0])
        high = min((self.centres[:, i] + reach)[matters].max(), self.box[i, 1])
        counted = weights > ROUND_OFF * min(level, 1 - level)
        cdf, weights = _SHAPES[self.shapes[i]].cdf, weights[counted]
        centres, scales = self.centres[counted, i], self.scales[counted, i]
        target = level + weights @ cdf((self.box[i, 0] - centres) / scales)

        @cache
        def excess(x: float) -> float:
            return float(weights @ cdf((x - centres) / scales) - target)

        if excess(low) >= 0 or excess(high) <= 0:
            return float(low if excess(low) >= 0 else high)
        precision = max(1e-7 * self.scales[matters, i].min(), 1e-15 * max(abs(low), abs(high)))
        return float(brentq(excess, low, high, xtol=precision, maxiter=500))

    @kept
    def _order(self, i: int) -> Indices:
        return np.argsort(self.centres[:, i])

    def _chunks(self, i: int) -> Iterator[Indices]:
        """Bumps that lie close together along axis i, so that few points are within their reach."""
        for start in range(0, len(self.weights), _CHUNK):
            checkpoint("Evaluating the density", start / len(self.weights))
            yield self._order(i)[start : start + _CHUNK]

    def _near(self, i: int, rows: Indices, x: Array) -> Mask:
        """Which points lie within the box and within reach of these bumps."""
        reach = _SHAPES[self.shapes[i]].reach * np.maximum(self.scales[rows, i], self.blur[i])
        low = max((self.centres[rows, i] - reach).min(), self.box[i, 0])
        high = min((self.centres[rows, i] + reach).max(), self.box[i, 1])
        return np.logical_and(low <= x, x <= high)

    def _scores(self, i: int, rows: Indices | slice, x: Array) -> tuple[Array, Array]:
        scales = np.maximum(self.scales[rows, i], self.blur[i])
        z = x[:, None] - self.centres[rows, i]
        z /= scales
        return z.clip(-HUGE, HUGE, out=z), scales

    def _bumps(self, i: int, rows: Indices | slice, x: Array) -> Array:
        z, scales = self._scores(i, rows, x)
        heights = _SHAPES[self.shapes[i]].pdf(z)
        return np.divide(heights, scales, out=heights)

    def _joint_bumps(self, axes: list[int], rows: Indices | slice, x: list[Array]) -> Array:
        """The density of the correlated `axes`, where each has its values of x."""
        z, scales = zip(*map(self._scores, axes, repeat(rows), x), strict=True)
        root = np.linalg.cholesky(self._correlation(rows, axes))
        whitening = np.linalg.inv(root)
        white = (sum(whitening[:, i, j] * z[j] for j in range(i + 1)) for i in range(len(axes)))
        volume = (np.sqrt(2 * np.pi) * root.diagonal(0, 1, 2).T * scales).prod(axis=0)
        return np.exp(-0.5 * np.minimum(sum(w * w for w in white), WHOLE_TAIL**2)) / volume

    def pdf(self, axes: list[int], x: Array) -> Array:
        """The density of the states `axes` at the rows of x."""
        weights, density = self._weights_over(axes), np.zeros(len(x))
        for rows in self._chunks(axes[0]):
            near = np.flatnonzero(
                np.all([self._near(i, rows, x[:, c]) for c, i in enumerate(axes)], axis=0)
            )
            for start in range(0, len(near), _CHUNK):
                points = near[start : start + _CHUNK]
                values, together = dict(zip(axes, x[points].T, strict=True)), self._correlated(axes)
                bumps = [self._bumps(i, rows, values[i]) for i in axes if i not in together]
                if together:
                    bumps.append(self._joint_bumps(together, rows, [values[i] for i in together]))
                density[points] += reduce(np.multiply, bumps) @ weights[rows]
        return np.maximum(density, 0)

    def table(self, i: int, j: int, x: Array, y: Array) -> Array:
        """The density of states i and j at every (x, y), shape (len(y), len(x))."""
        weights, density = self._weights_over([i, j]), np.zeros((len(y), len(x)))
        if self._correlated([i, j]):
            for column, at in enumerate(x[:, None]):
                checkpoint("Evaluating the density", column / len(x))
                heights = self._bumps(i, slice(None), at)[0] * weights
                seen = np.flatnonzero(heights > _DRAWN_TAIL * heights.mean())
                density[:, column] = self._joint_bumps([i, j], seen, [at, y]) @ weights[seen]
            return density
        for rows in self._chunks(i):
            near_x, near_y = self._near(i, rows, x), self._near(j, rows, y)
            across = self._bumps(i, rows, x[near_x]) * weights[rows]
            density[np.ix_(near_y, near_x)] += self._bumps(j, rows, y[near_y]) @ across.T
        return np.maximum(density, 0)

    @kept
    def span(self, i: int) -> tuple[float, float]:
        """A range of state i that holds all the mass that a figure could show."""
        low, high = self.quantile(i, _DRAWN_TAIL), self.quantile(i, 1 - _DRAWN_TAIL)
        weights, centres = self._weights_over([i]), self.centres[:, i]
        spread = weights @ (
            np.abs(np.clip(centres, low, high) - weights @ centres) + self.scales[:, i]
        )
        if high - low < 15 * spread:
            return low, high
        # A thin, long tail must not squeeze the bulk into a line.
        first, last = self.quantile(i, 30 * _DRAWN_TAIL), self.quantile(i, 1 - 30 * _DRAWN_TAIL)
        return max(low, 1.5 * first - 0.5 * last), min(high, 1.5 * last - 0.5 * first)

    def drawing_points(self, i: int, count: int) -> Array:
        """`count` even points over the span, and more around any peak that they would miss."""
        low, high = self.span(i)
        even = np.linspace(low, high, count)
        scales = np.maximum(self.scales[:, i], self.blur[i])
        narrow = (scales < _WELL_DRAWN * (even[1] - even[0])) & (
            self.weights > UNSEEN * self.weights.max()
        )
        if not narrow.any():
            return even
        around = self.centres[narrow, i, None] + scales[narrow, None] * np.arange(-5, 5.1, 0.5)
        step = max(scales[narrow].min() / 3, 1e-14 * (high - low), TINY)
        while len(extra := np.unique(np.round((around - low) / step))) > _MOST_DRAWN_POINTS:
            step *= len(extra) / _MOST_DRAWN_POINTS * 1.5
        return np.union1d(even, np.clip(low + step * extra, *self.box[i]))

    def curve(self, i: int, count: int) -> tuple[Array, Array]:
        """The `drawing_points` of state i, and its density there."""
        x, density = self._curve(i, count).copy()
        return x, density

    @kept
    def _curve(self, i: int, count: int) -> Array:
        x = self.drawing_points(i, count)
        return np.array([x, self.pdf([i], x[:, None])])

    @kept
    def _cut_below(self, i: int) -> Array:
        return _SHAPES[self.shapes[i]].cdf(self._standard(i, self.box[i, 0]))

    def sample(self, size: int, rng: np.random.Generator) -> Array:
        """Inverse-transform samples: first of a bump, then within it."""
        running = np.cumsum(self._weights_over([]))
        levels, chosen = running[-1] * rng.random(size), np.empty(size, dtype=np.intp)
        rising = levels.argsort()  # The search is several times faster in order.
        chosen[rising] = np.searchsorted(running, levels[rising], side="right")
        z = np.empty((size, len(self.box)))
        for i, name in enumerate(self.shapes):
            shape = _SHAPES[name]
            levels = self._cut_below(i)[chosen]
            levels += rng.random(size) * self._inside[i, chosen]
            z[:, i] = shape.quantile(np.clip(levels, TINY, 1 - 1e-16))
        if axes := self._correlated(range(len(self.box))):
            roots = np.linalg.cholesky(self._correlation(slice(None), axes))
            z[:, axes] = np.einsum("kij,kj->ki", roots[chosen], z[:, axes])
        return np.clip(self.centres[chosen] + self.scales[chosen] * z, *self.box.T)


def weighted_moments(weights: Array, points: Array) -> tuple[Array, Array]:
    """Mean and covariance, summed about the heaviest point so that an offset costs no digits."""
    origin = points[weights.argmax()]
    shift = weights @ (points - origin)
    centred = points - origin - shift
    return origin + shift, (centred.T * weights) @ centred
