"""Where the state settles: the paper's Fig. 1."""

from gpssm_ui.framework.page import Page, Panel
from gpssm_ui.model.loop_keys import has_inputs
from gpssm_ui.model.size import require_room
from gpssm_ui.views.equilibrium.checks import (
    convergence_panel,
    evolution_panel,
    long_runs_panel,
    one_step_panel,
)
from gpssm_ui.views.equilibrium.details import details_panel
from gpssm_ui.views.equilibrium.driven import cycle_panel, linear_panel
from gpssm_ui.views.equilibrium.keys import PARAMS
from gpssm_ui.views.equilibrium.main_panel import main_panel
from gpssm_ui.views.equilibrium.script import script
from gpssm_ui.views.equilibrium.sweep import is_sweeping, offer_panel, sweep_panel
from gpssm_ui.views.equilibrium.trust import trust_panel
from gpssm_ui.views.shell import register_page

PAGE = Page(
    path="/equilibrium",
    title="Equilibrium",
    params=PARAMS,
    panels=(
        Panel("density", "Equilibrium", main_panel),
        Panel("cycle", "Over the cycle", cycle_panel, wide=True, when=lambda view: "phase" in view),
        Panel("sweep", "Sweep", sweep_panel, wide=True, when=is_sweeping),
        Panel(
            "sweep-offer",
            "Sweep",
            offer_panel,
            wide=True,
            when=lambda view: not is_sweeping(view),
            exported=False,
        ),
        Panel("linear", "The plant, linearised", linear_panel, wide=True, when=has_inputs),
        Panel("one-step", "The paper's check: one step", one_step_panel),
        Panel("long-runs", "Long runs", long_runs_panel),
        Panel("convergence", "Error against q", convergence_panel),
        Panel("evolution", "From a start to equilibrium", evolution_panel),
        Panel("details", "The model and the solve", details_panel),
        Panel("trust", "How far to trust it", trust_panel),
    ),
    script=script,
    check=require_room,
)
register_page(__name__, PAGE)
