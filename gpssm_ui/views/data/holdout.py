"""The hold-out check on the /data page: its verdict and its scores by steps ahead."""

from functools import partial
from typing import Any

from gpssm_core.arrays import Array
from gpssm_core.data.holdout import MIN_PAIRS, Holdout, Score, check_holdout
from gpssm_core.learning.free_run import FreeRunCheck
from gpssm_core.learning.learn import learn
from gpssm_core.shown import columns
from gpssm_core.wording import counted, shortened
from gpssm_ui.framework.content import Content, Figure, Note
from gpssm_ui.framework.figures import BEFORE, MODEL, MUTED, Trace, axis, faded, figure, line
from gpssm_ui.framework.view import View
from gpssm_ui.model.training_data import learn_arguments, learned_model, seasonal_model
from gpssm_ui.server.cache.shared import cache_key
from gpssm_ui.views.data.figures import TITLE_LENGTH
from gpssm_ui.views.data.free_run import free_run_content


def holdout_panel(view: View) -> Content:
    data = learned_model(view).data
    if len(data.X) < MIN_PAIRS:
        return Content(f"Not checked: it takes {MIN_PAIRS} pairs, and there are {len(data.X)}.")
    fixed: dict[str, Any] = learn_arguments(view) | {"season": False}
    check = check_holdout(
        learned_model(view),
        partial(learn, **fixed),
        seed=view["seed"],
    )
    if isinstance(check, FreeRunCheck):
        return free_run_content(check, cache_key(view))
    return Content(
        verdict=str(check.findings[0]),
        figures=holdout_figures(check, cache_key(view)),
        notes=tuple(map(Note.of, check.findings[1:])),
        findings=check.findings,
        caption=f"The model was learned again on {check.trained:,} pairs, and forecast the other "
        f"{check.held:,} unseen. The autoregression chose {counted(check.linear_order, 'lag')}. "
        + "Its season is taken out first. " * (seasonal_model(view) is not None)
        + "The model's misses and its equilibrium were also tested against the whole log.",
        numbers={"hold-out": columns(check)},
    )


def holdout_figures(check: Holdout, zoom: str) -> tuple[Figure, Figure]:
    """Error, pooled over the states, and the least covered state's coverage, by steps ahead."""
    rivals = (
        (check.no_change, MUTED, "No change", "dot"),
        (check.linear, BEFORE, "Linear autoregression", "dash"),
        (check.model, MODEL, "This model", "solid"),
    )

    def curves(values: Any) -> list[Trace]:
        return [
            line(check.steps, values(score), colour, name, dash=dash, mode="lines+markers")
            for score, colour, name, dash in rivals
        ]

    def error(score: Score) -> Array:
        return score.error[:, 0] if len(check.states) == 1 else score.relative_error

    ends = [0.5, len(check.steps) + 0.5]
    steps = axis("Steps ahead", dtick=1, range=ends)
    unit = shortened(check.states[0], TITLE_LENGTH) if len(check.states) == 1 else "in sds"
    target = line(ends, [0.954] * 2, faded(MUTED, 0.5), width=1, hoverinfo="skip")
    weakest = check.model.least_covered
    coverage = curves(lambda score: score.coverage[:, weakest])
    lowest = min(0.7, *(trace["y"].min() - 0.03 for trace in coverage))
    whose = shortened(check.states[weakest], TITLE_LENGTH // 2) if len(check.states) > 1 else ""
    share = axis(
        f"{whose} within the band" if whose else "Within the 95% band",
        tickformat=".0%",
        range=[lowest, 1.02],
    )
    return (
        figure(
            curves(error),
            zoom,
            xaxis=steps,
            yaxis=axis(f"RMS error, {unit}", rangemode="tozero", minexponent=6),
        ),
        figure([target, *coverage], zoom, xaxis=steps, yaxis=share),
    )
