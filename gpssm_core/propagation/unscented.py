"""The unscented transform: 2n + 1 sigma points, none with a negative weight."""

from dataclasses import replace

import numpy as np

from gpssm_core.propagation.gaussian import Moments, gaussian_tube, moments_at_nodes, square_root
from gpssm_core.propagation.request import Request
from gpssm_core.propagation.shortcuts import stacked
from gpssm_core.propagation.tube import Tube


def carry(request: Request) -> Tube:
    n = request.model.n_states
    # Julier's n + κ = 3 matches the fourth moments, but above three states needs a negative weight.
    reach = max(n, 3)
    points = np.sqrt(reach) * np.vstack([np.zeros(n), np.eye(n), -np.eye(n)])
    weights = np.append(1 - n / reach, np.full(2 * n, 0.5 / reach))
    quick = replace(request, model=stacked(request.model))

    def advance(state: Moments) -> Moments:
        return moments_at_nodes(quick, state.mean + points @ square_root(state.cov).T, weights)

    return gaussian_tube(request, advance)
