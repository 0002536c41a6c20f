"""Climbing the exact likelihood from a good start, with as few dense factorisations as can be."""

from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import get_lapack_funcs, lapack, solve_triangular
from scipy.optimize import minimize

from gpssm_core.arrays import Array
from gpssm_core.calls import all_cores
from gpssm_core.gp.conditioning import cholesky
from gpssm_core.gp.profile_likelihood import SCAN_RANK, Candidate, Family, height
from gpssm_core.gp.spectrum import Fixed, Levels
from gpssm_core.progress import checkpoint

# In nats: what may be left to gain, and the most that a last step gains.
TOLERANCE, LAST_GAIN = 1e-3, 0.02
# Above this share of noise for each point, an inverse in single precision leads to the same peak.
SINGLE_RATIO = 3e-8
# A noise within this factor of its least is at it, but for rounding.
AT_LEAST = 1.000001


class _Point:
    """The likelihood at (shape, log ratio), with C = K + ratio I."""

    def __init__(self, family: Family, X: Array, y: Array, fixed: Fixed, position: Array) -> None:
        checkpoint("Fitting the model")
        self.kernel, self.X, self.y, self.fixed = family(position[:-1]), X, y, fixed
        covariance = self.kernel(X, X)
        ratio = np.clip(np.exp(position[-1]), *fixed.ratios(covariance.diagonal().max()))
        covariance.flat[:: len(y) + 1] += ratio
        self.factor = cholesky(covariance)
        self.solved = lapack.dpotrs(self.factor, y, lower=True)[0]
        log_determinant = 2 * np.log(self.factor.diagonal()).sum()
        value, signal = fixed.likelihood(ratio, y @ self.solved, log_determinant, len(y))
        self.candidate = Candidate(position[:-1], Levels(float(value), float(signal), float(ratio)))

    @cached_property
    def lower_inverse(self) -> Array:
        """One triangle of C⁻¹, with zeros in the other."""
        checkpoint("Fitting the model")
        count, largest = len(self.y), self.factor.diagonal().max() ** 2
        single = count > SCAN_RANK and self.candidate.levels.ratio > SINGLE_RATIO * count * largest
        factor = self.factor.astype(np.float32 if single else float)
        with all_cores(count):
            return get_lapack_funcs("potri", (factor,))(factor, lower=True, overwrite_c=True)[0].T

    @property
    def noise_freedom(self) -> float:
        """How many of the data's degrees of freedom the noise accounts for."""
        return self.candidate.levels.ratio * self.lower_inverse.trace(dtype=float)

    @cached_property
    def slopes(self) -> tuple[Array, Array]:
        """The gradient, and the average information matrix, which stands in for the Hessian."""
        (_, signal, ratio), lower_inverse = self.candidate.levels, self.lower_inverse
        pushes, traces = [], []
        for change in self.kernel.shape_derivatives(self.X, len(self.candidate.shape)):
            checkpoint("Fitting the model")
            pushes.append(change @ self.solved)
            on_diagonal = lower_inverse.diagonal() @ change.diagonal()
            traces.append(2 * np.einsum("ij,ij", lower_inverse, change) - on_diagonal)
        pushes.append(ratio * self.solved)
        traces.append(self.noise_freedom)
        held = self.fixed.noise is not None or signal * ratio <= AT_LEAST * self.fixed.least_noise
        if self.fixed.signal is None and held:
            # With the noise held, the signal falls as the ratio rises.
            pushes[-1], traces[-1] = pushes[-1] - self.y, traces[-1] - len(self.y)
        gradient = (np.array(pushes) @ self.solved / signal - traces) / 2
        stacked = np.column_stack([*pushes, self.y])
        white = solve_triangular(self.factor, stacked, lower=True, check_finite=False)
        white, along_signal = white[:, :-1], white[:, -1]
        if self.fixed.signal is None and not held:
            white -= np.outer(along_signal, along_signal @ white) / (along_signal @ along_signal)
        return gradient, white.T @ white / (2 * signal)


def climb(
    family: Family, X: Array, y: Array, fixed: Fixed, start: Candidate, limits: Array
) -> Candidate:
    """The local maximum near `start`. `limits` is (2, len(shape)): the least and greatest shape.

    The optimiser works in coordinates where the information matrix at the start is the identity,
    so its first step is a Newton step, and ridges do not slow it.
    """
    ratios = np.log(fixed.ratios(family(limits[0]).diagonal(X).max()))
    low, high = np.column_stack([limits, ratios])
    origin = np.clip(np.append(start.shape, np.log(start.levels.ratio)), low, high)
    free = low < high
    seen: list[Candidate] = []
    heights: list[float] = []

    @lru_cache(maxsize=1)
    def visit(*position: float) -> _Point:
        point = _Point(family, X, y, fixed, np.array(position))
        seen.append(point.candidate)
        return point

    first = visit(*origin)
    if not free.any():
        return first.candidate
    if free[-1] and first.noise_freedom < 1:
        # Noise too small to matter has no slope to follow, though more of it may fit far better.
        origin[-1] = min(origin[-1] + np.log(0.05 * len(y) / first.noise_freedom), high[-1])
        first = visit(*origin)
    information = first.slopes[1][np.ix_(free, free)]
    del first
    values, vectors = np.linalg.eigh(information)
    directions = np.zeros((len(origin), free.sum()))
    directions[free] = vectors / np.sqrt(np.maximum(values, 0) + 0.1)

    def at(z: Array) -> _Point:
        return visit(*np.clip(origin + directions @ z, low, high))

    def descent(z: Array) -> Array:
        """Zero once the gains shrink so fast that the next would not be worth its gradient."""
        heights.append(height(at(z).candidate))
        gains = np.diff(heights[-3:])
        if len(gains) == 2 and gains[1] < LAST_GAIN and gains[1] ** 2 < TOLERANCE * gains[0] / 2:
            return np.zeros(len(z))
        return -at(z).slopes[0] @ directions

    walls = np.vstack([directions[free], -directions[free]])
    room = np.concatenate([(origin - low)[free], (high - origin)[free]])
    minimize(
        lambda z: -height(at(z).candidate),
        np.zeros(free.sum()),
        jac=descent,
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda z: room + walls @ z, "jac": lambda z: walls},
        options={"ftol": TOLERANCE, "maxiter": 60},
    )
    return max(seen, key=height)
