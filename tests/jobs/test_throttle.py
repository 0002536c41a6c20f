"""How jobs share a process, on a simulated clock."""

import threading
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import pytest

from gpssm_ui.server.jobs import throttle

STEP = 0.025
SECONDS = 100


@pytest.fixture
def shares(monkeypatch):
    """The fraction of the time that each of `count` busy jobs runs."""
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(throttle, "time", clock)
    monkeypatch.setattr(throttle, "_booked_until", 0.0)
    monkeypatch.setattr(throttle, "_jobs", [])
    monkeypatch.setattr(throttle._all_served, "wait_for", lambda _, most: clock.sleep(most))
    monkeypatch.setattr(throttle, "SHARE_WHEN_IDLE", 2)

    def simulate(count, free_memory=2**40):
        memory = SimpleNamespace(available=free_memory)
        monkeypatch.setattr(throttle.psutil, "virtual_memory", lambda: memory)
        with ExitStack() as stack:
            jobs = [stack.enter_context(throttle.Throttle()) for _ in range(count)]
            next_checkpoint, ran = dict.fromkeys(jobs, STEP), dict.fromkeys(jobs, 0.0)
            while clock.now < SECONDS:
                job = min(jobs, key=next_checkpoint.get)
                clock.now = next_checkpoint[job]
                job.give_way(blocked=False)
                next_checkpoint[job] = clock.now + STEP
                ran[job] += STEP / SECONDS
        return list(ran.values())

    return simulate


@pytest.mark.parametrize(
    ("count", "serving", "each"),
    [(1, False, 1), (2, False, 1), (20, False, 0.1), (1, True, 0.11), (20, True, 0.006)],
)
def test_jobs_share_equally_and_give_way_to_requests(shares, count, serving, each):
    with throttle.serving() if serving else nullcontext():
        assert shares(count) == pytest.approx([each] * count, rel=0.05)


def test_short_of_memory_the_oldest_job_runs_on(shares):
    oldest, *others = shares(5, free_memory=0)
    assert oldest > 0.95
    assert all(0 < share < 0.03 for share in others)


def test_a_paused_job_goes_on_as_soon_as_the_requests_are_served(monkeypatch):
    monkeypatch.setattr(throttle, "LEAST_SHARE", 1e-5)
    with throttle.Throttle() as turns:
        job = threading.Thread(target=turns.give_way, args=[False], daemon=True)
        with throttle.serving():
            job.start()
            job.join(0.05)
            assert job.is_alive()
        job.join(30)
        assert not job.is_alive()
