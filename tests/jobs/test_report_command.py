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
from gpssm_ui.cli import report, serve
from gpssm_ui.cli.files import upload
from gpssm_ui.model.column_keys import COLUMN_PARAMS
from tests.results import LABEL, dated, made, wander
from tests.servers import ROOT, Server
from tests.ui.views import app

PLAIN = ["--lags", "1", "--kernel", "linear", "--scale", "linear", "--noise", "gaussian"]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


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


def test_the_report_is_one_file_with_names_as_text(run, tmp_path):
    run(dated(wander(80) - 5), "--lower", "-6e0", "-o", "out.html", *PLAIN)
    html = (tmp_path / "out.html").read_text(encoding="utf-8").partition("</main>")[0]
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
    assert table["when"][-1].startswith("2034-02-01") and f"{LABEL}, Function draws, upper" in table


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
        (None, ["--scale", "log,linear"], "--scale is 'log,linear'"),
        (None, ["--scale", "cubic"], "--scale: "),
        (None, ["-o", "-"], "would both print"),
        (None, ["-o", "x" * 300], "Cannot write there"),
        (None, ["-o", "nowhere/out.html"], "a folder that exists"),
    ],
)
def test_bad_input_ends_it_with_one_line_and_no_report(run, tmp_path, log, options, message):
    with pytest.raises(SystemExit, match=message) as ended:
        run(EXAMPLES["nile"].content if log is None else log, "-o", "out.html", *options)
    assert "\n" not in ended.value.code
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_only_an_earlier_report_is_overwritten(run, tmp_path):
    (other := tmp_path / "other.csv").write_text("a,b")
    with pytest.raises(SystemExit, match="is no report"):
        run(EXAMPLES["nile"].content, "-o", "other.csv")
    assert other.read_text() == "a,b"
    other.write_text("<!DOCTYPE html>")
    run(dated(wander(30)), "-o", "other.csv", *PLAIN)
    assert "What was read" in other.read_text(encoding="utf-8")


def test_every_scale_is_in_the_help_and_states_can_differ(run):
    scales = set(next(one for one in COLUMN_PARAMS if one.key == "scale").options) - {"auto"}
    assert scales <= set(re.findall(r"\w+", report._parser().format_help()))
    log = dated(wander(40)).assign(share=1 / (1 + np.exp(-wander(40, 1))))
    found = run(log, *PLAIN, "--scale", "linear,logit")
    assert found["choices"]["scale"] == ["linear", "logit"]


def test_a_pipe_goes_in_and_out_and_one_that_closes_early_is_no_error_to_show(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    words = [sys.executable, ROOT / "app.py", "report", "-", "-o", "-", *PLAIN]
    with subprocess.Popen(words, cwd=tmp_path, **pipes) as process:
        process.stdin.write(dated(wander(30)).to_csv().encode())
        process.stdin.close()
        assert process.stdout.read(15) == b"<!DOCTYPE html>"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert not list(tmp_path.iterdir())


def test_a_missing_file_starts_no_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(serve, "_listen", lambda host, port: None)
    with pytest.raises(SystemExit, match=r"^lost\.csv: No such file or directory\.$"):
        serve.main(["lost.csv", "--no-browser"])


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
