"""Plain sentences on what was left out of the pairs, and why."""

from collections.abc import Iterator

import numpy as np

from gpssm_core.data.result import Index
from gpssm_core.data.table import Column, Table, listing
from gpssm_core.data.timeline import Link, Timeline, duration, step_in_units

_BREAKS = {
    Link.NEW_RUN: ("join between runs", "joins between runs"),
    Link.RESTART: ("restart of time", "restarts of time"),
    Link.REPEAT: ("repeated time", "repeated times"),
    Link.GAP: ("gap in time", "gaps in time"),
    Link.EARLY: ("unusually short interval", "unusually short intervals"),
}


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _where(lines: Index) -> str:
    return f"({'' if len(lines) == 1 else 'the first at '}line {lines.min()})"


def missing_values(table: Table, columns: list[Column], rows: Index) -> Iterator[str]:
    for column in columns:
        lines = table.lines[rows[np.isnan(column.values[rows])]]
        if lines.size:
            yield f"{counted(lines.size, 'row')} with no value of {column.name!r} {_where(lines)}."


def breaks(table: Table, line: Timeline, time: Column | None, run: Column | None) -> Iterator[str]:
    for link, (one, many) in _BREAKS.items():
        lines = table.lines[line.order[1:][line.links == link]]
        if lines.size:
            steps = "step" if lines.size == 1 else "steps"
            yield f"The {steps} across {counted(lines.size, one, many)} {_where(lines)}."
    other = line.links == Link.OTHER_RATE
    if other.any() and time is not None and line.step and line.spacing is not None:
        rows = line.order[1:][other]
        theirs, ours = (
            duration(*step_in_units(s, time)) for s in (line.spacing[other][0], line.step)
        )
        place, remedy = _where(table.lines[rows]), ""
        if run is not None:
            labels = [run.text(v) for v in np.unique(run.values[rows])[:100] if np.isfinite(v)]
            place, remedy = f"({run.name} {listing(labels, 5)})", " Choose a run to study it alone."
        yield (
            f"{counted(rows.size, 'step')} of {theirs} {place}, which cannot be pooled with "
            f"steps of {ours}.{remedy}"
        )


def timing_notes(table: Table, line: Timeline, time: Column | None) -> Iterator[str]:
    if line.reordered:
        yield line.reordered
    if time is None or line.step is None:
        yield "There is no time column, so each row is taken to be one step after the last."
        if (skipped := table.lines[:-1][np.diff(table.lines) > 1] + 1).size:
            yield (
                f"Lines with no values {_where(skipped)} are passed over. If the series breaks "
                "there, write NaN in them."
            )
        return
    if line.share(Link.GAP) + line.share(Link.EARLY) + line.share(Link.REPEAT) > 0.15:
        yield "If the rows are evenly spaced and their times only rounded, use no time column."
    steps = np.diff(time.values[line.order])[line.links == Link.STEP]
    if steps.size and (spread := np.std(steps / line.step)) > 0.15:
        yield (
            f"The time step varies by {spread:.0%}. The model takes every step to be equally "
            "long, so this shows up as noise."
        )
