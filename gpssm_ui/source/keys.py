"""The URL keys of /source. A preset supplies the defaults of all the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from gpssm_core.checks import InputError
from gpssm_core.source import LOSSES, SOURCE_KERNELS
from gpssm_core.source.examples import EXAMPLES, Example, Row
from gpssm_core.source.hyperparameters import Scales, conditions_needed
from gpssm_core.source.inputs import LARGEST, MAX_ORDER, SMALLEST, derivative_name, read_curve
from gpssm_ui.params import Choice, Number, Numbers, Param, Rows, Settings, Text

EQUATION, PRIOR, LOSS, READINGS, GRID = "Equation", "Prior", "Loss", "Noise and seed", "Grid"


@dataclass(frozen=True, kw_only=True)
class Fittable(Number):
    """`auto` fits it, even where the default is a number."""

    lowest: float = SMALLEST
    highest: float = LARGEST

    def parse(self, text: str) -> Any:
        return None if text.lower() == "auto" else super().parse(text)

    def write(self, value: Any) -> str:
        return "auto" if value is None and self.default is not None else super().write(value)

    def allowed(self) -> str:
        return f"{super().allowed()}, or auto"


@dataclass(frozen=True, kw_only=True)
class Range(Numbers):
    counts: tuple[int, ...] = (2,)

    def parse(self, text: str) -> Any:
        start, end = super().parse(text)
        if start >= end:
            raise InputError(f"{start:g} is not below {end:g}. Give the start, then the end.")
        return start, end


def preset(settings: Settings) -> Example:
    return EXAMPLES[settings["preset"]]


@lru_cache(maxsize=64)
def _simulated(name: str, count: int, seed: int) -> tuple[Row, ...]:
    return EXAMPLES[name].conditions(count, seed)


def preset_conditions(settings: Settings) -> tuple[Row, ...]:
    return _simulated(settings["preset"], settings.get("n", 0), settings["seed"])


def _from_preset(default: Callable[[Example], Any]) -> Callable[[Settings], dict[str, Any]]:
    return lambda settings: {"default": default(preset(settings))}


def _scale(name: str) -> Callable[[Settings], dict[str, Any]]:
    """Fitted once there are enough conditions to fit by, and until then the preset's guess."""

    def adapt(settings: Settings) -> dict[str, Any]:
        guess = getattr(preset(settings), name)
        enough = len({row[:2] for row in settings["obs"]}) >= conditions_needed(Scales._fields)
        return {"default": None if enough else guess}

    return adapt


def _order(settings: Settings) -> dict[str, Any]:
    """The preset's, unless the link has a coefficient beyond it."""
    given = [j for j in range(MAX_ORDER + 1) if settings["given"].get(f"a{j}")]
    return {"default": max([len(preset(settings).coefficients) - 1, *given])}


def _coefficient(j: int) -> Text:
    def adapt(settings: Settings) -> dict[str, Any]:
        own = preset(settings).coefficients
        return {"default": own[j] if j < len(own) else str(int(j == settings["order"]))}

    return Text(
        key=f"a{j}",
        label=f"Coefficient of {derivative_name(j)}",
        help="A formula in u, such as 0.5*sin(u) + u^2.",
        check=partial(read_curve, f"The coefficient of {derivative_name(j)}"),
        group=EQUATION,
        when=lambda settings: j <= settings["order"],
        adapt=adapt,
    )


def _conditions_range(settings: Settings) -> dict[str, Any]:
    """The preset's range, unless the conditions have left it."""
    places, end = [row[0] for row in settings["obs"]], preset(settings).end
    low, high = min(places, default=0.0), max(places, default=0.0)
    if low >= 0 and high <= end:
        return {"default": (0.0, end)}
    if low < high and (high < 0 or low > end):
        return {"default": (low, high)}
    return {"default": (min(low, 0.0), max(high, end))}


_cell = partial(Number, help="", lowest=-LARGEST, highest=LARGEST)

CONDITIONS = Rows(
    key="obs",
    label="Conditions",
    help="Or click on y or y′, or paste columns. sd 0 is exact; blank is the common noise sd.",
    columns=(
        _cell(key="u", label="at u"),
        _cell(key="derivative", label="deriv.", default=0, lowest=0, highest=MAX_ORDER, whole=True),
        _cell(key="value", label="value"),
        _cell(key="sd", label="sd", lowest=0),
    ),
    optional=("sd",),
    follows=("n",),
    adapt=lambda settings: {"default": preset_conditions(settings)},
)

