"""The columns and the overview of each kind of result. Importing this registers them."""

from gpssm_core.presentation import checks, equilibria, models, plants, sources, stability, tubes

__all__ = ["checks", "equilibria", "models", "plants", "sources", "stability", "tubes"]
