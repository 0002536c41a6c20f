"""Maps run on their own outputs with the logged inputs, and refitted to make those runs right.

A one-step fit takes noisy readings for the state, and leaves small biases that a run adds up.
The output-error fit minimises Σ |run - log|² / variance + |weights|² by Levenberg and Marquardt.
Several fits go side by side, each with runs of its own, so that NumPy does the work.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.estimation.regression import INTERCEPT_SD, LEAST_VARIANCE, Prior
from gpssm_core.identification.record import Record, Taps
from gpssm_core.identification.relevance import PooledKernel
from gpssm_core.progress import checkpoint

# In sds of the log. A run this far out has escaped, and is held so that nothing overflows.
FAR = 30.0
_ITERATIONS = 12
# A sensitivity this large belongs to an unstable run, and says nothing of a finite change.
_STEEPEST = 1e6


@dataclass(frozen=True, eq=False)
class Runs:
    """Run j predicts the rows `starts[j]` + 0, 1, ... wherever `counted[:, j]`, by `fit[j]`."""

    record: Record
    starts: Indices
    counted: Mask  # (steps, runs)
    fit: Indices

    @classmethod
    def over(
        cls, record: Record, rows: list[Indices], steps: int, stride: int, most: int
    ) -> "Runs":
        """For each fit, at most so many runs that start every `stride` of its rows."""
        kept = []
        for index, own in enumerate(rows):
            pieces = np.split(own, np.flatnonzero(np.diff(own) > 1) + 1)
            found = [(p[i], len(p) - i) for p in pieces for i in range(0, len(p), stride)]
            kept += [(*run, index) for run in found[:: -(-len(found) // most)]]
        starts, lengths, fit = np.array(kept).T
        return cls(record, starts, np.arange(min(steps, lengths.max()))[:, None] < lengths, fit)

    def logged(self, depth: int) -> Array:
        """(depth + steps, runs, columns), from `depth` rows before each start."""
        age, ahead = self.record.age, np.arange(-depth, len(self.counted))[:, None]
        rows = self.starts + np.maximum(ahead, -age[self.starts])
        return self.record.values[np.minimum(rows, len(age) - 1)]

    @cached_property
    def truth(self) -> Array:
        return self.logged(0)[..., : self.record.n_states]

    def misses(self, paths: Array) -> Array:
        return (paths - self.truth) * self.counted[..., None]


@dataclass(frozen=True, eq=False)
class Form:
    """A prior for each state over the same taps. A fit is all their weights in one row."""

    taps: Taps
    priors: tuple[Prior, ...]

    @cached_property
    def parts(self) -> list[slice]:
        sizes = [
            1 + p.line.root.shape[1] + (len(p.bend.basis) if p.bend else 0) for p in self.priors
        ]
        ends = np.cumsum(sizes)
        return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]

    def _unpacked(self, weights: Array) -> list[tuple[Array, Array, Array]]:
        """For each state, and each row of weights: the intercept, slope and kernel weights."""
        found = []
        for prior, part in zip(self.priors, self.parts, strict=True):
            own, line, q = weights[:, part], prior.line, 1 + prior.line.root.shape[1]
            bent = own[:, q:] @ prior.bend.inverse_factor if prior.bend else own[:, q:]
            found.append((INTERCEPT_SD * own[:, 0], line.mean + own[:, 1:q] @ line.root.T, bent))
        return found

    def run(self, weights: Array, runs: Runs, shocks: Array | None = None) -> tuple[Array, Array]:
        """The paths (steps, runs, states), and the features behind each step."""
        checkpoint("Comparing free runs")
        taps, maps = self.taps, self._unpacked(weights[runs.fit])
        values = runs.logged(taps.depth)
        seen = np.empty((*runs.counted.shape, len(taps.columns)))
        for step, Z in enumerate(seen):
            row = taps.depth + step
            Z[:] = values[row - 1 - taps.delays, :, taps.columns].T
            for i, (prior, (level, slope, bent)) in enumerate(zip(self.priors, maps, strict=True)):
                following = level + np.vecdot(Z, slope)
                if prior.bend:
                    following += np.vecdot(prior.bend.kernel(Z, prior.bend.basis), bent)
                if shocks is not None:
                    following += shocks[step, :, i]
                values[row, :, i] = np.minimum(np.maximum(following, -FAR), FAR)
        return values[taps.depth :, :, : taps.n_states], seen

    def _slopes(self, weights: Array, runs: Runs, seen: Array) -> tuple[Array, list[Array]]:
        """Along the runs: each state's slope on the states' lags, and on its own weights."""
        (steps, count, d), m = seen.shape, self.taps.n_states
        own, flat, direct = slice(self.taps.lags * m), seen.reshape(-1, d), []
        slopes = np.empty((steps, count, m, own.stop))
        for i, (_, slope, bent) in enumerate(self._unpacked(weights[runs.fit])):
            features = [self.priors[i].line.features(flat)]
            slopes[:, :, i] = slope[:, own]
            if bend := self.priors[i].bend:
                cross = bend.kernel(flat, bend.basis)
                features.append(cross @ bend.inverse_factor.T)
                pulls = cross.reshape(steps, count, -1) * bent
                toward = pulls @ bend.basis[:, own] - pulls.sum(axis=2)[..., None] * seen[..., own]
                pool = cast(PooledKernel, bend.kernel).pool[own]
                slopes[:, :, i] += toward @ (pool @ pool.T)
            direct.append(np.hstack(features).reshape(steps, count, -1))
        return slopes, direct

    def echo(self, weights: Array, runs: Runs) -> Array:
        """For each state, the mean variance of a step per unit variance of the readings before."""
        slopes = self._slopes(weights, runs, self.run(weights, runs)[1])[0]
        return (slopes[runs.counted] ** 2).sum(axis=2).mean(axis=0)

    def _sensitivities(self, weights: Array, runs: Runs, seen: Array) -> Array:
        """d path / d weights, (runs, steps, states, weights), by the chain rule along each run."""
        (steps, count), m, lags = runs.counted.shape, self.taps.n_states, self.taps.lags
        total = np.zeros((count, lags + steps, m, weights.shape[1]))
        slopes, direct = self._slopes(weights, runs, seen)
        for i, part in enumerate(self.parts):
            total[:, lags:, i, part] = direct[i].swapaxes(0, 1)
        oldest_first = slopes.reshape(steps, count, m, lags, m)[:, :, :, ::-1].reshape(slopes.shape)
        for step in range(steps):
            past = total[:, step : step + lags].reshape(count, lags * m, -1)
            total[:, step + lags] += oldest_first[step] @ past
        if not -_STEEPEST < total.min() <= total.max() < _STEEPEST:
            np.nan_to_num(total.clip(-_STEEPEST, _STEEPEST, out=total), copy=False)
        return total[:, lags:]

    @np.errstate(over="ignore", invalid="ignore")
    def refitted(self, weights: Array, runs: Runs, overlap: float) -> Array:
        """Each row of weights after the output-error fit. A logged row is in `overlap` runs."""
        weights, count = weights.copy(), len(weights)
        damping, own = np.full(count, 1e-3), runs.fit == np.arange(count)[:, None]
        paths, seen = self.run(weights, runs)
        for _ in range(_ITERATIONS):
            misses = runs.misses(paths)
            precision = _precision(misses, runs.counted, own) / overlap
            root = np.sqrt(precision)[runs.fit]
            slopes = self._sensitivities(weights, runs, seen)
            slopes *= (runs.counted.T[..., None] * root[:, None])[..., None]
            trial = weights.copy()
            for fit, mine in enumerate(own):
                J = slopes[mine].reshape(-1, weights.shape[1])
                curvature = J.T @ J
                curvature.flat[:: len(curvature) + 1] *= 1 + damping[fit]
                pull = (misses * root).swapaxes(0, 1)[mine].ravel() @ J + weights[fit]
                trial[fit] -= np.linalg.solve(curvature + np.eye(len(pull)), pull)
            tried, tried_seen = self.run(trial, runs)
            before, after = (
                own @ ((runs.misses(each) * root) ** 2).sum(axis=(0, 2)) + np.vecdot(w, w)
                for each, w in ((paths, weights), (tried, trial))
            )
            better = after < before
            moved = better[runs.fit]
            weights[better], paths[:, moved] = trial[better], tried[:, moved]
            seen[:, moved] = tried_seen[:, moved]
            damping = np.where(better, damping / 10, damping * 30)
            if (np.abs(before - after) < 1).all():
                break
        return weights


def _precision(misses: Array, counted: Mask, own: Mask) -> Array:
    """(fits, states). A run's misses are alike, so n of them count as n (1 - ρ) / (1 + ρ)."""
    squares = own @ (misses**2).sum(axis=0) + LEAST_VARIANCE
    alike = (own @ (misses[1:] * misses[:-1]).sum(axis=0) / squares).clip(0, None)
    worth = np.maximum((1 - alike) / (1 + alike), 1 / len(misses))
    return worth * (own @ counted.sum(axis=0))[:, None] / squares
