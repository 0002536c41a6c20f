"""The linear kernel of the paper's Table I."""

from dataclasses import dataclass

from gpssm_core.kernels.polynomial import Polynomial


@dataclass(frozen=True, eq=False)
class Linear(Polynomial):
    """k(a, b) = signal_sd² (a·b + sigma_0²)."""

    degree: int = 1

    label = "Linear"
    formula = r"x^\top x' + \sigma_0^2"
    meaning = "Straight-line maps: a linear autoregression with uncertain coefficients."
    parameters = ("sigma_0",)
