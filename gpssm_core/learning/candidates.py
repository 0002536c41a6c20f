"""Whole models of a log on one set of scales, each sound beyond the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.bends import luck
from gpssm_core.estimation.estimator import SEARCH_ROWS, Estimate, Maps, advanced, noise_indices
from gpssm_core.estimation.noise_fit import NOISE_FREE
from gpssm_core.estimation.regression import STRONG
from gpssm_core.estimation.soundness import (
    ANCHORS,
    calming,
    caught_outside,
    damped,
    spectral_radius,
)
from gpssm_core.learning.log import Log, Rows
from gpssm_core.learning.long_run import RUNS, Misfit, long_run_misfit
from gpssm_core.learning.scoring import MOST_ORIGINS, forecast_errors
from gpssm_core.learning.settings import Settings
from gpssm_core.learning.structure import (
    Structure,
    bent_structure,
    straight_structure,
)
from gpssm_core.progress import checkpoint

# The most lagged states that a grid can hold. Beyond it, equilibria are simulated.
GRID_STATES = 3
# In standard errors: a log whose mean is much further from the model's has not settled.
SETTLED = 2.5
# The search for the noise's loudness: its first and longest step, in multiples of what long runs
# are off by; its most steps; and the runs in each, which must be enough to meet rare bursts.
FIRST_STEP, LONGEST_STEP, BALANCINGS, MORE_RUNS = 0.5, 4.0, 5, 3 * RUNS


@dataclass(frozen=True, eq=False)
class Task:
    """What all candidates share. They are compared on `rows`, which have `most_lags` lags."""

    settings: Settings
    most_lags: int
    rows: Rows
    drifting: tuple[int, ...] = ()
    grows: bool = False
    # False for separate pairs, whose spread is not that of an equilibrium.
    running: bool = True
    # Whether an angle goes all the way round. It has no far field, and no distance to score.
    circular: bool = False

    @property
    def settles(self) -> bool:
        return not (self.drifting or self.grows or self.circular)


@dataclass(frozen=True, eq=False)
class Candidate:
    """`handicap` is the nats that it must earn over the simplest model."""

    task: Task
    log: Log
    rows: Rows
    estimate: Estimate
    handicap: float = 0.0
    # Whether the linear part was held back, because the map was unsound without that.
    anchored: bool = False
    # Whether every row counts alike in the maps, whatever its noise.
    unweighted: bool = False
    # In standard units, if the estimate is of a hidden state.
    sensor_sd: Array | None = None
    # What is added to each column's log noise sd, so that long runs are as loud as the log.
    louder: Array | None = None

    @cached_property
    def finished(self) -> Estimate:
        estimate = self.estimate.finished()
        return estimate if self.louder is None else estimate.louder(self.louder)

    @property
    def _judged(self) -> Estimate:
        """Finishing takes time, and by itself changes little."""
        return self.estimate if self.louder is None else self.finished

    @property
    def lags(self) -> int:
        return self.estimate.maps.Z.shape[1] // self.log.width

    @property
    def bent(self) -> bool:
        return self.estimate.maps.bent

    @property
    def noise_free(self) -> bool:
        return bool(self.estimate.noise.form.unit.max() < NOISE_FREE)

    @cached_property
    def fit(self) -> float:
        """The log density of each shared row under maps fitted without it, in the data's units."""
        maps, noise = self.estimate.maps, self._judged.noise
        by_row = noise.on(maps.residuals()).by_row + np.log(maps.shrinkage).sum(axis=1)
        by_row -= self.log.log_stretch[self.rows]
        return float(by_row[np.isin(self.rows, self.task.rows)].sum()) - noise.cost

    @property
    def evidence(self) -> float:
        return self.fit - self.handicap

    @cached_property
    def errors(self) -> Array:
        origins = self.task.rows[:: 1 + len(self.task.rows) // MOST_ORIGINS]
        return forecast_errors(self._judged, self.log, self.rows, origins)

    @cached_property
    def misfit(self) -> Misfit:
        if not (self.task.settles and self.task.running):
            return Misfit()
        runs = RUNS if self.louder is None else MORE_RUNS
        return long_run_misfit(self._judged, self.log, self.task.rows, self.sensor_sd, runs)

    def as_loud_as_the_log(self) -> "Candidate":
        """Noise that feeds on itself, as in bursts, can fit each step and yet die out or run away.

        The rows say little about where that balance lies, but the log's own loudness says much.
        """
        way, near, far = -self.misfit.too_loud, 0.0, LONGEST_STEP
        tried, length = [], FIRST_STEP
        for _ in range(BALANCINGS):
            checkpoint("Comparing long runs")
            tried.append(one := replace(self, louder=length * way))
            if not one.misfit.too_loud.any():
                break
            near, far = (length, far) if one.misfit.loudness @ way < 0 else (near, length)
            length = min(3 * length, (near + far) / 2)
        return min(tried, key=lambda one: np.abs(one.misfit.too_loud).sum())


class Family:
    """The candidates on one set of scales."""

    def __init__(self, task: Task, log: Log) -> None:
        self.task, self.log, self.settings = task, log, task.settings
        self.Z = log.before(task.rows, task.most_lags)
        self._find_structures(log.after(task.rows), np.ones((len(task.rows), log.width)))
        clear = self.bent and (self.bent.gain > STRONG or self.settings.bends)
        self.pilot = self._fit(self.bent if self.bent and clear else self.straight)

    def _find_structures(self, targets: Array, weights: Array) -> None:
        settings, self.bent = self.settings, None
        self.straight = straight_structure(self.Z, targets, weights, self.task.drifting)
        if settings.bends or (settings.kernel == "auto" and not self.task.drifting):
            bent = bent_structure(self.Z, targets, weights, self.straight, settings.family)
            self.bent = bent if any(bent.bends) else None

    def candidates(self) -> Iterator[Candidate]:
        """Straight and bent, each with the likeliest lags, with few and with many."""
        maps, like = self.pilot.estimate.maps, self.pilot.estimate
        if not like.noise.form.even:
            # Least squares mistakes uneven or wild noise for bends and memory.
            shared = np.isin(self.pilot.rows, self.task.rows)
            self._find_structures(maps.targets[shared], maps.weights[shared])
        found = False
        for structure in filter(None, [self.bent, self.straight]):
            if found and self.settings.bends:
                return
            few = max(GRID_STATES // self.log.width, structure.least_lags)
            counts = [structure.lags, structure.least_lags]
            counts += (
                [] if self.pilot.noise_free else [min(few, structure.lags), self.task.most_lags]
            )
            for lags in [self.settings.lags] if self.settings.lags else dict.fromkeys(counts):
                if sound := self.made_sound(self._fit(structure, lags, like)):
                    found = True
                    yield sound

    def _fit(
        self, structure: Structure, lags: int | None = None, like: Estimate | None = None
    ) -> Candidate:
        log, lags = self.log, lags or self.settings.lags or structure.lags
        rows = log.rows(lags) if len(log.rows(lags)) <= SEARCH_ROWS else self.task.rows
        maps = Maps.plain(log.before(rows, lags), log.after(rows), structure.priors(lags))
        handicap = (
            sum(STRONG + luck(bend) for bend in structure.bends if bend)
            + 2 * STRONG * (lags > structure.lags)
            + STRONG * np.mean([scale.uncensored.name != "linear" for scale in log.scales])
        )
        return Candidate(self.task, log, rows, self._with_noise(maps, like).settled(), handicap)

    def _with_noise(self, maps: Maps, like: Estimate | None) -> Estimate:
        indices = noise_indices(maps.Z, maps.slope, self.log.width, self.task.drifting)
        return Estimate.of(maps, indices, self.settings.noise, like)

    def unweighted(self, candidate: Candidate) -> Candidate | None:
        """By least squares, which keeps the log's mean and variance even if the model is wrong."""
        maps = candidate.estimate.maps
        maps = Maps.plain(maps.Z, maps.Y, maps.priors)
        estimate = self._with_noise(maps, candidate.estimate)
        return self.made_sound(replace(candidate, estimate=estimate, unweighted=True))

    def shorter(self, candidate: Candidate) -> Iterator[Candidate]:
        """With fewer lags, if it has more than the evidence of the map alone asks for."""
        structure = self.bent if candidate.bent and self.bent else self.straight
        for lags in () if self.settings.lags else (candidate.lags // 2, candidate.lags // 4):
            if lags > structure.lags and (
                sound := self.made_sound(self._fit(structure, lags, candidate.estimate))
            ):
                yield sound

    def on_all_rows(self, candidate: Candidate) -> Candidate:
        log, maps = self.log, candidate.estimate.maps
        rows = log.rows(candidate.lags)
        if len(rows) == len(candidate.rows):
            return candidate
        maps = Maps.plain(log.before(rows, candidate.lags), log.after(rows), maps.priors)
        estimate = replace(candidate.estimate, maps=maps).settled(0 if candidate.unweighted else 2)
        return self.made_sound(replace(candidate, rows=rows, estimate=estimate)) or candidate

    def made_sound(self, candidate: Candidate) -> Candidate | None:
        """As it is, or with its linear part held back. None if no such bend is sound."""
        estimate, constant = candidate.estimate, self.settings.mean == "constant"
        if not self.task.settles and not constant:
            return candidate
        if not candidate.bent:
            return replace(candidate, estimate=self._centred(self._calmed(estimate)))
        if not constant and (sound := self._centred(estimate).pinned(_caught)):
            return replace(candidate, estimate=sound)
        maps = candidate.estimate.maps
        straight = Maps.plain(maps.Z, maps.Y, self.straight.priors(candidate.lags)).slope
        for radius in ANCHORS[-1:] if constant else ANCHORS:
            anchored = maps.anchored(damped(straight, radius), self.settings.family)
            estimate = self._with_noise(anchored, candidate.estimate)
            estimate = self._centred(estimate if candidate.unweighted else estimate.settled())
            if (sound := estimate.pinned(_caught)) or constant:
                return replace(candidate, estimate=sound or estimate, anchored=True)
        return None

    def _calmed(self, estimate: Estimate) -> Estimate:
        maps = estimate.maps
        change = calming(maps.Z, maps.Y, maps.fitted, maps.slope, self.task.running)
        return estimate.moved(change, -change @ maps.Z.mean(axis=0)) if change.any() else estimate

    def _centred(self, estimate: Estimate) -> Estimate:
        """With the intercepts that make the log's own mean the long-run one, if they are plausible.

        A settled log is a sample of the equilibrium. Regression ignores that, and takes the way
        from the first row to the last for a drift.
        """
        maps = estimate.maps
        if not self.task.running:
            return estimate
        shift = maps.slope @ maps.Z.mean(axis=0) - maps.fitted.mean(axis=0)
        error = (maps.Y - maps.fitted).std(axis=0) / np.sqrt(len(maps.Z))
        shift *= error**8 / (error**8 + (shift / SETTLED) ** 8 + np.finfo(float).tiny)
        return replace(estimate, maps=maps.moved(np.zeros(maps.slope.shape), shift))


def _caught(maps: Maps) -> Array | None:
    if (radius := spectral_radius(maps.slope)) >= 1:
        return None
    seen = np.vstack([maps.Z, advanced(maps.Z, maps.Y)])
    return caught_outside(lambda Z: advanced(Z, maps.mean(Z)), seen, radius)
