"""Maximum marginal likelihood for one GP."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.gp.conditioning import noise_floor
from gpssm_core.gp.posterior import GP, dense_posterior
from gpssm_core.gp.search import maximise
from gpssm_core.gp.spectrum import Levels, Spectrum
from gpssm_core.kernels import Polynomial, Stationary


@dataclass(frozen=True)
class Given:
    """Hyperparameters in standardised coordinates. None is to be fitted."""

    lengthscale: Array | None = None
    signal_sd: float | None = None
    noise_sd: float | None = None
    sigma_0: float | None = None
    degree: int = 3


def fit_gp(family: type[Stationary] | type[Polynomial], X: Array, y: Array, given: Given) -> GP:
    noise = None if given.noise_sd is None else max(given.noise_sd**2, 1e-300)
    span = float(np.linalg.norm(np.ptp(X, axis=0)))
    ones = np.ones(X.shape[1])
    signal = None if given.signal_sd is None else given.signal_sd**2
    fixed = given.lengthscale if issubclass(family, Stationary) else given.sigma_0
    if issubclass(family, Polynomial):
        signal = 1.0

    def kernel_at(shape: Array | float, sd: float = 1.0) -> Stationary | Polynomial:
        if issubclass(family, Stationary):
            return family(shape * ones, sd)
        return family(float(shape), given.degree if "degree" in family.parameters else 1)

    def levels_at(shape: Array | float) -> Levels:
        gram = kernel_at(shape)(X[:600], X[:600])
        size = gram.diagonal().max()
        highest = len(y) if signal is None else 10 * np.mean(y**2) / signal
        lowest = noise_floor(len(y)) * size
        return Spectrum.of_gram(gram, y[:600]).best_levels(signal, noise, lowest, highest)

    if fixed is None:
        shape, levels = maximise(levels_at, span / min(len(y), 50), 100 * span)
        return dense_posterior(kernel_at(shape, levels.signal**0.5), X, y, levels.noise)
    levels = levels_at(fixed)
    return dense_posterior(kernel_at(fixed, levels.signal**0.5), X, y, levels.noise)
