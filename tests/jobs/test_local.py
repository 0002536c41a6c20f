"""Jobs and faults on one machine, through two real server processes with one home."""

import json
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

import psutil
import pytest

from gpssm_ui.server.backends.disk import UNWRITABLE
from gpssm_ui.server.jobs.job_registry import QUEUE_FULL
from gpssm_ui.server.jobs.manager import POLL_MS
from tests.jobs.rig import SERIES, delete, health, link, module_rig, result, until, upload

__all__ = ["module_rig"]


@pytest.fixture(scope="module")
def servers(rig):
    return rig.servers("home", "home")


@pytest.fixture
def server(rig, servers):
    until(lambda: health(rig.client(servers[0])) == (200, {"status": "ok", "jobs": 0}))
    return servers[0]


def cache_files(rig):
    return [path for path in (rig.folder / "home" / "cache").rglob("*") if path.is_file()]


def test_a_crowd_on_two_processes_shares_one_run(rig, servers, server):
    # Keys that change nothing, such as an unknown one, make no new job.
    with ThreadPoolExecutor(24) as pool:
        crowd = list(pool.map(lambda k: rig.start(servers[k % 2], "crowd", seat=k), range(24)))
    for client in crowd:
        until(lambda c=client: c.poll() or c.progress.get("activity") == "Holding")
        assert client.progress["fraction"] == 0.5
        assert client.progress["interval"] > POLL_MS
    rig.open("crowd")
    assert {result(client.wait()) for client in crowd} == {"Result crowd"}
    assert len(rig.processes("crowd", "started")) == 1
    for each in servers:
        assert result(rig.client(each).ask(link("crowd"), "main")) == "Result crowd"
    assert rig.processes("crowd", "finished", "request") == []


def test_a_job_stops_only_when_its_last_client_cancels(rig, servers, server):
    leaver, stayer = rig.hold(server, "pair"), rig.hold(servers[1], "pair")
    loner = rig.hold(server, "lone")
    leaver.cancel()
    loner.cancel()
    # The stayer has not polled since the others left, as in a background tab.
    until(lambda: rig.processes("lone", "stopped"))
    assert stayer.poll() is None
    assert rig.processes("pair", "stopped") == []
    stayer.cancel()
    until(lambda: rig.processes("pair", "stopped"))
    assert len(rig.processes("pair", "started")) == 1


def test_a_cancel_spares_a_stage_that_another_job_waits_for(rig, server):
    first = rig.hold(server, "stage")
    # It shows the progress of the job that it waits for.
    second = rig.hold(server, "stage", variant="other")
    first.cancel()
    until(lambda: second.poll() or health(first)[1]["jobs"] == 1)
    rig.hold(server, "witness").cancel()
    until(lambda: second.poll() or rig.processes("witness", "stopped"))
    rig.open("stage")
    assert result(second.wait()) == "Result stage"
    assert len(rig.processes("stage", "started")) == 1


def test_a_full_queue_says_so_starves_nobody_and_recovers(rig, server):
    endless = [rig.start(server, f"endless{k}") for k in range(5)]
    last = rig.hold(server, "last")
    assert rig.start(server, "extra").wait() == {"error": QUEUE_FULL, "retry": True}
    assert result(rig.client(server).ask(link("cheap"), "main")) == "Result cheap"
    joiner = rig.hold(server, "last")
    rig.open("last")
    assert result(last.wait()) == result(joiner.wait()) == "Result last"
    rig.open("extra")
    assert result(rig.start(server, "extra").wait()) == "Result extra"
    for client in endless:
        assert client.poll() is None
        client.cancel()


def test_a_class_may_hold_more_connections_than_the_shell_allows_files(rig, server):
    with ExitStack() as held:
        for _ in range(300):
            held.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        rig.open("class")
        assert result(rig.client(server).open(link("class"), "main")) == "Result class"


def test_a_quick_panel_is_one_plain_post_and_no_job(rig, server):
    asked = json.dumps({"path": "/gated", "query": "name=cheap-post", "panel": "main"}).encode()
    status, reply = rig.client(server).send(
        "POST", "/panel", asked, Content_Type="application/json"
    )
    assert (status, result(json.loads(reply)["answer"])) == (200, "Result cheap-post")


def test_a_panel_that_outruns_its_request_goes_on_as_a_job_and_stops_if_nobody_joins(rig, server):
    assert rig.client(server).ask(link("unjoined"), "main") is None
    until(lambda: rig.processes("unjoined", "stopped"))
    assert len(rig.processes("unjoined", "started")) == 1
    assert rig.processes("unjoined", "stopped", "request") == []


