"""Where a history's cycle last slipped, as it does when a row is lost or repeated unseen."""

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.estimation.regression import STRONG
from gpssm_core.learning.recent.push import UNSEEN, Push

# So many turns must follow a slip, since one odd turn may be a holiday.
TURNS = 2
# Their squared misses must be within this factor of the usual, unlike those around an outage.
AS_USUAL = 2.0
# Misses are weighed by Student's law, so that no lone one passes for a slip.
FREEDOM = 5


def last_slips(push: Push, misses: Array, noise: Array, period: float) -> Indices:
    """For each column of `misses`, in noise sds, the row from which a new push is far likelier than
    the old one going on. Zero if there is none.

    The push is the same backwards in time, so one pass each way weighs every row.
    """

    def passed(way: int) -> tuple[Array, Array]:
        """Over the first 0, 1, ... rows of a pass: the log density, and the squared shocks."""
        shocks, sds, _ = push.filtered(misses[::way], noise[::way])
        nats = -(FREEDOM + 1) / 2 * np.log1p(shocks**2 / FREEDOM) - np.log(sds)[:, None]
        totals = np.pad(np.cumsum([nats, shocks**2], axis=1), [(0, 0), (1, 0), (0, 0)])
        return totals[0], totals[1]

    before, (after, squares) = passed(1)[0], (each[::-1] for each in passed(-1))
    seen = np.r_[np.cumsum(noise[::-1] < UNSEEN)[::-1], 0]
    gains = before + after - np.maximum(before[-1], after[0])
    gains[seen < TURNS * period] = -np.inf
    rows = gains.argmax(axis=0)
    steady = squares[rows, np.arange(len(rows))] < AS_USUAL * seen[rows]
    return rows * (steady & (gains.max(axis=0) > np.log(len(misses)) + STRONG))
