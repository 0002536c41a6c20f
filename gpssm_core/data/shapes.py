"""Columns that a table holds in pieces: a split date, time across the columns, or sensors in turn.

Their sources can still be chosen, unless the table is turned on its side.
"""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.dates import CLOCK, DAY, count_dates, first_of_month, read_clocks, read_dates
from gpssm_core.data.moments import as_part, joint_moment
from gpssm_core.data.months import month_number
from gpssm_core.data.numbers import readings
from gpssm_core.data.roles import find_time, is_named_time, is_run
from gpssm_core.data.table import MAX_CELLS, MAX_COLUMNS, MOSTLY, Column, Table, distinct, lie_apart
from gpssm_core.findings import reading as say

_VALUE = re.compile(r"_?(data|obs|result|var)?_?(value|val|reading|measurement|result|state|wert)")
_VARIABLE = re.compile(
    r"_?(sensor|channel|variable|parameter|quantity|metric|signal|tag|field|element|key|topic"
    r"|entity)([ _]?(id|name|code))?"
)
_NUMBERED = re.compile(r"(|q|m|d|day|value|h|he|hr|hour|stunde|heure|hora|uur)[ _]?(\d\d?)h?")
_YEAR = re.compile(r"\D{0,5}(1[789]\d\d|20\d\d)(?:\.0| .*)?")
_Across = tuple[Array, str, str]  # Each cell's time, what a row is, and what a column is.
_FEWEST_ACROSS = 4
_MOST_KINDS = 6  # Of record. Seven that take turns are the days of the week.
_LONG_ROW = 20  # Three rows are no series, but one of more values than this may be.


def reshaped(table: Table, order: str | None) -> Table:
    joined = replace(table, columns=(*table.columns, *joint_moment(table.columns)))
    parts = [name for c in joined.columns for name in c.sources]
    shaped = _by_period(joined) or _on_its_side(joined, order) or _by_variable(joined, parts)
    return shaped or _in_turns(joined, parts) or joined


def _by_period(table: Table) -> Table | None:
    """A year's months or quarters, a month's days or a day's hours in each row are one series."""
    for spelling, group in groupby(table.columns, _spelling):
        across = list(group)
        if spelling == "unnamed":
            spelling, across = "month", across[1:13] if len(across) in (13, 14) else across[:12]
        if spelling and (found := _times_across(table, spelling, across)):
            break
    else:
        return None
    times, period, part = found
    note = say.periods_across(period, f"{part}s")
    # The 30th of February is no row, but one whose date is missing is counted.
    width, real = times.shape[1], (np.isfinite(times) | np.isnan(times[:, :1])).ravel()
    time = Column(distinct([*table.names, part])[-1], "date", times.ravel())
    for day in [c for c in table.columns if c.kind == "date"][-1:]:  # With any doubt about it.
        time = replace(time, findings=day.findings, problem=day.problem, doubt=day.doubt)
    cells = [c.values * (1 if c.kind == "number" else np.nan) for c in across]
    series = replace(max(across, key=lambda c: c.problem), name="value", kind="number", rows=real)
    series = replace(series, values=np.ravel(cells, order="F"), sources=tuple(table.names))
    series = replace(series, findings=(note, *[one for c in across for one in c.findings][:1]))
    own = np.arange(times.size) % width == 0
    old = [replace(c, values=np.where(own, c.values.repeat(width), np.nan)) for c in table.columns]
    table = replace(table, lines=table.lines.repeat(width), time_name=time.name)
    return replace(table, columns=(time, series, *(replace(c, rows=own) for c in old)))


def _spelling(column: Column) -> str:
    """What neighbouring columns have in common if they are the parts of a period."""
    if numbered := _NUMBERED.fullmatch(column.stem):
        return f"{numbered[1]}#"
    if CLOCK.fullmatch(column.name):
        return "clock"
    return "month" if month_number(column.stem) else "" if column.named else "unnamed"


