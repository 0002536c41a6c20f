"""How a page is declared: its URL keys and its panels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from dash.development.base_component import Component

from gpssm_ui.framework.content import Content
from gpssm_ui.framework.params import Param
from gpssm_ui.framework.view import Problem, View, read_view

# The most processor time that a panel sets out to take. Past it, the panel says what to lower.
MOST_MINUTES = 3
# Not all work can be estimated, and a machine may be slow. Whatever runs this long is stopped.
LAST_MINUTE = 2 * MOST_MINUTES
# The most that its draws, or its pairs and simulated states, may take.
MOST_MEGABYTES = 160


@dataclass(frozen=True)
class Panel:
    """`compute` returns None where the panel has nothing to say about a view."""

    key: str
    title: str
    compute: Callable[[View], Content | None]
    wide: bool = False
    when: Callable[[View], bool] = lambda view: True
    exported: bool = True
    # If set, the panel stays when the view is refused, and is then given these keys alone.
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Page:
    """The first panel is the main figure. The others follow once it is drawn."""

    path: str
    title: str
    params: tuple[Param, ...]
    panels: tuple[Panel, ...]
    # Python on gpssm_core that fills `results` with the main panel's facts, by label.
    script: Callable[[View], str]
    # Keys that this page fixes, and passes on to the next.
    implies: Mapping[str, str] = field(default_factory=dict)
    # Components of the page's own, above the controls.
    tools: Callable[[], list[Component]] = list
    # Raises InputError for a view that is too large to begin on.
    check: Callable[[View], None] = lambda view: None
    # The panel, if any, that a query puts above the main one.
    subject: Callable[[Mapping[str, list[str]]], str] = lambda query: ""

    def read(self, query: Mapping[str, list[str]]) -> tuple[View, tuple[Problem, ...]]:
        implied = {key: [text] for key, text in self.implies.items()}
        return read_view(self.params, {**query, **implied})

    def panel(self, key: str) -> Panel:
        return next(panel for panel in self.panels if panel.key == key)


PAGES: dict[str, Page] = {}
