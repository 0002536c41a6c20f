"""The numbers that loggers write when they have none."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.data.result import Index
from gpssm_core.data.table import Column, Mask, tally
from gpssm_core.findings import reading as say

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(1, 10) for part in range(5)][1:]
_LIMITS = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)]
_HUGE = [10.0**power for power in range(20, 39)] + [9.96921e36, 9.9e37, 9.91e37, 3.4028235e38]
_FILLS = np.array([*_NINES, 999.25, 6999, 7777, 7999, 8888, 88888, *_LIMITS, *_HUGE], "f4")
_UNPLUGGED = -127  # What the commonest digital thermometers report with no probe.
# In ranges of the other values: how far off a recurring one is pointed out, or taken as a fill.
_ODD, _ABSURD = 3, 100
_ROUNDED = 1e-3  # A sum of rounded values is off by less than this share.
_FEW_LEVELS = 10  # A column with no more values than this may be a switch, with -1 for one side.


def without_fills(column: Column, lines: Index, fills: ArrayLike, guess: bool) -> Column:
    """`fills` become missing, and with `guess` so do those that stand apart."""
    if column.kind != "number":
        return column
    # In single precision, since many files were made in it: -99.99 is then written -99.9899979.
    filled = np.isin(column.values.astype("f4"), np.asarray(fills, "f4"))
    values = np.where(filled | np.isinf(column.values), np.nan, column.values)
    if guess:
        filled |= _usual_fills(values)
        values[filled] = np.nan
    for end in (np.fmin.reduce(values), np.fmax.reduce(values)) if guess else ():
        # Any other number may serve, if it comes again and again. Zero may well be a reading.
        rest = values[~(at := values == end) & np.isfinite(values)]
        if at.sum() > 2 and _is_varied(rest):
            distance = _gap(end, rest) / np.ptp(rest)
            if end and distance > _ABSURD:
                filled |= at
            elif distance > _ODD:
                column = column.noting(say.maybe_fill(column.name, float(end), *tally(lines[at])))
    for row in _first_thousand(values):
        column = column.noting(say.maybe_thousands(column.name, values.item(row), int(lines[row])))
    if filled.any():
        value = float(column.values[filled.argmax()])
        column = column.noting(say.fill_values(column.name, value, *tally(lines[filled])))
    return replace(column, values=np.where(filled, np.nan, values))


def ends_with_sum(column: Column) -> bool:
    """Whether the last value adds up all others, and lies further off than doubling would."""
    rest, last = column.values[:-1][np.isfinite(column.values[:-1])], column.values[-1]
    sums = column.kind == "number" and rest.size > 3 and abs(rest.sum() / last - 1) < _ROUNDED
    return bool(sums and _gap(last, rest) > 2 * np.ptp(rest) > 0)


def _usual_fills(values: Array) -> Mask:
    """Such as 999, or a negative whole number that recurs below all others, if it stands apart."""
    size = np.abs(values).astype("f4")
    listed = np.isin(size, _FILLS[np.nanmax(size, initial=0) >= _FILLS]) | (values == _UNPLUGGED)
    lowest = values == (low := np.nanmin(values, initial=0))
    found: Mask = listed | (lowest & bool(low < 0 and low % 1 == 0 and lowest.sum() > 2))
    if not found.any() or (rest := values[~found & np.isfinite(values)]).size < 3:
        return np.zeros_like(found)
    odd = values[found]
    # Apart on the column's scale and on its own, so that a 99 among values near 100 stays.
    far = _gap(odd, rest) > np.maximum(np.ptp(rest) / 2, np.abs(odd) / 4)
    # Negative where the others are not, or barely, as with sunlight at night.
    below = odd < 10 * min(rest.min(), 0)
    found[found.copy()] = np.where(listed[found], far | below, far & _is_varied(rest))
    return found


def _gap(odd: Array, rest: Array) -> Array:
    return np.maximum(rest.min() - odd, odd - rest.max())


def _is_varied(values: Array) -> bool:
    return len(np.unique(values[:10_000])) > _FEW_LEVELS


def _first_thousand(values: Array) -> list[int]:
    """1.002 beside 998 and nothing between, although other columns prove that mark the decimal."""
    hundreds, units = (values >= 100) & (values < 1000), (values > 1) & (values < 10)
    apart = hundreds.any() and (hundreds | units | (values == 1) | np.isnan(values)).all()
    grouped = apart and not (values[hundreds] % 1).any() and (values[units] % 1).any()
    return [int(units.argmax())] if grouped else []
