"""Sharing one process between its jobs, and between jobs and requests.

Every job starts at once, so none waits for another to end. Left alone, thirty busy threads would
leave a request a thirtieth of the interpreter. So jobs pause at their checkpoints: while a user
waits for a main panel, and for as long as keeps their combined running time within a share. Every
pause has an end, so none can deadlock, whatever locks a paused job holds.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

TURN_SECONDS = 0.02
# A longer stretch was spent inside a library, which leaves the interpreter free.
LONGEST_CHARGE_SECONDS = 0.2
# How many jobs run at a time, on average.
SHARE_WHEN_IDLE = min(os.cpu_count() or 1, 4)
# What they keep between them if main panels follow each other without a break.
LEAST_SHARE = 0.1
# With less memory free, the oldest job runs on, and the others crawl until it has ended.
MEMORY_RESERVE = 2**30
CRAWL_SECONDS = 1.0

_guard = threading.Lock()
_all_served = threading.Condition(_guard)
_requests = 0
_booked_until = 0.0
_jobs: list["Throttle"] = []


@contextmanager
def serving() -> Iterator[None]:
    """Jobs give way while a user waits for a main panel."""
    global _requests
    with _guard:
        _requests += 1
    try:
        yield
    finally:
        with _guard:
            _requests -= 1
            if not _requests:
                _all_served.notify_all()


class Throttle:
    """Pauses one job when it has had its share."""

    def __enter__(self) -> "Throttle":
        self._started = time.monotonic()
        self._blocked = False
        # Until then it runs on, even while a user waits.
        self._owed_until = 0.0
        with _guard:
            _jobs.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        with _guard:
            _jobs.remove(self)

    def give_way(self, blocked: bool) -> None:
        """Pause if this job's turn is over. Time spent `blocked` on another job is free."""
        now = time.monotonic()
        self._blocked = blocked
        if blocked:
            self._started = now
            return
        if now - self._started >= TURN_SECONDS:
            if (pause := self._book(now)) > 0:
                time.sleep(pause)
            self._started = time.monotonic()
        if _requests and time.monotonic() >= self._owed_until:
            self._wait_for_requests()

    def _wait_for_requests(self) -> None:
        paused = time.monotonic()
        with _all_served:
            patience = TURN_SECONDS * len(_jobs) / LEAST_SHARE
            if not _all_served.wait_for(lambda: not _requests, patience):
                self._owed_until = time.monotonic() + TURN_SECONDS
        self._started += time.monotonic() - paused

    def _book(self, now: float) -> float:
        global _booked_until
        charge = min(now - self._started, LONGEST_CHARGE_SECONDS)
        with _guard:
            _booked_until = max(_booked_until, now - charge) + charge / SHARE_WHEN_IDLE
            pause = _booked_until - now
            is_oldest = self is next(job for job in _jobs if not job._blocked)
        if not is_oldest and psutil.virtual_memory().available < MEMORY_RESERVE:
            return max(pause, CRAWL_SECONDS)
        return pause
