"""Whether a log is learned with its state hidden: as the user says, or on evidence."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array, Mask
from gpssm_core.checks import InputError, finite_array
from gpssm_core.data.gaps import whole_only
from gpssm_core.data.result import Series, Transitions
from gpssm_core.dynamics.scales import SCALES, AngleScale, Scale
from gpssm_core.estimation.regression import DECISIVE, STRONG
from gpssm_core.findings import sensor as say
from gpssm_core.findings.learning import fixed_by_user
from gpssm_core.learning.censoring import PILE_SHARE
from gpssm_core.learning.hidden.evidence import score
from gpssm_core.learning.hidden.fitting import Fit
from gpssm_core.learning.hidden.laws import coarse_steps
from gpssm_core.learning.hidden.posterior import Posterior
from gpssm_core.learning.hidden.readings import Readings
from gpssm_core.learning.hidden.search import MARGIN, Search
from gpssm_core.learning.hidden.spikes import find_spikes
from gpssm_core.learning.late_spikes import with_last_rows
from gpssm_core.learning.log import Log
from gpssm_core.learning.reading import rows_in_order
from gpssm_core.learning.scaling import possible_scales
from gpssm_core.learning.search import Outcome, long_run_loss
from gpssm_core.learning.sensing import Sensing
from gpssm_core.learning.settings import Settings
from gpssm_core.learning.trends import returns

# The kernels that a hidden state's map can have, and the most values that it has with its lags.
SMOOTH_KERNELS, MOST_VALUES = ("auto", "linear", "se", "se_ard"), 24
# The fewest pairs for each column that can tell two noises apart.
LEAST_PAIRS = 60
# A sensor whose variance is within so many times that of its rounding is taken only to round.
ROUNDING = 1.3
# With fewer than this share of its pairs whole, a log is fitted across its gaps. With fewer than
# the second, it is too broken for the quick test of a sensor.
BRIDGED_BELOW, BROKEN_BELOW = 0.75, 0.5
# A Kolmogorov distance by which one model's long runs are clearly further from the log.
FURTHER = 0.05
# In nats a row: a scale on which a straight map trails by more is not worth a full fit.
FAR_BEHIND = 0.2


def stated_sds(sensor_noise: Any, names: tuple[str, ...]) -> Array | None:
    """One sd per column, NaN where it is to be learned. None for False."""
    if sensor_noise is False:
        return None
    if isinstance(sensor_noise, str | bool | None):
        if sensor_noise != "auto":
            raise InputError(
                f"sensor_noise is {sensor_noise!r}. Give 'auto', False, or the sensor's sd."
            )
        return np.full(len(names), np.nan)
    given: ArrayLike = sensor_noise
    if hasattr(sensor_noise, "keys"):
        if stray := [name for name in sensor_noise.keys() if name not in names]:  # noqa: SIM118
            raise InputError(f"sensor_noise names {stray[0]!r}, which is not a state. Remove it.")
        given = [sensor_noise.get(name, 0.0) for name in names]
    sds = finite_array("sensor_noise", given)
    if sds.shape not in {(), (1,), (len(names),)} or (sds < 0).any():
        raise InputError(
            f"sensor_noise is {sds.tolist()}. Give one sd of zero or more, or one for each of "
            f"{len(names)} state(s)."
        )
    unnamed = [hasattr(sensor_noise, "keys") and name not in sensor_noise for name in names]
    return np.where(unnamed, np.nan, sds)


def additive(scales: tuple[str, ...], sds: Array | None) -> tuple[str, ...]:
    """A data sheet's sd is in the column's own unit, so it settles a scale that was left open."""
    stated = np.zeros(len(scales)) if sds is None else sds
    pairs = zip(scales, stated, strict=True)
    return tuple("linear" if scale == "auto" and sd > 0 else scale for scale, sd in pairs)


def mended(data: Transitions, sds: Array | None) -> tuple[Series, Mask, Series]:
    """Every reading; which of them are spikes; and the whole rows without those."""
    series = rows_in_order(data)
    readings = data.gapped or series
    if sds is None:
        return readings, np.zeros(readings.values.shape, bool), series
    values = _unwrapped(readings, series)
    spikes = with_last_rows(values, find_spikes(Readings.of_runs(values, readings.stretch)))
    if spikes.any():
        series = whole_only(replace(readings, values=np.where(spikes, np.nan, readings.values)))
    return readings, spikes, series


def _unwrapped(readings: Series, whole: Series) -> Array:
    """So that an angle's short visit across its seam is no spike."""
    values = readings.values.copy()
    for x, own, name in zip(values.T, whole.values.T, whole.names, strict=True):
        if isinstance(scale := possible_scales(own, whole.stretch, "auto", name)[0], AngleScale):
            x[~np.isnan(x)] = np.unwrap(x[~np.isnan(x)], period=scale.period)
    return values


