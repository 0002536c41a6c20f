"""Whether a log's rounding must be taken for noise, and not for cells around a hidden state."""

from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Mask
from gpssm_core.dynamics.scales import Scale
from gpssm_core.estimation.estimator import Maps
from gpssm_core.learning.candidates import Candidate
from gpssm_core.learning.structure import straight_structure

# Rounding alone can double the squared error of a map that carries the last reading on.
JOLTED = 2.0


def jolted_by_rounding(chosen: Candidate) -> Mask:
    """The columns whose map is of a state so smooth that it cannot start from rounded readings.

    A plain regression on the readings averages their rounding out, and then does far better.
    """
    log, rows = chosen.log, chosen.task.rows
    rounded = np.array([bool(getattr(scale, "step", 0)) for scale in log.scales])
    if not rounded.any():
        return rounded
    expected = chosen.estimate.maps.mean(log.before(rows, chosen.lags, recorded=True))
    bare = replace(log, scales=(Scale(),) * log.width)
    Z, Y = bare.before(rows, chosen.task.most_lags), bare.after(rows)
    priors = straight_structure(Z, Y, np.ones(Y.shape), ()).priors(chosen.task.most_lags)
    plain = Y - Maps.plain(Z, Y, priors).fitted
    states = (expected * log.size + log.offset).T
    own = np.transpose([s.uncensored.to_data(z) for s, z in zip(log.scales, states, strict=True)])
    own = (own.clip(log.values.min(axis=0), log.values.max(axis=0)) - log.values[rows]) / bare.size
    return rounded & ((own**2).sum(axis=0) > JOLTED * (plain**2).sum(axis=0))
