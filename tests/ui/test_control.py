"""Plants and seasons on the pages, against the systems that made them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from gpssm_core import InputError
from gpssm_ui.model.datasets import add_dataset
from tests.ui.test_exports import assert_script_reproduces
from tests.ui.views import app, content, read

LEVEL = 2 * np.cos(2 * np.pi * np.arange(180) / 12)
TYPED = "f=1.15*x%2Bu&box=-1,1&sd=0.1&kernel=linear"


@cache
def uploaded(kind):
    app()
    rng, y = np.random.default_rng(0), np.zeros(180)
    u = np.repeat(rng.uniform(-1, 1, 60), 3)
    for k in range(1, 180):
        y[k] = 0.5 * y[k - 1] + u[k - 1] + 0.05 * rng.standard_normal()
    months = pd.date_range("2000-01-01", periods=180, freq="MS")
    flow = 10 + 3 * np.cos(2 * np.pi * (months.month - 3) / 12) + 0.5 * rng.standard_normal(180)
    table = {
        "plant": {"u": u, "Level (m)": y},
        "season": {"date": months, "flow": flow},
        "both": {"date": months, "u1": u, "u2": flow[::-1].to_numpy() % 1, "level": y + LEVEL},
    }[kind]
    file = pd.DataFrame(table).to_csv(index=False).encode()
    return f"data={add_dataset(file, 'log.csv').id}&kernel=linear"


def fact(link, label, panel=None):
    return {one.label: one.value for one in content(link, panel).facts}[label]


def test_an_input_is_proposed_and_can_be_a_state_or_unused():
    for query, states, inputs in (
        ("", ("Level (m)",), ("u",)),
        ("&inputs=none", ("Level (m)",), ()),
        ("&states=u,Level (m)", ("u", "Level (m)"), None),
    ):
        view = read(f"/data?{uploaded('plant')}{query}")[1]
        assert (view["states"], view.get("inputs")) == (states, inputs)
    assert "the error of ARX" in content(f"/data?{uploaded('plant')}", "holdout").verdict


def test_the_loop_key_sets_the_input():
    link = f"/equilibrium?{uploaded('plant')}"
    assert fact(f"{link}&loop=0.5", "Mean") == pytest.approx(1, abs=0.03)
    assert fact(f"{link}&loop=0.5-0.5*level", "Mean") == pytest.approx(0.5, abs=0.02)
    curve = content(f"{link}&sweep=setpoint", "sweep").numbers["static curve"]
    assert curve["Level (m)"] == pytest.approx(2 * curve["u"], abs=0.05)
    assert read(link)[1].params["loop"].carried
    with pytest.raises(InputError, match=r'"y" is unknown.*level'):
        content(f"{link}&loop=-y")


def test_the_offered_gain_steadies_a_typed_plant(tmp_path):
    link = f"/equilibrium?{TYPED}"
    assert not content(link).facts
    rule = content(link).status.actions[0].changes["loop"]
    assert 0.1 < fact(f"{link}&loop={rule.replace('+', '%2B')}", "Sd") < 0.15
    (margin,) = content(f"{link}&loop=-0.5*x&sweep=gain", "sweep").findings
    assert margin.values["between"] == pytest.approx((0.15 / 0.5, 2.15 / 0.5), abs=0.1)
    assert_script_reproduces(f"{link}&loop=-0.5*x", tmp_path)


def test_a_season_is_shown_at_a_date_and_forecast_from_one():
    query = uploaded("season")
    assert fact(f"/equilibrium?{query}&phase=March", "Mean") == pytest.approx(13, abs=0.2)
    assert "-09) to 13" in content(f"/equilibrium?{query}", "cycle").verdict
    ahead = f"/trajectories?{query}&date=2020-03&steps=6"
    assert fact(ahead, "Final flow") == pytest.approx(7, abs=0.2)
    assert float(content(ahead).chosen["x0"]) == pytest.approx(13, abs=0.2)


def test_a_season_with_no_dates_outlasts_the_pages_own_offers(tmp_path, monkeypatch):
    app()
    sales = np.resize([20, 21, 21, 20, 19, 8, 6], 210) + np.random.default_rng(0).normal(0, 1, 210)
    file = pd.DataFrame({"sales": sales}).to_csv(index=False).encode()
    query = f"data={add_dataset(file, 'log.csv').id}"
    found = content(f"/data?{query}", "choices")
    offers = {one.label: one.changes for note in found.notes for one in note.actions}
    assert found.verdict.startswith("A 7-row cycle")
    assert offers["Use 2 lags"] == {"season": "7", "lags": "2"}
    kept = content(f"/data?{query}&season=7&lags=2", "choices").verdict
    assert "7-row cycle" in kept and "2 lags" in kept
    assert fact(f"/equilibrium?{query}&phase=6", "Mean") == pytest.approx(8, abs=0.5)
    assert fact(f"/trajectories?{query}&steps=6", "Final sales") == pytest.approx(8, abs=1.5)
    limits = content(f"/stability?{query}&horizon=5", "limits").chosen
    assert float(limits["lower"]) < 6 and float(limits["upper"]) > 21
    (tmp_path / "log.csv").write_bytes(file)
    monkeypatch.chdir(tmp_path)
    assert_script_reproduces(f"/trajectories?{query}&season=7&steps=6", tmp_path)


def test_a_plant_with_a_season_starts_at_a_date():
    link = f"/trajectories?{uploaded('both')}&loop=0;0.5&date=2020-01&x0=2&steps=6"
    assert fact(link, "Final level") == pytest.approx(-2, abs=0.1)
    offers = content(f"/equilibrium?{uploaded('both')}", "linear").actions
    assert [one.changes["loop"].endswith("; log") for one in offers] == [False, True, False]


@pytest.mark.parametrize("path", ["/data", "/equilibrium", "/trajectories", "/stability"])
@pytest.mark.parametrize(
    ("kind", "more"),
    [("plant", "&loop=-0.2*level[1]"), ("season", ""), ("both", "&loop=-0.2*level;log")],
)
def test_every_panel_has_an_answer(path, kind, more):
    page, view, problems = read(f"{path}?{uploaded(kind)}{more}&horizon=5")
    shown = [p.compute(view) for p in page.panels if p.when(view) and p.key != "doubt"]
    assert problems == () and shown[0].figures
    assert all(one.verdict for one in shown if one)


def test_the_safe_map_keeps_to_the_limits_or_says_that_it_cannot():
    assert content("/stability?lower=-3.4").numbers["safe map"]["x"].min() > -3.4
    assert content("/stability?lower=2&upper=1").notes[0].tone == "warning"


def test_the_safe_map_of_van_der_pol_holds_the_area_of_its_cycle():
    # The cycle at ε = -0.8 encloses 13.31, of a training box of 36.
    assert fact("/stability?system=vdp", "Safe starts") == pytest.approx(13.31 / 36, abs=0.025)
