"""Away from the checkout, the installed package serves the same app and runs the tutorials."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from functools import cache
from pathlib import Path

import pytest

from gpssm_ui.lessons.cards import FIG_1
from tests.servers import ROOT, Server

ALONE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    [built] = folder.glob("*.whl")
    names = {name.split("/")[0] for name in zipfile.ZipFile(built).namelist()}
    assert {name for name in names if "dist-info" not in name} == {"gpssm_core", "gpssm_ui"}
    return str(built)


def repository(folder):
    """A repository of the files as they stand, committed or not."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run(*git, *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


def shown(dashboard):
    return dashboard.open(FIG_1).traces(), dashboard.open("/data?data=nile").verdict


def install(package, folder):
    """The new environment's `python` and `gpssm`."""
    environment = folder / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    python = shutil.which("python", path=paths["scripts"])
    source = package(folder / "source")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source, env=ALONE)
    # Borrows the libraries, which take a minute to install, but not the checkout.
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    imported = run(python, "-c", "import gpssm_ui; print(gpssm_ui.__file__)", cwd=folder, env=ALONE)
    assert imported.startswith(str(environment))
    return python, shutil.which("gpssm", path=paths["scripts"])


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return cache(lambda package: install(package, tmp_path_factory.mktemp(package.__name__)))


@pytest.mark.parametrize("tutorial", sorted(ROOT.glob("docs/tutorials/*.md")), ids=lambda p: p.stem)
def test_a_tutorial_and_its_report_run_from_the_wheel(tutorial, installed, tmp_path):
    (python, gpssm), text = installed(wheel), tutorial.read_text(encoding="utf-8")
    # The console of an old Windows lacks many of the signs that a report prints.
    own = {"GPSSM_HOME": str(tmp_path / "home"), "PYTHONIOENCODING": "cp1252"}
    options = {"cwd": tmp_path, "env": ALONE | own, "encoding": "cp1252"}
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.S))
    run(python, "-X", "utf8", "-c", code, cwd=tmp_path, env=ALONE, encoding="utf-8")
    before = set(tmp_path.iterdir())
    [line] = re.findall(r"^gpssm (report .*)", text, re.M)
    printed = run(gpssm, *shlex.split(line, comments=True), **options)
    [report] = set(tmp_path.iterdir()) - before
    assert printed.endswith(f"Wrote {report.name}\n")
    assert '<section id="risk"' in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("package", [wheel, repository])
def test_the_installed_command_shows_fig_1(package, installed, tmp_path, dashboard):
    command = [installed(package)[1]]
    with Server(tmp_path / "home", command=command, cwd=tmp_path, PYTHONPATH="") as server:
        from_checkout, dashboard.url = shown(dashboard), server.url
        response = dashboard.page.goto(server.url)
        assert server.url.startswith("http://127.0.0.1:")
        assert response.headers["server"] == "waitress"
        dashboard.page.wait_for_function("document.querySelector('.card img')?.naturalWidth > 0")
        assert shown(dashboard) == from_checkout
