"""The one place that turns dynamics into a finite Markov chain, and solves such chains."""

from gpssm_core.transfer.chain import Chain, discretise
from gpssm_core.transfer.elimination import AbsorbingChain, stationary_classes
from gpssm_core.transfer.factored import FactoredOperator
from gpssm_core.transfer.grid import Axis, Grid, gauss_panels, trapezoid
from gpssm_core.transfer.resolution import Survey, survey

__all__ = [
    "AbsorbingChain",
    "Axis",
    "Chain",
    "FactoredOperator",
    "Grid",
    "Survey",
    "discretise",
    "gauss_panels",
    "stationary_classes",
    "survey",
    "trapezoid",
]
