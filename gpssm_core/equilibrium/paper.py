"""Algorithm 1 of Beckers and Hirche (2016), to the letter."""

import numpy as np
from scipy.optimize import nnls

from gpssm_core.arrays import Array
from gpssm_core.equilibrium.iteration import normalised
from gpssm_core.equilibrium.solution import Solution
from gpssm_core.progress import checkpoint
from gpssm_core.transfer import Chain

# Its time grows with the cube of the nodes, and it cannot be stopped part way.
MOST_PAPER_NODES = 2001


def paper_system(chain: Chain) -> tuple[Array, Array]:
    """M_p and b_p of eq. 25 and 26, with the densities H as they are, however coarse the grid."""
    nodes, weights = chain.grid.nodes, chain.grid.weights
    kernel = np.ones((len(nodes), len(nodes)))
    for i, axis in enumerate(chain.grid.axes):
        if i in chain.shifts:
            factor = chain.factor(i, slice(None)).T / axis.weights[:, None]
        else:
            z = np.clip((axis.nodes[:, None] - chain.mean[:, i]) / chain.sd[:, i], -37, 37)
            factor = np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * chain.sd[:, i])
        kernel *= factor[chain.grid.index[i]]
    system = np.vstack([np.eye(len(nodes)) - kernel * weights, weights])
    return system, np.append(np.zeros(len(nodes)), 1.0)


def solve_paper(chain: Chain) -> Solution:
    """Eq. 24 by non-negative least squares. `residual` is its minimum, the squared norm."""
    system, target = paper_system(chain)
    checkpoint("Running Algorithm 1")
    density, distance = nnls(system, target, maxiter=50 * len(target))
    mass = normalised(density * chain.grid.weights)
    return Solution(chain, mass, float(mass @ chain.lost), residual=float(distance**2))
