"""The limits on the time and memory of one panel's tubes. The library itself allows more."""

from collections.abc import Mapping

from gpssm_core.checks import InputError
from gpssm_core.model import GPSSM
from gpssm_core.propagation import MAX_SAMPLE_STEPS, METHODS
from gpssm_core.propagation.cost import cost_of_step
from gpssm_core.wording import count
from gpssm_ui.framework.page import MOST_MEGABYTES, MOST_MINUTES


def checked_seconds(model: GPSSM, samples: Mapping[str, int], steps: int) -> list[float]:
    """The estimated time of each method, with its samples. Past a limit, it says what to lower."""
    costs = [cost_of_step(model, method, size) for method, size in samples.items()]
    paths = max((size for method, size in samples.items() if METHODS[method].sampled), default=0)
    megabytes = max(cost.bytes for cost in costs) / 1e6
    if megabytes > MOST_MEGABYTES:
        raise InputError(
            f"These function draws would take {count(megabytes)} MB, and the limit is "
            f"{MOST_MEGABYTES} MB. Lower Samples to "
            f"{int(samples['functions'] * MOST_MEGABYTES / megabytes):,}."
        )
    minutes = steps * sum(cost.seconds for cost in costs) / 60
    if minutes > MOST_MINUTES:
        most = int(min(steps * MOST_MINUTES / minutes, MAX_SAMPLE_STEPS / max(paths, 1)))
        raise InputError(
            f"This could take {count(minutes + 0.5)} minutes, and the limit is {MOST_MINUTES}. "
            f"Lower Steps to {most:,}{', or lower Samples' * (paths > 0)}."
        )
    return [steps * cost.seconds for cost in costs]
