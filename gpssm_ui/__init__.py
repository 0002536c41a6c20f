"""The dashboard, and `plot`, which gives its figures without it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

__version__ = "0.1.0"
__all__ = ["plot"]


def plot(result: Any, *, dark: bool = False, **options: Any) -> "Figure":
    """The dashboard's figure of a result, as a plain Plotly figure.

    `state` (a name, or a place from 0) chooses the state where a figure shows one. An equilibrium
    also takes a `limit` to mark on that state, and the `plane` of two states to show.
    """
    # Imported late, so that importing this package costs nothing.
    from gpssm_ui.plotting.plain import plain_figure
    from gpssm_ui.plotting.results import figures_with

    return plain_figure(figures_with(result, options), dark)
