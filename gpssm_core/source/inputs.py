"""The equation, the grid and the conditions, checked and turned into arrays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpssm_core.arrays import Array, Mask
from gpssm_core.checks import InputError, finite_array, whole_number
from gpssm_core.formula import Formula, finite_values, read_formula

MAX_ORDER = 4
MAX_READINGS = 20_000
# With room for conditions that are typed beside the longest file.
MAX_CONDITIONS = MAX_READINGS + 1_000
MAX_GRID = 1_000_000
# Eighth powers of a lengthscale, times a variance, must stay within floating point.
SMALLEST, LARGEST = 1e-20, 1e20
# Values that differ by this share are the same, written two ways.
_ROUNDING = 1e-12
_PLAIN = {float, int, np.float64, np.int64, type(None)}

# A formula in u (or t or x), a callable, a constant, or the values on the grid.
Curve = str | Callable[[Array], ArrayLike] | ArrayLike


def derivative_name(order: int) -> str:
    return "y" + "′" * order


def number(field: str, value: object, lowest: float = -LARGEST, highest: float = LARGEST) -> float:
    """One number within its limits."""
    if isinstance(value, Real) and lowest <= float(value) <= highest:
        return float(value)
    raise InputError(f"{field} is {value!s:.60}. Give a number from {lowest:g} to {highest:g}.")


def read_grid(u: ArrayLike) -> Array:
    grid = np.array(finite_array("u", u), ndmin=1)
    if grid.ndim != 1 or not 1 <= grid.size <= MAX_GRID:
        raise InputError(f"u has shape {grid.shape}. Give a flat list of 1 to {MAX_GRID:,} places.")
    return grid


def read_curve(field: str, text: str) -> Formula:
    return read_formula(text, ["u"], field, {"t": "u", "x": "u"})


def on_grid(field: str, curve: Curve, u: Array) -> Array:
    """The curve's values at `u`, all finite."""
    if isinstance(curve, str):
        values = read_curve(field, curve).finite(u)
    elif callable(curve):
        values = finite_values(field, _spread(field, _call(curve, u), u), {"u": u})
    else:
        values = _spread(field, finite_array(field, curve), u)
    worst = np.abs(values).argmax()
    if abs(values[worst]) > LARGEST**2:
        raise InputError(
            f"{field} is {values[worst]:.3g} at u = {u[worst]:.6g}. "
            f"Keep it within ±{LARGEST**2:g}, by a shorter range or other units."
        )
    return values


def _call(function: Callable[[Array], ArrayLike], u: Array) -> Array:
    with np.errstate(all="ignore"):
        try:
            return np.asarray(function(u.copy()), dtype=float)
        except (TypeError, ValueError):  # written for one number at a time, like math.sin
            return np.vectorize(function, otypes=[float])(u)


def _spread(field: str, values: Array, u: Array) -> Array:
    if values.shape not in {(), u.shape}:
        raise InputError(
            f"{field} has shape {values.shape}. Give one number, or one for each of the "
            f"{len(u):,} places in u."
        )
    return np.full(u.shape, values)


def read_coefficients(coefficients: Sequence[Curve], u: Array) -> Array:
    """Row j multiplies derivative j of y. Zero rows at the end do not count towards the order."""
    if isinstance(coefficients, str) or not hasattr(coefficients, "__len__"):
        raise InputError(f'coefficients is {coefficients!r:.60}. Give a list, such as ["u", "1"].')
    if not 1 <= len(coefficients) <= MAX_ORDER + 1:
        raise InputError(
            f"coefficients has {len(coefficients)} entries. Give those of y, y′, y′′ and so on, "
            f"up to order {MAX_ORDER}."
        )
    fields = (f"The coefficient of {derivative_name(j)}" for j in range(len(coefficients)))
    rows = np.array([on_grid(f, curve, u) for f, curve in zip(fields, coefficients, strict=True)])
    if not rows.any():
        raise InputError("coefficients are all zero, so y has no part in it. Make one non-zero.")
    return rows[: np.flatnonzero(rows.any(axis=1)).max() + 1]


def coefficients_at(coefficients: Sequence[Curve], u: Array, places: Array) -> Array:
    """Between the places of `u`, a coefficient that was given by its values there is linear."""
    curves, order = list(coefficients), np.argsort(u)
    for j, curve in enumerate(curves):
        if not callable(curve) and np.ndim(curve):
            values = np.asarray(curve, dtype=float)[order]
            curves[j] = np.interp(places, u[order], values, np.nan, np.nan)
    return read_coefficients(curves, places)


