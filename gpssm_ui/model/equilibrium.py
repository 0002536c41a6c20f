"""The model's equilibrium on the whole space, which several pages need."""

from gpssm_core.equilibrium import Equilibrium, solve_equilibrium
from gpssm_ui.framework.view import View
from gpssm_ui.model.keys import MODEL_KEYS
from gpssm_ui.model.training_data import fitted_model
from gpssm_ui.server.cache.stages import stage


def automatic_solution(view: View) -> Equilibrium:
    return _automatic_solution(view.only(MODEL_KEYS))


@stage
def _automatic_solution(view: View) -> Equilibrium:
    found = solve_equilibrium(fitted_model(view), noise=view["noise"], seed=view["seed"])
    return found.without_model()
