"""What the data leave unknown of an exit: its time and chance over plausible maps."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.calls import public
from gpssm_core.credible import Credible, plausible_maps
from gpssm_core.draws import FunctionDraws
from gpssm_core.dynamics import Dynamics, StateSpace, bounded_step
from gpssm_core.dynamics.boxes import scattered_starts
from gpssm_core.findings import find
from gpssm_core.findings import stability as say
from gpssm_core.progress import portion
from gpssm_core.shown import Shown
from gpssm_core.stability.times import first_exit
from gpssm_core.tolerances import ROUND_OFF_TAIL
from gpssm_core.transfer import survey

# The relative error of a simulated time. It is small beside the spread between the maps.
_ROUGH = 0.08
# With more panels than this where the steps land, a rough simulation costs less than the grid.
_FEW_PANELS = 40


@dataclass(frozen=True, eq=False)
class CredibleExit(Shown):
    """Of the mean `steps` until the exit, and of its `probability` within 0, 1, ... steps."""

    steps: Credible
    probability: Credible
    level: float
    space: StateSpace

    @property
    def summary(self) -> str:
        ends = float(self.steps.low), float(self.steps.high)
        return str(say.exit_between(*ends, self.level, self.space.time_step, self.space.time_unit))


@public
def credible_exit(
    model: Dynamics,
    x0: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    steps: int = 0,
    draws: int | None = None,
    level: float = 0.9,
    seed: int = 0,
) -> CredibleExit:
    """`first_exit` of each plausible map. A time out of reach counts as its lower limit."""
    return exits_of(plausible_maps(model, draws, level, seed), x0, lower, upper, steps, level)


def _needs_a_large_grid(draw: Dynamics) -> bool:
    if draw.space.n_states > 1:
        return False
    low, high = bounded_step(draw, scattered_starts(draw.space.region, 32)).extent(ROUND_OFF_TAIL)
    return survey(draw, np.array([[low.min(), high.max()]])).panels > _FEW_PANELS


@public
def exits_of(
    maps: FunctionDraws, x0: ArrayLike, lower: ArrayLike, upper: ArrayLike, steps: int, level: float
) -> CredibleExit:
    passages, simulate = [], _needs_a_large_grid(maps[0])
    for index, draw in enumerate(maps):
        exit_by = partial(first_exit, draw, x0, lower, upper, steps, seed=index, error=_ROUGH)
        with portion(index, len(maps)):
            if simulate:
                found = exit_by(method="simulation")
                # A time that is too long for one map's paths is likely to be so for the others'.
                simulate = not (found.out_of_reach or find(found.findings, say.unseen_well))
            passages.append(found if simulate else exit_by(method="auto"))
    times = [found.at_least if found.out_of_reach else found.steps for found in passages]
    chances = [found.probability for found in passages]
    return CredibleExit(
        Credible.of(times, level), Credible.of(chances, level), level, maps[0].space
    )
