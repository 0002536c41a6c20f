"""One account of the readings: a map, its process noise, and each column's sensor noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.estimation.regression import Prior, Regression

# Stands in for the standardised variance of a sensor that has no noise.
EXACT = 1e-13


@dataclass(frozen=True, eq=False)
class Account:
    """`parameters` has each column's weights, whose prior is N(0, I), then the log variances of
    the process noise and of the sensors, then the correlations of the process noise."""

    priors: tuple[Prior, ...]
    parameters: Array
    lags: int

    @classmethod
    def of(cls, priors: list[Prior], weights: list[Array], noises: Array, lags: int) -> "Account":
        return cls(tuple(priors), np.concatenate([*weights, noises]), lags)

    @property
    def width(self) -> int:
        return len(self.priors)

    @property
    def bent(self) -> bool:
        return any(prior.bend for prior in self.priors)

    @cached_property
    def blocks(self) -> list[slice]:
        """Where each column's weights are, and then each of the three kinds of noise parameter."""
        n = self.width
        sizes = [
            1 + p.line.root.shape[1] + len(p.bend.basis if p.bend else ()) for p in self.priors
        ]
        return [
            slice(*ends) for ends in pairwise([0, *accumulate([*sizes, n, n, n * (n - 1) // 2])])
        ]

    @property
    def weight_count(self) -> int:
        return self.blocks[-3].start

    @property
    def noises(self) -> Array:
        return self.parameters[self.weight_count :]

    @property
    def process(self) -> Array:
        return np.exp(self.parameters[self.blocks[-3]])

    @property
    def sensor(self) -> Array:
        return np.exp(self.parameters[self.blocks[-2]])

    @property
    def noisy(self) -> Mask:
        return self.sensor > 2 * EXACT

    @cached_property
    def correlation(self) -> Array:
        lower = np.zeros((self.width, self.width))
        lower[np.tril_indices(self.width, -1)] = self.parameters[self.blocks[-1]]
        return np.eye(self.width) + lower + lower.T

    @cached_property
    def maps(self) -> list[Regression]:
        """Each column's map, taken as certain."""
        pairs = zip(self.priors, self.blocks, strict=False)
        return [Regression(prior, self.parameters[block], np.empty(0)) for prior, block in pairs]

    @property
    def slope(self) -> Array:
        return np.array([one.slope for one in self.maps])

    def mean(self, Z: Array) -> Array:
        return np.column_stack([one.mean(Z) for one in self.maps])

    def moved(self, step: Array) -> "Account":
        return replace(self, parameters=self.parameters + step)

    def centred(self, slope: Array) -> "Account":
        """A straight account with this slope, and no intercept: its long-run mean is zero."""
        pairs = zip(self.priors, slope - self.slope, strict=True)
        priors = (Prior(replace(p.line, mean=p.line.mean + change)) for p, change in pairs)
        parameters = self.parameters.copy()
        parameters[[block.start for block in self.blocks[:-3]]] = 0
        return Account(tuple(priors), parameters, self.lags)

    def with_noises(self, noises: Array) -> "Account":
        return replace(self, parameters=np.r_[self.parameters[: self.weight_count], noises])

    @property
    def log_prior(self) -> float:
        """Each noise's sd is uniform, which keeps its log finite (Chung et al., 2013)."""
        weights = self.parameters[: self.weight_count]
        return float(self.noises[: 2 * self.width].sum() - weights @ weights) / 2

    @property
    def prior_gradient(self) -> Array:
        variances = np.arange(len(self.noises)) < 2 * self.width
        return np.r_[-self.parameters[: self.weight_count], variances / 2]

    @property
    def prior_information(self) -> Array:
        """The diagonal. For a log variance, it is what the likelihood's slope adds at the peak."""
        return np.r_[np.ones(self.weight_count), np.full(len(self.noises), 0.5)]
