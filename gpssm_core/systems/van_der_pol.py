"""The paper's two-dimensional example: the flow of the Van der Pol oscillator over one sample."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.systems.flow import Flow
from gpssm_core.systems.system import Parameter, System, time_step_parameter


def _field(x: Array, y: Array, eps: float) -> tuple[Array, Array]:
    return y, eps * (1 - x * x) * y - x


VAN_DER_POL = System(
    key="vdp",
    label="Van der Pol",
    description=(
        "An oscillator whose cycle repels when ε < 0 (inside it settles, outside it blows up) "
        "and attracts when ε > 0."
    ),
    equation=r"\dot x = y, \quad \dot y = \varepsilon\,(1 - x^2)\,y - x",
    state_names=("x", "y"),
    step=Flow(_field),
    region=np.array([[-3.0, 3.0], [-3.0, 3.0]]),
    m=441,
    noise_sd=0.01,
    x0=(-1.8, 0.0),
    steps=150,
    parameters=(
        Parameter(
            "eps", "ε", "Below 0 the origin attracts; above 0 a cycle does.", -0.8, -2.0, 2.0, 0.05
        ),
        time_step_parameter(0.1, highest=0.25, step=0.01),
    ),
)
