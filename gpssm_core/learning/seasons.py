"""Whether a log has a cycle, and its level and spread over that cycle.

Harmonics of a period must add evidence to an autoregression with a trend, so that a system's own
swings or slow wander do not pass for a season.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.checks import InputError
from gpssm_core.diagnostics.memory import rows_per_sample
from gpssm_core.dynamics.scales import Scale
from gpssm_core.dynamics.season import Season, waves
from gpssm_core.estimation.regression import DECISIVE, LEAST_VARIANCE, STRONG
from gpssm_core.findings import seasons as say
from gpssm_core.findings.learning import fixed_by_user
from gpssm_core.gp.low_rank import spread
from gpssm_core.identification.orders import straight_evidence
from gpssm_core.learning.calendar import CYCLES, Calendar
from gpssm_core.learning.choices import Choice
from gpssm_core.learning.log import Log

# A cycle that is looked for has at least so many rows, and the log holds it so many times.
_LEAST_ROWS, _LEAST_CYCLES = 4, 1.9
_MOST_HARMONICS, _LAGS, _MOST_ROWS = 12, 3, 50_000
# A cycle with less than this share of a state's variance changes no answer.
_NEGLIGIBLE = 0.02
# Days, weeks and years all come round together in so many years.
_SOLAR_CYCLE = 28
_SCORING_STEPS, _SCREENING_ROUNDS = 8, 4
_WORDS = {"day": "daily", "week": "weekly", "year": "yearly"}


@dataclass(frozen=True, eq=False)
class FoundSeason:
    """`cycles` are names of CYCLES, or one period in rows. `share` is of the variance."""

    season: Season
    cycles: tuple[str | float, ...]
    nats: float
    share: float
    forced: bool

    @property
    def choice(self) -> Choice:
        pairs = zip(self.cycles, self.season.periods, strict=True)
        words = [_WORDS.get(str(name)) or f"{round(period, 2):g}-row" for name, period in pairs]
        reason = fixed_by_user() if self.forced else say.cycle_found(self.share, self.nats)
        value = self.cycles[0] if len(words) == 1 else self.cycles
        return Choice("season", value, f"a {' and '.join(words)} cycle", reason)


def is_forced(given: Any) -> bool:
    return not (isinstance(given, str) and given == "auto")


def asked_periods(given: Any, calendar: Calendar, rows: int) -> dict[Any, float]:
    """By name or number. A number is in rows, unless it is too small to be: then it is a time."""
    if given is False:
        return {}
    if not is_forced(given):
        known = calendar.periods.items()
        return {name: p for name, p in known if _LEAST_ROWS <= p <= rows / _LEAST_CYCLES}
    periods: dict[Any, float] = {}
    for each in given if isinstance(given, list | tuple) else [given]:
        if isinstance(each, Real) and not isinstance(each, bool) and 0 < float(each) < np.inf:
            number = float(each)
            periods[number] = number if number >= 2 else round(number / abs(calendar.step), 6)
        elif isinstance(each, str) and each in calendar.periods:
            periods[each] = calendar.periods[each]
        else:
            names = f"{', '.join(CYCLES)}, or " if calendar.periods else ""
            raise InputError(
                f"season is {given!r:.40}. Give 'auto', False, {names}a period in rows."
            )
    for name, period in periods.items():
        if not 2 <= period <= rows:
            raise InputError(
                f"season is {name!r}, which is {period:g} rows. Give a period from 2 rows to the "
                f"log's length of {rows:,}."
            )
    return dict(sorted(periods.items(), key=lambda item: item[1]))


def find_season(
    log: Log,
    options: list[list[Scale]],
    t: Array,
    periods: dict[Any, float],
    forced: bool,
    inputs: Array | None = None,
) -> FoundSeason | None:
    """On the scales, among each column's `options`, on which the seasonal model fits best.

    A cycle must add to what the `inputs` explain.
    """
    rows = _rows(log)
    driven = None if inputs is None else (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    evidence = partial(_evidence, t=t, rows=rows, inputs=driven)
    tried = [_harmonics(period, len(rows)) for period in periods.values()]
    every = np.unique(np.concatenate([each[:2] for each in tried]))

    def fit(i: int, scale: Scale) -> float:
        one = Log(log.values[:, [i]], log.stretch, (scale,), rounds=_SCREENING_ROUNDS)
        return evidence(one, every)[0] - one.log_stretch[rows].sum()

    scales = tuple(max(each, key=lambda s: fit(i, s)) for i, each in enumerate(options))
    log, kept, frequencies = replace(log, scales=scales), {}, np.empty(0)
    start = best = evidence(log, frequencies)
    for (name, period), harmonics in zip(periods.items(), tried, strict=True):
        new = harmonics[~np.isclose(harmonics[:, None], frequencies).any(axis=1)]
        sets = [np.r_[frequencies, new[:count]] for count in range(1, len(new) + 1)]
        scores = [evidence(log, each) for each in sets]
        top = max(range(len(sets)), key=lambda k: scores[k].sum(), default=None)
        if top is not None and (forced or (scores[top] - best).max() > DECISIVE):
            kept[name], frequencies, best = period, sets[top], scores[top]
    if not kept:
        return None
    season = fit_season(log, t, tuple(kept.values()), frequencies)
    share = float((season.at(t)[0].var(axis=0) / log.modelled.var(axis=0)).max())
    found = FoundSeason(season, tuple(kept), float((best - start).max()), min(share, 1.0), forced)
    return found if forced or inputs is not None or share > _NEGLIGIBLE else None


def cycle_evidence(log: Log, t: Array, period: float, inputs: Array | None = None) -> float:
    """In nats over no cycle, for the best number of harmonics of one period."""
    rows = _rows(log)
    every = _harmonics(period, len(rows))
    none, *some = (_evidence(log, every[:k], t, rows, inputs).sum() for k in range(len(every) + 1))
    return max(some) - none


def _rows(log: Log) -> Indices:
    rows = log.rows(_LAGS if len(log.rows(_LAGS)) > len(log.age) / 2 else 0)
    return rows[spread(len(rows), _MOST_ROWS)]


def _harmonics(period: float, rows: int) -> Array:
    return np.arange(1, max(min(int(period / 2), _MOST_HARMONICS, rows // 8), 1) + 1) / period


def _evidence(log: Log, frequencies: Array, t: Array, rows: Indices, inputs: Array | None) -> Array:
    """For each column. A higher harmonic is expected to be smaller."""
    sizes = np.repeat(frequencies.min(initial=1) / frequencies, 2).clip(1 / _MOST_HARMONICS)
    shared = np.column_stack([waves(t[rows], frequencies) * sizes, t[rows] / t.std()])
    lags, found = min(_LAGS, int(log.age[rows].min())), []
    if inputs is not None:
        shared = np.hstack([shared, *(inputs[rows - lag] for lag in range(lags + 1))])
    for z in log.standard.T:
        table = np.column_stack([shared, *(z[rows - lag] for lag in range(lags, -1, -1))])
        table -= table.mean(axis=0)
        found.append(straight_evidence(table.T @ table, len(rows)))
    return np.array(found)


def fit_season(log: Log, t: Array, periods: tuple[float, ...], frequencies: Array) -> Season:
    """The level by least squares beside a trend, and the spread where the evidence calls for it."""
    basis, weights = waves(t, frequencies), wave_weights(log.modelled, t, frequencies)
    misses = log.modelled - _with_trend(t, frequencies) @ weights
    # The spread divides all that the cycle leaves, so it must hold for a trend's share too.
    left = log.modelled - basis @ weights[:-2] - weights[-2]
    on_spread = np.zeros((basis.shape[1], log.width))
    for i, period in product(range(log.width), periods):
        own = np.repeat(np.isclose(frequencies * period, 1), 2)
        on_spread[own, i] = _spread(basis[:, own], left[:, i] / np.exp(basis @ on_spread[:, i]))
    together = np.allclose(
        periods[-1] / np.array(periods), np.rint(periods[-1] / np.array(periods))
    )
    span = periods[-1] * (1 if together else _SOLAR_CYCLE)
    mean, on_level = weights[-2].astype(float), weights[:-2].astype(float)
    level_sd = np.column_stack([_weight_sd(e, log, frequencies) for e in misses.T]).repeat(
        2, axis=0
    )
    return Season(periods, span, frequencies, log.scales, mean, on_level, on_spread, level_sd)


def _with_trend(t: Array, frequencies: Array) -> Array:
    return np.column_stack([waves(t, frequencies), np.ones(len(t)), (t - t.mean()) / t.std()])


def wave_weights(values: Array, t: Array, frequencies: Array) -> Array:
    """Each column's on the waves, and then on a constant and a trend."""
    table = _with_trend(t, frequencies)
    return np.linalg.lstsq(table, values, rcond=LEAST_VARIANCE**0.5)[0].astype(float)