def _times_across(table: Table, spelling: str, across: list[Column]) -> _Across | None:
    """If these columns make up their row's period."""
    count, others = len(across), [c for c in table.columns if c not in across]
    steps, numbered = np.arange(count), spelling.endswith("#")
    if numbered and np.any(np.diff([int(re.sub(r"\D", "", c.stem)) for c in across]) != 1):
        return None
    for start in [c.values[:, None] for c in others if c.kind == "date"][-1:]:
        months = np.nan_to_num(start).astype("M8[s]").astype("M8[M]")
        begin, end = ((months + k).astype("M8[s]").astype(float) for k in (0, 1))
        if np.nansum(start % DAY):
            return None
        if spelling == "clock" and count >= _FEWEST_ACROSS:
            names = np.array([c.name for c in across], dtype=object)
            return start + read_clocks(across[0], names, steps).values, "day", "time"
        if numbered and count in (24, 48, 96):
            return start + steps * DAY / count, "day", "time"
        if numbered and count == 31 and not np.nansum(begin - start):
            return np.where((days := start + steps * DAY) < end, days, np.nan), "month", "day"
    years = next((y for c in others[:4] if (y := as_part(c, "year")) is not None), np.zeros(0))
    whole = (count, spelling) in ((12, "month"), (12, "#"), (12, "m#"), (4, "q#")) and years.size
    if not whole or (not across[0].named and 2 * np.sum(np.abs(np.diff(years)) == 1) < len(years)):
        return None
    first, part = month_number(across[0].stem) or 1, "month" if count == 12 else "quarter"
    return first_of_month(years[:, None], first + steps * 12 // count), "year", part


def _on_its_side(table: Table, order: str | None) -> Table | None:
    """Each row is a series if no time runs down, and the names are times or the rows very few."""
    numbers = [c for c in table.columns if c.kind == "number"]
    if len(numbers) < _FEWEST_ACROSS or len(table.lines) > MAX_COLUMNS:
        return None
    label = max(table.columns, key=lambda c: len(c.labels))
    timed = any(is_named_time(c, None) for c in table.columns if c.kind != "text")
    if timed or not (label.labels or len(table.lines) < len(numbers)):
        return None
    years = {c: float(match[1]) for c in numbers if (match := _YEAR.fullmatch(c.name))}
    dated = [c for c in numbers if count_dates([c.name])]
    few = len(table.lines) < _FEWEST_ACROSS and _LONG_ROW < len(numbers) >= len(table.columns) - 1
    if 2 * len(dated) > len(numbers):
        headings, across = np.array([c.name for c in dated], dtype=object), dated
        time = Column("date", "date", np.zeros(0))
        time = read_dates(time, headings, (table.lines[:1] - 1).repeat(len(dated)), order)
    elif 2 * len(years) > len(numbers):
        across, time = list(years), Column("year", "number", np.array([*years.values()]))
    elif few and all(readings(c.name) or not c.named for c in numbers):
        moments = [min(readings(c.name).values(), default=float(k)) for k, c in enumerate(numbers)]
        name = "time" if numbers[-1].named else "step"
        across, time = numbers, Column(name, "number", np.array(moments))
    else:
        return None
    names = [label.text(value) if label.labels else "" for value in label.values]
    names = distinct([time.name, *(name or f"row {k}" for k, name in enumerate(names, 1))])
    model = replace(max(across, key=lambda c: c.problem), unit="", findings=())
    rows = zip(names[1:], np.array([c.values for c in across]).T, strict=True)
    made = [replace(model, name=name, values=row) for name, row in rows]
    lines, findings = table.lines[:1].repeat(len(across)), (*table.findings, say.time_across())
    table = replace(table, columns=(time, *made), lines=lines, findings=findings)
    return _by_period(table) or table


def _by_variable(table: Table, parts: list[str]) -> Table | None:
    """Rows of (time, sensor, value) give each sensor a column."""
    numbers = [c for c in table.columns if c.kind == "number" and c.filled]
    value = next((c for c in numbers if _VALUE.fullmatch(c.stem)), None)
    labels = [c for c in table.columns if _VARIABLE.fullmatch(c.stem) and (value or c.labels)]
    labels += [c for c in table.columns if c.labels and not c.named]
    labels += [c for c in table.columns if value and c.labels and c.name not in parts]
    for label in labels[:10]:
        time = find_time([c for c in table.columns if c not in (label, value)], label)
        rest = [c for c in numbers if time and c.name not in (time.name, *time.sources)]
        reading = value or (rest[0] if len(rest) == 1 else None)
        made = _pivot(table, time, label, reading) if time and reading else []
        # Labels that follow one another in time are runs or phases of one quantity.
        if time and made and sum(c.filled for c in made) > np.sum(np.asarray(made[0].rows)) + 2:
            return replace(table, columns=(*table.columns, *made), time_name=time.name)
    return None


def _in_turns(table: Table, parts: list[str]) -> Table | None:
    """Kinds of record that take turns, and whose values lie apart, each get their own columns."""
    for label in (c for c in table.columns[:4] if c.name not in parts):
        kinds, count = label.values, len(np.unique(label.values[:20]))
        turns = 1 < count <= _MOST_KINDS < len(kinds) / count and np.diff(kinds[:20]).all()
        turns = turns and np.mean(kinds[count:] == kinds[:-count]) > MOSTLY
        if not turns or np.nansum(kinds % 1) or is_run(label):
            continue
        time = find_time([c for c in table.columns if c is not label], label)
        rest = [c for c in table.columns if c.kind == "number" and c not in (label, time)]
        if any(lie_apart([c.values[kinds == kind] for kind in kinds[:count]]) for c in rest):
            rounds = Column("", "number", np.cumsum(kinds == kinds[0], dtype=float))
            made = [one for c in rest for one in _pivot(table, rounds, label, c, f": {c.name}")]
            table = replace(table, columns=(*table.columns, *made))
            return replace(table, time_name=time.name) if time else table
    return None


def _pivot(table: Table, time: Column, label: Column, value: Column, end: str = "") -> list[Column]:
    """Each reading goes to the nearest time of the commonest sensor."""
    known = np.isfinite(label.values + time.values + (0 if end else value.values))
    sensors, counts = np.unique(label.values[known], return_counts=True)
    if not 1 < len(sensors) <= min(MAX_CELLS / len(known), len(known) / 3, 100):
        return []
    own = (label.values == sensors[counts.argmax()]) & known
    anchors = np.flatnonzero(own)[np.argsort(time.values[own])]
    times = time.values[anchors]
    if len(times) < 3 or not np.diff(times).all():
        return []
    nearest = anchors[np.searchsorted((times[1:] + times[:-1]) / 2, time.values)]
    known &= np.abs(time.values[nearest] - time.values) <= np.median(np.diff(times)) / 2
    units = next((c for c in table.columns if c.labels and c.stem in ("unit", "units")), None)
    made = []
    for sensor, count in zip(sensors, counts, strict=True):
        rows, name = label.values == sensor, label.text(sensor)
        values = np.full(len(own), np.nan)
        values[nearest[rows & known]] = value.values[rows & known]
        plain = end or (label.labels and name not in table.names)
        name = name + end if plain else f"{label.name} {name}"
        unit = units.text(units.values[rows.argmax()]) if units else value.unit
        note = say.sensor_as_column(label.name, name, int(np.isfinite(values).sum()), int(count))
        column = replace(value, name=name, values=values, unit=unit).noting(note)
        made.append(replace(column, rows=own, sources=tuple(table.names)))
    return made
