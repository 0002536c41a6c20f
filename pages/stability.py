"""Whether the model stays bounded, and whether it stays within the user's limits."""

from gpssm_ui.framework.page import Page, Panel
from gpssm_ui.model.driving import in_the_long_run
from gpssm_ui.model.keys import MODEL_PARAMS
from gpssm_ui.model.size import require_room
from gpssm_ui.views.shell import register_page
from gpssm_ui.views.stability.bounds import bounds_panel
from gpssm_ui.views.stability.details import fixed_points_panel, growth_panel, recurrence_panel
from gpssm_ui.views.stability.keys import STABILITY_PARAMS
from gpssm_ui.views.stability.limits import doubt_panel, limits_panel
from gpssm_ui.views.stability.safe import agreement_panel, safe_panel
from gpssm_ui.views.stability.script import script

PAGE = Page(
    path="/stability",
    title="Stability",
    params=(*MODEL_PARAMS, *STABILITY_PARAMS),
    panels=(
        Panel("safe", "Where is it safe?", safe_panel),
        Panel("limits", "Will it stay within my limits?", limits_panel, wide=True),
        Panel("bounds", "Bounds and drift", in_the_long_run(bounds_panel), wide=True),
        Panel("agreement", "How sure is the map?", agreement_panel),
        Panel("doubt", "How sure is the exit?", doubt_panel),
        Panel("points", "Fixed points", in_the_long_run(fixed_points_panel)),
        Panel("sets", "Recurrent sets", in_the_long_run(recurrence_panel)),
        Panel("growth", "Bounds against training size", in_the_long_run(growth_panel), wide=True),
    ),
    script=script,
    check=require_room,
)
register_page(__name__, PAGE)
