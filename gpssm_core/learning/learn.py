"""One call from a log to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.calls import public
from gpssm_core.checks import InputError, one_of, whole_number
from gpssm_core.data.result import Transitions
from gpssm_core.data.table import fold
from gpssm_core.data.transitions import MAX_LAGS, MIN_PAIRS, lagged_pairs
from gpssm_core.estimation.noise_choice import departures
from gpssm_core.estimation.pairs import MEANS
from gpssm_core.estimation.parts import parts_of
from gpssm_core.findings import find
from gpssm_core.findings import learning as say
from gpssm_core.kernels import KERNELS
from gpssm_core.learning.assembly import hidden_fields, sensor_choice, simulated_pairs
from gpssm_core.learning.calendar import Calendar
from gpssm_core.learning.choices import Choice, choices_of, findings_of
from gpssm_core.learning.identify import identify
from gpssm_core.learning.log import Log
from gpssm_core.learning.model import CircularModel, LearnedModel
from gpssm_core.learning.off_scale import Fallback
from gpssm_core.learning.plant import LearnedPlant
from gpssm_core.learning.reading import (
    LogSource,
    on_scales,
    read_log,
    rows_in_order,
    standard_pairs,
)
from gpssm_core.learning.recent.choice import recent_choice
from gpssm_core.learning.recent.fitting import fit_recent
from gpssm_core.learning.scaling import SCALE_NAMES
from gpssm_core.learning.search import search
from gpssm_core.learning.seasonal import SeasonalModel
from gpssm_core.learning.seasonal_fit import with_season
from gpssm_core.learning.seasonal_plant import plant_with_season
from gpssm_core.learning.seasons import asked_periods, is_forced
from gpssm_core.learning.sensor_search import SMOOTH_KERNELS, additive, mended, sense, stated_sds
from gpssm_core.learning.settings import Settings
from gpssm_core.learning.undated import may_imitate_a_season, usual_periods
from gpssm_core.model import GPSSM
from gpssm_core.notes import noise_traits, on_predictability
from gpssm_core.training import check_columns

_WITH_INPUTS = ("auto", "linear", "se", "se_ard")


@public
def learn(
    log: LogSource,
    states: Any = None,
    inputs: Any = (),
    *,
    lags: int | str = "auto",
    scale: str | Sequence[str] | Mapping[str, str] = "auto",
    kernel: str = "auto",
    mean: str = "auto",
    noise: str = "auto",
    sensor_noise: Any = "auto",
    season: Any = "auto",
    recent: bool | str = "auto",
    input_lags: int | str = "auto",
    dead_time: Any = "auto",
    lengthscale: ArrayLike | None = None,
    signal_sd: ArrayLike | None = None,
    noise_sd: ArrayLike | None = None,
    sigma_0: ArrayLike | None = None,
    degree: int = 3,
    **reading: Any,
) -> LearnedModel | SeasonalModel | LearnedPlant:
    """The model of a log: a path, bytes, a data frame, an array in order of time, or `Transitions`.

    Whatever is "auto" is chosen from the log. The hyperparameters are those of `GPSSM.fit`, and
    `states` and `reading` are the options of `load_transitions`. `sensor_noise` is the sd of each
    column's sensor, or False to take every reading for the state.

    With `inputs`, the result is a plant: `input_lags` values of each act on it, after `dead_time`
    rows. `season` is "day", "week", "year", a period in rows, or False. `recent` says whether
    most of a forecast's paths start on a second map, which reads a level and cycles from late rows.
    """
    data = read_log(log, states, reading | ({"inputs": inputs} if np.size(inputs) else {}))
    sds = stated_sds(sensor_noise, data.states)
    readings, spikes, series = mended(data, sds)
    for table in lagged_pairs(series.values, series.stretch, 1)[:2]:
        check_columns("the pairs", series.names, table)
    departures(noise)
    if not isinstance(recent, bool | np.bool_) and _is_set(recent):
        raise InputError(f"recent is {recent!r:.40}. Give 'auto', True or False.")
    asked = Settings(
        None if lags == "auto" else _lags(lags, Log(series.values, series.stretch, ())),
        additive(_scales(scale, series.names), sds),
        one_of("kernel", kernel, ["auto", *KERNELS]),
        one_of("mean", mean, MEANS),
        noise,
    )
    if kernel == "linear" and mean == "constant":
        raise InputError("kernel is 'linear', which is a linear mean. Leave out mean='constant'.")
    values = lengthscale, signal_sd, noise_sd, sigma_0
    given = dict(zip(("lengthscale", "signal_sd", "noise_sd", "sigma_0"), values, strict=True))
    by_hand = [name for name, value in given.items() if value is not None]
    if series.input_names:
        _refuse(by_hand + ["kernel"] * (kernel not in _WITH_INPUTS), "inputs")
        fit = partial(identify, data, input_lags=input_lags, dead_time=dead_time, sds=sds)
        return plant_with_season(data, rows_in_order(data), asked, season, fit)
    if input_lags != "auto" or not np.array_equal(dead_time, "auto"):
        raise InputError("input_lags and dead_time are for inputs. Name the input columns.")
    _refuse(by_hand * _is_set(season), "a season")
    fixed: dict[str, Any] = {
        "lags": lags,
        "kernel": kernel,
        "mean": mean,
        "noise": noise,
        "degree": degree,
        "recent": recent,
        "sensor_noise": sensor_noise,
    }
    # Hyperparameters that are set by hand belong to the chosen scale, so they are not kept.
    fallback = Fallback(partial(learn, season=False, **fixed), asked.scales)
    calendar = Calendar.of(data, series)
    seasonal = partial(with_season, data, series, calendar, fallback=fallback, sds=sds)
    periods = {} if by_hand else asked_periods(season, calendar, len(series.time))
    if with_cycle := seasonal(periods, is_forced(season)):
        return with_cycle
    outcome = search(series, asked)
    chosen, estimate = outcome.chosen, outcome.chosen.estimate
    data = on_scales(data, series, chosen.log, chosen.lags)
    if spikes[-1].any():  # A forecast still counts its steps from that row.
        sound = np.where(spikes, np.nan, readings.values)
        data = replace(data, gapped=replace(readings, values=sound))
    pairs = standard_pairs(data, chosen.log)
    choices = choices_of(outcome, asked, series.names, noise_traits(pairs, estimate.noise))
    found = tuple(findings_of(outcome, series))
    free = kernel != "polynomial" and all(value is None for value in values)
    sensing = sense(readings, spikes, outcome, asked, sds)
    choices["sensor_noise"], found = sensor_choice(sensing), (*found, *sensing.findings)
    map_is_set = not free or (lags, kernel, mean) != ("auto",) * 3
    fit_second = partial(fit_recent, data, chosen.log, sensing.search)
    choices["recent"] = recent_choice(recent, outcome, map_is_set, fit_second)
    common: dict[str, Any] = {"sensing": sensing, "fallback": fallback}
    if sensing.posterior is not None:
        found = tuple(one for one in found if not find([one], say.censored))
        fields = hidden_fields(sensing, data, chosen, choices)
        model = LearnedModel(**fields, findings=found, **common)
        if not (free and kernel in SMOOTH_KERNELS and mean != "constant"):
            return _imitation(model, asked, degree, given)
    elif not free:
        exact, own = _with_given(data, asked, choices["mean"].value, degree, given)
        fields = vars(exact) | {"findings": found + exact.findings}
        return LearnedModel(**_fields(fields), data=data, choices=choices | own, **common)
    else:
        parts = parts_of(pairs, chosen.finished, chosen.task.running and chosen.task.settles)
        found += tuple(on_predictability(pairs, estimate))
        kind = CircularModel if chosen.task.circular else LearnedModel
        model = kind(**parts, findings=found, data=data, choices=choices, **common)
    may_count_rows = not (map_is_set or is_forced(season) or calendar.seconds)
    if may_count_rows and may_imitate_a_season(outcome, sensing, sds):
        cycles, t = model.recent_model or fit_second(), calendar.rows(series.time)
        if with_cycle := seasonal(usual_periods(cycles, calendar, t), False):
            with_cycle.unseasoned = model
            return with_cycle
    return model


def _imitation(
    hidden: LearnedModel, asked: Settings, degree: int, given: dict[str, Any]
) -> LearnedModel:
    """A hidden state's map cannot have the form that is asked for, so that form imitates it."""
    mean = hidden.choices["mean"].value
    model, own = _with_given(simulated_pairs(hidden), asked, mean, degree, given)
    return replace(
        hidden,
        **_fields(vars(model) | {"findings": hidden.findings + model.findings}),
        choices={**hidden.choices, **own},
        sensing=replace(hidden.sensing, imitated=True),
    )


