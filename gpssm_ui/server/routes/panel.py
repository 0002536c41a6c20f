"""The route that answers for one panel.

It is no Dash callback because a slider waits on it: each callback costs the browser several passes
over every mounted component.
"""

from dataclasses import asdict
from typing import Any

import orjson
from flask import Blueprint, Response, request

from gpssm_core.checks import one_of
from gpssm_ui.framework.controls import form, form_signature
from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.view import decode_query
from gpssm_ui.server.answers import failure
from gpssm_ui.server.jobs.quick import answer_quickly

answering = Blueprint("answering", __name__)


@answering.post("/panel")
def panel() -> Response:
    asked = request.get_json()
    reply = answer_request(asked["path"], asked["query"], asked["panel"], asked.get("form"))
    content = orjson.dumps(reply, default=lambda component: component.to_plotly_json())
    return Response(content, mimetype="application/json")


def answer_request(path: str, query: str, panel: str, shown_form: str | None) -> dict[str, Any]:
    """One panel if it is cached or quick, and the controls if those on screen are out of date."""
    page = PAGES[one_of("path", path, PAGES)]
    view, problems = page.read(decode_query(query))
    if problems and problems[-1].passing:
        return {"answer": failure(problems[-1].message)}
    reply: dict[str, Any] = {"form": form_signature(view, problems), "left": view.remainders()}
    if reply["form"] != shown_form:
        reply["controls"] = form(page, view, problems)
    if problems and (needs := page.panel(panel).needs):
        return reply | {"answer": answer_quickly(page.path, panel, view.only(needs))}
    if problems:
        return reply | {"problems": [asdict(problem) for problem in problems]}
    return reply | {
        "panels": [panel.key for panel in page.panels if panel.when(view)],
        "answer": answer_quickly(page.path, panel, view),
    }
