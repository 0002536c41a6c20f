"""A view's numbers as one CSV table: a column for each series, side by side."""

import csv
import io
from itertools import zip_longest
from typing import Any

import numpy as np

from gpssm_ui.exports.snapshot import Snapshot


def spreadsheet(snapshot: Snapshot) -> bytes:
    contents = [content for _, content in snapshot.contents]
    facts = [fact for content in contents for fact in content.facts]
    columns: list[list[Any]] = [
        ["summary: quantity", *(fact.label for fact in facts)],
        ["summary: value", *(fact.text if fact.value is None else fact.value for fact in facts)],
        ["summary: unit", *("" if fact.value is None else fact.unit for fact in facts)],
    ]
    for content in contents:
        for table, series in content.numbers.items():
            columns += [[f"{table}: {name}", *np.ravel(v).tolist()] for name, v in series.items()]
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in zip_longest(*columns))
    # Excel reads UTF-8 only with the byte order mark.
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    runnable = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if runnable else cell
