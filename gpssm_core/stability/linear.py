"""Mean-square stability of a linear-kernel model, whose second moments obey a linear map."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import noise_variance
from gpssm_core.model import GPSSM, LinearForm


def _moment_map(slope: Array, variance: Array) -> Array:
    """M -> A M Aᵀ + diag(tr(Q_i M)) as a matrix on flattened M, with `variance` the Q_i."""
    matrix = np.kron(slope, slope).astype(float)
    size = len(slope)
    matrix[np.arange(len(variance)) * (size + 1)] += variance.reshape(len(variance), -1)
    return matrix


def _in_spreads(model: GPSSM) -> tuple[LinearForm, Array]:
    """The form with each state in units of its own spread, so that mixed units lose no digits."""
    form, scale = model.linear_form(), model.X.std(axis=0)
    both = np.append(scale, 1.0)
    variance = form.variance * np.outer(both, both) / scale[:, None, None] ** 2
    return LinearForm(form.slope * scale / scale[:, None], form.intercept / scale, variance), scale


def growth_factor(model: GPSSM) -> float:
    """The spectral radius of the second-moment map. In 1-D it is slope² + var(slope)."""
    form, _ = _in_spreads(model)
    matrix = _moment_map(form.slope, form.variance[:, :-1, :-1])
    return float(np.abs(np.linalg.eigvals(matrix)).max())


def limiting_second_moment(model: GPSSM, centre: Array, noise: bool) -> float:
    """The limit of E|x_k - centre|², for a growth factor below 1."""
    form, scale = _in_spreads(model)
    n = model.n_states
    mean = np.linalg.solve(np.eye(n) - form.slope, form.intercept) * scale
    forcing = (model.predict(mean)[1][0] + noise_variance(model, noise)) / scale**2
    matrix = _moment_map(form.slope, form.variance[:, :-1, :-1])
    covariance = np.linalg.solve(np.eye(n * n) - matrix, np.diag(forcing).ravel()).reshape(n, n)
    return float(covariance.diagonal() @ scale**2 + ((mean - centre) ** 2).sum())
