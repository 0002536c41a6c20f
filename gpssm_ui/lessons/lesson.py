"""How a lesson is declared. The user changes the view under it, so it says only what holds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from gpssm_ui.framework.view import encode_query
from gpssm_ui.lessons.shown import Shown, Test


@dataclass(frozen=True)
class Claim:
    """Sentences that are said while `when` passes and the page shows all that they quote.

    {Mean} quotes the main panel, and {details/Noise sd} another one.
    """

    text: str
    when: Test = lambda shown: True
    otherwise: "Claim | None" = None

    def own_words(self, shown: Shown) -> str:
        with suppress(LookupError):
            return shown.quoted_in(self.text) if shown.passes(self.when) else ""
        return ""

    def words(self, shown: Shown) -> str:
        return self.own_words(shown) or (self.otherwise.words(shown) if self.otherwise else "")


@dataclass(frozen=True)
class Task:
    """A thing to try. `answer` holds URL keys that make `done` pass, for the Show me button.

    A task that leaves no trace in the view, such as pressing Play, has neither.
    """

    text: str
    done: Test = lambda shown: False
    answer: Mapping[str, str | None] | None = None


@dataclass(frozen=True)
class Step:
    link: str
    claims: tuple[Claim, ...]
    task: Task
    equation: str = ""
    # The panel that the step is about, if not the main one. It moves up under the step's words.
    subject: str = ""

    @property
    def path(self) -> str:
        return urlsplit(self.link).path


@dataclass(frozen=True)
class Lesson:
    key: str
    title: str
    summary: str
    steps: tuple[Step, ...]

    def settings(self, number: int) -> dict[str, str]:
        """The URL keys of a step, counted from 1."""
        query = urlsplit(self.steps[number - 1].link).query
        return dict(parse_qsl(query)) | {"lesson": self.key, "step": str(number)}

    def link(self, number: int) -> str:
        return f"{self.steps[number - 1].path}?{encode_query(self.settings(number))}"
