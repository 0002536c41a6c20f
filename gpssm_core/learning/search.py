"""The choice among whole models: by the evidence, unless forecasts over several steps disagree."""

from dataclasses import dataclass, replace

import numpy as np

from gpssm_core.data.result import Series
from gpssm_core.data.transitions import MAX_LAGS
from gpssm_core.estimation.estimator import SEARCH_ROWS
from gpssm_core.estimation.pairs import too_few
from gpssm_core.estimation.regression import DECISIVE
from gpssm_core.gp.low_rank import spread
from gpssm_core.learning.candidates import Candidate, Family, Task
from gpssm_core.learning.log import Log
from gpssm_core.learning.scaling import possible_scales, promising_scales
from gpssm_core.learning.settings import Settings
from gpssm_core.learning.trends import RULING_SHARE, growth, trend
from gpssm_core.progress import checkpoint, portion

# Lags are tried while each lagged state has so many rows, and this share of the pairs is left.
MOST_STATES, ROWS_PER_STATE, KEPT_SHARE = 48, 5, 0.7
# In nats, and nats per row: scales that trail by more than both together are not pursued.
TRAILING, TRAILING_PER_ROW = 15.0, 0.03
# Losses are relative errors of forecasts. Less than NEGLIGIBLE is a tie. One nat of evidence per
# row counts as PER_NAT, and a long run's Kolmogorov distance from the log as PER_DISTANCE, as far
# as it exceeds ALIKE.
NEGLIGIBLE, PER_NAT, PER_DISTANCE, ALIKE = 0.004, 0.2, 0.5, 0.04
# A share of unlikely values, such as negative flows, counts this many times over.
PER_STRAY = 3.0
# Over √rows: the loss that a richer model gains by chance, as its form was chosen on the same rows.
FLATTERY = 0.4
# The further gain that it takes to overrule decisive evidence.
OVERRULING = 0.015
# Neighbouring forecasts err alike, so their standard error comes from this many blocks.
BLOCKS = 12


@dataclass(frozen=True, eq=False)
class Outcome:
    """`trends` has each trending column's change per row, and `growth` the log's factor, or 0."""

    chosen: Candidate
    # The chosen one as it was compared, and all that it was compared with.
    entrant: Candidate
    field: tuple[Candidate, ...]
    favourite: Candidate
    # The first fit on each set of scales.
    pilots: tuple[Candidate, ...]
    short: bool
    trends: dict[int, float]
    growth: float
    # Of each column's variance, on a trend.
    trend_shares: list[float]


def search(series: Series, settings: Settings) -> Outcome:
    values, stretch, n = series.values.copy(), series.stretch, len(series.names)
    columns = zip(values.T, settings.scales, series.names, strict=True)
    options = [possible_scales(x, stretch, given, name) for x, given, name in columns]
    for x, (scale, *_) in zip(values.T, options, strict=True):
        if scale.name == "angle":
            x[:] = scale.to_model(x)
    log = Log(values, stretch, tuple(each[0] for each in options))
    short = too_few(len(log.rows(settings.lags or 1)), n)
    if short:
        settings, options = _simplest(settings), [each[:1] for each in options]
    lags, running = settings.lags or _most_lags(log), np.median(log.age) > 1
    rows = log.rows(lags)[spread(len(log.rows(lags)), SEARCH_ROWS)]
    logs = [replace(log, scales=scales) for scales in promising_scales(log, options, rows, lags)]
    clock = series.time * np.sign(np.median(np.diff(series.time)))  # An age runs backwards.
    shares = [
        max(trend(each, clock, i) for each in logs) if running and i not in log.turns else 0.0
        for i in range(n)
    ]
    changes = (values[log.rows(1)] - values[log.rows(1) - 1]).mean(axis=0)
    trends = {i: float(changes[i]) for i in range(n) if shares[i] >= RULING_SHARE}
    factor = 0.0 if trends or log.turns else growth(logs[0])
    task = Task(settings, lags, rows, tuple(trends), bool(factor), bool(running), bool(log.turns))
    families, field = _field(task, logs)
    with portion(9, 10):
        best = _winner(field) if len(field) > 1 else field[0]
        if shorter := list(families[best.log].shorter(best)):
            field += shorter
            best = _winner(field)
        if not short and _long_run_loss(best) > NEGLIGIBLE:
            field += _unweighted(families, field, best)
            best = _winner(field)
        chosen = families[best.log].on_all_rows(best)
    pilots = tuple(family.pilot for family in families.values())
    return Outcome(
        chosen, best, tuple(field), _favourite(field), pilots, short, trends, factor, shares
    )


