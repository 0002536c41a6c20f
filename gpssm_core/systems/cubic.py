"""The paper's one-dimensional example, eq. 50."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.systems.system import System


def _step(x: Array) -> Array:
    return ((0.01 * x - 0.2) * x + 0.2) * x


CUBIC = System(
    key="cubic",
    label="Cubic map",
    description="The paper's map: it settles near 0, but runs away once it falls below −3.4.",
    equation=r"x_{k+1} = 0.01\,x_k^3 - 0.2\,x_k^2 + 0.2\,x_k + \eta_k",
    state_names=("x",),
    step=_step,
    region=np.array([[-5.0, 5.0]]),
    m=20,
    noise_sd=1.0,
    x0=(3.0,),
    steps=30,
)
