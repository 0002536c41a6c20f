"""Caching of pipeline stages, each by its own inputs and the version of the code."""

import hashlib
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

import gpssm_core
from gpssm_core.progress import checkpoint
from gpssm_ui.folders import PACKAGE, PAGES_FOLDER
from gpssm_ui.shared_cache import shared_cache
from gpssm_ui.view import View

P = ParamSpec("P")
T = TypeVar("T")

MEMORY_LIMIT = 384 * 2**20
# Quicker stages are cheaper to repeat than to write to disk.
WORTH_STORING_SECONDS = 0.05
WAITING = "Waiting for the same result"


@dataclass(frozen=True)
class _Entry:
    value: Any
    size: int
    dataset: str | None


_memory: LRUCache[str, _Entry] = LRUCache(MEMORY_LIMIT, getsizeof=lambda entry: entry.size)
_in_progress: WeakValueDictionary[str, Any] = WeakValueDictionary()
_guard = threading.Lock()


@cache
def code_version() -> str:
    """A digest of the source, so that no upgrade or edit is served an older code's results."""
    digest = hashlib.sha256()
    for folder in (Path(gpssm_core.__file__).parent, PACKAGE, PAGES_FOLDER):
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.html")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr((code_version(), parts)).encode()).hexdigest()


def stage(compute: Callable[P, T]) -> Callable[P, T]:
    """Cache a pure function of views, numbers and strings. Identical calls run once."""

    @wraps(compute)
    def cached(*args: P.args, **kwargs: P.kwargs) -> T:
        key = cache_key(compute.__module__, compute.__qualname__, args, kwargs)
        entry = _remembered(key)
        if entry is None:
            with _alone(key):
                entry = _remembered(key) or _load_or_compute(
                    key, lambda: compute(*args, **kwargs), _dataset_of(args)
                )
        return entry.value

    return cached


def forget_dataset(dataset: str) -> None:
    """Drop all that was computed from a data set, when its owner deletes it."""
    with _guard:
        for key in [key for key, entry in _memory.items() if entry.dataset == dataset]:
            del _memory[key]
    shared_cache().evict(dataset)


def _dataset_of(args: tuple[object, ...]) -> str | None:
    return next((arg.get("data") for arg in args if isinstance(arg, View)), None)


def _remembered(key: str) -> _Entry | None:
    with _guard:
        return _memory.get(key)


@contextmanager
def _alone(key: str) -> Iterator[None]:
    with _guard:
        lock = _in_progress.setdefault(key, threading.Lock())
    while not lock.acquire(timeout=0.05):
        checkpoint(WAITING)
    try:
        yield
    finally:
        lock.release()


def _load_or_compute(key: str, compute: Callable[[], Any], dataset: str | None) -> _Entry:
    pickled = shared_cache().get(key)
    if pickled is not None:
        value = pickle.loads(pickled)
    else:
        start = time.thread_time()
        value = compute()
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if time.thread_time() - start > WORTH_STORING_SECONDS:
            shared_cache().set(key, pickled, tag=dataset)
    entry = _Entry(value, len(pickled), dataset)
    if entry.size < MEMORY_LIMIT:
        with _guard:
            _memory[key] = entry
    return entry
