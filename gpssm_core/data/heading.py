"""What the lines above a table say: its names, its units, its time step and its fill value."""

import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.data.layout import COMMENT, SPACES, Block, Row, is_value, split
from gpssm_core.data.numbers import is_missing, readings
from gpssm_core.data.table import Cells, distinct, split_unit, spread
from gpssm_core.data.timeline import is_time_word, unit_of_time
from gpssm_core.findings import Finding
from gpssm_core.findings import reading as say

_UNIT = re.compile(
    r"[(\[](?!.*: ).*[)\]]|[1%‰]|[°º].*|%(?: .*|.{0,3})|[^:]{1,12}/\S{1,8}"
    r"|[kMmµμunchd]?(?:s|m|g|V|A|W|N|Pa|Hz|L|J|bar|Nm)[23²³]?"
    r"|[KCFhd]|min|(?i:deg.*|units?|[ymdhs]{2,4}(?:[-/:. ][ymdhs]{1,4})+|hrs?|yr|mo|dy|mn|ft"
    r"|in|mb|db|(?:milli|kilo)?(?:sec|second|minute|hour|volt|amp|ampere|watt|newton|meter|metre|ohm)s?"
    r"|celsius|fahrenheit|kelvin|percent|rpm|rad|psi|psu|pp[mbt]|ntu|lux|kwh|mph|kts|cfs|utc|ts|rn)"
)
_FORMAT = re.compile(r"\d+[sdn]|%.*[dfgs]|(?i:avg|smp|tot|min|max|float\d*|int\d*|double|string)")
_PROSE = {"the", "of", "is", "are", "by", "and", "for", "from", "with", "was", "to", "="}
_SETTING = re.compile(r"^[-+]?\d+[.,]\d+(\S*\d| \S+)?$|^\w+=\S+$|^\(.*: ")
_TRAPPINGS = re.compile(r'^\s*(~\w+\s|[A-Z]+\s*=|\((?="))|(\||(?<=")\))\s*$')
LONGEST_PREAMBLE = 1000  # In lines. What stands further up is not read.
_NEAREST = 6  # Lines above the data in which names are looked for.
_SMOOTH = 10  # A smooth series crosses its range in more steps than this.
_APART = 3  # In ranges of the values below.
_LONG_RISE = 5  # More numbers than this seldom rise from left to right by chance.
_STATED = r"""(?:\s*[(\[](\w+)[)\]])?[\s:=,;"']+(\+?\d*[.,]?\d+(?:e[-+]?\d+)?)[ ,;\t]*([^\W\d]*)"""
_STEP = re.compile(rf"(?i)\b(?:(delta.?x|x?increment)|delta.?t|dt|time.?step|\w*interval){_STATED}")
_RATE = re.compile(rf"(?i)\b(?:((?:sampl|scan)\w*.?(?:rate|freq\w*)|fs)|rate){_STATED}")
_HERTZ = {"hz": 1, "khz": 1e3, "mhz": 1e6, "sps": 1, "sa": 1, "ksa": 1e3, "msa": 1e6, "gsa": 1e9}
_FILL = re.compile(
    r"(?i)(?:missing|no.?data|fill.?value|bad.?flag)[^\d\n]{0,30}?((?:-\d+|99+)\.?\d*(?:e[-+]?\d+)?)"
)
_AXIS = re.compile(r'^@\s*(?:([xy])axis\s+label|s(\d+)\s+legend)\s+"(.*)"', re.M)
_DESCRIBED = re.compile(r"(?im)^\W{0,9}(\w+)\b(?:\s+unit: *(\S+)|[ \t].*\((\S{1,20})\) *$)")
_NUMBERED = re.compile(r"^\W*(?:col|column|name) *(\d+) *[:=] *(.*\S)", re.M | re.I)


@dataclass(frozen=True)
class Heading:
    names: Row
    units: Row
    step: tuple[float, str] | None
    fills: list[float]
    findings: list[Finding]


