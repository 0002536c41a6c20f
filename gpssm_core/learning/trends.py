"""Whether a log trends or grows, so that it has no equilibrium to learn."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.scales import Scale
from gpssm_core.estimation.soundness import spectral_radius
from gpssm_core.learning.log import Log, Rows

# t values that a log with no trend passes about 3 times in 1,000, even if it is a random walk:
# of the mean change, and of a trend in Dickey and Fuller's regression.
DRIFT_T, TREND_T = 3.0, 3.8
# A log that passes between its lowest and highest quarters fewer times could be a random walk:
# about nine in ten of those do.
LEAST_SWINGS = 6
# Shares of the variance on a straight line in time: the least worth a word, the least that rules
# out an equilibrium, and what is a trend without further proof.
LEAST_SHARE, RULING_SHARE, PLAIN_SHARE = 0.15, 0.4, 0.8
# Each half of the log has at least this share of a trend's slope. A jump or a start-up has not.
KEPT_UP = 0.25
# The last shares of a log in which a trend is sought too, while they have so many rows.
LATE_PARTS, LEAST_LATE_ROWS = (0.5, 0.25), 40
# A growing log swells by this factor from its middle to its end, which is its last share END.
SWELLING, END = 1.5, 0.3
# It grows without this last share of its rows too.
LAST = 0.1


def trend(log: Log, clock: Array, column: int) -> float:
    """The share of a column's variance that lies on a steady trend, or 0 if it has none.

    `clock` has each row's time. Runs whose clocks overlap may each have their own level.
    """
    slope, share = _steady_line(log, clock, column)
    proven = share > PLAIN_SHARE or (share and _is_proven(log, clock, column, slope))
    return max(share if proven else 0.0, _late_trend(log, clock, column))


def _late_trend(log: Log, clock: Array, column: int) -> float:
    """A trend may set in late, or gather pace. It then goes on to the end, beyond all before it."""
    x, groups = log.standard[:, column], _groups(log, clock)
    for part in LATE_PARTS if np.ptp(groups) == 0 else ():
        first = round((1 - part) * len(x))
        if len(x) - first < LEAST_LATE_ROWS or not np.ptp(x[first:]):
            break
        late = Log(x[first:, None], log.stretch[first:], (Scale(),))
        slope, share = _steady_line(late, clock[first:], 0)
        way, end = np.sign(slope), np.median(x[round((1 - LAST * part) * len(x)) :])
        beyond = share >= RULING_SHARE and way * end > (way * x[:first]).max()
        last = slice(round((1 - part / 4) * len(x)), None)
        goes_on = beyond and _line(x[last], clock[last], groups[last])[0] / slope >= 2 * KEPT_UP
        if goes_on and _is_proven(late, clock[first:], 0, slope):
            return share
    return 0.0


def _groups(log: Log, clock: Array) -> Rows:
    return np.zeros(len(clock), int) if (np.diff(clock) > 0).all() else log.stretch


def _steady_line(log: Log, clock: Array, column: int) -> tuple[float, float]:
    """The slope in time, and its share of the variance if both halves keep it up."""
    x, groups = log.standard[:, column], _groups(log, clock)
    slope, share = _line(x, clock, groups)
    late = _centred(clock, groups) > 0
    halves = [_line(x[half], clock[half], groups[half])[0] for half in (late, ~late)]
    return slope, share * bool(share >= LEAST_SHARE and min(np.divide(halves, slope)) >= KEPT_UP)


def _is_proven(log: Log, clock: Array, column: int, slope: float) -> bool:
    rows, changes, past = _changes(log, column)
    t = _centred(clock, _groups(log, clock))[rows] / clock.std()
    with_time = np.column_stack([past, log.standard[rows - 1, column], t])
    drifting = _t_values(changes, past)[0] * np.sign(slope) > DRIFT_T
    return bool(drifting or _t_values(changes, with_time)[-1] * np.sign(slope) > TREND_T)


def returns(log: Log, column: int) -> bool:
    """Whether the column is seen to come back: in the whole log, or plainly after a start-up."""
    x = log.standard[:, column]
    return max(_swings(x), _swings(x[len(x) // 2 :]) // 2) >= LEAST_SWINGS


def _swings(x: Array) -> int:
    low, high = np.quantile(x, [0.25, 0.75])
    sides = np.sign(x - x.mean()) if low == high else (x >= high) * 1.0 - (x <= low)
    return int(np.count_nonzero(np.diff(sides[sides != 0])))


def growth(log: Log) -> float:
    """The factor by which the log's swings grow each step, or 0 if they do not."""
    lags = 2 if len(log.rows(2)) > 10 * log.width else 1
    rows = log.rows(lags)
    radius = _radius(log, rows, lags)
    first = np.arange(len(log.age)) - log.age
    length = np.bincount(first)[first] - 1
    if radius <= 1 or length[rows].mean() * np.log(radius) < np.log(SWELLING):
        return 0.0
    if length.max() == 1:
        return radius
    squares, part = (
        ((log.standard - log.standard[first]) ** 2).sum(axis=1),
        log.age / (length + 0.5),
    )
    middle, end = squares[(part > END) & (part <= 1 - END)], squares[part > 1 - END]
    # By medians, since a glitch in the last row also looks like an unstable map.
    swells = len(middle) and len(end) and np.median(end) > SWELLING**2 * np.median(middle)
    # One flood at the end does both, but the rows before it show no growth.
    early = rows[part[rows] <= 1 - LAST]
    return radius if swells and _radius(log, early, lags) > 1 else 0.0


