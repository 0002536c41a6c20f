"""From a table to pairs (x, x') that never span a gap, a missing value, a restart or two runs."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import MAX_STATES, InputError, one_of, whole_number
from gpssm_core.data import account
from gpssm_core.data.reading import Source, read_table
from gpssm_core.data.result import Account, Index, Series, Transitions
from gpssm_core.data.roles import Choice, Names, Roles, assign_roles, run_values
from gpssm_core.data.scales import SCALES, Scale
from gpssm_core.data.table import MAX_ROWS, Column, Table, fold, listing
from gpssm_core.data.timeline import Link, Timeline, build_timeline, step_in_units

MIN_PAIRS = 3


def load_transitions(
    path: Source | Table,
    states: Names | None = None,
    time: Choice = None,
    run: Choice = None,
    lags: int = 1,
    thin: int = 1,
    scale: Names | Mapping[str, str] = "linear",
    *,
    only: str | float | Sequence[str | float] | None = None,
    next_states: Names | Literal[False] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Transitions:
    """The pairs in a file (a path, bytes, or a table that was read before).

    `states`, `time`, `run` and `next_states` name columns. None finds them from the headings and
    the values; False says that there is no such column. `next_states` is for files with a whole
    pair on each row. `lags` values of each state make up x, `thin` keeps every so-many-th row,
    `scale` is one of SCALES (for all states, or for each), and `only` keeps the runs so labelled.
    """
    lags = whole_number("lags", lags, 1, MAX_STATES)
    thin = whole_number("thin", thin, 1, MAX_ROWS)
    table = (
        path
        if isinstance(path, Table)
        else read_table(path, decimal=decimal, dates=dates, sheet=sheet, encoding=encoding)
    )
    roles = assign_roles(table, states, time, run, next_states)
    _check_shape(roles, lags, thin)
    scales = _scales(table, roles.states, scale)
    rows, left_out = _chosen_rows(table, roles.run, only)
    make = _explicit_pairs if roles.next_states else _successive_pairs
    series, X, Y, stretch, step, omitted, notes = make(table, roles, scales, rows, lags, thin)
    left_out += omitted
    if len(X) < MIN_PAIRS:
        raise InputError(
            f"The file's {account.counted(len(table.lines), 'row')} give "
            f"{account.counted(len(X), 'pair')} with lags = {lags} and thin = {thin}, and a model "
            f"needs at least {MIN_PAIRS}. {''.join(f'Left out: {text} ' for text in left_out[:2])}"
            "Give a longer series, or change these settings."
        )
    _check_variation(series)
    used = [c for c in (*roles.states, *roles.next_states, roles.time) if c is not None]
    notes = [*table.notes, *roles.notes, *(note for c in used for note in c.notes), *notes]
    time_step, time_unit = (
        step_in_units(step * thin, roles.time) if step and roles.time else (None, "")
    )
    return Transitions(
        X=X,
        Y=Y,
        names=tuple(_lagged(name, lag) for lag in range(lags) for name in series.names),
        scales=scales * lags,
        lags=lags,
        time_step=time_step,
        time_unit=time_unit,
        stretch=stretch,
        series=series,
        account=Account(len(table.lines), len(X), tuple(left_out), tuple(notes)),
    )


def _lagged(name: str, lag: int) -> str:
    return f"{name}, {account.counted(lag, 'step')} back" if lag else name


def _check_shape(roles: Roles, lags: int, thin: int) -> None:
    if len(roles.states) * lags > MAX_STATES:
        raise InputError(
            f"states has {len(roles.states)} columns ({listing([c.name for c in roles.states])}) "
            f"and lags is {lags}, which makes {len(roles.states) * lags} states. The limit is "
            f"{MAX_STATES}: choose fewer columns or lags."
        )
    if roles.next_states and (lags, thin) != (1, 1):
        raise InputError(
            f"lags is {lags} and thin is {thin}, but each row of this file is a whole pair. "
            "Set both to 1."
        )


def _scales(
    table: Table, states: tuple[Column, ...], scale: Names | Mapping[str, str]
) -> tuple[Scale, ...]:
    if isinstance(scale, Mapping):
        given = {table.column(name, "scale"): kind for name, kind in scale.items()}
        if stray := [c.name for c in given if c not in states]:
            raise InputError(f"scale names {stray[0]!r}, which is not a state. Remove it.")
        kinds = [given.get(column, "linear") for column in states]
    else:
        kinds = (
            [scale] * len(states)
            if isinstance(scale, str) or not np.iterable(scale)
            else list(scale)
        )
    if len(kinds) != len(states):
        raise InputError(
            f"scale has {len(kinds)} entries for {len(states)} state(s). Give one, or one for each."
        )
    return tuple(SCALES[one_of("scale", kind, SCALES)] for kind in kinds)


def _chosen_rows(table: Table, run: Column | None, only: object) -> tuple[Index, list[str]]:
    rows = np.arange(len(table.lines))
    if run is None:
        if only is not None:
            raise InputError(f"only is {only!r:.60}, but there is no run column. Choose one.")
        return rows, []
    values = run_values(run)
    keep = np.isfinite(values)
    left_out = list(account.missing_values(table, [run], rows[~keep]))
    if only is not None:
        labels = {fold(run.text(v)): v for v in np.unique(values[keep])}
        wanted = list(only) if isinstance(only, list | tuple | np.ndarray) else [only]
        keys = [fold(label if isinstance(label, str) else f"{label:.12g}") for label in wanted]
        if not keys or not labels.keys() >= set(keys):
            choices = listing([run.text(v) for v in labels.values()])
            raise InputError(f"only is {only!r:.60}. Choose a run in {run.name!r}: {choices}.")
        others = keep & ~np.isin(values, [labels[key] for key in keys])
        keep &= ~others
        if others.any():
            left_out.append(f"{account.counted(int(others.sum()), 'row')} of other runs.")
    return rows[keep], left_out


def _values(columns: tuple[Column, ...], rows: Index) -> Array:
    return np.column_stack([column.usable_values()[rows] for column in columns])


def _on_scale(
    table: Table, columns: tuple[Column, ...], scales: tuple[Scale, ...], rows: Index
) -> Array:
    values = _values(columns, rows)
    for j, (column, scale) in enumerate(zip(columns, scales, strict=True)):
        if (outside := ~scale.admits(values[:, j])).any():
            row = rows[outside].min()
            raise InputError(
                f"scale is {scale.name!r}, which needs {scale.needs}, but {column.name!r} is "
                f"{column.values[row]:g} at line {table.lines[row]}. Choose another scale."
            )
        values[:, j] = scale.to_model(values[:, j])
    return values


def _check_variation(series: Series) -> None:
    for name, values in zip(series.names, series.values.T, strict=True):
        if values.min() == values.max():
            raise InputError(
                f"{name!r} is {values[0]:g} in every row, so there is nothing to learn from it. "
                "Leave it out of the states."
            )


def _stretches(joined: np.ndarray) -> Index:
    """Numbers the rows' stretches, given whether each row after the first follows the last."""
    return np.concatenate([[0], np.cumsum(~joined)])


