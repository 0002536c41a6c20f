"""Settings of the whole process, for a server whose threads compute side by side."""

import gc
import sys
from contextlib import nullcontext
from functools import cached_property

from threadpoolctl import threadpool_limits


def prepare_for_threads() -> None:
    """Call it last, when the libraries are loaded."""
    # Requests already run side by side, and BLAS threads on top of them only fight for cores.
    threadpool_limits(1)
    # A request gives up the interpreter dozens of times, and waits this long for a job each time.
    # Windows waits in whole milliseconds, and would spin on less.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0005)
    # A full collection would stop every thread while it walked through the libraries' objects.
    gc.freeze()
    if sys.version_info < (3, 12):
        # All instances share a property's lock, so one user's solve would block everyone else's.
        # Python 3.12 removed the lock.
        no_lock = property(lambda _: nullcontext(), lambda *_: None)
        cached_property.lock = no_lock  # type: ignore[attr-defined]
