"""The panels that check the equilibrium: one step, long runs, the grid, and eq. 17."""

from gpssm_core.equilibrium import Convergence, check_long_runs, evolve, study_convergence
from gpssm_core.findings.checks import LEAST_P
from gpssm_core.presentation.equilibria import approach_columns
from gpssm_core.shown import columns
from gpssm_core.wording import number, percent
from gpssm_ui.framework.content import Content, Fact
from gpssm_ui.framework.params import as_typed
from gpssm_ui.framework.view import View
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.keys import MODEL_KEYS
from gpssm_ui.model.training_data import fitted_model, training_data
from gpssm_ui.server.cache.stages import stage
from gpssm_ui.views.equilibrium.figures.checks import (
    convergence_figure,
    evolution_figure,
    long_run_bars,
    one_step_bars,
    samples_figure,
)
from gpssm_ui.views.equilibrium.keys import state_of
from gpssm_ui.views.equilibrium.results import (
    best_solution,
    given_interval,
    one_step_check,
    solution,
)


def one_step_panel(view: View) -> Content | None:
    if not solution(view).has_density:
        return None
    found, state, check = solution(view), state_of(view), one_step_check(view)
    before, after = bars = one_step_bars(check, found, state)
    p_value = number(check.p_value, 2) if check.p_value >= LEAST_P else f"under {LEAST_P}"
    return Content(
        check.verdict,
        (samples_figure(bars, found, state),),
        facts=(
            Fact("Samples", f"{len(check.inputs):,}", len(check.inputs)),
            Fact("KS statistic", number(check.statistic, 2), check.statistic),
            Fact("p-value", p_value, check.p_value),
        ),
        caption="Samples of the density, and the same samples one step later.",
        numbers={
            "one step": {
                "from": before.edges[:-1],
                "input": before.heights,
                "output": after.heights,
            }
        },
    )


def long_runs_panel(view: View) -> Content | None:
    found, state = solution(view), state_of(view)
    if not found.has_density:
        return None
    runs = check_long_runs(fitted_model(view), found, seed=view["seed"])
    bars = long_run_bars(runs, state)
    return Content(
        runs.verdict,
        (samples_figure([bars], found, state),),
        facts=(Fact("Largest gap in probability", percent(runs.distance), runs.distance),),
        caption="Where runs from scattered starts end up. They catch what one step cannot.",
        numbers={"long runs": {"from": bars.edges[:-1], "density": bars.heights}},
    )


def convergence_panel(view: View) -> Content | None:
    if "q" not in view or automatic_solution(view).method != "grid":
        return None
    study = _convergence(view.only([*MODEL_KEYS, "a", "b", "solver"]))
    return Content(
        study.verdict,
        (convergence_figure(study, view["q"]),),
        caption="Proposition 1 promises an error of order 1/q² on the interval alone.",
        numbers={"convergence": columns(study)},
    )


@stage
def _convergence(view: View) -> Convergence:
    asked = given_interval(view), view["noise"], view["solver"]
    return study_convergence(fitted_model(view), *asked, reference=automatic_solution(view))


def evolution_panel(view: View) -> Content | None:
    best, training, state = best_solution(view), training_data(view), state_of(view)
    if not best.has_density:
        return None
    start = view["x0"] or training.space.to_data(training.X[training.X[:, 0].argmax()])
    motion = evolve(fitted_model(view), best, start, state)
    return Content(
        motion.verdict,
        (evolution_figure(motion),),
        equation=r"p(x_{k+1}) = \int p(x_{k+1} \mid x_k)\, p(x_k)\, dx_k",
        numbers={"approach": approach_columns(motion)},
        chosen={"x0": as_typed(map(number, start))},
    )
