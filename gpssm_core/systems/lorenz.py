"""Lorenz's convection model, chaotic at its usual parameters."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.systems.flow import Flow
from gpssm_core.systems.system import Parameter, System, time_step_parameter


def _field(x: Array, y: Array, z: Array, rho: float) -> tuple[Array, Array, Array]:
    return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z


LORENZ = System(
    key="lorenz",
    label="Lorenz",
    description="Chaos in three states: nearby starts part ways, so every forecast has a horizon.",
    equation=(
        r"\dot x = 10\,(y - x), \quad \dot y = x\,(\rho - z) - y, \quad "
        r"\dot z = x\,y - \frac{8}{3}\,z"
    ),
    state_names=("x", "y", "z"),
    step=Flow(_field),
    region=np.array([[-28.0, 28.0], [-28.0, 28.0], [-3.0, 53.0]]),
    m=512,
    noise_sd=0.2,
    x0=(5.0, 0.0, 30.0),
    steps=100,
    parameters=(
        Parameter("rho", "ρ", "The heating. Chaos sets in near 24.", 28.0, 0.0, 35.0, 0.5),
        time_step_parameter(0.03, highest=0.1, step=0.01),
    ),
)
