"""Background-callback managers that run identical jobs once, however many clients ask.

Dash's own managers run a job for each client, kill it when that client leaves, and cache errors.
These keep Dash's protocol and answer it from the job registry. `tests/ui/test_dash_contract.py`
holds what they assume of Dash.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dash import DiskcacheManager
from dash.background_callback.managers import BaseBackgroundCallbackManager

from gpssm_ui.errors import StoreError
from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.view import decode_query
from gpssm_ui.server.answers import Answer, failure
from gpssm_ui.server.cache.shared import code_version, fetch
from gpssm_ui.server.jobs.job_registry import TICKET_SECONDS, Job, Jobs, job_registry
from gpssm_ui.server.jobs.runner import Run, answer_name, in_background, job_name

POLL_MS = 120
POLL_MS_PER_CLIENT = (8, 20)
SLOWEST_POLL_MS = 2000
RENEW_AFTER_SECONDS = 3

NO_WORKER = "No worker took up this job. The server's workers may be down or out of date."
# The browser asks again by itself before it shows this.
LOST = failure("The server lost this job before it was finished.") | {"lost": True}

Request = dict[str, Any]


class SharedJobs(BaseBackgroundCallbackManager):
    """Dash's cache key is `name:ticket` here, and so is its job id unless the job was refused.

    A ticket starts with the browser's number for its request. Progress and answers carry that
    back, so that the browser can tell a late job from the one that it is waiting for.
    """

    def start(self, job_fn: Any, name: str, run: str, request: Request) -> None:
        """Have `job_fn(name, run, request)` called somewhere. May raise StoreError."""
        raise NotImplementedError

    def make_job_fn(self, fn: Any, progress: Any, key: Any = None) -> Callable[..., None]:
        def run_job(name: str, run: str, request: Request) -> None:
            Run(name, run).execute(lambda: fn(None, request))

        return run_job

    def build_cache_key(self, fn: Any, args: Any, *_: Any, **__: Any) -> str:
        (request,) = args
        view, problems = PAGES[request["path"]].read(decode_query(request["query"]))
        name = job_name(request["path"], request["panel"], view, problems)
        return f"{name}:{int(request['ticket'])}-{secrets.token_hex(8)}"

    def call_job_fn(self, key: str, job_fn: Any, args: Any, context: Any) -> str:
        name, ticket = key.split(":")
        try:
            if run := job_registry().join(name, ticket):
                self.start(job_fn, name, run, args[0])
        except StoreError as error:
            return _refusal(str(error))
        return key

    def get_progress(self, key: str) -> list[Any] | None:
        name, ticket = key.split(":")
        with suppress(StoreError):
            jobs, now = job_registry().read()
            if (job := jobs.get(name)) and job.is_active(now) and ticket in job.tickets:
                if job.tickets[ticket] - now < TICKET_SECONDS - RENEW_AFTER_SECONDS:
                    job_registry().renew(name, ticket)
                # The time makes each report differ, or Dash would not pass it on.
                report = {"activity": job.activity, "fraction": job.fraction, "time": now}
                return [report | {"ticket": _number(ticket), "interval": _pace(job, jobs, now)}]
        return None

    def get_result(self, key: str, job: str | None) -> Any:
        name, ticket = key.split(":")
        try:
            refused = job and job != key
            answer = failure(bytes.fromhex(str(job)).decode()) if refused else _poll(name, ticket)
        except StoreError as error:
            answer = failure(str(error))
        return self.UNDEFINED if answer is None else {"ticket": _number(ticket), "answer": answer}

    def job_running(self, job: str) -> bool:
        """Always, because False ends Dash's polling without a word. Each end has an answer."""
        return True

    def terminate_job(self, job: str | None) -> None:
        """Gives up one client's ticket. The job goes on while others hold theirs."""
        name, _, ticket = (job or "").partition(":")
        if ticket:
            with suppress(StoreError):
                job_registry().leave(name, ticket)

    def get_updated_props(self, key: str) -> dict[str, Any]:
        return {}

    def get_or_create_signing_secret(self, generate: Any) -> bytes:
        """The same in every process, even one that starts while the store is down or wiped.

        It guards nothing here. Dash signs handles because its own are process ids and cache keys,
        while ours do nothing without a ticket, which is random and known to one client only.
        """
        return code_version().encode()


class ThreadManager(SharedJobs, DiskcacheManager):
    """Jobs on threads of the web process. Dash's forks for each call, which can hang in BLAS."""

    def __init__(self) -> None:
        # DiskcacheManager's constructor wants one cache for life, and ours reopens after faults.
        BaseBackgroundCallbackManager.__init__(self, cache_by=[])

    def start(self, job_fn: Any, name: str, run: str, request: Request) -> None:
        # The job registry bounds how many there are.
        in_background(lambda: job_fn(name, run, request))


def _pace(job: Job, jobs: Jobs, now: float) -> int:
    """Milliseconds between polls. A crowd's polls would take the time that its job needs.

    So they slow down with the crowd, and further while that adds at most a quarter to the wait.
    """
    crowd = sum(len(other.tickets) for other in jobs.values() if other.is_active(now))
    least, most = (crowd * each for each in POLL_MS_PER_CLIENT)
    quarter = round(250 * (now - job.created))
    return min(max(POLL_MS, least, min(quarter, most)), SLOWEST_POLL_MS)


def _poll(name: str, ticket: str) -> Answer | None:
    """How a client's job ended, or None if it has not."""
    jobs, now = job_registry().read()
    job = jobs.get(name)
    if job is None or ticket not in job.tickets:
        return LOST
    if job.is_active(now):
        return None
    if job.state == "done":
        return _collect(name, job)
    return {"failed": failure(job.problem), "queued": failure(NO_WORKER)}.get(job.state, LOST)


def _collect(name: str, job: Job) -> Answer:
    try:
        return fetch(answer_name(name, job.run))[0]
    except KeyError:
        job_registry().discard(name, job.run)
        return LOST


def _refusal(message: str) -> str:
    """A job id that holds its own answer, which then needs no store. Dash puts it in a URL."""
    return message.encode().hex()


def _number(ticket: str) -> int:
    return int(ticket.rpartition("-")[0])