def sense(
    series: Series, spikes: Mask, outcome: Outcome, asked: Settings, sds: Array | None
) -> Sensing:
    """After the search that takes the readings for the state."""
    log, task = outcome.chosen.log, outcome.chosen.task
    readings = _standardised(series, spikes, log)
    kernel = asked.kernel if asked.kernel in SMOOTH_KERNELS else "auto"
    kernel = "linear" if task.drifting and not asked.bends else kernel
    search = Search(readings, asked.lags, kernel, asked.noise, task.drifting, task.settles)
    plain = Sensing(series, spikes, log, search, fixed_by_user())
    if sds is None:
        return plain
    why = _obstacle(outcome, readings, asked, stated := bool((sds > 0).any()))
    if stated and why:
        raise InputError(f"sensor_noise is given, but {say.OBSTACLES[why]}. Leave it out.")
    if why:
        return replace(plain, reason=say.sensor_untested(why)) if np.isnan(sds).any() else plain
    # To a hidden state, rounding is part of the sensor's noise.
    bare = _rescaled(plain, tuple(scale.uncensored for scale in log.scales))
    if stated:
        return with_stated(bare, sds)
    try:
        found = _on_evidence(bare, outcome, sds)
        if log.censored and not _more_than_rounding(found):
            return replace(plain, reason=say.no_more_than_rounding())
        if not found.sd.any():
            return found
        best = _on_best_scales(found, asked.scales)
    except np.linalg.LinAlgError:
        return replace(plain, reason=say.hidden_fit_failed(), failed=True)
    likely = (one for one in dict.fromkeys([best, found]) if not _settles_worse(one, outcome))
    return next(likely, replace(plain, reason=say.lags_settle_closer()))


def _settles_worse(found: Sensing, outcome: Outcome) -> bool:
    """The evidence is of one step ahead, so long runs must meet the log as any candidate's do."""
    assert found.posterior is not None
    log, clean = found.log, outcome.entrant
    if not all(returns(log, i) for i in range(log.width)):
        return False
    sds = found.sd / log.size
    hidden = replace(clean, log=log, estimate=found.posterior.estimate, sensor_sd=sds)
    return long_run_loss(hidden) > long_run_loss(clean) + FURTHER


def _rescaled(plain: Sensing, scales: tuple[Scale, ...]) -> Sensing:
    if scales == plain.log.scales:
        return plain
    log = replace(plain.log, scales=scales)
    search = replace(plain.search, readings=_standardised(plain.series, plain.spikes, log))
    return replace(plain, log=log, search=search, posterior=None)


def _more_than_rounding(found: Sensing) -> bool:
    """Whether some sensor's variance is clearly above the step² / 12 that rounding adds."""
    if found.posterior is None:
        return False
    fit = found.posterior.fit
    return bool(
        (fit.account.sensor > ROUNDING * coarse_steps(fit) ** 2 / 12)[fit.account.noisy].any()
    )


def _obstacle(outcome: Outcome, readings: Readings, asked: Settings, stated: bool) -> str | None:
    """What rules out a hidden state, as a key of OBSTACLES. A stated sd needs no evidence."""
    log = outcome.chosen.log
    found = {
        "angle": outcome.chosen.task.circular,
        "pairs": np.median(readings.age) <= 1,
        "lags": (asked.lags or 1) * readings.width > MOST_VALUES,
        "piled": not stated and any(map(is_piled, log.scales, log.values.T)),
        "rows": not stated and (readings.age > 0).sum() < LEAST_PAIRS * readings.width,
        "exact": not stated and outcome.chosen.noise_free,
    }
    return next((why for why, holds in found.items() if holds), None)


def is_piled(scale: Scale, x: Array) -> bool:
    """Whether many values stop at a bound, where no Gaussian sensor could have put them."""
    shares = (np.mean(x == end) for end in (scale.lowest, scale.highest))
    return scale is not scale.uncensored and bool(max(shares) >= PILE_SHARE)


