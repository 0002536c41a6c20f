"""Answering within the request, for cached and cheap panels.

Nothing estimates a panel's cost. It is simply started, and handed to a background job if it
outruns its budget. The stages that it finished stay cached, so little is done twice.
"""

import threading
import time

from cachetools import TTLCache

from gpssm_core.progress import watching
from gpssm_ui.jobs.stopping import Stopped
from gpssm_ui.jobs.turns import serving
from gpssm_ui.page import PAGES
from gpssm_ui.panels import Answer, answer_panel
from gpssm_ui.stages import WAITING
from gpssm_ui.view import View

# Processor time, so that a busy server does not take cheap panels for heavy ones.
BUDGET_SECONDS = 0.3
# Waiting holds one of the web server's threads. A job waits for free.
LONGEST_WAIT_SECONDS = 0.5
# Long, because on a busy server a cheap panel would only get slower as a job.
LONGEST_QUEUE_SECONDS = 5.0

# Only so many requests compute at a time. More would be no faster, and would slow cached views.
# Main panels have their own seats, so that no slider waits behind somebody's slower panels.
_main_seats, _other_seats = threading.Semaphore(2), threading.Semaphore(1)
_known_heavy: TTLCache[str, bool] = TTLCache(maxsize=4096, ttl=60)
_guard = threading.Lock()


def answer_quickly(path: str, panel: str, view: View) -> Answer | None:
    """The panel's answer, or None if it needs a background job."""
    seats = _main_seats if panel == PAGES[path].panels[0].key else _other_seats
    attempt = _Attempt(repr((path, panel, view)), seats)
    try:
        with serving(), watching(attempt.watch):
            return answer_panel(path, panel, view)
    except Stopped:
        return None
    finally:
        if attempt.seated:
            seats.release()


class _Attempt:
    """A cached panel reaches no checkpoint, so it passes all of this by."""

    def __init__(self, key: str, seats: threading.Semaphore) -> None:
        self._key = key
        self._seats = seats
        self._started = time.thread_time()
        self._waiting_since: float | None = None
        self.seated = False

    def watch(self, activity: str, fraction: float | None) -> None:
        with _guard:
            if time.thread_time() - self._started > BUDGET_SECONDS:
                _known_heavy[self._key] = True
            if self._key in _known_heavy:
                raise Stopped
        if activity == WAITING:
            self._waiting_since = self._waiting_since or time.monotonic()
            if time.monotonic() - self._waiting_since > LONGEST_WAIT_SECONDS:
                raise Stopped
        elif not self.seated:
            self.seated = self._seats.acquire(timeout=LONGEST_QUEUE_SECONDS)
            if not self.seated:
                raise Stopped
