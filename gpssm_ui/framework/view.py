"""A view: the frozen, validated settings that decide what a page shows, and their URL form."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlencode

from gpssm_core.checks import InputError
from gpssm_ui.errors import SettingError, StoreError
from gpssm_ui.framework.params import Choice, Param, Toggle

# What stands in quotes or brackets is the user's own text or a value, and "the" marks a plain word.
_WORD = re.compile(r"“[^”]*”|(?<!\w)'[^']*'|\([^)]*\)|(?:the )?\w+")
_VALUE = re.compile(r" is [-\[\d]")


class View(Mapping[str, Any]):
    """Values by URL key. Keys that do not apply to the other settings are absent."""

    def __init__(self, params: Iterable[Param], values: Mapping[str, Any]) -> None:
        self.params = {param.key: param for param in params}
        self._values = {key: values[key] for key in self.params}

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        """Cache keys are made from this, so it spells out every value."""
        return f"View({sorted(self._values.items())!r})"

    def only(self, keys: Iterable[str]) -> "View":
        """The part that a stage depends on, so that other edits reuse its cached result."""
        wanted = set(keys)
        return View((p for p in self.params.values() if p.key in wanted), self._values)

    def replace(self, **values: Any) -> "View":
        return View(self.params.values(), self._values | values)

    def followers(self, key: str) -> dict[str, Any]:
        """The keys that an edit of `key` would clear, wholly or in part, and what is left."""
        left = {
            other: param.remainder(self) if key in param.outlasts else param.default
            for other, param in self.params.items()
            if key in param.follows
        }
        return {other: value for other, value in left.items() if value != self[other]}

    def edited(self, key: str, value: Any) -> "View":
        """As after an edit on the page: the keys that follow this one are cleared."""
        return self.replace(**self.followers(key), **{key: value})

    def remainders(self) -> dict[str, dict[str, Any]]:
        """For the browser: each key that outlasts edits of others, and the text that is left."""
        return {
            key: {"after": param.outlasts, "text": param.write(param.remainder(self))}
            for key, param in self.params.items()
            if param.outlasts
        }

    def texts(self) -> dict[str, str]:
        """The values that differ from their defaults, as a link spells them."""
        return {
            key: self.params[key].write(value)
            for key, value in self._values.items()
            if value != self.params[key].default or self.params[key].spelled_out
        }


@dataclass(frozen=True)
class Problem:
    """A value that was refused."""

    key: str
    text: str
    message: str
    label: str
    # The value may be sound: the store that it names could not be reached.
    passing: bool = False


def spelled(param: Param, value: Any) -> str:
    """A value as its control shows it."""
    if isinstance(param, Toggle):
        return "on" if value else "off"
    if isinstance(param, Choice):
        keys = value if isinstance(value, tuple) else (value,)
        return ", ".join(param.options.get(key, key) for key in keys)
    return param.write(value) or "automatic"


def by_control(error: InputError, view: View) -> InputError:
    """A refusal of the library's, with the page's controls in place of its arguments."""
    keys = list(getattr(error, "keys", ()))

    def renamed(word: re.Match[str]) -> str:
        argument, opens = word[0], not word.start()
        params = [p for p in view.params.values() if p.argument == argument]
        # Within a sentence most arguments could be plain words, unless a value follows.
        no_word = params and ("_" in argument or argument == params[0].label.lower())
        params = params or [p for p in view.params.values() if p.key == argument]
        if not params or not (opens or no_word or _VALUE.match(word.string, word.end())):
            return argument
        keys.extend(param.key for param in params)
        if len(params) > 1:
            return argument.capitalize() if opens else argument
        return params[0].name if opens else params[0].label

    message = _WORD.sub(renamed, str(error))
    return SettingError(message, *dict.fromkeys(keys)) if keys else error


def encode_query(texts: Mapping[str, str]) -> str:
    return urlencode(texts, safe=",;:*/()")


def decode_query(query: str) -> dict[str, list[str]]:
    return parse_qs(query.removeprefix("?"), keep_blank_values=True)


def read_view(
    declared: Iterable[Param], query: Mapping[str, list[str]]
) -> tuple[View, tuple[Problem, ...]]:
    """The view that a query spells. A refused key holds its default, and is reported."""
    params: list[Param] = []
    problems: list[Problem] = []
    # These two let a key depend on which others the link has, and on which were refused.
    given = {key: texts[-1] for key, texts in query.items()}
    settings: dict[str, Any] = {"given": given, "problems": problems}
    for declaration in declared:
        texts = list(dict.fromkeys(query.get(declaration.key, [""])))
        try:
            param = declaration.suited_to(settings)
        except (InputError, StoreError) as error:
            # Later keys may depend on this one, so none of them can be read. After an earlier
            # refusal, the fault may lie with the default that stands in for that value.
            if (passing := isinstance(error, StoreError)) or not problems:
                problems.append(
                    Problem(declaration.key, texts[-1], str(error), declaration.label, passing)
                )
            break
        if param is None:
            continue
        params.append(param)
        settings[param.key] = param.default
        try:
            settings[param.key] = _read_once(param, texts)
        except InputError as error:
            problems.append(Problem(param.key, texts[-1], str(error), param.label))
        except StoreError as error:
            problems.append(Problem(param.key, texts[-1], str(error), param.label, passing=True))
            break
    return View(params, settings), tuple(problems)


def _read_once(param: Param, texts: list[str]) -> Any:
    if len(texts) > 1:
        raise InputError(f"{param.name} appears more than once in the link. Keep one.")
    return param.read(texts[0])
