"""Running one job, the same way on a web server's thread and on a Celery worker."""

import logging
import pickle
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from gpssm_core.progress import watching
from gpssm_ui.errors import Stopped, StoreError
from gpssm_ui.framework.view import View
from gpssm_ui.server.answers import UNEXPECTED, Answer, failure
from gpssm_ui.server.cache.shared import cache_key, keep
from gpssm_ui.server.cache.stages import WAITING, awaited_thread, is_awaited
from gpssm_ui.server.jobs.job_registry import TICKET_SECONDS, job_registry
from gpssm_ui.server.jobs.throttle import Throttle

# Each beat is a write to the registry, so beyond a few jobs they beat less often, up to a limit.
HEARTBEAT_SECONDS, _FEW_JOBS, _SLOWEST_HEARTBEAT_SECONDS = 0.25, 4, 1.0

log = logging.getLogger(__name__)
_run_by_thread: dict[int | None, "Run"] = {}
_tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
_idle_threads = threading.Semaphore(0)


def in_background(task: Callable[[], None]) -> None:
    """At once. A thread is used again, since a new one has to open the cache.

    They are daemons, which the standard pool's are not, so that they do not hold up Ctrl-C.
    """

    def serve() -> None:
        while True:
            _tasks.get()()
            _idle_threads.release()

    if not _idle_threads.acquire(blocking=False):
        threading.Thread(target=serve, name="job", daemon=True).start()
    _tasks.put(task)


def _heartbeat_seconds() -> float:
    crowding = max(len(_run_by_thread) / _FEW_JOBS, 1)
    return min(crowding * HEARTBEAT_SECONDS, _SLOWEST_HEARTBEAT_SECONDS)


def job_name(path: str, panel: str, view: View, problems: tuple[object, ...] = ()) -> str:
    """By the view, so that two spellings of one link share a job."""
    return cache_key("job", path, panel, view, problems)


def answer_name(name: str, run: str) -> str:
    return f"{name}-{run}"


@contextmanager
def in_queue(seconds: float) -> Iterator[None]:
    """Count a request's own work as a job, and stop it after `seconds`."""
    name = secrets.token_hex(8)
    run = str(job_registry().join(name, name, seconds))
    try:
        with Run(name, run).under_way() as job, watching(job.watch):
            yield
    finally:
        job_registry().discard(name, run)


class Run:
    """One attempt at a job. It stops at a checkpoint once nobody waits for it."""

    def __init__(self, name: str, run: str) -> None:
        self._name, self._run = name, run
        self._progress: tuple[str, float | None] = ("Working", None)
        self._wanted = True
        self._ended = threading.Event()
        self._turns = Throttle()

    def execute(self, work: Callable[[], Answer]) -> None:
        # If the job registry is out of reach the lease lapses, which tells the clients.
        with suppress(Stopped, StoreError), self.under_way(), watching(self.watch):
            try:
                answer = work()
            except StoreError as error:
                answer = failure(str(error))
            except Exception:
                log.exception("A job failed")
                answer = failure(UNEXPECTED)
            self.deliver(answer)

    @contextmanager
    def under_way(self) -> Iterator["Run"]:
        """Within this, work that reports to `watch` takes its turns and shows its progress."""
        if not self._report():
            raise Stopped
        _run_by_thread[threading.get_ident()] = self
        heartbeat = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        heartbeat.start()
        try:
            with self._turns:
                yield self
        finally:
            del _run_by_thread[threading.get_ident()]
            self._ended.set()
            heartbeat.join()

    def deliver(self, answer: Answer) -> None:
        """Leaves the answer in the shared cache, or tells the clients why there is none."""
        problem = answer["error"] if answer.get("retry") else ""
        try:
            if not problem:
                keep(answer_name(self._name, self._run), pickle.dumps(answer))
        except StoreError as error:
            problem = str(error)
        job_registry().finish(self._name, self._run, problem)
        log.info("Job finished: %s", problem or self._name)

    def watch(self, activity: str, fraction: float | None) -> None:
        # Another user's job may be waiting for the stage that this one is half-way through.
        if not self._wanted and not is_awaited():
            raise Stopped
        # After an edit in mid-fit, the new job waits for the old one's fit, and shows its progress.
        ahead = _run_by_thread.get(awaited_thread())
        self._progress = ahead._progress if ahead else (activity, fraction)
        self._turns.give_way(blocked=activity == WAITING)

    def _report(self) -> bool:
        return job_registry().report(self._name, self._run, *self._progress)

    def _beat(self) -> None:
        heard = time.monotonic()
        while self._wanted and not self._ended.wait(_heartbeat_seconds()):
            try:
                self._wanted = self._report()
                heard = time.monotonic()
            except StoreError:
                self._wanted = time.monotonic() - heard < TICKET_SECONDS
