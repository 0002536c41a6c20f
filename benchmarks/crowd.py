"""A class on one machine: a crowd on one heavy link, then thirty hands on sliders. On loopback."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.client import Answer, Client
from benchmarks.harness import Race, Reading
from benchmarks.released import PEER, dashboard, trees
from tests.servers import Server

CROWD = 100
HANDS = 30
SLIDING_SECONDS = 30
STEPS_PER_DRAG = 5
STEP_SECONDS = 0.1
REST_SECONDS = (2, 6)
MAIN = "density"
# What else a laptop shows of the page before it is scrolled.
ON_SCREEN = ("sweep-offer",)
LIGHT = "/equilibrium?system=cubic"
RING = "/equilibrium?system=vdp&eps=0.8"
# The real command, with a log in which to count the jobs.
_LOGGING = "import logging; logging.basicConfig(filename={!r}, level='INFO')"


def measure(seed: int) -> Iterator[Race | Reading]:
    link = f"{RING}&seed={seed}"
    with _warm_server() as (server, log):
        alone, (expected,), _, alone_cpu = _open_together(server, log, link, 1)
    with _warm_server() as (server, log):
        wait, answers, jobs, cpu = _open_together(server, log, link, CROWD)
        same = sum(answer == expected and "figures" in answer for answer in answers)
        yield Race(
            f"{CROWD} clients open one uncached heavy link, until the last has it",
            "one client",
            wait,
            alone,
            f"{same} identical answers from {jobs} job; server CPU {cpu:.1f} s against "
            f"{alone_cpu:.1f} s",
            agrees=same == CROWD and jobs == 1,
            floor=3,
            goal=2,
            within=True,
        )
    yield from _class_on_sliders(seed)


@contextmanager
def _warm_server() -> Iterator[tuple[Server, Path]]:
    """With an empty cache but for a light view, which has loaded the libraries."""
    with TemporaryDirectory() as home:
        log = Path(home, "log")
        code = f"{_LOGGING.format(str(log))}; from gpssm_ui.cli import main; main()"
        with Server(home, command=[sys.executable, "-c", code]) as server:
            _visit(server, LIGHT)
            yield server, log


def _visit(server: Server, link: str) -> Answer:
    with closing(Client(server.url)) as client:
        client.load(link)
        return client.open(link, MAIN)


def _open_together(
    server: Server, log: Path, link: str, count: int
) -> tuple[float, list[Answer], int, float]:
    """The longest wait, the answers, the jobs finished and the server's processor seconds."""

    def spent() -> tuple[float, int, float]:
        cpu = sum(psutil.Process(server.process.pid).cpu_times()[:2])
        return time.perf_counter(), log.read_text().count("Job finished"), cpu

    before = spent()
    with ThreadPoolExecutor(count) as pool:
        answers = list(pool.map(lambda _: _visit(server, link), range(count)))
    wait, jobs, cpu = (end - start for start, end in zip(before, spent(), strict=True))
    return wait, answers, int(jobs), cpu


class _Class(NamedTuple):
    """Seconds of each step, and of a cached view before and meanwhile."""

    steps: list[float]
    idle: list[float]
    cached: list[float]
    panels: int
    errors: Counter[str]


def _class_on_sliders(seed: int) -> Iterator[Race | Reading]:
    """The released commit asks for every panel, wherever the page is scrolled to."""
    with trees() as (tree, released):
        theirs = _sliding(released, seed, scrolls=True)
        for scrolls, where in ((True, "scroll to every panel"), (False, "stay at the top")):
            ours = _sliding(tree, seed, scrolls)
            yield Race(
                f"{HANDS} clients on sliders, each on its own model, who {where}: a step's 95th "
                "percentile",
                PEER,
                *(float(np.quantile(each.steps, 0.95)) for each in (ours, theirs)),
                f"errors: {dict(ours.errors) or 'none'}; {len(ours.steps)} steps and {ours.panels} "
                f"slower panels in {SLIDING_SECONDS} s, against {len(theirs.steps)} and "
                f"{theirs.panels}",
                agrees=not ours.errors,
                floor=2,
                goal=4,
            )
    waits = f"{_spread(ours.cached)}; on an idle server {_spread(ours.idle)}"
    yield Reading("A cached view meanwhile", waits, "quick")


def _sliding(tree: Path, seed: int, scrolls: bool) -> _Class:
    with dashboard(tree) as server:
        _visit(server, LIGHT)
        idle = _watch_cached(server, time.monotonic() + 2)
        end = time.monotonic() + SLIDING_SECONDS
        hands = [_Hand(server, rng, scrolls) for rng in np.random.default_rng(seed).spawn(HANDS)]
        with ThreadPoolExecutor(HANDS) as pool:
            playing = pool.map(lambda hand: hand.play(end), hands)
            cached = _watch_cached(server, end)
            list(playing)
    steps = [seconds for hand in hands for seconds in hand.steps]
    errors = Counter(error for hand in hands for error in hand.errors)
    return _Class(steps, idle, cached, sum(hand.panels for hand in hands), errors)


def _watch_cached(server: Server, end: float) -> list[float]:
    seconds = []
    with closing(Client(server.url)) as client:
        while time.monotonic() < end:
            start = time.perf_counter()
            if "figures" not in client.open(LIGHT, MAIN):
                raise RuntimeError("A cached view failed.")
            seconds.append(time.perf_counter() - start)
            time.sleep(STEP_SECONDS)
    return seconds


def _spread(seconds: list[float]) -> str:
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
    return f"{median:.0f} ms (95% within {slow:.0f} ms)"


class _Hand:
    """Drags the training size, then rests while the slower panels follow, as in a browser."""

    def __init__(self, server: Server, rng: np.random.Generator, scrolls: bool) -> None:
        self._scrolls = scrolls
        self._client = Client(server.url)
        self._rng = rng
        self._model = f"{LIGHT}&seed={rng.integers(10**6)}"
        self.steps: list[float] = []
        self.errors: list[str] = []
        self.panels = 0

    def play(self, end: float) -> None:
        time.sleep(self._rng.uniform(0, REST_SECONDS[0]))
        with closing(self._client):
            while time.monotonic() < end:
                try:
                    self._rest(self._drag(), time.monotonic() + self._rng.uniform(*REST_SECONDS))
                except OSError as error:
                    self.errors.append(repr(error))
                    return

    def _drag(self) -> str:
        """Like the browser, it skips the values that go by while it waits for an answer."""
        first, began, moved = self._rng.integers(10, 100), time.perf_counter(), 0
        while moved < STEPS_PER_DRAG:
            start = time.perf_counter()
            moved = min(1 + int((start - began) / STEP_SECONDS), STEPS_PER_DRAG)
            link = f"{self._model}&m={first + moved}"
            self._note(self._client.open(link, MAIN))
            self.steps.append(time.perf_counter() - start)
            time.sleep(max(0, STEP_SECONDS - self.steps[-1]))
        return link

    def _rest(self, link: str, until: float) -> None:
        for panel in self._client.panels[1:] if self._scrolls else ON_SCREEN:
            try:
                self._note(self._client.open(link, panel, until - time.monotonic()))
            except TimeoutError:
                return self._client.cancel()
            self.panels += 1
            if time.monotonic() > until:
                break
        return time.sleep(max(0, until - time.monotonic()))

    def _note(self, answer: Answer) -> None:
        if "error" in answer:
            self.errors.append(answer["error"])
