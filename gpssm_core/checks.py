"""Input checks that refuse with the field, the value and the remedy."""

from collections.abc import Collection
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array

MAX_STATES = 8


class InputError(ValueError):
    """Bad input. The message names the field, the value and the remedy."""


def finite_array(field: str, value: ArrayLike) -> Array:
    """`value` as floats, with no NaN or infinity."""
    try:
        if np.iscomplexobj(value):
            raise TypeError
        # A masked entry is missing, whatever lies under the mask.
        masked = isinstance(value, np.ma.MaskedArray)
        given = np.ma.filled(np.ma.asarray(value, float), np.nan) if masked else value
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{field} must hold real numbers only, not {value!r:.60}.") from None
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        bad = np.atleast_1d(array)[tuple(index)]
        raise InputError(f"{field}{index} is {bad}. Remove it or give a finite number.")
    return array


def state_vector(field: str, value: ArrayLike, n_states: int) -> Array:
    """One state, shape (n,)."""
    state = np.atleast_1d(finite_array(field, value))
    if state.shape != (n_states,):
        raise InputError(
            f"{field} has {state.size} value(s), but the model has {n_states} state(s). "
            "Give one number per state."
        )
    return state


def state_rows(field: str, value: ArrayLike, n_states: int) -> Array:
    """Many states, shape (k, n). A flat list is k states in 1-D, and one state above."""
    rows = finite_array(field, value)
    if rows.ndim < 2:
        rows = rows.reshape(-1, 1) if n_states == 1 else rows.reshape(1, -1)
    if rows.ndim != 2 or rows.shape[1] != n_states:
        raise InputError(
            f"{field} has shape {np.shape(value)}, but the model has {n_states} state(s). "
            f"Give an array of shape (k, {n_states})."
        )
    return rows


def whole_number(field: str, value: object, lowest: int, highest: int) -> int:
    """An integer within its limits."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if lowest <= number <= highest and number.is_integer():
            return int(value) if isinstance(value, int) else int(number)
    raise InputError(f"{field} is {value!r}. Give a whole number from {lowest:,} to {highest:,}.")


def one_of(field: str, value: object, choices: Collection[str]) -> str:
    """A name from a table."""
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(f"{field} is {value!r}. Choose one of: {', '.join(choices)}.")


def random_generator(seed: object) -> np.random.Generator:
    """The generator behind every `seed` argument."""
    return np.random.default_rng(whole_number("seed", seed, 0, 2**63))
