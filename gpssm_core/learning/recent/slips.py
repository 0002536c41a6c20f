"""Where a history's cycle last slipped, as it does when a row is lost or repeated unseen."""

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.estimation.regression import STRONG
from gpssm_core.learning.recent.push import Push

# So many turns must follow a slip, since one odd turn may be a holiday.
TURNS = 2
# Misses are weighed by Student's law, so that no lone one passes for a slip.
FREEDOM = 5


def last_slips(push: Push, misses: Array, noise: Array, period: float) -> Indices:
    """For each column of `misses`, in noise sds, the row from which a new push is far likelier than
    the old one going on. Zero if there is none.

    The push is the same backwards in time, so one pass each way weighs every row.
    """

    def nats(way: int) -> Array:
        shocks, sds, _ = push.filtered(misses[::way], noise[::way])
        each = (FREEDOM + 1) / 2 * np.log1p(shocks**2 / FREEDOM) + np.log(sds)[:, None]
        return -np.pad(each.cumsum(axis=0), [(1, 0), (0, 0)])

    before, after = nats(1), nats(-1)[::-1]
    gains = before + after - np.maximum(before[-1], after[0])
    gains = gains[: max(len(gains) - round(TURNS * period), 1)]
    return gains.argmax(axis=0) * (gains.max(axis=0) > np.log(len(misses)) + STRONG)
