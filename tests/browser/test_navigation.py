"""The URL and the page agree, whichever of them changes."""

import pytest

from gpssm_ui.lessons.cards import FIG_1
from tests.jobs.rig import until
from tests.servers import Server


def point_count(dashboard):
    return len(dashboard.traces()["Training pairs"]["x"])


def test_one_click_from_home_shows_fig_1_with_nothing_fetched_from_elsewhere(new_tab, site):
    dashboard, requests = new_tab(site), []
    dashboard.page.on("request", lambda request: requests.append(request.url))
    dashboard.page.goto(dashboard.url)
    dashboard.after(dashboard.page.locator(".card").first.click).settle()
    assert dashboard.page.url == dashboard.url + FIG_1
    assert point_count(dashboard) == 20
    assert "KS test" in dashboard.panel("one-step").inner_text()
    assert all(url.startswith((dashboard.url, "data:", "blob:")) for url in requests)
    for part in (dashboard.control("q"), dashboard.plot(), dashboard.panel().locator(".facts")):
        box = part.bounding_box()
        assert box["y"] + box["height"] <= 768


def test_a_first_visit_draws_its_figure_without_waiting_for_dash(new_tab, server):
    tab, held = new_tab(server.url), []
    tab.page.route("**/_dash-layout", lambda route: held.append(route))
    tab.page.goto(f"{server.url}/equilibrium?m=33")
    tab.plot().locator(".trace").first.wait_for(state="attached")
    verdict = tab.verdict
    held[0].continue_()
    assert (tab.wait().verdict, tab.value("m")) == (verdict, "33")
    assert tab.press("Edit points").settings == {"m": "33", "edit": "1"}


def test_edits_back_forward_and_reload_all_agree(dashboard):
    def shows(m):
        dashboard.page.wait_for_function(
            "m => document.querySelector('[data-param=m] input').value === m", arg=str(m)
        )
        assert (point_count(dashboard), dashboard.settings.get("m", "20")) == (m, str(m))

    page = dashboard.open("/equilibrium?seed=425&unknown=1").page
    dashboard.type("m", "40")
    shows(40)
    dashboard.after(lambda: dashboard.control("m").get_by_role("slider").press("ArrowRight"))
    shows(41)
    for move, m in [(page.go_back, 40), (page.go_back, 20), (page.go_forward, 40)]:
        dashboard.after(move)
        shows(m)
    page.reload()
    dashboard.wait()
    shows(40)


def test_a_drag_ends_on_its_last_value_and_is_one_step_back(dashboard):
    page = dashboard.open("/equilibrium").page
    box = dashboard.control("m").get_by_role("slider").bounding_box()
    page.mouse.move(box["x"] + 8, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + 120, box["y"] + 8, steps=12)
    page.mouse.up()
    dashboard.settle()
    until(lambda: point_count(dashboard) == int(dashboard.value("m")))
    assert point_count(dashboard) == int(dashboard.settings["m"]) > 90
    assert point_count(dashboard.after(page.go_back)) == 20


def test_the_model_follows_the_user_and_a_new_system_drops_the_old_grid(dashboard):
    navigation = dashboard.open(FIG_1).page.locator("nav")
    dashboard.choose("system", "Double well")
    assert dashboard.settings == {"system": "double_well", "seed": "425"}
    dashboard.type("q", "200")
    for title in ("Trajectories", "Source terms", "Stability"):
        dashboard.after(navigation.get_by_text(title).click)
    assert dashboard.settings == {"system": "double_well", "seed": "425"}


def test_a_known_system_s_edits_are_not_carried_to_the_data(dashboard):
    navigation = dashboard.open("/equilibrium?edits=add:-7:2&ell=2").page.locator("nav")
    assert navigation.get_by_text("Your data").get_attribute("href") == "/data"
    assert "edits=" in navigation.get_by_text("Stability").get_attribute("href")


def test_a_bad_value_is_named_and_the_rest_is_kept(dashboard):
    dashboard.open("/equilibrium?m=lots&q=77&seed=5", "error")
    assert (
        "Training size (m) is “lots”, but it must be a whole number from 3 to 20000"
        in dashboard.panel().inner_text()
    )
    assert (dashboard.value("m"), dashboard.value("q")) == ("lots", "77")
    dashboard.press("Reset Training size")
    assert dashboard.settings == {"q": "77", "seed": "5"}
    dashboard.type("q", "4001", "error")
    assert point_count(dashboard) == 20


