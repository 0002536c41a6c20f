"""Results as frames, as a notebook's cards, as plain figures and as pickles."""

import json
import os
import pickle
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure

from gpssm_core import GPSSM, SYSTEMS, InputError, learn, load_transitions, solve_equilibrium
from gpssm_core.data.examples import EXAMPLES
from gpssm_ui import plot
from tests.results import LABEL, MAKERS, dated, made, quickly, wander
from tests.servers import ROOT
from tests.ui.views import content

UNDRAWN = {"linearisation", "regulator"}
UNNAMED = ("GPSSM", "known", "coarse", "one step", "long runs", "convergence", "source")


@pytest.mark.parametrize("kind", MAKERS)
def test_a_result_shows_itself_and_survives_pickling(kind):
    result = made(kind)
    copy = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copy.to_frame(), result.to_frame())
    assert len(result.to_frame()) or kind == "no equilibrium"
    html = result._repr_html_()
    assert copy._repr_html_() == html
    assert "<b>" not in html and "$level$" not in html
    answer = str(result.findings[0]) if kind == "hold-out" else getattr(result, "summary", "")
    assert answer[1:] in unescape(re.sub("<.*?>", "", html))


@pytest.mark.parametrize("kind", [kind for kind in MAKERS if kind not in UNDRAWN])
def test_a_figure_is_plain_and_keeps_a_name_as_text(kind):
    figure = plot(pickle.loads(pickle.dumps(made(kind))))
    assert type(figure) is Figure and figure.data
    text = json.dumps(json.loads(figure.to_json()))
    assert not any(part in text for part in ("var(--", "<b>", "$", "%{x}"))
    named = [trace.name for trace in figure.data if trace.showlegend]
    assert len(named) == len(set(named))
    if not kind.startswith((*UNNAMED, "exit", "hit", "credible exit", "gain")):
        assert "&lt;b&gt;&#36;level" in text


@pytest.mark.parametrize("kind", ["learned", "lagged", "sensor", "seasonal", "plant"])
def test_an_unpickled_model_forecasts_the_same(kind):
    model, inputs = made(kind), {"inputs": 0.2} if kind == "plant" else {}
    ours, theirs = (
        one.forecast(3, samples=50, **inputs) for one in (model, pickle.loads(pickle.dumps(model)))
    )
    pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame())


def test_an_unpickled_loop_settles_in_the_same_place():
    copy = pickle.loads(pickle.dumps(made("loop")))
    assert solve_equilibrium(copy).sd == pytest.approx(made("loop equilibrium").sd)


def test_an_equilibrium_s_frame_is_its_distribution():
    frame = made("known equilibrium").to_frame()
    normal = np.exp(-(frame["value"] ** 2) / 2) / np.sqrt(2 * np.pi)
    assert frame["density"].tolist() == pytest.approx(normal.tolist(), abs=1e-5)
    below = np.interp(1.96, frame["value"], frame["cumulative"])
    assert below == pytest.approx(0.975, abs=1e-3)
    assert set(made("lagged equilibrium").to_frame().index) == {LABEL}


def test_a_cycle_s_frame_has_the_log_s_months():
    median = made("seasonal equilibrium").to_frame()[f"{LABEL}, median"]
    assert median.index.equals(pd.date_range("2032-12-01", "2033-12-01", freq="MS"))
    truth = 10 + 3 * np.cos(2 * np.pi * (median.index.month - 1) / 12)
    assert median.tolist() == pytest.approx(truth.tolist(), abs=0.4)


@pytest.mark.parametrize("freq", ["100ms", "15min", "D", "B", "W", "MS", "ME", "QS", "YS", "YE"])
def test_a_forecast_carries_on_the_calendar(freq):
    whole = dated(wander(70), freq, "1950-01-01")
    frame = quickly(whole[:60], season=False, sensor_noise=False).forecast(10).to_frame()
    assert frame.index.name == "when" and frame.index.tolist() == whole.index[59:].tolist()
    assert frame[f"{LABEL}, centre"].iloc[0] == pytest.approx(whole[LABEL].iloc[59])


@pytest.mark.parametrize(("freq", "start"), [("h", "2024-03-28 10:00"), ("D", "2024-01-26")])
def test_a_frame_s_zone_is_kept_as_the_clocks_change(freq, start):
    whole = dated(wander(70), freq, pd.Timestamp(start, tz="Europe/Paris"))
    model = quickly(whole[:60], season=False, sensor_noise=False)
    for tube in (model.forecast(10), model.forecast(10, whole[:60])):
        assert [*map(str, tube.to_frame().index)] == [*map(str, whole.index[59:])]
    assert str(model.smoothed.to_frame().index[0]) == str(whole.index[0])
    assert str(whole.index[59].date()) in plot(tube).layout.xaxis.title.text
    drawn = pd.to_datetime(plot(model).data[0].x, unit="ms")
    assert drawn.tolist() == whole.index[:60].tz_localize(None).tolist()


