"""Whether the chain comes back from far away, which decides if an equilibrium exists."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.simulation import sample_step
from gpssm_core.transfer.chain import step_moments

# In half-widths of the known region.
_FAR = 1e6


@dataclass(frozen=True)
class FarField:
    """`returns` is None where the far field neither contracts nor expands."""

    returns: bool | None
    finite_variance: bool = True
    linear: bool = False


def far_field(dynamics: Dynamics, noise: bool) -> FarField:
    if dynamics.growth is not None and dynamics.growth != 1:
        return FarField(returns=dynamics.growth == 0)
    radius = _second_moment_radius(dynamics, noise)
    if radius is None:
        return FarField(_contracts(dynamics, noise))
    if radius < 1 - 1e-9:
        return FarField(returns=True, linear=True)
    # A random slope can contract on average while its square does not.
    return FarField(_contracts(dynamics, noise), finite_variance=False, linear=True)


def _frame(dynamics: Dynamics) -> tuple[Array, Array]:
    return dynamics.region.mean(axis=1), _FAR * np.diff(dynamics.region)[:, 0] / 2


def _second_moment_radius(dynamics: Dynamics, noise: bool) -> float | None:
    """The spectral radius of E[x xᵀ] -> E[x' x'ᵀ] far away, or None if that map is not linear."""
    n, (centre, scale) = dynamics.n_states, _frame(dynamics)
    probes = np.random.default_rng(0).standard_normal((4 * n * n + 4, n))
    probes = np.vstack([probes, -probes])
    mean, sd = step_moments(dynamics, centre + scale * probes, noise)
    mean, sd = (mean - centre) / scale, sd / scale
    if max(np.abs(mean).max(), sd.max()) > 1e4:
        return None
    slope = np.linalg.lstsq(probes, mean)[0].T
    if np.abs(probes @ slope.T - mean).max() > 1e-3:
        return None
    squares = (probes[:, :, None] * probes[:, None, :]).reshape(len(probes), -1)
    operator = np.kron(slope, slope)
    operator[:: n + 1] += np.linalg.lstsq(squares, sd**2)[0].T
    return float(np.abs(np.linalg.eigvals(operator)).max())


def _contracts(dynamics: Dynamics, noise: bool) -> bool | None:
    """The sign of the Lyapunov exponent of far states, pulled back to one radius at each step."""
    n, (centre, scale) = dynamics.n_states, _frame(dynamics)
    count, steps = (2048, 16) if n == 1 else (64, 600)
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((count, n))
    growth = np.zeros((steps, count))
    for step in range(steps):
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        directions = (
            sample_step(dynamics, centre + scale * directions, noise, rng) - centre
        ) / scale
        if not (np.abs(directions) < 1e100).all():
            return False
        directions[~directions.any(axis=1)] = 1e-20
        growth[step] = np.log(np.linalg.norm(directions, axis=1))
    rates = growth[steps // 4 :].mean(axis=0)
    # One escaping direction is enough, if noise cannot explain it.
    if (growth[steps // 4 :].min(axis=0) > 1e-4).mean() > 0.2 or rates.max() > np.log(_FAR) / 3:
        return False
    doubt = 3 * rates.std() / np.sqrt(count) + (1e-4 if n == 1 else 1 / steps)
    return None if abs(rates.mean()) < doubt else bool(rates.mean() < 0)