def _place_in_stretch(stretch: Index) -> Index:
    return np.arange(len(stretch)) - np.searchsorted(stretch, stretch)


_Pairs = tuple[Series, Array, Array, Index, float | None, list[str], list[str]]


def _successive_pairs(
    table: Table, roles: Roles, scales: tuple[Scale, ...], rows: Index, lags: int, thin: int
) -> _Pairs:
    time = roles.time
    left_out = list(account.missing_values(table, [*roles.states, *filter(None, [time])], rows))
    line = _timeline(table, roles, rows)
    left_out += account.breaks(table, line, time, roles.run)
    whole = np.isfinite(_values(roles.states, line.order).sum(axis=1))
    stretch = _stretches((line.links == Link.STEP) & whole[1:] & whole[:-1])[: len(whole)]
    other_rate = np.flatnonzero(line.links == Link.OTHER_RATE)
    whole[other_rate] = whole[other_rate + 1] = False
    keep = whole & (_place_in_stretch(stretch) % thin == 0)
    if thin > 1:
        left_out.append(f"{account.counted(int((whole & ~keep).sum()), 'row')} thinned out.")
    kept, stretch = line.order[keep], stretch[keep]
    series = _series(roles, kept, stretch)
    z = _on_scale(table, roles.states, scales, kept)
    ends = np.flatnonzero(_place_in_stretch(stretch) >= lags)
    X, Y = (np.hstack([z[ends - back - lag] for lag in range(lags)]) for back in (1, 0))
    return series, X, Y, stretch[ends], line.step, left_out, list(account.timing_notes(line, time))


def _timeline(table: Table, roles: Roles, rows: Index) -> Timeline:
    runs = None if roles.run is None else run_values(roles.run)
    if roles.time is None:
        return build_timeline(rows, None, runs)
    times = roles.time.usable_values()
    line = build_timeline(rows[np.isfinite(times[rows])], times, runs)
    if line.share(Link.REPEAT) > 0.4:
        row = line.order[1:][line.links == Link.REPEAT][0]
        raise InputError(
            f"The time {roles.time.name!r} repeats again and again, first as "
            f"{roles.time.text(times[row])} at line {table.lines[row]}. If the rows belong to "
            "several series, choose the run column. If they are evenly spaced, use no time column."
        )
    return line


def _explicit_pairs(
    table: Table, roles: Roles, scales: tuple[Scale, ...], rows: Index, lags: int, thin: int
) -> _Pairs:
    columns = roles.states + roles.next_states
    left_out = list(account.missing_values(table, list(columns), rows))
    rows = rows[np.isfinite(_values(columns, rows)).all(axis=1)]
    X, Y = (_on_scale(table, side, scales, rows) for side in (roles.states, roles.next_states))
    stretch = _stretches((Y[:-1] == X[1:]).all(axis=1))[: len(rows)]
    arrows = [
        f"{a.name!r} to {b.name!r}" for a, b in zip(roles.states, roles.next_states, strict=True)
    ]
    note = f"Each row is a whole pair: {listing(arrows)}."
    return _series(roles, rows, stretch), X, Y, stretch, None, left_out, [note]


def _series(roles: Roles, rows: Index, stretch: Index) -> Series:
    time = roles.time
    return Series(
        names=tuple(column.name for column in roles.states),
        values=_values(roles.states, rows),
        time=rows.astype(float) + 1 if time is None else time.values[rows],
        time_name=None if time is None else time.name,
        dated=time is not None and time.kind == "date",
        stretch=stretch,
    )
