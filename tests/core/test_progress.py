"""The progress bar, which only a person who waits should see."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from gpssm_core import KnownMap, progress, propagate


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def work():
    return propagate(KnownMap(lambda x: 0.5 * x, 1.0, [(-3, 3)]), 0, 5, "monte_carlo", samples=10)


@pytest.fixture
def written(monkeypatch):
    def by(call, stream, quiet_seconds=0):
        monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
        monkeypatch.setattr(sys, "stderr", stream)
        call()
        return stream.getvalue()

    return by


def test_a_long_call_shows_a_bar_and_clears_it(written):
    text = written(work, Terminal())
    assert "% |" in text and "Simulating" in text
    assert text.rstrip("\r").rpartition("\r")[2].isspace() and "\n" not in text


def test_a_notebook_gets_one_output_that_ends_empty(written, monkeypatch):
    outputs = []

    def display(data, raw, display_id):
        outputs.append(texts := [])
        return SimpleNamespace(update=lambda data, raw: texts.append(data["text/plain"]))

    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    assert written(work, Notebook()) == ""
    [texts] = outputs
    assert any("Simulating" in text for text in texts) and texts[-1] == ""


def test_it_is_silent_in_a_pipe_a_quick_call_a_thread_or_under_a_watcher(written):
    def in_a_thread():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(work).result()

    def watched():
        with progress.watching(lambda activity, fraction: None):
            work()

    assert written(work, io.StringIO()) == ""
    assert written(work, Terminal(), quiet_seconds=3600) == ""
    assert written(in_a_thread, Terminal()) == written(watched, Terminal()) == ""
