"""A map's features and their slopes, averaged over an uncertain state z ~ N(m, P).

For a squared exponential with squared lengthscales Λ, and B = (P + Λ)⁻¹:

    E k(z, c) = s² |B Λ|^½ exp(-(m - c)ᵀ B (m - c) / 2),    E ∇k(z, c) = -B (m - c) E k(z, c)
"""

from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.regression import Prior, Regression
from gpssm_core.learning.hidden.chain import inverses, times

# exp of less than this adds nothing, and slows the processor down.
LEAST_EXPONENT = -100.0


class States(NamedTuple):
    """Each row's z: its mean (T, d) and covariance (T, d, d), and the inputs beside it (T, q)."""

    centre: Array
    spread: Array
    inputs: Array

    @property
    def Z(self) -> Array:
        return np.hstack([self.centre, self.inputs])


class Averaged:
    """One column's features at T states. Slopes are along the state alone, and not the inputs."""

    def __init__(self, prior: Prior, states: States) -> None:
        centre, known, bend = states.Z, states.inputs.shape[1], prior.bend
        self.prior, self.centre, self.size = prior, centre, states.centre.shape[1]
        if bend is None:
            return
        spread = np.pad(states.spread, [(0, 0), (0, known), (0, known)])
        self.axes, squares = list(bend.axes), bend.kernel.lengthscale**2
        self.inverse = inverses(spread[:, self.axes][:, :, self.axes] + np.diag(squares))
        volume = self.inverse[:, 0, 0] if len(squares) == 1 else np.linalg.det(self.inverse)
        self.aim = self._through(centre[:, self.axes])
        own = np.log(volume * squares.prod()) - np.vecdot(self.aim, centre[:, self.axes])
        outer = (bend.basis[:, :, None] * bend.basis[:, None]).reshape(len(bend.basis), -1)
        by_row = np.column_stack([own / 2, self.aim, self.inverse.reshape(len(centre), -1)])
        exponent = by_row @ np.column_stack([np.ones(len(outer)), bend.basis, -outer / 2]).T
        self.cross = np.exp(np.maximum(exponent, LEAST_EXPONENT, out=exponent), out=exponent)
        self.whitening = bend.kernel.signal_sd**2 * bend.inverse_factor

    def _through(self, vectors: Array, rows: slice = slice(None)) -> Array:
        return times(self.inverse[rows], vectors[..., None])[..., 0]

    def values(self, rows: slice = slice(None)) -> Array:
        straight = self.prior.line.features(self.centre[rows])
        if self.prior.bend is None:
            return straight
        return np.hstack([straight, self.cross[rows] @ self.whitening.T])

    def line_of(self, column: Regression) -> tuple[Array, Array]:
        """E f, (T,), and E ∇f, (T, d): the straight line that is nearest f over each state."""
        value = self.centre @ column.slope + column.intercept
        slope, bend = np.tile(column.slope, (len(value), 1)), self.prior.bend
        if bend is not None:
            weights = bend.kernel.signal_sd**2 * column.bend_weights
            bent = self.cross @ weights
            value += bent
            towards = self._through(self.cross @ (weights[:, None] * bend.basis))
            slope[:, self.axes] += towards - self.aim * bent[:, None]
        return value, slope[:, : self.size]

    def gradient(self, by_value: Array, by_slope: Array) -> Array:
        """In the weights, of anything that has these gradients in the values and the slopes."""
        line, bend = self.prior.line, self.prior.bend
        by_slope = np.pad(by_slope, [(0, 0), (0, self.centre.shape[1] - self.size)])
        total = by_value @ line.features(self.centre)
        total[1:] += by_slope.sum(axis=0) @ line.root
        if bend is None:
            return total
        along = by_slope[:, self.axes]
        sums = self.cross.T @ np.column_stack(
            [by_value - np.vecdot(self.aim, along), self._through(along)]
        )
        return np.r_[total, self.whitening @ (sums[:, 0] + np.vecdot(sums[:, 1:], bend.basis))]
