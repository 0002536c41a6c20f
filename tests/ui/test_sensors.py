"""The pages, where a noisy sensor hides the state."""

import numpy as np
import pandas as pd
import pytest

from gpssm_ui.model.datasets import add_dataset
from tests.core.test_sensed_drivers import DAYS, TURN, plant_log
from tests.core.test_sensors import read as through_sensor
from tests.core.test_sensors import states
from tests.ui.views import app, content, read

RUN = "f=0.95*x&sd=0.3&design=run&m=2000&sensor=0.5"


@pytest.fixture
def upload():
    app()
    log = through_sensor(states(0, 1500))
    log[1400], log[1450:1455] = 11, np.nan
    file = pd.DataFrame({"time": np.arange(1500), "y": log}).to_csv(index=False).encode()
    return f"data={add_dataset(file, 'log.csv').id}"


def facts(shown):
    return {fact.label: fact.value for fact in shown.facts}


def test_the_equilibrium_says_which_it_reports_and_draws_both(upload):
    state, readings = (content(f"/equilibrium?{upload}&readings={k}") for k in (0, 1))
    assert "true state" in state.status.text and "of the readings" in readings.status.text
    assert facts(state)["Sd"] == pytest.approx(states(0, 1500).std(), rel=0.06)
    assert facts(readings)["Sd"] == pytest.approx(np.hypot(facts(state)["Sd"], 0.5), rel=0.03)
    assert {"equilibrium of y", "readings of y"} <= set(state.numbers)
    assert content(f"/equilibrium?{upload}&sensor_sd=0&lags=1").status is None


def test_the_true_state_is_exported_for_every_row(upload):
    columns = content(f"/data?{upload}", "state").numbers["true state"]
    truth = states(0, 1500)
    assert np.isnan(columns["y, reading"]).sum() == 5
    assert 0.93 < np.mean((columns["y, lower"] < truth) & (truth < columns["y, upper"])) < 0.98
    assert content("/data?data=pump", "state") is None


def test_a_tube_starts_uncertain_and_the_readings_spread_wider(upload):
    columns = content(f"/trajectories?{upload}&steps=3").numbers["tubes"]
    state, readings = (
        columns[f"y, {kind}, upper"] - columns[f"y, {kind}, lower"]
        for kind in ("Function draws", "readings")
    )
    assert state[0] > 1
    np.testing.assert_allclose(readings[1:], np.hypot(state[1:], 4 * 0.5), rtol=0.1)


@pytest.mark.parametrize(
    "link", [f"/equilibrium?{RUN}&readings=1", f"/trajectories?{RUN}", f"/stability?{RUN}"]
)
def test_every_panel_and_the_script_of_a_logged_run(link):
    page, view, _ = read(link)
    shown = [panel.compute(view) for panel in page.panels if panel.when(view)]
    exec(page.script(view), names := {})
    assert names["model"].sensor_sd[0] == pytest.approx(0.5, rel=0.1)
    on_page = {label: value for one in shown[::-1] if one for label, value in facts(one).items()}
    assert names["results"] == pytest.approx({label: on_page[label] for label in names["results"]})


@pytest.mark.parametrize("kind", ["season", "inputs"])
def test_the_pages_of_a_noisy_log_with_a_season_or_inputs(kind):
    app()
    y = through_sensor(states(0, 1100)) + 2 * np.sin(TURN[:1100])
    log = plant_log(0.9, 0.5, rows=600) if kind == "inputs" else pd.DataFrame({"y": y}, DAYS[:1100])
    file = log.to_csv(index_label="time").encode()
    link = f"data={add_dataset(file, 'log.csv').id}" + "&inputs=u" * (kind == "inputs")
    assert "The true y is usually known" in content(f"/data?{link}", "state").verdict
    state, readings = (facts(content(f"/equilibrium?{link}&readings={k}")) for k in (0, 1))
    assert readings["Sd"] == pytest.approx(np.hypot(state["Sd"], 0.5), rel=0.05)
    for path in ("/trajectories", "/stability"):
        page, view, _ = read(f"{path}?{link}")
        shown = [panel.compute(view) for panel in page.panels if panel.when(view)]
        assert any(shown)


def test_the_equilibrium_tells_of_the_sensor_once(upload):
    shown = content(f"/equilibrium?{upload}")
    assert sum("true state" in note.text for note in (shown.status, *shown.notes)) == 1
