"""Function draws of a model whose state is hidden, each with its own process noise."""

from dataclasses import dataclass, fields, replace
from typing import cast

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import random_generator, whole_number
from gpssm_core.draws import MAX_DRAWS, FunctionDraws
from gpssm_core.dynamics import Dynamics, KnownMap
from gpssm_core.estimation.gps import IGNORED
from gpssm_core.estimation.parts import noise_law
from gpssm_core.estimation.regression import INTERCEPT_SD
from gpssm_core.estimation.uncertainty import REDRAWS
from gpssm_core.gp.paths import Paths, group_sizes
from gpssm_core.learning.hidden.posterior import Posterior
from gpssm_core.learning.log import Log
from gpssm_core.model import GPSSM


@dataclass(frozen=True, eq=False, kw_only=True)
class HiddenDraws(FunctionDraws):
    posterior: Posterior
    parameters: Array

    def __getitem__(self, index: int) -> KnownMap:
        draw = super().__getitem__(index)
        if self.model.noise.sd.any():
            rng = np.random.default_rng([self.seed, range(self.count)[index]])
            law = self.posterior.noise(self.parameters[index], self.model.space.n_states, rng)
            draw.noise = noise_law(cast(GPSSM, self.model), law)
        return draw


@dataclass(frozen=True, eq=False, kw_only=True)
class BothDraws(FunctionDraws):
    """For two accounts that the log cannot tell apart: every second draw is one of `others`."""

    own: FunctionDraws
    others: FunctionDraws

    def __getitem__(self, index: int) -> KnownMap:
        return (self.others if range(self.count)[index] % 2 else self.own)[index]

    @property
    def side_by_side(self) -> Dynamics:
        """All rows share the model's noise, under which the other account's maps swing too far."""
        return self.own.side_by_side

    def _each_its_own(self, x: Array) -> Array:
        following = super()._each_its_own(x)
        following[1::2] = self.others._each_its_own(x)[1::2]
        return following


def both(draws: FunctionDraws, others: FunctionDraws) -> FunctionDraws:
    shared = (getattr(draws, field.name) for field in fields(FunctionDraws))
    return BothDraws(*shared, own=draws, others=others)


def hidden_draws(
    model: GPSSM, log: Log, posterior: Posterior, count: int, seed: int
) -> HiddenDraws:
    """On the model's space, which may have more lags than the posterior's maps look at.

    Under a bend, the slope matters only beyond the data, so it is held to a radius below 1.
    """
    count, rng = whole_number("count", count, 1, MAX_DRAWS), random_generator(seed)
    account, size = posterior.doubt.account, model.space.n_states
    offset, unit = (np.resize(each, size) for each in (log.offset, log.size))
    model = replace(model, x_offset=offset, x_scale=unit, y_offset=offset, y_scale=unit)
    parameters, redo = np.empty((count, len(account.parameters))), np.ones(count, bool)
    lines = np.zeros((count, account.width, 1 + size))
    for _ in range(REDRAWS):
        parameters[redo] = posterior.parameters(int(redo.sum()), rng)
        for i, (prior, block) in enumerate(zip(account.priors, account.blocks, strict=False)):
            weights, line = parameters[:, block], prior.line
            lines[:, i, 0] = INTERCEPT_SD * weights[:, 0]
            slopes = line.mean + weights[:, 1 : 1 + line.root.shape[1]] @ line.root.T
            lines[:, i, 1 : 1 + len(line.mean)] = slopes
        if not account.bent or not (redo := model.radius(lines[..., 1:]) >= 1).any():
            break
    paths = {}
    for i, (prior, block) in enumerate(zip(account.priors, account.blocks, strict=False)):
        if bend := prior.bend:
            lengths, basis = np.full(size, IGNORED), np.zeros((len(bend.basis), size))
            lengths[list(bend.axes)], basis[:, bend.axes] = bend.kernel.lengthscale, bend.basis
            kernel = type(bend.kernel)(lengths, bend.kernel.signal_sd)
            weights = parameters[:, block][:, -len(basis) :] @ bend.inverse_factor
            groups = np.split(weights, np.cumsum(list(group_sizes(count)))[:-1])
            paths[i] = [Paths(kernel, basis, (), group) for group in groups]
    return HiddenDraws(model, count, seed, paths, lines, posterior=posterior, parameters=parameters)
