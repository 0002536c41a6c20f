"""Answering within the request, for cached and cheap panels.

Nothing estimates a panel's cost. It is simply started, and if it outruns its budget it goes on as a
job, which the browser then joins. In a cluster jobs are the workers', so there it stops instead.
"""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from cachetools import TTLCache

from gpssm_core.progress import watching
from gpssm_ui.errors import Stopped, StoreError
from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.view import View
from gpssm_ui.server.answers import Answer, answer_panel
from gpssm_ui.server.backends.choice import redis_url
from gpssm_ui.server.cache.stages import WAITING
from gpssm_ui.server.jobs.job_registry import GRACE_SECONDS, job_registry
from gpssm_ui.server.jobs.runner import Run, in_background, job_name
from gpssm_ui.server.jobs.throttle import Throttle, serving

T = TypeVar("T")

# Processor time, so that a busy server does not take cheap panels for heavy ones.
BUDGET_SECONDS = 0.3
# Waiting holds one of the web server's threads. A job waits for free.
LONGEST_WAIT_SECONDS = 0.5
LONGEST_QUEUE_SECONDS = 3.0
# Long, because on a busy server a cheap main panel would only get slower as a job.
LONGEST_MAIN_QUEUE_SECONDS = 20.0

# One request of each kind computes at a time: two would fight for the interpreter, and both end
# later. Main panels have their own seat, so that no slider waits behind somebody's slower panels.
# A lock serves its waiters in order, which a semaphore does not.
_main_seat, _other_seat = threading.Lock(), threading.Lock()
_known_heavy: TTLCache[str, bool] = TTLCache(maxsize=4096, ttl=60)
_under_way: dict[str, Future[Any]] = {}
_guard = threading.Lock()


def answer_quickly(path: str, panel: str, view: View) -> Answer | None:
    """The panel's answer, or None if it needs a background job."""

    def work() -> Answer:
        return answer_panel(path, panel, view)

    if (answer := _if_cached(work)) is not None:
        return answer
    name = job_name(path, panel, view)
    attempt = _Attempt(name, panel == PAGES[path].panels[0].key, may_go_on=not redis_url())
    with _guard:
        if name in _known_heavy:
            return None
        # A crowd on one link shares one attempt.
        reply = _under_way.setdefault(name, attempt.reply)
    if reply is attempt.reply:
        reply.add_done_callback(lambda _: _under_way.pop(name))
        in_background(lambda: attempt.make(work))
    return reply.result()


def quickly(key: str, work: Callable[[], T]) -> T | None:
    """The same for work that is no panel. Past the budget it is stopped."""
    attempt = _Attempt(key, is_main=False, may_go_on=False)
    attempt.make(work)
    return attempt.reply.result()


def _if_cached(work: Callable[[], T]) -> T | None:
    """A cached result reaches no checkpoint."""

    def stop(*_: object) -> None:
        raise Stopped

    with suppress(Stopped), watching(stop):
        return work()
    return None


class _Attempt:
    """To go on, it needs a thread of its own. The request awaits `reply`."""

    def __init__(self, name: str, is_main: bool, may_go_on: bool) -> None:
        self.reply: Future[Any] = Future()
        self._name = name
        self._is_main = is_main
        self._may_go_on = may_go_on
        self._held = ExitStack()
        self._waiting_since: float | None = None
        self._seated = False
        self._turns: Throttle | None = None
        self._job: Run | None = None

    def make(self, work: Callable[[], Any]) -> None:
        self._started, answer = time.thread_time(), None
        try:
            with suppress(Stopped), self._held, watching(self._watch):
                answer = work()
                if self._job:
                    with suppress(StoreError):  # The lease lapses, which tells the clients.
                        self._job.deliver(answer)
        finally:
            if not self._job:
                self.reply.set_result(answer)

    def _watch(self, activity: str, fraction: float | None) -> None:
        if self._job:
            self._job.watch(activity, fraction)
        elif time.thread_time() - self._started > BUDGET_SECONDS:
            with _guard:
                _known_heavy[self._name] = True
            self._become_job()
        elif activity == WAITING:
            # Whoever computes the stage may need the seat, or be giving way to this request.
            self._leave_seat()
            self._waiting_since = self._waiting_since or time.monotonic()
            if time.monotonic() - self._waiting_since > LONGEST_WAIT_SECONDS:
                raise Stopped
        elif not self._seated:
            self._take_seat()
        elif self._turns:
            self._turns.give_way(blocked=False)

    def _take_seat(self) -> None:
        if self._is_main:
            self._held.enter_context(serving())
        seat = _main_seat if self._is_main else _other_seat
        patience = LONGEST_MAIN_QUEUE_SECONDS if self._is_main else LONGEST_QUEUE_SECONDS
        self._seated = seat.acquire(timeout=patience)
        if not self._seated:
            raise Stopped
        self._held.callback(seat.release)
        if not self._is_main:
            # Like a job, it gives way to main panels, which a slider waits for.
            self._turns = self._held.enter_context(Throttle())

    def _leave_seat(self) -> None:
        self._held.close()
        self._seated, self._turns = False, None

    def _become_job(self) -> None:
        """It ends after a job's usual grace, unless the browser has joined it by then."""
        self._leave_seat()
        with suppress(StoreError):
            ticket = secrets.token_hex(8)
            if self._may_go_on and (run := job_registry().join(self._name, ticket, GRACE_SECONDS)):
                self._job = self._held.enter_context(Run(self._name, run).under_way())
                return self.reply.set_result(None)
        raise Stopped
