import pytest
from axe_playwright_python.sync_playwright import Axe

from gpssm_ui.lessons.catalogue import LESSONS

LINKS = ["/", LESSONS["equilibrium"].link(1), "/trajectories", "/stability", "/source", "/data"]
SCREENS = {
    "light laptop": {"color_scheme": "light"},
    "dark phone": {"color_scheme": "dark", "viewport": {"width": 390, "height": 844}},
}


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("link", LINKS, ids=lambda link: link.partition("?")[0])
def test_axe_finds_nothing_and_the_page_fits_the_screen(new_tab, server, link, screen):
    tab = new_tab(server.url, **SCREENS[screen])
    if link == "/":
        tab.page.goto(server.url)
        tab.page.wait_for_selector(".card")
    else:
        tab.open(link).settle()
    tab.page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    violations = Axe().run(tab.page).response["violations"]
    assert [(v["id"], v["nodes"][0]["html"][:200]) for v in violations] == []
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_keyboard_alone_changes_the_system_and_keeps_its_place(dashboard):
    page = dashboard.open("/equilibrium").page
    in_system = "!!document.activeElement.closest('[data-param=system]')"
    for _ in range(12):
        if not page.evaluate(in_system):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_function("!!document.activeElement.closest('.dash-dropdown-content')")
    page.keyboard.press("ArrowDown")
    dashboard.after(lambda: page.keyboard.press("Enter")).settle()
    assert dashboard.settings == {"system": "double_well"}
    assert page.evaluate(in_system)
