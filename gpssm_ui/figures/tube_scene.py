"""What the trajectory figures draw, and the colours and axis limits that they share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.model import GPSSM
from gpssm_core.propagation import METHODS, Tube
from gpssm_core.systems import Trajectory
from gpssm_ui.figures.base import AFTER, BEFORE, EXTRA, INK, MODEL, faded, plain
from gpssm_ui.subject import Subject

PATHS = faded(AFTER, 0.45)


@dataclass(frozen=True, eq=False)
class Scene:
    """All in model coordinates. The first tube is the one that is filled in."""

    training: Subject
    model: GPSSM
    start: Array
    tubes: tuple[Tube, ...]
    paths: Array  # (k, steps + 1, n)
    truth: Trajectory | None

    @property
    def first(self) -> Tube:
        return self.tubes[0]

    @property
    def zoom(self) -> str:
        return plain(repr((self.training.system and self.training.system.key, self.training.names)))

    def edges(self, tube: Tube) -> Array:
        """Lower edge, centre and upper edge in the data's units, (3, steps + 1, n)."""
        lower, upper = tube.band()
        return self.training.to_data(np.array([lower, tube.quantile(0.5), upper]))

    def limits(self, state: int, series: Iterable[Array], reach: float) -> tuple[float, float]:
        """An axis that holds the start and each series, given in the data's units.

        A series that goes further than `reach` training ranges is cut short, so that one runaway
        cannot flatten the rest.
        """
        lowest, highest = self.training.to_data(self.model.region.T)[:, state]
        start = self.training.to_data(self.start)[state]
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
        return max(bottom, self.training.scales[state].lowest - 0.01 * top), top


def rounded_out(low: float, high: float, fallback: float) -> tuple[float, float]:
    """Padded to round numbers, so that an axis holds still under small changes."""
    size = high - low if high - low > 1e-9 * fallback else fallback
    unit = 2.0 ** np.floor(np.log2(size / 8))
    return float((np.floor(low / unit - 0.3)) * unit), float(np.ceil(high / unit + 0.3) * unit)


def tamed(values: Array, limits: Sequence[float]) -> Array:
    """Values far off an axis, brought near enough for the browser to draw towards them."""
    margin = 40 * (limits[1] - limits[0])
    return np.clip(values, limits[0] - margin, limits[1] + margin)


def method_colours(shown: Sequence[str]) -> dict[str, str]:
    """Each method's own colour, except that the first one shown swaps its for the model's."""
    colours = dict(zip(METHODS, cycle((MODEL, INK, EXTRA, AFTER, BEFORE))))
    return colours | {next(iter(METHODS)): colours[shown[0]], shown[0]: MODEL}


def step_title(training: Subject) -> str:
    if training.time_step is None:
        return "step"
    unit = training.time_unit or "time units"
    return f"step ({training.time_step:.4g} {unit[: -1 if training.time_step == 1 else None]} each)"
