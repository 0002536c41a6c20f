"""Where the table is in a text: its separator, its names and its first row of data."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from gpssm_core.checks import InputError
from gpssm_core.data.dates import is_clock, is_date
from gpssm_core.data.numbers import is_missing, readings
from gpssm_core.data.table import MAX_COLUMNS, fold

SPACES = " "
# A line that starts with a spreadsheet's #N/A or #DIV/0! is data.
COMMENT = r" *(?:#(?!N/A|[A-Z/0]+[!?])|%|//|```)"

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-1%]|°.*|deg.*|\S{1,4}/\S{1,4}|units?|[ymdhs]{2,4}([-/:. ][ymdhs]{2,4})+"
    r"|[kmμnch]?(s|m|g|v|a|w|n|pa|hz|l|j|bar)|k|c|h|d|min|secs?|seconds|rpm|rad|psi|ppm|ts|rn"
)
_PROBED_ROWS = 30

Row = list[str]
ValueTest = Callable[[str], bool]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    units: list[str]
    start: int  # Lines above the first row of data.
    sample: list[Row]  # The first rows of data.
    notes: tuple[str, ...]


def split(line: str, separator: str) -> Row:
    text = line.replace("\t", " ").strip() if separator == SPACES else line
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def find_layout(head: list[str], separator: str | None = None) -> Layout:
    """From the first lines of a file. The last of them show what a row of data looks like."""
    is_value = cache(lambda cell: bool(readings(cell)) or is_date(cell) or is_clock(cell))
    lines = {i: line for i, line in enumerate(head) if line.strip() and not re.match(COMMENT, line)}
    numeric = [line for line in lines.values() if re.search(r"\d", line)]
    probe = numeric[len(numeric) // 2 :][-_PROBED_ROWS:]
    separator = separator or _separator(probe, list(lines.values()), is_value)
    typical = [split(line, separator) for line in probe]
    if (widest := max(map(len, typical), default=0)) > MAX_COLUMNS:
        raise InputError(
            f"The file has {widest:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Put time down the rows, with one column per quantity."
        )
    rows = {i: row for i, line in lines.items() if any(row := split(line, separator))}
    start = _first_data_line(rows, typical, is_value)
    width = Counter(map(len, typical)).most_common(1)[0][0]
    above = {i: row for i, row in rows.items() if i < start}
    longest = max(len(row) for i, row in rows.items() if i >= start)
    at, names, units = _header(above, width, longest, separator, is_value)
    if at is None:
        names = _commented_header(head[:start], width, separator)
    else:
        # Rows under the names that hold any value are data, however spoiled.
        start = min([i for i, row in above.items() if i > at and _spoiled(row, is_value)] + [start])
    sample = [row for i, row in rows.items() if i >= start]
    notes = ["The file has no row of names, so the columns are numbered."] if not names else []
    if titles := sum(i < (start if at is None else at) for i in above):
        notes.append(f"Skipped {titles} line(s) of text above the table.")
    names = _fit_names(names, sample, width, separator, start)
    units = (units + [""] * len(names))[: len(names)]
    return Layout(separator, names, units, start, sample, tuple(notes))


def _separator(probe: list[str], lines: list[str], is_value: ValueTest) -> str:
    """The one that leaves the least text outside numbers and dates."""
    unread = {}
    for separator in "\t;|,":
        rows = [split(line, separator) for line in probe]
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            unread[separator] = sum(len(c) for row in rows for c in row if not is_value(c))
    best = min(unread, key=unread.__getitem__, default=SPACES)
    if best not in (",", SPACES):
        return best
    headings = [line for line in lines if not any(map(is_value, split(line, best)))]
    headings = [line for line in headings if line not in probe]
    if 2 * sum(is_value(split(line, ";")[0]) for line in probe) > len(probe):
        # Lines such as 1,5 or 10 200 are one column if their heading is one name.
        one_name = headings and all(len(split(line, best)) == 1 for line in headings)
        if one_name or all(len(split(line, best)) == 1 for line in probe):
            return ";"
    if best == SPACES or (headings and "," in headings[-1]):
        return best
    # Commas inside values that stand between spaces are decimal marks.
    words = [word for line in probe for word in split(line, SPACES) if not is_value(word)]
    return SPACES if "," not in "".join(words) and len("".join(words)) < unread[","] else ","


def _first_data_line(rows: dict[int, Row], typical: list[Row], is_value: ValueTest) -> int:
    counts = Counter(j for row in typical for j, cell in enumerate(row) if is_value(cell))
    valued = sorted(j for j, count in counts.items() if 2 * count >= max(counts.values()))

    def tally(row: Row) -> tuple[int, int]:
        cells = [row[j] for j in valued if j < len(row) and not is_missing(row[j])]
        values = sum(map(is_value, cells))
        return values, len(cells) - values

    for i, row in rows.items():
        values, words = tally(row)
        if not values or words > values or len(row) <= valued[len(valued) // 2]:
            continue
        if is_value(row[0]) or is_missing(row[0]):
            if not _counts_columns(row):
                return i
        elif valued[0] > 0:
            # 'Rate,10' above the names looks like a row that starts with a label.
            following = [r for k, r in rows.items() if i < k < i + _PROBED_ROWS]
            named = any(
                tally(r) == (0, len(valued)) for k, r in rows.items() if k < i and len(r) > 2
            )
            if named or not any(
                tally(r) == (0, len(valued)) and r[0] != row[0] for r in following[:-3]
            ):
                return i
    raise InputError(
        "The file has no rows of numbers. Give a table with one row per time step "
        "and one column per quantity."
    )


def _counts_columns(row: Row) -> bool:
    """The names ',0,1' that pandas gives to an unnamed array."""
    return row == ["", *map(str, range(len(row) - 1))]


def _spoiled(row: Row, is_value: ValueTest) -> bool:
    return all(map(is_missing, row)) or (any(map(is_value, row)) and not _are_units(row))


def _are_units(row: Row) -> bool:
    units = [_UNIT.fullmatch(fold(cell)) is not None for cell in row if cell]
    return 2 * sum(units) > len(units)


def _header(
    above: dict[int, Row], width: int, longest: int, separator: str, is_value: ValueTest
) -> tuple[int | None, Row, Row]:
    """The line of the names, the names, and the units under them.

    Most rows of data have `width` cells, but columns that stop early make the first ones longer.
    """
    if separator == SPACES:
        above = {i: _join_units(row) if len(row) > width else row for i, row in above.items()}

    def merit(i: int) -> tuple[bool, int, bool, int]:
        row = above[i]
        words = {cell for cell in row if not is_missing(cell) and not is_value(cell)}
        no_names = _are_units(row) or all(re.search(r"\d[.,]\d", cell) for cell in row)
        under_names = no_names and len(above.get(i - 1, [])) == len(row)
        fits = len(row) in (width, longest) or (
            separator != SPACES and len(row) > width and (len(row) == width + 1 or not row[-1])
        )
        return fits or len(row) == width - 1 > 1, min(len(words), longest), not under_names, i

    at = max(list(above)[-4:], key=merit, default=None)
    if at is None or not (merit(at)[1] or _counts_columns(above[at])):
        return None, [], []
    if len(above[at]) == 1 < width and separator != SPACES:
        return None, [], []
    units = above.get(at + 1, [])
    return at, above[at], [fold(unit).strip("()[]") for unit in units] if _are_units(units) else []


def _join_units(row: Row) -> Row:
    """['Time', '(s)'] is one name."""
    return re.sub(r"\n(?=[(\[])", " ", "\n".join(row)).split("\n")


def _commented_header(lines: list[str], width: int, separator: str) -> Row:
    """Names in the last comment, where NumPy and gnuplot put them."""
    last = next((line for line in reversed(lines) if line.strip()), "")
    if not re.match(COMMENT, last):
        return []
    row = split(last.lstrip("#/` " if separator != SPACES else "#%/` "), separator)
    row = _join_units(row) if separator == SPACES else row
    return row if len(row) == width else []


def _fit_names(names: Row, sample: list[Row], width: int, separator: str, start: int) -> Row:
    """One distinct name per column."""
    if names and len(names) == width - 1 and separator != "," and any(r[-1] for r in sample):
        first = sample[0]
        if separator == SPACES and is_date(first[0]) and is_clock(first[1]):
            names = [names[0], "clock", *names[1:]]
        elif first[0] == "1" or not readings(first[0]):
            names = ["row", *names]  # R leaves its row names without a heading.
    if names and separator == SPACES and len(names) > width:
        raise InputError(
            f"There are {len(names)} names above the {width} values of line {start + 1}. Put "
            "quotes around names that have spaces, or separate the columns with commas or tabs."
        )
    distinct: Row = []
    for j, name in enumerate(names or [""] * max(map(len, sample))):
        name = unicodedata.normalize("NFC", " ".join(name.split()))[:200] or f"column {j + 1}"
        distinct.append(f"{name} #{j + 1}" if name in distinct else name)
    return distinct
