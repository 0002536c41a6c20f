"""The one shell that every analysis page is laid out in."""

import secrets
from functools import partial
from typing import Any

import dash
from dash import dcc, html
from dash.development.base_component import Component

from gpssm_ui.controls import attributes, form, form_signature
from gpssm_ui.lessons.banner import with_lessons
from gpssm_ui.page import PAGES, Page, Panel
from gpssm_ui.view import View


def register_page(module: str, page: Page) -> None:
    page = with_lessons(page)
    PAGES[page.path] = page
    title = f"{page.title} · GP-SSM Explorer"
    dash.register_page(module, path=page.path, title=title, layout=partial(_layout, page))


def page_store(**description: Any) -> Component:
    """Tells the browser which page has opened. The nonce makes a repeat visit count."""
    return dcc.Store(id="page", data={**description, "nonce": secrets.token_hex(4)})


def _layout(page: Page, /, **query: Any) -> Component:
    query.pop("visit", None)
    lists = {key: text if isinstance(text, list) else [text] for key, text in query.items()}
    view, problems = page.read(lists)
    store = page_store(
        path=page.path,
        form=form_signature(view, problems),
        panels=[panel.key for panel in page.panels],
        follows={param.key: param.follows for param in page.params if param.follows},
        carried=[param.key for param in page.params if param.carried],
        implies=dict(page.implies),
    )
    settings = html.Aside(
        [*page.tools(), html.Div(form(page, view, problems), id="controls")],
        **attributes(aria_label="Settings"),
    )
    heading = html.H1(page.title, className="unseen")
    return html.Div(
        [store, heading, settings, _results(page, view)], className="analysis", key=page.path
    )


def _results(page: Page, view: View) -> Component:
    """Empty frames, which the browser fills and keeps between redraws."""
    main, lesson, *others = page.panels
    return html.Div(
        [
            _frame(lesson, "lesson", hidden=not lesson.when(view)),
            _frame(main, "main"),
            html.Div([_frame(panel, "wide" * panel.wide) for panel in others], className="panels"),
        ],
        id="results",
        **attributes(data_state="busy"),
    )


def _frame(panel: Panel, kind: str, hidden: bool = False) -> Component:
    return html.Section(
        [
            html.H2(panel.title, className="unseen" if kind in ("main", "lesson") else ""),
            html.Div(className="status", role="status"),
            html.Div(className="above"),
            html.Div(className="figures"),
            html.Div(className="below"),
        ],
        className=f"panel {kind}",
        hidden=hidden,
        **attributes(data_panel=panel.key, data_status="busy"),
    )
