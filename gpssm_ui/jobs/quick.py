"""Answering within the request, for cached and cheap panels.

Nothing estimates a panel's cost. It is simply started, and handed to a background job if it
outruns its budget. The stages that it finished stay cached, so little is done twice.
"""

import threading
import time

from cachetools import TTLCache

from gpssm_core.progress import watching
from gpssm_ui.jobs.stopping import Stopped
from gpssm_ui.panels import Answer, answer_panel
from gpssm_ui.stages import WAITING, cache_key
from gpssm_ui.view import View

# Processor time, so that a busy server does not take cheap panels for heavy ones.
BUDGET_SECONDS = 0.3
LONGEST_WAIT_SECONDS = 1.5

_known_heavy: TTLCache[str, bool] = TTLCache(maxsize=4096, ttl=60)
_guard = threading.Lock()


def answer_quickly(path: str, panel: str, view: View) -> Answer | None:
    """The panel's answer, or None if it needs a background job."""
    key = cache_key(path, panel, view)
    started, started_working = time.monotonic(), time.thread_time()

    def watch(activity: str, fraction: float | None) -> None:
        with _guard:
            if time.thread_time() - started_working > BUDGET_SECONDS:
                _known_heavy[key] = True
            if key in _known_heavy:
                raise Stopped
        if activity == WAITING and time.monotonic() - started > LONGEST_WAIT_SECONDS:
            raise Stopped

    try:
        with watching(watch):
            return answer_panel(path, panel, view)
    except Stopped:
        return None