def _radius(log: Log, rows: Rows, lags: int) -> float:
    features = np.column_stack([np.ones(len(rows)), log.before(rows, lags)])
    return spectral_radius(np.linalg.lstsq(features, log.standard[rows])[0][1:].T)


def speeds_up(log: Log, column: int) -> bool:
    """Whether the changes rise with the level, as those of a steady trend do not."""
    rows, changes, _ = _changes(log, column)
    with_level = np.column_stack([np.ones(len(rows)), log.standard[rows - 1, column]])
    return bool(_t_values(changes, with_level)[-1] > DRIFT_T)


def _centred(x: Array, groups: Rows) -> Array:
    labels = np.unique(groups, return_inverse=True)[1]
    return x - (np.bincount(labels, x) / np.bincount(labels))[labels]


def _line(x: Array, clock: Array, groups: Rows) -> tuple[float, float]:
    """The slope of x in time, and the share of its variance that this explains."""
    x, t = _centred(x, groups), _centred(clock, groups)
    product, span = float(x @ t), float(t @ t)
    return (product / span, product**2 / span / len(x)) if product else (0.0, 0.0)


def _changes(log: Log, column: int) -> tuple[Rows, Array, Array]:
    """Rows, their changes, and a constant beside as many past changes as Akaike's rule keeps."""
    most = int(min(12 * (len(log.age) / 100) ** 0.25, 24, len(log.age) / 8, np.median(log.age) / 2))
    rows = log.rows(most + 1)
    window = log.standard[rows[:, None] - np.arange(most + 2), column]
    steps = -np.diff(window, axis=1)
    past = np.column_stack([np.ones(len(rows)), steps[:, 1:]])
    explained = np.cumsum((steps[:, 0] @ np.linalg.qr(past)[0]) ** 2)
    left = np.maximum(steps[:, 0] @ steps[:, 0] - explained, np.finfo(float).eps)
    kept = 1 + np.argmin(len(rows) * np.log(left) + 2 * np.arange(len(left)))
    return rows, steps[:, 0], past[:, :kept]


def _t_values(y: Array, features: Array) -> Array:
    inverse = np.linalg.pinv(features)
    coefficients = inverse @ y
    residuals = y - features @ coefficients
    variance = residuals @ residuals / max(len(y) - len(inverse), 1) + np.finfo(float).eps ** 2
    return coefficients / np.sqrt(variance * (inverse**2).sum(axis=1) + np.finfo(float).tiny)