def test_an_error_is_not_cached(rig, server):
    broken = rig.folder / "broken" / "flaky"
    broken.mkdir(parents=True)
    rig.open("flaky")
    answer = rig.start(server, "flaky").wait()
    assert answer["retry"]
    assert "RuntimeError" not in answer["error"]
    broken.rmdir()
    assert result(rig.start(server, "flaky").wait()) == "Result flaky"


def test_a_deleted_upload_leaves_nothing_behind_even_in_mid_job(rig, servers, server):
    def traces():
        return [path for path in cache_files(rig) if b"telltale" in path.read_bytes()]

    _, receipt = upload(rig.client(server))
    rig.open("before")
    assert "telltale" in result(rig.start(server, "before", data=receipt["id"]).wait())
    assert traces()
    during = rig.hold(server, "during", data=receipt["id"])
    assert delete(rig.client(servers[1]), receipt) == 200
    rig.open("during")
    assert "error" in during.wait()
    assert traces() == []
    for each in servers:
        answer = rig.client(each).ask(link("before", data=receipt["id"]), "main")
        assert "does not have" in answer["error"]


def remove(rig):
    shutil.rmtree(rig.folder / "home" / "cache", ignore_errors=True)


def scramble(rig):
    for path in cache_files(rig):
        path.write_bytes(b"not a database " * 1000)


def truncate(rig):
    for path in cache_files(rig):
        path.write_bytes(b"")


@pytest.mark.parametrize("damage", [remove, scramble, truncate])
def test_the_cache_may_be_ruined_in_mid_job(rig, servers, server, damage):
    name = damage.__name__
    _, receipt = upload(rig.client(server))
    client = rig.hold(server, name)
    damage(rig)
    rig.open(name)
    answer = client.wait()
    assert answer.get("retry") or result(answer) == f"Result {name}"
    until(lambda: all(health(rig.client(each))[0] == 200 for each in servers))
    assert result(client.open(link(name), "main")) == f"Result {name}"
    assert client.send("GET", f"/files/{receipt['id']}") == (200, SERIES)

    # The two processes have found each other again.
    pair = [rig.hold(each, f"after-{name}") for each in servers]
    rig.open(f"after-{name}")
    assert {result(client.wait()) for client in pair} == {f"Result after-{name}"}
    assert len(rig.processes(f"after-{name}", "started")) == 1


@contextmanager
def full_disk(server):
    process = psutil.Process(server.process.pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, before)


@pytest.mark.skipif(sys.platform != "linux", reason="Limits the file size of a running process")
def test_a_full_disk_gets_a_message_and_loses_no_upload(rig, server):
    _, receipt = upload(rig.client(server))
    client = rig.hold(server, "full")
    with full_disk(server):
        assert client.wait()["retry"]
        assert rig.start(server, "fuller").wait() == {"error": UNWRITABLE, "retry": True}
        assert health(client) == (503, {"status": "degraded", "problem": UNWRITABLE})
        assert result(client.open(link("cheap-full"), "main")) == "Result cheap-full"
        status, refusal = upload(client)
        assert (status, "not kept" in refusal["error"]) == (507, True)
    until(lambda: health(client)[0] == 200)
    rig.open("full")
    assert result(client.open(link("full"), "main")) == "Result full"
    assert client.send("GET", f"/files/{receipt['id']}") == (200, SERIES)


def test_an_export_that_must_compute_takes_its_place_in_the_queue(rig, server):
    def export(name):
        form = urlencode({"path": "/gated", "query": f"name={name}"}).encode()
        kind = "application/x-www-form-urlencoded"
        return rig.client(server).send("POST", "/export/html", form, Content_Type=kind)

    with ThreadPoolExecutor() as pool:
        exported = pool.submit(export, "export")
        until(lambda: health(rig.client(server))[1]["jobs"] == 1)
        others = [rig.start(server, f"other{k}") for k in range(5)]
        status, refusal = export("one-too-many")
        assert (status, json.loads(refusal)) == (503, {"error": QUEUE_FULL})
        assert export("cheap")[0] == 200
        rig.open("export")
        assert b"Result export" in exported.result()[1]
    for client in others:
        client.cancel()


def test_another_process_takes_over_from_a_killed_one(rig, servers, server):
    """Last, because it uses up a server."""
    rig.hold(servers[1], "orphan")
    client = rig.hold(server, "orphan")
    servers[1].kill()
    assert client.wait()["lost"]
    rig.open("orphan")
    assert result(client.open(link("orphan"), "main")) == "Result orphan"
    assert rig.processes("orphan", "finished") == [server.process.pid]
