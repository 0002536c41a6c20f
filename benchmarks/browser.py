"""The dashboard through Chromium, against the released commit: a first visit, and whole pages."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from playwright.sync_api import Browser

from benchmarks.harness import Race, Reading
from benchmarks.released import PEER, dashboard, trees
from gpssm_core.tolerances import UNSEEN
from gpssm_ui.lessons.cards import FIG_1
from tests.browser.dashboard import Dashboard
from tests.servers import Server, chromium

_VISITS = 5
# So tall that every panel is on the screen, and none waits for a scroll.
_WHOLE_PAGE = {"width": 1366, "height": 5000}
# By the page's own clock: when the figure, the controls and the last panel first stand in it.
_STOPWATCH = """window.seen = {};
const marks = {figure: ".main .trace", controls: "[role=slider]", all: "[data-settled]"};
const changes = {subtree: true, childList: true, attributeFilter: ["data-settled", "role"]};
new MutationObserver(() => {
    for (const name in marks) {
        seen[name] ||= document.querySelector(marks[name]) && performance.now() / 1000;
    }
}).observe(document, changes);"""
_BYTES = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"
_LORENZ_EXIT = """
import json, sys, time
from math import inf
from gpssm_core.model import GPSSM
from gpssm_core.stability import first_exit
from gpssm_core.systems import SYSTEMS
model = GPSSM.fit(*SYSTEMS["lorenz"].training_set(None, int(sys.argv[1])), standardize=False)
start = time.perf_counter()
found = first_exit(model, [-8, -8, 27], [-17, -inf, -inf], inf)
print(json.dumps([time.perf_counter() - start, found.steps, found.error]))
"""
_BEYOND_CHANCE = 4  # standard errors


class _Visit(NamedTuple):
    figure: float
    controls: float
    kilobytes: float
    # Of the density that is drawn.
    mean: float


def _tab(browser: Browser, server: Server, **context: object) -> Dashboard:
    tab = Dashboard(browser, server.url, **context)
    tab.page.add_init_script(_STOPWATCH)
    return tab


def _seconds_to(tab: Dashboard, mark: str) -> float:
    return tab.page.wait_for_function(f"seen.{mark}", polling=200, timeout=300_000).json_value()


def _visit(tab: Dashboard) -> _Visit:
    tab.page.goto(tab.url + FIG_1)
    seconds = _seconds_to(tab, "figure"), _seconds_to(tab, "controls")
    kilobytes, curve = tab.page.evaluate(_BYTES) / 1000, tab.wait().traces()["Equilibrium"]
    # The left margin's curve, which lies on its side.
    x, density = np.array(curve["y"]), np.array(curve["x"])
    return _Visit(*seconds, kilobytes, np.trapezoid(x * density, x))


def _first_visit(browser: Browser, server: Server) -> _Visit:
    tab = _tab(browser, server)
    with tab.context:
        return _visit(tab)


def _first_visits(browser: Browser, servers: tuple[Server, Server]) -> Iterator[Race | Reading]:
    """By turns, each with an empty browser cache. The first round warms the servers."""
    rounds = [[_first_visit(browser, server) for server in servers] for _ in range(_VISITS + 1)]
    ours, theirs = (
        _Visit(*map(median, zip(*v, strict=True))) for v in zip(*rounds[1:], strict=True)
    )
    yield Race(
        "First visit, to a drawn Fig. 1",
        PEER,
        ours.figure,
        theirs.figure,
        f"means within {abs(ours.mean - theirs.mean):.0e}; {ours.kilobytes:,.0f} kB against "
        f"{theirs.kilobytes:,.0f}; controls after {ours.controls:.2f} s against "
        f"{theirs.controls:.2f}",
        abs(ours.mean - theirs.mean) < UNSEEN,
        floor=1.5,
        goal=2.5,
    )
    tab = _tab(browser, servers[0])
    with tab.context:
        *_, again = (_visit(tab) for _ in range(2))
    yield Reading("Repeat visit, to Fig. 1", f"{again.figure:.2f} s, {again.kilobytes:,.0f} kB")


def _whole_page(tab: Dashboard, link: str) -> tuple[float, float, set[str]]:
    """Seconds to the main figure and to the last panel, and the panels that gave an answer."""
    tab.page.goto(tab.url + link)
    last = _seconds_to(tab, "all")
    answered = tab.page.locator("[data-status=ready]:has(.verdict)")
    keys = answered.evaluate_all("panels => panels.map(panel => panel.dataset.panel)")
    return _seconds_to(tab, "figure"), last, set(keys)


def _pages(browser: Browser, servers: tuple[Server, Server], seed: int) -> Iterator[Race | Reading]:
    tabs = [_tab(browser, server, viewport=_WHOLE_PAGE) for server in servers]
    for tab in tabs:
        _whole_page(tab, FIG_1)
    for name, link in {
        "the Van der Pol ring": "/equilibrium?system=vdp&eps=0.8",
        "the sunspots": "/equilibrium?data=sunspots",
    }.items():
        (main, last, panels), (their_main, their_last, their_panels) = (
            _whole_page(tab, f"{link}&seed={seed}") for tab in tabs
        )
        yield Race(
            f"Last panel of {name}, uncached, with every panel on screen",
            PEER,
            last,
            their_last,
            f"{len(panels)} panels against {len(their_panels)}; main figure after {main:.1f} s "
            f"against {their_main:.1f}",
            # A model with no grid has no error against q.
            panels >= their_panels - {"convergence"},
            floor=3,
            goal=6,
        )
    for name, link in {
        "Equilibrium, cubic map": "/equilibrium?",
        "Trajectories, Van der Pol": "/trajectories?system=vdp&",
        "Stability, cubic map": "/stability?",
        "Stability, Van der Pol": "/stability?system=vdp&",
        "Source, RC circuit": "/source?preset=rc&",
    }.items():
        main, last, _ = _whole_page(tabs[0], f"{link}seed={seed + 1}")
        yield Reading(
            f"{name}, opened uncached", f"main figure {main:.1f} s, every panel {last:.1f} s"
        )


def _lorenz_exit(both: tuple[Path, Path], seed: int) -> Race:
    command = [sys.executable, "-c", _LORENZ_EXIT, str(seed)]
    (ours, steps, error), (theirs, their_steps, their_error) = (
        json.loads(subprocess.check_output(command, cwd=tree)) for tree in both
    )
    return Race(
        "Lorenz's exit time, by simulation",
        PEER,
        ours,
        theirs,
        f"{steps:,.0f} ± {error:.0f} steps against {their_steps:,.0f} ± {their_error:.0f}",
        abs(steps - their_steps) < _BEYOND_CHANCE * np.hypot(error, their_error),
        floor=3,
        goal=6,
    )


def measure(seed: int) -> Iterator[Race | Reading]:
    with trees() as both, chromium() as browser:
        start = time.perf_counter()
        with dashboard(both[0]) as ours:
            _first_visit(browser, ours)
            yield Reading("Command to first figure", f"{time.perf_counter() - start:.1f} s")
            with dashboard(both[1]) as theirs:
                yield from _first_visits(browser, (ours, theirs))
                yield from _pages(browser, (ours, theirs), seed)
        yield _lorenz_exit(both, seed)
