"""Whether a model can be trusted: its forecasts of a stretch that it never saw, beside two simple
rivals, and tests of its residuals and of its equilibrium on the whole log.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.calls import public
from gpssm_core.capabilities import is_a_log
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.data.gaps import of_rows, up_to
from gpssm_core.data.result import Series, Transitions
from gpssm_core.diagnostics.residuals import residual_faults
from gpssm_core.diagnostics.rivals import Forecast, autoregression, histories, no_change
from gpssm_core.diagnostics.shape import unlike_the_log
from gpssm_core.dynamics import Dynamics, StateSpace, bounded_step
from gpssm_core.dynamics.simulation import run_chain
from gpssm_core.equilibrium import solve_equilibrium
from gpssm_core.findings import Finding, Verdict, find
from gpssm_core.findings import diagnostics as say
from gpssm_core.findings.learning import fixed_by_user
from gpssm_core.learning.forecasting import forecast_paths
from gpssm_core.learning.free_run import check_free_run
from gpssm_core.learning.learn import learn
from gpssm_core.learning.log import Log
from gpssm_core.learning.model import LearnedModel
from gpssm_core.learning.plant import LearnedPlant
from gpssm_core.learning.reading import on_scales
from gpssm_core.learning.seasonal import SeasonalModel
from gpssm_core.model import GPSSM
from gpssm_core.propagation.tube import TWO_SIGMA

MIN_PAIRS = 15
MAX_HORIZON = 100
HELD_SHARE = 0.2

_STARTS = 200
# The truth is within the central band if three paths lie on each side: 125 ranks of 131, or 95.4%.
_PATHS, _BEYOND = 130, 3
_SAME_ERROR = 0.05
# Fewer held-out pairs than this can fail a model, but not pass it.
_ENOUGH_HELD = 30
# A band that holds this share is wide enough, however many forecasts show it to be short of 95%.
_NEARLY_COVERED = 0.9
_MOST_RESIDUALS = 20_000


@dataclass(frozen=True, eq=False)
class Score:
    """By steps ahead and measured state, (horizon, states) each."""

    error: Array  # Root mean square, in the data's units. Infinite if the forecast blew up.
    coverage: Array  # The share of true values in the 95% band, which should be near 0.95.
    relative_error: Array  # (horizon,): all states together, each in units of its own sd.

    @property
    def least_covered(self) -> int:
        """The state whose band holds least."""
        return int(self.coverage.mean(axis=0).argmin())


@dataclass(frozen=True, eq=False)
class Holdout(Verdict):
    states: tuple[str, ...]
    trained: int
    held: int
    model: Score
    linear: Score
    no_change: Score
    linear_order: int
    trusted: bool  # Enough was held out, and no test failed.
    # The forecasts' standing, then each test that failed.
    findings: tuple[Finding, ...]

    @property
    def steps(self) -> Indices:
        return np.arange(1, len(self.model.error) + 1)


@public
def check_holdout(
    data: Transitions | LearnedModel | SeasonalModel | LearnedPlant,
    fit: Callable[..., Any] | None = None,
    horizon: int = 10,
    seed: int = 0,
) -> Any:
    """Fit on all but the last fifth of the log, and forecast that fifth up to `horizon` steps.

    For pairs, `fit(X, Y)` gives the model, and is `GPSSM.fit` by default. A learned model is
    learned again by `fit(log, scale=...)`, which by default chooses afresh all that the user left
    open, so that no choice has seen what scores it. Only its scales are kept.
    The horizon is cut to a third of the longest unbroken held-out stretch.
    A plant gives a `FreeRunCheck` and not a `Holdout`. With a season, the anomalies are forecast.
    """
    if isinstance(data, LearnedPlant):
        return check_free_run(data, fit, seed)
    seasonal = data if isinstance(data, SeasonalModel) else None
    if isinstance(data, SeasonalModel):
        data, fit = data.anomalies_after(1 - HELD_SHARE), None
    horizon, rng = whole_number("horizon", horizon, 1, MAX_HORIZON), random_generator(seed)
    if isinstance(data, Transitions):
        fit, (train, held) = fit or GPSSM.fit, _split(data, rng)
        early, model = fit(data.X[train], data.Y[train]), fit(data.X, data.Y)
        return _check(data, train, held, early, _faults(model, data, rng), horizon, rng)
    model, log = data, _log(data.data.series, data.space)
    unseen = log.rows(model.lags)[_split(model.data, rng)[1]]
    seen = np.setdiff1d(np.arange(len(log.values)), unseen)
    series = model.data.series
    head = of_rows(series, seen)
    start = on_scales(model.data, head, _log(head, model.space), 1)
    start = replace(start, gapped=model.data.gapped and up_to(model.data.gapped, head))
    fixed = {c.name: c.value for c in model.choices.values() if find([c.reason], fixed_by_user)}
    relearn: Callable[..., Any] = fit or partial(learn, season=False, **fixed)
    early = relearn(start, scale=model.settings["scale"])
    lags = early.space.n_states // early.space.measured
    pairs = on_scales(model.data, series, _log(series, early.space), lags)
    is_held = np.isin(log.rows(lags), unseen)
    train, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    in_units = partial(_with_season, seasonal, series.time[log.rows(lags)]) if seasonal else None
    faults = _faults(model, model.data, rng)
    return _check(pairs, train, held, early, faults, horizon, rng, in_units)


def _with_season(model: SeasonalModel, times: Array, anomalies: Array, pairs: Indices) -> Array:
    """In the log's own units, at the `times` on which those pairs end."""
    level, spread = model.season.at(model.calendar.rows(times)[pairs])
    return model.space.to_data(level + spread * anomalies)


