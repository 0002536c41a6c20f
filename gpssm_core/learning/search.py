"""The choice among whole models: one loss for forecasts, long runs, evidence and size."""

from dataclasses import dataclass, replace

import numpy as np

from gpssm_core.data.result import Series
from gpssm_core.data.transitions import MAX_LAGS
from gpssm_core.diagnostics.memory import rows_per_sample
from gpssm_core.dynamics.scales import Scale
from gpssm_core.estimation.estimator import SEARCH_ROWS
from gpssm_core.estimation.pairs import too_few
from gpssm_core.estimation.regression import DECISIVE
from gpssm_core.gp.low_rank import spread
from gpssm_core.learning.candidates import Candidate, Family, Task
from gpssm_core.learning.censoring import unrounded
from gpssm_core.learning.log import Log
from gpssm_core.learning.rounding import jolted_by_rounding
from gpssm_core.learning.scaling import ceiling_price, possible_scales, promising_scales
from gpssm_core.learning.settings import Settings
from gpssm_core.learning.trends import RULING_SHARE, growth, speeds_up, trend
from gpssm_core.progress import checkpoint, portion
from gpssm_core.tolerances import TINY

# Lags are tried while each lagged state has so many rows, and this share of the pairs is left.
MOST_STATES, ROWS_PER_STATE, KEPT_SHARE = 48, 5, 0.7
# In nats, and nats per row: scales that trail by more than both together are not pursued.
TRAILING, TRAILING_PER_ROW = 15.0, 0.03
# Losses are relative errors of forecasts. A nat of evidence per row counts as PER_NAT, and decisive
# evidence as CONVINCING more, since a long log can show what forecasts barely feel.
PER_NAT, CONVINCING = 0.2, 0.01
# Over √rows: about what lags and a bend gain by luck, as they were chosen on the same rows.
LUCK_OF_LAGS, LUCK_OF_BEND = 0.2, 0.6
# A long run's Kolmogorov distance from the log counts as far as it exceeds what chance often gives:
# the mean of Kolmogorov's law over the root of the log's independent samples, kept within ALIKE.
CHANCE, ALIKE = 0.87, (0.07, 0.12)
# Its share of unlikely values, such as negative flows, counts several times over.
PER_STRAY = 3.0
# Noise that is too loud or too quiet counts as the distance between Gaussians of such sds would.
PER_LOUDNESS = 0.24


@dataclass(frozen=True, eq=False)
class Outcome:
    """`trends` has each trending column's change per row, and `growth` the log's factor, or 0."""

    chosen: Candidate
    # The chosen one as it was compared, and all that it was compared with.
    entrant: Candidate
    field: tuple[Candidate, ...]
    # The first fit on each set of scales.
    pilots: tuple[Candidate, ...]
    short: bool
    trends: dict[int, float]
    growth: float
    # Of each column's variance, on a trend.
    trend_shares: list[float]


def search(series: Series, settings: Settings) -> Outcome:
    columns = zip(series.values.T, settings.scales, series.names, strict=True)
    options = [possible_scales(x, series.stretch, given, name) for x, given, name in columns]
    outcome = _search(series, settings, options)
    jolted = jolted_by_rounding(outcome.chosen)
    if not jolted.any():
        return outcome
    pairs = zip(options, jolted, strict=True)
    return _search(series, settings, [[*map(unrounded, each)] if j else each for each, j in pairs])


def _search(series: Series, settings: Settings, options: list[list[Scale]]) -> Outcome:
    values, stretch, n = series.values.copy(), series.stretch, len(series.names)
    for x, (scale, *_) in zip(values.T, options, strict=True):
        if scale.name == "angle":
            x[:] = scale.to_model(x)
    log = Log(values, stretch, tuple(each[0] for each in options))
    short = too_few(len(log.rows(settings.lags or 1)), n)
    if short:
        settings, options = _simplest(settings), [each[:1] for each in options]
    lags, running = settings.lags or most_lags(log), np.median(log.age) > 1
    rows = log.rows(lags)[spread(len(log.rows(lags)), SEARCH_ROWS)]
    logs = [replace(log, scales=scales) for scales in promising_scales(log, options, rows, lags)]
    clock = series.time * np.sign(np.median(np.diff(series.time)))  # An age runs backwards.
    shares = [
        max(trend(each, clock, i) for each in logs) if running and i not in log.turns else 0.0
        for i in range(n)
    ]
    changes = (values[log.rows(1)] - values[log.rows(1) - 1]).mean(axis=0)
    trends = {i: float(changes[i]) for i in range(n) if shares[i] >= RULING_SHARE}
    # Growth by a factor is a trend only on a log scale, which a column may not have.
    steady = any(len(options[i]) > 1 or not speeds_up(log, i) for i in trends)
    if factor := 0.0 if steady or log.turns else growth(logs[0]):
        trends, shares = {}, [0.0] * n
    task = Task(settings, lags, rows, tuple(trends), bool(factor), bool(running), bool(log.turns))
    families, field = _field(task, logs)
    with portion(9, 10):
        best = _winner(field)
        if shorter := list(families[best.log].shorter(best)):
            field += shorter
            best = _winner(field)
        if not short and long_run_loss(best):
            hopeful = _hopeful(field, best)
            field += filter(None, [families[one.log].unweighted(one) for one in hopeful])
            field += _balanced(hopeful, best)
            best = _winner(field)
        chosen = families[best.log].on_all_rows(best)
    pilots = tuple(family.pilot for family in families.values())
    return Outcome(chosen, best, tuple(field), pilots, short, trends, factor, shares)


