"""A smoke test in the engines of Firefox and Safari."""

import time
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.jobs.rig import Rig, until
from tests.platforms.drivers import Firefox, WebKit
from tests.servers import Server

CONTROL = "\ue009"


class Tab:
    def __init__(self, driver, url):
        self.driver, self.url, self.evaluate = driver, url, driver.evaluate

    def open(self, link):
        self.driver.open(self.url + link)
        self.evaluate("errors = [], addEventListener('error', e => errors.push(e.message))")
        self.evaluate("addEventListener('unhandledrejection', e => errors.push(`${e.reason}`))")
        self.settle()

    def settle(self):
        until(lambda: self.evaluate("!!window.gpssm?.page.path"))
        self.evaluate("gpssm.wantAllPanels()")
        until(lambda: self.evaluate("!!document.querySelector('[data-state=ready][data-settled]')"))

    def of(self, selector, code):
        return self.evaluate(f"document.querySelector({selector!r}){code}")

    def press(self, selector, *offsets):
        """A click, or a drag through offsets to the right."""
        self.of(selector, ".scrollIntoView({block: 'nearest'})")
        box = self.of(selector, ".getBoundingClientRect().toJSON()")
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        start, *moves = ({"type": "pointerMove", "x": x + dx, "y": y} for dx in (0, *offsets))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        paced = [step for move in moves for step in (move, {"type": "pause", "duration": 10})]
        self.driver.perform(
            {"type": "pointer", "id": "mouse", "actions": [start, down, *paced, up]}
        )

    def type(self, *chords):
        actions = [
            {"type": kind, "value": key}
            for chord in chords
            for kind, keys in (("keyDown", chord), ("keyUp", chord[::-1]))
            for key in keys
        ]
        self.driver.perform({"type": "key", "id": "keys", "actions": actions})

    def setting(self, key):
        return parse_qs(urlsplit(self.evaluate("location.href")).query).get(key, [None])[0]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture(scope="module", params=[Firefox, WebKit])
def driver(request, tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("browser")) as rig:
        yield request.param(rig)


@pytest.fixture
def tab(driver, server):
    tab = Tab(driver, server.url)
    yield tab
    assert tab.evaluate("errors") == []


def test_the_figure_and_the_address_follow_a_long_drag(tab):
    tab.open("/equilibrium")
    tab.press("[data-param=m] [role=slider]", *range(8, 60, 8), 40)
    tab.settle()
    # Then for longer than WebKit's window of ten seconds. Drawing would slow the steps down.
    tab.evaluate("""(() => {
        const {refresh} = gpssm, drag = seed => gpssm.edit({seed}, {gesture: true});
        const timer = setInterval(() => drag(Math.round(performance.now())), 10);
        gpssm.refresh = () => {};
        setTimeout(() => (clearInterval(timer), gpssm.refresh = refresh, drag(7)), 11_000);
    })()""")
    until(lambda: time.sleep(0.5) or tab.setting("seed") == "7")
    tab.settle()
    pairs = ".data.find(({name}) => name === 'Training pairs').x.length"
    m = tab.of("[data-param=m] input", ".value")
    assert tab.of(".main .js-plotly-plot", pairs) == int(m) > 20
    assert tab.setting("m") == m


def test_a_link_copied_straight_after_typing_holds_what_was_typed(tab):
    box = "[data-param=m] input"
    tab.open("/equilibrium")
    tab.press(box)
    tab.type(CONTROL + "a", *"33")
    tab.press("[data-command=copyLink]")
    assert tab.of("#toast", ".textContent") == "Link copied"
    tab.press(box)
    tab.type(CONTROL + "a", CONTROL + "v")
    until(lambda: tab.of(box, ".value") != "33")
    assert tab.of(box, ".value") == f"{tab.url}/equilibrium?m=33"


def test_rows_are_pasted_into_a_table(tab):
    tab.open("/source")
    tab.evaluate("""document.body.prepend(Object.assign(document.createElement("textarea"),
        {id: "sheet", value: "0\\t1\\n2\\t3\\n2.5\\t1"}))""")
    tab.press("#sheet")
    tab.type(CONTROL + "a", CONTROL + "c")
    tab.press("table.rows input")
    tab.type(CONTROL + "v")
    until(lambda: tab.of("table.rows tbody", ".rows.length") == 3)
    tab.settle()
    assert tab.of("table.rows tbody tr:last-child input", ".value") == "2.5"


def test_equations_are_typeset(tab):
    tab.open("/source")
    heights = """[...document.querySelectorAll('math :is(msup, msub, mfrac)')]
        .map(({children}) => [...children].map(part => part.getBoundingClientRect()))
        .filter(([first]) => first.width)
        .map(([first, second]) => Math.abs(first.bottom - second.bottom))"""
    assert min(tab.evaluate(heights)) > 1
