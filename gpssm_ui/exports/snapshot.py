"""What an export is made from: a page, its view, and the panels' content."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from gpssm_core.checks import InputError
from gpssm_core.data.examples import EXAMPLES
from gpssm_ui.framework.content import Content
from gpssm_ui.framework.page import Page, Panel
from gpssm_ui.framework.view import View, encode_query
from gpssm_ui.server.answers import panel_content
from gpssm_ui.server.cache.shared import tag_of


@dataclass(frozen=True)
class Snapshot:
    page: Page
    view: View
    # The panels that were cancelled or failed on the page. An export does not start them again.
    unfinished: tuple[str, ...] = ()
    # The server's address as the user knows it, with no slash at the end.
    site: str = ""
    # The panels to export, if not all: by key, the key and the title that each gets.
    only: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def upload(self) -> str | None:
        """The id of the view's upload. It opens the whole file, so exports leave it out."""
        dataset = self.view.get("data")
        return None if dataset in EXAMPLES else dataset

    @property
    def settings(self) -> dict[str, str]:
        """The link's keys. Without any word in the place of an upload, it would open an example."""
        return self.view.texts() | ({"data": "your-upload"} if self.upload else {})

    @property
    def link(self) -> str:
        return f"{self.page.path}?{encode_query(self.settings)}".removesuffix("?")

    @property
    def reopening(self) -> str:
        """Where the browser that exported this view of an upload gets back to it."""
        return f"/reopen/{tag_of(self.upload or '')}"

    @property
    def live_link(self) -> str:
        """Empty if no server made this."""
        return self.site and self.site + (self.reopening if self.upload else "") + self.link

    @cached_property
    def contents(self) -> list[tuple[Panel, Content]]:
        """A later panel that refuses the view says why; a refusal by the main one is raised."""
        found: list[tuple[Panel, Content]] = []
        # Nobody can edit the points of an export, so it does not ask them to.
        view = self.view.replace(edit=False) if self.view.get("edit") else self.view
        for panel in self.page.panels:
            if not panel.exported or not panel.when(view):
                continue
            if self.only and panel.key not in self.only:
                continue
            if panel.key in self.unfinished:
                found.append((panel, Content("This was not finished when the view was exported.")))
                continue
            try:
                content = panel_content(self.page.path, panel.key, view)
            except InputError as error:
                if not found:
                    raise
                content = Content(str(error))
            if content is not None:
                key, title = self.only.get(panel.key, (panel.key, panel.title))
                found.append((replace(panel, key=key, title=title), content))
        return found
