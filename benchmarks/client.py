"""A browser tab without the browser: the requests that `assets/requests.js` makes."""

import gzip
import itertools
import json
import time
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

Answer = dict[str, Any]


class Client:
    def __init__(self, url: str) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
        self._tickets = itertools.count(1)
        self._form: str | None = None
        self._handles: dict[str, str] = {}
        self.panels: list[str] = []
        self.progress: dict[str, Any] = {}

    def load(self, link: str) -> None:
        """The page around the panels. The browser is taken to have the scripts already."""
        for path in (link, "/_dash-layout", "/_dash-dependencies"):
            self._checked("GET", path)
        path, mark, query = link.partition("?")
        inputs = {
            "_pages_location.pathname": path,
            "_pages_location.search": mark + query,
            "visit.data": None,
        }
        reply = self._post(["_pages_content.children", "_pages_store.data"], inputs)
        page_store, *_ = reply["response"]["_pages_content"]["children"]["props"]["children"]
        self._form = page_store["props"]["data"]["form"]

    def open(self, link: str, panel: str, patience: float = 120) -> Answer:
        """The panel's answer, through a job if the server says that it needs one."""
        return self.ask(link, panel) or self.submit(link, panel).wait(patience)

    def ask(self, link: str, panel: str) -> Answer | None:
        request = self._request(link, panel) | {"form": self._form}
        reply = json.loads(self._checked("POST", "/panel", json.dumps(request).encode()))
        self._form, self.panels = reply.get("form"), reply.get("panels", [])
        return (
            {"error": reply["problems"][0]["message"]} if "problems" in reply else reply["answer"]
        )

    def submit(self, link: str, panel: str) -> "Client":
        reply = self._call("job", "job-reply.data", self._request(link, panel))
        self._handles = {key: reply[key] for key in ("cacheKey", "job")}
        self.progress = {}
        return self

    def poll(self) -> Answer | None:
        reply = self._call("job", "job-reply.data", None, **self._handles)
        self.progress = reply.get("progress", {}).get("job-progress.data", self.progress)
        return reply["response"]["job-reply"]["data"]["answer"] if "response" in reply else None

    def wait(self, patience: float = 120) -> Answer:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            time.sleep(self.progress.get("interval", 120) / 1000)
            if answer := self.poll():
                return answer
        raise TimeoutError(f"No answer after {patience} s: {self.progress}")

    def cancel(self) -> None:
        self._call("job-cancel", "job-cancel.id", 1, cancelJob=self._handles["job"])

    def send(
        self, method: str, path: str, body: bytes | None = None, **headers: str
    ) -> tuple[int, bytes]:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self._connection.request(method, path, body, named | {"Accept-Encoding": "gzip"})
        response = self._connection.getresponse()
        content = response.read()
        packed = response.getheader("Content-Encoding") == "gzip"
        return response.status, gzip.decompress(content) if packed else content

    def close(self) -> None:
        self._connection.close()

    def _request(self, link: str, panel: str) -> dict[str, Any]:
        path, _, query = link.partition("?")
        return {"path": path, "query": query, "panel": panel, "ticket": next(self._tickets)}

    def _call(self, store: str, output: str, data: object, **handles: str) -> dict[str, Any]:
        return self._post([output], {f"{store}.data": data}, **handles)

    def _post(self, outputs: list[str], inputs: dict[str, Any], **handles: str) -> dict[str, Any]:
        body = callback_body(outputs, inputs)
        path = f"/_dash-update-component?{urlencode(handles)}"
        content = self._checked("POST", path, json.dumps(body).encode())
        return json.loads(content or "{}")

    def _checked(self, method: str, path: str, body: bytes | None = None) -> bytes:
        status, content = self.send(method, path, body, Content_Type="application/json")
        if status not in (200, 204):
            raise ConnectionError(f"The server answered {status}.")
        return content


def callback_body(outputs: list[str], inputs: dict[str, Any]) -> dict[str, Any]:
    """What Dash's renderer posts. Outputs and inputs are named `id.property`."""

    def parts(name: str) -> dict[str, str]:
        return dict(zip(("id", "property"), name.split("."), strict=True))

    single = len(outputs) == 1
    return {
        "output": outputs[0] if single else f"..{'...'.join(outputs)}..",
        "outputs": parts(outputs[0]) if single else [parts(name) for name in outputs],
        "inputs": [parts(name) | {"value": value} for name, value in inputs.items()],
        "changedPropIds": list(inputs),
    }
