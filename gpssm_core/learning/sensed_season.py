"""The anomalies of a seasonal log, behind a sensor whose noise is the same all year.

Readings vary about the seasonal level by spread(t)² V + R, where V is the anomalies' variance and R
the sensor's. So R blurs the season's spread, and is taken out of it once it is known.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.result import Series
from gpssm_core.dynamics.season import Season, waves
from gpssm_core.findings import sensor as say
from gpssm_core.learning.censoring import censored
from gpssm_core.learning.log import Log
from gpssm_core.learning.model import LearnedModel
from gpssm_core.learning.smoothed import Smoothed

# At no time of year is the state left with less than this share of the readings' variance.
_LEAST_SHARE = 0.1


def sensed_anomalies(
    season: Season,
    t: Array,
    series: Series,
    sds: Array | None,
    learn_rest: Callable[[Season, Any], LearnedModel],
) -> tuple[Season, LearnedModel]:
    """`t` has the log's times. `learn_rest` takes a season, and the anomalies' `sensor_noise`."""
    log, names = Log(series.values, series.stretch, season.scales), series.names
    if sds is None:
        return season, learn_rest(season, False)
    if log.censored and not (sds > 0).any():
        rest, why = learn_rest(season, False), say.sensor_untested("piled")
        sensing = replace(rest.sensing, reason=why)
        return season, replace(rest, sensing=sensing, findings=(*rest.findings, why))
    steps = _rounding(log)

    def with_sds(season: Season, sds: Array) -> LearnedModel:
        pairs = zip(names, (sds * _blur(season, t)).tolist(), strict=True)
        return learn_rest(season, {name: sd for name, sd in pairs if not np.isnan(sd)})

    def learned(season: Season) -> LearnedModel:
        rest = with_sds(season, sds)
        # Coarse rounding is a sensor's noise that needs no evidence.
        if (missed := (steps > 0) & np.isnan(sds) & (rest.sensor_sd == 0)).any():
            # The user did not state this sd, so if it is refused the readings stand.
            with suppress(InputError):
                rest = with_sds(season, np.where(missed, steps / np.sqrt(12), sds))
                rest = replace(rest, sensing=replace(rest.sensing, reason=say.rounding_is_noise()))
        return replace(rest, sensing=replace(rest.sensing, steps=steps * _blur(season, t)))

    rest = learned(season)
    if not (rest.sensor_sd.any() and season.on_spread.any()):
        return season, rest
    readings = season.at(t)[1] ** 2 * rest.sensing.log.size**2
    state = np.maximum(readings - sensor_sd(rest, season, t) ** 2, _LEAST_SHARE * readings)
    basis = np.column_stack([waves(t, season.frequencies), np.ones(len(t))])
    weights = np.linalg.lstsq(basis, np.log(state) / 2)[0][:-1]
    season = replace(season, on_spread=weights * (season.on_spread != 0))
    return season, learned(season)


def restated(rest: LearnedModel, season: Season, t: Array, logged: Series) -> LearnedModel:
    """With the sensor's sd and the spikes as they were `logged`, and not as anomalies."""
    own = {one.code: one for one in replace(rest.sensing, series=logged).findings}
    sds = say.of_true_state(logged.names, sensor_sd(rest, season, t).tolist())
    own[sds.code] = sds
    return replace(rest, findings=tuple(own.get(one.code, one) for one in rest.findings))


def _rounding(log: Log) -> Array:
    """Each column's step on its scale, at its mean, if it is coarse; else 0."""
    joined = np.diff(log.stretch) == 0
    return np.array(
        [
            getattr(censored(scale.uncensored, x, joined), "step", 0) / scale.stretch(mean)
            for scale, x, mean in zip(log.scales, log.values.T, log.offset, strict=True)
        ]
    )


def _blur(season: Season, t: Array) -> Array:
    """What a sensor's sd of 1 comes to among the anomalies."""
    return np.sqrt((season.at(t)[1] ** -2).mean(axis=0))


def sensor_sd(anomalies: LearnedModel, season: Season, t: Array) -> Array:
    """On each column's scale."""
    return anomalies.sensor_sd / _blur(season, t)


def smoothed_state(anomalies: LearnedModel, season: Season, t: Array) -> Smoothed:
    """With the season put back. `t` has the times of all rows, also of those with no reading."""
    level, spread = season.at(t)
    smoothed = anomalies.sensing.smoothed_under(1 / (spread * _blur(season, t)))
    pairs = zip(season.scales, (level + spread * smoothed.readings.values).T, strict=True)
    readings = replace(smoothed.readings, values=np.column_stack([s.to_data(z) for s, z in pairs]))
    centre = level + spread * smoothed.centre
    return Smoothed(readings, smoothed.spikes, season.scales, centre, spread * smoothed.spread)
