"""The posterior when hyperparameters are averaged over: a mixture of Gaussian processes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.gp.posterior import blocks
from gpssm_core.progress import checkpoint
from gpssm_core.source.levels import Pencil
from gpssm_core.source.marginals import Marginals
from gpssm_core.source.posterior import Solution
from gpssm_core.source.priors import Prior, Probe, Terms

# About how many numbers describe one place under a prior on Q.
_WIDTH = 1024


class Seen(NamedTuple):
    """A probe under one member, with its process's whitened covariance with the conditions."""

    terms: Terms
    cross: Array


@dataclass(frozen=True, eq=False)
class Member:
    """One prior, and its components: the pairs of signal and noise variance that have weight.

    In the pencil's coordinates the conditions have the variances s² a, with a = λ + δ σ²/s², and
    the free terms' coefficients β have a Gaussian posterior. Arrays have a row for each component.
    """

    family: str
    prior: Prior
    conditions: Array  # in the prior's space
    pencil: Pencil
    weights: Array
    signal: Array
    noise: Array

    @cached_property
    def _a(self) -> Array:
        return self.pencil.signal + (self.noise / self.signal)[:, None] * self.pencil.noise

    @cached_property
    def _beta(self) -> tuple[Array, Array]:
        """The mean of β, and a root of its covariance."""
        free, sd = self.pencil.free, np.sqrt(self.signal[:, None] * self._a)
        prior = np.tile(np.eye(free.shape[1]), (len(sd), 1, 1))
        basis, triangle = np.linalg.qr(np.hstack([free / sd[..., None], prior]))
        root = np.linalg.inv(triangle)
        along = np.einsum("cij,ci->cj", basis[:, : len(free)], self.pencil.y / sd)
        return np.einsum("cij,cj->ci", root, along), root

    @cached_property
    def _left(self) -> Array:
        """The conditions less the free terms, over their variances."""
        return (self.pencil.y - self._beta[0] @ self.pencil.free.T) / self._a

    def see(self, terms: Terms) -> Seen:
        cross = self.prior.covariance(terms.process, self.conditions)
        return Seen(terms, cross @ self.pencil.whitening)

    def means(self, seen: Seen) -> Array:
        return self._left @ seen.cross.T + self._beta[0] @ seen.terms.free.T

    def means_on_source(self, terms: Terms) -> Array:
        """The same without `see`, for a prior on Q: its covariance is linear in the terms."""
        pulls = self._left @ self.pencil.whitening.T @ self.conditions
        return self.prior.covariance(terms.process, pulls).T + self._beta[0] @ terms.free.T

    def variances(self, seen: Seen) -> Array:
        left = self.prior.variance(seen.terms.process) - (1 / self._a) @ (seen.cross**2).T
        return self.signal[:, None] * np.maximum(left, 0) + (self._doubt(seen) ** 2).sum(axis=2)

    def covariance(self, a: Seen, b: Seen) -> Array:
        """The sum of the components' covariances, each times its weight."""
        scale = self.weights * self.signal
        total = scale.sum() * self.prior.covariance(a.terms.process, b.terms.process)
        total -= a.cross * (scale @ (1 / self._a)) @ b.cross.T
        weighted = self.weights[:, None, None] * self._doubt(a)
        return total + np.tensordot(weighted, self._doubt(b), axes=([0, 2], [0, 2]))

    def draws(self, seen: Seen, chosen: Indices, rng: np.random.Generator) -> Array:
        """One from each chosen component: a prior draw, moved to meet the conditions (Matheron)."""
        pencil, (beta, root), a = self.pencil, self._beta, self._a[chosen]
        drawn = self.prior.draws([seen.terms.process, self.conditions], len(chosen), rng).T
        here, there = np.split(np.sqrt(self.signal[chosen, None]) * drawn, [len(seen.cross)], 1)
        noise = np.sqrt(self.noise[chosen, None] * pencil.noise) * rng.standard_normal(a.shape)
        normal = rng.standard_normal(beta[chosen].shape)
        beta = beta[chosen] + np.einsum("cij,cj->ci", root[chosen], normal)
        missed = pencil.y - beta @ pencil.free.T - there @ pencil.whitening - noise
        return here + beta @ seen.terms.free.T + (missed / a) @ seen.cross.T

    def _doubt(self, seen: Seen) -> Array:
        """(components, quantities, free terms): a root of the covariance that β adds."""
        explained = seen.cross @ (self.pencil.free / self._a[..., None])
        return (seen.terms.free - explained) @ self._beta[1]


