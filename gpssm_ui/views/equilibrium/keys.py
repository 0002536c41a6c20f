"""The URL keys of the equilibrium page."""

from functools import partial
from typing import Any

from gpssm_ui.framework.params import Choice, Number, Numbers, Param, Settings, Text, Toggle
from gpssm_ui.model.keys import (
    MODEL_KEYS,
    MODEL_PARAMS,
    PLANE,
    READINGS,
    STATE_KEYS,
    measured_count,
    one_or_per_state,
    state_count,
    state_labels,
    whole_state,
)
from gpssm_ui.model.loop_keys import PHASE
from gpssm_ui.model.system_keys import base_system, is_simulated

SOLVER = "Solver"
EXPLORE = "Explore"
NO_SWEEP = "none"
# The most parts per axis, by the number of states. Above three there is no grid.
MOST_PARTS = {1: 4000, 2: 1000, 3: 80}
_SLIDER_PARTS = {1: 400, 2: 200, 3: 40}
# Below its unstable fixed point the true cubic map runs away.
_CUBIC_LIMIT = -3.4


def _has_grid(settings: Settings) -> bool:
    return state_count(settings) in MOST_PARTS


def _fold(settings: Settings) -> dict[str, Any]:
    """The grid is the paper's subject, but no concern of someone who has brought a log."""
    return {} if is_simulated(settings) else {"group": SOLVER}


def _sides(settings: Settings) -> dict[str, Any]:
    return one_or_per_state(settings) | _fold(settings)


def _parts(settings: Settings) -> dict[str, Any]:
    n = state_count(settings)
    return {"highest": MOST_PARTS[n], "slider": (4, _SLIDER_PARTS[n], 1)} | _fold(settings)


def _states(settings: Settings) -> dict[str, Any]:
    measured = state_labels(settings)[: measured_count(settings)]
    return {"options": {str(i): name for i, name in enumerate(measured, 1)}}


def _start(settings: Settings) -> dict[str, Any]:
    default = base_system(settings).x0 if is_simulated(settings) else None
    return whole_state(settings) | {"default": default}


def _sweepable(settings: Settings) -> dict[str, Any]:
    own = base_system(settings).parameters if is_simulated(settings) else ()
    keys = [*(parameter.key for parameter in own), "sd", "sensor", "m", "span", "ell", "sf", "sn"]
    labels = {p.key: p.label for p in MODEL_PARAMS} | {p.key: p.label for p in own}
    of_loop = {"setpoint": "The input's setpoint", "gain": "The feedback's gain"}
    options = {NO_SWEEP: "Nothing"} | (of_loop if "loop" in settings else {})
    return {"options": options | {k: labels[k] for k in keys if k in settings}}


_edge = partial(Numbers, half=True, follows=STATE_KEYS, when=_has_grid, adapt=_sides)

_GRID_PARAMS = (
    _edge(key="a", argument="interval", label="Interval from", help="Automatic until set."),
    _edge(key="b", argument="interval", label="Interval to", help="Automatic until set."),
    Number(
        key="q",
        label="Grid parts q",
        help="Equal parts per axis. Clear it for automatic.",
        lowest=2,
        highest=MOST_PARTS[1],
        whole=True,
        follows=STATE_KEYS,
        when=_has_grid,
        costly=True,
        adapt=_parts,
    ),
    Choice(
        key="solver",
        label="Solver",
        help="Algorithm 1 is the paper's least squares, for small grids.",
        options={"auto": "Default", "paper": "Algorithm 1"},
        default="auto",
        group=SOLVER,
        follows=STATE_KEYS,
        when=_has_grid,
    ),
)

PARAMS: tuple[Param, ...] = (
    *MODEL_PARAMS,
    PHASE,
    *_GRID_PARAMS,
    PLANE,
    READINGS,
    Choice(
        key="state",
        label="State to report",
        help="For the verdict and the checks.",
        default="1",
        follows=STATE_KEYS,
        when=lambda settings: len(_states(settings)["options"]) > 1,
        adapt=_states,
    ),
    Number(
        key="limit",
        label="Limit",
        help="How often is the state beyond it?",
        placeholder="none",
        optional=True,
        follows=(*STATE_KEYS, "state"),
        adapt=lambda s: {"default": _CUBIC_LIMIT} if s["system"] == "cubic" else {},
    ),
    Numbers(
        key="x0",
        label="Start",
        help="Where the animation of eq. 17 begins.",
        group=EXPLORE,
        follows=STATE_KEYS,
        adapt=_start,
    ),
    Toggle(
        key="edit",
        label="Edit points by hand",
        help="Click to add or delete a point; drag to move one.",
        default=False,
        group=EXPLORE,
        when=lambda settings: state_count(settings) == 1 and "loop" not in settings,
    ),
    Choice(
        key="sweep",
        label="Sweep",
        help="Draws the equilibrium against one parameter.",
        default=NO_SWEEP,
        group=EXPLORE,
        follows=("system", "kernel"),
        adapt=_sweepable,
    ),
    Numbers(
        key="over",
        label="Sweep over",
        help="From, to. Automatic until set.",
        counts=(2,),
        group=EXPLORE,
        follows=("system", "kernel", "sweep"),
        when=lambda settings: settings["sweep"] != NO_SWEEP,
    ),
    Text(
        key="pin",
        label="Pinned result",
        help="The keys of an earlier view, drawn for comparison.",
        default="",
        longest=8000,
        hidden=True,
        follows=STATE_KEYS,
    ),
)
GRID_KEYS = tuple(param.key for param in _GRID_PARAMS)
SOLUTION_KEYS = (*MODEL_KEYS, *GRID_KEYS)


def state_of(settings: Settings) -> int:
    return int(settings.get("state", 1)) - 1
