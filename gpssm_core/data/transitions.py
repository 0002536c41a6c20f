"""From a file and the user's choices to the pairs that a model learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import MAX_STATES, InputError, finite_array, one_of, whole_number
from gpssm_core.data.gaps import SAME_STEP, filled_in, is_sparse, partial_rows, with_gaps
from gpssm_core.data.ordering import DIRECTIONS, Ordered, in_order, stretches, unrounded, whole_rows
from gpssm_core.data.reading import Source, read_table
from gpssm_core.data.result import Account, Index, Series, Transitions
from gpssm_core.data.roles import Choice, Columns, Names, Roles, assign_roles, is_run, run_values
from gpssm_core.data.table import MAX_ROWS, Table, fold
from gpssm_core.data.timeline import UNITS, unit_of_time
from gpssm_core.dynamics.scales import SCALES, Scale
from gpssm_core.findings import Finding
from gpssm_core.findings import reading as say
from gpssm_core.wording import counted, listing

MIN_PAIRS = 3
MAX_LAGS = 24


def load_transitions(
    path: "Source | Table",
    states: Names | None = None,
    time: Choice = None,
    run: Choice = None,
    lags: int = 1,
    thin: int = 1,
    scale: Names | Mapping[str, str] = "linear",
    *,
    inputs: Names | Literal[False] = (),
    only: str | float | Sequence[str | float] | None = None,
    next_states: Names | Literal[False] | None = None,
    time_step: float | None = None,
    time_unit: str | None = None,
    direction: str | None = None,
    bridge: bool = False,
    **reading: Any,
) -> Transitions:
    """The pairs in anything that `read_table` takes, or in a table that was read before.

    `states`, `time`, `run` and `next_states` name columns. None finds them from the headings and
    the values; False says that there is no such column. `next_states` is for files with a whole
    pair on each row. `lags` values of each state make up x, `thin` keeps every so-many-th row,
    `scale` is one of SCALES (for all states, or for each), and `only` keeps the runs so labelled.
    `inputs` names the columns that drive the states, or is "auto".
    `time_step` (between rows), `time_unit` and `direction` (of the rows) overrule the file.
    With `bridge`, as `learn` reads, a default state may have many gaps, and a log with hardly any
    whole pair gets straight lines across them as a first guess.
    """
    lags = whole_number("lags", lags, 1, MAX_LAGS)
    thin = whole_number("thin", thin, 1, MAX_ROWS)
    if time_step is not None and (np.ndim(time_step) or finite_array("time_step", time_step) <= 0):
        raise InputError(f"time_step is {time_step!r:.40}. Give one number above zero.")
    unit = time_unit and one_of("time_unit", unit_of_time(str(time_unit)) or time_unit, UNITS)
    direction = direction or ("oldest_first" if isinstance(path, np.ndarray) else "")
    direction = direction and one_of("direction", direction, DIRECTIONS)
    table = path if isinstance(path, Table) else read_table(path, **reading)
    if only is not None and run is None:
        run = next((c.name for c in table.columns if is_run(c)), None)
    roles = unrounded(table, assign_roles(table, states, time, run, next_states, inputs, bridge))
    if len(roles.states) > MAX_STATES:
        raise InputError(
            f"states has {len(roles.states)} columns ({listing([c.name for c in roles.states])}). "
            f"The limit is {MAX_STATES}: choose fewer."
        )
    if roles.next_states and (lags, thin) != (1, 1):
        raise InputError(
            f"lags is {lags} and thin is {thin}, but each row of this file is a whole pair. "
            "Set both to 1."
        )
    scales = _scales(table, roles.states, scale)
    own = roles.states[0].rows
    everyone = np.arange(len(table.lines)) if own is None else np.flatnonzero(own)
    rows, left_out = _in_runs(table, everyone, roles, only)
    gapped = None
    if roles.next_states:
        ordered = _whole_pairs(table, roles, rows)
    else:
        ordered = _thinned(in_order(table, roles, rows, direction, unit or ""), thin)
        broken = len(ordered.rows) < len(rows) or ordered.stretch.any()
        if broken and thin == 1 and not roles.inputs:
            partial = partial_rows(table, roles, rows, direction, unit or "")
            gapped = _gapped(table, roles, partial)
            if bridge and gapped and is_sparse(gapped):
                roles, ordered = filled_in(roles, partial), partial
            elif not np.isclose(partial.step or 0, ordered.step or 0, rtol=SAME_STEP, atol=0):
                gapped = None
    z = _on_scale(table, roles.states, scales, ordered.rows)
    X, Y, stretch = lagged_pairs(z, ordered.stretch, lags)
    if roles.next_states:
        X, Y = z, _on_scale(table, roles.next_states, scales, ordered.rows)
        stretch = ordered.stretch
    used = (*roles.states, *roles.next_states, *roles.inputs, *filter(None, [roles.time]))
    found = [*table.findings, *roles.findings, *(one for c in used for one in c.findings)]
    found = [one for k, one in enumerate(found) if one not in found[:k]]
    account = Account(len(everyone), len(X), (*found, *left_out, *ordered.findings))
    if len(X) < MIN_PAIRS:
        reasons = f"Left out: {' '.join(account.left_out[:2])} " if account.left_out else ""
        raise InputError(
            f"The file's {counted(len(everyone), 'row')} give {counted(len(X), 'pair')} with lags "
            f"= {lags} and thin = {thin}, and a model needs at least {MIN_PAIRS}. {reasons}"
            "Give a longer series, or other settings."
        )
    step = time_step or ordered.step
    return Transitions(
        X=X,
        Y=Y,
        names=tuple(lagged_name(c.name, lag) for lag in range(lags) for c in roles.states),
        scales=scales * lags,
        lags=lags,
        time_step=float(f"{step * thin:.12g}") if step else None,
        time_unit=unit if unit and (time_step or not roles.time) else ordered.unit,
        stretch=stretch,
        series=_series(table, roles, ordered),
        account=account,
        gapped=gapped,
    )


def lagged_pairs(z: Array, stretch: Index, lags: int) -> tuple[Array, Array, Index]:
    """X, Y and each pair's stretch, from rows in order of time. No pair spans two stretches."""
    ends = np.flatnonzero(_place_in_stretch(stretch) >= lags)
    X, Y = (np.hstack([z[ends - back - lag] for lag in range(lags)]) for back in (1, 0))
    return X, Y, stretch[ends]


