"""How a file was read. A warning counts what was left out, and any other finding is a note.

`line` is the first line in question, counted from 1.
"""

from collections.abc import Sequence

from gpssm_core.findings import Finding, finding
from gpssm_core.wording import counted, duration, listing

_BREAKS = {
    "new_run": ("join between runs", "joins between runs"),
    "restart": ("restart of time", "restarts of time"),
    "repeat": ("repeated time", "repeated times"),
    "gap": ("gap in time", "gaps in time"),
    "early": ("unusually short interval", "unusually short intervals"),
}


def _where(count: int, line: int) -> str:
    return f"({'' if count == 1 else 'the first at '}line {line})"


def _quoted(names: Sequence[str]) -> str:
    return listing([repr(name) for name in names])


@finding()
def sheet_read(sheet: str, sheets: int) -> str:
    return f"Read the sheet {sheet!r}, one of {sheets}."


@finding()
def far_cells_skipped(cells: Sequence[str]) -> str:
    return f"Skipped the far-off cells {listing(cells)}."


@finding()
def text_skipped(count: int, line: int) -> str:
    return f"Passed over {counted(count, 'line')} of text or comment {_where(count, line)}."


@finding()
def misfits_skipped(count: int, line: int) -> str:
    lines = counted(count, "line")
    return f"Passed over {lines} that the columns do not fit {_where(count, line)}."


@finding("warning")
def other_table(count: int, line: int) -> str:
    lines = counted(count, "line")
    return f"{lines} of numbers under other names, which header can choose {_where(count, line)}."


@finding("warning")
def cut_short(count: int, line: int) -> str:
    return f"{counted(count, 'line')} that seems to be cut short {_where(count, line)}."


@finding()
def no_names() -> str:
    return "The file has no line of names."


@finding()
def numbers_as_names(line: int, header: int) -> str:
    return (
        f"Line {line} is taken for a heading, since its numbers are unlike those under it. "
        f"If it is data, set header to {header}."
    )


@finding()
def sums_skipped(line: int) -> str:
    return f"Line {line} holds the sums of the rows above it, and counts as missing."


@finding()
def too_few_names(line: int, names: int, columns: int) -> str:
    return f"Line {line} has {names} names for {columns} columns. Check that each has its own."


@finding()
def periods_across(row: str, columns: str) -> str:
    return f"Each row holds a {row}'s {columns}, which are read as one series."


@finding()
def time_across() -> str:
    return "Time runs across the columns, so each row is read as a series."


@finding()
def sensor_as_column(heading: str, sensor: str, used: int, readings: int) -> str:
    share = f"{used:,} of its {readings:,} readings"
    return f"The {heading} {sensor!r} is read as a column, with {share} at shared times."


@finding()
def unreadable_cells(column: str, kind: str, cell: str, count: int, line: int) -> str:
    return (
        f"Line {line}: {cell!r:.40} in {column!r} is not a {kind}, and counts as missing "
        f"({count:,} in all)."
    )


@finding()
def fill_values(column: str, value: float, count: int, line: int) -> str:
    return (
        f"Line {line}: {value:g} in {column!r} is taken as a mark for no reading, and counts as "
        f"missing ({count:,} in all)."
    )


@finding()
def maybe_fill(column: str, value: float, count: int, line: int) -> str:
    return (
        f"Line {line}: {value:g} in {column!r} is far from all other values ({count:,} in all). "
        f"If it marks no reading, set missing to {value:.12g}."
    )


@finding()
def two_readings(column: str, cell: str, line: int, first: str, second: str) -> str:
    return f"Line {line}: {cell!r} in {column!r} could be {first} or {second}."


@finding()
def mark_taken_as_decimal(doubt: Finding) -> str:
    return f"{doubt} The mark is read as decimal, unless decimal is set."


@finding()
def dates_taken_as_even(doubt: Finding) -> str:
    remedy = "Set dates to 'day_first' or 'month_first' to overrule."
    return f"{doubt} The first gives even steps. {remedy}"


@finding()
def maybe_thousands(column: str, value: float, line: int) -> str:
    return (
        f"Line {line}: {value:.3f} in {column!r} is read as it stands, though other values are "
        "in the hundreds. If it is thousands, remove the mark."
    )


@finding()
def not_states(columns: Sequence[str]) -> str:
    return f"Not taken as states, being constant, counters or partly empty: {_quoted(columns)}."


@finding()
def like_inputs(columns: Sequence[str]) -> str:
    return f"Taken as a state, though it looks set from outside like an input: {_quoted(columns)}."


@finding()
def whole_pairs(columns: Sequence[tuple[str, str]]) -> str:
    return f"Each row is a whole pair: {listing([f'{a!r} to {b!r}' for a, b in columns])}."


@finding()
def time_counts_down(column: str) -> str:
    return f"{column!r} counts down: its largest value is the earliest."


@finding()
def holidays(count: int, first: str) -> str:
    return f"Taken for holidays, not gaps: {counted(count, 'weekday')} with no row, from {first}."


@finding()
def rows_sorted() -> str:
    return "The rows were not in order of time, and have been sorted."


@finding()
def rows_turned() -> str:
    return "The newest rows came first, and now come last."


@finding()
def no_time_column() -> str:
    return "There is no time column, so each row is taken to be one step after the last."


@finding()
def empty_lines(count: int, line: int) -> str:
    return (
        f"Lines with no values {_where(count, line)} are passed over. "
        "If the series breaks there, write NaN in them."
    )


@finding()
def step_stated(step: float, unit: str) -> str:
    return f"The step of {duration(1, step, unit)} is stated above the table."


@finding()
def times_unrounded(column: str) -> str:
    return (
        f"The times in {column!r} step as an even clock does when it is rounded, so the rows are "
        "taken to be evenly spaced."
    )


@finding()
def rows_take_turns(column: str) -> str:
    return (
        f"Every other value of {column!r} lies apart from the rest. If two quantities take turns, "
        "give each a column or a label."
    )


@finding()
def step_varies(spread: float) -> str:
    return (
        f"The time step varies by {spread:.0%}. The model takes every step to be equally long, "
        "so this shows up as noise."
    )


@finding("warning")
def rows_lack_value(column: str, count: int, line: int) -> str:
    return f"{counted(count, 'row')} with no value of {column!r} {_where(count, line)}."


@finding("warning")
def breaks_in_time(kind: str, count: int, line: int) -> str:
    steps = "step" if count == 1 else "steps"
    return f"The {steps} across {counted(count, *_BREAKS[kind])} {_where(count, line)}."


@finding("warning")
def other_rate(
    theirs: tuple[float, str],
    ours: tuple[float, str],
    run: str,
    labels: Sequence[str],
    count: int,
    line: int,
) -> str:
    place = f"({run} {listing(labels, 5)})" if run else _where(count, line)
    return (
        f"{counted(count, 'step')} of {duration(1, *theirs)} {place}, which cannot be pooled with "
        f"steps of {duration(1, *ours)}.{' Choose a run to study it alone.' if run else ''}"
    )


@finding("warning")
def other_runs(count: int) -> str:
    return f"{counted(count, 'row')} of other runs."


@finding("warning")
def thinned_out(count: int) -> str:
    return f"{counted(count, 'row')} thinned out."
