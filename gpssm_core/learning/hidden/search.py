"""From readings to the account of them that the evidence supports, if there is one."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.estimator import Maps, advanced
from gpssm_core.estimation.lines import LagPrior, lag_evidence
from gpssm_core.estimation.noise_choice import departures
from gpssm_core.estimation.regression import STRONG, Line
from gpssm_core.estimation.soundness import (
    ANCHORS,
    caught_outside,
    damped,
    spectral_radius,
    stationary_variance,
)
from gpssm_core.learning.hidden.account import EXACT
from gpssm_core.learning.hidden.evidence import ECHO, ODD_SENSOR, UNSEEN, Bar, Contest, echo, score
from gpssm_core.learning.hidden.fitting import FINISHED, ROUGH, Fit
from gpssm_core.learning.hidden.laws import Law, noise_law, sensors_doing
from gpssm_core.learning.hidden.pilot import Pilots, free_line
from gpssm_core.learning.hidden.readings import Readings, lagged

# The most lags of a hidden state, and its most values with them, unless the user asks for more.
MOST_LAGS, MOST_VALUES = 6, 12
# The most counts of lags that are fitted in the hope of a sensor.
TRIES = 3
# In nats: an account must lead by this to be taken, and is dropped if it trails by as much. No
# clean log gives it that lead with a chance above Φ(-√(2 MARGIN)), or 2.3%, and most far less.
MARGIN = 2.0
# In standard errors. Much sensor noise blurs a bent map's slope, and so the echo too.
FAINT_ECHO = 0.5
# In nats: the lead that makes up for so faint an echo.
CLEAR = 8.0
# In nats: a rough fit that trails by more than this will not catch up.
HOPELESS = 15.0
# How many times that is allowed while the map still has the shape of the plain regression.
FIRST_SHAPE = 8
# Rough fits, each followed by a new choice of the map's shape, and the rounds in each.
RESHAPES, ROUGH_ROUNDS = 3, 6
# A straight map that swings over WIDEST times as widely as the log, in variance, is made to forget
# up to so many times faster, in so many steps.
WIDEST, MOST_DAMPING, DAMPINGS = 1.1, 64, 25


class Found(NamedTuple):
    """`lead` is the nats by which a fit beats every account with no sensor noise."""

    fit: Fit
    lead: float


@dataclass(frozen=True, eq=False)
class Search:
    """`lags` is None if free. `kernel` and `noise` are as for `learn`."""

    readings: Readings
    lags: int | None = None
    kernel: str = "auto"
    noise: str = "auto"
    drifting: tuple[int, ...] = ()
    settles: bool = True

    @cached_property
    def pilots(self) -> Pilots:
        return Pilots(self.readings, self.kernel != "linear")

    @property
    def orders(self) -> range:
        n, usual = self.readings.width, int(np.median(self.readings.age))
        most = max(min(MOST_LAGS, MOST_VALUES // n, usual, len(self.readings) // (20 * n)), 1)
        return range(self.lags or 1, (self.lags or most) + 1)

    def first(self, lags: int, sensor: Array, bends: bool) -> Fit:
        lines = [self._line(i, lags) for i in range(self.readings.width)]
        return Fit.first(self.readings, lines, sensor, bends).settled(ROUGH, ROUGH_ROUNDS)

    def rough(self, lags: int, sensor: Array, bar: Bar | None = None) -> Fit:
        """`sensor` has the variances, NaN where unknown. It stops early if far short of `bar`."""
        fit = self.first(lags, sensor, bends=self.kernel != "linear")
        fit = self._shaped(self._correlated(fit), bar)
        if bar is not None and bar.lead(fit) < -HOPELESS:
            return fit
        # Through a sensor, uneven noise looks like a bend.
        uneven = noise_law(fit, self.noise, rough=True).applied(fit)
        return fit if uneven is fit else self._shaped(uneven.settled(ROUGH, ROUGH_ROUNDS), None)

    def _line(self, column: int, lags: int) -> Line:
        """Vague in the column's own past. The readings show how much the other columns matter."""
        n, values = self.readings.width, self.readings.filled
        if known := self.readings.inputs.shape[1]:
            return free_line(n * lags + known)
        prior, rows = (
            LagPrior(column, n, self.drifting, bool(self.drifting)),
            self.readings.age >= lags,
        )
        if n > 1:
            Z, y = lagged(values, lags)[rows], values[rows, column]
            cross = lag_evidence(Z, y, np.ones(len(y)), prior).priors[-1].cross
            prior = replace(prior, cross=cross)
        return prior.line(lags)

    def _shaped(self, fit: Fit, bar: Bar | None) -> Fit:
        rows = np.flatnonzero(fit.around.linked)
        for done in range(RESHAPES if self.kernel != "linear" else 0):
            if bar is not None and bar.lead(fit) < -HOPELESS * (2 if done else FIRST_SHAPE):
                return fit
            before, fit = _lengths(fit), fit.reshaped(self.kernel).settled(ROUGH, ROUGH_ROUNDS)
            if before == _lengths(fit) or not fit.account.bent:
                break
        if self.kernel != "auto" or not fit.account.bent:
            return fit
        # Wild noise can pass for evidence of a bend, but such a bend forecasts no better.
        straight = fit.reshaped("linear").settled(ROUGH, ROUGH_ROUNDS)
        return straight if score(straight, rows) > score(fit, rows) + MARGIN else fit

    def _correlated(self, fit: Fit) -> Fit:
        """With shared process noise, if that is asked for or earns its place."""
        pairs = len(fit.free) - 2 * self.readings.width
        if not pairs or "correlated" not in departures(self.noise):
            return fit
        shared = replace(fit, free=np.r_[fit.free[:-pairs], np.ones(pairs, bool)])
        cost = STRONG + pairs * np.log(2 * len(self.readings) / np.pi) / 2
        if self.noise != "auto":
            return shared.settled(ROUGH, ROUGH_ROUNDS)
        slope = fit.posterior.gradient[shared.fitted]
        information = fit.posterior.information[np.ix_(shared.fitted, shared.fitted)]
        if slope @ np.linalg.solve(information, slope) / 2 < cost / 2:
            return fit
        shared = shared.settled(ROUGH, ROUGH_ROUNDS)
        return (
            shared if shared.posterior.log_posterior > fit.posterior.log_posterior + cost else fit
        )

    def best_order(self, sensor: Array) -> Found:
        """With lags added while they pay. Its `lead` is its score."""
        rows, best = np.flatnonzero(self.readings.age >= self.orders[-1]), None
        for lags in self.orders:
            fit = self.rough(lags, sensor)
            found = Found(fit, score(fit, rows))
            if best and found.lead < best.lead + MARGIN:
                break
            best = found
        assert best is not None
        return best

    def with_sensor(self, clean: Maps) -> Found | None:
        """The best account with unknown sensor noise, if the readings have its echo."""
        clean_lags = clean.Z.shape[1] // self.readings.width
        contest, found = Contest(self.pilots, clean_lags), {}
        most = max(clean_lags, self.orders[0])
        echoing = (
            p for p in self.orders if p <= most and p < contest.most_lags and self._echoes(p)
        )
        best = None
        for lags in islice(echoing, TRIES):
            found[lags] = latest = self._entered(lags, contest, clean)
            if latest and best and latest.lead < best.lead + MARGIN:
                break
            best = latest or best
            if best and best.lead > MARGIN and not _has_memory(best.fit):
                break
        # Much sensor noise can hide the echo at the true count of lags, and show it at the next.
        while best and best.lead > -MARGIN and (lags := best.fit.account.lags - 1) in self.orders:
            fewer = None if lags in found else self._entered(lags, contest, clean, heard=True)
            if not fewer or fewer.lead < best.lead - MARGIN:
                break
            best = fewer
        return best

    def _entered(
        self, lags: int, contest: Contest, clean: Maps, heard: bool = False
    ) -> Found | None:
        """None if its lead is not that of a sensor: if none shows, or if it has no clear echo."""
        bar = contest.regressions(lags, clean)
        fit = self.rough(lags, np.full(self.readings.width, np.nan), bar)
        fit = fit.settled() if bar.lead(fit) > -HOPELESS else fit
        lead = bar.lead(fit) / contest.doubt
        if lead < MARGIN and self.kernel == "auto" and sensors_doing(fit):
            straight = fit.reshaped("linear").settled()
            if (excused := bar.lead(straight, ODD_SENSOR) / contest.doubt) > lead:
                fit, lead = straight, excused
        if lead < -MARGIN:
            return Found(fit, lead)
        heard = heard or lead > CLEAR or echo(self.pilots, lags) > ECHO
        return Found(fit, lead) if heard and shows(fit) else None

    def _echoes(self, lags: int) -> bool:
        bent = lags == self.orders[0] and any(self.pilots.bends(lags))
        return echo(self.pilots, lags) > (FAINT_ECHO if bent else ECHO)

    def across_gaps(self) -> Found | None:
        """The same where whole rows are too few for regressions. The rivals are accounts with no
        sensor noise, and up to two lags more."""
        n, rows = self.readings.width, np.flatnonzero(self.readings.age > self.orders[-1] + 1)
        fit = self.best_order(np.full(n, np.nan)).fit.settled()
        if not len(rows) or not shows(fit):
            return None
        rivals = (self.rough(fit.account.lags + more, np.zeros(n)) for more in range(3))
        return Found(fit, score(fit, rows) - max(score(rival, rows) for rival in rivals))

    def finished(self, fit: Fit) -> tuple[Fit, Fit, Law]:
        """Sound and with its noise law: with only the sensors that show, and with them all."""
        fit = self._sound(fit if fit.left < FINISHED else fit.settled())
        law = noise_law(fit, self.noise)
        fit = self._sound(law.applied(fit).settled()) if law.noise.form.terms else fit
        fit = self._like_the_log(fit)
        sensors = slice(self.readings.width, 2 * self.readings.width)
        errors = fit.errors[fit.account.blocks[-2]]
        clearest = errors[fit.account.noisy].min(initial=np.inf)
        if not (unseen := errors > max(UNSEEN, clearest)).any():
            return fit, fit, law
        noises, free = fit.account.noises.copy(), fit.free.copy()
        noises[sensors][unseen], free[sensors][unseen] = np.log(EXACT), False
        fewer = Fit(fit.around, fit.account.with_noises(noises), free)
        return self._like_the_log(self._sound(fewer.settled())), fit, law

    def _like_the_log(self, fit: Fit) -> Fit:
        """A straight map, moved towards the log's own mean and variance as far as the rows allow.

        A settled log is a sample of the equilibrium, but the likelihood takes its start as given.
        Near a unit root, that leaves the long run almost free.
        """
        account = fit.account
        if not self.settles or account.bent:
            return fit
        sds, radius = np.sqrt(account.process), spectral_radius(account.slope)
        noise, floor = (
            account.correlation * np.outer(sds, sds),
            fit.posterior.log_posterior - MARGIN,
        )
        best = fit
        for gap in (1 - radius) * np.geomspace(1, MOST_DAMPING, DAMPINGS):
            slope = damped(account.slope, max(1 - gap, 0))
            trial = fit.about(fit.around.states, account.centred(slope), fit.left)
            if trial.posterior.log_posterior > floor:
                best = replace(trial, left=fit.left, peak=fit)
            if (stationary_variance(slope, noise) + account.sensor).mean() < WIDEST:
                break
        return best

    def _sound(self, fit: Fit) -> Fit:
        """With its linear part held back, if it would run off or settle where there are no data."""
        if not self.settles:
            return fit
        for radius in ANCHORS if fit.account.bent else (1 - 1 / len(self.readings),):
            account, seen = fit.account, fit.around.states.centre[fit.around.linked > 0]
            far = spectral_radius(account.slope)
            step = lambda Z, account=account: advanced(Z, account.mean(Z))  # noqa: E731
            if far < 1 and not (account.bent and len(caught_outside(step, seen, far))):
                break
            nearest = np.linalg.lstsq(seen - seen.mean(axis=0), account.mean(seen))[0].T
            lines = [Line.fixed(slope) for slope in damped(nearest, radius)]
            fit = fit.reshaped(self.kernel if account.bent else "linear", lines).settled()
        return fit


def shows(fit: Fit) -> bool:
    """Whether some sensor's noise is clearly above zero."""
    return bool(fit.errors[fit.account.blocks[-2]].min() < UNSEEN)


def _lengths(fit: Fit) -> list[list[float]]:
    bends = (prior.bend for prior in fit.account.priors)
    return [bend.kernel.lengthscale.round(6).tolist() if bend else [] for bend in bends]


def _has_memory(fit: Fit) -> bool:
    """Whether one more lag of the innovations would earn its place."""
    known, lags = fit.filtered, fit.account.lags
    scores = np.nan_to_num((fit.readings.values - known.expected) / np.sqrt(known.variance))
    links = np.array([scores[k:].T @ scores[:-k] for k in range(1, lags + 4)]) / len(scores)
    chance = links.size + np.sqrt(2 * links.size) * ECHO
    return bool(len(scores) * (links**2).sum() > chance + 2 * STRONG)
