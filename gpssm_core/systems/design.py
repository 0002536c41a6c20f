"""Where training inputs go in the unit cube."""

import numpy as np

from gpssm_core.arrays import Array


def _even(m: int, n: int, rng: np.random.Generator) -> Array:
    """A full grid if m is a perfect power, else a lattice that is as evenly spread."""
    side = round(m ** (1 / n))
    if side**n == m:
        axes = np.meshgrid(*[np.linspace(0, 1, side)] * n, indexing="ij")
        return np.stack(axes, axis=-1).reshape(m, n)
    # The root of r^n = r + 1 is the golden ratio in 2-D, and spreads points as well above.
    root = 2.0
    for _ in range(60):
        root = (1 + root) ** (1 / n)
    strides = root ** -np.arange(1, n)
    return np.column_stack([np.linspace(0, 1, m), (0.5 + np.outer(np.arange(m), strides)) % 1])


def _random(m: int, n: int, rng: np.random.Generator) -> Array:
    return rng.random((m, n))


DESIGNS = {"even": _even, "random": _random}
