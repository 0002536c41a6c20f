"""From whatever the user calls a log to its rows, and from those to lagged pairs."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.reading import read_table
from gpssm_core.data.result import Series, Transitions
from gpssm_core.data.table import Table
from gpssm_core.data.transitions import lagged_name, lagged_pairs, load_transitions
from gpssm_core.learning.log import Log
from gpssm_core.training import TrainingSet

# A path, bytes, a data frame, an array, a `Table` or a ready `Transitions`.
LogSource = Any


def read_log(log: LogSource, states: Any, reading: dict[str, Any]) -> Transitions:
    if not isinstance(log, Transitions):
        reading = {"bridge": True, **reading}
        return load_transitions(log, states, **reading)
    if states is not None or reading:
        raise InputError(
            f"{next(iter(reading), 'states')} says how to read a file, but this log is read "
            "already. Give it to load_transitions instead."
        )
    return log


def rows_in_order(data: Transitions) -> Series:
    """The series. A file of whole pairs has each stretch's last next state added as a row."""
    series = data.series
    if len(data.X) < len(series.values):
        return series
    ends = np.flatnonzero(np.diff(data.stretch, append=-1))
    values = np.insert(series.values, ends + 1, data.to_data(data.Y[ends]), axis=0)
    inputs = np.insert(series.inputs, ends + 1, series.inputs[ends], axis=0)
    series = replace(series, inputs=inputs)
    stretch = np.insert(data.stretch, ends + 1, data.stretch[ends])
    time = np.arange(1.0, len(values) + 1)
    return replace(series, values=values, stretch=stretch, time=time, time_name=None, dated=False)


def on_scales(data: Transitions, series: Series, log: Log, lags: int) -> Transitions:
    """`data` with these lags and the scales of `log`."""
    X, Y, stretch = lagged_pairs(log.modelled, log.stretch, lags)
    names = tuple(lagged_name(name, lag) for lag in range(lags) for name in series.names)
    pairs = replace(data, X=X, Y=Y, names=names, scales=log.scales * lags, lags=lags)
    return replace(
        pairs, stretch=stretch, series=series, account=replace(data.account, pairs=len(X))
    )


def standard_pairs(data: Transitions, log: Log) -> TrainingSet:
    """Every lag of a column, and its next value, standardised as that column of `log` is."""
    offset, size = np.tile(log.offset, data.lags), np.tile(log.size, data.lags)
    return TrainingSet(data.X, data.Y, data.space, offset, size, offset, size)


def last_rows(history: LogSource, names: tuple[str, ...]) -> Array:
    """The rows of a log's last run, with NaN for a missing value. Numbers are taken as they are."""
    if hasattr(history, "iloc"):
        history = _from_frame(history, names)
    if isinstance(history, Transitions | Table | str | bytes | PathLike):
        data = history if isinstance(history, Transitions) else read_log(history, names, {})
        if data.states != names:
            raise InputError(f"history has the columns {data.states}. Give the model's: {names}.")
        series = data.gapped or rows_in_order(data)
        return series.values[series.stretch == series.stretch[-1]]
    try:
        rows = np.array(history, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(
            "history is not a table of numbers. Give a log, or its last rows."
        ) from None
    rows = rows[:, None] if len(names) == 1 == rows.ndim else np.atleast_2d(rows)
    if rows.shape[1:] != (len(names),):
        raise InputError(
            f"history has shape {rows.shape}. Give a row for each time, with a value for each of: "
            f"{', '.join(names)}."
        )
    if not np.isfinite(rows).any():
        raise InputError("history has no value. Give at least one reading.")
    return np.where(np.isfinite(rows), rows, np.nan)


def _from_frame(frame: Any, names: tuple[str, ...]) -> LogSource:
    """Read as a log is, with its gaps and fill values, unless it is too short to be one."""
    frame = frame.to_frame(names[0]) if frame.ndim == 1 else frame
    try:
        return read_log(frame, names, {})
    except InputError:
        table = read_table(frame.sort_index() if frame.index.dtype.kind in "mM" else frame)
        return np.column_stack([table.column(name, "history").values for name in names])
