"""The posterior on a small basis: the exact GP where K has low rank, and inducing points beyond."""

from dataclasses import replace

import numpy as np
from scipy.linalg import blas, lapack

from gpssm_core.arrays import Array, Indices
from gpssm_core.gp.conditioning import (
    cholesky,
    invert_lower,
    log_density,
    pivoted_cholesky,
    squared_norms,
)
from gpssm_core.gp.interpolative_basis import interpolative_posterior
from gpssm_core.gp.low_rank import FIRST_POOL, ROUNDING, extremes, factorise, features_at, spread
from gpssm_core.gp.posterior import GP, blocks, dense_posterior
from gpssm_core.gp.spectrum import Reduced, Spectrum
from gpssm_core.kernels import Kernel
from gpssm_core.progress import checkpoint

# The most points for which the Gram matrix is ever formed.
DENSE_LIMIT = 2000
# The most points from which a basis is chosen, and on which a lengthscale is searched.
SAMPLE_LIMIT = 20_000
MAX_BASIS = 800
MAX_OPERATIONS = 1.2e11  # count × rank², for the pass over the data
# The variance that a basis leaves out, summed over the points, as a share of the noise variance.
# Outside the data, the mean errs by up to a fifth of its square root, in posterior sds.
AIM, AIM_IF_SAMPLED = 1e-6, 1e-2
MISSED = 2.5e-5  # the most that counts as exact
# If half of the points have this share of full rank, all of them need more than the largest basis.
FULL_RANK = 0.95


class Projection:
    """One pass over the data, in bounded memory, for their moments in the basis's features.

    The prior variance that the basis misses at a point counts as more noise on that point (FITC).
    """

    def __init__(
        self, kernel: Kernel, basis: Array, factor: Array, X: Array, y: Array, noise: Array
    ) -> None:
        self.kernel, self.basis, self.factor, self.X, self.y = kernel, basis, factor, X, y
        self.noise = float(noise.mean())
        self.missed, self.trust = np.empty(len(y)), np.empty(len(y))
        self.products, self.projections = np.zeros(factor.shape), np.zeros(len(basis))
        for rows in blocks(len(y), len(basis), least=1024):
            checkpoint("Fitting the model", rows.start / len(y))
            features = features_at(kernel, basis, factor, X[rows])
            self.missed[rows] = kernel.diagonal(X[rows]) - squared_norms(features)
            self.trust[rows] = self.noise / (noise[rows] + self.missed[rows].clip(0))
            root = np.sqrt(self.trust[rows])
            features *= root[:, None]
            self.products += features.T @ features
            self.projections += (root * y[rows]) @ features

    def spectrum(self) -> Spectrum:
        energy = np.array([self.trust @ self.y**2])
        reduced = Reduced.of_moments(self.products, self.projections[:, None], energy)
        return Spectrum.of(reduced, 0, len(self.y), self.kernel.diagonal(self.X).max())

    def posterior(self, noise: float | None = None) -> GP:
        """The data act as noisy readings of f at the basis, so no step subtracts."""
        rank, count, noise = len(self.basis), len(self.y), noise or self.noise
        root = cholesky(self.products / noise + np.eye(rank))
        coefficients = lapack.dpotrs(root, self.projections / noise, lower=True)[0]
        weights = blas.dtrsv(self.factor, coefficients, lower=True, trans=True)
        scatter = np.sqrt(noise) * invert_lower(cholesky(self.products.copy())).T
        whitening = invert_lower(self.factor @ cholesky(np.eye(rank) + scatter @ scatter.T))
        gp = GP(
            kernel=self.kernel,
            noise_variance=noise,
            basis=self.basis,
            weights=weights,
            whitening=whitening,
            basis_noise=self.factor @ scatter,
            missed_variance=float(np.abs(self.missed).mean()),
            h=self.y,
            y_dot_h=0.0,
            log_marginal_likelihood=0.0,
        )
        residuals = self.y - gp.mean(self.X)
        h = self.trust * residuals / noise
        misfit = float(residuals @ h + coefficients @ coefficients)
        log_determinant = 2 * np.log(root.diagonal()).sum() + np.log(noise / self.trust).sum()
        likelihood = log_density(misfit, log_determinant, count)
        return replace(gp, h=h, y_dot_h=misfit, log_marginal_likelihood=likelihood)


def largest_basis(count: int) -> int:
    """One of more points would save too little against the dense GP."""
    return 2 * count // 3


def exact_posterior(
    kernel: Kernel, X: Array, y: Array, noise: Array, start: Indices | None = None
) -> GP:
    """The exact GP, on as small a basis as gives it. `noise` has a variance per point."""
    if kernel.compressible and len(y) > FIRST_POOL:
        low = factorise(kernel, X, largest_basis(len(y)), _tolerance(kernel, X, noise), start)
        if low.features is not None:
            projection = Projection(kernel, X[low.pivots], np.tril(low.factor), X, y, noise)
            gp = projection.posterior()
            if gp.missed_variance * len(y) <= MISSED * noise.min():
                return gp
            if 2 * len(gp.basis) < len(y) and (
                better := interpolative_posterior(gp, low.pivots, X, y, noise)
            ):
                return better
    return dense_posterior(kernel, X, y, noise)


def high_rank_posterior(kernel: Kernel, X: Array, y: Array, noise: Array) -> GP:
    """The same where K's rank is known to be high. Half of the points show if any basis will do."""
    half, least = spread(len(y), len(y) // 2), _tolerance(kernel, X, noise)
    least = max(least, ROUNDING) * kernel.diagonal(X).max()
    if len(pivoted_cholesky(kernel(X[half], X[half]), least)[1]) > FULL_RANK * len(half):
        return dense_posterior(kernel, X, y, noise)
    return exact_posterior(kernel, X, y, noise, spread(len(y), largest_basis(len(y)) + 1))


def inducing_projection(kernel: Kernel, X: Array, y: Array, noise: Array) -> Projection:
    """All the data on as many inducing points as they need, or as time allows."""
    sample = X[np.union1d(spread(len(y), SAMPLE_LIMIT), extremes(X))]
    max_rank = min(MAX_BASIS, int(np.sqrt(MAX_OPERATIONS / len(y))))
    low = factorise(kernel, sample, max_rank, _tolerance(kernel, sample, noise))
    return Projection(kernel, sample[low.pivots], np.tril(low.factor), X, y, noise)


def _tolerance(kernel: Kernel, X: Array, noise: Array) -> float:
    aim = AIM if len(noise) <= SAMPLE_LIMIT else AIM_IF_SAMPLED
    return aim * noise.min() / len(noise) / kernel.diagonal(X).max()
