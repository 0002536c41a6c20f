"""Whether a map is sound beyond its data: it comes back from afar, and settles nowhere else."""

from collections.abc import Callable

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import far_field
from gpssm_core.estimation.regression import LEAST_VARIANCE
from gpssm_core.gp.low_rank import spread
from gpssm_core.tolerances import ROUND_OFF, TINY

# Runs start this many spans of the data outside them, and have returned within MARGIN spans.
PUSHES, MARGIN = (0.0, 0.25, 0.6, 1.5, 4.0), 0.1
STARTS, WINDOW, WINDOWS = 12, 30, 8
# The radii to which the linear part under an unsound bend is held, in turn.
ANCHORS = (0.99, 0.8, 0.0)
DOUBLINGS, NEWTON_STEPS = 40, 8
# A straight map's variance is brought within a factor WIDEST of the log's, at up to PLAUSIBLE nats.
WIDEST, PLAUSIBLE, BISECTIONS = 1.1, 2.0, 18


def companion(slope: Array) -> Array:
    """The square matrix that also moves each block of lags one place down."""
    n, size = slope.shape
    return np.vstack([slope, np.eye(size - n, size)])


def spectral_radius(slope: Array) -> float:
    return far_field.spectral_radius(companion(slope))


def damped(slope: Array, radius: float) -> Array:
    """With all roots shrunk alike, so that none exceeds `radius`: lag j is scaled by γʲ."""
    n, size = slope.shape
    factor = radius / max(spectral_radius(slope), radius, np.finfo(float).tiny)
    return slope * factor ** (1 + np.arange(size) // n)


def stabilised(slope: Array, products: Array, noise: Array, radius: float) -> Array:
    """With the roots beyond `radius` drawn in, by the change that fits the rows least worse.

    A change d of a column's slopes costs d `products` dᵀ over its `noise` variance. Shrinking all
    roots alike would also make a lasting cycle die out.
    """
    n, inverse = len(slope), np.linalg.pinv(products, hermitian=True)
    for _ in range(NEWTON_STEPS):
        roots, right = np.linalg.eig(companion(slope))
        if not (beyond := (np.abs(roots) > radius + ROUND_OFF) & (roots.imag >= 0)).any():
            break
        left = np.linalg.pinv(right)[beyond, :n] / np.sign(roots[beyond, None])
        gradients = (left[:, :, None] * right.T[beyond, None]).real
        moves = noise[:, None] * gradients @ inverse
        effects = np.tensordot(gradients, moves, ([1, 2], [1, 2]))
        amounts = np.linalg.lstsq(effects, radius - np.abs(roots[beyond]))[0]
        slope = slope + np.tensordot(amounts, moves, 1)
    return damped(slope, radius)


def calming(Z: Array, Y: Array, fitted: Array, slope: Array, running: bool) -> Array:
    """The change that makes a straight map stable and, if `running`, swing as its log does.

    Near a unit root the rows say little about the roots, but the log's own spread says much.
    The second step goes only as far as the rows allow, by their squared misses. So it is free
    where a wrong noise law has misled the fit, as when values are held between updates.
    """
    centred, residuals = Z - Z.mean(axis=0), Y - fitted
    noise, products = residuals.T @ residuals / len(Z), centred.T @ centred
    pull = residuals.T @ centred
    late = min(Y[len(Z) // 2 :].var(axis=0).mean(), 1)  # A start-up is no swing.
    lags, highest = 1 + np.arange(Z.shape[1]) // len(slope), 1 - 1 / len(Z) ** 2
    stable = stabilised(slope, products, noise.diagonal(), highest)
    radius = spectral_radius(stable)

    def change(target: float) -> Array:
        return stable * ((target + TINY) / (radius + TINY)) ** lags - slope

    def excess(target: float) -> int:
        """1 if too wide, -1 if too narrow, and 0 if neither or if the rows rule it out."""
        step = change(target)
        added = np.vecdot(step @ products - 2 * pull, step)
        cost = added / (2 * noise.diagonal() + LEAST_VARIANCE)
        variance = stationary_variance(slope + step, noise).mean()
        way = int(variance > WIDEST) - int(variance < late / WIDEST)
        return way * int(cost.sum() < PLAUSIBLE)

    near = radius
    if running and radius and (way := excess(near)):
        far = 0.0 if way > 0 else highest
        for _ in range(BISECTIONS):
            middle = (near + far) / 2
            near, far = (middle, far) if excess(middle) == way else (near, middle)
    return change(near)


def stationary_variance(slope: Array, noise: Array) -> Array:
    """Of each column of a linear autoregression whose noise has the covariance `noise`."""
    if spectral_radius(slope) >= 1:
        return np.full(len(slope), np.inf)
    power, total = companion(slope), np.pad(noise, (0, slope.shape[1] - len(slope)))
    for _ in range(DOUBLINGS):
        total, power = total + power @ total @ power.T, power @ power
        if np.square(power).max() < ROUND_OFF:
            break
    return total.diagonal()[: len(slope)]


def caught_outside(step: Callable[[Array], Array], seen: Array, radius: float) -> Array:
    """Where noise-free runs of `step` get caught outside the box of the states `seen`, if at all.

    A free run closes in by `radius` each step, and a caught one by less than half of that.
    """
    low, high = seen.min(axis=0), seen.max(axis=0)
    centre, span = (low + high) / 2, high - low
    edge = seen[np.r_[seen.argmin(axis=0)[:4], seen.argmax(axis=0)[:4], spread(len(seen), STARTS)]]
    reach = np.maximum(np.abs(2 * (edge - centre) / span).max(axis=1, keepdims=True), MARGIN)
    x = np.vstack([centre + (edge - centre) / reach * (1 + 2 * push) for push in PUSHES])
    before = outside = np.zeros(len(x))
    for _ in range(WINDOWS):
        path = np.array([x := step(x) for _ in range(WINDOW)])
        beyond = (np.abs(path - centre) / span).max(axis=2) - 0.5
        before, outside = outside, beyond.max(axis=0)
        if (outside < MARGIN).all():
            break
    caught = outside > before * (1 + radius**WINDOW) / 2
    states = path[(beyond >= MARGIN) & caught]
    return states[spread(len(states), STARTS)]
