"""Covariance functions. A new kernel is one file and one line in `KERNELS`."""

from gpssm_core.kernels.base import Kernel
from gpssm_core.kernels.linear import Linear
from gpssm_core.kernels.matern import Matern32, Matern52
from gpssm_core.kernels.polynomial import Polynomial
from gpssm_core.kernels.squared_exponential import SquaredExponential, SquaredExponentialARD
from gpssm_core.kernels.stationary import Stationary

KERNELS: dict[str, type[Stationary] | type[Polynomial]] = {
    "se": SquaredExponential,
    "se_ard": SquaredExponentialARD,
    "matern32": Matern32,
    "matern52": Matern52,
    "linear": Linear,
    "polynomial": Polynomial,
}

__all__ = [
    "KERNELS",
    "Kernel",
    "Linear",
    "Matern32",
    "Matern52",
    "Polynomial",
    "SquaredExponential",
    "SquaredExponentialARD",
    "Stationary",
]