def _weight_sd(misses: Array, log: Log, frequencies: Array) -> Array:
    """A wave's weight has the variance 2 S(ω) / rows. The misses' spectrum S is an AR model's."""
    rows = np.flatnonzero(log.age)
    before = misses[rows[:, None] - np.minimum(1 + np.arange(_LAGS), log.age[rows, None])]
    slopes = np.linalg.lstsq(before, misses[rows])[0]
    turns = np.exp(-2j * np.pi * np.outer(frequencies, 1 + np.arange(_LAGS)))
    spectrum = np.mean((misses[rows] - before @ slopes) ** 2) / np.abs(1 - turns @ slopes) ** 2
    return np.sqrt(2 * spectrum / len(misses))


def _spread(basis: Array, misses: Array) -> Array:
    """The weights of log sd on these waves, by Fisher's scoring; zero unless they pass BIC."""
    squares = misses**2 / ((misses**2).mean() + np.finfo(float).tiny)
    table = np.column_stack([basis, np.ones(len(squares))])
    weights = np.zeros(table.shape[1])
    for _ in range(_SCORING_STEPS):
        weights += np.linalg.lstsq(table, squares / np.exp(table @ weights) - 1)[0].clip(-1, 1)
    ratios = squares / np.exp(table @ weights)
    # Slow memory and heavy tails both make the squares worth fewer Gaussian rows.
    count = len(squares) / rows_per_sample(ratios) / max(ratios.var() / 2, 1)
    gain = count * (1 - (table @ weights + ratios).mean()) / 2
    return weights[:-1] / 2 * (gain > STRONG + np.log1p(count) * basis.shape[1] / 4)
