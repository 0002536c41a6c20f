"""The joint posterior of y and its derivatives, given the conditions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.gp.conditioning import Conditioned, condition, noise_floor
from gpssm_core.kernels import Stationary
from gpssm_core.progress import checkpoint
from gpssm_core.source.inputs import MAX_ORDER, Conditions, read_grid

MAX_JOINT = 5_000
MAX_DRAWN = 50_000_000
_BLOCK = 100_000
_LOW_RANK = 150
# An exact condition that is missed by this share of the conditions' size cannot be met.
_MISSED = 1e-4


def blocks(rows: int, columns: int, activity: str) -> Iterator[slice]:
    """Slices of rows that keep a (rows, columns) calculation small."""
    size = max(_BLOCK // max(columns, 1), 128)
    for start in range(0, rows, size):
        checkpoint(activity, start / rows)
        yield slice(start, start + size)


def cross_covariance(kernel: Stationary, u: Array, order: int, seen: Conditions) -> Array:
    """The prior covariance of derivative `order` at `u` with each condition."""
    cross = np.empty((len(u), len(seen)))
    for other in set(seen.orders.tolist()):
        chosen = seen.orders == other
        cross[:, chosen] = kernel.derivative(u[:, None], seen.locations[chosen], order, other)
    return cross


def gram_matrix(kernel: Stationary, seen: Conditions) -> Array:
    gram = np.empty((len(seen), len(seen)))
    for order in set(seen.orders.tolist()):
        rows = np.flatnonzero(seen.orders == order)
        for block in blocks(len(rows), len(seen), "Comparing the conditions"):
            gram[rows[block]] = cross_covariance(kernel, seen.locations[rows[block]], order, seen)
    return gram


def _sample(covariance: Array, tolerance: float, count: int, rng: np.random.Generator) -> Array:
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


@dataclass(frozen=True, eq=False)
class Solution:
    """What is known of y. Below, row j of `coefficients` multiplies derivative j at `u`."""

    kernel: Stationary
    prior_mean: float
    conditions: Conditions
    conditioned: Conditioned

    @classmethod
    def given(cls, kernel: Stationary, prior_mean: float, seen: Conditions) -> "Solution":
        if len(seen) == 0:
            nothing = Conditioned(np.empty(0), np.empty((0, 0)), np.empty(0), 0.0, 0.0)
            return cls(kernel, prior_mean, seen, nothing)
        gram, values = gram_matrix(kernel, seen), seen.centred(prior_mean)
        solution = cls(kernel, prior_mean, seen, condition(gram, values, seen.noise_sd**2))
        solution._check_exact_conditions(gram, values)
        return solution

    def derivative(self, u: ArrayLike, order: int = 0) -> tuple[Array, Array]:
        """The posterior mean and variance of that derivative of y."""
        grid, order = read_grid(u), whole_number("order", order, 0, MAX_ORDER)
        return self.moments(grid, np.eye(order + 1, 1, -order) * np.ones(len(grid)))

    def moments(self, u: Array, coefficients: Array) -> tuple[Array, Array]:
        """The posterior mean and variance of the sum of coefficients times derivatives."""
        mean, variance = self.prior_mean * coefficients[0], self.prior_variance(coefficients)
        for rows in blocks(len(u), len(self.conditions), "Inferring the source"):
            cross = self.cross(u[rows], coefficients[:, rows])
            mean[rows] += self.conditioned.mean(cross)
            variance[rows] = self.conditioned.variance(cross, variance[rows])
        return mean, variance

    def prior_variance(self, coefficients: Array) -> Array:
        orders = range(len(coefficients))
        at_a_point = [[self.kernel.derivative(0.0, 0.0, i, j) for j in orders] for i in orders]
        return np.maximum((np.array(at_a_point) @ coefficients * coefficients).sum(axis=0), 0)

    def cross(self, u: Array, coefficients: Array) -> Array:
        cross = np.zeros((len(u), len(self.conditions)))
        for order, row in enumerate(coefficients):
            if row.any():
                cross += row[:, None] * cross_covariance(self.kernel, u, order, self.conditions)
        return cross

    def joint(self, u: ArrayLike, order: int = 1) -> tuple[Array, Array]:
        """The mean and covariance of y at all of `u`, then y′ at all of `u`, up to `order`."""
        grid, orders = read_grid(u), range(whole_number("order", order, 0, MAX_ORDER) + 1)
        if len(grid) * len(orders) > MAX_JOINT:
            raise InputError(
                f"u has {len(grid):,} places, and a joint posterior up to order {order} takes "
                f"at most {MAX_JOINT // len(orders):,}. Give a coarser grid."
            )
        wanted = np.tile(grid, len(orders))
        stacked = Conditions(wanted, np.repeat(orders, len(grid)), wanted, wanted)
        cross = np.vstack([cross_covariance(self.kernel, grid, j, self.conditions) for j in orders])
        mean = self.conditioned.mean(cross) + self.prior_mean * (stacked.orders == 0)
        return mean, self.conditioned.covariance(cross, gram_matrix(self.kernel, stacked))

    def draws(self, u: ArrayLike, order: int = 1, count: int = 1, seed: int = 0) -> Array:
        """Joint draws, (count, order + 1, len(u)): `[i, j]` is derivative j of draw i."""
        mean, covariance = self.joint(u, order)
        count = whole_number("count", count, 1, MAX_DRAWN // len(mean))
        sds = [self.kernel.derivative(0.0, 0.0, j, j) ** 0.5 for j in range(order + 1)]
        scale = np.repeat(sds, len(mean) // len(sds))
        covariance /= scale
        covariance /= scale[:, None]
        tolerance = noise_floor(len(self.conditions) + 1)
        spread = _sample(covariance, tolerance, count, random_generator(seed))
        return (mean + scale * spread.T).reshape(count, order + 1, -1)

    def _check_exact_conditions(self, gram: Array, values: Array) -> None:
        """The noise floor lets any conditions through, so see whether the exact ones were met."""
        seen, sd = self.conditions, np.sqrt(gram.diagonal())
        missed = np.abs(self.conditioned.noise_variance * self.conditioned.weights) / sd
        missed[seen.noise_sd > 0] = 0
        worst = int(missed.argmax())
        if missed[worst] <= _MISSED * max(np.abs(values / sd).max(), 1e-4):
            return
        alike = np.abs(gram[worst]) / sd * (seen.noise_sd == 0)
        alike[worst] = -1
        first, second = sorted([worst, int(alike.argmax())], key=lambda i: seen.locations[i])
        raise InputError(
            f"The exact conditions contradict each other near {seen.describe(first)} and "
            f"{seen.describe(second)}: no function with lengthscale "
            f"{self.kernel.lengthscale.item():.3g} meets them all. Give them a noise sd, "
            "remove some, or shorten the lengthscale."
        )
