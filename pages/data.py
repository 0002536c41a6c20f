"""From a logged file to pairs, and whether a model of them can be trusted."""

from collections.abc import Callable
from dataclasses import replace

from dash import ClientsideFunction, Input, Output, clientside_callback, html
from dash.development.base_component import Component

from gpssm_core.checks import InputError
from gpssm_core.data.table import MAX_BYTES
from gpssm_ui.framework.content import Content
from gpssm_ui.framework.controls import attributes
from gpssm_ui.framework.page import Page, Panel
from gpssm_ui.framework.params import Param
from gpssm_ui.framework.view import View
from gpssm_ui.model.data_keys import transitions
from gpssm_ui.model.keys import MODEL_PARAMS
from gpssm_ui.model.reading_keys import COLUMNS
from gpssm_ui.model.size import require_room
from gpssm_ui.views.data.choices import choices_panel
from gpssm_ui.views.data.holdout import holdout_panel
from gpssm_ui.views.data.lines import lines_panel
from gpssm_ui.views.data.panels import file_panel, script, series_panel
from gpssm_ui.views.data.state import state_panel
from gpssm_ui.views.shell import register_page


def _on_this_page(param: Param) -> Param:
    """The choice of columns comes first here, and keys that change nothing here only pass by."""
    if param.group == COLUMNS:
        return replace(param, group="")
    return replace(param, hidden=True) if param.key in ("seed", "noise", "loop") else param


def _given_pairs(compute: Callable[[View], Content | None]) -> Callable[[View], Content | None]:
    """Without pairs, the main panel says why, and shows the lines itself."""

    def panel(view: View) -> Content | None:
        try:
            transitions(view)
        except InputError:
            return None
        return compute(view)

    return panel


def _tools() -> list[Component]:
    """assets/data.js fills the empty part, since only the browser knows which files are its own."""
    typed = html.Button(
        "type an equation", className="link", **attributes(data_command="typeSystem")
    )
    upload = html.Div(
        [
            html.Button("Upload a file", className="primary", **attributes(data_command="upload")),
            html.Small(
                [
                    f"Or drop it here: CSV, text or xlsx, up to {MAX_BYTES // 2**20} MB. ",
                    "No file? You can ",
                    typed,
                    ".",
                ]
            ),
        ],
        className="upload",
    )
    return [upload, html.Div(id="own-files", **attributes(data_limit=str(MAX_BYTES)))]


PAGE = Page(
    path="/data",
    title="Your data",
    params=tuple(map(_on_this_page, MODEL_PARAMS)),
    panels=(
        Panel("series", "The series", series_panel),
        Panel("choices", "What was found", _given_pairs(choices_panel), wide=True),
        Panel("state", "The true state", _given_pairs(state_panel), wide=True),
        Panel("holdout", "Can the model be trusted?", _given_pairs(holdout_panel), wide=True),
        Panel("lines", "The file, line by line", _given_pairs(lines_panel), wide=True),
        Panel("file", "The columns, as they were read", file_panel, wide=True),
    ),
    script=script,
    check=require_room,
    implies={"system": "data"},
    tools=_tools,
)
register_page(__name__, PAGE)

clientside_callback(
    ClientsideFunction("gpssm", "onDataPage"),
    Output("own-files", "title"),
    Input("own-files", "id"),
    prevent_initial_call=False,
)
