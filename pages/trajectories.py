"""Where the state goes from a given start: the paper's Figs. 2 and 3."""

from gpssm_ui.framework.page import Page, Panel
from gpssm_ui.model.keys import MODEL_PARAMS
from gpssm_ui.model.size import require_room
from gpssm_ui.views.shell import register_page
from gpssm_ui.views.trajectories.checks import methods_panel, shape_panel, widths_panel
from gpssm_ui.views.trajectories.forecast import forecast_panel
from gpssm_ui.views.trajectories.keys import PREDICTION_PARAMS
from gpssm_ui.views.trajectories.script import script

PAGE = Page(
    path="/trajectories",
    title="Trajectories",
    params=(*MODEL_PARAMS, *PREDICTION_PARAMS),
    panels=(
        Panel("tubes", "Tubes", forecast_panel),
        Panel("shape", "Is it Gaussian?", shape_panel),
        Panel("widths", "Do the methods agree?", widths_panel),
        Panel("methods", "The five methods", methods_panel, wide=True),
    ),
    script=script,
    check=require_room,
)
register_page(__name__, PAGE)