def read_heading(lines: Cells, block: Block, header: int | None) -> Heading:
    """`header` is the line of the names, from 1, or 0 if there is none. Marks `block.roles`."""
    start = block.rows[0]
    top = range(max(0, start - LONGEST_PREAMBLE), start)
    above = [i for i in top if block.roles[i] or "%" in lines[i]]
    preamble = "\n".join(lines[above])
    # Comments that start alike are a list of settings.
    starts = {i: lines[i].split()[1:2] if COMMENT.match(lines[i]) else i for i in above}
    near = [i for i in above if [*starts.values()].count(starts[i]) == 1][-_NEAREST:]
    rows = {i: _cells(lines[i], block) for i in ([header - 1, *near] if header else near)}
    fitting = [i for i in rows if _fits(rows[i], lines[i], block)]
    # Measurements are names, as wavelengths may be, only right above the data and under no others.
    plain = [i for i in fitting if not any(map(_SETTING.search, rows[i][1:]))]
    merits = {i: (*_merit(rows[i], rows.get(i - 1, []), block), i) for i in fitting}
    at = max(plain or merits.keys() & near[-1:], key=merits.__getitem__, default=-1)
    names, units = _legend(preamble, block.width) if header is None else ([], [])
    names, last = block.labels or names, max(rows, default=-1)
    # Short words, parted as the values are, may name the first columns only.
    few = [] if block.separator == SPACES or COMMENT.match(lines[last]) else rows.get(last, [])
    short = len(few) < block.width and not any(is_value(cell) or len(cell) > 40 for cell in few)
    listed = dict(_NUMBERED.findall(preamble))  # As in 'Column 1: Time (s)'.
    if header is not None:
        at = header - 1
    elif at < 0 and len(listed) == block.width:
        names = names or [*listed.values()]
    elif at < 0 and short and sum(map(bool, few)) > 1:
        at = last
    if not names and at >= 0:
        names, block.roles[at] = rows[at], "names"
    found = [] if names else [say.no_names()]
    if 0 < len(names) <= block.valued[-1]:
        _check_commas(names, lines[start], block)
        found.append(say.too_few_names(at + 1, len(names), block.valued[-1] + 1))
    # Units stand beside the names, or else in a line of the preamble that says so.
    choices = {i: rows[i] for i in fitting if i > at >= 0}
    if at >= 0 and lines[at + 1].startswith("  ") and _share(_UNIT, rows.get(at + 1, [])) > 1 / 2:
        choices.setdefault(at + 1, [""] * (len(names) - len(rows[at + 1])) + rows[at + 1])
    choices |= {i: rows[i] for i in fitting if i == at - 1 and _share(_UNIT, rows[i]) == 1}
    for i in (i for i in above[::-1] if i != at and re.match(r"(?i)[^,;\t]*unit", lines[i])):
        choices.setdefault(i, ["", *split(lines[i], block.separator)[1:]])
    for i in [i for i in choices if _share(_UNIT, choices[i]) >= 1 / 4][:1]:
        units, block.roles[i] = choices[i], "units"
        # A name with no column under it may be a setting, whose value is in this line.
        preamble += "".join(f"\n{a} {b}" for a, b in zip(names, units, strict=False))
    names = distinct(_one_each(names, block, split(lines[start], block.separator)))
    units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit)[:40] for unit in units[: len(names)]]
    units = ["" if is_missing(unit) or is_value(unit) else unit for unit in units]
    told = {name: a or b for name, a, b in _DESCRIBED.findall(preamble) if _UNIT.fullmatch(a or b)}
    told.pop(names[0], "")  # That may be the line of names, with the last one's unit.
    units = [unit or told.get(name, "") for name, unit in zip_longest(names, units)]
    return Heading(names, units, _step(preamble), [*map(float, _FILL.findall(preamble))], found)


def _cells(line: str, block: Block) -> Row:
    """Names may hold spaces, or be parted unlike the values: the split that fits is taken."""
    mark = COMMENT.match(line)
    text = line[mark.end() :] if mark else line
    text = _TRAPPINGS.sub("", text) if block.separator == SPACES else text
    text = text.replace("'", '"') if re.fullmatch(r"\s*'.*'\s*", text) else text
    cells, words = split(text, block.separator), split(text, SPACES)
    if block.separator != SPACES and (len(cells) > 1 or not (mark or block.separator == "\t")):
        return cells
    joined = re.sub(r"\n(?=[(\[])", " ", "\n".join(words)).split("\n")  # 'Time', '(s)'
    ways = [split(text, ","), re.split(r"\s\s+|\t", text.strip()), words, joined]
    if mark and words and (words[0].isupper() or words[0].endswith(":")):
        ways.append(words[1:])  # A keyword, as in '#! FIELDS' or '# Columns:'.
    return next((way for way in ways if block.valued[-1] < len(way) <= block.width), cells)


def _fits(row: Row, line: str, block: Block) -> bool:
    """R leaves its row names without a heading, and a date and a clock time may share one."""
    comment, spaces = COMMENT.match(line), block.separator == SPACES
    if spaces and _PROSE.intersection(row):
        return False
    most = block.width if spaces else block.width + 1 if comment else len(row)
    return block.valued[-1] < len(row) <= most or (len(row) == block.width - 1 > 1 and not comment)


def _share(pattern: re.Pattern[str], row: Row) -> float:
    cells = [cell for cell in row if not is_missing(cell) and not is_value(cell)]
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) / max(1, len(cells))


