"""From a table to a series: its whole rows in order of time, its step, and what was left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.data.dates import DAY, seconds
from gpssm_core.data.result import Index
from gpssm_core.data.roles import Roles, find_time, is_age, is_named_time, run_values
from gpssm_core.data.table import Column, Mask, Table, evenness, lie_apart, tally
from gpssm_core.data.timeline import JITTER, Link, Timeline, build_timeline, step_in_units
from gpssm_core.findings import Finding
from gpssm_core.findings import reading as say

DIRECTIONS = {"oldest_first": "Oldest row first", "newest_first": "Newest row first"}
_INTERLEAVED = 0.4  # Two series in one column repeat near half of the times.
_UNEVEN = 0.15  # A share of odd steps, or a spread of the step, that is no accident.
_STEADY, _SLACK = 0.9, 0.1  # The share of a rounded clock's beats that are even, and how nearly.
_HOLIDAYS = 0.08  # No market is closed on a larger share of its weekdays.


@dataclass(frozen=True, eq=False)
class Ordered:
    rows: Index  # Of the table, in order of time.
    stretch: Index  # Rows with the same number follow one another with no break.
    step: float | None  # From one row to the next.
    unit: str
    findings: list[Finding]


def in_order(table: Table, roles: Roles, rows: Index, direction: str, unit: str) -> Ordered:
    """Rows that lack a value are set aside first, so that events do not bend the step."""
    time = roles.time
    if time and (time.kind == "text" or not time.filled):
        raise InputError(
            f"{time.name!r} cannot be the time: {table.first_cell(time)}. Write times as numbers "
            "or as 2024-01-31 12:00:00. If the rows are evenly spaced, use no time column."
        )
    whole, found = whole_rows(table, [*roles.states, *roles.inputs, *filter(None, [time])], rows)
    runs = None if roles.run is None else run_values(roles.run)
    if time is None:
        return _by_position(table, roles, build_timeline(rows, None, runs), direction)
    times = time.values
    if _falls(times) != (direction == "newest_first") if direction else is_age(time):
        times, found = -times, [*found, say.time_counts_down(time.name)]
    local = seconds(times.astype("M8[s]"), zone=time.zone) if time.zone else times
    if working := time.kind == "date" and _skips_weekends(local[rows[whole]]):
        days, holidays = np.nan_to_num(local // DAY).astype("M8[D]"), _holidays(local[rows])
        times = np.busday_count(np.datetime64(0, "D"), days, holidays=holidays).astype(float) * DAY
        found += [say.holidays(holidays.size, str(day)) for day in holidays[:1]]
    line = build_timeline(rows[whole], times, runs)
    if line.share(Link.REPEAT) > _INTERLEAVED:
        row = line.order[1:][line.links == Link.REPEAT][0]
        raise InputError(
            f"The time {time.name!r} repeats again and again, first as "
            f"{time.text(time.values[row])} at line {table.lines[row]}. If the rows belong to "
            "several series, choose the run column. If they are evenly spaced, use no time column."
        )
    # A gap that a missing value leaves has been counted with that value.
    holes = np.searchsorted(rows[~whole], line.order)
    found += _breaks(table, line, (line.links != Link.GAP) | (np.diff(holes) == 0))
    other_rate = line.links == Link.OTHER_RATE
    if other_rate.any() and line.step and line.spacing is not None:
        theirs, ours = (step_in_units(s, time) for s in (line.spacing[other_rate][0], line.step))
        run, odd = roles.run, line.order[1:][other_rate]
        labels = [*filter(None, map(run.text, np.unique(run.values[odd])[:100]))] if run else []
        name = run.name if run else ""
        found.append(say.other_rate(theirs, ours, name, labels, *tally(table.lines[odd])))
    if line.reordered:
        found.append(say.rows_sorted() if line.reordered == "sorted" else say.rows_turned())
    steps = np.diff(times[line.order])[line.links == Link.STEP]
    if line.step and steps.size and (spread := np.std(steps / line.step)) > _UNEVEN:
        found.append(say.step_varies(float(spread)))
    keep = ~(np.r_[other_rate, False] | np.r_[False, other_rate])[: len(line.order)]
    step, named = step_in_units(line.step, time, unit) if line.step else (None, "")
    if working and not unit:
        named = "working days"
    elif table.step and step == 1 and not is_named_time(time, roles.run):
        step, named = table.step[0], unit or table.step[1]  # The column only counts the samples.
    stretch = stretches(line.links == Link.STEP)[: len(keep)]
    return Ordered(line.order[keep], stretch[keep], step, named, found)


@np.errstate(all="ignore")
def unrounded(table: Table, roles: Roles) -> Roles:
    """With an even clock for the time, if steps of two lengths come in a rounded clock's rhythm."""
    time = roles.time
    if not time or time.kind == "text" or roles.run or roles.states[0].rows is not None:
        return roles
    rows, sign = np.flatnonzero(np.isfinite(time.values)), -1 if _falls(time.values) else 1
    steps = np.diff(time.values[rows]) * sign
    tick = np.quantile(steps[steps > 0], _SLACK) if (steps > 0).any() else np.nan
    repeats = np.sum(steps == 0) > _UNEVEN * len(steps)  # Then the shorter step is none at all.
    usual = (steps >= 0) & (steps < (2 - repeats + JITTER) * tick)
    long = steps[usual] >= (1 - repeats + JITTER) * tick
    rare = np.flatnonzero(long != (2 * long.sum() > len(long)))
    if len(rare) < (3 if repeats else max(10, _UNEVEN * len(rows))) or usual.mean() < _STEADY:
        return roles
    beat = max(2, int(np.median(beats := np.diff(rare))))
    regular = np.abs(beats - beat) <= max(1, _SLACK * beat)
    even = min(regular.mean(), evenness(steps[usual][~long], _SLACK))
    weekly = time.kind == "date" and tick >= DAY  # Days off come in a rhythm too.
    x = np.column_stack([c.values[rows] for c in table.columns if c.labels or c in roles.states])
    if even <= _STEADY or (not _is_one_series(x, steps == 0, beat) if repeats else weekly):
        return roles
    steps[usual] = steps[usual][rare[0] : rare[-1]][regular.repeat(beats)].mean()
    values = time.values.copy()
    values[rows[1:]] = values[rows[0]] + sign * np.cumsum(steps)
    return replace(roles, time=replace(time, values=values).noting(say.times_unrounded(time.name)))


