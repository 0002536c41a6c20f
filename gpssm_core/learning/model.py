"""A model that was learned from a log, and can forecast it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from numpy.typing import ArrayLike

from gpssm_core.arrays import Array, Mask
from gpssm_core.calls import public
from gpssm_core.data.result import Transitions
from gpssm_core.draws import FunctionDraws
from gpssm_core.dynamics import Dynamics, StateSpace
from gpssm_core.dynamics.scales import circles
from gpssm_core.learning.choices import Choice, Chosen
from gpssm_core.learning.forecasting import (
    PLAUSIBLE_MAPS,
    checked_paths,
    forecast_readings,
    simulated,
)
from gpssm_core.learning.hidden.draws import both, hidden_draws
from gpssm_core.learning.hidden.ensemble import last_state
from gpssm_core.learning.late_spikes import SpikeRule, spike_rules
from gpssm_core.learning.log import unwrapped
from gpssm_core.learning.off_scale import Fallback
from gpssm_core.learning.past import continuing
from gpssm_core.learning.reading import LogSource, last_rows
from gpssm_core.learning.recent.fitting import fit_recent
from gpssm_core.learning.recent.model import RecentMap
from gpssm_core.learning.sensing import Sensing
from gpssm_core.learning.smoothed import Smoothed
from gpssm_core.model import GPSSM
from gpssm_core.propagation import Tube


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedModel(GPSSM, Chosen):
    """`data` is the log as pairs, with the chosen lags and scales."""

    data: Transitions
    choices: Mapping[str, Choice]
    sensing: Sensing
    fallback: Fallback

    def __repr__(self) -> str:
        return f"LearnedModel({len(self.X):,} pairs of {', '.join(self.names)}: {self.summary})"

    @property
    def sensor_sd(self) -> Array:
        """(columns,), on each one's scale. Zero where none was found."""
        return self.sensing.sd

    @property
    def smoothed(self) -> Smoothed:
        """The true state at each row of the log, with its band."""
        return self.sensing.smoothed

    @cached_property
    def spike_rules(self) -> list[SpikeRule]:
        return spike_rules(self.space.scales, self.sensing.series.values, self.sensing.spikes)

    @property
    def space_of_readings(self) -> StateSpace:
        """With the box of the logged readings, which is wider than that of a hidden state."""
        return self.data.space

    def unscaled(self, columns: Mask) -> "LearnedModel":
        """Learned again, with these columns on a linear scale."""
        return self.fallback.model(self.data, columns)

    def last_state(self) -> tuple[Array, Array]:
        """`x0` and `x0_cov` for a tube of the true state from the end of the log."""
        return last_state(self, self.sensor_sd, self.sensing.last_run)

    def draw_functions(self, count: int, seed: int = 0) -> FunctionDraws:
        own, rival = self.sensing.posterior, self.sensing.rival
        if self.sensing.imitated:
            own, rival = None, own
        hidden = partial(hidden_draws, self, self.sensing.log, count=count, seed=seed)
        draws = hidden(own) if own else super().draw_functions(count, seed)
        draws = replace(draws, tether=self.mean_at if self.sensing.search.settles else None)
        return both(draws, hidden(rival)) if rival else draws

    @cached_property
    def forecast_draws(self) -> FunctionDraws:
        return self.draw_functions(PLAUSIBLE_MAPS)

    @property
    def plausible_maps(self) -> Dynamics:
        return self.forecast_draws.side_by_side

    @cached_property
    def recent_model(self) -> RecentMap | None:
        """The one that most of a forecast's paths start on, if any do."""
        if not self.choices["recent"].value:
            return None
        return fit_recent(self.data, self.sensing.log, self.sensing.search)

    @continuing
    def forecast(
        self, steps: int, history: LogSource | None = None, *, samples: int = 2000, seed: int = 0
    ) -> Tube:
        """The coming readings, from the end of the log or of `history`. Row 0 is its last row.

        Give the whole history, since a level and any cycle are read from its last 1,500 rows.
        """
        rows = self.sensing.last_run if history is None else last_rows(history, self.names)
        return forecast_readings(self, rows, steps, samples, seed)

    @public
    def simulate(
        self, histories: ArrayLike, steps: int, samples: int = 200, seed: int = 0
    ) -> Array:
        """Paths from many histories at once: (k, samples, steps + 1, columns).

        `histories` is (k, rows, columns), each in order of time and at least `lags` rows long.
        The recent map takes part as in `forecast`.
        """
        return simulated(self, *checked_paths(self, histories, steps, samples), seed)


class CircularModel(LearnedModel):
    """With an angle that goes all the way round: the map is periodic, and aims within one turn.

    That is the exact chain on the circle. The map is no longer a line plus something bounded.
    """

    growth = None
    far_slope = None

    def standardized(self, x: Array) -> Array:
        angles = circles(self.space.scales[: self.n_states])
        turns = {i: scale.period / self.x_scale[i] for i, scale in angles.items()}
        return unwrapped(super().standardized(self.space.on_turn(x.copy())), self.n_states, turns)

    def from_standard(self, x: Array, outputs: Array) -> Array:
        return self.space.on_turn(super().from_standard(x, outputs))
