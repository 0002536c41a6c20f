"""A model's own predictions by a quicker route."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.kernels import SquaredExponential
from gpssm_core.model import GPSSM

# Past this many kernel values in a call, or this many basis points, the model itself is as quick.
_FEW_VALUES, _SMALL_BASIS = 6000, 256


class Shortcut:
    """Stands in for `model`. A subclass supplies `predict`."""

    def __init__(self, model: GPSSM) -> None:
        self.model = model
        self.n_states, self.noise_sd, self.region = model.n_states, model.noise_sd, model.region
        self.shifts, self.growth = model.shifts, model.growth


def squared_exponential_kernels(model: Dynamics) -> list[SquaredExponential]:
    """The kernel of each learned state, or none at all unless every one is of that kind."""
    kernels = [gp.kernel for gp in model.learned.values()] if isinstance(model, GPSSM) else []
    matching = [kernel for kernel in kernels if isinstance(kernel, SquaredExponential)]
    return matching if len(matching) == len(kernels) else []


def stacked(model: Dynamics) -> Dynamics:
    """`model`, made quicker for the many calls on a few rows each that a tube makes."""
    kernels = squared_exponential_kernels(model)
    if kernels and isinstance(model, GPSSM) and basis_size(model) <= _SMALL_BASIS:
        return _Stacked(model, kernels)
    return model


def basis_size(model: GPSSM) -> int:
    return sum(len(gp.basis) for gp in model.learned.values())


class _Stacked(Shortcut):
    """Every GP in one product: on a few rows, the time goes on NumPy's calls, not on arithmetic."""

    def __init__(self, model: GPSSM, kernels: list[SquaredExponential]) -> None:
        super().__init__(model)
        gps, sizes = model.learned.values(), [len(gp.basis) for gp in model.learned.values()]
        lengths = np.repeat([kernel.lengthscale for kernel in kernels], sizes, axis=0)
        self._per_unit = (1 / (lengths * model.x_scale)).T[:, None].copy()
        self._basis = (np.vstack([gp.basis for gp in gps]) / lengths).T[:, None].copy()
        priors = np.array([kernel.signal_sd**2 for kernel in kernels])
        # From each GP's output to its state, in the data's units.
        to_state = np.diag(model.y_scale)[list(model.learned)]
        weights = block_diag(*(gp.weights[:, None] for gp in gps)) @ to_state
        whitening = block_diag(*(gp.whitening.T for gp in gps))
        self._factors = np.repeat(priors, sizes)[:, None] * np.hstack([weights, whitening])
        self._prior, self._owners = priors @ to_state**2, np.repeat(to_state**2, sizes, axis=0)

    def predict(self, x: ArrayLike) -> tuple[Array, Array]:
        states, model, n = np.asarray(x), self.model, self.n_states
        if len(states) * len(self._factors) > _FEW_VALUES:
            return model.predict(states)
        gaps = (states - model.x_offset).T[:, :, None] * self._per_unit
        gaps -= self._basis
        outputs = SquaredExponential.profile(np.einsum("nkr,nkr->kr", gaps, gaps)) @ self._factors
        mean = outputs[:, :n] + model.y_offset
        for i, source in self.shifts.items():
            mean[:, i] = states[:, source]
        return mean, np.maximum(self._prior - outputs[:, n:] ** 2 @ self._owners, 0)
