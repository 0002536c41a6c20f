"""Functions drawn from a GP's prior, as sums of random waves and monomials."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpssm_core.arrays import Array
from gpssm_core.kernels.base import Term

WAVES = 128


@dataclass(frozen=True, eq=False)
class PriorDraws:
    """Draw j is Σ monomial_a(x) Σ amplitude[j, a, b] cos 2π(frequency[b]·x + phase[j, a, b])."""

    exponents: NDArray[np.intp]  # (monomials, n)
    frequency: Array  # (waves, n), in turns
    amplitude: NDArray[np.floating]  # (draws, monomials, waves); its type sets the precision
    phase: Array

    def __call__(self, x: Array, draws: slice) -> Array:
        """At each row of x: one draw per row, or a single draw for all."""
        turns = (x @ self.frequency.T)[:, None] + self.phase[draws]
        turns -= np.rint(turns)
        waves = np.multiply(turns, 2 * np.pi, out=turns).astype(self.amplitude.dtype, copy=False)
        sums = np.vecdot(np.cos(waves, out=waves), self.amplitude[draws])
        return np.vecdot(sums, self._monomials(x)) if self.exponents.any() else sums[:, 0]

    def everywhere(self, x: Array) -> Array:
        """Every draw at every row, (draws, k), by the angle sum rule."""
        angles, monomials = 2 * np.pi * (x @ self.frequency.T)[:, None], self._monomials(x)
        total = np.zeros((len(self.phase), len(x)))
        for wave, sign in ((np.cos, 1), (np.sin, -1)):
            left = (self.amplitude * wave(2 * np.pi * self.phase)).reshape(len(total), -1)
            total += sign * left @ (monomials[:, :, None] * wave(angles)).reshape(len(x), -1).T
        return total

    def _monomials(self, x: Array) -> Array:
        monomials = np.ones((len(x), len(self.exponents)))
        for column, exponents in zip(x.T, self.exponents.T, strict=True):
            monomials *= np.vander(column, exponents.max() + 1, increasing=True)[:, exponents]
        return monomials


def size_of(term: Term, n: int) -> int:
    """The random coefficients in one draw."""
    return math.comb(n + len(term.polynomial) - 1, n) * (WAVES if term.factors else 1)


def draw_prior(
    term: Term, n: int, count: int, depth: float, precision: DTypeLike, rng: np.random.Generator
) -> PriorDraws:
    """`count` draws on shared frequencies, which reach a share `depth` into the spectrum's tail."""
    exponents, variances = _monomials(term.polynomial, n)
    waves = WAVES if term.factors else 1
    frequency, power = np.zeros((waves, n)), np.ones(waves)
    for factor in term.factors:
        tail, weight = _tail_sample(depth, rng)
        frequency, power = frequency + factor(tail, n, rng), power * weight
    shape = count, len(exponents), waves
    amplitude = np.sqrt(np.outer(variances, power / power.sum())) * rng.rayleigh(size=shape)
    return PriorDraws(
        exponents, frequency / (2 * np.pi), amplitude.astype(precision), rng.random(shape)
    )


def _tail_sample(depth: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Tail probabilities in random order, with their importance weights.

    Among the data, the posterior's spread comes from frequencies that the prior almost never
    picks. So half of the sample is stratified over the log of the tail probability.
    """
    half = WAVES // 2
    strata = (np.arange(1, half + 1) - rng.random((2, half))) / half
    tail = rng.permutation(np.concatenate([strata[0], depth ** strata[1]]))
    return tail, 1 / (1 + (tail >= depth) / (tail * -np.log(depth)))


def _monomials(polynomial: Array, n: int) -> tuple[NDArray[np.intp], Array]:
    """Σ polynomial[d] (a·b)^d as Σ variance a^exponent b^exponent: the multinomial theorem."""
    exponents, variances = [], []
    for degree, coefficient in enumerate(polynomial):
        for axes in map(Counter, combinations_with_replacement(range(n), degree)):
            exponents.append([axes[axis] for axis in range(n)])
            orderings = math.factorial(degree) // math.prod(map(math.factorial, axes.values()))
            variances.append(coefficient * orderings)
    return np.array(exponents), np.array(variances)
