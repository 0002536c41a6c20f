"""Chebyshev series of smooth functions on a box."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from gpssm_core.arrays import Array, Indices, Mask

# Values of the terms that are computed at once: few enough to stay in the processor's cache.
BLOCK = 100_000
# A further band pays for its own overhead with every so many coefficients.
BAND, MOST_BANDS = 400, 3


class Band(NamedTuple):
    """Function f is the sum of coefficients[f, k, t] T_k(x_0) Π_a T_degrees[a, t](x_(a + 1))."""

    coefficients: Array
    degrees: Indices

    def __call__(self, table: Array) -> Array:
        """`table[k, a]` holds T_k(x_a)."""
        functions, first, terms = self.coefficients.shape
        if not len(self.degrees):
            return self.coefficients[..., 0] @ table[:first, 0]
        products = table[self.degrees[0], 1]
        for axis, degrees in enumerate(self.degrees[1:], 2):
            products *= table[degrees, axis]
        by_degree = (self.coefficients.reshape(-1, terms) @ products).reshape(functions, first, -1)
        return np.einsum("fik,ik->fk", by_degree, table[:first, 0])


@dataclass(frozen=True, eq=False)
class Series:
    """A sum of bands.

    Products of high degree on every axis are negligible. So `degrees` lists only a few of them,
    and each band goes only as far along the first axis as its own terms need.
    """

    centre: Array
    radius: Array
    bands: tuple[Band, ...]

    @classmethod
    def of(cls, centre: Array, radius: Array, every: Array, negligible: Array) -> "Series":
        """`every[f, i, j, ...]` multiplies T_i T_j ... in function f.

        The smallest terms go, while their root sum of squares is `negligible` in each function.
        """
        sizes = (np.abs(every.T) / negligible).max(axis=-1).T
        ascending = np.sort(sizes, axis=None)
        needed = sizes >= ascending[np.searchsorted(np.cumsum(ascending[:-1] ** 2), 1)]
        lengths = (needed.T * np.arange(1, len(needed) + 1)).max(axis=-1).T
        count = 1 + min(len(every) * int(lengths.sum()) // BAND, MOST_BANDS - 1)
        band_of, bands = -(-lengths * count // lengths.max()), []
        for band in np.unique(band_of[lengths > 0]):
            terms = band_of == band
            listed = np.ascontiguousarray(every[:, : lengths[terms].max(), terms])
            bands.append(Band(listed, np.argwhere(terms).T))
        return cls(centre, radius, tuple(bands))

    def covers(self, x: Array) -> Mask:
        inside = np.abs(np.subtract(x, self.centre, order="F")) <= self.radius
        return np.logical_and.reduce(inside, axis=1)

    def __call__(self, x: Array) -> Array:
        """(functions, k). A row outside the box gets the value at the box's edge."""
        functions, count, terms = self._sizes
        unit = (np.ascontiguousarray(x.T) - self.centre[:, None]) / self.radius[:, None]
        np.clip(unit, -1, 1, out=unit)
        values, size = np.zeros((functions, len(x))), BLOCK // max(terms, count)
        for start in range(0, len(x), size):
            table = _polynomials(unit[:, start : start + size], count)
            for band in self.bands:
                values[:, start : start + size] += band(table)
        return values

    @cached_property
    def _sizes(self) -> tuple[int, int, int]:
        """The most functions, polynomials on an axis and terms that a band has."""
        functions, first, terms = np.max([band.coefficients.shape for band in self.bands], axis=0)
        highest = max(band.degrees.max(initial=0) for band in self.bands)
        return int(functions), int(max(first, highest + 1)), int(terms)


def interpolate(
    functions: Callable[[Array], tuple[Array, ...]],
    centre: Array,
    radius: Array,
    nodes: list[int],
    negligible: Array,
) -> Series:
    """The series through `nodes` Chebyshev points per axis, less the terms lost in rounding."""
    axes = [chebpts1(count) for count in nodes]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(nodes))
    coefficients = np.reshape(functions(centre + radius * grid), (-1, *nodes))
    for points in axes:
        transform = np.linalg.inv(chebvander(points, len(points) - 1))
        coefficients = np.tensordot(coefficients, transform, axes=(1, 1))
    kept = [slice(_length(coefficients, axis)) for axis in range(1, coefficients.ndim)]
    return Series.of(centre, radius, coefficients[:, *kept], negligible)


def _length(coefficients: Array, axis: int) -> int:
    """How many terms along an axis stand above the level at which the series ends."""
    by_degree = np.abs(coefficients).swapaxes(1, axis)
    envelope = by_degree.reshape(*by_degree.shape[:2], -1).max(axis=2)
    above = (envelope > 3 * envelope[:, -4:].max(axis=1, keepdims=True)).any(axis=0)
    return int(np.flatnonzero(above).max(initial=1)) + 1


def _polynomials(t: Array, count: int) -> Array:
    """T_0 to T_(count - 1), doubling the degree at each step: T_(m+j) = 2 T_m T_j - T_(m-j)."""
    table = np.empty((count, *t.shape))
    table[0], table[1:2], m = 1, t, 1
    while m < count - 1:
        new = min(m, count - 1 - m)
        block = np.multiply(2 * table[m], table[1 : new + 1], out=table[m + 1 : m + new + 1])
        block -= table[m - new : m][::-1]
        m += new
    return table
