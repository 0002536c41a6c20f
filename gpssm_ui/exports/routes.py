"""The addresses that make exports and open saved views."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta

import dash
from flask import Blueprint, Response, redirect, request
from flask.typing import ResponseReturnValue

from gpssm_core.checks import InputError, one_of
from gpssm_ui.errors import Stopped
from gpssm_ui.exports.report import report
from gpssm_ui.exports.saved_view import open_saved_view, saved_view
from gpssm_ui.exports.script import script
from gpssm_ui.exports.snapshot import Snapshot
from gpssm_ui.exports.spreadsheet import spreadsheet
from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.view import decode_query, encode_query
from gpssm_ui.server.cache.shared import tag_of
from gpssm_ui.server.jobs.quick import quickly
from gpssm_ui.server.jobs.runner import in_queue

FORMATS: dict[str, Callable[[Snapshot], bytes]] = {
    "csv": spreadsheet,
    "html": report,
    "py": script,
    "gpssm": saved_view,
}
# The page has computed what an export needs, so this is met only if the cache has lost it.
_LONGEST_SECONDS = 60
# A cookie's name, and the longest that browsers keep one.
_UPLOAD, _KEPT_FOR = "gpssm-upload", timedelta(days=400)

exports = Blueprint("exports", __name__)


@exports.post("/export/<suffix>")
def export(suffix: str) -> ResponseReturnValue:
    write = FORMATS[one_of("format", suffix, FORMATS)]
    page = PAGES[one_of("path", request.form["path"], PAGES)]
    view, problems = page.read(decode_query(request.form["query"]))
    if problems:
        raise InputError(problems[0].message)
    # Behind a proxy, only the browser's Origin has the address that the user typed.
    site = (request.origin or request.host_url.rstrip("/")) + dash.get_relative_path("/").rstrip(
        "/"
    )
    snapshot = Snapshot(page, view, tuple(request.form.getlist("unfinished")), site)
    try:
        file = quickly(
            repr((suffix, page.path, view, snapshot.unfinished, site)), lambda: write(snapshot)
        )
        if file is None:
            with in_queue(_LONGEST_SECONDS):
                file = write(snapshot)
    except Stopped:
        return {"error": "The results are no longer at hand. Reload the page, then export."}, 503
    response = Response(file, mimetype="application/octet-stream")
    if write is report and snapshot.upload:
        # A report must not hold the id, which opens the whole file. So this browser keeps it.
        path = dash.get_relative_path(snapshot.reopening)
        response.set_cookie(
            _UPLOAD, snapshot.upload, _KEPT_FOR, path=path, httponly=True, samesite="Lax"
        )
    return response


@exports.get("/reopen/<tag>/<name>")
def reopen(tag: str, name: str) -> ResponseReturnValue:
    """A report's link to the view of an upload. Another browser is asked to upload the file."""
    path = one_of("path", f"/{name}", PAGES)
    settings = request.args.to_dict()
    if tag_of(upload := request.cookies.get(_UPLOAD, "")) == tag:
        settings["data"] = upload
    moved = redirect(f"{dash.get_relative_path(path)}?{encode_query(settings)}")
    moved.cache_control.no_store = True
    return moved


@exports.post("/open")
def open_view() -> ResponseReturnValue:
    return asdict(open_saved_view(request.get_data(), request.headers.get("X-Uploads", "").split()))
