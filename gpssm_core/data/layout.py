"""Where the table is in a text: the longest block of like rows.

A line is known by the kinds of its cells: v for a value, w for a word and - for nothing.
"""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.data.labelled import labels_of, tabulate
from gpssm_core.data.months import MONTHS, WORD
from gpssm_core.data.numbers import is_missing, readings
from gpssm_core.data.result import Index
from gpssm_core.data.table import MOSTLY, Cells, Mask, check_size, spread

SPACES = " "
# A spreadsheet's #N/A or #DIV/0!, and the label #2, are data.
COMMENT = re.compile(
    r"\s*(?:#(?!\d++(?!\. )|N/A|[A-Z/0]+[!?])[#!]*|[%@!]+(?=[ \w])|;(?= [^;]*$)|//|```|sep=.$)"
)
_LETTERS_IN_VALUES = re.compile(
    r"(?i:\b(?:mon|tues?|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?)|(?<=0)(?:[eEdDTQMWh ]+(?=0)"
    r"| ?(?:[AaPp][Mm]|Z|UTC|[A-Z]{2,3}T|days?|°[CF]))|[_年月日년월일]"
)
_MOMENT = re.compile(r"\d+[-./]\d+[-./]\d+|[^;|\t]*(\d:\d|[a-zA-Z]{2})[^;|\t]*")
_SUMMARY = re.compile(
    r"""[\s"',;|]*(grand )?(totals?|sum|summe|gesamt|mean|average|avg|median|min|max|minimum"""
    r"""|maximum|std|stdev|sd|count)[\s"':]*([,;|\t ]|$)""",
    re.I,
)
# A vector, a list, or a stamp in brackets.
_BRACKETED = re.compile(r"\(\S*\d \S*\d|^\s*[(\[]\d.*[ ,]")
_HALVES = {"AM": "AM|fm|vorm|dop|πμ|上午|午前|오전", "PM": "PM|em|nachm|odp|μμ|下午|午後|오후"}
_HALF_DAY = r"(?<![A-Za-z])(?:{0}) ?(\d+:[\d:]+)|(?<=:\d\d) (?:{0})\b\.?"  # Before or after.
_NO_ROWS = "The file has no rows of numbers. Give a table with one row per time step."
_SPACED = 0.4  # Near half of the lines are empty in a double-spaced file.
_PROBED = 200
_BATCH = 5000  # Lines. So many fit the processor's cache, and mostly have one shape.
_LONGEST_QUOTE = 20  # In lines.

Row = list[str]


@dataclass(frozen=True, eq=False)
class Block:
    separator: str
    valued: list[int]  # The columns that mostly hold values.
    width: int  # Of the usual row.
    rows: Index  # The lines from the first like row to the last, less comments and empty ones.
    reach: Index  # For each of those, its cells up to the last value.
    roles: Cells  # For each line, what it is taken for, or "" if it is empty.
    labels: Row  # The names, if each row holds them.


