"""The end of the log that a forecast carries on from, which gives it its dates."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from gpssm_core.calls import public
from gpssm_core.checks import InputError
from gpssm_core.data.result import Series, Transitions
from gpssm_core.learning.reading import LogSource, read_log, rows_in_order
from gpssm_core.propagation.tube import Past, Tube

Forecast = TypeVar("Forecast", bound=Callable[..., Tube])
# Enough rows to show a calendar's rhythm, such as that of weekdays.
_LEAST_ROWS = 12


def continuing(forecast: Forecast) -> Forecast:
    """For a model's `forecast`: its tube keeps the rows that led up to it."""

    @wraps(forecast)
    def with_past(model: Any, steps: int, history: Any = None, *args: Any, **options: Any) -> Tube:
        tube = forecast(model, steps, history, *args, **options)
        log = model.data if history is None else history
        return replace(tube, past=past_of(log, model.names, tube.steps))

    return cast(Forecast, public(with_past))


def is_bare(history: Any) -> bool:
    """Whether it is numbers alone, with no time."""
    return isinstance(history, np.ndarray | list | tuple | int | float)


def past_of(log: LogSource, names: tuple[str, ...], steps: int) -> Past | None:
    """As many unbroken rows as the forecast has steps. None for bare numbers."""
    kept = slice(-1 - max(steps, _LEAST_ROWS), None)
    if is_bare(log):
        return None
    try:
        data = log if isinstance(log, Transitions) else read_log(log, names, {})
    except InputError:
        return _too_few_for_a_log(log, names)
    series: Series = data.gapped or rows_in_order(data)
    rows = np.flatnonzero(series.stretch == series.stretch[-1])[kept]
    return Past(series.values[rows], series.time[rows], series.time_name, series.dated, series.zone)


def _too_few_for_a_log(log: Any, names: tuple[str, ...]) -> Past | None:
    """A few dated rows of a frame are still a history."""
    if getattr(getattr(log, "index", None), "inferred_type", "") != "datetime64":
        return None
    frame = (log.to_frame(names[0]) if log.ndim == 1 else log).sort_index()
    if not set(names) <= set(frame.columns):
        return None
    seconds = frame.index.as_unit("us").asi8 / 1e6
    values = frame[list(names)].to_numpy(float, na_value=np.nan)
    return Past(values, seconds, str(frame.index.name or "time"), True, frame.index.tz)
