"""The URL keys of the stability page."""

import math
from typing import Any

from gpssm_core.dynamics.simulation import MAX_STEPS
from gpssm_core.kernels import Stationary
from gpssm_ui.framework.params import Choice, Number, Numbers, Param, Ranges
from gpssm_ui.model.keys import (
    PLANE,
    STATE_KEYS,
    kernel_of,
    measured_count,
    state_count,
    whole_state,
)
from gpssm_ui.model.loop_keys import DATE
from gpssm_ui.model.system_keys import MODEL, is_simulated

WINDOWS = {
    "data": "The training data",
    "sharp": "The sharp bound's set",
    "rkhs": "The RKHS bound's set",
    "theorem": "Theorem 2's set",
}


def _sized(count: int, *also: int) -> dict[str, Any]:
    """Several numbers need a box of full width."""
    return {"counts": (count, *also), "half": count == 1}


def _limit(key: str, label: str, meaning: str) -> Numbers:
    return Numbers(
        key=key,
        label=label,
        help=meaning,
        lowest=-math.inf,
        highest=math.inf,
        follows=STATE_KEYS,
        adapt=lambda settings: _sized(measured_count(settings), 1),
    )


STABILITY_PARAMS: tuple[Param, ...] = (
    _limit("lower", "Lower limit", "Automatic until set."),
    _limit("upper", "Upper limit", "inf for none."),
    Ranges(
        key="target",
        label="Target",
        help="Low, high for each state in turn.",
        lowest=-math.inf,
        highest=math.inf,
        follows=STATE_KEYS,
        adapt=lambda settings: {"counts": (2, 2 * measured_count(settings))},
    ),
    DATE,
    Numbers(
        key="x0",
        label="Start",
        help="Or click a map.",
        follows=STATE_KEYS,
        adapt=lambda settings: _sized(state_count(settings)) | whole_state(settings),
    ),
    Number(
        key="horizon",
        label="Horizon",
        help="In steps.",
        default=100,
        lowest=1,
        highest=MAX_STEPS,
        costly=True,
        whole=True,
        half=True,
    ),
    Choice(
        key="window",
        label="Drift map shows",
        help="How far out the map under the bounds reaches.",
        options=WINDOWS,
        group=MODEL,
        when=lambda settings: issubclass(kernel_of(settings), Stationary),
        adapt=lambda settings: {"default": "sharp" if is_simulated(settings) else "data"},
    ),
    PLANE,
)
