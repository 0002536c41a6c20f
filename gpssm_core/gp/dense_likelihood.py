"""The exact likelihood and its gradient, from a Cholesky factor of the whole Gram matrix.

With C = K + ratio I, the gradient needs tr(C⁻¹ dC), and C⁻¹ costs twice as much as the factor L.
Hutchinson's estimate is the mean of wᵀ dC w over w = L⁻ᵀz, for a few vectors z of random signs.
While z is held, its error changes slowly with C, so one inverse corrects it for every C nearby.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_lapack_funcs, solve_triangular

from gpssm_core.arrays import Array, Mask
from gpssm_core.calls import all_cores
from gpssm_core.gp.conditioning import cholesky
from gpssm_core.gp.profile_likelihood import SCAN_RANK, Candidate, Family, Tunable, height
from gpssm_core.gp.spectrum import Fixed, Levels
from gpssm_core.kernels.base import Points
from gpssm_core.progress import checkpoint

PROBES = 32
# What estimated traces may cost: in nats, and as a share of what is left to gain.
LOST_NATS, LOST_SHARE = 1e-3, 0.06
# Above this share of noise for each point, an inverse in single precision leads to the same peak.
SINGLE_INVERSE = 3e-8
# Below this condition number a factor does too. Its likelihood errs by up to ROUNDING times that.
SINGLE_FACTOR, ROUNDING = 3e5, 1e-6
# A noise within this factor of its least is at it, but for rounding.
AT_LEAST = 1.000001
# Added to the information, so that a step along a level ridge stays finite.
LEAST_INFORMATION = 0.1


class Slopes(NamedTuple):
    gradient: Array
    information: Array  # the average information matrix, which stands in for the Hessian
    of_misfit: Array  # the gradient of yᵀC⁻¹y
    noise_freedom: float  # how many of the data's degrees of freedom the noise accounts for


class Traces(NamedTuple):
    """tr(C⁻¹ dC) for each entry of a position, and each probe's estimate of it."""

    exact: Array
    probed: Array


@dataclass(frozen=True, eq=False)
class DenseLikelihood:
    """What does not depend on y, and so serves every column of Y."""

    family: Family
    X: Array
    known: list[Traces] = field(default_factory=list)

    @cached_property
    def points(self) -> Points:
        return Points(self.X)

    @cached_property
    def probes(self) -> Array:
        return (
            np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (PROBES, len(self.X))).T
        )

    def estimate(self, probed: Array, information: Array) -> tuple[Array, float]:
        """The traces, and the nats that their error would cost a step, by the best correction."""
        same = [known for known in self.known if known.probed.shape == probed.shape]
        samples = np.array([probed, *(probed - at.probed + at.exact[:, None] for at in same)])
        errors = samples - samples.mean(axis=2, keepdims=True)
        losses = (errors * np.linalg.solve(information, errors)).sum(axis=(1, 2))
        losses /= 8 * PROBES * (PROBES - 1)
        return samples[losses.argmin()].mean(axis=1), float(losses.min())


