"""What stands between the state and the log: sensor noise, spikes and gaps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from gpssm_core.arrays import Array, Indices, Mask
from gpssm_core.calls import public
from gpssm_core.data.result import Series
from gpssm_core.dynamics import Step
from gpssm_core.findings import Finding
from gpssm_core.findings import sensor as say
from gpssm_core.learning.hidden.laws import coarse_steps
from gpssm_core.learning.hidden.linearised import Linearised
from gpssm_core.learning.hidden.posterior import Posterior
from gpssm_core.learning.hidden.search import Search
from gpssm_core.learning.log import Log
from gpssm_core.learning.smoothed import Smoothed
from gpssm_core.tolerances import ROUND_OFF

# The split between the two noises is in doubt if the process sd's 90% interval spans this factor.
WIDE_SPLIT = 2.0
_LEVELS = ndtri([0.05, 0.95])


@dataclass(frozen=True, eq=False)
class Sensing:
    """`series` has every reading, with NaN for a missing one. `log` has their scales and sizes.

    `posterior` is that of the hidden state, if the model is of one. `rival` is one that the log
    can neither confirm nor rule out.
    """

    series: Series
    spikes: Mask
    log: Log
    search: Search
    reason: Finding
    posterior: Posterior | None = None
    rival: Posterior | None = None
    failed: bool = False
    # Whether the model is a GP of the user's, fitted to the posterior's map.
    imitated: bool = False
    # The step to which each column was rounded, where the readings no longer show it.
    steps: Array | None = None

    @cached_property
    def sd(self) -> Array:
        """On each column's scale."""
        return self._sd_of(self.posterior) if self.posterior else np.zeros(self.log.width)

    def _sd_of(self, posterior: Posterior) -> Array:
        return (
            np.where(posterior.fit.account.noisy, posterior.fit.account.sensor, 0) ** 0.5
            * self.log.size
        )

    @property
    def last_run(self) -> Array:
        """Its readings that count, in the data's units."""
        rows = self.series.stretch == self.series.stretch[-1]
        return np.where(self.spikes, np.nan, self.series.values)[rows]

    @cached_property
    def smoothed(self) -> Smoothed:
        return self.smoothed_under(np.ones(()))

    @public
    def smoothed_under(self, blur: Array) -> Smoothed:
        """With the sensor's sd at each row so many times its usual. A grid keeps it even."""
        readings, n = self.search.readings, self.log.width
        mean, variance = readings.values, np.zeros(readings.values.shape)
        if self.posterior is not None:
            found = self.posterior.fit.posterior
            if isinstance(found, Linearised):
                mean, variance = replace(found.chain, trust=found.chain.trust / blur**2).path
            else:
                mean, variance = found.path
        elif not readings.seen.all():
            plain = replace(self.search, lags=None, kernel="linear", noise="gaussian")
            mean, variance = plain.best_order(np.zeros(n)).fit.posterior.path
        exact = readings.seen & (self.sd == 0)
        centre = np.where(exact, readings.values, mean) * self.log.size + self.log.offset
        spread = np.where(exact, 0, np.sqrt(np.abs(variance))) * self.log.size
        return Smoothed(self.series, self.spikes, self.log.scales, centre, spread)

    def innovations(self, rng: np.random.Generator) -> tuple[Step, Array, Indices]:
        """The law of each row's readings given those before; the readings; and their stretches.

        In model coordinates. A missing reading is drawn from its law.
        """
        assert self.posterior is not None
        fit, log = self.posterior.fit, self.log
        known, rows = fit.filtered, fit.around.linked > 0
        steps = coarse_steps(fit) if self.steps is None else self.steps / log.size
        misses = fit.readings.values - known.expected
        scores = misses / np.sqrt(known.variance)
        if steps.any():
            # Rounding adds step² / 12. A reading stands for its cell, and takes a place in it.
            sd = np.sqrt(np.maximum(known.variance - steps**2 / 12, known.variance / 2))
            low, high = (ndtr((misses + side * steps / 2) / sd) for side in (-1, 1))
            placed = low + (high - low) * rng.random(low.shape)
            scores = np.where(steps > 0, ndtri(placed.clip(ROUND_OFF, 1 - ROUND_OFF)), scores)
        scores = np.where(fit.readings.seen, scores, rng.standard_normal(scores.shape))[rows]
        mean, sd = (
            known.expected[rows] * log.size + log.offset,
            known.variance[rows] ** 0.5 * log.size,
        )
        # The filter is Gaussian, so under a mixture or a sharp bend only their order is a test.
        if self.posterior.law.noise.form.components > 1 or fit.curved:
            scores = ndtri((scores.argsort(axis=0).argsort(axis=0) + 0.5) / len(scores))
        shared = np.atleast_2d(np.corrcoef(scores.T))
        noise = Step(
            np.zeros((1, *sd.shape)), sd[None] ** 2, None, shared if log.width > 1 else None
        )
        return noise.plus(mean, np.zeros(sd.shape)), mean + sd * scores, self.series.stretch[rows]

    @property
    def findings(self) -> Iterator[Finding]:
        names, values = self.series.names, self.series.values
        driven = bool(self.series.input_names)  # A plant's draws are its committee's alone.
        if self.sd.any():
            yield say.of_true_state(names, self.sd.tolist())
            yield from self._on_split()
        untested = self.reason.values.get("why") in ("angle", "lags", "piled")
        if untested or (self.reason.severity == "warning" and not self.failed):
            yield self.reason
        if self.rival:
            yield say.sensor_possible(names, self._sd_of(self.rival).tolist(), not driven)
        if self.failed:
            yield say.hidden_fit_failed()
        if self.spikes.any():
            sizes = np.abs(values - np.nanmedian(values, axis=0)) / self.log.values.std(axis=0)
            row, i = np.unravel_index(np.where(self.spikes, sizes, -1).argmax(), values.shape)
            yield say.spikes_set_aside(int(self.spikes.sum()), names[i], float(values[row, i]))
        for i in np.flatnonzero(self.spikes[-1]):
            yield say.ends_in_spike(names[i], float(values[-1, i]))
        if self.posterior and (missing := int(np.isnan(values).sum())):
            yield say.gaps_bridged(missing)

    def _on_split(self) -> Iterator[Finding]:
        assert self.posterior is not None
        doubt = self.posterior.doubt
        errors = doubt.errors[doubt.account.blocks[-3]]
        i = int(errors.argmax())
        sd = np.sqrt(doubt.account.process[i]) * self.log.size[i]
        low, high = (sd * np.maximum(1 + _LEVELS * errors[i] / 2, 0)).tolist()
        if high > WIDE_SPLIT * low:
            yield say.split_in_doubt(self.series.names[i], low, high)
