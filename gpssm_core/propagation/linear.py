"""Linearisation: the mean follows the mean map, and its slope carries the covariance."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics, transition
from gpssm_core.model import GPSSM
from gpssm_core.propagation.gaussian import Moments, gaussian_tube, square_root
from gpssm_core.propagation.request import Request
from gpssm_core.propagation.tube import Tube


def carry(request: Request) -> Tube:
    def advance(state: Moments) -> Moments:
        mean, variance = transition(request.model, state.mean[None], request.noise)
        root = _slope(request.model, state.mean) @ square_root(state.cov)
        return Moments(mean[0], root @ root.T + np.diag(variance[0]))

    return gaussian_tube(request, advance)


def _slope(model: Dynamics, x: Array) -> Array:
    if isinstance(model, GPSSM):
        return model.jacobian(x[None])[0]
    nudge = 1e-5 * np.ptp(model.region, axis=1) + 1e-9 * np.abs(x)
    above, below = x + np.diag(nudge), x - np.diag(nudge)
    return (model.predict(above)[0] - model.predict(below)[0]).T / np.diag(above - below)
