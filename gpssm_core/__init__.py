"""Gaussian-process state-space models: learning, equilibria, tubes and stability."""

from gpssm_core import presentation  # noqa: F401 (it gives results their tables)
from gpssm_core.checks import InputError
from gpssm_core.data.transitions import load_transitions
from gpssm_core.dynamics import KnownMap
from gpssm_core.equilibrium import solve_equilibrium
from gpssm_core.learning.learn import learn
from gpssm_core.model import GPSSM
from gpssm_core.propagation import propagate
from gpssm_core.source import infer_source
from gpssm_core.stability import analyze_stability, exit_probability, exit_time, hitting_time
from gpssm_core.systems import SYSTEMS
from gpssm_core.typed_system import typed_system

__all__ = [
    "GPSSM",
    "SYSTEMS",
    "InputError",
    "KnownMap",
    "analyze_stability",
    "exit_probability",
    "exit_time",
    "hitting_time",
    "infer_source",
    "learn",
    "load_transitions",
    "propagate",
    "solve_equilibrium",
    "typed_system",
]