class Point:
    """The likelihood of y at a position: the shape, and then the log ratio.

    `free` marks the entries that are not at a limit. `quick` allows a factor in single precision,
    and estimated traces.
    """

    def __init__(
        self,
        dense: DenseLikelihood,
        y: Array,
        fixed: Fixed,
        position: Array,
        free: Mask,
        quick: bool,
    ) -> None:
        checkpoint("Fitting the model")
        self.dense, self.y, self.fixed, self.position, self.free = dense, y, fixed, position, free
        shape, count = position[:-1], len(y)
        self.kernel, self.quick = dense.family(shape), quick
        largest = self.kernel.diagonal(dense.X).max()
        self.ratio = float(np.clip(np.exp(position[-1]), *self._ratios(self.kernel)))
        self.single_inverse = count > SCAN_RANK and self.ratio > SINGLE_INVERSE * count * largest
        self.rounding = self._rounding() if quick and self.single_inverse else 0.0
        self._changes = self._gram(np.float32 if self.rounding else np.float64)
        covariance = next(self._changes)
        covariance.flat[:: count + 1] += self.ratio
        self.factor = cholesky(covariance)
        self.white = self._solve(y)
        self.misfit = np.square(self.white, dtype=float).sum()
        log_determinant = 2 * np.log(self.factor.diagonal(), dtype=float).sum()
        value, signal = fixed.likelihood(np.array(self.ratio), self.misfit, log_determinant, count)
        self.candidate = Candidate(shape, Levels(float(value), float(signal), self.ratio))

    def _rounding(self) -> float:
        """In nats, of a factor in single precision. Zero where it would be too much to use one."""
        X = self.dense.X
        # A typical row's sum stands in for the largest eigenvalue.
        condition = np.abs(self.kernel(X[:: len(X) // 16], X)).sum(axis=1).mean() / self.ratio
        return ROUNDING * condition if condition < SINGLE_FACTOR else 0.0

    def sharpen_from(self, before: "Point") -> None:
        """Rounding blurs a height more than a slope, so the slopes measure a short step better."""
        step, levels = self.position - before.position, self.candidate.levels
        gain = float(step @ (before.slopes.gradient + self.slopes.gradient)) / 2
        if abs((sharp := height(before.candidate) + gain) - levels.likelihood) < self.rounding:
            self.candidate = self.candidate._replace(levels=levels._replace(likelihood=sharp))

    def peak_after(self, step: Array) -> Candidate:
        """What lies a short step away, if that is where the slope ends."""
        position, slopes = self.position + step, self.slopes
        ratio = np.clip(np.exp(position[-1]), *self._ratios(self.dense.family(position[:-1])))
        misfit = self.misfit * np.exp(step @ slopes.of_misfit / self.misfit)
        signal = float(self.fixed.best_signal(ratio, misfit, len(self.y)))
        reached = height(self.candidate) + float(step @ slopes.gradient) / 2
        return Candidate(position[:-1], Levels(reached, signal, float(ratio)))

    def gain(self, gradient: Array, information: Array) -> float:
        """In nats, what a Newton step in the free entries promises."""
        slope = gradient[self.free]
        return float(slope @ np.linalg.solve(information[self.free][:, self.free], slope)) / 2

    def _ratios(self, kernel: Tunable) -> tuple[float, float]:
        return self.fixed.ratios(kernel.diagonal(self.dense.X).max())

    def _gram(self, precision: type[np.floating]) -> Iterator[Array]:
        return self.kernel.gram(self.dense.points, len(self.position) - 1, precision)

    def _solve(self, columns: Array, trans: int = 0) -> Array:
        columns = columns.astype(self.factor.dtype, copy=False)
        return solve_triangular(self.factor, columns, trans, lower=True, check_finite=False)

    @cached_property
    def slopes(self) -> Slopes:
        (_, signal, ratio), count = self.candidate.levels, len(self.y)
        probes = self.dense.probes if self.quick else np.empty((count, 0))
        solved = self._solve(np.column_stack([self.white, probes]), trans=1)
        pushes, exact = [], []
        for change in self._changes:
            checkpoint("Fitting the model")
            pushes.append(change @ solved)
            if not self.quick:
                exact.append(self._trace(change))
        pushed = np.array([*pushes, ratio * solved])
        forms = np.einsum("pik,ik->pk", pushed, solved, dtype=float)
        white, along = self._solve(pushed[..., 0].T).astype(float), self.white.astype(float)
        rise = forms[:, 0] / signal
        held = self.fixed.noise is not None or signal * ratio <= AT_LEAST * self.fixed.least_noise
        if self.fixed.signal is None and held:
            # With the noise held, the signal falls as the ratio rises.
            white[:, -1] -= along
            rise[-1] += count - along @ along / signal
        elif self.fixed.signal is None:
            white -= np.outer(along, along @ white) / (along @ along)
        information = white.T @ white / (2 * signal) + LEAST_INFORMATION * np.eye(len(rise))
        if self.quick:
            traces = self._estimated_traces(forms[:, 1:], rise, information)
        else:
            traces = self._with_noise_trace(exact)
        freedom = forms[-1, 1:].mean() if self.quick else traces[-1]
        return Slopes((rise - traces) / 2, information, -forms[:, 0], freedom)

    def _estimated_traces(self, probed: Array, rise: Array, information: Array) -> Array:
        """Or the true ones, if the estimate's error would matter."""
        traces, loss = self.dense.estimate(probed, information)
        if loss > LOST_NATS + LOST_SHARE * self.gain((rise - traces) / 2, information):
            changes = islice(self._gram(self.factor.dtype.type), 1, None)
            traces = self._with_noise_trace([self._trace(change) for change in changes])
            self.dense.known.append(Traces(traces, probed))
        return traces

    @cached_property
    def _half_inverse(self) -> Array:
        """One triangle of C⁻¹, with zeros in the other."""
        checkpoint("Fitting the model")
        factor = self.factor.astype(np.float32 if self.single_inverse else float)
        with all_cores(len(factor)):
            return get_lapack_funcs("potri", (factor,))(factor, lower=True, overwrite_c=True)[0].T

    def _trace(self, change: Array) -> float:
        half = self._half_inverse
        both = 2 * np.einsum("ij,ij->i", half, change).sum(dtype=float)
        return both - half.diagonal() @ change.diagonal()

    def _with_noise_trace(self, traces: list[float]) -> Array:
        return np.array([*traces, self.ratio * self._half_inverse.trace(dtype=float)])
