"""The Gaussian priors that are averaged: on the solution y, or on the source Q.

Each is a process at a signal sd of 1, plus a few free terms with standard normal coefficients.
Priors that share a space share the costly part, which is to express a quantity in that space.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.fft import dst
from scipy.linalg import lapack

from gpssm_core.arrays import Array, Indices
from gpssm_core.gp.conditioning import noise_floor
from gpssm_core.kernels import Stationary
from gpssm_core.source.response import Response

# Matérn's ν, by the name of the roughness. Infinity is the squared exponential.
ROUGHNESS = {"rough": 0.5, "kinked": 1.5, "smooth": np.inf}
# Terms of a series whose variance is below this share of the largest are lost in rounding.
_NEGLIGIBLE = 1e-20
# Up to this rank, a symmetric root of a covariance costs little.
_LOW_RANK = 150


class Probe(NamedTuple):
    """The quantities Σⱼ rows[j, i] y⁽ʲ⁾(u[i]). `is_source` says that they are Q(u[i])."""

    u: Array
    rows: Array
    is_source: bool = False

    @classmethod
    def derivatives(cls, u: Array, orders: Indices | int) -> "Probe":
        return cls(
            u, np.equal.outer(np.arange(np.max(orders, initial=0) + 1), orders + 0 * u) * 1.0
        )

    def part(self, chosen: slice) -> "Probe":
        return Probe(self.u[chosen], self.rows[:, chosen], self.is_source)


class Terms(NamedTuple):
    """A probe in a space: one row for each quantity. The first free term is y's level."""

    process: Array
    free: Array


@dataclass(frozen=True, eq=False)
class SolutionSpace:
    level_sd: float

    def terms(self, probe: Probe) -> Terms:
        """A row of the process is a place, then the coefficients there."""
        return Terms(np.vstack([probe.u, probe.rows]).T, self.level_sd * probe.rows[:1].T)


