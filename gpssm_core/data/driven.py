"""Which columns are plainly set from outside, by their names or by their steps."""

import re
from collections.abc import Sequence

import numpy as np

from gpssm_core.data.table import Column, carried_down

_INPUT = re.compile(
    r"u[ _]?\d?|(.*[ _.])?(inputs?|set[ _]?point|sp|cmd|command|demand|pwm|duty|throttle)([ _]?\d)?"
)
# A setpoint holds each level for so many rows, and its usual step is this share of its range.
# A coarse sensor also holds levels, but moves from each to the next.
_HELD_ROWS, _STEP_SHARE, _LEAST_STEPS = 5, 0.2, 2


def driven_columns(columns: Sequence[Column], run: Column | None) -> tuple[Column, ...]:
    """None if that would leave no state. Beside a v, a u is a component and no input."""
    paired = any(column.stem == "v" for column in columns)
    named = [c for c in columns if _INPUT.fullmatch(c.stem) and not (paired and c.stem == "u")]
    found = tuple(c for c in columns if c in named or _moves_in_steps(c, run))
    return found if len(found) < len(columns) else tuple(named * (len(named) < len(columns)))


def _moves_in_steps(column: Column, run: Column | None) -> bool:
    """A change from one run to the next is no step."""
    values = column.values[known := np.isfinite(column.values)]
    joins = np.nan_to_num(np.diff(carried_down(run.values)[known])) if run else 0
    changes = np.flatnonzero(steps := np.diff(values) * (joins == 0))
    if len(changes) < _LEAST_STEPS or np.median(np.diff(changes)) < _HELD_ROWS:
        return False
    return bool(np.median(np.abs(steps[changes])) > _STEP_SHARE * np.ptp(values))
