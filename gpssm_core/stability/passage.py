"""The result of asking when a state first leaves or reaches a set."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.findings import Finding, find, paragraph
from gpssm_core.findings import stability as say
from gpssm_core.findings.sensor import in_doubt
from gpssm_core.shown import Shown


@dataclass(frozen=True, eq=False)
class Passage(Shown):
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
    findings: tuple[Finding, ...] = ()
    leaving: bool = True
    time_step: float | None = None
    time_unit: str = ""
    model_findings: tuple[Finding, ...] = ()

    @property
    def out_of_reach(self) -> bool:
        return bool(np.isnan(self.steps))

    @property
    def time(self) -> float:
        """The expected time, in the units of `time_step`."""
        return self.steps * (self.time_step or 1.0)

    @property
    def times(self) -> Array:
        """The time of each entry of `probability`."""
        return np.arange(len(self.probability), dtype=float) * (self.time_step or 1.0)

    @property
    def note(self) -> str:
        return paragraph(self.findings)

    @property
    def headline(self) -> Finding:
        answer = in_doubt(self.figures, self.model_findings)
        return find(self.findings, say.limits_out_of_sight) or answer

    @property
    def figures(self) -> Finding:
        """The chance within the horizon and the mean time, whether or not the data back them."""
        chance, error = float(self.probability[-1]), float(self.probability_error[-1])
        unseen = chance == 0 and self.steps != self.at_least
        return say.first_passage(
            self.leaving,
            horizon=len(self.probability) - 1,
            chance=(None if unseen else chance, error * (self.method == "simulation")),
            time=(self.steps, self.error, self.at_least),
            clock=(self.time_step, self.time_unit),
        )

    @property
    def summary(self) -> str:
        return str(self.headline)
