"""The columns that several kinds of result share: times, dates, and one for each state."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array, Indices
from gpssm_core.data.result import Series
from gpssm_core.dynamics import StateSpace
from gpssm_core.propagation.tube import Past
from gpssm_core.shown import Columns

# Floats hold every whole number below this.
_EXACT = 2**53
# A time is kept to this many digits of its step. The rest is the log's own rounding.
_DIGITS = 6
_MONTHS_IN = {"months": 1, "years": 12}
_DAYS_IN = {"days": 1, "weeks": 7}
_FIXED_UNITS = ("microseconds", "milliseconds", "seconds", "minutes", "hours", *_DAYS_IN)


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


def dates(seconds: Array, zone: tzinfo | None = None) -> Any:
    """From seconds since 1970. They are in the log's own zone, if it has one."""
    instants = np.rint(seconds * 1e6).astype(np.int64).astype("M8[us]")
    if zone is None:
        return instants
    import pandas as pd  # It is slow to import.

    return pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone)


def on_the_clock(seconds: Array, zone: tzinfo | None) -> Any:
    """The dates as a clock in that zone shows them, for what cannot hold a zone."""
    return dates(seconds) if zone is None else dates(seconds, zone).tz_localize(None).to_numpy()


def in_zone(clock: Any, zone: tzinfo | None) -> Any:
    """The inverse of `on_the_clock`. An hour that the clocks pass twice is the first of the two."""
    if zone is None:
        return clock
    import pandas as pd  # It is slow to import.

    summer = np.ones(len(clock), dtype=bool)
    return pd.DatetimeIndex(clock).tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")


def whole_if_exact(times: Array) -> Any:
    """So that a year reads 2008, and not 2008.0."""
    exact = (np.abs(times) < _EXACT).all() and (times == np.rint(times)).all()
    return times.astype(np.int64) if exact else times


def logged_times(rows: Series | Past) -> Columns:
    return {
        rows.time_name or "row": dates(rows.time, rows.zone)
        if rows.dated
        else whole_if_exact(rows.time)
    }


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
    import pandas as pd  # It is slow to import.

    ahead, step, unit = np.arange(steps + 1), space.time_step, space.time_unit
    local = pd.DatetimeIndex(on_the_clock(past.time, past.zone))
    if (coming := _by_calendar(local, step, unit, ahead)) is not None:
        return in_zone(coming.to_numpy(), past.zone)
    if step and unit in _FIXED_UNITS:
        seconds = step * pd.Timedelta(**{unit: 1}).total_seconds()
    elif len(local) > 1:
        seconds = np.median(np.diff(past.time))
    else:
        return None
    return dates(past.time[-1] + seconds * ahead, past.zone)


def _by_calendar(seen: Any, step: float | None, unit: str, ahead: Indices) -> Any:
    """Months keep their day, days their hour, and weekdays skip the weekend. Otherwise None."""
    import pandas as pd

    if step and unit in _MONTHS_IN:
        months = (round(step * _MONTHS_IN[unit]) * ahead).tolist()
        coming = pd.DatetimeIndex([seen[-1] + pd.DateOffset(months=k) for k in months])
        return coming + pd.offsets.MonthEnd(0) if seen.is_month_end.all() else coming
    days = seen.to_numpy().astype("M8[D]")
    skips_days = (np.diff(days).astype(int) > 1).any()
    if unit == "working days" or (skips_days and (np.busday_count(days[:-1], days[1:]) == 1).all()):
        apart = round(step) if step and unit == "working days" else 1
        later = np.busday_offset(days[-1], apart * ahead, "backward") - days[-1]
    elif step and unit in _DAYS_IN and float(step).is_integer():
        later = (round(step * _DAYS_IN[unit]) * ahead).astype("m8[D]")
    else:
        return None
    return pd.DatetimeIndex(seen.to_numpy()[-1] + later)
