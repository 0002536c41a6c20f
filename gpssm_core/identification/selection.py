"""Which maps are kept, and how much of their misses is noise in the plant and not in the sensor."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.identification.members import Field, Member, loss

# A map's weight falls as this power of its squared error. Lighter or further ones are dropped.
_SHARPNESS, _LIGHTEST, _MOST_KEPT = 2, 0.25, 4
# A simple map serves alone if its squared error is above the best by no more than a share that is
# too small to matter, plus what the best of many gains by luck, which falls as 1 / √rows.
_NEGLIGIBLE, _LUCK = 0.03, 2.5
# Runs that spread so many times more than they miss, in variance, have been given sensor noise.
_TOO_WIDE = 1.5
_LEAST_PROCESS_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class Selection:
    """The plant's map is the weighted mean of `members`. `simplest` is the first that was tried."""

    members: tuple[Member, ...]
    weights: Array
    simplest: Member

    @property
    def step_misses(self) -> Array:
        return np.tensordot(self.weights, [one.step_misses for one in self.members], 1)

    @property
    def run_misses(self) -> Array:
        return np.tensordot(self.weights, [one.run_misses for one in self.members], 1)


def as_good(rows: int) -> float:
    """The ratio of squared errors within which the simpler of two models is kept."""
    return 1 + _NEGLIGIBLE + _LUCK / rows**0.5


def select(field: Field) -> Selection:
    members, margin = field.members(), as_good(len(field.rows))
    best_step = min(loss(one.step_misses) for one in members)
    plain = [one for one in members if loss(one.step_misses) < margin * best_step]
    plain.sort(key=lambda one: (one.bent, one is not members[0], len(one.form.taps.columns)))
    if not field.open_loop:
        return Selection((plain[0],), np.ones(1), members[0])
    ranked = sorted(members, key=lambda one: loss(one.run_misses))[:_MOST_KEPT]
    losses = np.array([loss(one.run_misses) for one in ranked])
    weights = (losses[0] / losses) ** _SHARPNESS
    weights = weights[weights >= _LIGHTEST]
    blend = Selection(tuple(ranked[: len(weights)]), weights / weights.sum(), members[0])
    for one in plain:
        short = one is members[0] or one.form.taps.lags == 1
        if short and not one.refitted and loss(one.run_misses) < margin * loss(blend.run_misses):
            return Selection((one,), np.ones(1), members[0])
    return blend


def split_noise(field: Field, chosen: Selection, step: Array) -> tuple[Array, Array]:
    """Each state's share of the one-step variance `step` that is process noise, and its sensor's.

    With a share λ, runs spread by λ S and the sensor has the variance (1 - λ) step / (1 + |a|²),
    where a is the slope. Together they must make up the variance by which free runs miss.
    """
    if not field.open_loop:
        return np.ones(len(step)), np.zeros(len(step))
    runs, rng = field.scored_runs, np.random.default_rng(0)
    shocks = np.sqrt(step) * rng.standard_normal((*runs.counted.shape, len(step)))
    spread, echo = np.zeros((2, len(step)))
    for weight, one in zip(chosen.weights, chosen.members, strict=True):
        calm, shaken = (one.form.run(one.weights, runs, each)[0] for each in (None, shocks))
        spread += weight * (shaken - calm)[runs.counted].var(axis=0)
        echo += weight * one.form.echo(one.weights, runs)
    missed, sensor = (chosen.run_misses**2).mean(axis=0), step / (1 + echo)
    with np.errstate(all="ignore"):
        share = np.clip((missed - sensor) / (spread - sensor), _LEAST_PROCESS_SHARE, 1)
    share = np.where(spread > np.maximum(_TOO_WIDE * missed, sensor), share, 1.0)
    return share, (1 - share) * sensor
