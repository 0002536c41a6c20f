"""A training set, checked, with its lags found and its columns standardised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.checks import MAX_STATES, InputError, finite_array
from gpssm_core.dynamics import StateSpace

MAX_PAIRS = 1_000_000
# Variances in the data's units have to fit a float, and without standardising so do their products.
LARGEST, LARGEST_RAW = 1e140, 1e30


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Pairs (X[j], Y[j]). The GPs see (X - x_offset) / x_scale and (Y - y_offset) / y_scale."""

    X: Array
    Y: Array
    space: StateSpace
    x_offset: Array
    x_scale: Array
    y_offset: Array
    y_scale: Array

    def standardized(self, x: Array) -> Array:
        """States in the GPs' coordinates."""
        # Column by column in memory: NumPy is several times slower along rows this short.
        return np.subtract(x, self.x_offset, order="F") / self.x_scale

    def from_standard(self, x: Array, outputs: Array) -> Array:
        """Standardised next states at states x, in model coordinates, with the lags filled in."""
        following = outputs * self.y_scale + self.y_offset
        for lagged, source in self.space.lags.items():
            following[:, lagged] = x[:, source]
        return following

    def slope_from_standard(self, slopes: Array) -> Array:
        """The same for Jacobians, (..., n, n)."""
        slopes = slopes * (self.y_scale[:, None] / self.x_scale)
        slopes[..., list(self.space.lags), list(self.space.lags.values())] = 1
        return slopes

    def radius(self, slopes: Array) -> Array:
        """The spectral radius of linear maps, given the standardised rows of the random states."""
        square = np.eye(self.space.n_states)[:, self.space.random] @ slopes
        return np.abs(np.linalg.eigvals(self.slope_from_standard(square))).max(axis=-1)


def training_set(
    X: ArrayLike,
    Y: ArrayLike,
    names: Sequence[str] | None,
    standardize: bool,
    power: int = 1,
    space: StateSpace | None = None,
) -> TrainingSet:
    """`power` is the highest that the kernel raises the states to.

    A `space` declares the names, scales and lags. If it has no lags, they are the columns of
    Y that repeat a column of X.
    """
    if standardize not in (True, False):
        raise InputError(f"standardize is {standardize!r}. Give True or False.")
    most = MAX_STATES if space is None else max(MAX_STATES, space.n_states)
    inputs, outputs = _columns("X", X, most), _columns("Y", Y, most)
    if inputs.shape != outputs.shape:
        raise InputError(
            f"X has shape {inputs.shape} and Y has shape {outputs.shape}. "
            "Give one next state in Y for each state in X."
        )
    n = inputs.shape[1]
    region = np.column_stack([inputs.min(axis=0), inputs.max(axis=0)])
    if space is None:
        labels = _names(_headers(X) if names is None else names, n)
        space = StateSpace.of(region, labels)
    elif space.n_states != n:
        raise InputError(f"space has {space.n_states} state(s), but X has {n}. Give X's own.")
    space = replace(space, region=region, lags=space.lags or _lags(inputs, outputs))
    limit = LARGEST if standardize else LARGEST_RAW ** (1 / power)
    check_columns("X", space.names, inputs, limit)
    check_columns("Y", space.names, outputs, limit)
    if not standardize:
        zero, one = np.zeros(n), np.ones(n)
        return TrainingSet(inputs, outputs, space, zero, one, zero, one)
    scales = inputs.mean(axis=0), inputs.std(axis=0), outputs.mean(axis=0), outputs.std(axis=0)
    return TrainingSet(inputs, outputs, space, *scales)


def _columns(field: str, value: ArrayLike, most: int) -> Array:
    table = finite_array(field, value)
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or not 1 <= table.shape[1] <= most:
        raise InputError(
            f"{field} has shape {table.shape}. "
            f"Give one row per pair and one column per state, with 1 to {MAX_STATES} states."
        )
    if not 2 <= len(table) <= MAX_PAIRS:
        raise InputError(f"{field} has {len(table):,} row(s). Give 2 to {MAX_PAIRS:,} pairs.")
    # A copy, so that the caller's later edits cannot change the model.
    return np.array(table, order="C")


def _headers(table: ArrayLike) -> list[str] | None:
    """The column names of a data frame."""
    headers = list(getattr(table, "columns", ()))
    return headers if headers and all(isinstance(header, str) for header in headers) else None


def _names(names: Sequence[str] | None, n: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    labels = (names,) if isinstance(names, str) else tuple(map(str, names))
    if len(labels) != n:
        raise InputError(f"names has {len(labels)} entries for {n} state(s). Give one per state.")
    return labels


def check_columns(field: str, names: Sequence[str], table: Array, limit: float = LARGEST) -> None:
    for name, column in zip(names, table.T, strict=True):
        _check_column(f"Column {name!r} of {field}", column, limit)


def _check_column(title: str, column: Array, limit: float) -> None:
    low, high = float(column.min()), float(column.max())
    size = max(-low, high)
    if high - low <= 8 * np.finfo(float).eps * size:
        raise InputError(
            f"{title} is constant (always {low:.6g}), so it has no dynamics to learn. Leave it out."
        )
    if size > limit or high - low < 1 / limit:
        remedy = "Change its unit" if limit == LARGEST else "Standardise it or change its unit"
        raise InputError(
            f"{title} runs from {low:.3g} to {high:.3g}. "
            f"{remedy}, so that its size and spread are between {1 / limit:.2g} and {limit:.2g}."
        )


def _lags(X: Array, Y: Array) -> dict[int, int]:
    n = X.shape[1]
    return {
        i: j
        for i in range(n)
        for j in reversed(range(n))
        if Y[0, i] == X[0, j] and np.array_equal(Y[:, i], X[:, j])
    }