def _simplest(settings: Settings) -> Settings:
    kernel = settings.kernel if settings.bends else "linear"
    noise = "gaussian" if settings.noise == "auto" else settings.noise
    return replace(settings, lags=settings.lags or 1, kernel=kernel, noise=noise)


def _most_lags(log: Log) -> int:
    pairs = len(log.rows(1))
    most = max(min(MAX_LAGS, MOST_STATES // log.width, pairs // (ROWS_PER_STATE * log.width)), 1)
    return next(lags for lags in range(most, 0, -1) if len(log.rows(lags)) >= KEPT_SHARE * pairs)


def _field(task: Task, logs: list[Log]) -> tuple[dict[Log, Family], list[Candidate]]:
    families: dict[Log, Family] = {}
    field: list[Candidate] = []
    for done, log in enumerate(logs):
        with portion(done, 3 * len(logs)):
            checkpoint("Choosing the scale")
            families[log] = Family(task, log)
        if families[log].pilot.noise_free:
            break
    least = max(family.pilot.evidence for family in families.values())
    least -= TRAILING + TRAILING_PER_ROW * len(task.rows)
    pursued = [family for family in families.values() if family.pilot.evidence >= least]
    for done, family in enumerate(pursued):
        with portion(2 * len(pursued) + 3 * done, 6 * len(pursued)):
            checkpoint("Choosing the lags")
            field += family.candidates()
    return families, field


def _unweighted(
    families: dict[Log, Family], field: list[Candidate], best: Candidate
) -> list[Candidate]:
    """Least-squares versions of those that could still beat `best` by a better long run."""
    uneven = [one for one in field if not one.estimate.noise.form.even]
    hopeful = sorted(uneven, key=forecast_loss)[:3] + [best] * (best in uneven)
    found = [families[one.log].unweighted(one) for one in dict.fromkeys(hopeful)]
    return list(filter(None, found))


def _favourite(field: list[Candidate]) -> Candidate:
    return max((one for one in field if not one.unweighted), key=lambda one: one.evidence)


def _winner(field: list[Candidate]) -> Candidate:
    """The favourite of the evidence, or the rival that beats it by the most beyond doubt."""
    if exact := [one for one in field if one.noise_free]:
        return min(exact, key=lambda one: (one.lags, -one.evidence))
    favourite = _favourite(field)
    if favourite.task.circular:
        return favourite
    bar = forecast_loss(favourite) + _long_run_loss(favourite)
    best, others = favourite, [one for one in field if one is not favourite]
    losses = {one: forecast_loss(one) + _burden(one, favourite) for one in others}
    for one in sorted(others, key=losses.__getitem__):
        checkpoint("Comparing forecasts")
        # More lags have to pay in forecasts: they could match the log's one sample by luck alone.
        least = _long_run_loss(favourite) if one.lags > favourite.lags else 0.0
        if (
            losses[one] + least < bar
            and (loss := losses[one] + max(_long_run_loss(one), least)) < bar
        ):
            best, bar = one, loss
    return best


def forecast_loss(candidate: Candidate) -> float:
    checkpoint("Comparing forecasts")
    return float(np.log(candidate.errors.mean() + np.finfo(float).tiny))


def _long_run_loss(candidate: Candidate) -> float:
    distance, strays = candidate.misfit
    return PER_DISTANCE * max(distance - ALIKE, 0) + PER_STRAY * strays


def _burden(rival: Candidate, favourite: Candidate) -> float:
    """How much better a rival must forecast. A simpler one may be worse by a standard error."""
    gaps = [part.mean() for part in np.array_split(rival.errors - favourite.errors, BLOCKS)]
    error = np.std(gaps, ddof=1) / BLOCKS**0.5 / (favourite.errors.mean() + np.finfo(float).tiny)
    behind = max(favourite.evidence - rival.evidence, 0)
    fewer = np.subtract([rival.lags, rival.bent], [favourite.lags, favourite.bent])
    if behind < DECISIVE and fewer.max() <= 0 > fewer.min():
        return float(-error / 2)
    rows = len(favourite.task.rows)
    flattery = FLATTERY * (fewer > 0).sum() / rows**0.5
    against = PER_NAT * behind / rows + OVERRULING * min(behind / DECISIVE, 1)
    return float(error + NEGLIGIBLE + against + flattery)
