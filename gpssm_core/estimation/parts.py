"""An estimate's parts in a model's own coordinates."""

from typing import Any, NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import GaussianNoise, NoiseLaw
from gpssm_core.dynamics.mixture import Mixture, MixtureNoise
from gpssm_core.estimation.estimator import SEARCH_ROWS, Estimate, Maps
from gpssm_core.estimation.gps import as_gp
from gpssm_core.estimation.uncertainty import MapPosterior
from gpssm_core.gp.low_rank import spread
from gpssm_core.training import TrainingSet


class LinearMean(NamedTuple):
    """The GPs' prior mean, slope @ z + intercept, standardised. Lagged copies have zeros."""

    slope: Array  # (n, n)
    intercept: Array  # (n,)

    def __call__(self, z: Array) -> Array:
        return z @ self.slope.T + self.intercept


def linear_mean(data: TrainingSet, maps: Maps) -> LinearMean:
    rows = np.eye(data.space.n_states)[:, data.space.random]
    return LinearMean(rows @ maps.slope, rows @ [fit.intercept for fit in maps.regressions])


def parts_of(data: TrainingSet, estimate: Estimate, running: bool = False) -> dict[str, Any]:
    """The fields of a GPSSM, but for its findings."""
    maps, random = estimate.maps, data.space.random
    gps = {state: as_gp(maps, column) for column, state in enumerate(random)}
    return vars(data) | {
        "gps": tuple(map(gps.get, range(data.space.n_states))),
        "linear": linear_mean(data, maps),
        "noise": noise_law(data, estimate.noise.law),
        "noise_posterior": estimate.noise,
        "map_posterior": MapPosterior(estimate, running),
    }


def noise_law(data: TrainingSet, mixture: Mixture) -> NoiseLaw:
    random, correlation = data.space.random, None
    to_states = np.diag(data.y_scale)[random]
    if mixture.correlation is not None:
        correlation = np.eye(random[-1] + 1)
        correlation[np.ix_(random, random)] = mixture.correlation
    seen = data.standardized(data.X[spread(len(data.X), SEARCH_ROWS if mixture.effects else 1)])
    sd = np.sqrt(mixture.at(seen).variance.mean(axis=0)) @ to_states
    if len(mixture.logits) == 1 and not mixture.effects:
        return GaussianNoise(sd, correlation)
    return MixtureNoise(mixture, data.x_offset, data.x_scale, to_states, sd, correlation)
