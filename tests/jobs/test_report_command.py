"""`gpssm report` and `gpssm FILE`."""

import json
import os
import re
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit
from urllib.request import Request, urlopen

import numpy as np
import pytest

from gpssm_core import learn, solve_equilibrium
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.stability import first_exit
from gpssm_ui.cli import report
from gpssm_ui.cli.files import upload
from tests.results import LABEL, dated, made, wander
from tests.servers import ROOT, Server
from tests.ui.views import app

PLAIN = ["--lags", "1", "--kernel", "linear", "--scale", "linear", "--noise", "gaussian"]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def command(folder, *arguments):
    environment = os.environ | {"GPSSM_HOME": str(folder / "home"), "PYTHONIOENCODING": "cp1252"}
    return subprocess.run(
        [sys.executable, ROOT / "app.py", *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="cp1252",
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The report's work in this process, which has its pages and its store already."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(report, "_private_pages", lambda: app().server.app_context())

    def numbers(log, *options):
        (tmp_path / "log.csv").write_bytes(log if isinstance(log, bytes) else log.to_csv().encode())
        report.main(["log.csv", "--json", *options])
        return strict(capsys.readouterr().out)

    return numbers


def test_the_report_is_one_file_and_nothing_else_is_left(tmp_path):
    dated(wander(80) - 5).to_csv(tmp_path / "log.csv")
    ended = command(tmp_path, "report", "log.csv", "--lower", "-6e0", *PLAIN)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert ended.stdout.endswith("Wrote log-report.html\n")
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "log-report.html"}
    html = (tmp_path / "log-report.html").read_text(encoding="utf-8").partition("</main>")[0]
    assert re.findall('<section id="(.+?)"', html) == [
        *("log", "choices", "check", "equilibrium", "forecast", "risk", "risk_interval")
    ]
    assert "<b>$level" not in html and not re.search('(src|href)="[^#]', html)


def test_the_numbers_are_the_library_s(run):
    log = EXAMPLES["nile"].content
    found, model = run(log, "--upper", "1300", "--steps", "10"), learn(log)
    assert found["choices"] == model.settings and found["states"] == list(model.names)
    facts = {key: panel["facts"] for key, panel in found["panels"].items()}
    settled = solve_equilibrium(model)
    assert facts["equilibrium"]["Mean"]["value"] == pytest.approx(settled.mean[0])
    assert facts["equilibrium"]["Beyond the limit"]["value"] == pytest.approx(
        settled.probability(lower=1300)
    )
    risk = first_exit(model, model.last_state()[0], -np.inf, 1300, steps=10)
    assert facts["risk"]["Leaves within 10 years"]["value"] == pytest.approx(risk.probability[-1])
    assert found["panels"]["forecast"]["tables"]["tubes"]["Year"] == list(range(1970, 1981))


def test_a_plant_and_a_seasonal_log_get_their_own_sections(run):
    plant = run(made("plant").data.to_frame(), "--inputs", "U", "--loop", "-0.3*x1", *PLAIN)
    assert plant["inputs"] == ["u"] and {"static_curve", "linearisation"} < plant["panels"].keys()
    sd = plant["panels"]["equilibrium"]["facts"]["Sd"]["value"]
    assert sd == pytest.approx(0.05 / np.sqrt(1 - 0.5**2), rel=0.2)
    # The log ends above this limit.
    seasonal = run(made("seasonal").data.to_frame(), "--upper", "13", "--steps", "2", *PLAIN)
    assert seasonal["choices"]["season"] == "year" and "cycle" in seasonal["panels"]
    assert "ends beyond a limit" in seasonal["panels"]["risk"]["title"]
    table = seasonal["panels"]["forecast"]["tables"]["tubes"]
    assert table["when"][-1].startswith("2034-02-01") and f"{LABEL}, Monte Carlo, upper" in table


def test_a_log_with_no_equilibrium_is_still_strict_json(run):
    rising = dated(np.cumsum(1 + wander(80)))
    rising.iloc[40] = np.nan
    assert "No equilibrium" in run(rising)["panels"]["equilibrium"]["summary"]


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (b"", [], "log.csv: The file is empty"),
        (b"hello\nworld\n", [], "no rows of numbers"),
        (b"x\n" + b"1\n" * 30, [], "log.csv: "),
        (None, ["--states", "depth"], "--states names 'depth'"),
        (None, ["--lags", "0"], "--lags: "),
        (None, ["--loop", "1"], "--loop does not apply"),
        (None, ["--lower", "900", "--upper", "500"], "The box is empty"),
        (None, ["-o", "log.csv"], "would overwrite the log"),
        (None, ["-o", "nowhere/out.html"], "a folder that exists"),
    ],
)
def test_bad_input_ends_it_with_one_line_and_no_report(run, tmp_path, log, options, message):
    with pytest.raises(SystemExit, match=message) as ended:
        run(EXAMPLES["nile"].content if log is None else log, "-o", "out.html", *options)
    assert "\n" not in ended.value.code
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_a_missing_file_starts_no_server(tmp_path):
    ended = command(tmp_path, "lost.csv", "--no-browser", "--port", "0")
    assert (ended.returncode, ended.stdout) == (1, "")
    assert ended.stderr == "lost.csv: No such file or directory.\n"


def test_the_dashboard_opens_on_a_file_and_keeps_one_copy_that_can_be_deleted(tmp_path):
    (file := tmp_path / "my log.csv").write_bytes(EXAMPLES["nile"].content)
    first = upload(file)
    with Server(os.environ["GPSSM_HOME"], options=[file, "--no-browser"]) as server:
        link = urlsplit(re.search(r"http\S+", server.greeting)[0])
        assert (link.path, link.query) == ("/data", f"data={first.id}")
        address = f"{server.url}/files/{first.id}"
        assert urlopen(address).read() == file.read_bytes()
        headers = {"X-Delete-Token": parse_qs(link.fragment)["token"][0]}
        assert urlopen(Request(address, headers=headers, method="DELETE")).status == 200
    assert upload(file).id != first.id
