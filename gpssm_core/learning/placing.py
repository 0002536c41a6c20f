"""Where in a cycle a history with no times ends."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.season import Season
from gpssm_core.estimation.regression import STRONG
from gpssm_core.learning.recent.model import MOST_HISTORY
from gpssm_core.learning.recent.slips import AS_USUAL, TURNS
from gpssm_core.tolerances import TINY

# A history is moved only if it has a whole turn, or so many rows. Fewer may be a "what if".
_ENOUGH_ROWS = 12


@dataclass(frozen=True, eq=False)
class Placing:
    """Each state's anomaly is taken for `memory` times the last, plus noise of this `variance`."""

    season: Season
    memory: Array
    variance: Array

    @classmethod
    def of(cls, season: Season, last: Array, following: Array) -> "Placing":
        """From the pairs of anomalies in the log."""
        memory = np.corrcoef(last.T, following.T).diagonal(last.shape[1])
        widest = season.at(season.throughout(MOST_HISTORY))[1].max(axis=0)
        return cls(season, memory, (following - memory * last).var(axis=0) * widest**2)

    def end_of(self, z: Array, start: float) -> float:
        """The row at which z, (rows, states) on their scales, ends.

        A row may have been lost unseen, so ever fewer of the latest rows have the last word, if
        they fit their place as well as rows usually do.
        """
        least = max(round(TURNS * self.season.periods[-1]), _ENOUGH_ROWS)
        z = z[-MOST_HISTORY:]
        start = self._likeliest_end(z, start)[0]
        while len(z) > least:
            z = z[-max(len(z) // 2, least) :]
            end, fits = self._likeliest_end(z, start)
            start = end if fits and np.isfinite(z).sum(axis=0).min() >= least else start
        return start

    def _likeliest_end(self, z: Array, start: float) -> tuple[float, bool]:
        """`start`, unless another is far likelier; and whether any place fits as usual.

        Beforehand, `start` is as likely as all others.
        """
        places = self.season.whole_rows
        level = self.season.at(start + np.arange(1 - len(z), places))[0]
        z, level = (each[1:] - self.memory * each[:-1] for each in (z, level))
        nats, fits = np.zeros(places), True
        for x, wave, usual in zip(z.T, level.T, self.variance, strict=True):
            seen = np.isfinite(x)
            if (count := seen.sum()) + 1 < min(self.season.periods[0], _ENOUGH_ROWS):
                continue
            # Each place has its own mean, since the level may have moved.
            x, wave = np.where(seen, x - x[seen].mean(), 0), wave - wave.mean()
            squares = np.correlate(wave**2, seen) - np.correlate(wave, seen) ** 2 / count
            misses = x @ x - 2 * np.correlate(wave, x) + squares
            nats += (misses[0] - misses) / (2 * max(usual, misses.min() / count) + TINY)
            fits &= bool(misses.min() < AS_USUAL * usual * count)
        return start + int(nats.argmax() if nats.max() > np.log(places) + STRONG else 0), fits
