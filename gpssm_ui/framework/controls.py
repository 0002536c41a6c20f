"""The controls of a view, built from its parameters' declarations."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import singledispatch
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from gpssm_ui.framework.page import Page
from gpssm_ui.framework.params import Choice, Choices, Number, Param, Toggle
from gpssm_ui.framework.rows import Rows
from gpssm_ui.framework.view import Problem, View


def form_signature(view: View, problems: Sequence[Problem]) -> str:
    """Changes when the controls need redrawing: other keys, defaults, ranges or refusals."""
    shape = (list(view.params.values()), [problem.key for problem in problems])
    return hashlib.sha256(repr(shape).encode()).hexdigest()[:16]


def form(page: Page, view: View, problems: Sequence[Problem]) -> list[Component]:
    refused = {problem.key: problem.text for problem in problems}
    groups: dict[str, list[Component]] = {"": []}
    for key, param in view.params.items():
        if not param.hidden and key not in page.implies:
            text = refused.get(key, param.write(view[key]))
            groups.setdefault(param.group, []).append(_control(param, text, key in refused))
    first = html.Div(groups.pop(""), className="fields")
    folds = [
        html.Details([html.Summary(title), html.Div(controls, className="fields")], key=title)
        for title, controls in groups.items()
    ]
    return [first, *folds]


def attributes(**values: str) -> dict[str, Any]:
    """data-* and aria-* attributes, which are not valid keyword names."""
    return {name.replace("_", "-"): value for name, value in values.items()}


def _control(param: Param, text: str, refused: bool) -> Component:
    caption = html.Span(param.label, className="label", title=f"URL key: {param.key}")
    return html.Div(
        [*_inputs(param, text, caption), html.Small(param.help)],
        className="control" + " half" * param.half + " refused" * refused,
        key=param.key,
        role="group",
        **attributes(data_param=param.key, aria_label=param.label),
    )


def _id(param: Param, part: str) -> dict[str, str]:
    return {"param": param.key, "part": part}


def _box(param: Param, part: str, text: str, placeholder: str = "") -> Component:
    # A text box even for numbers: a number box would drop a bad value without a word.
    return dcc.Input(
        id=_id(param, part),
        type="text",
        value=text,
        placeholder=placeholder,
        debounce=True,
        autoComplete="off",
        spellCheck=False,
    )


def _placeholder(param: Param) -> str:
    return param.write(param.default) or param.placeholder or "auto"


@singledispatch
def _inputs(param: Param, text: str, caption: Component) -> list[Component]:
    return [html.Label([caption, _box(param, "box", text, _placeholder(param))])]


@_inputs.register
def _(param: Number, text: str, caption: Component) -> list[Component]:
    box = _box(param, "box", text, _placeholder(param))
    if param.slider is None:
        return [html.Label([caption, box])]
    lowest, highest, step = param.slider
    # Any number here could be taken for an edit, if the form is redrawn while Dash is busy.
    position = None
    with suppress(ValueError):
        position = param.parse(text)
    if position is not None:
        lowest, highest = min(lowest, position), max(highest, position)
    slider = dcc.Slider(
        id=_id(param, "slider"),
        min=lowest,
        max=highest,
        step=step,
        value=position,
        marks=None,
        updatemode="drag",
        allow_direct_input=False,
    )
    return [html.Label([caption, box], className="beside"), slider]


@_inputs.register
def _(param: Choice, text: str, caption: Component) -> list[Component]:
    options: list[Any] = [{"value": key, "label": label} for key, label in param.options.items()]
    if isinstance(param, Choices):
        ticked = [key for key in text.split(",") if key in param.options]
        # Dash shows a long list at the height that it first had, so a new length is a new list.
        boxes = dcc.Checklist(options, ticked, id=_id(param, "list"))
        return [caption, html.Div(boxes, key=f"list of {len(options)}")]
    menu = dcc.Dropdown(
        options,
        text if text in param.options else None,
        id=_id(param, "menu"),
        clearable=False,
        searchable=False,
        maxHeight=340,
        placeholder="Choose",
    )
    return [caption, menu]


@_inputs.register
def _(param: Toggle, text: str, caption: Component) -> list[Component]:
    option: Any = {"value": "1", "label": param.label}
    return [dcc.Checklist([option], ["1"] if text == "1" else [], id=_id(param, "toggle"))]


@_inputs.register
def _(param: Rows, text: str, caption: Component) -> list[Component]:
    """`assets/rows.js` fills in the cells."""
    rows = [] if text == "none" else [row.split(",") for row in text.split(";")]
    required = [column for column in param.columns if column.key not in param.optional]
    columns = [
        {
            "key": column.key,
            "label": column.label,
            "placeholder": column.write(column.default),
            "needed": column in required and column.default is None,
        }
        for column in param.columns
    ]
    header = html.Thead(html.Tr([*(html.Th(column.label) for column in param.columns), html.Td()]))
    contents = attributes(
        data_columns=json.dumps(columns),
        data_rows=json.dumps(rows),
        data_default=param.write(param.default),
        data_most=str(param.most),
    )
    blank = ",".join(column.write(column.default or 0) for column in required)
    return [
        caption,
        html.Table(header, className="rows", **contents),
        html.Button("Add a row", **attributes(data_command="addRow", data_row=blank)),
    ]
