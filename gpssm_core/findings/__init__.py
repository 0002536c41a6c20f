"""What a result has to say, as data, and the one place that puts it into words.

Each module here words the findings of one area. A finding is declared by its sentence:

    @finding("warning")
    def too_short(rows: int) -> str:
        return f"There are only {rows} rows."

`too_short(rows=9)` is then `Finding("too_short", "warning", {"rows": 9})`, and `str` words it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, ParamSpec

from gpssm_core.shown import Shown

P = ParamSpec("P")
# A warning undermines the answer. The others only describe it.
Severity = Literal["info", "good", "warning"]

_SENTENCES: dict[str, Callable[..., str]] = {}


@dataclass(frozen=True)
class Finding:
    """Programs branch on `code` and `values`. The sentence is for people."""

    code: str
    severity: Severity
    values: Mapping[str, Any]

    def __str__(self) -> str:
        return _SENTENCES[self.code](**self.values)


class Verdict(Shown):
    """A check's result, whose findings make one paragraph."""

    findings: tuple[Finding, ...]

    @property
    def verdict(self) -> str:
        return paragraph(self.findings)


def finding(severity: Severity = "info") -> Callable[[Callable[P, str]], Callable[P, Finding]]:
    def declare(sentence: Callable[P, str]) -> Callable[P, Finding]:
        code, names = sentence.__name__, sentence.__code__.co_varnames
        assert code not in _SENTENCES, f"Two findings are called {code}."
        _SENTENCES[code] = sentence

        @wraps(sentence)
        def found(*args: P.args, **kwargs: P.kwargs) -> Finding:
            return Finding(code, severity, dict(zip(names, args, strict=False)) | kwargs)

        return found

    return declare


def find(findings: Iterable[Finding], *kinds: Callable[..., Finding]) -> Finding | None:
    """The first finding of one of these kinds."""
    codes = {kind.__name__ for kind in kinds}
    return next((one for one in findings if one.code in codes), None)


def sentences(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(map(str, findings))


def paragraph(findings: Iterable[Finding]) -> str:
    return " ".join(sentences(findings))
