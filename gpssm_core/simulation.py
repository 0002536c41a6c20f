"""Sampling the chain: the one place that draws next states."""

from collections.abc import Iterator

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics, transition
from gpssm_core.progress import checkpoint

# Beyond this a state counts as escaped. Its square still fits a float.
ESCAPE = 1e150
MAX_STEPS = 2000
MAX_SAMPLES = 100_000


def sample_step(dynamics: Dynamics, x: Array, noise: bool, rng: np.random.Generator) -> Array:
    """Eq. 16 for each row of x, (k, n). A row that has escaped is NaN, and stays so."""
    shocks = rng.standard_normal(x.shape)
    if np.isfinite(x).all():
        return _moved(dynamics, x, noise, shocks)
    alive = np.isfinite(x).all(axis=1)
    following = np.full(x.shape, np.nan)
    if alive.any():
        following[alive] = _moved(dynamics, x[alive], noise, shocks[alive])
    return following


def _moved(dynamics: Dynamics, x: Array, noise: bool, shocks: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        mean, variance = transition(dynamics, x, noise)
        following = mean + np.sqrt(variance) * shocks
    held = np.abs(following) < ESCAPE
    if not held.all():
        following[~held.all(axis=1)] = np.nan
    return following


def run_chain(
    dynamics: Dynamics, starts: Array, steps: int, noise: bool, rng: np.random.Generator
) -> Iterator[Array]:
    """The states after each of `steps` steps, so that callers keep only what they need."""
    x = starts
    for step in range(steps):
        checkpoint("Simulating", step / steps)
        x = sample_step(dynamics, x, noise, rng)
        yield x
