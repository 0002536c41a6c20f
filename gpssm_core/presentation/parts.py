"""The columns that several kinds of result share: times, dates, and one for each state."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.data.result import Series
from gpssm_core.dynamics import StateSpace
from gpssm_core.propagation.tube import Past
from gpssm_core.shown import Columns

# Floats hold every whole number below this.
_EXACT = 2**53
# A time is kept to this many digits of its step. The rest is the log's own rounding.
_DIGITS = 6
_MONTHS_IN = {"months": 1, "years": 12}


def by_state(labels: Sequence[str], parts: Mapping[str, Any]) -> Columns:
    """A column "label, part" for each state of each part, which is (rows, states)."""
    return {
        f"{label}, {part}": values[:, i]
        for i, label in enumerate(labels)
        for part, values in parts.items()
    }


def measured_labels(space: StateSpace) -> tuple[str, ...]:
    return space.labels[: space.measured]


def time_title(time_step: float | None, time_unit: str) -> str:
    """For a column or an axis of elapsed time."""
    if time_step is None:
        return "step"
    return f"time ({time_unit})" if time_unit else "time"


def elapsed(steps: ArrayLike, time_step: float | None, time_unit: str) -> Columns:
    """The steps, and how long they take if that is known."""
    if time_step is None:
        return {"step": steps}
    return {"step": steps, time_title(time_step, time_unit): np.multiply(steps, time_step)}


def dates(seconds: Array) -> Any:
    """From seconds since 1970."""
    return np.rint(seconds * 1e6).astype(np.int64).astype("M8[us]")


def whole_if_exact(times: Array) -> Any:
    """So that a year reads 2008, and not 2008.0."""
    exact = (np.abs(times) < _EXACT).all() and (times == np.rint(times)).all()
    return times.astype(np.int64) if exact else times


def logged_times(rows: Series | Past) -> Columns:
    return {rows.time_name or "row": dates(rows.time) if rows.dated else whole_if_exact(rows.time)}


def coming_times(past: Past | None, space: StateSpace, steps: int) -> Columns:
    """The log's own time column, carried on from its last row. Empty if it has none."""
    if past is None or past.time_name is None:
        return {}
    if past.dated:
        coming = _coming_dates(past, space, steps)
    else:
        gaps = np.diff(past.time)
        step = gaps.mean() if len(gaps) else space.time_step
        if not step:
            return {}
        decimals = _DIGITS - int(np.floor(np.log10(abs(step))))
        coming = whole_if_exact(np.round(past.time[-1] + step * np.arange(steps + 1), decimals))
    return {} if coming is None else {past.time_name: coming}


def _coming_dates(past: Past, space: StateSpace, steps: int) -> Any:
    """By the calendar, so that months keep their day and a log of weekdays skips the weekend."""
    import pandas as pd  # It is slow to import.

    seen, ahead = pd.DatetimeIndex(dates(past.time)), np.arange(steps + 1)
    step, unit = space.time_step, space.time_unit
    if step and unit in _MONTHS_IN:
        months = (round(step * _MONTHS_IN[unit]) * ahead).tolist()
        coming = pd.DatetimeIndex([seen[-1] + pd.DateOffset(months=k) for k in months])
        return (coming + pd.offsets.MonthEnd(0) if seen.is_month_end.all() else coming).to_numpy()
    days = seen.to_numpy().astype("M8[D]")
    skips_days = (np.diff(days).astype(int) > 1).any()
    if skips_days and (np.busday_count(days[:-1], days[1:]) == 1).all():
        return seen.to_numpy()[-1] + (np.busday_offset(days[-1], ahead, "backward") - days[-1])
    if step and unit:
        return dates(past.time[-1] + pd.Timedelta(**{unit: 1}).total_seconds() * step * ahead)
    return dates(past.time[-1] + np.median(np.diff(past.time)) * ahead) if len(days) > 1 else None