def _is_set(value: Any) -> bool:
    return value is not False and not (isinstance(value, str) and value == "auto")


def _refuse(names: list[str], beside: str) -> None:
    if names:
        raise InputError(
            f"{names[0]} cannot be set like that together with {beside}. Leave it out."
        )


def _with_given(
    data: Transitions, asked: Settings, mean: str, degree: int, given: dict[str, Any]
) -> tuple[GPSSM, dict[str, Choice]]:
    """The exact GP with these hyperparameters, on the chosen lags and scales."""
    kernel, n = "se" if asked.kernel == "auto" else asked.kernel, len(data.states)
    mean = "constant" if kernel in ("linear", "polynomial") else mean
    given = {
        name: np.tile(value, data.lags) if np.shape(value) == (n,) else value
        for name, value in given.items()
    }
    model = GPSSM.fit(
        data.X,
        data.Y,
        kernel,
        mean=mean,
        noise=asked.noise,
        degree=degree,
        space=data.space,
        **given,
    )
    own = {"kernel": Choice("kernel", kernel, KERNELS[kernel].label, say.fixed_by_user())}
    if given["noise_sd"] is not None:
        own["noise"] = Choice("noise", "gaussian", "Gaussian noise", say.fixed_by_user())
    return model, own


def _fields(values: dict[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in GPSSM.__dataclass_fields__}


def _lags(lags: object, log: Log) -> int:
    count = whole_number("lags", lags, 1, MAX_LAGS)
    if len(log.rows(count)) < MIN_PAIRS:
        raise InputError(
            f"lags is {count}, which leaves {len(log.rows(count))} pair(s), and a model needs at "
            f"least {MIN_PAIRS}. Give fewer lags, or a longer log with no breaks."
        )
    return count


def _scales(
    scale: str | Sequence[str] | Mapping[str, str], names: Sequence[str]
) -> tuple[str, ...]:
    if isinstance(scale, Mapping):
        given = {fold(name): kind for name, kind in scale.items()}
        if stray := [name for name in scale if fold(name) not in map(fold, names)]:
            raise InputError(f"scale names {stray[0]!r}, which is not a state. Remove it.")
        scale = [given.get(fold(name), "auto") for name in names]
    kinds = (
        list(scale) if np.iterable(scale) and not isinstance(scale, str) else [scale] * len(names)
    )
    if len(kinds) != len(names):
        raise InputError(
            f"scale has {len(kinds)} entries for {len(names)} state(s). Give one, or one for each."
        )
    return tuple(one_of("scale", kind, ["auto", *SCALE_NAMES]) for kind in kinds)
