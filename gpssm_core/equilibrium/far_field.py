"""Whether the chain comes back from far away, which decides if an equilibrium exists."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.equilibrium.scouts import padded, scattered_starts
from gpssm_core.simulation import ESCAPE, run_chain, sample_step
from gpssm_core.transfer.chain import step_moments

# In half-widths of the known region.
_FAR = 1e6


@dataclass(frozen=True)
class FarField:
    """`returns` is None where the far field neither contracts nor expands, or is not `known`."""

    returns: bool | None
    linear: bool = False
    # (mean, cov), where the tails are too heavy for any grid or simulation to sum them.
    moments: tuple[Array, Array] | None = None
    known: bool = True

    @property
    def light_tails(self) -> bool:
        return self.moments is None


def far_field(dynamics: Dynamics, noise: bool) -> FarField:
    if dynamics.growth is not None and dynamics.growth != 1:
        return FarField(returns=dynamics.growth == 0)
    if dynamics.growth is None and _overflows_nearby(dynamics, noise):
        return FarField(returns=False)
    n, (centre, scale) = dynamics.n_states, _frame(dynamics)
    probes = np.random.default_rng(0).standard_normal((4 * n * n + 4, n))
    probes = np.vstack([probes, -probes])
    mean, sd = step_moments(dynamics, centre + scale * probes, noise)
    if (mean == ESCAPE).any():
        # Such as a stiff flow, which cannot be integrated that far out.
        return FarField(returns=None, known=False)
    mean, sd = (mean - centre) / scale, sd / scale
    slope = np.linalg.lstsq(probes, mean)[0].T.astype(float)
    if max(np.abs(mean).max(), sd.max()) > 1e4 or np.abs(probes @ slope.T - mean).max() > 1e-3:
        return FarField(_contracts(dynamics, noise))
    # The linear map E[x xᵀ] -> E[x' x'ᵀ], far away.
    squares = (probes[:, :, None] * probes[:, None, :]).reshape(len(probes), -1)
    moment_map = np.kron(slope, slope)
    moment_map[:: n + 1] += np.linalg.lstsq(squares, sd**2)[0].T
    margin = 1 - np.abs(np.linalg.eigvals(moment_map)).max()
    if abs(margin) < 1e-4 and sd.max() < 1e-4:
        # Next to a random walk, only an exactly linear map can be judged from its slope.
        exact = _intercept(dynamics, noise, slope) is not None
        return FarField(bool(margin > 1e-9) if exact else _contracts(dynamics, noise), exact)
    # A random slope can contract on average while its square does not.
    returns = True if margin > 1e-9 else _contracts(dynamics, noise)
    if returns is False or margin > 0.8 * (1 - np.abs(np.linalg.eigvals(slope)).max() ** 2) > 0:
        return FarField(returns, linear=True)
    return FarField(returns, True, _affine_moments(dynamics, noise, slope, moment_map, margin))


def _intercept(dynamics: Dynamics, noise: bool, slope: Array) -> Array | None:
    """In the far frame. None unless the mean has this slope within the known region too."""
    (centre, scale), x = _frame(dynamics), scattered_starts(dynamics.region, 16)
    mean = step_moments(dynamics, x, noise)[0]
    offsets = (mean - centre) / scale - (x - centre) / scale @ slope.T
    return offsets[0] if np.ptp(offsets, axis=0).max() < 1e-6 / _FAR else None


def _affine_moments(
    dynamics: Dynamics, noise: bool, slope: Array, moment_map: Array, margin: float
) -> tuple[Array, Array] | None:
    """The closed form, with NaN for a mean and inf for a covariance that does not exist."""
    n, (centre, scale) = dynamics.n_states, _frame(dynamics)
    intercept = _intercept(dynamics, noise, slope)
    mean, cov = np.full(n, np.nan), np.full((n, n), np.inf)
    if intercept is not None and np.abs(np.linalg.eigvals(slope)).max() < 1 - 1e-9:
        mean = centre + scale * np.linalg.solve(np.eye(n) - slope, intercept)
    if margin <= 1e-9:
        return mean, cov
    if intercept is None:
        return None
    forcing = np.diag((step_moments(dynamics, mean[None], noise)[1][0] / scale) ** 2)
    cov = np.linalg.solve(np.eye(n * n) - moment_map, forcing.ravel()).reshape(n, n)
    return mean, cov * np.outer(scale, scale)


def _frame(dynamics: Dynamics) -> tuple[Array, Array]:
    return dynamics.region.mean(axis=1), _FAR * np.diff(dynamics.region)[:, 0] / 2


def _overflows_nearby(dynamics: Dynamics, noise: bool) -> bool:
    """Whether runs from a few widths beyond the known region blow up, or become undefined."""
    starts = np.vstack([scattered_starts(padded(dynamics.region, s), 32) for s in (1.5, 12.0)])
    *_, ends = run_chain(dynamics, starts, 10, noise, np.random.default_rng(0))
    return bool(np.isnan(ends).any())


def _contracts(dynamics: Dynamics, noise: bool) -> bool | None:
    """The sign of the Lyapunov exponent of far states, pulled back at each step."""
    n, (centre, scale) = dynamics.n_states, _frame(dynamics)
    count, steps = (2048, 16) if n == 1 else (64, 600)
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((count, n))
    growth = np.zeros((steps, count))
    for step in range(steps):
        # At one exact radius, a periodic force would look like a steady one.
        radius = rng.uniform(1, 2, count)
        directions *= (radius / np.linalg.norm(directions, axis=1))[:, None]
        directions = (
            sample_step(dynamics, centre + scale * directions, noise, rng) - centre
        ) / scale
        if not (np.abs(directions) < 1e100).all():
            return False
        directions[~directions.any(axis=1)] = 1e-20
        growth[step] = np.log(np.linalg.norm(directions, axis=1) / radius)
    rates = growth[steps // 4 :].mean(axis=0)
    # One escaping direction is enough, if noise cannot explain it.
    if (growth[steps // 4 :].min(axis=0) > 1e-4).mean() > 0.2 or rates.max() > np.log(_FAR) / 3:
        return False
    if len(drifts := _neutral_drifts(rates, directions)):
        return None if abs(drifts.max()) < 6 else bool(drifts.max() < 0)
    doubt = 3 * rates.std() / np.sqrt(count) + (1e-4 if n == 1 else 1 / steps)
    return None if abs(rates.mean()) < doubt else bool(rates.mean() < 0)


def _neutral_drifts(rates: Array, directions: Array) -> Array:
    """On each side where far states keep their size: their outward drift, in standard errors."""
    axis = np.abs(directions).argmax(axis=1)
    sides = 2 * axis + (directions[np.arange(len(axis)), axis] > 0)
    groups = [rates[sides == side] for side in np.unique(sides)]
    neutral = [group for group in groups if len(group) >= 10 and np.abs(group).max() < 1e-4]
    return np.array([group.mean() / (group.std() / len(group) ** 0.5 + 1e-14) for group in neutral])
