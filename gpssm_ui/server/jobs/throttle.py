"""Sharing one process between its jobs, and between jobs and requests.

Every job starts at once, so none waits for another to end. Left alone, thirty busy threads would
leave a request a thirtieth of the interpreter. So jobs pause at their checkpoints, for as long as
keeps their combined running time within a share. They sleep and never wait on each other, which
cannot deadlock whatever locks a paused job holds.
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
# While one user waits for a main panel. It is less for each further one, down to the least.
SHARE_WHEN_SERVING, LEAST_SHARE = 0.5, 0.1
# With less memory free, the oldest job runs on, and the others crawl until it has ended.
MEMORY_RESERVE = 2**30
CRAWL_SECONDS = 1.0

_guard = threading.Lock()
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


class Throttle:
    """Pauses one job when it has had its share."""

    def __enter__(self) -> "Throttle":
        self._started = time.monotonic()
        self._blocked = False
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
        elif now - self._started >= TURN_SECONDS:
            if (pause := self._book(now)) > 0:
                time.sleep(pause)
            self._started = time.monotonic()

    def _book(self, now: float) -> float:
        global _booked_until
        charge = min(now - self._started, LONGEST_CHARGE_SECONDS)
        with _guard:
            share = (
                max(SHARE_WHEN_SERVING / _requests, LEAST_SHARE) if _requests else SHARE_WHEN_IDLE
            )
            _booked_until = max(_booked_until, now - charge) + charge / share
            pause = _booked_until - now
            is_oldest = self is next(job for job in _jobs if not job._blocked)
        if not is_oldest and psutil.virtual_memory().available < MEMORY_RESERVE:
            return max(pause, CRAWL_SECONDS)
        return pause
