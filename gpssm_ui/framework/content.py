"""What a panel shows, as plain data. The page, the report and the CSV are all made from it.

Every string is plain text, escaped where it is rendered.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from gpssm_core.findings import Finding, Severity

Figure = dict[str, Any]


@dataclass(frozen=True)
class Action:
    """A button that edits URL keys (None drops one), and with a `path` opens that page.

    The path may end in `#` and the key of the panel to open on.
    """

    label: str
    changes: Mapping[str, str | None] = field(default_factory=dict)
    path: str = ""
    # Whether the page opens with `changes` alone, and not with the user's model.
    afresh: bool = False


@dataclass(frozen=True)
class Note:
    text: str
    tone: Severity = "info"
    actions: tuple[Action, ...] = ()

    @classmethod
    def of(cls, finding: Finding, *actions: Action) -> "Note":
        return cls(str(finding), finding.severity, actions)


@dataclass(frozen=True)
class Fact:
    """A labelled figure. `value` is the number behind the text, in `unit`, where there is one."""

    label: str
    text: str
    value: float | None = None
    unit: str = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Content:
    verdict: str
    figures: tuple[Figure, ...] = ()
    # One line above the figures that is there whatever it says, so that they never jump.
    status: Note | None = None
    # Warnings stand above the figures; other notes stand below.
    notes: tuple[Note, ...] = ()
    facts: tuple[Fact, ...] = ()
    table: Table | None = None
    caption: str = ""
    # What a click does. It follows the caption on a page, and a report leaves it out.
    hint: str = ""
    # LaTeX, from this project only: never users' text.
    equation: str = ""
    actions: tuple[Action, ...] = ()
    # What the figures plot, for the CSV: table name -> column name -> values.
    numbers: Mapping[str, Mapping[str, ArrayLike]] = field(default_factory=dict)
    # What the results behind it found, shown or not. Lessons make their claims from these.
    findings: tuple[Finding, ...] = ()
    # What automatic settings came to, by URL key, shown in their empty boxes.
    chosen: Mapping[str, str] = field(default_factory=dict)