def test_a_market_s_holidays_do_not_stop_a_forecast():
    days = pd.bdate_range("2024-01-01", periods=72).delete([20, 55])
    model = quickly(pd.Series(wander(60), days[:60]), season=False, sensor_noise=False)
    assert model.forecast(10).to_frame().index.tolist() == days[59:].tolist()


def test_a_forecast_takes_its_dates_from_its_history():
    model, history = made("learned"), dated(5 + wander(30), start="2030-05-01")
    for given in (history, history[-1:], history[LABEL], history.to_csv().encode()):
        assert model.forecast(2, given).to_frame().index[-1] == pd.Timestamp("2030-06-01")
    assert model.forecast(2, [5.0]).to_frame().index.tolist() == [0, 1, 2]
    nile = learn(EXAMPLES["nile"].content)
    assert nile.forecast(2).to_frame().index.tolist() == [1970, 1971, 1972]


def test_a_log_of_counts_has_a_bar_for_each_count():
    bars = next(t for t in plot(made("counts equilibrium")).data if t.name == "The log")
    assert np.diff(np.unique(bars.x)) == pytest.approx(1)


def test_a_frame_s_band_can_be_chosen():
    tube = made("learned forecast")
    assert tube.to_frame(probability=0.5)[f"{LABEL}, upper"].tolist() == pytest.approx(
        tube.quantile(0.75)[:, 0]
    )


def test_the_figure_and_the_frame_are_the_page_s():
    system, link = SYSTEMS["cubic"], "/equilibrium?seed=0"
    found = solve_equilibrium(GPSSM.fit(*system.training_set(20, 0), standardize=False))
    page = content(link)
    shown = [trace for trace in page.figures[0]["data"] if trace["name"] != "True map"]
    for ours, theirs in zip(plot(found).data, shown, strict=True):
        assert ours.name == theirs["name"]
        assert ours.x == pytest.approx(theirs["x"]) and ours.y == pytest.approx(theirs["y"])
    for name, values in page.numbers["equilibrium of x"].items():
        assert found.to_frame()[name].tolist() == pytest.approx(values)


def test_a_check_s_figure_is_its_samples_under_the_density():
    bars, curve = plot(made("long runs")).data
    assert np.trapezoid(bars.y, bars.x) == pytest.approx(1, abs=0.02)
    assert curve.y == pytest.approx(made("GPSSM equilibrium").marginal(0)[1])
    names = [trace.name for trace in plot(made("one step")).data]
    assert names == ["Input samples", "Output samples", "Equilibrium"]
    assert made("long runs").to_frame().columns.tolist() == list(made("GPSSM").names)


def test_a_loop_s_figure_is_its_map_under_the_rule():
    mean = next(trace for trace in plot(made("loop")).data if trace.name == "GP mean")
    assert np.polyfit(mean.x, mean.y, 1)[0] == pytest.approx(0.8 - 0.3, abs=0.03)


def test_a_figure_takes_its_options_and_names_a_wrong_one():
    found = made("lagged equilibrium")
    assert plot(found, state=LABEL, limit=2).layout.shapes[0].x0 == 2
    assert plot(found, plane=(1, 0), limit=2).layout.shapes[0].y0 == 2
    backgrounds = [plot(found, dark=dark).layout.paper_bgcolor for dark in (False, True)]
    assert backgrounds == ["rgba(255,255,255,1)", "rgba(25,29,37,1)"]
    for result, options, message in [
        (found, {"state": "depth"}, "state is 'depth'"),
        (found, {"colour": "red"}, "colour is not an option"),
        (found, {"limit": [1, 2]}, "limit has 2 values"),
        *((found, {"plane": plane}, "plane is") for plane in (1, [0], (0, 0))),
        (made("plant").under("log"), {}, "depends on the time"),
        (3.5, {}, "no figure"),
    ]:
        with pytest.raises(InputError, match=message):
            plot(result, **options)


def test_the_package_is_light_and_a_figure_leaves_nothing_behind(tmp_path):
    code = """
import sys, threading, gpssm_ui
assert {"numpy", "plotly", "dash"}.isdisjoint(sys.modules)
from gpssm_core import *
gpssm_ui.plot(solve_equilibrium(GPSSM.fit(*SYSTEMS["cubic"].training_set(20, 0))))
assert threading.active_count() == 1
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "GPSSM_HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert not list(tmp_path.iterdir())


def test_a_cycle_s_frame_keeps_a_zone_east_of_greenwich():
    log = made("seasonal").data.to_frame().tz_localize("Asia/Tokyo")
    frame = solve_equilibrium(quickly(log, season="year")).to_frame()
    assert frame.index.tolist() == log.index[-13:].tolist()


def test_a_log_of_several_runs_numbers_them():
    log = pd.DataFrame({"run": np.repeat(["a", "b"], 30), "x": np.sin(np.arange(60.0))})
    assert load_transitions(log).to_frame()["stretch"].tolist() == [1] * 30 + [2] * 30
