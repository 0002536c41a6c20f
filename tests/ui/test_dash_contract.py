"""What the server assumes of Dash's internals. Read these first after upgrading Dash."""

import inspect
import json
import re
from importlib.resources import files

import pytest
from dash import CeleryManager, DiskcacheManager, _callback
from dash.background_callback.managers import BaseBackgroundCallbackManager
from plotly.io.json import to_json_plotly

from benchmarks.client import callback_body
from gpssm_ui.paths import ASSETS_FOLDER
from gpssm_ui.server.jobs.cluster import ClusterManager
from gpssm_ui.server.jobs.manager import SharedJobs, ThreadManager
from gpssm_ui.server.routes.panel import answer_request
from gpssm_ui.server.routes.static import plotly_source
from tests.ui.views import app

REQUEST = {"path": "/equilibrium", "query": "", "panel": "density", "ticket": 7}


def test_every_call_that_dash_makes_on_a_manager_is_answered_by_ours():
    source = inspect.getsource(_callback) + inspect.getsource(type(app()))
    called = set(re.findall(r"\b(?:callback_manager|executor|manager)\.([a-z_]+)\(", source))
    assert {"call_job_fn", "get_result", "terminate_job"} <= called <= set(vars(SharedJobs))
    for ours, dashs in ((ThreadManager, DiskcacheManager), (ClusterManager, CeleryManager)):
        assert issubclass(ours, dashs)
        assert all(getattr(ours, name) is getattr(SharedJobs, name) for name in called)


@pytest.mark.parametrize(
    "name", ["make_job_fn", "call_job_fn", "get_progress", "get_result", "terminate_job"]
)
def test_signatures_are_dashs(name):
    ours, dashs = (getattr(kind, name) for kind in (SharedJobs, BaseBackgroundCallbackManager))
    assert list(inspect.signature(ours).parameters) == list(inspect.signature(dashs).parameters)


def post(store, output, value, **handles):
    body = callback_body([output], {f"{store}.data": value})
    return (
        app().server.test_client().post("/_dash-update-component", json=body, query_string=handles)
    )


def test_dash_hands_back_our_handles_and_leaves_the_running_to_us(monkeypatch):
    started, terminated = [], []
    monkeypatch.setattr(ThreadManager, "start", lambda _, *arguments: started.append(arguments))
    monkeypatch.setattr(ThreadManager, "terminate_job", lambda _, job: terminated.append(job))
    reply = post("job", "job-reply.data", REQUEST).json
    handles = {name: reply[name] for name in ("cacheKey", "job")}
    ((job_fn, *arguments),) = started
    assert arguments[-1] == REQUEST

    # Reading progress does not use it up.
    for _ in range(2):
        poll = post("job", "job-reply.data", None, **handles).json
        assert poll["progress"]["job-progress.data"]["ticket"] == 7
        assert "response" not in poll

    post("job-cancel", "job-cancel.id", 1, cancelJob=handles["job"])
    post("job", "job-reply.data", REQUEST, oldJob=handles["job"])
    assert len(started) == 1
    assert [job.partition("-")[0] for job in terminated] == [f"{arguments[0]}:7"] * 2

    job_fn(*arguments)
    done = post("job", "job-reply.data", None, **handles).json["response"]["job-reply"]["data"]
    assert done["ticket"] == 7
    assert "figures" in done["answer"]


def test_the_renderer_reads_the_interval_before_each_poll():
    renderer = files("dash") / "dash-renderer" / "build" / "dash_renderer.dev.js"
    assert "setTimeout(handle, background.interval" in renderer.read_text(encoding="utf-8")


def test_dash_serves_its_scripts_from_the_path_that_is_compressed_once():
    page = app().server.test_client().get("/").text
    scripts = re.findall(r'<script src="([^"]+)"', page)
    assert {script.split("/")[1] for script in scripts} == {"_dash-component-suites", "assets"}


def test_dash_s_scripts_wait_for_ours_and_its_table_is_left_out():
    page = app().server.test_client().get("/stability").text
    waiting = re.findall(r'<script src="([^"]+)" defer', page)
    assert waiting == re.findall(r'<script src="(/_dash[^"]+)"', page)
    assert '<script id="_dash-renderer" type="module">' in page
    assert "dash_table" not in "".join(waiting)


def test_a_form_sent_outside_a_callback_is_encoded_as_dash_would():
    reply = app().server.test_client().post("/panel", json=REQUEST).json
    form = answer_request("/equilibrium", "", "density", None)["controls"]
    assert reply["controls"] == json.loads(to_json_plotly(form))


def test_every_class_that_our_scripts_and_styles_borrow_is_still_the_libraries():
    ours = b"".join(path.read_bytes() for path in ASSETS_FOLDER.glob("*.*s"))
    borrowed = set(re.findall(rb"\.((?:dash-|js-plotly|modebar)[\w-]*)", ours))
    scripts = [path for path in (files("dash") / "dcc").iterdir() if path.name.endswith(".js")]
    theirs = plotly_source() + b"".join(path.read_bytes() for path in scripts)
    assert len(borrowed) > 5
    assert [name for name in borrowed if name not in theirs] == []


def test_the_browser_may_keep_the_icon_which_it_asks_for_after_each_edit():
    client = app().server.test_client()
    icon = re.search(r'rel="icon" href="(.*?)"', client.get("/").text)[1]
    with client.get(icon) as response:
        assert response.cache_control.max_age
