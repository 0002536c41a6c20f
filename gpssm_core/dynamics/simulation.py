"""Running the chain."""

from collections.abc import Iterator

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.dynamics.contract import Dynamics
from gpssm_core.progress import checkpoint, portion
from gpssm_core.tolerances import ESCAPE

MAX_STEPS = 2000
MAX_SAMPLES = 100_000
EVERY = slice(None)


def sample_step(
    dynamics: Dynamics, x: Array, rng: np.random.Generator, rows: Indices | slice = EVERY
) -> Array:
    """A next state for each of x[rows], (k, n). A row that has escaped is NaN, and stays so."""
    gone = None if np.isfinite(x).all() else np.asarray(~np.isfinite(x).all(axis=1))
    if gone is not None:
        if gone.all():
            return np.full(x[rows].shape, np.nan)
        # Rows keep their places, since each may belong to a function draw of its own.
        x = np.where(gone[:, None], x[gone.argmin()], x)
    with np.errstate(over="ignore", invalid="ignore"):
        step = dynamics.step(x)
        following = (step if rows is EVERY else step[rows]).sample(rng)
    if not (held := np.abs(following) < ESCAPE).all():
        following[~held.all(axis=1)] = np.nan
    if gone is not None:
        following[gone[rows]] = np.nan
    return following


def run_chain(
    dynamics: Dynamics, starts: Array, steps: int, rng: np.random.Generator
) -> Iterator[Array]:
    """The states after each of `steps` steps, so that callers keep only what they need."""
    x = starts
    for step in range(steps):
        with portion(step, steps):
            checkpoint("Simulating")
            x = dynamics.space.on_turn(sample_step(dynamics, x, rng))
        yield x
