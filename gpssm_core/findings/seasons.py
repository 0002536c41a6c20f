"""On a log's cycle."""

from gpssm_core.findings import finding
from gpssm_core.wording import number, odds, percent


@finding()
def cycle_found(share: float, nats: float) -> str:
    return (
        f"It holds {percent(share)} of the variance, and makes the steps {odds(nats)} as likely "
        "as memory alone does."
    )


@finding()
def scale_for_season() -> str:
    return "On it, the cycle and what is left fit the log best."


@finding()
def over_the_cycle(name: str, low: float, at_low: str, high: float, at_high: str) -> str:
    spread = high - low
    return (
        f"Over the cycle, the median of {name} runs from {number(low, 3, spread)} ({at_low}) "
        f"to {number(high, 3, spread)} ({at_high})."
    )