def test_an_unknown_address_leads_home(dashboard):
    dashboard.page.goto(dashboard.url + "/nowhere")
    dashboard.page.get_by_text("Start from the home page").click()
    assert dashboard.page.locator(".card").first.inner_text().startswith("Fig. 1")


def test_a_copied_link_gives_the_same_numbers_on_a_new_server(dashboard, new_tab, tmp_path):
    dashboard.context.grant_permissions(["clipboard-read"])
    tab = dashboard.open("/equilibrium").type("m", "33")
    tab.page.get_by_role("button", name="Copy link").click()
    link = tab.page.evaluate("navigator.clipboard.readText()")
    with Server(tmp_path) as fresh:
        other = new_tab(fresh.url).open(link.removeprefix(tab.url))
        assert other.traces() == tab.traces()
        assert other.verdict == tab.verdict


@pytest.mark.parametrize("tap", ["click", "without moving the focus"])
def test_a_click_straight_after_typing_acts_on_what_was_typed(dashboard, tap):
    dashboard.context.grant_permissions(["clipboard-read"])
    tab = dashboard.open("/equilibrium")

    def type_and_tap(text, target):
        tab.control("m").locator("input[type=text]").fill(text)
        target.click() if tap == "click" else target.dispatch_event("click")

    type_and_tap("33", tab.page.get_by_role("button", name="Copy link"))
    assert tab.page.evaluate("navigator.clipboard.readText()").endswith("/equilibrium?m=33")
    type_and_tap("34", tab.page.locator("nav").get_by_text("Stability"))
    assert tab.wait().page.url.endswith("/stability?m=34")


def test_an_endless_drag_stays_within_safari_s_limit_and_survives_a_refusal(new_tab, site):
    page = new_tab(site).open("/equilibrium").page
    page.clock.install()
    page.evaluate("""() => {
        const replace = history.replaceState.bind(history);
        Object.assign(window, {writes: [], steps: 0});
        gpssm.refresh = () => {};
        history.replaceState = (...written) => {
            if (writes.push(performance.now()) < 3) throw new DOMException("", "SecurityError");
            replace(...written);
        };
        const step = () => gpssm.edit({seed: ++steps}, {gesture: true});
        for (let time = 0; time < 10_000; time += 16) setTimeout(step, time);
    }""")
    page.clock.run_for(11_000)
    assert 10 < len(page.evaluate("writes")) < 75
    assert page.evaluate("location.search") == "?seed=625"


def test_a_lesson_moves_by_next_and_back_with_its_step_in_the_url(dashboard):
    dashboard.page.goto(dashboard.url)
    dashboard.after(dashboard.page.locator(".lessons a").first.click)
    dashboard.press("Next")
    assert dashboard.settings["step"] == "2"
    dashboard.panel("lesson").get_by_text("2 of").wait_for()
    assert dashboard.panel("lesson").locator("math").is_visible()
    assert dashboard.press("Back").settings["step"] == "1"
    dashboard.panel("lesson").get_by_text("1 of").wait_for()
    assert dashboard.press("Leave").panel("lesson").is_hidden()


def test_a_slider_s_next_notch_is_fetched_once_and_drawn_only_when_reached(new_tab, site):
    dashboard, asked = new_tab(site), []
    page = dashboard.open("/equilibrium").settle().page
    page.on("request", lambda request: asked.append(request.post_data_json or {}))
    slider = dashboard.control("m").get_by_role("slider")
    for m in (21, 22, 23):
        assert point_count(dashboard.after(lambda: slider.press("ArrowRight")).settle()) == m
    queries = [request["query"] for request in asked if request.get("panel") == "density"]
    # A busy machine gets no look ahead.
    assert queries in (["m=21", "m=22", "m=23"], ["m=21", "m=22", "m=23", "m=24"])


def test_a_short_lesson_link_on_the_home_page_leads_to_its_step(dashboard):
    assert dashboard.open("/?lesson=source&step=2").settings["preset"] == "rc"
    dashboard.page.goto(dashboard.url + "/?lesson=source&step=9")
    assert "from 1 to 3" in dashboard.page.locator(".note.error").inner_text()
