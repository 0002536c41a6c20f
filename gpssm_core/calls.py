"""What every public call does around its work: show its progress, and hold BLAS to one thread.

NumPy and SciPy each bring a pool of BLAS threads, which spin for a while after each job. Work that
alternates between the two has both pools fight for the cores, and runs up to 15 times slower.
"""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, wraps
from typing import NamedTuple, ParamSpec, TypeVar

import scipy.linalg  # noqa: F401  Its pool can be found only once it is loaded.
from threadpoolctl import ThreadpoolController

from gpssm_core.progress import progress_bar

P = ParamSpec("P")
R = TypeVar("R")
# On a matrix of fewer rows, more threads save little, and lose many times over if a core is busy.
SHARED_ROWS = 1500


class _Call(NamedTuple):
    """A call's thread, and the counts that it found and must leave."""

    thread: int
    counts: list[int]


# The counts belong to the whole process, and only the thread that set them can restore them. So
# one call at a time sets them. It is kept here and not in a lock, which Ctrl-C could leave held.
_setter: dict[None, _Call] = {}


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _counts() -> list[int]:
    return [pool.num_threads for pool in _pools().lib_controllers]


def _release(call: _Call | None) -> None:
    """It may be repeated. It also mends a limit that Ctrl-C cut short, or that a fork inherited."""
    if call is not None and _setter.get(None) is call:
        for pool, count in zip(_pools().lib_controllers, call.counts, strict=False):
            if pool.num_threads != count:
                pool.set_num_threads(count)
        _setter.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _release(_setter.get(None)))


def public(function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> R:
        if _setter:
            return function(*args, **kwargs)
        call = _Call(threading.get_ident(), [])
        try:
            if _setter.setdefault(None, call) is call:
                call.counts.extend(_counts())
            threaded = max(call.counts, default=1) > 1
            with _pools().limit(limits=1) if threaded else nullcontext(), progress_bar():
                return function(*args, **kwargs)
        finally:
            try:
                _release(call)
            except KeyboardInterrupt:
                _release(call)
                raise

    return limited


def all_cores(rows: int) -> AbstractContextManager[object]:
    """The caller's own threads, for one large LAPACK call."""
    call = _setter.get(None)
    if rows < SHARED_ROWS or call is None or call.thread != threading.get_ident():
        return nullcontext()
    return _pools().limit(limits=min(call.counts, default=1))
