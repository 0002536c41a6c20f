"""Caching of pipeline stages, each by its own inputs and the version of the code."""

import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from gpssm_core.progress import checkpoint
from gpssm_ui.errors import StoreError
from gpssm_ui.server.cache.memory import footprint, release_free_memory
from gpssm_ui.server.cache.shared import cache_key, end_era, fetch, is_current, keep, tag_of

P = ParamSpec("P")
T = TypeVar("T")

MEMORY_LIMIT = 384 * 2**20
_LARGEST_BYTES = MEMORY_LIMIT // 2
# Quicker stages are cheaper to repeat than to write to disk.
WORTH_STORING_SECONDS = 0.05
SWEEP_SECONDS = 5
WAITING = "Waiting for the same result"
# What an entry costs beyond its pickle, so that tiny ones are bounded too.
_OVERHEAD_BYTES = 2048


@dataclass(frozen=True)
class _Entry:
    value: Any
    size: int


@dataclass
class _Claim:
    """One thread's claim to compute a stage, and the count of threads that wait for it."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    owner: int | None = None
    threads: int = 0


_memory: LRUCache[str, _Entry] = LRUCache(
    MEMORY_LIMIT, getsizeof=lambda entry: entry.size + _OVERHEAD_BYTES
)
# The names of the results used since the last sweep.
_used: set[str] = set()
_claims: WeakValueDictionary[str, _Claim] = WeakValueDictionary()
# What each waiting thread waits for.
_claim_by_thread: dict[int, _Claim] = {}
_guard = threading.Lock()


def stage(compute: Callable[P, T]) -> Callable[P, T]:
    """Cache a pure function of views, numbers and strings. Identical calls run once."""

    @wraps(compute)
    def cached(*args: P.args, **kwargs: P.kwargs) -> T:
        name = cache_key(compute.__module__, compute.__qualname__, *args, *kwargs, *kwargs.values())
        entry = _remembered(name)
        if entry is None:
            with _alone(name):
                entry = _remembered(name)
                if entry is None:
                    entry = _load(name) or _compute(name, lambda: compute(*args, **kwargs))
                    _remember(name, entry)
        return entry.value

    return cached


def forget_dataset(dataset: str) -> None:
    """Drop all that was computed from a data set. Call it after deleting the data."""
    end_era(dataset)
    _sweep(also=tag_of(dataset))


def is_awaited() -> bool:
    """Whether another thread is waiting for a stage that this one is computing."""
    me = threading.get_ident()
    with _guard:
        return any(claim.owner == me and claim.threads > 1 for claim in _claims.values())


def awaited_thread() -> int | None:
    """The thread that is computing the stage for which this one waits, if it waits."""
    claim = _claim_by_thread.get(threading.get_ident())
    return claim.owner if claim else None


@contextmanager
def _alone(name: str) -> Iterator[None]:
    with _guard:
        claim = _claims.setdefault(name, _Claim())
        claim.threads += 1
    try:
        _acquire(claim)
        claim.owner = threading.get_ident()
        try:
            yield
        finally:
            claim.owner = None
            claim.lock.release()
    finally:
        with _guard:
            claim.threads -= 1


def _acquire(claim: _Claim) -> None:
    me, timeout = threading.get_ident(), 0.0
    _claim_by_thread[me] = claim
    try:
        while not claim.lock.acquire(timeout=timeout):
            checkpoint(WAITING)
            timeout = 0.05
    finally:
        del _claim_by_thread[me]


def _load(name: str) -> _Entry | None:
    with suppress(KeyError, StoreError):
        return _Entry(*fetch(name))
    return None


def _compute(name: str, compute: Callable[[], Any]) -> _Entry:
    checkpoint("Working")
    start = time.thread_time()
    value = compute()
    if time.thread_time() - start <= WORTH_STORING_SECONDS:
        return _Entry(value, _size(value))
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    # A broken cache costs time, never the answer.
    with suppress(StoreError):
        keep(name, pickled)
    return _Entry(value, len(pickled))


def _size(value: Any) -> int:
    """That of its pickle, without copying its arrays into one."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _remembered(name: str) -> _Entry | None:
    with _guard:
        if name in _memory:
            _used.add(name)
        return _memory.get(name)


def _remember(name: str, entry: _Entry) -> None:
    if entry.size < _LARGEST_BYTES and is_current(name):
        with _guard:
            _memory[name] = entry
            _used.add(name)
            _start_sweeping()


def _sweep(also: str | None = None) -> None:
    """Free the results of deleted data sets, and those with the tag `also`."""
    with _guard:
        names = [name for name in _memory if not name.startswith(".")]
    one_of_each_era = {name.rpartition(".")[0]: name for name in names}
    ended = {era for era, name in one_of_each_era.items() if not is_current(name)}
    with _guard:
        for name in names:
            if name.rpartition(".")[0] in ended or name.partition(".")[0] == also:
                _memory.pop(name, None)


def _weigh_again() -> None:
    """A result grows with use, since it keeps what it works out on demand."""
    with _guard:
        used = {name: _memory[name] for name in _used if name in _memory}
        _used.clear()
    for name, entry in used.items():
        if (size := footprint(entry.value)) > entry.size:
            with _guard:
                if _memory.pop(name, None) and size < _LARGEST_BYTES:
                    _memory[name] = _Entry(entry.value, size)


@cache
def _start_sweeping() -> None:
    """Also for deletions that another process handled. Started late, to survive a server's fork."""

    def sweep_forever() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            _sweep()
            _weigh_again()
            release_free_memory()

    threading.Thread(target=sweep_forever, name="sweeper", daemon=True).start()
