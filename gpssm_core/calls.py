"""What every public call does around its work: show its progress, and hold BLAS to one thread.

NumPy and SciPy each bring a pool of BLAS threads, which spin for a while after each job. Work that
alternates between the two has both pools fight for the cores, and runs up to 15 times slower.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import scipy.linalg  # noqa: F401  Its pool can be found only once it is loaded.
from threadpoolctl import LibController, ThreadpoolController

from gpssm_core.progress import progress_bar

P = ParamSpec("P")
R = TypeVar("R")
# On a matrix of fewer rows, waking more threads takes longer than they save.
SHARED_ROWS = 400

_lock = threading.Lock()
# The thread counts belong to the process, so the last of these threads to leave restores them.
_callers: set[int] = set()
_own_counts: list[int] = []


@cache
def _pools() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_counts(counts: list[int]) -> None:
    for pool, count in zip(_pools(), counts, strict=True):
        pool.set_num_threads(count)


@contextmanager
def _one_thread() -> Iterator[None]:
    try:
        with _lock:
            if not _callers:
                _own_counts[:] = [pool.num_threads for pool in _pools()]
            _callers.add(threading.get_ident())
            _set_counts([1] * len(_own_counts))
        yield
    finally:
        with _lock:
            _callers.discard(threading.get_ident())
            if not _callers:
                _set_counts(_own_counts)


def public(function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if threading.get_ident() in _callers:
            return function(*args, **kwargs)
        with _one_thread(), progress_bar():
            return function(*args, **kwargs)

    return call


@contextmanager
def all_cores(rows: int) -> Iterator[None]:
    """The caller's own threads for one large LAPACK call, unless other calls share the cores."""
    if rows < SHARED_ROWS or _callers != {threading.get_ident()}:
        yield
        return
    try:
        _set_counts(_own_counts)
        yield
    finally:
        _set_counts([1] * len(_own_counts))
