"""What the trajectory figures draw, and the colours and axis limits that they share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.presentation.parts import on_the_clock
from gpssm_core.propagation import METHODS, Tube
from gpssm_core.propagation.tube import Past
from gpssm_core.systems import Trajectory
from gpssm_core.wording import duration
from gpssm_ui.framework.figures import (
    AFTER,
    ALERT,
    BEFORE,
    EXTRA,
    INK,
    MODEL,
    SAMPLED,
    TRUTH,
    Trace,
    faded,
    line,
    plain,
    points,
)
from gpssm_ui.model.training_data import TrainingData

PATHS = faded(AFTER, 0.45)
# Paths to draw: a few, or enough to show a split.
FEW_PATHS, _MANY_PATHS = 5, 24
# Axes make room for a true path that blows up only within this many widths of the training box.
_NEAR = 1.5
# A range below this share of the training box is rounding error.
_A_POINT = 1e-9


@dataclass(frozen=True, eq=False)
class Scene:
    """`start` and `paths` are in model coordinates. The first tube is the one that is filled in."""

    training: TrainingData
    model: Any  # For the figures of the map. Those against time need none.
    start: Array
    tubes: tuple[Tube, ...]
    paths: Array  # (k, steps + 1, n)
    truth: Trajectory | None

    @property
    def first(self) -> Tube:
        return self.tubes[0]

    @property
    def zoom(self) -> str:
        return plain(
            repr((self.training.system and self.training.system.key, self.training.space.names))
        )

    @property
    def near_truth(self) -> list[Array]:
        """The part of the true path that axes should hold, (k, n), if there is a true path."""
        if self.truth is None:
            return []
        states, region = self.truth.states, self.first.space.region
        if self.truth.blow_up_step is None:
            return [states]
        reach = _NEAR * np.ptp(region, axis=1)
        return [states[: _shown(reach[:, None] >= np.abs(states - region.mean(axis=1)).T)]]

    def edges(self, tube: Tube) -> Array:
        """Lower edge, centre and upper edge in the data's units, (3, steps + 1, n)."""
        tube = tube.coordinates
        lower, upper = tube.band()
        return self.training.space.to_data(np.array([lower, tube.quantile(0.5), upper]))

    def limits(self, state: int, series: Iterable[Array], reach: float) -> tuple[float, float]:
        """An axis that holds the start and each series, given in the data's units.

        A series that goes further than `reach` training ranges is cut short, so that one runaway
        cannot flatten the rest.
        """
        lowest, highest = self.training.space.to_data(self.first.space.region.T)[:, state]
        start = self.training.space.to_data(self.start)[state]
        lowest, highest = min(lowest, start), max(highest, start)
        size, ends = highest - lowest, [start]
        for values in series:
            if np.isfinite(values).any():
                low, high = np.nanmin(values), np.nanmax(values)
                wild = low < lowest - reach * size or high > highest + reach * size
                ends += (
                    [*np.clip([low, high], lowest - size, highest + size)] if wild else [low, high]
                )
        bottom, top = rounded_out(min(ends), max(ends), size)
        return max(bottom, self.training.space.scales[state].lowest - 0.01 * top), top


def drawn_paths(paths: Array, tube: Tube) -> Array:
    return paths[: FEW_PATHS if tube.split is None else _MANY_PATHS]


def true_path(truth: Trajectory, curve: Array, limits: ArrayLike, **style: Any) -> list[Trace]:
    """`curve`, (2, k), on axes with these `limits`. A blow-up ends at a mark within them."""
    ranges = np.asarray(limits, dtype=float)
    marks = []
    if truth.blow_up_step is not None:
        curve = curve[:, : _shown((ranges[:, :1] <= curve) & (curve <= ranges[:, 1:]))]
        label = "Has no next value" if truth.undefined else "Blows up"
        marks = [points(curve[0, -1:], curve[1, -1:], ALERT, label, 11, "x")]
    across, up = map(tamed, curve, ranges)
    style.setdefault("dash", "dash")
    return [line(across, up, TRUTH, "True system", **style), *marks]


def _shown(inside: np.ndarray) -> int:
    """How many points there are up to the last one that is inside along every axis."""
    return int(np.flatnonzero(inside.all(axis=0)).max(initial=0)) + 1


def rounded_out(low: float, high: float, fallback: float) -> tuple[float, float]:
    """Padded to round numbers, so that an axis holds still under small changes."""
    size = high - low if high - low > _A_POINT * fallback else fallback
    unit = 2.0 ** np.floor(np.log2(size / 8))
    return float((np.floor(low / unit - 0.3)) * unit), float(np.ceil(high / unit + 0.3) * unit)


def tamed(values: Array, limits: Sequence[float]) -> Array:
    """Values far off an axis, brought near enough for the browser to draw towards them."""
    margin = 40 * (limits[1] - limits[0])
    return np.clip(values, limits[0] - margin, limits[1] + margin)


def method_colours(shown: Sequence[str]) -> dict[str, str]:
    """Each method's own colour, except that the first one shown swaps its for the model's."""
    colours = dict(zip(METHODS, cycle((MODEL, INK, EXTRA, SAMPLED, BEFORE))))
    return colours | {next(iter(METHODS)): colours[shown[0]], shown[0]: MODEL}


def step_title(training: TrainingData, past: Past | None = None) -> str:
    """Such as "step (1 year each), from 2008"."""
    space, title = training.space, "step"
    if space.time_step is not None:
        title += f" ({duration(1, space.time_step, space.time_unit)} each)"
    if past is None or past.time_name is None:
        return title
    if past.dated:
        local = on_the_clock(past.time[-1:], past.zone)
        last = np.datetime_as_string(local[0], "auto").replace("T", " ")
        return f"{title}, from {last}"
    return f"{title}, from {past.time_name} {past.time[-1]:.10g}"
