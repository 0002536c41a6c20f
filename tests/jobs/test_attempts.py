"""Requests that compute at the same moment, in one process."""

import threading
from concurrent.futures import ThreadPoolExecutor

from gpssm_core.progress import checkpoint
from gpssm_ui.framework.page import PAGES
from gpssm_ui.server.cache.stages import WAITING
from gpssm_ui.server.jobs import quick, throttle
from tests.jobs.rig import until
from tests.ui.views import app


def ask():
    app()
    return quick.answer_quickly("/equilibrium", "density", PAGES["/equilibrium"].read({})[0])


def test_a_crowd_on_one_link_shares_one_attempt(monkeypatch):
    started, joined, gate = [], [], threading.Event()

    class Counted(dict):
        def setdefault(self, name, reply):
            joined.append(name)
            return super().setdefault(name, reply)

    def answer(*_):
        checkpoint("Working")
        started.append(gate.wait(30))
        return {"empty": True}

    app()
    monkeypatch.setattr(quick, "answer_panel", answer)
    monkeypatch.setattr(quick, "_under_way", Counted())
    with ThreadPoolExecutor(5) as pool:
        crowd = [pool.submit(ask) for _ in range(5)]
        until(lambda: len(joined) == 5)
        gate.set()
    assert [each.result() for each in crowd] == [{"empty": True}] * 5
    assert started == [True]


def test_a_main_panel_that_waits_for_a_stage_holds_nobody_up(monkeypatch):
    def answer(*_):
        states = []
        for activity in ("Working", WAITING, "Working"):
            checkpoint(activity)
            states.append((quick._main_seat.locked(), throttle._requests))
        return states

    monkeypatch.setattr(quick, "answer_panel", answer)
    assert ask() == [(True, 1), (False, 0), (True, 1)]
