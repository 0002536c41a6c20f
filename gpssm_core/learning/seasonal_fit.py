"""From a log to a seasonal model: the cycle first, and then a model of what is left."""

from dataclasses import replace
from functools import partial
from typing import Any

from gpssm_core.arrays import Array
from gpssm_core.data.result import Series, Transitions
from gpssm_core.findings import find
from gpssm_core.findings import seasons as say
from gpssm_core.findings.learning import fixed_by_user
from gpssm_core.findings.model import little_predictable
from gpssm_core.learning.assembly import sensor_choice
from gpssm_core.learning.calendar import Calendar
from gpssm_core.learning.choices import scale_choice
from gpssm_core.learning.log import Log
from gpssm_core.learning.off_scale import Fallback
from gpssm_core.learning.reading import on_scales
from gpssm_core.learning.scaling import possible_scales
from gpssm_core.learning.seasonal import SeasonalModel, anomalies_of
from gpssm_core.learning.seasons import find_season
from gpssm_core.learning.sensed_season import restated, sensed_anomalies, sensor_sd
from gpssm_core.learning.sensor_search import is_piled


def with_season(
    data: Transitions,
    series: Series,
    calendar: Calendar,
    periods: dict[Any, float],
    forced: bool,
    fallback: Fallback,
    sds: Array | None,
) -> SeasonalModel | None:
    """None if none of the `periods` is found, and they are not `forced`.

    `fallback` has the user's other options, with which the anomalies are learned.
    """
    if not periods:
        return None
    scales, learn_rest = fallback.scales, partial(fallback.learn, scale="linear")
    t, log = calendar.rows(series.time), Log(series.values, series.stretch, ())
    columns = zip(series.values.T, scales, series.names, strict=True)
    options = [possible_scales(x, series.stretch, scale, name) for x, scale, name in columns]
    # Among the anomalies, rounding is a sensor's noise.
    options = [
        [scale if is_piled(scale, x) else scale.uncensored for scale in each]
        for each, x in zip(options, series.values.T, strict=True)
    ]
    if (found := find_season(log, options, t, periods, forced)) is None:
        return None
    spiked = len(series.time) < len(data.series.time)
    gapped = data.gapped or (data.series if spiked else None)
    # The states behind a pile are drawn, for whole rows only.
    piled = replace(log, scales=found.season.scales).censored
    data = replace(data, series=series, gapped=None if piled else gapped)
    season, rest = sensed_anomalies(
        found.season,
        t,
        series,
        sds,
        lambda season, sd: learn_rest(anomalies_of(data, season, calendar), sensor_noise=sd),
    )
    rest = restated(rest, season, t, data.gapped or series)
    # The season itself predicts the next value, however little the anomalies do.
    said = tuple(one for one in rest.findings if not find([one], little_predictable))
    log, rest = replace(log, scales=season.scales), replace(rest, findings=said)
    why = say.scale_for_season() if "auto" in scales else fixed_by_user()
    choices = {
        "season": found.choice,
        **rest.choices,
        "sensor_noise": sensor_choice(rest.sensing, sensor_sd(rest, season, t)),
        "scale": scale_choice(log, series.names, why),
    }
    data = on_scales(data, series, log, rest.lags)
    again = Fallback(partial(fallback.learn, season=found.choice.value), scales)
    return SeasonalModel(rest, season, calendar, data, choices, again)
