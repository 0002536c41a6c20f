"""How inputs are set: held, by feedback on the states, or replayed from a table."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.checks import InputError, finite_array
from gpssm_core.control.layout import Layout, past_name
from gpssm_core.formula import PAST, Formula, read_formula, spelled
from gpssm_core.wording import listed

# In steps, and in characters: a regulator has a term for every lag.
MOST_BACK, LONGEST_RULE = 100, 4000


@dataclass(frozen=True, eq=False)
class Feedback:
    """u = clip(rest + gain (laws(states, past inputs) - rest), limits), in the user's units.

    A law is a formula over `lags` blocks of states and then `memory` blocks of past inputs, the
    newest first. One callable may stand for all the laws.
    """

    laws: tuple[Formula, ...] | Callable[[Array], Array]
    limits: Array  # (p, 2)
    lags: int = 1
    memory: int = 0
    gain: float = 1.0
    rest: Array | float = 0.0

    def unclipped(self, seen: Array) -> Array:
        laws = self.laws
        asked = laws(seen) if callable(laws) else np.column_stack([law(*seen.T) for law in laws])
        return self.rest + self.gain * (asked - self.rest)

    def __call__(self, seen: Array) -> Array:
        return self.unclipped(seen).clip(*self.limits.T)

    @property
    def held(self) -> bool:
        return not callable(self.laws) and not any(law.used for law in self.laws)

    @property
    def affine(self) -> Mask:
        """For each input, whether it is a straight function of what it sees, everywhere."""
        if callable(self.laws):
            return np.zeros(len(self.limits), dtype=bool)
        free = np.asarray(np.isinf(self.limits).all(axis=1))
        laws = zip(self.laws, free, strict=True)
        return np.array([not law.used or (law.affine and unlimited) for law, unlimited in laws])


@dataclass(frozen=True, eq=False)
class Replay:
    """What a clock brings: a row at each step from row `first` on, and round again after the last.

    `values` (rows, p) has the inputs, with NaN where feedback sets them. `levels` is what a season
    adds to the states: (rows, 1 + lags, states), for the next row, this one and those before.
    """

    values: Array
    first: int = 0
    levels: Array | None = None

    @property
    def given(self) -> Mask:
        return ~np.isnan(self.values[0])


def formula_names(names: Sequence[str], letter: str, taken: Sequence[str] = ()) -> list[str]:
    """What a formula calls each column: its name without the unit, or else x1, x2, ..."""
    stems = [spelled(re.sub(r"\s*[(\[].*|\W", "", name)) for name in names]
    return [
        stem
        if re.fullmatch(r"[a-z][a-z0-9]*|[^\W\d_]", stem) and [*stems, *taken].count(stem) == 1
        else f"{letter}{i + 1}"
        for i, stem in enumerate(stems)
    ]


def names_of(layout: Layout) -> tuple[list[str], list[str]]:
    """The states' and the inputs' names in a formula."""
    states = formula_names(layout.space.names[: layout.space.measured], "x")
    return states, formula_names(layout.inputs, "u", states)


def read_rule(
    layout: Layout, rule: Any, limits: Any = None, logged: Array | None = None
) -> tuple[Feedback, Replay | None]:
    """From numbers, formulas or "log", a mapping of those by input, a callable, or a table.

    The feedback holds a replayed input at its mean.
    """
    box, p = _limits(layout, limits), len(layout.inputs)
    if callable(rule):
        return Feedback(_vectorised(rule, layout), box), None
    if hasattr(rule, "columns") or (_is_numbers(rule) and np.size(rule) > p):
        rule, logged = "log", input_rows(layout, rule, "rule")
    texts = [_text(each) for each in _one_for_each(layout, [rule] * p if _is_log(rule) else rule)]
    if not any(replayed := list(map(_is_log, texts))):
        return _feedback(layout, texts, box), None
    if logged is None:
        raise InputError("This plant has no log to replay. Give a table of its inputs.")
    values = np.where(replayed, logged.clip(*box.T), np.nan)
    texts = np.where(replayed, list(map(repr, values.mean(axis=0).tolist())), texts).tolist()
    return _feedback(layout, texts, box), Replay(values)


def _is_log(rule: Any) -> bool:
    return isinstance(rule, str) and rule.strip().lower() == "log"


def _feedback(layout: Layout, texts: list[str], box: Array) -> Feedback:
    states, inputs = names_of(layout)
    back = max((int(k) for text in texts for k in PAST.findall(text)), default=0)
    if back > MOST_BACK:
        raise InputError(f"The formula looks {back:,} steps back. The limit is {MOST_BACK}.")
    laws = _formulas(layout, texts, back + 1, back)
    used, m, p = sorted(set().union(*(law.used for law in laws))), len(states), len(inputs)
    lags = max((i // m + 1 for i in used if i < m * (back + 1)), default=0)
    memory = max((i - m * (back + 1)) // p + 1 for i in [-1 + m * (back + 1), *used])
    if memory and not lags:
        raise InputError(
            f'The formula "{"; ".join(texts)}" names no state, so it is no feedback. '
            f"Use {listed(states)}, or give a number to hold the input."
        )
    parts = [law.clipped for law in _formulas(layout, texts, max(lags, 1), memory)]
    for (law, low, high), sides in zip(parts, box, strict=True):
        _check_order(f'{law.field} "{law.text}"', low, high)
        sides[:] = np.clip([low, high], *sides)
    return Feedback(tuple(part[0] for part in parts), box, max(lags, 1), memory)


def _formulas(layout: Layout, texts: list[str], lags: int, memory: int) -> list[Formula]:
    states, inputs = names_of(layout)
    variables = [past_name(name, lag) for lag in range(lags) for name in states]
    variables += [past_name(name, lag + 1) for lag in range(memory) for name in inputs]
    aliases = {f"x{i + 1}": name for i, name in enumerate(states) if f"x{i + 1}" not in states}
    return [
        read_formula(text, variables, f"The formula for {name}", aliases, LONGEST_RULE)
        for text, name in zip(texts, layout.inputs, strict=True)
    ]


def _is_numbers(value: Any) -> bool:
    return not isinstance(value, str | Mapping) and np.asarray(value).dtype.kind in "iuf"


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return repr(float(finite_array("The input", value).reshape(-1)[0]))


def _one_for_each(layout: Layout, rule: Any) -> list[Any]:
    names = layout.inputs
    if isinstance(rule, str):
        rule = [part for part in re.split("[;\n]", rule) if part.strip()]
        if rule and all("=" in part for part in rule):
            rule = dict(part.split("=", 1) for part in rule)
    if isinstance(rule, Mapping):
        return _by_name(layout, rule, "The rule")
    given = list(rule) if isinstance(rule, list | tuple) else np.ravel(rule).tolist()
    if len(given) != len(names):
        raise InputError(
            f"The rule sets {len(given)} input(s). Give a number or a formula for each of: "
            f"{', '.join(names)}."
        )
    return given


def _by_name(layout: Layout, given: Mapping[str, Any], field: str) -> list[Any]:
    found = {spelled(str(name).strip()): given[name] for name in given}
    values = []
    for name, short in zip(layout.inputs, names_of(layout)[1], strict=True):
        if (key := spelled(name) if spelled(name) in found else short) not in found:
            raise InputError(
                f"{field} has nothing for the input {name!r}. Give each of: "
                f"{', '.join(layout.inputs)}."
            )
        values.append(found[key])
    return values


def input_rows(layout: Layout, value: Any, field: str) -> Array:
    """(rows, p), from a data frame, a mapping of columns or an array."""
    if hasattr(value, "columns") or isinstance(value, Mapping):
        value = np.column_stack(np.broadcast_arrays(*_by_name(layout, value, field)))
    names = listed([repr(name) for name in layout.inputs])
    rows, p = finite_array(f"{field} ({names})", value), len(layout.inputs)
    rows = rows.reshape(-1, p) if rows.ndim < 2 and p in (1, rows.size) else rows
    if rows.ndim != 2 or rows.shape[1] != p or not len(rows):
        raise InputError(
            f"{field} has shape {rows.shape}. Give a row for each step, with a value of {names}."
        )
    return rows


def _limits(layout: Layout, limits: Any) -> Array:
    p = len(layout.inputs)
    own = np.tile([-np.inf, np.inf], (p, 1)) if layout.limits is None else layout.limits.copy()
    if limits is None:
        return own
    try:
        sides = np.asarray(limits, dtype=float)
        box = np.broadcast_to([-sides, sides] if sides.ndim == 0 else sides, (p, 2))
    except (TypeError, ValueError):
        raise InputError(
            f"limits is {limits!r:.60}. Give a low and a high, for all inputs or for each."
        ) from None
    for name, (low, high) in zip(layout.inputs, box, strict=True):
        _check_order(f"limits for {name}", low, high)
    return box.clip(own[:, :1], own[:, 1:])


def _check_order(subject: str, low: float, high: float) -> None:
    if not low < high:
        raise InputError(f"{subject} runs from {low:g} to {high:g}. Give a low, then a higher end.")


@dataclass(frozen=True)
class _Callable:
    """A function of all the states or of each, of many rows at once or of one."""

    function: Callable[..., Any]
    spread: bool
    by_row: bool = False

    def __call__(self, x: Array) -> Array:
        if self.by_row:
            return np.array([np.ravel(self._at(row)) for row in x], dtype=float)
        return np.asarray(self._at(x), dtype=float).reshape(len(x), -1)

    def _at(self, x: Array) -> Any:
        return self.function(*x.T) if self.spread else self.function(x)


def _vectorised(function: Callable[..., Any], layout: Layout) -> _Callable:
    """Many rows at once if that gives what one row at a time does."""
    space, p = layout.space, len(layout.inputs)
    try:
        needed = [
            a for a in inspect.signature(function).parameters.values() if a.default is a.empty
        ]
    except ValueError:
        needed = []
    whole = _Callable(function, len(needed) == space.measured > 1)
    # A count of rows that no shape of a single answer could be mistaken for.
    probes = space.shown(np.linspace(space.region[:, 0], space.region[:, 1], 11))
    answers, failure = {}, None
    for form in (whole, replace(whole, by_row=True)):
        try:
            answers[form] = form(probes)
        except (TypeError, ValueError, IndexError) as error:
            failure = error
    fitting = [form for form in answers if answers[form].shape == (len(probes), p)]
    if not fitting:
        raise InputError(
            f"The rule does not give {listed(layout.inputs)} from the states "
            f"{listed(space.names[: space.measured])}. It must take (k, {space.measured}) and "
            f"return (k, {p})."
        ) from failure
    return fitting[0] if np.allclose(answers[fitting[0]], answers[fitting[-1]]) else fitting[-1]
