"""Parameter declarations. A control, URL codec, validation and docs row all come from one."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from gpssm_core.checks import InputError

Settings = Mapping[str, Any]
# A bound this far out only keeps squares finite, and one this near zero means “above zero”.
_UNLIMITED = 1e100


@dataclass(frozen=True, kw_only=True)
class Param:
    """One URL key.

    `when` and `adapt` see the settings declared before this one: the first says whether the key
    applies, the second overrides fields (a default, a range, options) to suit those settings.
    """

    key: str
    label: str
    help: str
    default: Any = None
    # What the library calls it, if not the key.
    argument: str = ""
    # The fold that holds the control. Controls without one show at first.
    group: str = ""
    # Editing any of these keys drops this one, whose value would no longer make sense.
    follows: tuple[str, ...] = ()
    # Editing one of these of them leaves the `remainder` of this one.
    outlasts: tuple[str, ...] = ()
    # Model keys follow the user between pages.
    carried: bool = False
    # The larger, the more work. A refusal for time names it.
    costly: bool = False
    hidden: bool = False
    # Links spell it out even at its default, which other keys of this link may have decided.
    spelled_out: bool = False
    # Shares its row with a neighbour.
    half: bool = False
    # What an empty box shows, if not the default or "auto".
    placeholder: str = ""
    when: Callable[[Settings], bool] | None = field(default=None, repr=False)
    adapt: Callable[[Settings], dict[str, Any]] | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        """In a message: what the control says, and then what a link says, if that differs."""
        said = self.key in self.label.lower().split()
        return self.label if said else f"{self.label} ({self.key})"

    def suited_to(self, settings: Settings) -> Self | None:
        if self.when and not self.when(settings):
            return None
        return replace(self, **self.adapt(settings)) if self.adapt else self

    def read(self, text: str) -> Any:
        """The value that `text` spells. An empty text, or `auto` where allowed, is the default."""
        text = text.strip()
        if not text or (self.default is None and text.lower() == "auto"):
            return self.default
        try:
            return self.parse(text)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        except ValueError:
            shown = text if len(text) <= 40 else f"{text[:40]}…"
            raise InputError(
                f"{self.name} is “{shown}”, but it must be {self.allowed()}."
            ) from None

    def write(self, value: Any) -> str:
        return "" if value is None else self.format(value)

    def remainder(self, settings: Settings) -> Any:
        """The part of its value that does not depend on the keys that it `outlasts`."""
        return self.default

    def parse(self, text: str) -> Any:
        """Raises ValueError for the standard message, or InputError for its own."""
        raise NotImplementedError

    def format(self, value: Any) -> str:
        return str(value)

    def allowed(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Emptiable(Param):
    """If `optional`, an emptied control means no value and not the default. A link says `none`."""

    nothing: ClassVar[Any] = None
    optional: bool = False

    def read(self, text: str) -> Any:
        return self.nothing if self.optional and text.strip() == "none" else super().read(text)

    def write(self, value: Any) -> str:
        emptied = self.optional and value == self.nothing and value != self.default
        return "none" if emptied else super().write(value)


def read_number(text: str) -> float:
    number = float(text.replace("−", "-"))
    if math.isnan(number):
        raise ValueError(text)
    return number


def write_number(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(number)).removesuffix(".0").replace("e+", "e")


def as_typed(numbers: Iterable[str]) -> str:
    """Numbers as a box takes them, where a comma after the thousands would start another."""
    return ", ".join(text.replace(",", "") for text in numbers)


@dataclass(frozen=True, kw_only=True)
class Number(Emptiable):
    """A default of None means automatic. `slider` is (min, max, step), within the valid range."""

    lowest: float = -_UNLIMITED
    highest: float = _UNLIMITED
    whole: bool = False
    slider: tuple[float, float, float] | None = None

    def parse(self, text: str) -> Any:
        number = read_number(text)
        if _UNLIMITED == self.highest < abs(number):
            raise InputError(f"{text.strip():.40} is too large to compute with.")
        if 0 < number < self.lowest == 1 / _UNLIMITED:
            raise InputError(f"{text.strip():.40} is too small to compute with.")
        if not self.lowest <= number <= self.highest or (self.whole and not number.is_integer()):
            raise ValueError(text)
        return int(number) if self.whole else number

    def format(self, value: Any) -> str:
        return write_number(value)

    def allowed(self) -> str:
        return f"a {'whole ' * self.whole}number{self.limits()}{', or none' * self.optional}"

    def limits(self) -> str:
        low, high = write_number(self.lowest), write_number(self.highest)
        if self.highest < _UNLIMITED:
            return f" from {low} to {high}" if self.lowest > -_UNLIMITED else f" up to {high}"
        if self.lowest > -_UNLIMITED:
            return " above 0" if self.lowest == 1 / _UNLIMITED else f" from {low} up"
        return " or ±inf" * math.isinf(self.highest)


@dataclass(frozen=True, kw_only=True)
class Numbers(Number):
    """Numbers with commas between, as a tuple. `counts` lists the lengths allowed, if limited."""

    counts: tuple[int, ...] = ()

    def parse(self, text: str) -> Any:
        numbers = tuple(Number.parse(self, part) for part in text.split(","))
        if len(numbers) not in (self.counts or range(1, 65)):
            raise ValueError(text)
        return numbers

    def format(self, value: Any) -> str:
        return ",".join(map(write_number, value))

    def allowed(self) -> str:
        counts = sorted(set(self.counts))
        if counts == [1]:
            return super().allowed()
        how_many = " or ".join(map(str, counts))
        return f"{how_many} {'whole ' * self.whole}numbers{self.limits()}, comma-separated".strip()


@dataclass(frozen=True, kw_only=True)
class Ranges(Numbers):
    """A low and a high for all states, or a pair for each."""

    def parse(self, text: str) -> Any:
        edges = super().parse(text)
        for low, high in zip(edges[::2], edges[1::2], strict=True):
            if low >= high:
                raise InputError(
                    f"it runs from {low:g} to {high:g}. Give a low, then a higher end."
                )
        return edges

    def allowed(self) -> str:
        return "a low and a high for all states, or a pair for each, comma-separated"


@dataclass(frozen=True, kw_only=True)
class Choice(Param):
    """One of `options`, which maps URL values to labels."""

    options: Mapping[str, str] = field(default_factory=dict)

    def parse(self, text: str) -> Any:
        if text not in self.options:
            raise ValueError(text)
        return text

    def allowed(self) -> str:
        return f"one of {', '.join(self.options)}"


@dataclass(frozen=True, kw_only=True)
class Choices(Choice, Emptiable):
    """One or more of `options`, as a tuple."""

    nothing = ()

    def parse(self, text: str) -> Any:
        return tuple(dict.fromkeys(Choice.parse(self, part.strip()) for part in text.split(",")))

    def format(self, value: Any) -> str:
        return ",".join(value)

    def allowed(self) -> str:
        none = ", or none" * self.optional
        return f"one or more of {', '.join(self.options)}, comma-separated{none}"


@dataclass(frozen=True, kw_only=True)
class Toggle(Param):
    def parse(self, text: str) -> Any:
        if text.lower() not in ("1", "true", "0", "false"):
            raise ValueError(text)
        return text.lower() in ("1", "true")

    def format(self, value: Any) -> str:
        return str(int(value))

    def allowed(self) -> str:
        return "1 or 0"


@dataclass(frozen=True, kw_only=True)
class Text(Param):
    """Free text. `check` raises InputError for a text that cannot be used."""

    longest: int = 500
    check: Callable[[str], object] | None = field(default=None, repr=False)

    def parse(self, text: str) -> Any:
        if len(text) > self.longest:
            raise ValueError(text)
        if self.check:
            self.check(text)
        return text

    def allowed(self) -> str:
        return f"text of at most {self.longest} characters"
