"""No edit loses work without a way back, or leaves the page showing another view's values."""

from gpssm_ui.lessons.catalogue import LESSONS


def box(dashboard, key):
    return dashboard.control(key).locator("input[type=text]")


def test_placed_points_outlast_a_new_size_and_the_other_edits_come_back_with_undo(dashboard):
    link = {"seed": "425", "edits": "add:-7:2;drop:0"}
    verdict = dashboard.open("/equilibrium?seed=425&edits=add:-7:2;drop:0").verdict
    dashboard.type("m", "21")
    assert "Cleared: Edited points" in dashboard.page.locator("#toast").inner_text()
    assert dashboard.settings["edits"] == "add:-7:2"
    assert (dashboard.press("Undo").settings, dashboard.verdict) == (link, verdict)
    assert dashboard.type("m", "21").type("m", "22").settings["edits"] == "add:-7:2"
    assert "edits" not in dashboard.choose("system", "Typed equation").settings


def test_edits_that_leave_too_few_points_can_be_reset(dashboard):
    dashboard.open("/equilibrium?m=3&edits=drop:0;drop:0", "error")
    assert dashboard.press("Reset Edited points").settings == {"m": "3"}


def test_pasted_lines_are_formulas_of_their_own_and_outgrow_the_start(dashboard):
    dashboard.context.grant_permissions(["clipboard-write"])
    page = dashboard.open("/trajectories?f=0.5*x&x0=1&m=30").page
    page.evaluate("navigator.clipboard.writeText('0.5*x\\r\\n-0.3*y\\n')")
    for key in ("ControlOrMeta+a", "ControlOrMeta+v"):
        box(dashboard, "f").press(key)
    dashboard.after(lambda: box(dashboard, "f").press("Enter"))
    assert dashboard.settings == {"f": "0.5*x; -0.3*y", "m": "30"}
    assert dashboard.press("Undo").settings == {"f": "0.5*x", "m": "30", "x0": "1"}


def test_a_model_with_no_grid_shows_no_earlier_automatic_grid(dashboard):
    dashboard.open("/equilibrium?f=0.5*x;0.5*y&m=30&kernel=linear")
    assert box(dashboard, "q").get_attribute("placeholder").startswith("auto: ")
    dashboard.type("f", "2*x; y/2")
    assert [box(dashboard, key).get_attribute("placeholder") for key in "abq"] == ["auto"] * 3


def test_an_emptied_limit_and_an_unticked_method_stay_away(dashboard):
    assert "below" not in dashboard.open("/equilibrium").type("limit", "").verdict
    dashboard.open("/trajectories")
    dashboard.after(dashboard.control("method").get_by_text("Moment matching").click, "error")
    assert "No method is ticked" in dashboard.panel().inner_text()


def test_a_lesson_outlasts_a_bad_value_and_keeps_no_zoom_for_the_next_step(dashboard):
    dashboard.open(LESSONS["equilibrium"].link(1).replace("m=20", "m=x"), "error").settle()
    mouse = dashboard.press("Restore the step").settle().page.mouse
    extent = "plot => plot._fullLayout.xaxis.range"
    whole = dashboard.plot().evaluate(extent)
    mouse.move(*dashboard.pixel(-4, 4)), mouse.down()
    mouse.move(*dashboard.pixel(2, -4), steps=3), mouse.up()
    assert dashboard.plot().evaluate(extent) != whole
    assert dashboard.press("Next").settle().plot().evaluate(extent) == whole


def test_a_projector_shows_a_lesson_and_its_whole_figure(dashboard):
    dashboard.page.set_viewport_size({"width": 1280, "height": 720})
    dashboard.page.goto(f"{dashboard.url}/health")
    dashboard.page.evaluate("sessionStorage.setItem('largeType', true)")
    dashboard.open(LESSONS["grids"].link(3)).settle()
    dashboard.page.wait_for_function(
        "document.querySelector('.main .figures').getBoundingClientRect().bottom <= 720"
    )


def test_a_step_about_a_lower_panel_has_it_under_its_words(dashboard):
    dashboard.open(LESSONS["kernels"].link(2)).settle()
    figures = dashboard.panel("bounds").locator(".figures").bounding_box()
    assert dashboard.panel("lesson").bounding_box()["y"] < figures["y"] < 500
    dashboard.type("f", "2*", "error")
    assert dashboard.panel().locator(".note.error").bounding_box()["y"] < 400
    dashboard.press("Next")
    assert dashboard.panel().bounding_box()["y"] < 300


def test_the_question_about_limits_opens_on_its_answer(dashboard):
    dashboard.open("/data?data=nile").press("Will it stay within my limits?").settle()
    assert dashboard.settings["data"] == "nile"
    assert 0 <= dashboard.panel("limits").bounding_box()["y"] < 200


def test_a_sweep_comes_into_sight_when_its_button_is_pressed(dashboard):
    dashboard.open("/equilibrium").settle().press("Signal sd").settle()
    assert 0 <= dashboard.panel("sweep").bounding_box()["y"] < 200


def test_a_card_opens_on_its_panel_and_a_phone_on_upload(dashboard):
    dashboard.page.goto(dashboard.url)
    dashboard.after(dashboard.page.get_by_text("Tipping between wells").click)
    assert 0 <= dashboard.panel("sweep").bounding_box()["y"] < 200
    dashboard.page.set_viewport_size({"width": 390, "height": 700})
    assert dashboard.open("/data").page.get_by_text("Upload a file").bounding_box()["y"] < 300
