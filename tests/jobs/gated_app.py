"""The product, as a server or a worker, with one more page: work that lasts until a test ends it.

`/gated?name=a` runs until the folder `open/a` appears, and notes its life in `journal`. Both are
made of folders, which can still be made when files cannot be written.
"""

import os
import resource
import secrets
import sys
import threading
import time
from pathlib import Path

from gpssm_core.progress import checkpoint
from gpssm_ui import cli, factory, worker
from gpssm_ui.framework.content import Content
from gpssm_ui.framework.page import Page, Panel
from gpssm_ui.framework.params import Text
from gpssm_ui.model.datasets import dataset_file, dataset_view
from gpssm_ui.server.cache.stages import WORTH_STORING_SECONDS, stage
from gpssm_ui.server.jobs import job_registry, quick, runner
from gpssm_ui.views.shell import register_page

GATES = Path(os.environ["GATES"])


def note(name, event):
    place = "job" if threading.get_ident() in runner._run_by_thread else "request"
    (GATES / "journal" / f"{name} {event} {place} {os.getpid()} {secrets.token_hex(4)}").mkdir()


@stage
def work(view):
    name = view["name"]
    content = dataset_file(view["data"]).content.decode() if view["data"] else ""
    try:
        busy_until = time.thread_time() + 1.2 * WORTH_STORING_SECONDS
        while time.thread_time() < busy_until:
            checkpoint("Warming up")
        # By now a request has become a job, or has been stopped.
        note(name, "started")
        while not (GATES / "open" / name).exists():
            checkpoint("Holding", 0.5)
            time.sleep(0.02)
    except BaseException:
        note(name, "stopped")
        raise
    if (GATES / "broken" / name).exists():
        raise RuntimeError("A fault that passes")
    note(name, "finished")
    return f"Result {name} {content}".strip()


def panel(view):
    if view["name"].startswith("cheap"):
        return Content(f"Result {view['name']}")
    return Content(work(view.only(["name", "data"])))


def later(view):
    return panel(view.replace(name=view["later"]))


def create_app(create=factory.create_app):
    app = create()
    params = (
        Text(key="name", label="Name", help="", default="cheap"),
        Text(key="variant", label="Variant", help="", default=""),
        Text(key="later", label="Later", help="", default=""),
        Text(key="data", label="Data", help="", default="", check=dataset_view),
    )
    panels = (
        Panel("main", "Main", panel),
        Panel("later", "Later", later, when=lambda view: view["later"]),
    )
    register_page("gated", Page("/gated", "Gated", params, panels, str))
    return app


if __name__ == "__main__":
    factory.create_app = create_app
    # Smaller, to keep the tests short.
    quick.BUDGET_SECONDS = 0.02
    job_registry.LEASE_SECONDS = 3
    job_registry.QUEUE_LIMIT = 6
    # As on macOS.
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    (cli.main if "--port" in sys.argv else worker.main)()
