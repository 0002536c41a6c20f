"""Numbers and names as sentences and tables spell them."""

import math
from collections.abc import Sequence

_HUGE = 1e9
_MILLION_TO_ONE = math.log(1e6)
# Shares: below the first as a power of ten, below the second to two digits, and from the third
# with a decimal, since they would round to 100%.
_RARE, _SMALL, _NEARLY_ALL = 1e-5, 0.1, 0.995


def number(value: float, digits: int = 3, spread: float | None = None) -> str:
    """`digits` significant figures, of `spread` if one is given."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if spread and math.isfinite(spread):
        value = round(value, digits - 1 - _magnitude(spread)) + 0.0
        if abs(value) > spread:
            digits = min(15, digits + _magnitude(value) - _magnitude(spread))
    rounded = float(f"{value:.{digits}g}")
    if 1 <= abs(rounded) < 10 ** max(6, digits):
        text = f"{rounded:,.15g}"
    else:
        text = f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    return text.replace("-", "−")


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def odds(nats: float) -> str:
    """A log likelihood ratio, as how many times likelier it makes something."""
    return (
        "over a million times" if nats > _MILLION_TO_ONE else f"{number(math.exp(nats), 2)} times"
    )


def percent(share: float, least: float | None = None) -> str:
    """Never rounds a rare event to 0%, nor a near certainty to 100%.

    A share below `least` is too small to be worth spelling out, and reads "under" that.
    """
    if least is not None and share < least:
        return f"under {percent(least)}"
    if 0 < share < _RARE:
        return number(share, 2)
    if _NEARLY_ALL <= share < 1:
        return "over 99.9%" if 1000 * share > 999 else f"{100 * share:.1f}%"
    return f"{100 * share:.0f}%" if share >= _SMALL else f"{100 * share:.2g}%"


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length - 1]}…"


def count(value: float) -> str:
    """Three significant digits, with a power of ten only for a huge count."""
    return number(round(value)) if value < _HUGE else number(value, 2)


def place(state: Sequence[float], spreads: Sequence[float]) -> str:
    """A state, each value down to the third significant digit of its spread."""
    texts = [number(value, 3, spread) for value, spread in zip(state, spreads, strict=True)]
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def listing(items: Sequence[str], most: int = 12) -> str:
    """With commas between, cut short if there are many."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def with_unit(text: str, unit: str) -> str:
    return f"{text} {unit}".rstrip()


def duration(steps: float, time_step: float | None, time_unit: str, error: float = 0.0) -> str:
    """In the data's time units where there are any."""
    size = time_step or 1.0
    amount = number(steps * size) + (f" ± {number(error * size, 1)}" if error else "")
    unit = unit_of_time(time_step, time_unit)
    return f"{amount} {unit.removesuffix('s') if amount == '1' else unit}"


def unit_of_time(time_step: float | None, time_unit: str) -> str:
    return "steps" if time_step is None else time_unit or "time units"


def steps_ahead(steps: int, time_step: float | None, time_unit: str) -> str:
    """In steps, as it was asked for, and then in time. One serves if the two are the same."""
    time = duration(steps, time_step, time_unit)
    return time if time_step in (None, 1) else f"{duration(steps, None, '')} ({time})"
