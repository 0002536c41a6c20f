"""The squared exponential kernel of the paper's Table I."""

import math

import numpy as np
from scipy.special import gammainccinv

from gpssm_core.arrays import Array
from gpssm_core.kernels.stationary import Stationary


class SquaredExponential(Stationary):
    label = "Squared exponential"
    formula = r"\sigma_f^2 \exp\left(-\frac{\|x - x'\|^2}{2 \ell^2}\right)"
    meaning = "Very smooth maps. Far from the data the prediction returns to the prior."
    smoothness = math.inf
    faded = 56.0

    @staticmethod
    def profile(s: Array) -> Array:
        s *= -0.5
        return np.exp(s, out=s)

    @staticmethod
    def slope(s: Array) -> Array:
        slope = -0.5 * s
        np.exp(slope, out=slope)
        slope *= -0.5
        return slope

    def _profile_and_fall(self, s: Array) -> tuple[Array, Array]:
        profile = -0.5 * s
        return np.exp(profile, out=profile), profile.copy()

    @staticmethod
    def profile_derivative(t: Array, order: int) -> Array:
        # Hermite's recurrence.
        before = derivative = np.exp(-0.5 * t * t)
        for k in range(order):
            before, derivative = derivative, -t * derivative - k * before
        return derivative

    @staticmethod
    def radii(tail: Array, n: int) -> Array:
        return np.sqrt(2 * gammainccinv(n / 2, tail))


class SquaredExponentialARD(SquaredExponential):
    label = "Squared exponential, a lengthscale per axis"
    formula = r"\sigma_f^2 \exp\left(-\sum_i \frac{(x_i - x'_i)^2}{2 \ell_i^2}\right)"
    meaning = "Very smooth maps that bend faster along some states than along others."
    per_axis = True
