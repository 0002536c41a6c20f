"""A plant that was learned from a log, and can forecast it given the coming inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, random_generator, whole_number
from gpssm_core.control.loop import Loop
from gpssm_core.control.plant import Plant
from gpssm_core.control.rules import Replay, input_rows
from gpssm_core.data.result import Series, Transitions
from gpssm_core.dynamics import KnownMap, StateSpace
from gpssm_core.dynamics.simulation import MAX_SAMPLES, run_chain
from gpssm_core.learning.choices import Choice, Chosen
from gpssm_core.learning.hidden.ensemble import filtered_states, rows_needed
from gpssm_core.learning.past import continuing, past_of
from gpssm_core.learning.reading import LogSource, last_rows
from gpssm_core.learning.sensing import Sensing
from gpssm_core.learning.smoothed import Smoothed
from gpssm_core.propagation import MAX_SAMPLE_STEPS, Tube
from gpssm_core.propagation.request import Request
from gpssm_core.propagation.sampled import sampled_tube
from gpssm_core.propagation.verdicts import judged
from gpssm_core.wording import listed

MAX_FREE_RUN = 100_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedPlant(Plant, Chosen):
    """`data` is the log's states as pairs. With `lead`, a row's inputs act on that same row.

    `squared_error` is that of its predictions of left-out blocks of the log.
    """

    data: Transitions
    choices: Mapping[str, Choice]
    sensor_sd: Array
    squared_error: float
    lead: bool = False
    sensing: Sensing | None = None

    def __repr__(self) -> str:
        driven = f"{', '.join(self.names)} driven by {', '.join(self.inputs)}"
        return f"LearnedPlant({len(self.data.X):,} pairs of {driven}: {self.summary})"

    @property
    def smoothed(self) -> Smoothed | None:
        """The true state at each row of the log, if it was hidden."""
        return self.sensing.smoothed if self.sensing and self.sensing.posterior else None

    def wired(self, *args: Any, **options: Any) -> Loop:
        loop = super().wired(*args, **options)
        loop.sensor_sd = self.sensor_sd
        return loop

    @continuing
    def forecast(
        self,
        steps: int,
        history: LogSource | None = None,
        inputs: Any = None,
        *,
        samples: int = 500,
        seed: int = 0,
    ) -> Tube:
        """The coming readings, from the end of the log or of `history`. Row 0 is its last row.

        `inputs` has the next `steps` rows of the input columns, or one row that holds throughout.
        """
        steps = whole_number("steps", steps, 1, MAX_FREE_RUN)
        samples = whole_number("samples", samples, 2, min(MAX_SAMPLES, MAX_SAMPLE_STEPS // steps))
        past = _past(self.data.series) if history is None else self._history(history)
        dated = None if history is None else past_of(history, self.names, 1)
        return self.run(past, self._coming(inputs, steps), samples, seed, dated)

    def run(self, past: Array, coming: Array, samples: int, seed: int, log: Any = None) -> Tube:
        """From unbroken rows of the states and then the inputs, under the `coming` inputs.

        Those rows end when `log` does, or else when the plant's own log does.
        """
        steps, m = len(coming), self.n_states
        hidden = self.sensing is not None and self.sensing.posterior is not None
        read_rows = min(rows_needed(self.joint, self.sensor_sd), len(past)) if hidden else 0
        depth = read_rows + max(self.lags, self.layout.input_lags)
        past = past[np.arange(len(past) - depth, len(past)).clip(0)]
        replay = Replay(np.vstack([past[:, m:], coming])[int(self.lead) :], len(past) - 1)
        loop = self.wired(self._read(self.layout.usual, None)[0], self._timed(replay, log))
        start, rng = loop.space.start(past[-self.lags :, :m]), random_generator(seed)

        def read(x: Array, lags: int = 1) -> Array:
            x = x.copy()
            x[:, : m * lags] += np.tile(self.sensor_sd, lags) * rng.standard_normal(
                (samples, m * lags)
            )
            return x

        starts = np.tile(start, (samples, 1))
        if hidden:
            history = loop.space.states("history", past[-read_rows:, :m])[None, :, :m]
            states = filtered_states(loop, self.sensor_sd, history, samples, rng)[0]
        else:
            states = read(starts, self.lags)
        later = (read(x[:, :m]) for x in run_chain(loop, states, steps, rng))
        own = self.space
        space = replace(
            StateSpace(own.region[:m], own.names[:m], own.scales[:m], own.units[:m], {}, m),
            time_step=own.time_step,
            time_unit=own.time_unit,
        )
        shown = KnownMap(np.asarray, 0.0, space)
        request = Request("monte_carlo", shown, start[:m], np.zeros((m, m)), steps, samples, seed)
        tube = judged(sampled_tube(request, starts[:, :m], later), request, False).in_units(space)
        untried = tuple(self.untried(coming))
        return replace(tube, findings=tube.findings + untried)

    def _timed(self, replay: Replay, log: Any) -> Replay:
        """With what the time itself adds, which is nothing without a season."""
        return replay

    def _coming(self, inputs: Any, steps: int) -> Array:
        names = listed([repr(name) for name in self.inputs])
        if inputs is None:
            raise InputError(
                f"A forecast needs the coming values of {names}. Give inputs, with {steps:,} "
                "row(s), or set them by feedback with under(...) and propagate that."
            )
        rows = input_rows(self.layout, inputs, "inputs")
        if 1 < len(rows) < steps:
            raise InputError(
                f"inputs has {len(rows):,} rows of {names}, and the forecast needs {steps:,}. "
                "Give more rows, or fewer steps."
            )
        return np.resize(rows, (steps, rows.shape[1]))

    def _history(self, history: LogSource) -> Array:
        """The states and then the inputs. An array has the columns in the order of the log's."""
        if isinstance(history, Transitions) and history.series.input_names == self.inputs:
            return _past(history.series)
        names = (*self.names, *self.inputs)
        rows = last_rows(history, names)
        if isinstance(history, np.ndarray | list):
            rows = rows[:, np.argsort(np.argsort(self.data.series.places))]
        whole = rows[np.flatnonzero(np.isnan(rows).any(axis=1)).max(initial=-1) + 1 :]
        if not len(whole):
            raise InputError(f"history ends in a row that lacks one of: {', '.join(names)}.")
        return whole


def _past(series: Series) -> Array:
    return np.hstack([series.values, series.inputs])[series.stretch == series.stretch[-1]]
