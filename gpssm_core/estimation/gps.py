"""A regression's bend as the `GP` that the solvers read."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.estimator import Maps
from gpssm_core.estimation.regression import Regression
from gpssm_core.gp.conditioning import invert_lower, log_density
from gpssm_core.gp.posterior import GP
from gpssm_core.kernels import SquaredExponential

# The lengthscale of an axis that a GP ignores, in sds of the data.
IGNORED = 1e6
# A direction of the weights with less information than this has only rounding error.
LEAST_INFORMATION = 1e-9


def as_gp(maps: Maps, column: int, regression: Regression | None = None) -> GP:
    """The posterior of the bend, given the linear part. `regression` replaces the column's own.

    With the information V Λ Vᵀ on its weights, the variance is k - |√(Λ / (1 + Λ)) Vᵀ L⁻¹ k|².
    """
    fit, size = regression or maps.regressions[column], maps.Z.shape[1]
    precision, bend = maps.precision[:, column], fit.prior.bend
    h = precision * (maps.targets - maps.fitted)[:, column]
    misfit = float(h @ (h / precision) + fit.weights @ fit.weights)
    volume = 2 * np.log(fit.factor.diagonal()).sum() - np.log(precision).sum()
    noise, evidence = float(np.mean(1 / precision)), log_density(misfit, volume, len(h))
    lengths = np.full(size, IGNORED)
    if bend is None:
        # Weighted, or the doubt in a loud spell would swamp the noise of a quiet one.
        doubt = np.average(maps.variance[:, column], weights=precision)
        flat = SquaredExponential(lengths, np.sqrt(doubt))
        basis, none = np.zeros((1, size)), np.zeros((1, 1))
        return GP(flat, noise, basis, none[0], none, none[0], 0.0, h, 0.0, evidence)
    rank, basis = len(bend.basis), np.zeros((len(bend.basis), size))
    lengths[list(bend.axes)], basis[:, bend.axes] = bend.kernel.lengthscale, bend.basis
    values, vectors = np.linalg.eigh(fit.factor[-rank:] @ fit.factor[-rank:].T)
    information = np.maximum(values - 1, LEAST_INFORMATION)
    explained = information / (1 + information)
    return GP(
        kernel=type(bend.kernel)(lengths, bend.kernel.signal_sd),
        noise_variance=noise,
        basis=basis,
        weights=fit.bend_weights,
        whitening=_lower((vectors * np.sqrt(explained)).T @ bend.inverse_factor),
        basis_noise=invert_lower(bend.inverse_factor) @ (vectors * information**-0.5) @ vectors.T,
        missed_variance=0.0,
        h=h,
        y_dot_h=float((fit.weights[-rank:] @ vectors) ** 2 @ (1 / explained)),
        log_marginal_likelihood=evidence,
    )


def _lower(root: Array) -> Array:
    """The lower triangular W with WᵀW = rootᵀ root."""
    return np.asfortranarray(np.linalg.qr(root[:, ::-1]).R[::-1, ::-1])
