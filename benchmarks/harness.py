"""What a benchmark module yields, and how it times."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")


@dataclass(frozen=True)
class Race:
    """Ours against a peer, in seconds. `agreement` is the measured gap between the answers."""

    work: str
    peer: str
    ours: float
    theirs: float
    agreement: str
    agrees: bool
    floor: float
    goal: float
    # False: the targets are "this many times faster". True: "within this many times".
    within: bool = False


@dataclass(frozen=True)
class Growth:
    """Seconds and peak bytes at the usual size and at ten times it."""

    work: str
    usual: tuple[float, int]
    tenfold: tuple[float, int]


@dataclass(frozen=True)
class Reading:
    """A figure with no peer, and the target that it has, if any."""

    work: str
    value: str
    target: str = ""


def timed(work: Callable[[], T], repeats: int = 7, budget: float = 3.0) -> tuple[float, T]:
    """Median seconds and the result. Slow work is repeated only within `budget` seconds."""
    seconds: list[float] = []
    while True:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        if len(seconds) == repeats or sum(seconds) > budget:
            return statistics.median(seconds), result


def timed_peer(work: Callable[[], T], repeats: int = 7) -> tuple[float, T]:
    """As `timed`, on one thread or on the default number, whichever suits the work better."""
    with threadpool_limits(1):
        alone = timed(work, repeats)
    return min(alone, timed(work, repeats), key=lambda found: found[0])


def cost(work: Callable[[], object]) -> tuple[float, int]:
    """Seconds and peak bytes, from separate runs because tracing slows the work."""
    seconds, _ = timed(work, repeats=3)
    tracemalloc.start()
    try:
        work()
        return seconds, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
