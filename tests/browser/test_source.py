import pytest


def cell(dashboard, column, row):
    return dashboard.page.get_by_label(f"{column}, row {row}", exact=True)


def rows(dashboard):
    return [row.split(",") for row in dashboard.settings["obs"].split(";")]


def test_conditions_are_clicked_edited_and_removed(dashboard):
    page = dashboard.open("/source").page
    assert "mostly the prior" in dashboard.verdict

    dashboard.after(lambda: page.mouse.click(*dashboard.pixel(2.5, -1)))
    assert [float(text) for text in rows(dashboard)[1]] == pytest.approx([2.5, 0, -1], abs=0.1)
    x, y = dashboard.pixel(0.3, 0)
    height = dashboard.plot().evaluate("plot => plot._fullLayout._size.h")
    dashboard.after(lambda: page.mouse.click(x, y + 0.27 * height))
    assert rows(dashboard)[2][1] == "1"
    assert "3 conditions" in dashboard.verdict

    cell(dashboard, "at u", 2).fill("1")
    dashboard.after(lambda: page.keyboard.press("Enter"), state="error")
    assert "Conditions 1 and 2 contradict" in dashboard.panel().inner_text()
    cell(dashboard, "sd", 2).fill("0,5")
    dashboard.after(lambda: page.keyboard.press("Tab"))
    assert rows(dashboard)[1][3] == "0.5"

    dashboard.press("Remove row 1")
    assert "2 conditions" in dashboard.verdict
    page.go_back()
    cell(dashboard, "value", 3).wait_for()
    assert cell(dashboard, "value", 1).input_value() == "2"
    dashboard.wait().press("Add a row")
    page.wait_for_function("document.activeElement.ariaLabel === 'at u, row 4'")
    assert rows(dashboard)[3] == rows(dashboard)[2]


def test_a_preset_a_candidate_and_pasted_readings(dashboard):
    page = dashboard.open("/source?ell=2&obs=1,0,1").page
    dashboard.choose("preset", "RC circuit")
    assert dashboard.settings == {"preset": "rc"}
    dashboard.type("candidate", "2u", state="error")
    assert 'write "2*u"' in dashboard.panel().inner_text()
    dashboard.type("candidate", "2*sin(u)").settle()
    assert {"Bayes source Q*", "True source", "Your candidate"} <= set(dashboard.traces())
    assert "Your regret" in dashboard.panel("risks").inner_text()
    dashboard.press("Take that reading")
    assert "22 conditions" in dashboard.verdict

    paste = """(box, text) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text", text);
        box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
    }"""
    columns = "time\tvolts\r\n1\t0,5\r\n2\t0,75\r\n"
    dashboard.after(lambda: cell(dashboard, "at u", 1).evaluate(paste, columns))
    assert dashboard.settings["obs"] == "1,0,0.5;2,0,0.75"
    assert "True source" not in dashboard.traces()
    dashboard.after(lambda: cell(dashboard, "sd", 1).evaluate(paste, "0,1\n0,2"))
    assert dashboard.settings["obs"] == "1,0,0.5,0.1;2,0,0.75,0.2"
    page.reload()
    assert "2 conditions" in dashboard.wait().verdict
    assert cell(dashboard, "value", 2).input_value() == "0.75"