@dataclass(frozen=True, eq=False)
class Conditions:
    """Derivative `orders[i]` of y at `locations[i]` was seen to be `values[i]`.

    A `noise_sd` of zero is exact, and NaN stands for the common noise sd.
    """

    locations: Array
    orders: NDArray[np.int_]
    values: Array
    noise_sd: Array

    def __len__(self) -> int:
        return len(self.values)

    def only(self, kept: Mask) -> "Conditions":
        return Conditions(
            self.locations[kept], self.orders[kept], self.values[kept], self.noise_sd[kept]
        )

    def describe(self, i: int) -> str:
        name = derivative_name(self.orders[i])
        return f"{name}({self.locations[i]:.12g}) = {self.values[i]:.12g}"

    def sds(self, common: float) -> Array:
        return np.where(np.isnan(self.noise_sd), common, self.noise_sd)

    def centred(self, prior_mean: float) -> Array:
        return self.values - prior_mean * (self.orders == 0)


def read_conditions(conditions: Iterable[Sequence[float | None]] | Array) -> Conditions:
    """Rows are (location, order, value), and perhaps a noise sd."""
    if isinstance(conditions, str) or not isinstance(conditions, Iterable):
        raise InputError(f"conditions is {conditions!r:.60}. Give a list, such as [(1, 0, 2.5)].")
    given = conditions if isinstance(conditions, np.ndarray) else list(conditions)
    if len(given) > MAX_CONDITIONS:
        raise InputError(
            f"There are {len(given):,} conditions, and the limit is {MAX_CONDITIONS:,}. "
            "Average neighbouring readings, or take a shorter stretch."
        )
    rows = _sound_table(given)
    if rows is None:
        checked = [_read_row(f"Condition {i + 1}", row) for i, row in enumerate(given)]
        rows = np.reshape(checked, (-1, 4))
    locations, orders, values, noise = rows.T
    return Conditions(locations, orders.astype(int), values, noise)


def _sound_table(given: Array | list[Sequence[float | None]]) -> Array | None:
    """Plain numbers with nothing wrong in them, which need not be checked row by row."""
    if isinstance(given, list):
        if not {tuple, list} >= set(map(type, given)) or len(set(map(len, given))) != 1:
            return None
        if not set(map(type, chain.from_iterable(given))) <= _PLAIN:
            return None
        try:
            given = np.array(given, dtype=float)
        except OverflowError:
            return None
    if given.dtype != float or given.shape[1:] not in {(3,), (4,)}:
        return None
    rows = np.full((len(given), 4), np.nan)
    rows[:, : given.shape[1]] = given
    orders, noise = rows[:, 1], rows[:, 3]
    sound = (np.abs(rows[:, :3]) <= LARGEST).all() and not ((noise < 0) | (noise > LARGEST)).any()
    whole = (orders == np.rint(orders)) & (orders >= 0) & (orders <= MAX_ORDER)
    return rows if sound and whole.all() else None


def _read_row(field: str, row: Sequence[float | None]) -> tuple[float, ...]:
    if isinstance(row, str) or not hasattr(row, "__len__") or len(row) not in (3, 4):
        raise InputError(
            f"{field} is {row!r:.60}. Give (location, derivative order, value), "
            "with a noise sd as a fourth entry if it has its own."
        )
    location, order, value, own = (*row, None)[:4]
    return (
        number(f"{field}'s location", location),
        whole_number(f"{field}'s derivative order", order, 0, MAX_ORDER),
        number(f"{field}'s value", value),
        np.nan if own is None or own != own else number(f"{field}'s noise sd", own, 0),
    )


def without_repeats(seen: Conditions, common: float) -> Conditions:
    """An exact condition said twice counts once, and said two ways is refused."""
    first: dict[tuple[float, int], int] = {}
    kept = np.ones(len(seen), bool)
    for i in np.flatnonzero(seen.sds(common) == 0).tolist():
        location, order, value = seen.locations[i], int(seen.orders[i]), seen.values[i]
        j = first.setdefault((location, order), i)
        kept[i] = j == i
        if abs(value - seen.values[j]) > _ROUNDING * abs(value):
            raise InputError(
                f"Conditions {j + 1} and {i + 1} contradict each other: "
                f"{derivative_name(order)}({location:g}) cannot be exactly {seen.values[j]:.12g} "
                f"and exactly {value:.12g}. Remove one, or give them a noise sd."
            )
    return seen.only(kept)
