"""Hand edits of a 1-D training set, kept in the URL as `add:x:y;move:index:x:y;drop:index`.

An index counts the points as they stand after the edits before it, so Undo drops the last edit.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics.scales import Scale
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.params import Param, Settings, read_number, write_number

MOST_EDITS = 200
_NUMBERS = {"add": 2, "move": 3, "drop": 1}


class Edit(NamedTuple):
    action: str
    numbers: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Edits(Param):
    def parse(self, text: str) -> Any:
        words = [edit.split(":") for edit in text.split(";")]
        edits = tuple(Edit(action, tuple(map(read_number, rest))) for action, *rest in words)
        if len(edits) > MOST_EDITS or not all(map(_well_formed, edits)):
            raise ValueError(text)
        return edits

    def remainder(self, settings: Settings) -> Any:
        """The points that were put somewhere by hand. Those that were deleted are gone anyway."""
        placed: list[tuple[float, ...] | None] = [None] * settings.get("m", 0)
        for action, numbers in settings[self.key]:
            if action == "add":
                placed.append(numbers)
            elif _names_a_point(numbers[0], len(placed)):
                row = int(numbers[0])
                placed[row : row + 1] = [numbers[1:]] if action == "move" else []
        return tuple(Edit("add", point) for point in placed if point)

    def format(self, value: Any) -> str:
        return write_edits(value)

    def allowed(self) -> str:
        return f"up to {MOST_EDITS} of add:x:y, move:index:x:y and drop:index, joined by semicolons"


def _well_formed(edit: Edit) -> bool:
    return _NUMBERS.get(edit.action) == len(edit.numbers) and all(map(math.isfinite, edit.numbers))


def _names_a_point(index: float, count: int) -> bool:
    return index.is_integer() and 0 <= index < count


def write_edits(edits: tuple[Edit, ...]) -> str:
    return ";".join(":".join([action, *map(write_number, rest)]) for action, rest in edits)


def apply_edits(X: Array, Y: Array, edits: tuple[Edit, ...], scale: Scale) -> tuple[Array, Array]:
    """X and Y are in model coordinates, and the edits in the data's units."""
    pairs = np.hstack([X, Y])
    for action, numbers in edits:
        if action != "drop" and not scale.admits(numbers[-2:]).all():
            raise _refusal(f"puts a point at {numbers[-2:]}, but this scale needs {scale.needs}")
        if action == "add":
            pairs = np.vstack([pairs, scale.to_model(numbers)])
        elif not _names_a_point(numbers[0], len(pairs)):
            raise _refusal(f"names point {numbers[0]:g}, but the points are 0 to {len(pairs) - 1}")
        elif action == "move":
            pairs[int(numbers[0])] = scale.to_model(numbers[1:])
        else:
            pairs = np.delete(pairs, int(numbers[0]), axis=0)
    if len(pairs) < 2:
        raise _refusal("leaves fewer than two training points")
    return pairs[:, :1], pairs[:, 1:]


def _refusal(fault: str) -> SettingError:
    return SettingError(f"An edit {fault}.", "edits")
