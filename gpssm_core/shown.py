"""A result as a data frame, and as a notebook shows it.

`gpssm_core.presentation` says what the columns and the overview of each kind of result are.
"""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

# By heading, all of one length. The first is a frame's index.
Columns = dict[str, Any]

# Text takes the notebook's own colour, and lines are a grey that shows on light and on dark.
_CARD = "max-width:52em;padding:.6em .9em;border:1px solid #8886;border-radius:8px;line-height:1.45"
_LABEL = "font-size:.85em;opacity:.8"
_CELL = "padding:.2em 1.2em .2em 0;border-bottom:1px solid #8884;text-align:left;vertical-align:top"
_NOTE = "margin-top:.4em;padding-left:.6em;border-left:3px solid "
_WARNING, _REMARK = "#e69f00", "#8888"


@dataclass(frozen=True)
class Overview:
    """All plain text. `table` starts with its headings, and `findings` qualify the headline."""

    title: str
    headline: str
    facts: Mapping[str, str] = field(default_factory=dict)
    table: Sequence[Sequence[str]] = ()
    findings: Sequence[Any] = ()


@singledispatch
def columns(result: Any, **options: Any) -> Columns:
    """The numbers of a result: its data frame, and its part of a page's CSV."""
    raise TypeError(f"A {type(result).__name__} has no table.")


@singledispatch
def overview(result: Any) -> Overview | None:
    """None leaves a notebook to show the `repr`."""
    return None


class Shown:
    """What every result has."""

    def to_frame(self, **options: Any) -> "DataFrame":
        """The numbers, under the log's own names and in its units."""
        from pandas import DataFrame  # It is slow to import.

        table = columns(self, **options)
        return DataFrame(table).set_index(next(iter(table)))

    def __getstate__(self) -> dict[str, Any]:
        """A result keeps its `model` for figures alone, so one with a lambda is left behind."""
        state = vars(self)
        return state if _can_be_pickled(state.get("model")) else state | {"model": None}

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's plain text, which would otherwise spell out every array."""
        told = overview(self)
        printer.text(repr(self) if told is None else f"{told.title}: {told.headline}")

    def _repr_html_(self) -> str | None:
        told = overview(self)
        return None if told is None else _html(told)


def _can_be_pickled(model: object) -> bool:
    try:
        # The callback takes arrays as they are, and so spares copying them.
        pickle.dumps(model, pickle.HIGHEST_PROTOCOL, buffer_callback=lambda array: None)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def _html(told: Overview) -> str:
    def text(tag: str, words: object, style: str) -> str:
        # A notebook would typeset whatever stands between two dollar signs in one element.
        safe = escape(str(words)).replace("$", "<span>$</span>")
        return f'<{tag} style="{style}">{safe}</{tag}>'

    parts = [text("div", told.title, _LABEL), text("div", told.headline, "font-weight:600")]
    if told.facts:
        facts = "".join(
            f"<div>{text('div', label, _LABEL)}{text('div', value, 'font-weight:600')}</div>"
            for label, value in told.facts.items()
        )
        style = "display:flex;flex-wrap:wrap;gap:.3em 1.8em;margin-top:.4em"
        parts.append(f'<div style="{style}">{facts}</div>')
    if told.table:
        rows = "".join(
            '<tr style="background:none">'
            + "".join(text("td" if index else "th", cell, _CELL) for cell in row)
            + "</tr>"
            for index, row in enumerate(told.table)
        )
        style = "margin:.4em 0;border-collapse:collapse;table-layout:auto;color:inherit"
        parts.append(f'<table style="{style}">{rows}</table>')
    parts += [
        text("div", one, _NOTE + (_WARNING if one.severity == "warning" else _REMARK))
        for one in dict(zip(map(str, told.findings), told.findings, strict=True)).values()
        if str(one) not in told.headline
    ]
    return f'<div style="{_CARD}">{"".join(parts)}</div>'