_PRESET = Choice(
    key="preset",
    label="Problem",
    help="A worked problem to start from.",
    options={key: example.label for key, example in EXAMPLES.items()},
    default="one",
    adapt=lambda s: {"help": EXAMPLES.get(s["given"].get("preset"), EXAMPLES["one"]).description},
)

_PROBLEM = (
    Number(
        key="order",
        label="Order",
        help="The highest derivative of y in the equation.",
        lowest=1,
        highest=MAX_ORDER,
        whole=True,
        group=EQUATION,
        adapt=_order,
    ),
    *map(_coefficient, range(MAX_ORDER + 1)),
    Number(
        key="n",
        label="Simulated readings",
        help="Evenly spaced. A change refills the table.",
        lowest=0,
        highest=CONDITIONS.most - 10,
        whole=True,
        group=READINGS,
        when=lambda settings: bool(preset(settings).true_source),
        adapt=_from_preset(lambda example: example.count),
    ),
    Number(
        key="seed",
        label="Seed",
        help="Picks the draws, and a preset's noise.",
        default=0,
        lowest=0,
        highest=2**32,
        whole=True,
        group=READINGS,
    ),
    CONDITIONS,
    Fittable(
        key="ell",
        label="Lengthscale",
        help="How slowly y changes. Type auto to fit it.",
        slider=(0.1, 4, 0.02),
        adapt=_scale("lengthscale"),
    ),
    Fittable(
        key="sf",
        label="Signal sd",
        help="How far y ranges. Type auto to fit it.",
        slider=(0.1, 5, 0.05),
        adapt=_scale("signal_sd"),
    ),
    Fittable(
        key="sn",
        label="Common noise sd",
        help="Of rows with no sd. Type auto to fit it.",
        lowest=0,
        slider=(0, 0.5, 0.005),
        group=READINGS,
        adapt=_from_preset(lambda example: example.noise_sd),
    ),
    Choice(
        key="kernel",
        label="Kernel",
        help="Matérn 3/2 serves up to order 1, and 5/2 up to order 2.",
        options={key: kind.label for key, kind in SOURCE_KERNELS.items()},
        default="se",
        group=PRIOR,
    ),
    Number(
        key="mean",
        label="Prior mean of y",
        help="Unless set: the average reading, or 0 with few.",
        lowest=-LARGEST,
        highest=LARGEST,
        group=PRIOR,
    ),
    Choice(
        key="loss",
        label="Loss",
        help="What a wrong Q costs. It decides Q*.",
        options={key: loss.label for key, loss in LOSSES.items()},
        default="squared",
        group=LOSS,
    ),
    Number(
        key="tau",
        label="Pinball τ",
        help="Above 0.5, too low costs more than too high.",
        default=0.9,
        lowest=0.001,
        highest=0.999,
        slider=(0.01, 0.99, 0.01),
        group=LOSS,
    ),
    Number(
        key="linex",
        label="LINEX a",
        help="Above 0, too high costs more than too low.",
        default=0.5,
        lowest=-LARGEST,
        highest=LARGEST,
        group=LOSS,
    ),
    Range(
        key="range",
        label="Range of u",
        help="Start, end.",
        lowest=-LARGEST,
        highest=LARGEST,
        group=GRID,
        adapt=_conditions_range,
    ),
    Number(
        key="points",
        label="Grid points",
        help="Risks are sums over them.",
        default=101,
        lowest=2,
        highest=1000,
        whole=True,
        half=True,
        group=GRID,
    ),
)

_SHOWN = (
    Text(
        key="candidate",
        label="Your candidate Q",
        help="A formula in u, to score against Q*.",
        default="",
        placeholder="such as 0.5*sin(u) + u^2",
        check=partial(read_curve, "The candidate"),
    ),
    Number(
        key="draws",
        label="Draws",
        help="Functions from the posterior.",
        default=4,
        lowest=0,
        highest=50,
        whole=True,
        half=True,
        group=GRID,
    ),
)

PARAMS: tuple[Param, ...] = (
    _PRESET,
    *(replace(param, follows=("preset", *param.follows)) for param in (*_PROBLEM, *_SHOWN)),
)
PROBLEM_KEYS = ("preset", *(param.key for param in _PROBLEM))
