"""What a state is, and the way between the user's units and model coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array, Indices
from gpssm_core.checks import InputError, finite_array, state_rows, state_vector
from gpssm_core.dynamics.scales import SCALES, Scale, circles
from gpssm_core.tolerances import TINY

_HERMITE_NODES = 40


@dataclass(frozen=True, eq=False)
class StateSpace:
    """Dynamics work on n model coordinates: each state on its scale, and its lagged copies.

    Users give and get the first `measured` of them, in their own units.
    """

    region: Array  # (n, 2), in model coordinates: where the dynamics are known
    names: tuple[str, ...]
    scales: tuple[Scale, ...]
    units: tuple[str, ...]  # "" where unknown, or where the name holds it
    lags: Mapping[int, int]  # {i: j}: the next state i is a copy of the current state j
    measured: int
    time_step: float | None = None
    time_unit: str = ""  # A plural such as "years", or "" if unknown

    @classmethod
    def of(
        cls,
        region: ArrayLike,
        names: Sequence[str] | None = None,
        lags: Mapping[int, int] | None = None,
    ) -> "StateSpace":
        """States that are modelled just as the user has them."""
        box = np.asarray(region, dtype=float).reshape(-1, 2)
        n = len(box)
        numbered = ("x",) if n == 1 else tuple(f"x{i + 1}" for i in range(n))
        return cls(box, tuple(names or numbered), (SCALES["linear"],) * n, ("",) * n, lags or {}, n)

    @property
    def n_states(self) -> int:
        return len(self.region)

    @cached_property
    def widths(self) -> Array:
        return np.ptp(self.region, axis=1)

    @cached_property
    def random(self) -> list[int]:
        """The states that are not lagged copies."""
        return [i for i in range(self.n_states) if i not in self.lags]

    @cached_property
    def originals(self) -> Indices:
        """For each state, the one that it is a lagged copy of; itself if it is none."""
        sources = np.array([self.lags.get(i, i) for i in range(self.n_states)])
        originals = np.arange(self.n_states)
        for _ in self.lags:
            originals = sources[originals]
        return originals

    @cached_property
    def linear(self) -> bool:
        return all(scale.name == "linear" for scale in self.scales)

    @property
    def scale_names(self) -> tuple[str, ...]:
        """Whether or not the states are censored."""
        return tuple(scale.uncensored.name for scale in self.scales)

    @property
    def plain(self) -> bool:
        """Whether the user's states are the model's coordinates."""
        return self.linear and self.measured == self.n_states

    @cached_property
    def coordinates(self) -> "StateSpace":
        """The space of a user who works in model coordinates, as the solvers do."""
        n = self.n_states
        return self if self.plain else replace(self, scales=(SCALES["linear"],) * n, measured=n)

    @property
    def labels(self) -> tuple[str, ...]:
        """Names with their units, for axes and headings."""
        pairs = zip(self.names, self.units, strict=True)
        return tuple(f"{name} ({unit})" if unit else name for name, unit in pairs)

    def _each(self, method: str, values: ArrayLike) -> Array:
        columns = np.moveaxis(np.asarray(values, dtype=float), -1, 0)
        pairs = zip(self.scales, columns, strict=False)
        return np.stack([getattr(scale, method)(column) for scale, column in pairs], axis=-1)

    def to_data(self, z: ArrayLike) -> Array:
        """States (..., n), or their first columns, in the user's units."""
        return np.asarray(z, dtype=float) if self.linear else self._each("to_data", z)

    def to_model(self, x: ArrayLike) -> Array:
        """The way back. A value that its scale cannot hold gives -inf."""
        return np.asarray(x, dtype=float) if self.linear else self._each("to_model", x)

    def stretch(self, z: Array) -> Array:
        """d to_data / dz, for each entry."""
        return np.ones(z.shape[-1])[None] if self.linear else self._each("stretch", z)

    def on_turn(self, z: Array) -> Array:
        """States (k, n), changed in place so that each angle that goes round is within its turn."""
        for i, scale in circles(self.scales[: self.measured]).items():
            z[:, i] = scale.to_model(z[:, i])
        return z

    def shown(self, z: Array) -> Array:
        """The measured states of z, (..., n), in the user's units."""
        return self.to_data(z[..., : self.measured])

    @property
    def shown_region(self) -> Array:
        """(measured, 2): the region in the user's units."""
        return self.shown(self.region.T).T

    def gaussian_moments(self, mean: Array, cov: Array) -> tuple[Array, Array]:
        """Those of `shown(z)` for z ~ N(mean, cov), with any leading axes.

        With a_ik the Hermite coefficients of state i, cov_ij = Σ_k a_ik a_jk ρ_ijᵏ (Mehler).
        """
        m = self.measured
        mean, cov = mean[..., :m], cov[..., :m, :m]
        if self.linear:
            return mean, cov
        nodes, weights = hermegauss(_HERMITE_NODES)
        roots = np.sqrt(weights / weights.sum())[:, None]
        basis = hermevander(nodes, _HERMITE_NODES - 1) * roots
        projection = basis / np.linalg.norm(basis, axis=0) * roots
        sd = np.sqrt(cov.diagonal(axis1=-2, axis2=-1))
        terms = self.to_data(mean[..., None, :] + nodes[:, None] * sd[..., None, :]).mT @ projection
        correlation = cov / np.maximum(sd[..., None] * sd[..., None, :], TINY)
        powers = correlation[..., None] ** np.arange(1, _HERMITE_NODES)
        shown = np.einsum("...ik,...jk,...ijk->...ij", terms[..., 1:], terms[..., 1:], powers)
        return terms[..., 0], shown

    def states(self, field: str, value: ArrayLike) -> Array:
        """The user's k states in model coordinates, (k, n).

        Each is a value per measured state, taken to have held for all its lags, or else a value
        for every lag too, newest first.
        """
        given = finite_array(field, value)
        whole = given.shape[-1:] == (self.n_states,) and (given.ndim > 1 or self.measured > 1)
        rows = state_rows(field, given, self.n_states if whole else self.measured)
        z = self.to_model(rows)
        for row, i in np.argwhere(np.isinf(z)) if not self.linear else ():
            raise InputError(
                f"{field} has {rows[row, i]:g} for {self.names[i]}, "
                f"but its {self.scales[i].name} scale needs {self.scales[i].needs}."
            )
        return z if z.shape[1] == self.n_states else z[:, self.originals]

    def start(self, x0: ArrayLike) -> Array:
        """One state in model coordinates, (n,), from a log's last rows or a flat list.

        A flat list has the newest values first. Rows beyond the lags are dropped, and the oldest is
        taken to have held before.
        """
        given, depth = finite_array("x0", x0), self.n_states // self.measured
        if given.ndim == 2 and given.shape[1] == self.measured and len(given):
            rows = given[::-1]
        elif given.ndim == 1 and depth > 1 and given.size and not given.size % self.measured:
            rows = given.reshape(-1, self.measured)
        else:
            count = self.n_states if given.size == self.n_states else self.measured
            rows = state_vector("x0", given, count).reshape(-1, self.measured)
        history = rows[np.minimum(np.arange(depth), len(rows) - 1)]
        return self.states("x0", history.reshape(1, -1))[0]

    def limits(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """A box on the measured states as one in model coordinates. Lagged copies are free."""
        sides = np.outer([-np.inf, np.inf], np.ones(self.n_states))
        sides[0, : len(lower)] = self._each("limit_to_model", lower)
        sides[1, : len(upper)] = self._each("upper_to_model", upper)
        return sides[0], sides[1]
