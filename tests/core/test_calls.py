"""A public call runs BLAS on one thread, and leaves the caller's settings as it found them."""

import signal
import sys
import threading
from contextlib import suppress

import pytest
from threadpoolctl import ThreadpoolController

import gpssm_core as core
from gpssm_core.calls import SHARED_ROWS, all_cores, public
from gpssm_core.progress import watching

POOLS = ThreadpoolController().select(user_api="blas")


def counts():
    return {pool.num_threads for pool in POOLS.lib_controllers}


@pytest.fixture(autouse=True)
def three_threads():
    with POOLS.limit(limits=3):
        yield


def test_the_settings_return_after_a_nested_call_and_after_an_error():
    assert public(lambda: (public(counts)(), counts()))() == ({1}, {1})
    assert counts() == {3}
    with pytest.raises(core.InputError):
        core.GPSSM.fit([1.0], [1.0])
    assert counts() == {3}


def test_only_a_large_matrix_gets_the_caller_s_threads():
    @public
    def during_and_after(rows):
        with all_cores(rows):
            during = counts()
        return during, counts()

    assert during_and_after(SHARED_ROWS) == ({3}, {1})
    assert during_and_after(SHARED_ROWS - 1) == ({1}, {1})


def test_overlapping_calls_leave_the_settings_as_they_were():
    entered, leave = threading.Event(), threading.Event()
    other = threading.Thread(target=public(lambda: (entered.set(), leave.wait(10))))
    public(lambda: (other.start(), entered.wait(10)))()
    leave.set()
    other.join()
    assert counts() == {3}


@pytest.mark.skipif(sys.platform == "win32", reason="It has no interval timer.")
def test_ctrl_c_at_any_moment_leaves_the_settings_as_they_were():
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(100):
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
                for _ in range(100_000):
                    public(int)()
            assert (counts(), public(counts)()) == ({3}, {1})
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_the_main_calls_do_their_work_on_one_thread():
    seen = set()
    with watching(lambda activity, fraction: seen.update(counts())):
        model = core.GPSSM.fit(*core.SYSTEMS["cubic"].training_set())
        core.solve_equilibrium(model)
        core.propagate(model, [0.0], 5, "monte_carlo")
        core.analyze_stability(model)
    assert (seen, counts()) == ({1}, {3})
