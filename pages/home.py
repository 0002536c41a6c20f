"""The home page: what this is, prepared views, and lessons."""

import dash
from dash import html
from dash.development.base_component import Component

from gpssm_ui.framework.view import read_view
from gpssm_ui.lessons.banner import LESSON_PARAMS
from gpssm_ui.lessons.cards import CARDS, Card
from gpssm_ui.lessons.catalogue import LESSONS
from gpssm_ui.lessons.lesson import Lesson
from gpssm_ui.views.shell import as_lists, page_store

_INTRODUCTION = (
    "GP-SSM Explorer learns a Gaussian-process state-space model from a benchmark, an equation or "
    "your own log. It shows where the state settles, where it goes and whether it stays bounded, "
    "and says how far to trust each answer."
)
_CREDIT = (
    "Figs. 1 to 3 follow Beckers and Hirche, “Equilibrium distributions and stability analysis of "
    "Gaussian Process State Space Models” (2016). Source terms follow R. Warnick's essay on "
    "Bayesian decision theory for Gaussian processes."
)


def _card(card: Card) -> Component:
    light, dark = (dash.get_asset_url(f"cards/{card.key}-{t}.webp") for t in ("light", "dark"))
    picture = html.Picture(
        [
            html.Source(srcSet=dark, media="(prefers-color-scheme: dark)"),
            html.Img(src=light, alt=""),
        ]
    )
    parts = [picture, html.H3(card.title), html.P(card.text)]
    return html.A(
        parts,
        href=dash.get_relative_path(card.link) + f"#{card.panel}" * bool(card.panel),
        className="card",
    )


def _lesson(lesson: Lesson) -> Component:
    parts = [html.H3(lesson.title), html.P(lesson.summary)]
    return html.Li(html.A(parts, href=dash.get_relative_path(lesson.link(1)), className="card"))


def layout(**query: str | list[str]) -> Component:
    """`/?lesson=grids&step=2` leads on to that step, on the page that it is about."""
    view, problems = read_view(LESSON_PARAMS, as_lists(query))
    onward = LESSONS[view["lesson"]].link(view["step"]) if view["lesson"] and not problems else None
    return html.Div(
        [
            page_store(path="/", onward=onward and dash.get_relative_path(onward)),
            *(html.P(problem.message, className="note error") for problem in problems),
            html.H1("See what a learned model really does"),
            html.P(_INTRODUCTION, className="introduction"),
            html.H2("Prepared views", className="unseen"),
            html.Div([_card(card) for card in CARDS[:4]], className="cards"),
            html.H2("Lessons"),
            html.Ol([_lesson(lesson) for lesson in LESSONS.values()], className="lessons"),
            html.H2("More to explore"),
            html.Div([_card(card) for card in CARDS[4:]], className="cards"),
            html.P(_CREDIT, className="caption"),
        ],
        className="home",
    )


dash.register_page(__name__, path="/", title="GP-SSM Explorer", layout=layout)