def _merit(row: Row, above: Row, block: Block) -> tuple[bool, bool, bool]:
    """Names are different words, and no numbers. Units and formats look so, or more than names."""
    cells = [row[j] for j in block.valued if j < len(row) and not is_missing(row[j])]
    different = len(set(cells)) > max(2 * len(cells) / 3, len(block.valued) / 2)
    share, under_names = _share(_UNIT, row) + _share(_FORMAT, row), len(above) == len(row)
    under_names &= 2 * _share(_UNIT, above) < share and not any(map(is_value, above))
    return different, share < (1 / 4 if under_names else 1 / 2), not any(map(readings, row))


def _check_commas(names: Row, line: str, block: Block) -> None:
    """Commas within numbers make more values than names, and wrong ones."""
    inner = r"(^|,)-?\d{1,3},\d{3}\b" if "." in line else r"(^|,)-?\d+,\d+(,|$)"
    if block.separator == "," and re.search(inner, line):
        raise InputError(
            f"Line {block.rows[0] + 1} has {block.width} values, but there are {len(names)} names "
            "above it. Put quotes around values that hold a comma, or set header to 0 for no names."
        )


@np.errstate(all="ignore")  # A cell may be infinite.
def starts_with_names(lines: Cells, block: Block, named: bool) -> bool:
    """Whether the first row is channels, wavelengths or years. Under names, only the first."""
    rows = np.r_[block.rows[:50], spread(block.rows[50:])]
    sample = [split(line, block.separator) for line in lines[rows]]
    cells = [[row[j] if j < len(row) else "" for j in block.valued[:30]] for row in sample]
    values = np.array([[min(readings(c).values(), default=np.nan) for c in row] for row in cells])
    known = np.isfinite(values[0])
    if 2 * np.sum(np.vectorize(is_value)(cells[0]) & ~known & np.isfinite(values[-1])) > len(known):
        return not named  # Dates above numbers.
    corner = not known[0] and not is_value(cells[0][0])
    if not (known[1:].all() and (known[0] or corner) and known.any()) or len(values) < 2:
        return False
    first, rest = values[0, known], np.ma.masked_invalid(values[1:, known])
    # A time that steps evenly from the first row on, or a smooth start, shows that row to be data.
    steps, spans = np.diff(values[:4, known], axis=0), np.ma.ptp(rest, axis=0)
    ticks = (np.isclose(steps, steps[0]).all(axis=0) & (steps[0] != 0)).any() and len(steps) > 2
    if ticks or (np.abs(steps[0]) < spans / _SMOOTH).all():
        return False
    gaps = np.maximum(rest.min(axis=0) - first, first - rest.max(axis=0))
    apart = len(rest) > _SMOOTH and 2 * np.sum(gaps > _APART * spans) > len(first)
    rounder = not (first % 1).any() and 2 * np.sum(rest % 1 > 0) > rest.count()
    counts = len(first) > 2 and (np.diff(first) == 1).all()
    unlike = len(first) > _LONG_RISE and not (np.diff(rest[0]) > 0).all()
    rises = len(first) > 1 - corner and (np.diff(first) > 0).all()
    if named:
        channels = apart or (rounder and (counts or (gaps > spans).all()))
        return bool(channels and rises and not (first % 1).any())
    sure = apart or (rises and (corner or rounder or counts or unlike))
    return bool(sure and first.min() >= 0 and len({*first}) == len(first))


def _legend(preamble: str, width: int) -> tuple[Row, Row]:
    """Names and units from a plot's axis labels and legend, if there is one."""
    found = {axis or int(curve) + 1: text for axis, curve, text in _AXIS.findall(preamble)}
    names = [found.get(j, found.get("y" if j else "x", "")) for j in range(width) if found]
    units = [split_unit(label)[1] for label in re.split(r"(?<=\)), ", found.get("y", ""))]
    return names, ["", *(units * width)[: width - 1]] if len(units) in (1, width - 1) else []


def _step(preamble: str) -> tuple[float, str] | None:
    """From 'Delta_X 0.01', 'Interval: 10 min' or 'Sample rate (kHz) = 2'."""
    for pattern in (_STEP, _RATE):
        for implied, before, number, after in pattern.findall(preamble):
            value, unit = min(readings(number).values(), default=0), (before or after).lower()
            if value and pattern is _STEP and (unit_of_time(unit) or implied or not unit):
                return value, unit_of_time(unit) or ("seconds" if implied else "")
            if value and pattern is _RATE and (unit in _HERTZ or (implied and not unit)):
                return 1 / (value * _HERTZ.get(unit, 1)), "seconds"
    return None


def _one_each(names: Row, block: Block, first: Row) -> Row:
    if names and len(names) == block.width - 1 == len(first) - 1 and first[-1]:
        if ":" in first[1] and is_value(first[0]):
            names = [names[0], "clock", *names[1:]]
        elif (first[0] in "01" or not readings(first[0])) and not is_time_word(names[0]):
            names = ["row", *names]
        elif names[0].lower().startswith("jan"):
            names = ["year", *names]
    return names + [""] * ((block.valued[-1] + 1 if names else block.width) - len(names))