def _standardised(series: Series, spikes: Mask, log: Log) -> Readings:
    with np.errstate(all="ignore"):
        pairs = zip(log.scales, np.where(spikes, np.nan, series.values).T, strict=True)
        values = (np.column_stack([s.to_model(x) for s, x in pairs]) - log.offset) / log.size
    return Readings.of_runs(np.where(np.isfinite(values), values, np.nan), series.stretch)


def _on_best_scales(found: Sensing, asked: tuple[str, ...]) -> Sensing:
    """Sensor noise misleads the choice of scale, so the linear one gets a second chance."""
    pairs = zip(asked, found.log.scales, strict=True)
    scales = tuple(SCALES["linear"] if a == "auto" and s.name != "angle" else s for a, s in pairs)
    if (other := _rescaled(found, scales)) is found:
        return found
    assert found.posterior is not None
    unknown, lags = np.full(len(scales), np.nan), found.posterior.fit.account.lags
    own, linear = (_log_score(x.search.first(lags, unknown, False), x.log) for x in (found, other))
    if linear < own - FAR_BEHIND * len(found.search.readings):
        return found
    fit = other.search.best_order(unknown).fit.settled()
    if _log_score(fit, other.log) < _log_score(found.posterior.fit, found.log) - STRONG:
        return found
    rival = adopted(other, fit)
    return rival if rival.posterior else found


def _log_score(fit: Fit, log: Log) -> float:
    """Of the filter's forecasts, as a density in the data's units."""
    known, readings = fit.filtered, fit.readings
    losses = np.log(known.variance) + (readings.filled - known.expected) ** 2 / known.variance
    stretch = log.log_stretch.mean() / log.width
    return float(-(losses / 2 + stretch)[readings.seen].sum())


def with_stated(plain: Sensing, sds: Array) -> Sensing:
    for i in np.flatnonzero(sds >= plain.log.size):
        raise InputError(
            f"sensor_noise is {sds[i]:g} for {plain.series.names[i]}, whose readings have an sd of "
            f"only {plain.log.size[i]:.3g} on their scale. Give a smaller one, or 'auto'."
        )
    try:
        found = adopted(plain, plain.search.best_order((sds / plain.log.size) ** 2).fit)
    except np.linalg.LinAlgError:
        found = plain
    if found.posterior is None:
        raise unconverged(sds)
    return found


def unconverged(sds: Array) -> InputError:
    return InputError(
        f"With sensor_noise {sds.tolist()}, the fit of the hidden state did not converge. "
        "Check the figure and its unit, or give 'auto'."
    )


def _on_evidence(plain: Sensing, outcome: Outcome, sds: Array) -> Sensing:
    search, clean, readings = plain.search, outcome.chosen, plain.search.readings
    whole = (readings.whole_age > 0).sum() / (readings.age > 0).sum()
    found, broken = None, whole < BROKEN_BELOW
    if np.isnan(sds).any():
        found = search.across_gaps() if broken else search.with_sensor(clean.estimate.maps)
        plain = replace(plain, reason=say.lags_do_as_well() if found else say.no_sensor_echo())
    if found and found.lead > MARGIN:
        sensed = adopted(replace(plain, reason=say.sensor_evidence(found.lead)), found.fit)
        if sensed.posterior is None:
            return replace(sensed, reason=say.hidden_fit_failed())
        # Making a map sound can cost it its lead, as on a cycle that hardly fades.
        rows = np.flatnonzero(readings.age > search.orders[-1])
        cost = score(found.fit, rows) - score(sensed.posterior.fit, rows)
        if broken or found.lead - cost > -DECISIVE:
            return sensed
        return replace(plain, reason=say.lags_do_as_well())
    bridged = plain
    if broken or (whole < BRIDGED_BELOW and clean.lags <= search.orders[-1]):
        # If this does not converge, the whole pairs still give a right answer.
        bridged = replace(adopted(plain, search.best_order(np.zeros(len(sds))).fit), failed=False)
    lags = bridged.posterior.fit.account.lags if bridged.posterior else clean.lags
    if found and found.lead > -MARGIN and found.fit.account.lags <= lags:
        return replace(bridged, rival=adopted(plain, found.fit).posterior)
    return bridged


def adopted(plain: Sensing, fit: Fit) -> Sensing:
    posterior = Posterior(*plain.search.finished(fit))
    if not (posterior.fit.converged and posterior.doubt.converged):
        return replace(plain, failed=True)
    return replace(plain, posterior=posterior)
