"""How far a result can be trusted. For a chosen grid, that is worked out when first asked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from gpssm_core.arrays import Array

if TYPE_CHECKING:
    from gpssm_core.equilibrium.result import Equilibrium

Fault = Literal["none", "interval", "q", "both"]


@dataclass(frozen=True, eq=False)
class Assessment:
    converged: bool
    notes: tuple[str, ...] = ()
    fault: Fault = "none"
    error: float | None = None
    reference: "Equilibrium | None" = None
    suggested_interval: Array | None = None
    suggested_q: int | None = None


@dataclass(frozen=True, eq=False)
class Deferred:
    """An assessment that needs a second solve. Pickling runs it, and keeps only the outcome."""

    work: Callable[[], Assessment]

    @cached_property
    def outcome(self) -> Assessment:
        return self.work()

    def __reduce__(self) -> tuple[type[Assessment], tuple[object, ...]]:
        return Assessment, tuple(vars(self.outcome).values())


@dataclass(frozen=True, eq=False)
class Assessed:
    """Offers the parts of an assessment as a result's own attributes."""

    assessment: Assessment | Deferred

    @property
    def _assessed(self) -> Assessment:
        return self.assessment.outcome if isinstance(self.assessment, Deferred) else self.assessment

    @property
    def converged(self) -> bool:
        """Whether the answer is confirmed on the whole space."""
        return self._assessed.converged

    @property
    def notes(self) -> tuple[str, ...]:
        return self._assessed.notes

    @property
    def fault(self) -> Fault:
        return self._assessed.fault

    @property
    def error(self) -> float | None:
        """A chosen grid's distance from the converged answer. None if that was not needed."""
        return self._assessed.error

    @property
    def reference(self) -> "Equilibrium | None":
        """The converged answer, if a chosen grid missed it."""
        return self._assessed.reference

    @property
    def suggested_interval(self) -> Array | None:
        return self._assessed.suggested_interval

    @property
    def suggested_q(self) -> int | None:
        return self._assessed.suggested_q
