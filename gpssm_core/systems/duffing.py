"""A damped particle in a potential with two wells."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.systems.flow import Flow
from gpssm_core.systems.system import Parameter, System, time_step_parameter


def _field(x: Array, y: Array, damping: float, tilt: float) -> tuple[Array, Array]:
    return y, x * (1 - x * x) - damping * y + tilt


DUFFING = System(
    key="duffing",
    label="Duffing",
    description="A damped particle that comes to rest in one of two wells, until noise moves it.",
    equation=r"\dot x = y, \quad \dot y = x - x^3 - \delta\,y + \mathrm{tilt}",
    state_names=("x", "y"),
    step=Flow(_field),
    region=np.array([[-2.0, 2.0], [-2.0, 2.0]]),
    m=441,
    noise_sd=0.08,
    x0=(0.0, 1.0),
    steps=60,
    parameters=(
        Parameter("damping", "Damping δ", "How fast the swings die down.", 0.5, 0.05, 2.0, 0.05),
        Parameter("tilt", "Tilt", "A constant push towards one well.", 0.0, -0.3, 0.3, 0.005),
        time_step_parameter(0.25, highest=0.5, step=0.01),
    ),
)
