"""A hidden state's posterior as the fields and choices of a learned model."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.result import Transitions
from gpssm_core.estimation.parts import parts_of
from gpssm_core.findings import find
from gpssm_core.findings import sensor as say
from gpssm_core.findings.learning import fixed_by_user
from gpssm_core.learning.candidates import Candidate
from gpssm_core.learning.choices import Choice, form_choices, scale_words
from gpssm_core.learning.model import LearnedModel
from gpssm_core.learning.reading import on_scales
from gpssm_core.learning.sensing import Sensing
from gpssm_core.notes import noise_traits
from gpssm_core.training import TrainingSet


def sensor_choice(sensing: Sensing, sd: Array | None = None) -> Choice:
    """Its value is False only if the readings were taken just as they are."""
    sds = (sensing.sd if sd is None else sd).tolist()
    mended = sensing.posterior is not None or sensing.spikes.any()
    value = (sds[0] if len(sds) == 1 else tuple(sds)) if mended else False
    label = str(say.sensor_label(sensing.series.names, sds))
    return Choice("sensor_noise", value, label, sensing.reason)


def hidden_fields(
    sensing: Sensing, data: Transitions, clean: Candidate, choices: dict[str, Choice]
) -> dict[str, Any]:
    """The model's pairs are the smoothed states, and its `data` are still the readings."""
    posterior, log = sensing.posterior, sensing.log
    assert posterior is not None
    estimate, lags = posterior.estimate, posterior.fit.account.lags
    data = on_scales(data, data.series, log, lags)
    offset, size = np.tile(log.offset, lags), np.tile(log.size, lags)
    Z, following = estimate.maps.Z, estimate.maps.Y
    X, Y = Z * size + offset, np.hstack([following, Z])[:, : len(size)] * size + offset
    reach = np.tile(np.sqrt(np.median(posterior.fit.posterior.path[1], axis=0)), lags) * size
    region = np.column_stack([X.min(axis=0) - reach, X.max(axis=0) + reach])
    pairs = TrainingSet(X, Y, replace(data.space, region=region), offset, size, offset, size)
    held = not all(prior.line.root.size for prior in estimate.maps.priors)
    hidden = replace(clean, log=log, estimate=estimate, anchored=held)
    own = form_choices(hidden, noise_traits(pairs, estimate.noise), say.chosen_with_state_hidden())
    if log is not clean.log:
        own.append(Choice("scale", *scale_words(log, data.states), say.chosen_with_state_hidden()))
    free = {c.name: c for c in own if not find([choices[c.name].reason], fixed_by_user)}
    parts = parts_of(pairs, estimate) | {"map_posterior": None, "noise_posterior": None}
    return parts | {"data": data, "choices": choices | free}


def simulated_pairs(hidden: LearnedModel) -> Transitions:
    """One step of the hidden state from each smoothed state, for a map of another form to fit.

    The shocks are cleared of any line, and given their exact sd, so that their luck adds no error.
    """
    X, n, rng = hidden.X, hidden.n_states, np.random.default_rng(0)
    Y, table = hidden.mean_at(X), np.column_stack([hidden.standardized(X), np.ones(len(X))])
    shocks = (hidden.noise.at(X).plus(Y, np.zeros(Y.shape)).sample(rng) - Y)[:, :n]
    shocks -= table @ np.linalg.lstsq(table, shocks)[0]
    Y[:, :n] += shocks * hidden.noise_sd / shocks.std(axis=0)
    return replace(hidden.data, X=X, Y=Y)