def _log(series: Series, space: StateSpace) -> Log:
    return Log(series.values, series.stretch, space.scales[: space.measured])


def _check(
    data: Transitions,
    train: Indices,
    held: Indices,
    early: Dynamics,
    faults: Iterable[Finding],
    horizon: int,
    rng: np.random.Generator,
    in_units: Callable[..., Array] | None = None,
) -> Holdout:
    """`early` has seen only the pairs `train`. The `faults` are sought unless it blows up."""
    if any(scale is not scale.uncensored for scale in data.scales):
        # The states drawn behind censored values have seen later rows, unlike what was recorded.
        X, Y = (data.to_model(data.to_data(side)) for side in (data.X, data.Y))
        data = replace(data, X=X, Y=Y)
    m = len(data.states)
    stretch = data.stretch[held]
    ahead = np.searchsorted(stretch, stretch, side="right") - np.arange(len(held))
    horizon = int(np.clip(ahead.max() // 3, 1, horizon))
    usable = np.flatnonzero(ahead >= horizon)
    starts = usable[np.unique(np.linspace(0, len(usable) - 1, _STARTS).round().astype(int))]
    targets, origins = held[starts + np.arange(horizon)[:, None]], held[starts]
    truth = data.Y[targets, :m]
    past, whole = histories(data.X, data.stretch, m, len(train))
    whole = np.intersect1d(whole, train)[-_MOST_RESIDUALS:]
    order, linear = autoregression(past[whole], data.Y[whole, :m], past[origins], horizon)
    same = no_change(data.X[train, :m], data.Y[train, :m], data.X[origins, :m], horizon)
    with np.errstate(over="ignore", invalid="ignore"):
        forecasts = [_simulated(early, data.X[origins], past[origins], truth, rng)]
        forecasts += [_gaussian(forecast, truth) for forecast in (linear, same)]
        units = in_units and partial(in_units, pairs=targets)
        scores, losses = zip(
            *(_score(data, *each, truth, units) for each in forecasts), strict=True
        )
    findings = [say.forecasts_blow_up(len(held))]
    if np.isfinite(losses[0]).all():
        faults = list(faults)
        # Forecasts that overlap in time share their luck, so they are judged in blocks.
        blocks = np.unique(starts // horizon, return_inverse=True)[1]
        findings = [_standing(scores[0], losses, blocks, len(held), data.states, faults), *faults]
    trusted = findings[0].values.get("outcome") == "holds"
    return Holdout(
        data.states,
        len(train),
        len(held),
        scores[0],
        scores[1],
        scores[2],
        order,
        trusted,
        tuple(findings),
    )


def _split(data: Transitions, rng: np.random.Generator) -> tuple[Indices, Indices]:
    count = len(data.X)
    if count < MIN_PAIRS:
        raise InputError(
            f"There are {count} pairs, and holding some out takes at least {MIN_PAIRS}. "
            "Give a longer series."
        )
    # Separate pairs may be sorted by x, and then the last ones would be no fair test.
    separate = 2 * len(np.unique(data.stretch)) > count
    order = rng.permutation(count) if separate else np.arange(count)
    cut = count - max(5, round(HELD_SHARE * count))
    return np.sort(order[:cut]), np.sort(order[cut:])


def _simulated(
    model: Dynamics, x0: Array, past: Array, truth: Array, rng: np.random.Generator
) -> tuple[Array, Mask]:
    """The forecasts' means, and whether their bands hold the truth."""
    m = truth.shape[2]
    if isinstance(model, LearnedModel) and model.sensor_sd.any():
        rows = model.space.to_data(past.reshape(len(past), -1, m)[:, ::-1])
        _, *chain = forecast_paths(model, rows, len(truth), _PATHS, rng, recent=False)
        paths = np.array(chain)[..., :m].reshape(len(truth), -1, _PATHS, m).swapaxes(1, 2)
        mean = paths.mean(axis=1)
    else:
        later = run_chain(model, np.tile(x0, (_PATHS, 1)), len(truth), rng)
        paths = np.array([states[:, :m].reshape(_PATHS, -1, m) for states in later])
        mean = paths.mean(axis=1)
        mean[0] = model.step(x0).mean[:, :m]
    beyond = np.minimum(
        (paths <= truth[:, None]).sum(axis=1), (paths >= truth[:, None]).sum(axis=1)
    )
    return mean, beyond >= _BEYOND


def _gaussian(forecast: Forecast, truth: Array) -> tuple[Array, Mask]:
    mean, sd = map(np.stack, zip(*forecast, strict=True))
    return mean, np.abs(truth - mean) <= 2 * sd


def _score(
    data: Transitions,
    mean: Array,
    inside: Mask,
    truth: Array,
    in_units: Callable[..., Array] | None,
) -> tuple[Score, Array]:
    """The score, and one loss per start in which every state and step counts equally."""
    spread, mean, truth = data.series.values.std(axis=0), data.to_data(mean), data.to_data(truth)
    misses = np.array(
        [mean - truth, in_units(mean) - in_units(truth) if in_units else mean - truth]
    )
    squares, own = np.where(np.isfinite(misses), (misses / spread) ** 2, np.inf)
    error, pooled = np.sqrt(own.mean(axis=1)), np.sqrt(squares.mean(axis=(1, 2)))
    return Score(error * spread, inside.mean(axis=1), pooled), squares.mean(axis=(0, 2))


def _faults(model: Dynamics, data: Transitions, rng: np.random.Generator) -> Iterator[Finding]:
    rows = slice(-_MOST_RESIDUALS, None)
    if isinstance(model, LearnedModel) and model.sensing.posterior is not None:
        step, Y, stretch = model.sensing.innovations(rng)
    else:
        step, Y, stretch = bounded_step(model, data.X[rows]), data.Y, data.stretch
    yield from residual_faults(step[rows], data.space, Y[rows], stretch[rows], rng)
    if is_a_log(model):
        settled = solve_equilibrium(model).readings.coordinates
        if settled.exists and settled.weights_determined:
            yield from unlike_the_log(data.space, data.Y, settled.cdf)


def _clear_gap(ours: Array, theirs: Array, blocks: Indices) -> float:
    """Our error over theirs, or 1 if the two differ by little or by no more than chance would."""
    tiny = 1e-12  # Misses under a millionth of the data's spread are all equally good.
    if not np.isfinite([ours, theirs]).all():
        return 0.0 if np.isfinite(ours).all() else np.inf
    ratio = float(np.sqrt((ours.mean() + tiny) / (theirs.mean() + tiny)))
    # In logarithms, so that a few large misses do not hide a steady lead.
    gains = np.log(np.bincount(blocks, ours + tiny) / np.bincount(blocks, theirs + tiny))
    if len(gains) < 2 or abs(ratio - 1) < _SAME_ERROR:
        return 1.0
    margin = stdtrit(len(gains) - 1, 0.95) * gains.std(ddof=1) / np.sqrt(len(gains))
    return ratio if np.sign(ratio - 1) * gains.mean() > margin else 1.0


def _standing(
    score: Score,
    losses: tuple[Array, ...],
    blocks: Indices,
    held: int,
    states: tuple[str, ...],
    faults: list[Finding],
) -> Finding:
    ours, linear, same = losses
    ratios = _clear_gap(ours, linear, blocks), _clear_gap(ours, same, blocks)
    coverage = float(score.coverage[:, score.least_covered].mean())
    # Two standard errors under 95%, for a count that allows for the forecasts' overlap.
    independent = min(len(ours), 2 * (blocks.max() + 1))
    least = TWO_SIGMA - 2 * np.sqrt(TWO_SIGMA * (1 - TWO_SIGMA) / independent)
    narrow = bool(coverage < min(_NEARLY_COVERED, least))
    outcome = "fails" if max(ratios) > 1 or narrow or faults else "holds"
    if outcome == "holds" and held < _ENOUGH_HELD:
        outcome = "unsure"
    name = states[score.least_covered] if len(states) > 1 else ""
    return say.held_out(outcome, held, ratios, coverage, narrow, name)
