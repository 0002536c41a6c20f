"""What every public call does around its work: show its progress, and hold BLAS to one thread.

NumPy and SciPy each bring a pool of BLAS threads, which spin for a while after each job. Work that
alternates between the two has both pools fight for the cores, and runs up to 15 times slower.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import scipy.linalg  # noqa: F401  Its pool can be found only once it is loaded.
from threadpoolctl import ThreadpoolController

from gpssm_core.progress import progress_bar

P = ParamSpec("P")
R = TypeVar("R")
# On a matrix of fewer rows, waking more threads takes longer than they save.
SHARED_ROWS = 400

# The thread counts belong to the whole process, and only the thread that set them can restore
# them. So one call at a time sets them, and calls that overlap it leave them alone.
_setting = threading.Lock()
_own_threads: ContextVar[int | None] = ContextVar("own_threads", default=None)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _one_thread() -> Iterator[None]:
    counts = [pool.num_threads for pool in _pools().lib_controllers] or [1]
    own = _own_threads.set(min(counts))
    try:
        with _pools().limit(limits=1) if max(counts) > 1 else nullcontext():
            yield
    finally:
        _own_threads.reset(own)


def public(function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if not _setting.acquire(blocking=False):
            return function(*args, **kwargs)
        try:
            with _one_thread(), progress_bar():
                return function(*args, **kwargs)
        finally:
            _setting.release()

    return call


def all_cores(rows: int) -> AbstractContextManager[object]:
    """The caller's own threads, for one large LAPACK call."""
    own = _own_threads.get()
    return _pools().limit(limits=own) if own and rows >= SHARED_ROWS else nullcontext()
