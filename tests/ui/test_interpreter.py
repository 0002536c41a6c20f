"""What the server's threads need of the interpreter."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from gpssm_ui.server.interpreter import prepare_for_threads


def test_two_objects_work_out_the_same_cached_property_at_once():
    both_inside = threading.Barrier(2, timeout=10)

    class Problem:
        @cached_property
        def solution(self):
            return both_inside.wait()

    prepare_for_threads()
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda problem: problem.solution, [Problem(), Problem()])) == {0, 1}
