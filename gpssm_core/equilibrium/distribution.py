"""A density in model coordinates, read per measured state and in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import InputError, finite_array, state_rows, whole_number
from gpssm_core.dynamics import StateSpace
from gpssm_core.dynamics.boxes import everywhere
from gpssm_core.dynamics.scales import Scale, circles
from gpssm_core.equilibrium.density import Mixture
from gpssm_core.equilibrium.wells import Well

_CURVE_POINTS = 241
# A peak lower than this share of the highest does not show in a figure.
_VISIBLE_PEAK = 1e-3
# A logarithm's far tail would take up nearly all of a picture, so it ends at this quantile.
_PICTURED = 0.999


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Distribution:
    """A `state` may also be a lagged copy, counted on from the measured states."""

    space: StateSpace
    density: Mixture
    mean: Array
    cov: Array
    wells: tuple[Well, ...] = ()

    @property
    def n_states(self) -> int:
        return len(self.mean)

    @property
    def sd(self) -> Array:
        return np.sqrt(np.diag(self.cov))

    @property
    def has_density(self) -> bool:
        return len(self.density.weights) > 0

    @property
    def weights_determined(self) -> bool:
        """If not, the density gives the wells equal shares, only so that each can be seen."""
        return all(well.weight is not None for well in self.wells)

    @property
    def region(self) -> Array:
        return self.space.shown_region

    def _axis(self, state: int) -> tuple[int, Scale]:
        """In equilibrium a lagged state is distributed like its original, which is smooth.

        It keeps its own scale, since a season's level was another a step ago.
        """
        state = whole_number("state", state, 0, self.space.n_states - 1)
        return int(self.space.originals[state]), self.space.scales[state]

    def _density(self, axes: list[int], scales: Sequence[Scale], x: Array) -> Array:
        """Of these states, at the rows of x. It is zero where their scales hold no value."""
        z = np.column_stack([s.to_model(column) for s, column in zip(scales, x.T, strict=True)])
        stretch = np.prod(
            [s.stretch(column) for s, column in zip(scales, z.T, strict=True)], axis=0
        )
        inside = (x >= [s.lowest for s in scales]) & (x <= [s.highest for s in scales])
        held, density = (np.isfinite(z) & inside).all(axis=1) & (stretch > 0), np.zeros(len(x))
        for shift in product(*(scale.copies for scale in scales)):
            density[held] += self.density.pdf(axes, z[held] + shift) / stretch[held]
        return density

    def pdf(self, x: ArrayLike) -> Array:
        """The density at k states, shape (k,)."""
        n = self.n_states
        return self._density(list(range(n)), self.space.scales[:n], state_rows("x", x, n))

    def _shares(self, lower: ArrayLike | None, upper: ArrayLike | None) -> Array:
        low = _bounds("lower", lower, -np.inf, self.n_states)
        high = _bounds("upper", upper, np.inf, self.n_states)
        if (low > high).any():
            raise InputError(f"lower {low.tolist()} is above upper {high.tolist()}. Swap them.")
        low, high = self.space.limits(low, high)
        bounded = np.flatnonzero(np.isfinite(low) | np.isfinite(high)).tolist()
        if len(bounded) == 1:
            swap = [bounded[0], self._axis(bounded[0])[0]]
            low[swap], high[swap] = low[swap[::-1]], high[swap[::-1]]
        shifts = [np.zeros(len(low))]
        for i in np.flatnonzero(np.isfinite(low) | np.isfinite(high)):
            scale = self.space.scales[i]
            low[i], high[i] = scale.sides(low[i], high[i])
            shifts = [s + copy * np.eye(len(low))[i] for s in shifts for copy in scale.copies]
        return np.sum([self.density.shares(low + s, high + s) for s in shifts], axis=0)

    def probability(self, lower: ArrayLike | None = None, upper: ArrayLike | None = None) -> float:
        """The mass of a box. Each side is one number per state, or one for all; inf is allowed."""
        return float(np.clip(self._shares(lower, upper).sum(), 0, 1))

    def box(self, state: int, lower: float = -np.inf, upper: float = np.inf) -> Array:
        """(2, n): the `lower` and `upper` that limit one state alone."""
        box = everywhere(self.n_states)
        box[state] = lower, upper
        return box.T

    def rarer_side(self, limit: float, state: int = 0) -> tuple[str, dict[str, float]]:
        """Its name, "below" or "above", and the `lower` or `upper` that bounds it."""
        scale = self.space.scales[state]
        # Nothing is below the lowest value, so the question is of the other side.
        if limit == scale.highest or (limit != scale.lowest and 2 * self.cdf(limit, state) <= 1):
            return "below", {"upper": scale.beyond(limit, -1)}
        return "above", {"lower": scale.beyond(limit, 1)}

    @cached_property
    def mass_outside_region(self) -> float:
        """The share of time that the measured states spend outside the range of their data."""
        return 1 - self.probability(*self.region.T)

    def quantiles(self, levels: ArrayLike = (0.025, 0.5, 0.975)) -> Array:
        """(len(levels), n): each state's quantiles."""
        wanted = finite_array("levels", levels).ravel()
        if not ((wanted > 0) & (wanted < 1)).all():
            raise InputError(f"levels are {wanted.tolist()}. Give numbers between 0 and 1.")
        if not self.has_density:
            return np.full((len(wanted), self.n_states), np.nan)
        return np.column_stack([self.quantiles_of(i, wanted) for i in range(self.n_states)])

    def quantiles_of(self, state: int, levels: ArrayLike) -> Array:
        i, scale = self._axis(state)
        if circles([scale]):
            turn = self.marginal(state)[0]
            return np.interp(np.asarray(levels), self.cdf(turn, state), turn)
        return scale.to_data([self.density.quantile(i, level) for level in np.ravel(levels)])

    @public
    def cdf(self, x: ArrayLike, state: int = 0) -> Array:
        """The probability that one state is at most each value of x."""
        i, scale = self._axis(state)
        z = scale.upper_to_model(finite_array("x", x).ravel())
        if not (angle := circles([scale]).get(0)):
            return self.density.cdf(i, z)
        ends = np.append(z.clip(angle.cut, angle.cut + angle.period), angle.cut)
        below = np.sum([self.density.cdf(i, ends + turns) for turns in angle.copies], axis=0)
        return below[:-1] - below[-1]

    def marginal(self, state: int = 0, x: ArrayLike | None = None) -> tuple[Array, Array]:
        """(x, density) of one state. By default x covers the mass and resolves every peak."""
        i, scale = self._axis(state)
        if x is not None:
            points = finite_array("x", x).ravel()
            return points, self._density([i], [scale], points[:, None])
        if not self.has_density:
            return np.empty(0), np.empty(0)
        if angle := circles([scale]).get(0):
            turn = np.linspace(angle.cut, angle.cut + angle.period, _CURVE_POINTS)
            return self.marginal(state, turn)
        return scale.density_to_data(*self.density.curve(i, _CURVE_POINTS))

    @public
    def joint(self, first: int = 0, second: int = 1, size: int = 161) -> tuple[Array, Array, Array]:
        """(x, y, density) of two states on an even grid; density[j, i] is at (x[i], y[j])."""
        (i, across), (j, up) = self._axis(first), self._axis(second)
        if first == second:
            raise InputError(f"first and second are both {first}. Give two different states.")
        size = whole_number("size", size, 2, 1000)
        if not self.has_density:
            return np.empty(0), np.empty(0), np.empty((0, 0))
        u, v = (np.linspace(*self.density.span(axis), size) for axis in (i, j))
        x, density = _on_even_cells(across, u, self.density.table(first, second, u, v))
        y, density = _on_even_cells(up, v, density.T)
        return x, y, density.T

    @cached_property
    def modes(self) -> Array:
        """(k, n): for one state every visible peak of the density; above, the top of each well."""
        if self.n_states > 1 or not self.has_density:
            return np.array([well.peak for well in self.wells]).reshape(-1, self.n_states)
        x, density = self.marginal()
        height = np.pad(density, 1)
        tops = (density > height[:-2]) & (density >= height[2:])
        tops &= density > _VISIBLE_PEAK * density.max()
        if (scale := self.space.scales[0]) is not scale.uncensored:
            return scale.to_data(scale.to_model(x[tops]))[:, None]
        modes = []
        for top in np.flatnonzero(tops).tolist():
            closer = np.linspace(x[max(top - 1, 0)], x[min(top + 1, len(x) - 1)], 101)
            modes.append(closer[self.pdf(closer).argmax()])
        return np.array(modes)[:, None]


def _on_even_cells(scale: Scale, z: Array, rows: Array) -> tuple[Array, Array]:
    """Each row, a density over even nodes z, as one over even cells of the user's units."""
    if scale.name == "linear":
        return z, rows
    total, spacing = np.cumsum(rows.sum(axis=0)), z[1] - z[0]
    top = z[np.searchsorted(total, _PICTURED * total[-1])]
    edges = np.linspace(scale.to_data(z[0]), scale.to_data(top), len(z) + 1)
    cuts, ends = scale.limit_to_model(edges), z + spacing / 2
    masses = [np.diff(np.interp(cuts, ends, np.cumsum(row), left=0)) for row in rows]
    return (edges[1:] + edges[:-1]) / 2, np.array(masses) * spacing / np.diff(edges)


def _bounds(name: str, value: ArrayLike | None, default: float, n_states: int) -> Array:
    try:
        bounds = np.full(n_states, default if value is None else value, dtype=float)
    except (TypeError, ValueError):
        bounds = np.full(n_states, np.nan)
    if np.isnan(bounds).any():
        raise InputError(
            f"{name} is {value!r:.60}. Give one number for each of the {n_states} state(s); "
            "inf is allowed."
        )
    return bounds
