"""Where a model settles: its equilibrium distribution, checks of it, and credible bands."""

from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.solve import solve_equilibrium
from gpssm_core.equilibrium.wells import Well

__all__ = ["Equilibrium", "Well", "solve_equilibrium"]
