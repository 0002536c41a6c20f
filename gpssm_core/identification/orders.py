"""What straight maps say of a log: its lags, its dead times, and whether it had feedback."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from gpssm_core.arrays import Array, Indices
from gpssm_core.estimation.estimator import SEARCH_ROWS
from gpssm_core.estimation.lines import profile_likelihood
from gpssm_core.estimation.regression import DECISIVE, LEAST_VARIANCE, regularised
from gpssm_core.gp.low_rank import spread
from gpssm_core.identification.record import Record, Taps

MOST_LAGS, MOST_INPUT_LAGS, MOST_TAPS = 12, 60, 12
# The search looks back over at most this share of a typical unbroken stretch, or in short
# ones over a quarter, up to so many rows.
_LOOK_BACK, _NEAR_BACK = 1 / 8, 6
_ROUNDS, _CONTROLLER_LAGS = 3, 3
# The share of an input's surprises that is left, if the states fix it: with lags, and with none.
_FIXED, _MOSTLY_FIXED = 1e-3, 0.2


def straight_evidence(sums: Array, count: int) -> float:
    """Of the last column on the others, whose coefficients have the prior N(0, 1).

    `sums` is the table's centred Gram matrix. The noise variance is profiled out.
    """
    noise = max(sums[-1, -1] / count, LEAST_VARIANCE)
    for _ in range(3):
        factor = lapack.dpotrf(regularised(sums[:-1, :-1] / noise), lower=True)[0]
        explained = lapack.dtrtrs(factor, sums[:-1, -1], lower=True)[0]
        left = sums[-1, -1] - explained @ explained / noise
        noise = max(left / count, LEAST_VARIANCE)
    return float(profile_likelihood(left, count) - np.log(factor.diagonal()).sum())


@dataclass(frozen=True, eq=False)
class Orders:
    """`lags`, `taps` and `dead_times` are None where they are free."""

    record: Record
    lags: int | None = None
    taps: int | None = None
    dead_times: tuple[int, ...] | None = None

    @cached_property
    def widest(self) -> Taps:
        record, m = self.record, self.record.n_states
        stretch = 2 * np.median(record.age)
        reach = int(max(_LOOK_BACK * stretch, min(_NEAR_BACK, stretch / 4), 1))
        lags = self.lags or max(min(MOST_LAGS, 2 * MOST_LAGS // m, reach), 1)
        needed = max(self.dead_times or (0,)) + (self.taps or 1)
        last = max(min(MOST_INPUT_LAGS, reach), needed) - 1
        return Taps(m, lags, ((0, last),) * record.n_inputs)

    @cached_property
    def rows(self) -> Indices:
        rows = self.record.rows(self.widest.depth)
        return rows[spread(len(rows), SEARCH_ROWS)]

    @cached_property
    def _sums(self) -> Array:
        """Of the widest taps in the order of `Taps.places`, and then the row itself."""
        taps, record = self.widest, self.record
        past = record.before(self.rows, taps)[:, taps.places(taps.lags).argsort()]
        table = np.hstack([past, record.values[self.rows]])
        table -= table.mean(axis=0)
        return table.T @ table

    def _of(self, features: Indices, column: int) -> float:
        used = np.append(features, column - self.record.values.shape[1])
        return straight_evidence(self._sums[np.ix_(used, used)], len(self.rows))

    def evidence(self, taps: Taps, also: tuple[int, ...] = ()) -> float:
        features = np.append(taps.places(self.widest.lags), np.array(also, dtype=np.intp))
        return sum(self._of(features, state) for state in range(taps.n_states))

    @cached_property
    def best(self) -> Taps:
        """Coordinate ascent, from wide windows so that no dead time is missed."""
        wide = self.widest
        taps = replace(wide, lags=self.lags or min(wide.lags, 2))
        for _ in range(_ROUNDS):
            before = taps
            for i in range(len(taps.windows)):
                taps = max(self._other_windows(taps, i), key=self.evidence)
            if self.lags is None:
                options = (replace(taps, lags=lags) for lags in range(1, wide.lags + 1))
                taps = max(options, key=self.evidence)
            if taps == before:
                break
        for i in range(len(taps.windows)):
            # The best of many dead times gains a few nats even for an input that does nothing.
            plain = replace(
                taps, windows=(*taps.windows[:i], (0, (self.taps or 1) - 1), *taps.windows[i + 1 :])
            )
            chance = self.evidence(taps) < self.evidence(plain) + DECISIVE
            if chance and not self.dead_times and taps.windows[i][0]:
                taps = plain
        return taps

    def _other_windows(self, taps: Taps, i: int) -> Iterator[Taps]:
        def with_window(first: int, count: int) -> Taps:
            window = first, min(first + count - 1, end)
            return replace(taps, windows=(*taps.windows[:i], window, *taps.windows[i + 1 :]))

        end = self.widest.windows[i][1]
        counts = [self.taps] if self.taps else range(1, min(MOST_TAPS, end + 1) + 1)
        held = self.taps or min(taps.windows[i][1] - taps.windows[i][0] + 1, 3)
        if self.dead_times:
            firsts = [self.dead_times[i]]
        else:
            starts = range(end + 2 - (self.taps or 1))
            found = max(starts, key=lambda first: self.evidence(with_window(first, held)))
            firsts = [first for first in starts if abs(first - found) <= 2 or first == 0]
        return (with_window(first, count) for first in firsts for count in counts)

    def _left(self, features: Indices, column: int) -> float:
        """The sum of squares that least squares on these features leaves of a column."""
        sums, target = self._sums, column - self.record.values.shape[1]
        fit = np.linalg.lstsq(sums[np.ix_(features, features)], sums[features, target])[0]
        left = sums[target, target] - fit @ sums[features, target]
        return float(max(left, LEAST_VARIANCE * len(self.rows)))

    def _past(self, lags: int, input_lags: int) -> Indices:
        m, p, wide = self.record.n_states, self.record.n_inputs, self.widest
        inputs = wide.lags * m + np.arange(p * min(input_lags, wide.input_lags))
        return np.r_[np.arange(m * min(lags, wide.lags)), inputs]

    def excitation(self, i: int) -> float:
        """The sum of squares of an input that neither its own past nor the states explain."""
        features = np.r_[self._past(_CONTROLLER_LAGS, _CONTROLLER_LAGS), self._same_row]
        return self._left(features, self.record.n_states + i)

    @property
    def _same_row(self) -> Indices:
        return np.arange(self.record.n_states) - self.record.values.shape[1]

    @cached_property
    def steered(self) -> tuple[int, ...]:
        """The inputs that follow the states.

        Either the states' past predicts one beyond the inputs' own (Granger's test), or the states
        all but fix it, which that test cannot see.
        """

        def follows(i: int) -> bool:
            column, depths = self.record.n_states + i, range(1, MOST_LAGS + 1)
            alone, *both = (
                max(self._of(self._past(lags, depth), column) for depth in depths)
                for lags in range(_CONTROLLER_LAGS + 1)
            )
            own, free = self._left(self._past(0, _CONTROLLER_LAGS), column), self.excitation(i)
            static = self._left(self._same_row, column) < min(2 * free, _MOSTLY_FIXED * own)
            return max(both) > alone + DECISIVE or static or free < _FIXED * own

        return tuple(filter(follows, range(self.record.n_inputs)))

    @property
    def answers_at_once(self) -> bool:
        """Whether a row's states depend on that row's inputs. Under feedback it is the reverse."""
        if self.dead_times:
            return False
        same_row = tuple(range(-self.record.n_inputs, 0))
        return self.evidence(self.best, same_row) > self.evidence(self.best) + DECISIVE
