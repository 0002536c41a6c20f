"""The dashboard through Chromium: slider to figure, page loads, payloads and slower panels."""

import io
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Race, Reading
from gpssm_ui.cards import FIG_1, FIG_2
from tests.browser.dashboard import Dashboard
from tests.servers import Server, chromium

IDLE = "a Dash app that computes nothing"
_STEPS = 30
_WARM_UP = 4
# From the key press until Plotly has redrawn every main figure, by the page's own clock.
_STEP = """async ([key, arrow]) => {
    const plots = [...document.querySelectorAll(".main .js-plotly-plot, #graph .js-plotly-plot")];
    const thumb = document.querySelector(`[data-param="${key}"] [role=slider]`);
    const before = JSON.stringify(plots.map(plot => plot.data));
    const drawn = plots.map(plot => new Promise(resolve => plot.once("plotly_react", resolve)));
    const start = performance.now();
    thumb.dispatchEvent(new KeyboardEvent("keydown", {key: arrow, bubbles: true}));
    await Promise.all(drawn);
    const seconds = (performance.now() - start) / 1000;
    return [seconds, JSON.stringify(plots.map(plot => plot.data)) !== before];
}"""
_BYTES = (
    """() => performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"""
)


def _step(tab: Dashboard, key: str, arrow: str = "ArrowRight") -> tuple[float, bool]:
    # A hand's pace, which also lets the other tab finish painting.
    tab.page.wait_for_timeout(60)
    return tab.page.evaluate(_STEP, [key, arrow])


def _slider_race(
    work: str, tab: Dashboard, idle: Dashboard, key: str, arrow: str = "ArrowRight", bars=(2, 1.3)
) -> Race:
    """Half of the yardstick's steps come before ours and half after, so that drift cancels."""
    theirs = [_step(idle, "step")[0] for _ in range(_STEPS // 2 + _WARM_UP)][_WARM_UP:]
    ours, changed = zip(*(_step(tab, key, arrow) for _ in range(_STEPS)), strict=True)
    tab.wait().settle()
    theirs += [_step(idle, "step")[0] for _ in range(_STEPS // 2)]
    drawn = tab.verdict
    tab.page.reload()
    same = tab.wait().settle().verdict == drawn
    agreement = (
        f"{sum(changed)} of {_STEPS} steps drew a new figure; a reload gives the same verdict"
    )
    medians = statistics.median(ours), statistics.median(theirs)
    return Race(work, IDLE, *medians, agreement, same and all(changed), *bars, within=True)


def _sliders(tab: Dashboard, idle: Dashboard, seed: int) -> Iterator[Race]:
    tab.open(f"/equilibrium?seed={seed}").settle()
    yield _slider_race("Slider to figure: cubic map, a new fit each step", tab, idle, "m")
    yield _slider_race("Slider to figure: the same, cached", tab, idle, "m", "ArrowLeft")
    tab.open(f"/equilibrium?seed={seed}&a=-12&b=8&q=150").settle()
    yield _slider_race("Slider to figure: cubic map, q on the paper's interval", tab, idle, "q")
    tab.open(f"/source?preset=rc&ell=0.7&seed={seed}").settle()
    yield _slider_race("Slider to figure: source page", tab, idle, "ell")
    tab.open(f"{FIG_2}&seed={seed}").settle()
    yield _slider_race(
        "A new Van der Pol training set, to drawn tubes", tab, idle, "m", bars=(8, 4)
    )
    yield _slider_race("Slider to figure: the same tubes, cached", tab, idle, "m", "ArrowLeft")


def _timed_open(tab: Dashboard, link: str) -> float:
    start = time.perf_counter()
    tab.open(link)
    return time.perf_counter() - start


def _loads(browser) -> Iterator[Reading]:
    with tempfile.TemporaryDirectory() as home:
        tab = Dashboard(browser, "")
        start = time.perf_counter()
        with Server(home) as server:
            tab.open(server.url + FIG_1)
            yield Reading("Command to first figure", f"{time.perf_counter() - start:.1f} s")
            tab = Dashboard(browser, server.url)
            for visit in ("First", "Repeat"):
                seconds = _timed_open(tab, FIG_1)
                size = f"{tab.page.evaluate(_BYTES) / 1000:,.0f} kB"
                yield Reading(f"{visit} page load, to Fig. 1", f"{seconds:.2f} s, {size}")


def _pages(tab: Dashboard, seed: int) -> Iterator[Reading]:
    links = {
        "Equilibrium, cubic map": "/equilibrium?",
        "Equilibrium, Van der Pol ring": "/equilibrium?system=vdp&eps=0.8&",
        "Equilibrium, sunspots": "/equilibrium?data=sunspots&",
        "Trajectories, Van der Pol": "/trajectories?system=vdp&",
        "Stability, cubic map": "/stability?",
        "Stability, Van der Pol": "/stability?system=vdp&",
        "Source, RC circuit": "/source?preset=rc&",
    }
    for name, link in links.items():
        start = time.perf_counter()
        main = _timed_open(tab, f"{link}seed={seed + 1}")
        tab.settle()
        everything = time.perf_counter() - start
        sizes = tab.page.evaluate(
            "[...document.querySelectorAll('.figures')].map(holder => holder.json?.length ?? 0)"
        )
        payloads = ", ".join(f"{size / 1000:.0f}" for size in sizes if size > 2)
        value = (
            f"main figure {main:.1f} s, every panel {everything:.1f} s; figures of {payloads} kB"
        )
        yield Reading(f"{name}, opened uncached", value)


def _uploads(tab: Dashboard, seed: int) -> Iterator[Reading]:
    for rows in (10_000, 100_000):
        values = np.random.default_rng(seed).standard_normal((rows, 2))
        text = io.BytesIO()
        table = np.column_stack([np.arange(rows), values])
        np.savetxt(text, table, "%.6g", ",", header="time,level,flow", comments="")
        file = {"name": "log.csv", "mimeType": "text/csv", "buffer": text.getvalue()}
        chooser = tab.open("/data").settle().page.locator("aside input[type=file]")
        start = time.perf_counter()
        tab.after(lambda: chooser.set_input_files(file))  # noqa: B023
        yield Reading(f"Upload to preview, {rows:,} rows", f"{time.perf_counter() - start:.2f} s")


def measure(seed: int) -> Iterator[Race | Reading]:
    yardstick = [sys.executable, "-m", "benchmarks.idle_app"]
    with chromium() as browser, tempfile.TemporaryDirectory() as home:
        yield from _loads(browser)
        with Server(home) as server, Server(home, command=yardstick) as idle_server:
            tab, idle = Dashboard(browser, server.url), Dashboard(browser, idle_server.url)
            idle.page.goto(idle_server.url)
            idle.page.wait_for_selector(".scatterlayer .trace")
            yield from _sliders(tab, idle, seed)
            yield from _pages(tab, seed)
            yield from _uploads(tab, seed)
