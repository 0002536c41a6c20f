import csv
import io
import json
import re
import runpy
from html import unescape
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

from gpssm_ui.lessons.cards import FIG_1, FIG_2
from gpssm_ui.model.datasets import add_dataset, delete_dataset
from tests.cases import ar_series
from tests.ui.views import app, content, read

NAME = "=1+1 <b>'\"\\{x}"
LOG = ('"' + NAME.replace('"', '""') + '"\n' + "\n".join(map(str, 5 + ar_series()))).encode()


def export(suffix, link, status=200):
    address = urlsplit(link)
    form = {"path": address.path, "query": address.query}
    response = app().server.test_client().post(f"/export/{suffix}", data=form)
    assert response.status_code == status, response.data
    return response


def open_view(saved, uploads=""):
    headers = {"Content-Type": "application/json", "X-Uploads": uploads}
    return app().server.test_client().post("/open", data=saved, headers=headers)


def assert_script_reproduces(link, folder):
    source = export("py", link).text
    assert "gpssm_ui" not in source
    (folder / "view.py").write_text(source, encoding="utf-8")
    results = runpy.run_path(str(folder / "view.py"))["results"]
    panels = ("safe", "bounds") if link.startswith("/stability") else (None,)
    shown = {fact.label: fact.value for panel in panels for fact in content(link, panel).facts}
    assert results
    assert results == pytest.approx({label: shown[label] for label in results}, rel=1e-9)


@pytest.mark.parametrize(
    "link",
    [
        FIG_1,
        FIG_2,
        "/equilibrium?a=-12&b=8&q=150&seed=14&solver=paper&sn=1",
        "/equilibrium?f=0.5*x&m=9&edits=add:1:2&kernel=matern32",
        "/equilibrium?data=sunspots&limit=150",
        "/trajectories?data=nile&method=monte_carlo",
        "/stability",
        "/stability?data=nile",
        "/source",
        "/source?preset=rc",
        "/data",
    ],
)
def test_the_script_reproduces_the_page(link, tmp_path):
    assert_script_reproduces(link, tmp_path)


@pytest.mark.parametrize("path", ["/equilibrium", "/trajectories", "/stability", "/data"])
def test_a_column_name_stays_text_and_the_upload_s_id_stays_private(path, tmp_path, monkeypatch):
    upload = add_dataset(LOG, "it's a log.csv")
    link = f"{path}?data={upload.id}"
    monkeypatch.chdir(tmp_path)
    Path(upload.name).write_bytes(LOG)
    assert_script_reproduces(link, tmp_path)
    cells = [cell for row in csv.reader(io.StringIO(export("csv", link).text)) for cell in row]
    assert any(NAME in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    assert "=1+1 <b>" not in export("html", link).text
    assert all(upload.id not in export(kind, link).text for kind in ("py", "csv", "html", "gpssm"))


def test_the_csv_holds_the_density_at_full_precision():
    table = pd.read_csv(io.BytesIO(export("csv", FIG_1).data))
    x, density = (table[f"equilibrium of x: {name}"].dropna() for name in ("value", "density"))
    assert np.trapezoid(density, x) == pytest.approx(1, abs=2e-3)
    assert table.groupby("summary: quantity")["summary: unit"].first()["Mixing time"] == "steps"
    assert float(table["summary: value"][0]) == content(FIG_1).facts[0].value


def test_a_saved_view_opens_where_its_upload_is_unknown():
    upload = add_dataset(LOG, "log.csv")
    link = f"/equilibrium?data={upload.id}&limit=5.2&q=90"
    verdict, saved = content(link).verdict, export("gpssm", link).data
    delete_dataset(upload.id, upload.token)
    opened = open_view(saved).json
    assert (
        opened["link"] == f"/equilibrium?system=data&data={opened['upload']['id']}&q=90&limit=5.2"
    )
    assert content(opened["link"]).verdict == verdict


def test_a_view_saved_in_format_1_still_opens():
    opened = open_view((Path(__file__).parent / "format_1.gpssm").read_bytes()).json
    assert opened["upload"]["name"] == "tank.csv"
    assert content(opened["link"]).facts[0].value == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"", "not a saved view"),
        (b"[1]", "not a saved view"),
        (b'{"format": 1, "page": "/nowhere"}', "not a saved view"),
        (json.dumps({"format": 2}).encode(), "format 2"),
    ],
)
def test_a_bad_saved_view_is_refused_plainly(saved, message):
    assert message in open_view(saved).json["error"]


def test_a_refused_view_exports_nothing():
    assert "(m) is “x”" in export("csv", "/equilibrium?m=x", 400).json["error"]


def test_a_report_states_automatic_values_and_asks_for_no_clicks():
    report = export("html", "/equilibrium?seed=425&edit=1").text
    assert f"automatic: {content(FIG_1).chosen['ell']}<" in report
    assert "Click to add a point" not in report
    assert "See the equilibrium change" not in report


def test_times_leave_with_their_units(tmp_path, capsys):
    link = "/stability?data=nile&horizon=20"
    table = pd.read_csv(io.BytesIO(export("csv", link).data)).set_index("summary: quantity")
    assert table["summary: unit"]["Mean exit time"] == "years"
    assert table["chance of leaving: time (years)"].max() == 20
    assert "within 20 steps (40 years)" in content(f"{link}&thin=2", "limits").verdict
    assert_script_reproduces("/stability", tmp_path)
    assert re.search(r"Mean exit time: \S+ steps", capsys.readouterr().out)


def test_the_table_of_a_tube_has_its_times():
    table = content("/trajectories?system=vdp&dt=0.2&steps=3").numbers["tubes"]
    assert table["time"] == pytest.approx([0, 0.2, 0.4, 0.6])


def test_scripts_give_the_bands_that_the_pages_show(tmp_path):
    def run(link):
        (tmp_path / "view.py").write_text(export("py", link).text, encoding="utf-8")
        return runpy.run_path(str(tmp_path / "view.py"))

    band = content(FIG_1, "trust").numbers["credible band"]
    assert run(FIG_1)["high"] == pytest.approx(band["high"])
    tube = content(FIG_2).numbers["tubes"]
    assert run(FIG_2)["lower"][0] == pytest.approx(tube["x, Moment matching, lower"][-1])


def link_in(report):
    return unescape(re.search('<a href="(http://.+?)"', report)[1])


def test_a_report_links_to_its_view():
    assert read(link_in(export("html", "/data?data=sunspots&lags=1").text))[1]["lags"] == 1


def test_an_upload_s_report_reopens_its_view_only_for_whoever_exported_it():
    upload, own = add_dataset(LOG, "tank.csv"), app().server.test_client()
    form = {"path": "/data", "query": f"data={upload.id}&lags=2"}
    report = own.post("/export/html", data=form).text
    assert "the file “tank.csv”" in report and upload.id not in report
    page, view, problems = read(own.get(link_in(report)).location)
    assert (page.path, view["data"], view["lags"], problems) == ("/data", upload.id, 2, ())
    elsewhere = app().server.test_client().get(link_in(report)).location
    assert "Upload the file again" in read(elsewhere)[2][0].message


def test_a_saved_view_reuses_this_browser_s_own_copy_of_its_file():
    own, other = add_dataset(LOG, "log.csv"), add_dataset(LOG + b"\n5", "log.csv")
    saved = export("gpssm", f"/data?data={own.id}").data
    opened = open_view(saved, f"deleted {other.id} {own.id}").json
    assert opened["upload"] is None and own.id in opened["link"]
    assert open_view(saved, other.id).json["upload"]["id"] not in (own.id, other.id)