@dataclass(frozen=True, eq=False)
class Mixture(Solution):
    """The average over priors.

    A prior on Q speaks only of the stretch where the equation was solved, and of derivatives up to
    its order. The priors on y in `beyond` answer for the rest.
    """

    members: tuple[Member, ...]
    beyond: tuple[Member, ...]

    def marginals(self, probe: Probe) -> Marginals:
        members = self._reaching(probe)
        weights = np.concatenate([member.weights for member in members])
        means, variances = np.empty((2, len(weights), len(probe.u)))
        for rows in blocks(len(probe.u), _WIDTH):
            checkpoint("Inferring the source", rows.start / len(probe.u))
            pairs = list(_seen_by(members, probe.part(rows)))
            means[:, rows] = np.vstack([member.means(seen) for member, seen in pairs])
            variances[:, rows] = np.vstack([member.variances(seen) for member, seen in pairs])
        return Marginals(weights, means + self.prior_mean * probe.rows[0], np.sqrt(variances))

    def prior_variance(self, probe: Probe) -> Array:
        """Without the doubt in y's level, which is set by the size of the readings."""
        total = np.zeros(len(probe.u))
        for rows in blocks(len(probe.u), _WIDTH):
            terms_in = cache(lambda space, rows=rows: space.terms(probe.part(rows)))
            for member in self.members:
                process, free = terms_in(member.prior.space)
                total[rows] += member.weights @ member.signal * member.prior.variance(process)
                total[rows] += member.weights.sum() * (free[:, 1:] ** 2).sum(axis=1)
        return total

    def covariance(self, a: Probe, b: Probe) -> Array:
        """Within the components and between them."""
        members = self._reaching(a, b)
        pairs = zip(_seen_by(members, a), _seen_by(members, b), strict=True)
        total, left, right = np.zeros((len(a.u), len(b.u))), [], []
        for (member, first), (_, second) in pairs:
            total += member.covariance(first, second)
            left.append(member.means(first))
            right.append(member.means(second))
        weights = np.concatenate([member.weights for member in members])
        x, y = (np.vstack(means) - weights @ np.vstack(means) for means in (left, right))
        return total + (weights * x.T) @ y

    def _draws(self, probe: Probe, count: int, rng: np.random.Generator) -> Array:
        members = self._reaching(probe)
        owner = np.concatenate([np.full(len(m.weights), i) for i, m in enumerate(members)])
        weights = np.concatenate([member.weights for member in members])
        picked = rng.choice(len(weights), count, p=weights)
        drawn, used = np.empty((count, len(probe.u))), np.unique(owner[picked])
        for i, (member, seen) in zip(
            used, _seen_by([members[i] for i in used], probe), strict=True
        ):
            own = owner[picked] == i
            drawn[own] = member.draws(seen, picked[own] - owner.searchsorted(i), rng)
        return drawn + self.prior_mean * probe.rows[0]

    def _reaching(self, *probes: Probe) -> list[Member]:
        reached = all(m.prior.reaches(probe) for m in self.members for probe in probes)
        return list(self.members if reached else self.beyond)


def _seen_by(members: list[Member], probe: Probe) -> Iterator[tuple[Member, Seen]]:
    terms_in = cache(lambda space: space.terms(probe))
    for member in members:
        checkpoint("Inferring the source")
        yield member, member.see(terms_in(member.prior.space))
