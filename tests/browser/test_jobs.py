"""Progress, cancel and faults, as the user sees them."""

import pytest
from playwright.sync_api import expect

from gpssm_ui.server.jobs.manager import POLL_MS_PER_CLIENT
from tests.browser.dashboard import WAIT_MS
from tests.browser.test_menu import save
from tests.jobs.rig import link, module_rig, until

__all__ = ["module_rig"]


@pytest.fixture(scope="module")
def server(rig):
    return rig.server()


def hold(dashboard, name):
    dashboard.page.evaluate("name => gpssm.edit({name})", name)
    expect(dashboard.panel()).to_contain_text("Holding…", timeout=WAIT_MS)


def click(dashboard, label):
    dashboard.panel().get_by_role("button", name=label).click()


def test_progress_cancel_and_retry(rig, dashboard):
    dashboard.open(link("cheap"))
    hold(dashboard, "slow")
    assert dashboard.panel().locator("progress").get_attribute("value") == "0.5"
    assert dashboard.verdict == "Result cheap"
    click(dashboard, "Cancel")
    assert "Cancelled" in dashboard.wait("error").panel().inner_text()
    until(lambda: rig.processes("slow", "stopped"))
    click(dashboard, "Retry")
    until(lambda: len(rig.processes("slow", "started")) == 2)
    rig.open("slow")
    assert dashboard.wait().verdict == "Result slow"


def test_an_export_after_cancel_leaves_the_cancelled_panel_alone(rig, dashboard):
    later = dashboard.open(link("cheap", later="unwanted")).panel("later")
    expect(later).to_contain_text("Holding…", timeout=WAIT_MS)
    later.get_by_role("button", name="Cancel").click()
    until(lambda: rig.processes("unwanted", "stopped"))
    report = save(dashboard, "Report", rig.folder).read_text(encoding="utf-8")
    assert "Result cheap" in report and "This was not finished" in report
    assert "without the unfinished panels" in dashboard.page.locator("#toast").inner_text()
    assert len(rig.processes("unwanted", "started")) == 1


@pytest.mark.parametrize("need", ["scroll", "keyboard", "export"])
def test_a_panel_below_the_fold_waits_until_it_is_needed(rig, dashboard, need):
    rig.open(name := f"below-{need}")
    page = dashboard.open(link("cheap")).page
    dashboard.panel().evaluate("main => main.style.height = '300vh'")
    page.evaluate("later => gpssm.edit({later})", name)
    page.wait_for_selector("[data-panel=later][data-status=busy].slow")
    assert rig.processes(name, "started") == []
    if need == "scroll":
        dashboard.panel("later").scroll_into_view_if_needed()
    elif need == "keyboard":
        page.keyboard.press("Tab")
    else:
        assert f"Result {name}" in save(dashboard, "Report", rig.folder).read_text("utf-8")
    expect(dashboard.panel("later")).to_contain_text(f"Result {name}", timeout=WAIT_MS)


def test_a_tab_in_a_crowd_polls_more_slowly(rig, server, dashboard):
    crowd = [rig.start(server, "crowded") for _ in range(39)]
    page = dashboard.open(link("cheap")).page
    page.evaluate("""() => {
        const original = setTimeout;
        window.delays = [];
        window.setTimeout = (action, delay) => (delays.push(delay), original(action, delay));
    }""")
    page.evaluate("gpssm.edit({name: 'crowded'})")

    def slowed():
        assert not any(client.poll() for client in crowd)
        return 40 * max(POLL_MS_PER_CLIENT) in page.evaluate("delays")

    until(slowed)
    rig.open("crowded")
    assert dashboard.wait().verdict == "Result crowded"


def test_a_late_job_never_overwrites_a_newer_figure(rig, dashboard):
    page, held = dashboard.open(link("cheap")).page, []
    hold(dashboard, "late")
    page.route("**/*cacheKey=*", lambda route: held.append(route))
    until(lambda: page.wait_for_timeout(30) or held)
    rig.open("late")
    answer = until(lambda: "Result late" in (reply := held[0].fetch()).text() and reply)
    assert dashboard.type("name", "cheap2").verdict == "Result cheap2"
    held[0].fulfill(response=answer)
    page.wait_for_function("store.getState().layout && !store.getState().callbacks.watched.length")
    assert dashboard.wait().verdict == "Result cheap2"


def test_a_job_left_before_the_server_named_it_is_stopped(rig, dashboard):
    page, held = dashboard.open(link("cheap")).page, []

    def hold_submission(route):
        is_submission = route.request.post_data_json["output"] == "job-reply.data" and not held
        held.append(route) if is_submission else route.continue_()

    page.route("**/_dash-update-component*", hold_submission)
    page.evaluate("gpssm.edit({name: 'stray'})")
    until(lambda: page.wait_for_timeout(30) or held)
    dashboard.type("name", "cheap3")
    held[0].continue_()
    until(lambda: page.wait_for_timeout(30) or rig.processes("stray", "stopped"))
    assert dashboard.wait().verdict == "Result cheap3"


def test_a_killed_server_gets_a_message_and_retry_works_once_it_is_back(rig, server, new_tab):
    """Last, because it uses up the server."""
    working, leaving = (new_tab(server.url).open(link("cheap")) for _ in range(2))
    hold(working, "killed")
    server.kill()
    leaving.page.evaluate("address => gpssm.navigate(address)", link("cheap-next"))
    for tab in (working, leaving):
        assert "not answering" in tab.wait("error").panel().inner_text()
    rig.open("killed")
    rig.server(port=server.port)
    for tab, name in ((working, "killed"), (leaving, "cheap-next")):
        click(tab, "Retry")
        expect(tab.panel().locator(".verdict")).to_have_text(f"Result {name}", timeout=WAIT_MS)
        # Dash does not catch the failure of a poll whose reply the kill cut short.
        tab.errors[:] = [error for error in tab.errors if error != "Failed to fetch"]
