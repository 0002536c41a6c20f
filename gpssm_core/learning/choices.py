"""An account of what the search chose, why, and what came next."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpssm_core.data.result import Series, Transitions
from gpssm_core.dynamics.censored import CensoredScale
from gpssm_core.dynamics.scales import AngleScale, Scale
from gpssm_core.estimation.noise_fit import NoiseFit
from gpssm_core.estimation.regression import STRONG
from gpssm_core.findings import Finding
from gpssm_core.findings import learning as say
from gpssm_core.kernels import KERNELS
from gpssm_core.learning.candidates import Candidate
from gpssm_core.learning.log import Log
from gpssm_core.learning.scoring import HORIZON
from gpssm_core.learning.search import Outcome, long_run_loss
from gpssm_core.learning.settings import Settings
from gpssm_core.learning.trends import returns
from gpssm_core.shown import Shown
from gpssm_core.tolerances import TINY
from gpssm_core.wording import number

# Forecasts whose errors differ by less than this share are equally good.
_TIE = 0.008
_SCALE_WORDS = {
    "linear": "linear scale",
    "log": "log scale",
    "sqrt": "square-root scale",
    "logit": "logit scale",
}


class RunnerUp(NamedTuple):
    """The best model with another `value`. Its forecasts err more by the share `worse`."""

    value: Any
    label: str
    nats_behind: float
    worse: float | None


@dataclass(frozen=True)
class Choice:
    """`learn(log, **{name: value})` fixes it. `label` says it in a few words."""

    name: str
    value: Any
    label: str
    reason: Finding
    runners_up: tuple[RunnerUp, ...] = ()

    def __str__(self) -> str:
        return f"{self.label[0].upper()}{self.label[1:]}. {self.reason}"


class Chosen(Shown):
    """What every result of `learn` has. `data` is the log as pairs, with the lags and scales."""

    data: Transitions
    choices: Mapping[str, Choice]

    @property
    def lags(self) -> int:
        return self.data.lags

    @property
    def summary(self) -> str:
        """Such as "log scale, 2 lags, a straight map, Gaussian noise"."""
        shown = (c for c in self.choices.values() if c.name not in ("mean", "recent"))
        return ", ".join(c.label for c in shown if c.name != "sensor_noise" or np.any(c.value))

    @property
    def settings(self) -> dict[str, Any]:
        """`learn(other_log, **settings)` makes the same choices."""
        return {name: choice.value for name, choice in self.choices.items()}


def choices_of(
    outcome: Outcome, asked: Settings, names: tuple[str, ...], traits: tuple[Finding, ...]
) -> dict[str, Choice]:
    def scale(one: Candidate) -> tuple[Any, str]:
        return scale_words(one.log, names)

    angle = any(isinstance(each, AngleScale) for each in outcome.chosen.log.scales)
    straight = say.straight_for_trend() if outcome.trends else say.no_sign_of("a curve")
    found = [
        _compared("scale", scale, outcome, say.wraps_round() if angle else say.only_scale()),
        _compared("lags", _lags, outcome, say.no_sign_of("a longer memory")),
        _compared("kernel", _kernel, outcome, straight),
        _mean(outcome.chosen),
        _noise(outcome.chosen, traits),
    ]
    fixed = {
        "scale": "auto" not in asked.scales,
        "lags": asked.lags is not None,
        **{name: getattr(asked, name) != "auto" for name in ("kernel", "mean", "noise")},
    }
    for i, choice in enumerate(found):
        if fixed[choice.name] or (outcome.short and choice.reason.code != "wraps_round"):
            reason = say.fixed_by_user() if fixed[choice.name] else say.simplest_taken()
            found[i] = Choice(choice.name, choice.value, choice.label, reason)
    return {choice.name: choice for choice in found}


def scale_words(log: Log, names: tuple[str, ...]) -> tuple[Any, str]:
    kinds, words = zip(*map(_scale, log.scales), strict=True)
    value = kinds[0] if len(set(kinds)) == 1 else kinds
    if len(set(words)) == 1:
        return value, words[0]
    return value, ", ".join(f"{w} for {name}" for w, name in zip(words, names, strict=True))


def _scale(scale: Scale) -> tuple[str, str]:
    kind = scale.uncensored.name
    words = _SCALE_WORDS.get(kind, "an angle")
    if not isinstance(scale, CensoredScale):
        return kind, words
    bounds = " and ".join(number(bound) for bound in scale.bounds if np.isfinite(bound))
    words += f" stopping at {bounds}" if bounds else f" in steps of {number(scale.step)}"
    return "censored" if kind == "linear" else kind, words


def form_choices(one: Candidate, traits: tuple[Finding, ...], reason: Finding) -> list[Choice]:
    """Those of a model that had no field of rivals."""
    compared = Choice("lags", *_lags(one), reason), Choice("kernel", *_kernel(one), reason)
    return [*compared, _mean(one), _noise(one, traits)]


def scale_choice(log: Log, names: tuple[str, ...], reason: Finding) -> Choice:
    return Choice("scale", *scale_words(log, names), reason)


def _lags(one: Candidate) -> tuple[int, str]:
    return one.lags, f"{one.lags} lag{'s' * (one.lags > 1)}"


def _kernel(one: Candidate) -> tuple[str, str]:
    kinds = {type(prior.bend.kernel) for prior in one.estimate.maps.priors if prior.bend}
    if not kinds:
        return "linear", "a straight map"
    key = next(key for key in reversed(KERNELS) if KERNELS[key] in kinds)
    return key, "a curved map with corners" if key == "matern32" else "a smooth curved map"


def _compared(
    name: str, describe: Callable[[Candidate], tuple[Any, str]], outcome: Outcome, alone: Finding
) -> Choice:
    """Against the best candidate with each other value. `alone` is the reason if there is none."""
    best, (value, label) = outcome.entrant, describe(outcome.chosen)
    rivals: dict[Any, RunnerUp] = {}
    ranked = sorted(outcome.field, key=lambda one: one.evidence, reverse=True)
    for one in [*ranked, *outcome.pilots]:
        other, words = describe(one)
        if other != value and other not in rivals and (one in ranked or name == "scale"):
            scored = one in ranked and not best.task.circular
            worse = float(one.errors.mean() / (best.errors.mean() + TINY) - 1) if scored else None
            rivals[other] = RunnerUp(other, words, float(best.fit - one.fit), worse)
    if not rivals:
        return Choice(name, value, label, alone)
    rival = next(iter(rivals.values()))
    second = next((one for one in ranked if describe(one)[0] == rival.value), best)
    if rival.worse is not None and rival.worse > _TIE:
        reason = say.forecasts_better(rival.label, rival.worse / (1 + rival.worse), HORIZON)
    elif rival.nats_behind > STRONG:
        reason = say.likelier_than(rival.label, rival.nats_behind)
    elif long_run_loss(second) > long_run_loss(best):
        reason = say.settles_closer(rival.label)
    else:
        reason = say.as_good_as(rival.label)
    return Choice(name, value, label, reason, tuple(rivals.values()))


def _mean(chosen: Candidate) -> Choice:
    reason = say.line_held_back() if chosen.anchored else say.line_beyond_data()
    if not chosen.estimate.maps.slope.any():
        return Choice("mean", "constant", "a constant prior mean", reason)
    return Choice("mean", "linear", "a linear prior mean", reason)


def _noise(chosen: Candidate, traits: tuple[Finding, ...]) -> Choice:
    return noise_choice(chosen.estimate.noise, chosen.estimate.gains, traits)


def noise_choice(fit: NoiseFit, gains: dict[str, float], traits: tuple[Finding, ...]) -> Choice:
    form = fit.form
    taken = {
        "uneven": any(term.state is not None for term in form.terms),
        "mixture": form.components > 1,
        "correlated": form.correlation is not None,
    }
    value = ",".join(kind for kind in taken if taken[kind])
    if not value:
        tried = [
            RunnerUp(kind, f"{kind} noise", -gains[kind], None) for kind in taken if kind in gains
        ]
        reason = say.no_sign_of("uneven, wild or shared noise")
        return Choice("noise", "gaussian", "Gaussian noise", reason, tuple(tried))
    nats = sum(gain for gain in gains.values() if gain > STRONG)
    plain = RunnerUp("gaussian", "Gaussian noise", nats, None)
    return Choice("noise", value, ", ".join(map(str, traits)), say.noise_evidence(nats), (plain,))


def findings_of(outcome: Outcome, series: Series) -> Iterator[Finding]:
    log, task = outcome.chosen.log, outcome.chosen.task
    for i, per_step in outcome.trends.items():
        yield say.log_trends(series.names[i], per_step)
    if outcome.growth:
        yield say.log_grows(outcome.growth)
    if outcome.short:
        yield say.too_short_to_choose(len(outcome.chosen.rows))
    for i, (name, scale) in enumerate(zip(series.names, log.scales, strict=True)):
        if isinstance(scale, CensoredScale):
            at = [float(np.mean(log.values[:, i] == bound)) for bound in scale.bounds]
            piles = tuple(pile for pile in zip(scale.bounds, at, strict=True) if pile[1])
            yield say.censored(name, piles, scale.step)
        if isinstance(scale, AngleScale):
            yield say.angle_cut(name, scale.cut, scale.period)
            if scale.crossed:
                yield say.angle_goes_round(name)
        elif outcome.trend_shares[i] and i not in outcome.trends:
            yield say.level_drifts(name, outcome.trend_shares[i])
        elif task.settles and task.running and not outcome.short and not returns(log, i):
            yield say.not_settled(name)
