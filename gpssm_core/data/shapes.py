"""Columns that a table holds in pieces: a split date, a year's months, or sensors taking turns.

The new columns stand beside their sources, which can still be chosen.
"""

import re
from dataclasses import replace
from itertools import product

import numpy as np

from gpssm_core.data.dates import first_of_month
from gpssm_core.data.moments import MONTH_NUMBERS, as_part, joint_moment
from gpssm_core.data.roles import find_time
from gpssm_core.data.table import MAX_CELLS, Column, Table
from gpssm_core.findings import reading as say

_VALUE = re.compile(r"_?(data|obs|result|var)?_?(value|val|reading|measurement|result|state|wert)")
_VARIABLE = re.compile(
    r"_?(sensor|channel|variable|parameter|quantity|metric|signal|tag|field|element|key|topic"
    r"|entity)([ _]?(id|name|code))?"
)


def reshaped(table: Table) -> Table:
    joined = replace(table, columns=(*table.columns, *joint_moment(table.columns)))
    return _by_month(table) or _by_variable(joined) or joined


def _by_month(table: Table) -> Table | None:
    """A year and twelve months in each row are one monthly series."""
    columns = table.columns
    for j, year in product(range(1, min(len(columns) - 11, 6)), columns[:4]):
        months = columns[j : j + 12]
        named = sum(MONTH_NUMBERS.get(c.stem[:3]) == k for k, c in enumerate(months, 1))
        bare = columns[j - 1] is year and len(columns) <= j + 13 and not months[0].named
        yearly = bare and 2 * np.sum(np.abs(np.diff(year.values)) == 1) >= len(year.values)
        if (named >= 8 or yearly) and (years := as_part(year, "year")) is not None:
            break
    else:
        return None
    time = Column("month", "date", first_of_month(years[:, None], np.arange(1.0, 13)).ravel())
    values = np.ravel([c.values * (1 if c.kind == "number" else np.nan) for c in months], order="F")
    notes = (say.periods_across("year", "months"), *months[-1].findings)
    series = replace(
        max(months, key=lambda c: c.problem), name="value", kind="number", findings=notes
    )
    series = replace(series, values=values, sources=tuple(table.names))
    own = np.arange(len(values)) % 12 == 0
    old = (replace(c, values=np.where(own, c.values.repeat(12), np.nan), rows=own) for c in columns)
    table = replace(table, lines=table.lines.repeat(12), time_name=time.name)
    return replace(table, columns=(time, series, *old))


def _by_variable(table: Table) -> Table | None:
    """Rows of (time, sensor, value) give each sensor a column."""
    numbers = [c for c in table.columns if c.kind == "number" and c.filled]
    value = next((c for c in numbers if _VALUE.fullmatch(c.stem)), None)
    labels = [c for c in table.columns if _VARIABLE.fullmatch(c.stem) and (value or c.labels)]
    parts = [name for c in table.columns for name in c.sources]
    labels += [c for c in table.columns if value and c.labels and c.name not in parts]
    for label in labels[:10]:
        time = find_time([c for c in table.columns if c not in (label, value)], label)
        rest = [c for c in numbers if time and c.name not in (time.name, *time.sources)]
        reading = value or (rest[0] if len(rest) == 1 else None)
        if time and reading and (made := _pivot(table, time, label, reading)):
            return replace(table, columns=(*table.columns, *made), time_name=time.name)
    return None


def _pivot(table: Table, time: Column, label: Column, value: Column) -> list[Column]:
    """Each reading goes to the nearest time of the commonest sensor."""
    known = np.isfinite(label.values + time.values + value.values)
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
        name = name if label.labels and name not in table.names else f"{label.name} {name}"
        unit = units.text(units.values[rows.argmax()]) if units else value.unit
        note = say.sensor_as_column(label.name, name, int(np.isfinite(values).sum()), int(count))
        column = replace(value, name=name, values=values, unit=unit).noting(note)
        made.append(replace(column, rows=own, sources=tuple(table.names)))
    # Labels that follow one another in time are runs or phases of one quantity.
    return made if sum(c.filled for c in made) > len(anchors) + 2 else []
