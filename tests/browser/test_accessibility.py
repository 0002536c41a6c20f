import pytest
from axe_playwright_python.sync_playwright import Axe

from gpssm_ui.lessons.catalogue import LESSONS

LINKS = ["/", LESSONS["equilibrium"].link(1), "/trajectories", "/stability", "/source", "/data"]
# Dash loads its controls late, and each is mended a frame after it first shows.
MENDED = """() => !document.querySelector(
    ".dash-checklist[role], .dash-dropdown-focus-target:not([hidden])"
)"""


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [(v["id"], v["nodes"][0]["html"][:200]) for v in violations] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("link", LINKS, ids=lambda link: link.partition("?")[0])
def test_axe_finds_nothing_and_the_page_fits_the_screen(dashboard, link):
    page = dashboard.page
    if link == "/":
        page.goto(dashboard.url)
        page.wait_for_selector(".card")
    else:
        dashboard.open(link).settle()
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    page.wait_for_function(MENDED)
    assert_accessible(page)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 844})
    assert_accessible(page)


def test_the_keyboard_alone_changes_the_system_and_keeps_its_place(dashboard):
    page = dashboard.open("/equilibrium").page
    dashboard.settle().control("system").locator(".dash-dropdown[tabindex='0']").wait_for()
    in_system = "!!document.activeElement.closest('[data-param=system]')"
    for _ in range(12):
        if not page.evaluate(in_system):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_function("!!document.activeElement.closest('[role=option].selected')")
    # The menu sets its focus once more as it finishes opening.
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.keyboard.press("ArrowDown")
    page.wait_for_function("document.activeElement.value === 'double_well'")
    dashboard.after(lambda: page.keyboard.press("Enter")).settle()
    assert dashboard.settings == {"system": "double_well"}
    assert page.evaluate(in_system)


def test_enter_alone_walks_through_a_lesson(dashboard):
    page = dashboard.open(LESSONS["model"].link(1)).page
    page.get_by_role("button", name="Next").focus()
    for step in "23":
        dashboard.after(lambda: page.keyboard.press("Enter")).settle()
        assert dashboard.settings["step"] == step
        page.wait_for_function("document.activeElement.matches('.lesson button:last-child')")
