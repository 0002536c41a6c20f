"""The later panels: bounds against training size, fixed points and recurrent sets."""

import numpy as np

from gpssm_core.presentation.stability import fixed_point_rows, mean_time
from gpssm_core.shown import columns
from gpssm_core.stability import first_hit
from gpssm_core.wording import number
from gpssm_ui.framework.content import Content, Table
from gpssm_ui.framework.view import View
from gpssm_ui.model.training_data import fitted_model, training_data
from gpssm_ui.views.stability import results
from gpssm_ui.views.stability.bounds import scale_remark
from gpssm_ui.views.stability.figures.moments import BOUNDS, growth_figure


def growth_panel(view: View) -> Content | None:
    # The point is Theorem 1's growth, which is that of the GP alone.
    if results.stability(view).gap is None:
        return None
    by_size = results.bounds_by_size(view)
    sizes = np.array(list(by_size))
    if len(sizes) < 2:
        return None
    bounds = {key: np.array([s.bounds[key] for s in by_size.values()]) for key in BOUNDS}
    theorem, sharp = (number(bounds[key][-1] / bounds[key][0]) for key in ("theorem", "sharp"))
    return Content(
        f"From {sizes[0]:,} to {sizes[-1]:,} points, Theorem 1's bound is multiplied by {theorem} "
        f"and the sharp bound by {sharp}.",
        figures=(growth_figure(sizes, bounds, len(fitted_model(view).X), str(view["system"])),),
        caption="Each size is a model of its own, fitted afresh.",
        numbers={"bounds": {"points": sizes} | {BOUNDS[key].label: bounds[key] for key in BOUNDS}},
    )


def fixed_points_panel(view: View) -> Content:
    stability = results.stability(view)
    if not (found := stability.fixed_points):
        return Content("No fixed point of the mean map was found.")
    stable, inside = sum(p.stable for p in found), sum(p.inside_data for p in found)
    header, *rows = fixed_point_rows(stability)
    more = f" The first {len(rows)} are listed." if len(found) > len(rows) else ""
    return Content(
        f"The mean map has {len(found)} fixed point{'s' * (len(found) > 1)}: "
        f"{stable} stable, and {inside} inside the training data.",
        table=Table(header, rows),
        caption=(
            "In the long run, each step scales a small disturbance by the multiplier. "
            f"A point outside the data may exist in the model alone.{more}"
        ),
        numbers={"fixed points": columns(stability)},
    )


def recurrence_panel(view: View) -> Content | None:
    training, found, x0 = training_data(view), results.stability(view), results.start(view)
    if not found.bounds:
        return None
    model, rows = fitted_model(view), []
    for key, ball in found.recurrent_sets.items():
        outside = model.space.to_data(ball.centre + 1.01 * ball.radius * np.eye(len(x0))[0])
        times = (
            first_hit(model, x, ball, noise=view["noise"], seed=view["seed"]) for x in (x0, outside)
        )
        rows.append((BOUNDS[key].label, number(ball.radius), *map(mean_time, times)))
    radius = number(found.recurrent_sets["sharp"].radius)
    centre = "the data's mean" if found.centre.any() else "the origin"
    return Content(
        f"From anywhere, the state comes back to within {radius} of {centre}"
        f"{scale_remark(training)}.",
        table=Table(("Set of", "Radius", "From the start", "From just outside"), rows),
        caption=(
            "Theorem 2: each bound B gives a positive recurrent ball of radius √B. "
            "The times are means, until the state is next in the ball."
        ),
    )
