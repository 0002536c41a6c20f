def test_the_bounds_the_drift_and_the_verdict(dashboard):
    dashboard.open("/stability").settle()
    assert "Bounded in mean square" in dashboard.verdict
    assert "outside the training data" in dashboard.panel().inner_text()
    assert {"Theorem 1", "RKHS bound", "Sharp bound", "Equilibrium"} <= set(dashboard.traces())
    assert "Drift ≥ 0" in dashboard.traces(index=1)
    assert "This model" in dashboard.traces("growth")
    dashboard.choose("kernel", "Polynomial")
    assert "Not bounded" in dashboard.verdict
    assert "Sharp bound" not in dashboard.traces()


def test_setting_limits_and_clicking_a_start(dashboard):
    dashboard.open("/stability?horizon=20").type("lower", "-3.4").settle()
    limits = dashboard.panel("limits")
    assert "x from −3.4 to ∞" in limits.inner_text()
    before = limits.locator(".verdict").inner_text()
    assert "within 20 steps" in before

    dashboard.after(lambda: dashboard.page.mouse.click(*dashboard.pixel(-3, -10, index=1))).settle()
    assert abs(float(dashboard.settings["x0"]) + 3) < 0.1
    assert limits.locator(".verdict").inner_text() != before

    dashboard.type("upper", "-5").settle()
    assert "The box is empty" in limits.inner_text()
    assert "The box is empty" in dashboard.panel().inner_text()