@dataclass(frozen=True, eq=False)
class SourceSpace:
    """Q at node j of n is a constant plus Σₖ cₖ sin(π k (j + n/2) / 2n).

    The sines span twice the mesh, so that its ends are like any other place. They run in j, so Q
    changes faster where the nodes are closer.
    """

    response: Response
    level_sd: float
    free_sd: float
    constant_sd: float

    def terms(self, probe: Probe) -> Terms:
        response, count = self.response, len(probe.u)
        cells = len(response.nodes) - 1
        sines, constant = np.zeros((count, 2 * cells - 1)), np.zeros(count)
        free, direct = np.zeros((count, response.order)), np.ones(count)
        if not probe.is_source:
            on_q, free, direct = response.solution(probe.u, probe.rows)
            sines = dst(np.pad(on_q, ((0, 0), (cells // 2 - 1,) * 2)), type=1) / 2
            constant = on_q.sum(axis=1)
        # Straight lines between a sine's nodes drive y as that sine would, shrunk by sinc².
        rates, used = np.arange(1, 2 * cells) / (4 * cells), direct != 0
        j = np.interp(probe.u[used], response.nodes, np.arange(cells + 1) + cells / 2)
        waves = _sines(np.pi * j / (2 * cells), len(rates)) * np.sinc(rates) ** 2
        if probe.is_source:
            sines = waves
        else:
            sines[used] += direct[used, None] * waves
        constant = self.constant_sd * (constant + direct)
        return Terms(sines, np.c_[self.level_sd * probe.rows[0], constant, self.free_sd * free])


@dataclass(frozen=True, eq=False)
class OnSolution:
    space: SolutionSpace
    kernel: Stationary

    def reaches(self, probe: Probe) -> bool:
        return len(probe.rows) - 1 <= self.kernel.smoothness

    def covariance(self, a: Array, b: Array) -> Array:
        total = np.zeros((len(a), len(b)))
        for (i, rows), (j, columns) in product(_in_use(a), _in_use(b)):
            block = self.kernel.derivative(a[rows, :1], b[columns, 0], i, j)
            block *= a[rows, i + 1, None]
            block *= b[columns, j + 1]
            if isinstance(rows, slice) or isinstance(columns, slice):
                total[rows, columns] += block
            else:
                total[np.ix_(rows, columns)] += block
        return total

    def variance(self, a: Array) -> Array:
        rows, orders = a[:, 1:], range(a.shape[1] - 1)
        at_a_point = np.zeros((len(orders), len(orders)))
        for i, j in product(orders, orders):
            if (i + j) % 2 == 0:
                at_a_point[i, j] = self.kernel.derivative(0.0, 0.0, i, j)
        return np.maximum((rows @ at_a_point * rows).sum(axis=1), 0)

    def draws(self, parts: list[Array], count: int, rng: np.random.Generator) -> Array:
        """Joint draws of all the parts, one a column."""
        width = max(part.shape[1] for part in parts)
        a = np.vstack([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])
        sd = np.sqrt(self.variance(a))[:, None]
        return sd * sample(self.covariance(a, a) / sd / sd.T, noise_floor(len(a)), count, rng)


@dataclass(frozen=True, eq=False)
class OnSource:
    """cₖ has the Matérn spectrum (1 + (ω ℓ)² / 2ν)^-(ν + ½), summed over ω = π (k − peak) / 2.

    The lengthscale ℓ is a share of the mesh. A peak away from 0 makes Q oscillate.
    """

    space: SourceSpace
    nu: float
    lengthscale: float
    peaks: tuple[float, ...] = (0.0,)

    def reaches(self, probe: Probe) -> bool:
        response = self.space.response
        inside = response.nodes[0] <= probe.u.min() and probe.u.max() <= response.nodes[-1]
        return bool(inside and len(probe.rows) <= response.order + 1)

    @cached_property
    def spectrum(self) -> Array:
        count = 2 * len(self.space.response.nodes) - 3
        offsets = np.subtract.outer(np.arange(1, count + 1), self.peaks)
        squares = (np.pi / 2 * offsets * self.lengthscale) ** 2
        if np.isinf(self.nu):
            power = np.exp(-squares / 2).sum(axis=1)
        else:
            power = ((1 + squares / (2 * self.nu)) ** -(self.nu + 0.5)).sum(axis=1)
        last = np.flatnonzero(power > _NEGLIGIBLE * power.max())[-1]
        return 2 * power[: last + 1] / power.sum()

    def covariance(self, a: Array, b: Array) -> Array:
        if b is a:
            return (weighted := self._weighted(a)) @ weighted.T
        return a[:, : len(self.spectrum)] @ (b[:, : len(self.spectrum)] * self.spectrum).T

    def variance(self, a: Array) -> Array:
        return a[:, : len(self.spectrum)] ** 2 @ self.spectrum

    def draws(self, parts: list[Array], count: int, rng: np.random.Generator) -> Array:
        """Joint draws of all the parts, one a column."""
        return self._weighted(np.vstack(parts)) @ rng.standard_normal((len(self.spectrum), count))

    def _weighted(self, a: Array) -> Array:
        return a[:, : len(self.spectrum)] * np.sqrt(self.spectrum)


def _in_use(terms: Array) -> list[tuple[int, Indices | slice]]:
    """Each derivative that occurs, and the rows in which it does."""
    return [
        (order, slice(None) if count == len(terms) else np.flatnonzero(column))
        for order, column in enumerate(terms.T[1:])
        if (count := np.count_nonzero(column))
    ]


def _sines(angles: Array, count: int) -> Array:
    """sin(k angle) for k from 1 to `count`, from few sines by the angle sum rule."""
    stride = math.isqrt(count) + 1
    coarse, fine = (
        np.outer(angles, np.arange(0, count, stride)),
        np.outer(angles, range(1, stride + 1)),
    )
    left, right = (
        np.stack([np.sin(coarse), np.cos(coarse)], 2),
        np.stack([np.cos(fine), np.sin(fine)], 1),
    )
    return (left @ right).reshape(len(angles), coarse.shape[1] * stride)[:, :count]


def sample(covariance: Array, tolerance: float, count: int, rng: np.random.Generator) -> Array:
    """Zero-mean draws, one a column. It overwrites `covariance`."""
    # Pivoting stops at the numerical rank, so no jitter roughens the draws.
    packed, pivots, rank, _ = lapack.dpstrf(covariance.T, tolerance, True, overwrite_a=True)
    factor = np.tril(packed[:, :rank])[np.argsort(pivots)]
    if rank > _LOW_RANK:
        return factor @ rng.standard_normal((rank, count))
    # The symmetric root does not depend on the pivots, so a small change of a hyperparameter
    # moves each draw a little, where it would otherwise replace it.
    left, sizes, _ = np.linalg.svd(factor, full_matrices=False)
    return (left * sizes) @ (left.T @ rng.standard_normal((count, len(factor))).T)


Prior = OnSolution | OnSource
