"""Noise as logs have it: a mixture of Gaussians whose spread and weights depend on the state.

    noise = s(z) e,  e ~ Σ_c w_c(z) N(m_c - Σ w m, diag(τ_c) R diag(τ_c))

Its mean is zero at every z. log s and the logits of w are sums of ramps, which level off beyond
the data.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from gpssm_core.arrays import Array
from gpssm_core.dynamics.step import Step

KNOT_LEVELS = ndtr(np.linspace(-1.8, 1.8, 7))
# In sds of the index: tied values must not make a ramp into a jump, which no grid could resolve.
NARROWEST_RAMP = 0.2
# A ramp is level, to round-off, beyond half this many widths.
_LEVEL = 40.0


@dataclass(frozen=True, eq=False)
class Index:
    """A number that noise may depend on: z·d, or with a `floor`, log(floor + |z D|²).

    `kind` is "level", "forecast" or "movement", of the measured `column`.
    """

    kind: str
    column: int
    directions: Array  # (d, 1) or (d, k)
    floor: float = 0.0

    def __call__(self, Z: Array) -> Array:
        along = Z @ self.directions
        return np.log(self.floor + np.vecdot(along, along)) if self.floor else along[:, 0]


@dataclass(frozen=True, eq=False)
class Ramps:
    """tanh((index - knot) / width) at quantiles of an index, less its mean over the data."""

    index: Index
    knots: Array
    widths: Array
    centres: Array

    @classmethod
    def over(cls, index: Index, Z: Array) -> "Ramps":
        values = index(Z)
        knots = np.quantile(values, KNOT_LEVELS)
        widths = np.maximum(np.gradient(knots), NARROWEST_RAMP * (values.std() or 1.0))
        centres = np.tanh((values - knots[:, None]) / widths[:, None]).mean(axis=1)
        return cls(index, knots, widths, centres)

    def __call__(self, Z: Array) -> Array:
        """(knots, k)."""
        return self.at(self.index(Z))

    def at(self, values: Array) -> Array:
        # NumPy's tanh takes twice as long as this.
        twice = np.minimum((values - self.knots[:, None]) * (2 / self.widths[:, None]), _LEVEL)
        return 1 - self.centres[:, None] - 2 / (1 + np.exp(twice, out=twice))

    def highest(self, coefficients: Array) -> Array:
        """An upper bound on each row of coefficients @ ramps, over the whole line.

        Every ramp is monotone, so on each piece of the line each term is highest at an end.
        """
        near = self.knots[:, None] + self.widths[:, None] * np.linspace(-4, 4, 81)
        terms = coefficients[:, :, None] * self.at(np.r_[-np.inf, np.sort(near, None), np.inf])
        return np.maximum(terms[..., 1:], terms[..., :-1]).sum(axis=1).max(axis=1)


@dataclass(frozen=True, eq=False)
class Effect:
    """What one index adds to log s and to the logits."""

    ramps: Ramps
    on_spread: Array  # (n, knots)
    on_weights: Array  # (c, knots)


@dataclass(frozen=True, eq=False)
class Mixture:
    logits: Array  # (c,)
    means: Array  # (c, n)
    sds: Array  # (c, n)
    effects: tuple[Effect, ...] = ()
    correlation: Array | None = None

    def spread_and_weights(self, Z: Array) -> tuple[Array, Array]:
        """s as (n, k) and w as (c, k)."""
        log_spread = np.zeros((self.sds.shape[1], len(Z)))
        logits = np.repeat(self.logits[:, None], len(Z), axis=1)
        for effect in self.effects:
            ramps = effect.ramps(Z)
            log_spread += effect.on_spread @ ramps
            logits += effect.on_weights @ ramps
        return np.exp(log_spread), softmax(logits)

    def at(self, Z: Array) -> Step:
        spread, weights = self.spread_and_weights(Z if self.effects else Z[:1])
        means = (self.means[:, None] - weights.T @ self.means) * spread.T
        variances = (self.sds[:, None] * spread.T) ** 2
        return Step(means, variances, weights if len(weights) > 1 else None, self.correlation)

    def largest_variance(self) -> Array:
        """A bound on each state's variance over all z, (n,).

        The variance of e is at most its mean square about any point, which is linear in w, and so
        at most that of the widest component where the weights vary.
        """
        weights = softmax(self.logits[:, None])[:, 0]
        squares = self.sds**2 + (self.means - weights @ self.means) ** 2
        gated = any(effect.on_weights.any() for effect in self.effects)
        log_spread = sum(effect.ramps.highest(effect.on_spread) for effect in self.effects)
        return (squares.max(axis=0) if gated else weights @ squares) * np.exp(2 * log_spread)


@dataclass(frozen=True, eq=False)
class MixtureNoise:
    """A `Mixture` of z = (x - offset) / scale as a model's noise law.

    `to_states`, (the mixture's columns, n), gives each column its state and that state's unit.
    """

    mixture: Mixture
    offset: Array
    scale: Array
    to_states: Array
    sd: Array
    correlation: Array | None

    @property
    def constant(self) -> bool:
        return not self.mixture.effects

    @property
    def largest_variance(self) -> Array:
        return self.mixture.largest_variance() @ self.to_states**2

    def at(self, x: Array) -> Step:
        law = self.mixture.at((x - self.offset) / self.scale)
        means, variances = law.means @ self.to_states, law.variances @ self.to_states**2
        return replace(law, means=means, variances=variances, correlation=self.correlation)


def softmax(logits: Array) -> Array:
    """Along the first axis."""
    weights = np.exp(logits - logits.max(axis=0))
    return weights / weights.sum(axis=0)
