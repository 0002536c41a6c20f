"""Lines that name each of their values, as in 'T=20.5 hum: 55' or a JSON object on each line."""

import re

from gpssm_core.data.table import Cells, check_size

_WORD = r"\b[^\W\d]\w{0,40}+"
# Several words are one label only after a separator. Otherwise the first may be a unit.
_LABEL = re.compile(
    rf'((?:(?:^|(?<=[,;|\t])|(?<=[,;| ] ))(?:{_WORD} ){{1,3}})?{_WORD})"? ?[:=] *"?(?=[-+]?\d)'
)
_END = re.compile(r'[;|\t}"]|,(?!\d)| - ')
_TRIMMED = ' \t,;:|->[]{"'


def labels_of(probe: list[str]) -> list[str]:
    """The labels, if each of these lines has some, with at most a stamp before them."""
    parted = [_LABEL.split(line) for line in probe]
    if not all(rest and not re.search(r"\d[,;\t].*\d", stamp) for stamp, *rest in parted):
        return []
    return list(dict.fromkeys(label for parts in parted for label in parts[1::2]))


def tabulate(lines: Cells, labels: list[str]) -> list[str]:
    """Rewrites the lines with tabs, and gives the names. A row ends when a label comes again."""
    check_size(rows=len(lines) // 2, columns=len(labels))
    rows: dict[int, dict[str, str]] = {}
    known, row = set(labels), dict[str, str]()
    for i, line in enumerate(lines):
        stamp, *rest = _LABEL.split(line)
        pairs = zip(rest[::2], rest[1::2], strict=True)
        cells = {label: _END.split(text)[0] for label, text in pairs if label in known}
        if cells and (not rows or row.keys() & cells):
            row = rows[i] = {"": stamp.strip(_TRIMMED)}
        if cells:
            row |= cells
            lines[i] = ""
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    for i, row in rows.items():
        lines[i] = "\t".join(row.get(name, "") for name in names)
    return names
