"""Chebyshev series of smooth functions on a box."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.typing import NDArray

from gpssm_core.arrays import Array

ROWS = 2048  # evaluated at once


@dataclass(frozen=True, eq=False)
class Series:
    """`coefficients[f, i, j, ...]` multiplies T_i T_j ... in function f."""

    centre: Array
    radius: Array
    coefficients: Array

    def covers(self, x: Array) -> NDArray[np.bool_]:
        inside = np.abs(np.subtract(x, self.centre, order="F")) <= self.radius
        return np.logical_and.reduce(inside, axis=1)

    def __call__(self, x: Array) -> Array:
        """(functions, k). A row outside the box gets the value at the box's edge."""
        functions, *lengths = self.coefficients.shape
        flat = self.coefficients.reshape(-1, lengths[-1])
        unit = (np.ascontiguousarray(x.T) - self.centre[:, None]) / self.radius[:, None]
        np.clip(unit, -1, 1, out=unit)
        values = np.empty((functions, len(x)))
        size = min(ROWS, 2**18 // len(flat))
        for start in range(0, len(x), size):
            table = _polynomials(unit[:, start : start + size], max(lengths))
            sums = flat @ table[: lengths[-1], -1]
            for axis in reversed(range(len(lengths) - 1)):
                by_degree = sums.reshape(-1, lengths[axis], sums.shape[-1])
                sums = np.einsum("fik,ik->fk", by_degree, table[: lengths[axis], axis])
            values[:, start : start + size] = sums
        return values


def interpolate(
    functions: Callable[[Array], tuple[Array, ...]], centre: Array, radius: Array, nodes: list[int]
) -> Series:
    """The series through `nodes` Chebyshev points per axis, less the terms lost in rounding."""
    axes = [chebpts1(count) for count in nodes]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(nodes))
    coefficients = np.reshape(functions(centre + radius * grid), (-1, *nodes))
    for points in axes:
        transform = np.linalg.inv(chebvander(points, len(points) - 1))
        coefficients = np.tensordot(coefficients, transform, axes=(1, 1))
    kept = [slice(_length(coefficients, axis)) for axis in range(1, coefficients.ndim)]
    return Series(centre, radius, np.ascontiguousarray(coefficients[:, *kept]))


def _length(coefficients: Array, axis: int) -> int:
    """How many terms along an axis stand above the level at which the series ends."""
    by_degree = np.abs(coefficients).swapaxes(1, axis)
    envelope = by_degree.reshape(*by_degree.shape[:2], -1).max(axis=2)
    above = (envelope > 3 * envelope[:, -4:].max(axis=1, keepdims=True)).any(axis=0)
    return int(np.flatnonzero(above).max(initial=1)) + 1


def _polynomials(t: Array, count: int) -> Array:
    """T_0 to T_(count - 1), doubling the degree at each step: T_(m+j) = 2 T_m T_j - T_(m-j)."""
    table = np.empty((count, *t.shape))
    table[0], table[1], m = 1, t, 1
    while m < count - 1:
        new = min(m, count - 1 - m)
        block = np.multiply(2 * table[m], table[1 : new + 1], out=table[m + 1 : m + new + 1])
        block -= table[m - new : m][::-1]
        m += new
    return table
