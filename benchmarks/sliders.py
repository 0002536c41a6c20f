"""Slider to redrawn figure in Chromium, against a Dash app that computes nothing."""

import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser

from benchmarks.harness import Race, Reading
from gpssm_ui.lessons.cards import FIG_2
from tests.browser.dashboard import Dashboard
from tests.servers import Server, chromium

_STEPS = 30
_WARM_UP = 8
_JUMPS, _JUMP_GOAL = 7, 1.5
# From the key press until Plotly has redrawn every main figure, by the page's own clock.
_STEP = """async ([key, arrow]) => {
    const plots = [...document.querySelectorAll(".main .js-plotly-plot")];
    const thumb = document.querySelector(`[data-param="${key}"] [role=slider]`);
    const before = JSON.stringify(plots.map(plot => plot.data));
    const drawn = plots.map(plot => new Promise(resolve => plot.once("plotly_react", resolve)));
    const start = performance.now();
    thumb.dispatchEvent(new KeyboardEvent("keydown", {key: arrow, bubbles: true}));
    await Promise.all(drawn);
    const seconds = (performance.now() - start) / 1000;
    return [seconds, JSON.stringify(plots.map(plot => plot.data)) !== before];
}"""
_FIGURES = """holder => gpssm.themed(holder.json).map((figure, i) => {
    const {clientWidth: width, clientHeight: height} = holder.children[i];
    return {...figure, size: {width, height}};
})"""
_BARE_FIGURE = {"data": [{"x": [0, 1, 2], "y": [0, 2, 1]}], "layout": {}, "size": {"width": 1000}}


def _steps(tab: Dashboard, key: str, arrow: str, count: int) -> list[tuple[float, bool]]:
    steps = []
    for _ in range(count):
        # A hand's pace, which lets the last step finish painting.
        tab.page.wait_for_timeout(80)
        steps.append(tab.page.evaluate(_STEP, [key, arrow]))
    return steps


def _idle_seconds(browser: Browser, figures: list[dict]) -> float:
    command = [sys.executable, "-m", "benchmarks.idle_app"]
    with tempfile.TemporaryDirectory() as home:
        stored = Path(home, "figures.json")
        stored.write_text(json.dumps(figures))
        with Server(home, command=command, FIGURES=str(stored)) as server:
            tab = Dashboard(browser, server.url)
            tab.page.goto(server.url)
            tab.page.locator(".js-plotly-plot").last.locator(".trace").first.wait_for(
                state="attached"
            )
            steps = _steps(tab, "step", "ArrowRight", _WARM_UP + _STEPS)[_WARM_UP:]
            tab.context.close()
    return median(seconds for seconds, _ in steps)


def _races(
    browser: Browser, tab: Dashboard, name: str, key: str, bars: tuple[float, float]
) -> Iterator[Race]:
    """Up the slider, where every view is new, and down again, where every view is cached."""
    theirs = _idle_seconds(browser, tab.panel().locator(".figures").evaluate(_FIGURES))
    _steps(tab, key, "ArrowRight", _WARM_UP)
    for arrow, state, targets in [("ArrowRight", "new", bars), ("ArrowLeft", "cached", (2, 1.3))]:
        seconds, changed = zip(*_steps(tab, key, arrow, _STEPS), strict=True)
        tab.settle()
        last = tab.traces()
        # The reload also empties the tab's own memory, so that the way down asks the server.
        tab.page.reload()
        same = tab.wait().settle().traces() == last
        yield Race(
            f"Slider: {name}, {state}",
            "an idle Dash app, same figure",
            median(seconds),
            theirs,
            f"{sum(changed)} of {_STEPS} steps changed the figure; a reload draws the same",
            same and all(changed),
            *targets,
            within=True,
        )


def _jumps(tab: Dashboard, key: str, notches: Race) -> Race:
    """The page looks one notch ahead. A jump of ten is a move that it cannot foresee."""
    seconds, changed = zip(*_steps(tab, key, "PageUp", _JUMPS), strict=True)
    return replace(
        notches,
        work=f"{notches.work}, by jumps of ten",
        ours=median(seconds),
        goal=max(notches.goal, _JUMP_GOAL),
        agreement=f"{sum(changed)} of {_JUMPS} jumps changed the figure",
        agrees=all(changed),
    )


def measure(seed: int) -> Iterator[Race | Reading]:
    sliders = [
        ("cubic map, training size", "/equilibrium?m=20", "m", (2, 1.3)),
        ("cubic map, q", "/equilibrium?a=-12&b=8&q=150", "q", (2, 1.3)),
        ("source page, lengthscale", "/source?preset=rc&ell=0.3", "ell", (2, 1.3)),
        ("Van der Pol tubes, training size", FIG_2, "m", (8, 4)),
    ]
    with chromium() as browser, tempfile.TemporaryDirectory() as home, Server(home) as server:
        tab, races = Dashboard(browser, server.url), []
        for name, link, key, bars in sliders:
            new, cached = _races(browser, tab.open(f"{link}&seed={seed}").settle(), name, key, bars)
            jumps = _jumps(tab.open(f"{link}&seed={seed + 1}").settle(), key, new)
            races += [new, cached, jumps]
        yield from races
        bare = _idle_seconds(browser, [_BARE_FIGURE])
        ratios = [f"{race.ours / bare:.1f}×" for race in races]
        yield Reading(
            "The idle app drawing only three points, and the slider rows against that",
            f"{1000 * bare:.0f} ms; in order, {', '.join(ratios)}",
        )
