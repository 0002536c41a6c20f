import numpy as np
import pandas as pd
import pytest

from gpssm_core.checks import InputError
from gpssm_ui.framework.rendering import render
from gpssm_ui.framework.view import encode_query
from gpssm_ui.model import datasets
from gpssm_ui.model.data_keys import transitions
from gpssm_ui.model.datasets import add_dataset, read_dataset
from gpssm_ui.model.training_data import fitted_model
from gpssm_ui.server.cache.stages import forget_dataset
from gpssm_ui.server.uploads import upload_store
from gpssm_ui.views.data.routes import BYTES
from tests.cases import ar_series
from tests.core.test_instruments import FOLDER
from tests.core.test_reading import xlsx
from tests.ui.views import app, content, read

X = ar_series(count=40).round(4)
T = np.arange(40)
MARKUP = '<a href="/x">a, b</a>'


def csv(columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def link(file, **keys):
    return "/data?" + encode_query({"data": add_dataset(file, "log.csv").id, **keys})


def pairs(address):
    _, view, problems = read(address)
    assert problems == ()
    return transitions(view)


FILES = {
    "dates": (csv({"day": pd.date_range("2024-01-01", periods=40), "x": X}), {"lags": "2"}),
    "runs": (csv({"run": T // 20, "t": T % 20, "x": X}), {"only": "1"}),
    "pairs": (csv({"x": X, "x'": np.tanh(X)}), {}),
    "chosen pairs": (csv({"a": X, "b": np.sin(T)}), {"states": "a", "next": "b"}),
    "one scaled": (csv({"a": X, "b": np.exp(X[::-1])}), {"scale": "log", "scaled": "b"}),
    "odd names": (csv({MARKUP: X, "none": np.sin(T)}), {"thin": "2"}),
    "wide": (csv({f"c{j}": ar_series(j, 40) for j in range(40)}), {}),
    "overruled": (csv({"x": X}), {"header": "1", "missing": "0", "direction": "newest_first"}),
    "months": ((FOLDER / "09b_wide.dat").read_bytes(), {}),
    "sensors": ((FOLDER / "21_long_format.csv").read_bytes(), {}),
    "one sensor": ((FOLDER / "21_long_format.csv").read_bytes(), {"only": "press"}),
    "age": ((FOLDER / "03_age.csv").read_bytes(), {}),
    "spaced sheet": ((FOLDER / "23_sheet_with_space.xlsx").read_bytes(), {"sheet": "Run 2 "}),
    "short": (csv({"x": X[:5]}), {}),
    "sheets": (
        xlsx([["a"], [1], [3], [2], [5]], [["b"], *X[:, None].tolist()]),
        {"sheet": "Sheet"},
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_panel_draws_and_the_script_agrees(kind, tmp_path, monkeypatch):
    file, keys = FILES[kind]
    address = link(file, **keys)
    page, view, _ = read(address)
    for panel in (panel for panel in page.panels if panel.when(view)):
        shown = content(address, panel.key)
        assert (shown is None and panel.key == "state") or "<a href" not in str(render(shown))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_bytes(file)
    exec(page.script(view), scope := {})
    np.testing.assert_array_equal(scope["data"].Y, transitions(view).Y)
    assert scope["results"] == pytest.approx({f.label: f.value for f in content(address).facts})


def found(link):
    return {note.text.split(".")[0]: note.actions for note in content(link, "choices").notes}


def test_what_was_found_is_said_and_can_be_overruled():
    link = "/data?data=gusts"
    assert content(link, "choices").verdict.startswith("Linear scale, 1 lag, a straight map, heavy")
    assert content(link, "choices").chosen["lags"] == "1"
    for line, actions in found(link).items():
        for action in actions:
            overruled = found(f"{link}&{encode_query(action.changes)}")
            assert line not in overruled
            assert [dict.fromkeys(action.changes)] == [
                undo.changes
                for each in overruled.values()
                for undo in each
                if undo.label == "Choose for me"
            ]


def test_a_link_keeps_the_choices_that_it_names():
    model = fitted_model(read("/data?lags=3&scale=linear&kernel=matern32")[1])
    assert {"lags": 3, "scale": "linear", "kernel": "matern32"}.items() <= model.settings.items()
    assert fitted_model(read("/data")[1]).settings["scale"] == "sqrt"


def test_examples_open():
    assert content("/data").verdict == "308 pairs of Sunspots, 1 year apart. Nothing was left out."
    assert pairs("/data?lags=1&scale=linear").X[0].tolist() == [5]
    assert "Cobb" in content("/data?data=nile").caption


def test_names_with_commas_survive_a_link():
    file = csv({"a, b": X, "a; b": -X, "none": X**2})
    assert pairs(link(file, states="none_,a; b_")).names == ("none", "a; b")
    assert pairs(link(file, states="a; b")).names == ("a, b",)


def test_a_wrong_column_is_refused_with_the_choices():
    *_, (problem,) = read(link(csv({"t": T, "x": X}), states="y"))
    assert problem.key == "states"
    assert "one or more of x" in problem.message


def test_a_doubt_brings_its_control_forward():
    file = b"day,x\n01/02/2024,1\n02/02/2024,5\n03/02/2024,2\n04/02/2024,4\n"
    _, view, _ = read(link(file))
    assert view.params["dates"].group == ""
    with pytest.raises(InputError, match="Set dates"):
        transitions(view)
    assert pairs(link(file, dates="day_first")).time_unit == "days"


def test_the_encoding_can_be_set():
    file = csv({"Давление": X}).decode().encode("cp1251")
    assert pairs(link(file, encoding="cp1251")).names == ("Давление",)


def test_the_reading_can_be_overruled():
    file = csv({"a": np.where(T == 7, -1, X)})
    keys = {"missing": "-1", "time_step": "5", "time_unit": "minutes", "direction": "newest_first"}
    assert content(link(file, **keys)).verdict == "37 pairs of a, 5 minutes apart."
    assert pairs(link(file, **keys)).X[0, 0] == X[-1]
    assert pairs(link(file, header="0")).names == ("column 1",)
    assert "Give numbers" in read(link(file, missing="few"))[2][0].message


def test_units_and_raw_lines_are_shown():
    address = link((FOLDER / "20_units_row.csv").read_bytes(), states="Temp")
    assert content(address).verdict.startswith("119 pairs of Temp (F), 2 seconds apart")
    assert content(address).figures[0]["layout"]["yaxis"]["title"]["text"] == "Temp (F)"
    lines = content(address, "lines")
    assert lines.verdict == "Names in line 1, units in line 2, data from line 3."
    assert lines.table.rows[1] == ["2", "units", "sec,F,%RH,lux"]


def test_a_table_that_is_not_understood_is_kept_and_shown():
    file = b"Pump,test\n" + csv({"a": range(40), "b": X}).split(b"\n", 1)[1].replace(b".", b",")
    shown = content(link(file))
    assert "set header to 0" in shown.notes[0].text
    assert shown.table.rows[0] == ["1", "skipped", "Pump,test"]
    assert read(link(file))[1].params["header"].group == ""
    assert len(pairs(link(file, header="0")).X) == 39


def test_counts_with_zeros_can_go_on_the_log_scale():
    counts = link(csv({"n": np.random.default_rng(0).poisson(2, 300)}), scale="log", lags="1")
    assert content(counts).verdict.startswith("299 pairs")
    assert "log scale" in content(counts, "choices").verdict.lower()


def test_a_file_is_parsed_once(monkeypatch):
    parses, survey = [], datasets.survey
    monkeypatch.setattr(datasets, "survey", lambda file: parses.append(file) or survey(file))
    address = link(csv({"t": T, "x": X, "y": -X}), lags="2")
    for panel in ("series", "lines", "file"):
        content(address, panel)
    assert len(parses) == 1


def test_no_states_and_no_next_states_can_be_said():
    file = csv({"x": X, "x'": np.tanh(X)})
    assert "No state is ticked" in content(link(file, states="none")).notes[0].text
    _, view, _ = read(link(file, next="none"))
    assert view.texts()["next"] == "none"
    np.testing.assert_array_equal(transitions(view).Y[:, 0], X[1:])


def test_times_that_cannot_be_read_leave_the_controls_to_hand():
    file = csv({"Zeit": [f"Tag {k}" for k in T], "x": X})
    with pytest.raises(InputError, match="use no time column"):
        pairs(link(file))
    assert len(pairs(link(file, time="none")).X) == 39


def test_the_verdict_quotes_the_coverage_that_is_drawn():
    widening = ar_series(1) * np.where(np.arange(200) < 160, 1, 4)
    shown = content(link(csv({"a": ar_series(), "b": widening})), "holdout")
    drawn = shown.figures[1]["data"][-1]["y"]
    assert f"holds only {drawn.mean():.0%} of the values of b." in shown.verdict


def test_a_long_series_is_drawn_small_with_its_spikes_and_gaps():
    x = np.sin(np.arange(50_000) / 500)
    x[12_345] = 9
    shown = content(link(csv({"t": np.r_[:40_000, 60_000:70_000], "x": x})))
    drawn = shown.figures[0]["data"][0]["y"]
    assert len(drawn) < 2100
    assert (np.nanmax(drawn), np.isnan(drawn).sum()) == (9, 1)
    assert "1 gap in time (line 40002)" in shown.notes[-1].text


@pytest.fixture
def client():
    return app().server.test_client()


def test_upload_download_and_delete(client):
    file = csv({"x": X})
    receipt = client.post("/files?name=log.csv", data=file, content_type=BYTES).json
    address = f"/files/{receipt['id']}"
    forget_dataset(receipt["id"])
    assert client.get(address).data == file
    assert read_dataset(receipt["id"]).names == ["x"]
    assert receipt["id"] not in str(read("/data")[1].params)
    assert client.delete(address).status_code == 400
    assert client.delete(address, headers={"X-Delete-Token": receipt["token"]}).status_code == 200
    assert client.get(address).status_code == 404
    *_, (problem,) = read(f"/data?data={receipt['id']}")
    assert "this server does not have" in problem.message


@pytest.mark.parametrize(
    ("file", "message"),
    [(b"", "empty"), (bytes(range(256)), "neither text"), (b"x\n1\n", "at least 3 numbers")],
    ids=["empty", "binary", "short"],
)
def test_a_refused_file_is_not_kept(client, file, message):
    before = upload_store().blobs.used_bytes()
    response = client.post("/files", data=file, content_type=BYTES)
    assert response.status_code == 400
    assert message in response.json["error"]
    assert upload_store().blobs.used_bytes() == before


def test_a_form_cannot_upload(client):
    assert client.post("/files", data=csv({"x": X}), content_type="text/plain").status_code == 415


def test_each_column_shows_its_unit_and_its_range():
    address = link(b"t,Depth (m),note\n1,2.5,a\n2,,b\n3,-4,c\n4,1,d\n5,2,e\n6,3,f\n")
    assert content(address, "file").table.rows[1:] == [
        ["Depth (m)", "numbers in m, state", "1", "-4", "3"],
        ["note", "text", "0", "", ""],
    ]


@pytest.mark.parametrize("path", ["/equilibrium", "/trajectories", "/stability"])
def test_a_log_opens_with_a_handful_of_controls(path):
    _, view, _ = read(f"{path}?data=nile")
    shown = {key: param.group for key, param in view.params.items() if not param.hidden}
    assert not {"a", "b", "q", "method"} & {key for key, group in shown.items() if not group}
    assert "Training set" not in shown.values()


def test_a_seasonal_log_shows_the_lags_that_were_chosen():
    found = content("/data?data=elnino", "choices")
    assert f"{found.chosen['lags']} lag" in found.verdict
