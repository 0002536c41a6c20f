"""The result of asking when a state first leaves or reaches a set."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array

TOO_RARE = "The mean time is too long to compute, so only a lower limit is known."
UNSEEN_WELL = (
    "The mean leaves out paths that first settle in another well. They are too rare to follow, "
    "but may stay there long enough to raise it."
)


@dataclass(frozen=True, eq=False)
class Passage:
    """When the event first happens, counting from step 1.

    `steps` is the expected number of steps. It is inf only if the event may never happen. It is
    nan if the event is too rare to resolve, and `at_least` is then what is known. `error` is one
    standard error for a simulation, and the change on refining the grid for the integral equation.
    `probability[k]` is the chance that the event happens within k steps.
    """

    steps: float
    error: float
    method: str  # "integral" or "simulation"
    probability: Array
    probability_error: Array
    at_least: float = 1.0
    note: str = ""
    time_step: float = 1.0

    @property
    def out_of_reach(self) -> bool:
        return bool(np.isnan(self.steps))

    @property
    def time(self) -> float:
        """The expected time, in the units of `time_step`."""
        return self.steps * self.time_step

    @property
    def times(self) -> Array:
        """The time of each entry of `probability`."""
        return np.arange(len(self.probability), dtype=float) * self.time_step


def runaway_note(share: float) -> str:
    return f"With probability {share:.2g} the state runs away to infinity first."