def _simplest(settings: Settings) -> Settings:
    kernel = settings.kernel if settings.bends else "linear"
    noise = "gaussian" if settings.noise == "auto" else settings.noise
    return replace(settings, lags=settings.lags or 1, kernel=kernel, noise=noise)


def most_lags(log: Log) -> int:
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
    prices = {log: ceiling_price(log.scales) for log in families}
    leader = max(families, key=lambda log: families[log].pilot.evidence - prices[log])
    least = families[leader].pilot.evidence - TRAILING - TRAILING_PER_ROW * len(task.rows)
    earned = [family for log, family in families.items() if prices[log] <= prices[leader]]
    pursued = [family for family in earned if family.pilot.evidence >= least]
    for done, family in enumerate(pursued):
        with portion(2 * len(pursued) + 3 * done, 6 * len(pursued)):
            checkpoint("Choosing the lags")
            field += family.candidates()
    return families, field


def _hopeful(field: list[Candidate], best: Candidate) -> list[Candidate]:
    """Those with uneven noise that could still beat `best` by a better long run."""
    uneven = [one for one in field if not one.estimate.noise.form.even]
    hopeful = sorted(uneven, key=lambda one: one.errors.mean())[:3] + [best] * (best in uneven)
    return list(dict.fromkeys(hopeful))


def _balanced(hopeful: list[Candidate], best: Candidate) -> list[Candidate]:
    """The first whose long runs are too loud or too quiet, from `best` on, with that mended."""
    leader = max(one.evidence for one in [*hopeful, best])
    losses = {one: _loss(one, leader - one.evidence) for one in [*hopeful, best]}
    bar = losses[best] + long_run_loss(best)
    ranked = sorted((one for one in hopeful if losses[one] < bar), key=losses.__getitem__)
    loud = next((one for one in [best, *ranked] if one.misfit.too_loud.any()), None)
    return [loud.as_loud_as_the_log()] if loud else []


def _winner(field: list[Candidate]) -> Candidate:
    if exact := [one for one in field if one.noise_free]:
        return min(exact, key=lambda one: (one.lags, -one.evidence))
    best = max(field, key=lambda one: one.evidence)
    if len(field) == 1 or best.task.circular:
        return best
    losses, least = {one: _loss(one, best.evidence - one.evidence) for one in field}, np.inf
    for one in sorted(field, key=losses.__getitem__):
        checkpoint("Comparing long runs")
        # Long runs are costly, and can only add to a loss.
        if losses[one] < least and (loss := losses[one] + long_run_loss(one)) < least:
            best, least = one, loss
    return best


def _loss(one: Candidate, nats_behind: float) -> float:
    checkpoint("Comparing forecasts")
    rows = len(one.task.rows)
    doubt = PER_NAT * nats_behind / rows + CONVINCING * min(nats_behind / DECISIVE, 1)
    luck = (LUCK_OF_LAGS * np.log2(one.lags) ** 0.5 + LUCK_OF_BEND * one.bent) / rows**0.5
    return float(np.log(one.errors.mean() + TINY) + doubt + luck)


def long_run_loss(one: Candidate) -> float:
    distance, strays, _ = one.misfit
    memory = rows_per_sample(one.log.values[:SEARCH_ROWS].T).max()
    alike = float(np.clip(CHANCE * np.sqrt(memory / len(one.log.values)), *ALIKE))
    loudness = float(np.abs(one.misfit.too_loud).mean())
    return max(distance - alike, 0) + PER_STRAY * strays + PER_LOUDNESS * loudness
