"""The docs' examples run, their links lead somewhere, and their tables are current."""

import re
import subprocess
import sys

import pytest

from tests.servers import ROOT
from tests.ui.views import app, read
from tools.url_reference import PATH, url_reference

PAGES = {str(p.relative_to(ROOT)): p for p in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in sorted(PAGES.items())}
EXAMPLES = {name: re.findall(r"```python\n(.*?)```", text, re.S) for name, text in TEXTS.items()}


# The tutorials run from the installed wheel, in browser/test_installed.py.
@pytest.mark.parametrize("name", [n for n in EXAMPLES if EXAMPLES[n] and "tutorials" not in n])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLES[name]), name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("name", TEXTS)
def test_the_links_lead_somewhere(name):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", TEXTS[name]):
        assert (PAGES[name].parent / target).exists(), target
    for link in re.findall(r"[`\n](/[a-z]+\?[^`\s<…]+)[`\n]", TEXTS[name]):
        assert read(link)[2] == (), link


def test_the_url_reference_is_current():
    app()
    assert PATH.read_text(encoding="utf-8") == url_reference(), "Run `make docs`."


def test_the_library_loads_neither_the_dashboard_nor_the_slow_imports():
    code = "import sys, gpssm_core; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert {"dash", "plotly", "gpssm_ui", "sklearn", "pandas", "scipy.stats"}.isdisjoint(loaded)
