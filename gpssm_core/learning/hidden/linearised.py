"""The likelihood of an account, with its map replaced by a line around each row's state.

The lines are statistical linearisations over the smoothed states (García-Fernández et al., 2017),
and they move with the weights. For a straight map all of this is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.regression import Prior
from gpssm_core.learning.hidden.account import Account
from gpssm_core.learning.hidden.chain import Chain, times
from gpssm_core.learning.hidden.features import Averaged, States
from gpssm_core.learning.hidden.readings import START_VARIANCE, Readings, lagged
from gpssm_core.progress import checkpoint

# The most numbers in one array of forcings, beyond which the rows are taken in pieces.
PIECE = 1_000_000
# Relative to the diagonal: more than rounding could take from a positive definite sum.
ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Around:
    """Where the lines are drawn. Each row's process variances are multiplied by `uneven`."""

    readings: Readings
    priors: tuple[Prior, ...]
    states: States
    uneven: Array  # (T, n)
    # The same as a function of z, for a grid.
    spread: Callable[[Array], Array] = np.ones_like

    @cached_property
    def features(self) -> list[Averaged]:
        return [Averaged(prior, self.states) for prior in self.priors]

    @cached_property
    def linked(self) -> Array:
        """1 for a row that follows from the rows before it, and 0 at the start of a run."""
        return 1.0 * (self.readings.age >= self.states.centre.shape[1] // self.readings.width)

    @property
    def varies(self) -> bool:
        return self.spread is not np.ones_like

    def at(self, account: Account) -> "Linearised":
        return Linearised(self, account)


class Linearised:
    def __init__(self, around: Around, account: Account) -> None:
        self.around, self.account = around, account
        readings, linked = around.readings, around.linked[:, None]
        lines = [f.line_of(one) for f, one in zip(around.features, account.maps, strict=True)]
        self.values, slope = (np.stack(part, axis=1) for part in zip(*lines, strict=True))
        intercept = self.values - times(slope, around.states.centre[..., None])[..., 0]
        self.sds = np.sqrt(np.where(linked, account.process * around.uneven, START_VARIANCE))
        volume = 2 * np.log(np.linalg.cholesky(account.correlation).diagonal()).sum()
        inverse = np.where(
            linked[..., None], np.linalg.inv(account.correlation), np.eye(len(lines))
        )
        self.chain = Chain(
            readings.filled,
            readings.seen / account.sensor,
            slope * linked[..., None],
            intercept * linked,
            inverse / (self.sds[:, :, None] * self.sds[:, None]),
            2 * np.log(self.sds).sum() + volume * linked.sum(),
        )
        self.log_posterior = self.chain.log_likelihood + account.log_prior

    @cached_property
    def states(self) -> States:
        n, centre = self.account.width, lagged(self.chain.mean, self.account.lags)
        return States(centre, self.chain.window[:, n:, n:], self.around.states.inputs)

    @property
    def path(self) -> tuple[Array, Array]:
        return self.chain.path

    @cached_property
    def _pulls(self) -> tuple[Array, Array]:
        """The gradients in each row's value, (T, n), and slope, (T, d, n)."""
        chain, linked = self.chain, self.around.linked[:, None]
        offset = self.states.centre - self.around.states.centre
        doubt = times(chain.with_shocks[:, self.account.width :], chain.precision)
        by_slope = offset[:, :, None] * chain.pull[:, None] + doubt
        return chain.pull * linked, by_slope * linked[..., None]

    def by_weights(self, column: int, features: Averaged) -> Array:
        """The gradient of the log likelihood, were these features added to that column's map."""
        return features.gradient(*(pull[..., column] for pull in self._pulls))

    @cached_property
    def gradient(self) -> Array:
        """Of the log posterior, by Fisher's identity: the mean gradient with the path known."""
        account, chain, linked = self.account, self.chain, self.around.linked
        squares = chain.shock_covariance + chain.shocks[:, :, None] * chain.shocks[:, None]
        squares = np.einsum(
            "t,tij->ij", linked, squares / (self.sds[..., None] * self.sds[:, None])
        )
        inverse = np.linalg.inv(account.correlation)
        excess = inverse @ squares - linked.sum() * np.eye(account.width)
        misses = (chain.readings - chain.mean) ** 2 + self.path[1]
        return account.prior_gradient + np.concatenate(
            [
                *(self.by_weights(i, f) for i, f in enumerate(self.around.features)),
                excess.diagonal() / 2,
                (misses * chain.trust - self.around.readings.seen).sum(axis=0) / 2,
                (excess @ inverse)[np.tril_indices(account.width, -1)],
            ]
        )

    def _pieces(self, columns: int) -> list[tuple[slice, Chain]]:
        count, size = len(self.values), max(PIECE // (columns * self.account.width), 500)
        pieces = [slice(start, start + size) for start in range(0, count, size)]
        return [(rows, self.chain if size >= count else self.chain[rows]) for rows in pieces]

    def products(self, column: int, features: Averaged) -> Array:
        """Φᵀ S⁻¹ Φ, where Φ has these features and then the column's map less their line's mean."""
        own = self.values[:, column] - features.centre @ features.prior.line.mean
        total = np.zeros(())
        for rows, chain in self._pieces(features.values(slice(1)).size):
            table = np.column_stack([features.values(rows), own[rows]])
            table *= self.around.linked[rows, None]
            forcing = np.zeros((*chain.trust.shape, table.shape[1]))
            forcing[:, column] = table
            total = total + table.T @ chain.weighted(forcing)[:, column]
        return (total + total.T) / 2

    def _noise_forcings(self, rows: slice, chain: Chain) -> Array:
        """(∂S / ∂θ) S⁻¹ residuals for each noise parameter θ, (rows, n, parameters)."""
        n, sds = self.account.width, self.sds[rows] * self.around.linked[rows, None]
        shocks, scaled = self.chain.shocks[rows], sds * self.chain.pull[rows]
        process = sds[..., None] * self.account.correlation * scaled[:, None] / 2
        process += (shocks * (sds > 0))[:, None] * np.eye(n) / 2
        misses = (chain.readings - self.chain.mean[rows]) * (chain.trust > 0)
        i, j = np.tril_indices(n, -1)
        shared, pairs = np.zeros((*sds.shape, len(i))), np.arange(len(i))
        shared[:, i, pairs], shared[:, j, pairs] = (
            sds[:, i] * scaled[:, j],
            sds[:, j] * scaled[:, i],
        )
        return np.concatenate([process, chain.differences(misses[:, None] * np.eye(n)), shared], 2)

    @cached_property
    def information(self) -> Array:
        """Roughly that of all parameters, with the prior's: Vᵀ S⁻¹ V for their forcings V.

        It is Gauss and Newton's for the weights, and the average information of Gilmour et al.
        (1995) for the noises. Unlike EM's, it knows how little the path is known.
        """
        account, blocks, first = self.account, self.account.blocks, self.account.weight_count
        size = len(account.parameters)
        total = np.zeros((size, size))
        for rows, chain in self._pieces(size):
            checkpoint("Learning the hidden state")
            forcing = np.zeros((*chain.trust.shape, size))
            forcing[..., first:] = self._noise_forcings(rows, chain) / np.sqrt(2)
            for i, features in enumerate(self.around.features):
                forcing[:, i, blocks[i]] = features.values(rows) * self.around.linked[rows, None]
            weighted = chain.weighted(forcing)
            for i in range(account.width):
                for block in (blocks[i], slice(first, None)):
                    total[block] += forcing[:, i, block].T @ weighted[:, i]
        ridge = account.prior_information + ROUNDING * np.abs(total.diagonal())
        return (total + total.T) / 2 + np.diag(ridge)
