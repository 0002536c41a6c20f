"""Links drawn from every key's documented values give an answer or a refusal, and never a crash.

For a longer search: GPSSM_LINKS=500 pytest tests/ui/test_every_link.py
"""

import os
import random
import time
from contextlib import suppress

import pytest
from markupsafe import escape

from gpssm_core.checks import InputError
from gpssm_core.progress import watching
from gpssm_ui.errors import Stopped
from gpssm_ui.framework.controls import form
from gpssm_ui.framework.params import Choice, Choices, Number, Numbers, Toggle
from gpssm_ui.framework.rendering import render
from gpssm_ui.framework.rows import Rows
from gpssm_ui.framework.view import encode_query
from tests.ui.views import content, read

PATHS = ["/equilibrium", "/trajectories", "/stability", "/source", "/data"]
LINKS = int(os.environ.get("GPSSM_LINKS", "30"))
# A panel that is still at work after this is stopped, as Cancel would stop it.
PATIENCE_SECONDS = 0.25 if LINKS == 30 else 1.0
MAPS = ["0.5*x", "x", "0", "x^2", "step(x)", "y; -0.5*x", "x; x", "y; z; 0.5*x", "x2; x3; x4; x1/2"]
# The kinds of trace that the pages use, of those that Plotly's cartesian bundle can draw.
BUNDLED = {"scatter", "heatmap", "contour", "bar"}
TEXTS = {
    "f": MAPS,
    "edits": ["add:1:2", "drop:0;drop:0", "move:1:1e9:-1e9", "add:1:1;add:1:1"],
    "pin": ["seed=1", "kernel=linear&noise=0", "m=3"],
}


def a_number(param, rng):
    """Mostly an everyday value, and sometimes one at an end of the range."""
    low, high = param.slider[:2] if param.slider else (-4, 12)
    if rng.random() < 0.25:
        return rng.choice([param.lowest, param.highest, min(max(0, param.lowest), param.highest)])
    number = min(max(rng.uniform(max(low, param.lowest), high), param.lowest), param.highest)
    return round(number) if param.whole else float(f"{number:.3g}")


def a_text(param, rng):
    if isinstance(param, Choice):
        count = rng.randint(1, 3) if isinstance(param, Choices) else 1
        return ",".join(rng.sample(list(param.options), min(count, len(param.options))))
    if isinstance(param, Number):
        count = rng.choice(param.counts or (2,)) if isinstance(param, Numbers) else 1
        return ",".join(map(str, sorted(a_number(param, rng) for _ in range(count))))
    if isinstance(param, Rows):
        rows = range(rng.randint(1, 4))
        return ";".join(",".join(a_text(c, rng) for c in param.columns) for _ in rows)
    if isinstance(param, Toggle):
        return rng.choice("01")
    return rng.choice(TEXTS.get(param.key, ["0", "1", "sin(u)", "1/u", "u^2"]))


def a_link(path, rng):
    """Key by key, since each decides which of the later ones apply."""
    texts, share = {}, rng.choice([0.15, 0.3, 0.5])
    for declared in read(path)[0].params:
        param = read(f"{path}?{encode_query(texts)}")[1].params.get(declared.key)
        if param and (param.key in ("system", "f", "data", "preset") or rng.random() < share):
            texts[param.key] = a_text(param, rng)
    return f"{path}?{encode_query(texts)}"


def patiently(compute, view):
    end = time.thread_time() + PATIENCE_SECONDS

    def watcher(*_):
        if time.thread_time() > end:
            raise Stopped

    with suppress(InputError, Stopped), watching(watcher):
        return compute(view)


@pytest.mark.parametrize("seed", range(LINKS))
def test_a_documented_link_never_fails(seed):
    link = a_link(PATHS[seed % len(PATHS)], random.Random(seed))
    print(link)
    page, view, problems = read(link)
    form(page, view, problems)
    for panel in () if problems else page.panels:
        shown = panel.when(view) and patiently(panel.compute, view)
        if shown:
            assert escape(shown.verdict) in render(shown)["above"]
            assert {trace["type"] for each in shown.figures for trace in each["data"]} <= BUNDLED
        elif panel is page.panels[0]:
            return
    if not problems:
        compile(patiently(page.script, view) or "", "script", "exec")


@pytest.mark.parametrize(
    "link",
    [
        "/trajectories?data=sunspots&lags=8&kernel=polynomial",
        "/equilibrium?f=x&box=-1e100,4.76&seed=31",
        "/equilibrium?data=nile&lags=1&scale=linear&kernel=linear&law=uneven&sensor_sd=80",
        "/source?preset=oscillator&a1=1&a2=sin(u)&seed=11&sf=1e-20&sn=0.418"
        "&kernel=matern52&mean=3.46&points=2",
    ],
)
def test_a_link_that_once_crashed_is_drawn(link):
    assert content(link).figures