def lagged_name(name: str, lag: int) -> str:
    return f"{name}, {counted(lag, 'step')} back" if lag else name


def _series(table: Table, roles: Roles, ordered: Ordered) -> Series:
    time, rows = roles.time, ordered.rows
    if flat := next((c for c in roles.states if (c.values[rows] == c.values[rows[0]]).all()), None):
        raise InputError(
            f"{flat.name!r} is {flat.values[rows[0]]:g} in every row, so there is nothing to learn "
            "from it. Leave it out of the states."
        )
    return Series(
        names=tuple(column.name for column in roles.states),
        units=tuple(column.unit for column in roles.states),
        values=np.column_stack([column.values[rows] for column in roles.states]),
        time=time.values[rows] if time else np.abs(rows - rows.max() * (rows[0] > rows[-1])) + 1.0,
        time_name=time.name if time else None,
        dated=time is not None and time.kind == "date",
        stretch=ordered.stretch,
        input_names=tuple(column.name for column in roles.inputs),
        inputs=np.array([column.values[rows] for column in roles.inputs]).reshape(-1, len(rows)).T,
        places=tuple(table.names.index(column.name) for column in (*roles.states, *roles.inputs)),
        zone=time.zone if time else None,
    )


def _gapped(table: Table, roles: Roles, partial: Ordered) -> Series | None:
    if not len(partial.rows):
        return None
    series = with_gaps(_series(table, roles, partial), roles, partial)
    seen = np.isfinite(series.values)
    return series if seen.any(axis=0).all() and not seen.all() else None


def _place_in_stretch(stretch: Index) -> Index:
    return np.arange(len(stretch)) - np.searchsorted(stretch, stretch)


def _thinned(ordered: Ordered, thin: int) -> Ordered:
    keep = _place_in_stretch(ordered.stretch) % thin == 0
    told = ordered.findings + [say.thinned_out(int((~keep).sum()))] * (thin > 1)
    return replace(ordered, rows=ordered.rows[keep], stretch=ordered.stretch[keep], findings=told)


def _whole_pairs(table: Table, roles: Roles, rows: Index) -> Ordered:
    """For rows that each hold both x and x'."""
    whole, left_out = whole_rows(table, [*roles.states, *roles.next_states, *roles.inputs], rows)
    rows, sides = rows[whole], list(zip(roles.states, roles.next_states, strict=True))
    joined = np.all([then.values[rows[:-1]] == now.values[rows[1:]] for now, then in sides], axis=0)
    note = say.whole_pairs([(now.name, then.name) for now, then in sides])
    return Ordered(rows, stretches(joined)[: len(rows)], None, "", [*left_out, note])


def _on_scale(table: Table, columns: Columns, scales: tuple[Scale, ...], rows: Index) -> Array:
    z = np.column_stack([column.values[rows] for column in columns])
    for j, (column, scale) in enumerate(zip(columns, scales, strict=True)):
        for row in np.sort(rows[~scale.admits(z[:, j])])[:1]:
            raise InputError(
                f"scale is {scale.name!r}, which needs {scale.needs}, but {column.name!r} is "
                f"{column.values[row]:g} at line {table.lines[row]}. Choose another scale."
            )
        z[:, j] = scale.to_model(z[:, j])
    return z


def _scales(table: Table, states: Columns, scale: Names | Mapping[str, str]) -> tuple[Scale, ...]:
    if isinstance(scale, Mapping):
        given = {table.column(name, "scale"): kind for name, kind in scale.items()}
        if stray := [c.name for c in given if c not in states]:
            raise InputError(f"scale names {stray[0]!r}, which is not a state. Remove it.")
        kinds = [given.get(column, "linear") for column in states]
    else:
        kinds = [scale] * len(states) if isinstance(scale, str) else np.ravel(scale).tolist()
    if len(kinds) != len(states):
        raise InputError(
            f"scale has {len(kinds)} entries for {len(states)} state(s). Give one, or one for each."
        )
    return tuple(SCALES[one_of("scale", kind, SCALES)] for kind in kinds)


def _in_runs(table: Table, rows: Index, roles: Roles, only: Any) -> tuple[Index, list[Finding]]:
    if (run := roles.run) is None:
        if only is not None:
            raise InputError(f"only is {only!r:.60}, but there is no run column. Choose one.")
        return rows, []
    values = run_values(run)[rows]
    keep = np.isfinite(values)
    _, left_out = whole_rows(table, [run], rows[~keep])
    if only is not None:
        labels = {fold(run.text(v)): v for v in np.unique(values[keep])}
        wanted = list(only) if isinstance(only, list | tuple | np.ndarray) else [only]
        keys = [fold(label if isinstance(label, str) else f"{label:.12g}") for label in wanted]
        if not keys or not labels.keys() >= set(keys):
            choices = listing([run.text(v) for v in labels.values()])
            raise InputError(f"only is {only!r:.60}. Choose a run in {run.name!r}: {choices}.")
        others = keep & ~np.isin(values, [labels[key] for key in keys])
        keep &= ~others
        left_out += [say.other_runs(int(others.sum()))] if others.any() else []
    return rows[keep], left_out
