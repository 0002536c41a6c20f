"""The one shell that every analysis page is laid out in."""

import secrets
from collections.abc import Mapping
from functools import partial
from typing import Any

import dash
from dash import dcc, html
from dash.development.base_component import Component

from gpssm_ui.framework.controls import attributes, form, form_signature
from gpssm_ui.framework.page import PAGES, Page
from gpssm_ui.framework.params import Emptiable
from gpssm_ui.framework.rendering import frames
from gpssm_ui.lessons.banner import LESSON_PARAMS, with_lessons


def register_page(module: str, page: Page) -> None:
    page = with_lessons(page)
    PAGES[page.path] = page
    title = f"{page.title} · GP-SSM Explorer"
    dash.register_page(module, path=page.path, title=title, layout=partial(_layout, page))


def page_store(**description: Any) -> Component:
    """Tells the browser which page has opened. The nonce makes a repeat visit count."""
    return dcc.Store(id="page", data={**description, "nonce": secrets.token_hex(4)})


def as_lists(query: Mapping[str, Any]) -> dict[str, list[str]]:
    """The router passes a repeated key as a list, any other as its text, and its own `visit`."""
    texts = {key: text for key, text in query.items() if key != "visit"}
    return {key: text if isinstance(text, list) else [text] for key, text in texts.items()}


def _layout(page: Page, /, **query: Any) -> Component:
    view, problems = page.read(as_lists(query))
    store = page_store(
        path=page.path,
        form=form_signature(view, problems),
        panels=[panel.key for panel in page.panels],
        follows={param.key: param.follows for param in page.params if param.follows},
        left=view.remainders(),
        labels={param.key: param.label for param in page.params if param not in LESSON_PARAMS},
        optional=[p.key for p in page.params if isinstance(p, Emptiable) and p.optional],
        ofStates=[param.key for param in page.params if "states" in param.follows],
        standing=[panel.key for panel in page.panels if panel.needs],
        carried=[param.key for param in page.params if param.carried],
        frames=frames(page, page.panel("lesson").when(view), page.subject(as_lists(query))),
        implies=dict(page.implies),
    )
    settings = html.Aside(
        [*page.tools(), html.Div(form(page, view, problems), id="controls")],
        **attributes(aria_label="Settings"),
    )
    heading = html.H1(page.title, className="unseen")
    return html.Div([store, heading, settings], className="settings", key=page.path)
