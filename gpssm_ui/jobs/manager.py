"""A background-callback manager that runs identical jobs once, on threads, and never forks.

Dash's own forks on every call, which can hang inside BLAS, and runs a job for each client.
Here a lease in the shared cache says that a job is queued or running, in any process. Each client
holds a ticket, and the job stops at a checkpoint once no ticket is being polled.
"""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dash import DiskcacheManager

from gpssm_core.progress import watching
from gpssm_ui.jobs.stopping import Stopped
from gpssm_ui.panels import failure
from gpssm_ui.shared_cache import shared_cache
from gpssm_ui.stages import cache_key

WORKERS = 4
QUEUE_LIMIT = 32
HEARTBEAT_SECONDS = 0.25
LEASE_SECONDS = 5
# Long enough for a background tab, whose timers the browser slows down.
PATIENCE_SECONDS = 15
# After one client leaves, the others have this long to show that they are still polling.
GRACE_SECONDS = 1.5
# The stage cache keeps results. This copy only has to reach the clients that are waiting.
RESULT_SECONDS = 20
ERROR_SECONDS = 2

Work = Callable[[dict[str, Any]], dict[str, Any]]


class ThreadManager(DiskcacheManager):
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="job")
        # Job key -> (activity, fraction), for the jobs that this process holds.
        self._held: dict[str, tuple[str, float | None]] = {}
        self._unwanted: set[str] = set()
        super().__init__(shared_cache(), cache_by=[])
        threading.Thread(target=self._keep_leases, name="leases", daemon=True).start()

    def build_cache_key(self, fn: Any, args: Any, *_: Any, **__: Any) -> str:
        return cache_key("job", *(args[0][part] for part in ("path", "query", "panel")))

    def make_job_fn(self, fn: Any, progress: Any, key: Any = None) -> Work:
        return lambda job: fn(None, job)

    def call_job_fn(self, key: str, job_fn: Work, args: Any, context: Any) -> str:
        self.handle.set(f"wanted:{key}", True, expire=PATIENCE_SECONDS)
        if key not in self.handle and self.handle.add(f"lease:{key}", True, expire=LEASE_SECONDS):
            if len(self._held) >= QUEUE_LIMIT:
                busy = failure("The server's queue is full. Try again in a moment.")
                self._finish(key, {"job": args[0], "answer": busy})
            else:
                self._held[key] = ("Waiting for a free worker", None)
                self._pool.submit(self._run, key, job_fn, args[0])
        return f"{key}:{secrets.token_hex(8)}"

    def job_running(self, job: str) -> bool:
        key = job.partition(":")[0]
        if f"left:{job}" in self.handle:
            return False
        self.handle.touch(f"wanted:{key}", expire=PATIENCE_SECONDS)
        # The job may have ended since Dash last asked for its result.
        return f"lease:{key}" in self.handle or key in self.handle

    def terminate_job(self, job: str | None) -> None:
        key = (job or "").partition(":")[0]
        if f"lease:{key}" in self.handle:
            self.handle.set(f"left:{job}", True, expire=PATIENCE_SECONDS)
            self.handle.touch(f"wanted:{key}", expire=GRACE_SECONDS)

    def get_progress(self, key: str) -> list[Any] | None:
        progress = self.handle.get(f"progress:{key}")
        return progress and [progress]

    def get_result(self, key: str, job: str | None) -> Any:
        return self.handle.get(key, self.UNDEFINED)

    def get_updated_props(self, key: str) -> dict[str, Any]:
        return {}

    def _run(self, key: str, work: Work, job: dict[str, Any]) -> None:
        def watch(activity: str, fraction: float | None) -> None:
            # The main thread ends on Ctrl-C, and would otherwise wait for the job.
            if key in self._unwanted or not threading.main_thread().is_alive():
                raise Stopped
            self._held[key] = (activity, fraction)

        result = None
        try:
            with watching(watch):
                watch("Starting", None)
                result = work(job)
        except Stopped:
            pass
        finally:
            del self._held[key]
            self._finish(key, result)

    def _finish(self, key: str, result: dict[str, Any] | None) -> None:
        if result is not None:
            failed = "error" in result["answer"]
            self.handle.set(key, result, expire=ERROR_SECONDS if failed else RESULT_SECONDS)
        self.handle.delete(f"lease:{key}")

    def _keep_leases(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            held = dict(self._held)
            self._unwanted = {key for key in held if f"wanted:{key}" not in self.handle}
            for key, (activity, fraction) in held.items():
                # The time makes each report differ, which tells the browser that the job lives.
                progress = {"activity": activity, "fraction": fraction, "time": time.time()}
                self.handle.touch(f"lease:{key}", expire=LEASE_SECONDS)
                self.handle.set(f"progress:{key}", progress, expire=LEASE_SECONDS)
