"""Checkpoints in long computations, where a caller can watch progress or stop the work."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

Watcher = Callable[[str, float | None], None]

# A call shows its bar once it has lasted this long, and redraws it this often.
QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.1

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def checkpoint(activity: str, fraction: float | None = None) -> None:
    """Tell the watcher, if any, what is being done. It may raise to stop the work."""
    watcher = _watcher.get()
    if watcher is not None:
        watcher(activity, fraction)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send this thread's checkpoints to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def portion(done: float, total: float, size: float = 1) -> Iterator[None]:
    """Within this, checkpoints report how far a larger job is.

    Of its `total` parts, `done` come before, and this is the next `size`.
    """
    outer = _outer_watcher()
    with watching(lambda activity, within: outer(activity, (done + size * (within or 0)) / total)):
        yield


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the checkpoints within as a bar, if they last and a person is there to see it."""
    if _watcher.get() is not None or not _has_audience():
        yield
        return
    with closing(_Bar()) as bar, watching(bar.show):
        yield


def _has_audience() -> bool:
    """A terminal or a notebook. Other threads, such as a server's, would write over each other."""
    stream = sys.stderr
    if threading.current_thread() is not threading.main_thread():
        return False
    return _in_notebook() or (hasattr(stream, "isatty") and not stream.closed and stream.isatty())


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


class _Output:
    """One output of a cell, as a stream. On stderr, a saved notebook would keep every redraw."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display  # A notebook has it.

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        self._handle.update({"text/plain": text.strip()}, raw=True)


class _Bar:
    """The share is that of the activity named, so it promises no time of arrival."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._due = self._started + QUIET_SECONDS
        self._bar: Any = None

    def show(self, activity: str, fraction: float | None) -> None:
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + _REDRAW_SECONDS
        if self._bar is None:
            from tqdm import tqdm  # Most calls are over before they need it.

            stream: Any = _Output() if _in_notebook() else sys.stderr
            # tqdm would draw nothing on a terminal that does not tell its size.
            width, height = shutil.get_terminal_size()
            self._bar = tqdm(
                total=1,
                file=stream,
                ncols=width - 1,
                nrows=height,
                leave=False,
                bar_format="{desc}",
            )
        self._bar.desc = f"{activity}, {now - self._started:.0f} s"
        self._bar.n = min(fraction or 0, 1)
        self._bar.bar_format = (
            "{desc}" if fraction is None else "{percentage:3.0f}% |{bar:20}| {desc}"
        )
        self._bar.refresh()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _outer_watcher() -> Watcher:
    return _watcher.get() or (lambda activity, fraction: None)
