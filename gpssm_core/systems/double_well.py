"""A map with two stable states, at -1 and +1, that noise moves between."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.systems.system import Parameter, System


def _step(x: Array, tilt: float) -> Array:
    return x + 0.3 * x * (1 - x * x) + tilt


DOUBLE_WELL = System(
    key="double_well",
    label="Double well",
    description="Two stable states, at −1 and +1, with rare jumps between them.",
    equation=r"x_{k+1} = x_k + 0.3\,(x_k - x_k^3) + \mathrm{tilt} + \eta_k",
    state_names=("x",),
    step=_step,
    region=np.array([[-2.0, 2.0]]),
    m=200,
    noise_sd=0.15,
    x0=(0.0,),
    steps=40,
    parameters=(
        Parameter("tilt", "Tilt", "A constant push towards one well.", 0.0, -0.3, 0.3, 0.005),
    ),
)