def split(line: str, separator: str) -> Row:
    text = line.replace("\t", " ").strip() if separator == SPACES else line
    if '"' not in text:
        return text.split() if separator == SPACES else [c.strip() for c in text.split(separator)]
    return [c.strip() for c in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


def whole_lines(text: str) -> Cells:
    """The lines, with a quoted cell that holds line breaks drawn up into its first one."""
    lines = text.split("\n")
    odd = [i for i, line in enumerate(lines) if line.count('"') % 2] if '"' in text else []
    for i, j in zip(odd, [*odd[1:], len(lines) + _LONGEST_QUOTE], strict=False):
        opens = re.search(r'(^|[,;\t|] ?)"[^"]*$', lines[i]) and not COMMENT.match(lines[i])
        if opens and j - i < _LONGEST_QUOTE:
            lines[i : j + 1] = [" ".join(lines[i : j + 1]), *[""] * (j - i)]
        elif not opens or i < len(lines) - 1:
            lines[i] = lines[i].replace('"', "")
    return np.array(lines, dtype=object)


def find_block(lines: Cells, separator: str | None, header: int | None) -> Block:
    """With a `header` line, counted from 1, the first block under it. Edits `lines` in place."""
    import pandas as pd

    under = slice(header, header + _PROBED) if header else slice(None)
    probe = _probe(lines[under])
    labels = [] if separator else labels_of(probe)
    if labels:
        labels, separator = tabulate(lines, labels), "\t"
    if probe and not separator and all(map(_BRACKETED.search, probe)):
        lines[:] = [re.sub(r"[][()]|, ", " ", s) if _BRACKETED.search(s) else s for s in lines]
        probe = _probe(lines[under])
    separator = separator or _separator(probe, lines)
    halves = re.finditer(_HALF_DAY.format("|".join(_HALVES.values())), "\n".join(probe))
    if any(separator == SPACES or "M" not in half[0] for half in halves):
        for half, words in _HALVES.items():
            lines[:] = re.sub(_HALF_DAY.format(words), rf"\1{half}", "\n".join(lines)).split("\n")
    shape_of, shapes = _by_shape(lines)
    kind_of, kinds = pd.factorize(np.array([_kinds(s, separator) for s in shapes], dtype=object))
    kind_of = kind_of[shape_of]
    width, valued = _usual_row(kinds, kind_of[under])
    judged = np.array([_judged(k, width, valued, separator == SPACES) for k in kinds], np.int32)
    like, names, prose, fits, reach, empty = judged.T.take(kind_of, axis=1)
    # Rows under other names or another caption are another table. Under the same, it goes on.
    captions = np.r_[-1, shape_of[prose > 0]][np.cumsum(prose)[names > 0]].astype(str)
    titles = np.r_[0, pd.factorize(lines[names > 0] + captions)[0] + 1][np.cumsum(names)]
    rows = np.flatnonzero(like * (np.arange(len(lines)) >= (header or 0)))
    if not rows.size:
        raise InputError(_NO_ROWS)
    sizes = np.bincount(titles, like)
    ours = titles == (titles[rows[0]] if header else sizes.argmax())
    rows = rows[ours[rows]]
    while _SUMMARY.match(lines[rows[-1]]) and not _SUMMARY.match(lines[rows[0]]):
        rows = rows[:-1]
    span = np.arange(rows[0], rows[-1] + 1)
    after = "".join(kinds[kind_of[span[-1] + 1 :][:1]])
    if separator == SPACES and len(after) < width and re.fullmatch("vv+", after):
        span = np.r_[span, span[-1] + 1]  # The last row may stop early, as a year's months do.
        fits[span[-1]] = True
    blank = np.array([not re.search(r"\w", shape) for shape in shapes])[shape_of]
    # In a single column an empty line is a missing value, unless the file is double-spaced.
    holes = blank[span] & (width == 1 and np.mean(empty[span]) < _SPACED)
    span = span[(empty[span] == 0) | holes]
    roles = np.array(["skipped"], dtype=object).repeat(len(lines))
    roles[np.flatnonzero(empty[: rows[0]])] = "comment"
    roles[span], roles[span[fits[span] > 0]], roles[blank] = "does not fit", "data", ""
    roles[span[~ours[span]]] = "skipped"
    roles[(like > 0) & ~ours & (sizes[titles] > 3)] = "other table"
    return Block(separator, valued, width, span, reach[span], roles, labels)


def is_value(cell: str) -> bool:
    """Whether it looks like a number, a date or a time."""
    return _kind(_shapes(cell)) == "v"


def _by_shape(lines: Cells) -> tuple[Index, list[str]]:
    """The number of each line's shape, and the shapes."""
    numbers: defaultdict[str, int] = defaultdict(lambda: len(numbers))
    shape_of = np.empty(len(lines), np.intp)
    for start in range(0, len(lines), _BATCH):
        text = _shapes("\n".join(lines[start : start + _BATCH].tolist())) + "\n"
        first = text[: text.index("\n") + 1]
        alike = text == first * (len(text) // len(first))
        shapes = (first if alike else text)[:-1].split("\n")
        shape_of[start : start + _BATCH] = [numbers[shape] for shape in shapes]
    return shape_of, list(numbers)


def _shapes(text: str) -> str:
    """Each number as one 0, and each run of spaces as one, so that most lines come out alike."""
    codes = np.frombuffer(f" {text} ".encode(), np.uint8)
    digit: Mask = (codes >= ord("0")) & (codes <= ord("9"))
    mark = (codes == ord("-")) | (codes == ord("+")) | (codes == ord("."))
    digit[1:-1] |= mark[1:-1] & (digit[:-2] | digit[2:])
    codes = codes * ~digit + digit * np.uint8(ord("0"))
    repeated = (codes[1:] == codes[:-1]) & (digit[1:] | (codes[1:] == ord(" ")))
    return codes[1:].compress(~repeated).tobytes().decode().removesuffix(" ")


@lru_cache(maxsize=4096)
def _kind(shape: str) -> str:
    if is_missing(shape):
        return "-"
    if shape.count("0") > 1 and not re.match(r"[^\W\d]+0", shape):  # Unlike 'Set 1' and 'out1_2'.
        shape = WORD.sub(lambda word: "" if word[0].casefold() in MONTHS else word[0], shape)
    rest = _LETTERS_IN_VALUES.sub("", shape)
    return "v" if re.search(r"\d", rest) and not re.search(r"[^\W\d]|^#", rest) else "w"


def _kinds(shape: str, separator: str) -> str:
    """'' for a comment or an empty line. A word that repeats, such as ERR, stands for nothing."""
    cells = split(shape, separator)
    if (COMMENT.match(shape) and not (re.match(r"#\S", shape) and "0" in cells)) or not any(cells):
        return ""
    check_size(columns=len(cells) if shape.count("0") > len(cells) / 2 else 0)
    kinds = "".join(map(_kind, cells))
    if "v" in kinds and kinds.count("w") > 1:
        first = {cell: j for j, cell in reversed(list(enumerate(cells)))}
        kinds = "".join("-" if k == "w" and first[cells[j]] < j else k for j, k in enumerate(kinds))
    return kinds


def _usual_row(kinds: Cells, kind_of: Index) -> tuple[int, list[int]]:
    """The width of the rows that hold most values, and the columns in which they hold them."""
    counts = dict(zip(kinds, np.bincount(kind_of, minlength=len(kinds)), strict=False))
    votes: Counter[int] = Counter()
    for kind, count in counts.items():
        votes[len(kind)] += count * kind.count("v")
    if not +votes:
        raise InputError(_NO_ROWS)
    width = votes.most_common(1)[0][0]
    held = sum(n * (np.array(list(k)) == "v") for k, n in counts.items() if len(k) == width)
    return width, np.flatnonzero(2 * held > np.max(held)).tolist()


def _judged(kinds: str, width: int, valued: list[int], spaces: bool) -> tuple[int, ...]:
    """Whether a line is like the usual row, names or prose, and fits; its reach; if it is empty."""
    cells = "".join(kinds[j] for j in valued if j < len(kinds))
    values, words, reach = cells.count("v"), cells.count("w"), kinds.rfind("v") + 1
    # With spaces alone, nothing shows which value is missing.
    full = len(kinds) >= width >= reach if spaces else 2 * len(cells) > len(valued)
    like = full and values >= max(words, 1) and cells[0] != "w"
    names = not values and 2 * words > len(valued) and kinds.count("w") > 1
    names &= len(kinds) == width or not spaces
    prose = "w" in kinds and not reach and not names
    return like, names, prose, (full and not names) or (values and not spaces) > 0, reach, not kinds


def _probe(lines: Cells) -> Row:
    """Lines from all over the text that have many numbers and few words."""
    different = dict.fromkeys(line[:10_000] for line in spread(lines))
    found = [line for line in different if re.search(r"\d", line) and not COMMENT.match(line)]
    found.sort(key=lambda s: len(re.findall(r"\d+", s)) / len(re.split("[a-z]{2,}", s)))
    return found[len(found) // 2 :][-30:]


def _separator(probe: Row, lines: Cells) -> str:
    """The one that leaves the least text outside numbers and dates."""
    faults = {}
    for mark in "\t;|, ":
        rows = [split(line, mark) for line in probe]
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            cells = [cell for row in rows for cell in row if not readings(cell)]
            unread = [c for c in cells if not (_MOMENT.fullmatch(c) and is_value(c))]
            ragged = max(Counter(map(len, rows)).values()) < MOSTLY * len(rows)
            faults[mark] = len("".join(unread)), sum(map(is_value, unread)), ragged
    best = min((m for m in faults if m != SPACES), key=lambda m: faults[m][0], default=SPACES)
    # Spaces are also found within cells, so they must mend something.
    if (spaced := faults.get(SPACES)) and spaced <= faults[best] and spaced[1:] < faults[best][1:]:
        best = SPACES
    # Lines such as 1,5 or 10 200 are one column if their heading is one name, or one is like 1,05.
    words = [s for s in lines[:50] if s.strip() and not (is_value(s) or COMMENT.match(s))]
    padded = any(re.search(r",0\d", line) for line in probe)
    one_name = all(map(readings, probe)) and all(best not in s.strip() for s in words)
    one_name &= bool(words or padded)
    return ";" if not faults or (one_name and best in ", ") else best
