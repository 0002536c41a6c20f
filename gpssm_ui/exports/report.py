"""Views as one HTML file that needs no server and no network, or as their numbers in JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from gpssm_ui import __version__
from gpssm_ui.exports.snapshot import Snapshot
from gpssm_ui.framework.content import Content, Note
from gpssm_ui.framework.page import Panel
from gpssm_ui.framework.rendering import render, templates
from gpssm_ui.framework.view import spelled
from gpssm_ui.model.datasets import dataset_name
from gpssm_ui.model.training_data import learned_model
from gpssm_ui.paths import ASSETS_FOLDER
from gpssm_ui.server.routes.static import plotly_source


def report(first: Snapshot, *others: Snapshot) -> bytes:
    """Several views, which must be of one model, open with a list of their answers."""
    contents = [found for snapshot in (first, *others) for found in snapshot.contents]
    html = templates.get_template("report.html").render(
        title="Report" if others else first.page.title,
        several=bool(others),
        address=first.live_link,
        panels=[
            (panel, [content.verdict, *warnings(content)], render(content))
            for panel, content in contents
        ],
        settings=_settings(first, others),
        file=first.upload and dataset_name(first.upload),
        version=__version__,
        asset=lambda name: (ASSETS_FOLDER / name).read_text(encoding="utf-8"),
        plotly=plotly_source().decode(),
    )
    return html.encode()


def warnings(content: Content) -> list[str]:
    """What undermines a panel's answer, and so goes wherever that is quoted."""
    return [note.text for note in _notes(content) if note.tone == "warning"]


def _notes(content: Content) -> list[Note]:
    return [*filter(None, [content.status]), *content.notes]


def _settings(first: Snapshot, others: Sequence[Snapshot]) -> list[tuple[str, str, str]]:
    """Each one's label, URL key and value: all of the first view's, and what the others set."""
    automatic = {
        key: f"automatic: {text}"
        for _, shown in first.contents
        for key, text in shown.chosen.items()
    }
    rows = {}
    for snapshot in (first, *others):
        view = snapshot.view
        for key in view if snapshot is first else view.texts():
            param = view.params[key]
            if param.write(view[key]):
                rows[key] = param.label, key, spelled(param, view[key])
            elif not param.hidden:
                rows[key] = param.label, key, automatic.get(key, "not set")
    return list(rows.values())


def numbers(snapshots: Sequence[Snapshot]) -> str:
    """What the report of a log shows, as strict JSON: a number that is not finite is null."""
    view = snapshots[0].view
    model = learned_model(view)
    whole = {
        "version": __version__,
        "file": dataset_name(view["data"]),
        "states": model.names,
        "inputs": getattr(model, "inputs", ()),
        "choices": model.settings,
        "panels": {
            panel.key: _panel(panel, content)
            for snapshot in snapshots
            for panel, content in snapshot.contents
        },
    }
    return json.dumps(_strict(whole), allow_nan=False)


def _panel(panel: Panel, content: Content) -> dict[str, Any]:
    return {
        "title": panel.title,
        "summary": content.verdict,
        "facts": {
            fact.label: {"value": fact.value, "unit": fact.unit, "text": fact.text}
            for fact in content.facts
        },
        "notes": [{"severity": note.tone, "text": note.text} for note in _notes(content)],
        "findings": content.findings,
        # These would repeat the log itself.
        "tables": {k: v for k, v in content.numbers.items() if k not in ("pairs", "training")},
    }


def _strict(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        dated = value.dtype.kind == "M"
        value = (np.datetime_as_string(value) if dated else value).tolist()  # type: ignore[arg-type]
    if is_dataclass(value):
        return _strict(vars(value))
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
