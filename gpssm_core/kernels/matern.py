"""Matérn kernels of half-integer order: a polynomial times exp(-r)."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import betaincinv

from gpssm_core.arrays import Array
from gpssm_core.kernels.stationary import Stationary


def _differentiate(coefficients: list[float], rate: float, t: Array, order: int) -> Array:
    """A derivative in t of p(r) exp(-r), where r = rate |t| and p has these coefficients."""
    p = np.array(coefficients)
    for _ in range(order):
        p = np.append(p[1:] * np.arange(1, len(p)), 0) - p
    r = rate * np.abs(t)
    return rate**order * np.sign(t) ** (order % 2) * polyval(r, p) * np.exp(-r)


def matern_radii(nu: float, tail: Array, n: int) -> Array:
    """The spectrum is a Student t law with 2ν degrees of freedom."""
    return np.sqrt(2 * nu * (1 / betaincinv(nu, n / 2, tail) - 1))


class Matern32(Stationary):
    label = "Matérn 3/2"
    formula = r"\sigma_f^2 (1 + r) e^{-r}, \quad r = \sqrt{3}\, \|x - x'\| / \ell"
    meaning = "Rough maps, with a slope everywhere but sudden bends."
    smoothness = 1
    compressible = False

    @staticmethod
    def profile(s: Array) -> Array:
        r = np.sqrt(s, out=s)
        r *= -(3**0.5)
        decay = np.exp(r)
        decay *= np.subtract(1, r, out=r)
        return decay

    @staticmethod
    def slope(s: Array) -> Array:
        return -1.5 * np.exp(-np.sqrt(3 * s))

    @staticmethod
    def profile_derivative(t: Array, order: int) -> Array:
        return _differentiate([1, 1], 3**0.5, t, order)

    @staticmethod
    def radii(tail: Array, n: int) -> Array:
        return matern_radii(1.5, tail, n)


class Matern52(Stationary):
    label = "Matérn 5/2"
    formula = r"\sigma_f^2 (1 + r + r^2 / 3) e^{-r}, \quad r = \sqrt{5}\, \|x - x'\| / \ell"
    meaning = "Fairly smooth maps. A safe choice for measured data."
    smoothness = 2
    compressible = False

    @staticmethod
    def profile(s: Array) -> Array:
        r = np.sqrt(s)
        r *= -(5**0.5)
        s *= 5 / 3
        s -= r
        s += 1
        s *= np.exp(r, out=r)
        return s

    @staticmethod
    def slope(s: Array) -> Array:
        r = np.sqrt(5 * s)
        return -5 / 6 * (1 + r) * np.exp(-r)

    @staticmethod
    def profile_derivative(t: Array, order: int) -> Array:
        return _differentiate([1, 1, 1 / 3], 5**0.5, t, order)

    @staticmethod
    def radii(tail: Array, n: int) -> Array:
        return matern_radii(2.5, tail, n)