def _is_one_series(x: Array, within: Mask, beat: int) -> bool:
    """Its rows differ less than those a beat apart, and alike within a stamp and across two."""
    moves, far = np.nan_to_num(np.diff(x, axis=0)), np.nan_to_num(x[beat:] - x[:-beat])
    near, inner = np.abs(moves).mean(0), np.abs(moves[within]).mean(0)
    bias = np.abs(moves[within].mean(0) - moves[~within].mean(0))
    smooth = (2 * inner > near).any() and np.nanmean(near / np.abs(far).mean(0)) < _STEADY
    return bool(smooth and np.nanmean(bias / near) < 1)


def whole_rows(table: Table, columns: list[Column], rows: Index) -> tuple[Mask, list[Finding]]:
    """Which of the rows have all these values, and a finding on each column that lacks some."""
    whole, left_out = np.ones(len(rows), dtype=bool), []
    for column in columns:
        whole &= (known := np.isfinite(column.usable_values()[rows]))
        if (lines := table.lines[rows[~known]]).size:
            left_out.append(say.rows_lack_value(column.name, *tally(lines)))
    return whole, left_out


def stretches(joined: Mask) -> Index:
    """Numbers the rows' stretches, given whether each row after the first follows the last."""
    return np.concatenate([[0], np.cumsum(~joined)])


def _falls(times: Array) -> bool:
    return bool(np.nansum(np.sign(np.diff(times))) < 0)


def _skips_weekends(times: Array) -> bool:
    days = np.unique(times // DAY)
    daily = len(days) > 5 and len(np.unique(times)) == len(days) and np.median(np.diff(days)) == 1
    return bool(daily and np.is_busday(days.astype("M8[D]")).all())


def _holidays(times: Array) -> Array:
    """Weekdays with no row, where they are as rare as holidays and come one or two at a time."""
    days = np.unique(times[np.isfinite(times)] // DAY).astype("M8[D]")
    before = days[:-1][np.isin(np.busday_count(days[:-1], days[1:]) - 1, [1, 2])]
    found = np.setdiff1d(np.busday_offset(before[:, None], [1, 2], "backward"), days)
    return found if len(found) <= _HOLIDAYS * len(days) else found[:0]


def _by_position(table: Table, roles: Roles, line: Timeline, direction: str) -> Ordered:
    """With no time column. One that was set aside still shows which end of the file is newest."""
    used, notes = [*roles.states, *roles.inputs], [say.no_time_column()]
    unused = [c for c in table.columns if c not in (*used, roles.run) and c.kind != "text"]
    time = None if direction else find_time(unused, roles.run)
    backward = time and is_named_time(time, roles.run) and _falls(time.values) != is_age(time)
    order, joined = line.order, line.links == Link.STEP
    if direction == "newest_first" or backward:
        order, joined, notes = order[::-1], joined[::-1], [say.rows_turned(), *notes]
    keep, left_out = whole_rows(table, used, order)
    stretch = stretches(joined & keep[1:] & keep[:-1])[: len(keep)]
    spacing = np.diff(table.lines)  # A row may take two lines, all through the file.
    if (skipped := table.lines[:-1][spacing > max(1, spacing.min(initial=3))] + 1).size:
        notes.append(say.empty_lines(*tally(skipped)))
    turns = [c for c in used if lie_apart([c.values[order[::2]], c.values[order[1::2]]])]
    notes += [say.rows_take_turns(c.name) for c in turns if c.filled > 20]
    step, unit = table.step or (None, "")
    notes += [say.step_stated(step, unit)] if step else []
    found = [*left_out, *_breaks(table, line, True), *notes]
    return Ordered(order[keep], stretch[keep], step, unit, found)


def _breaks(table: Table, line: Timeline, untold: Mask | bool) -> Iterator[Finding]:
    for link in (Link.NEW_RUN, Link.RESTART, Link.REPEAT, Link.GAP, Link.EARLY):
        if (lines := table.lines[line.order[1:][(line.links == link) & untold]]).size:
            yield say.breaks_in_time(link.name.lower(), *tally(lines))
