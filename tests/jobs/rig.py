"""Servers, workers, Redis and a proxy for one test to use and to break. All on loopback."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import redis

from benchmarks.client import Client
from tests.servers import ROOT, Server

COMMAND = [sys.executable, "-m", "tests.jobs.gated_app"]
SERIES = b"telltale\n" + b"".join(b"%d\n" % (k * k % 17) for k in range(40))


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)
    return value


def link(name, **keys):
    return "/gated?" + "&".join(f"{key}={text}" for key, text in {"name": name, **keys}.items())


class Rig(ExitStack):
    """Ends whatever it started."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.environment = {"GATES": str(folder)}
        (folder / "journal").mkdir()

    def server(self, home="home", port=0, **environment):
        server = Server(self.folder / home, port, COMMAND, **self.environment, **environment)
        return self.enter_context(server)

    def servers(self, *homes, **environment):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda home: self.server(home, **environment), homes))

    def worker(self):
        home = {"GPSSM_HOME": str(self.folder / "worker")}
        process = self.spawn(
            [*COMMAND, "--loglevel=info", f"--logfile={self.folder}/worker-%n.log"],
            cwd=ROOT,
            env=os.environ | self.environment | home,
        )
        process.log = self.folder / f"worker-{process.pid}.log"
        return process

    def await_workers(self, *workers):
        until(lambda: all(w.log.exists() and "ready." in w.log.read_text() for w in workers))

    def spawn(self, command, **options):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def client(self, server):
        return self.enter_context(closing(Client(server.url)))

    def start(self, server, name, **keys):
        """A client that waits for a job."""
        client = self.client(server)
        assert client.ask(link(name, **keys), "main") is None
        return client.submit(link(name, **keys), "main")

    def hold(self, server, name, **keys):
        """A client whose job is under way."""
        client = self.start(server, name, **keys)

        def under_way():
            assert client.poll() is None
            return client.progress.get("activity") == "Holding"

        until(under_way)
        return client

    def open(self, name):
        (self.folder / "open" / name).mkdir(parents=True, exist_ok=True)

    def processes(self, name, event, place="job"):
        """The id of the process, for each time that the event happened."""
        notes = [path.name.split() for path in (self.folder / "journal").iterdir()]
        return [int(note[3]) for note in notes if note[:3] == [name, event, place]]


@pytest.fixture(scope="module", name="rig")
def module_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as rig:
        yield rig


def result(answer):
    assert "error" not in answer, answer
    return answer["above"].partition(">")[2].partition("<")[0]


def health(client):
    status, content = client.send("GET", "/health")
    return status, json.loads(content)


def upload(client):
    kind = "application/octet-stream"
    status, content = client.send("POST", "/files?name=log.csv", SERIES, Content_Type=kind)
    return status, json.loads(content)


def delete(client, receipt):
    return client.send("DELETE", f"/files/{receipt['id']}", X_Delete_Token=receipt["token"])[0]


class RedisServer:
    """A real one, set up as the manual says."""

    def __init__(self, rig):
        self._rig = rig
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.client = rig.enter_context(redis.Redis.from_url(self.url))
        self.start()

    def start(self):
        assert shutil.which("redis-server"), "Install redis-server, as `make test` does."
        options = f"--bind 127.0.0.1 --port {self._port} --appendonly yes --dir".split()
        self._process = self._rig.spawn(["redis-server", *options, str(self._rig.folder)])
        until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(redis.RedisError):
            return self.client.ping()
        return False


def proxy(rig, prefix, servers):
    """The address of a proxy that strips `prefix`, and sends each request to the next server."""
    ports = itertools.cycle([server.port for server in servers])

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                rig.strays.append(self.path)
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection("127.0.0.1", next(ports))) as origin:
                origin.request(self.command, self.path.removeprefix(prefix), body, self.headers)
                response = origin.getresponse()
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() not in ("transfer-encoding", "connection"):
                        self.send_header(name, value)
                with suppress(ConnectionError):
                    self.end_headers()
                    self.wfile.write(response.read())
            return None

        do_GET = do_POST = do_DELETE = forward

        def log_message(self, *_):
            pass

    rig.strays = []
    server = rig.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Forward))
    server.socket.listen(128)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    rig.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}{prefix}"
