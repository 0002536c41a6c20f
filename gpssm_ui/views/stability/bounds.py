"""The main panel: the verdict, the bounds against the simulated moment, and the drift."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.findings.stability import infinite_variance, of_the_model_only, on_scale, rounded_up
from gpssm_core.presentation.stability import grid_columns
from gpssm_core.stability import DriftMap, Stability, drift_map
from gpssm_core.wording import number, percent
from gpssm_ui.framework.content import Content, Fact, Note
from gpssm_ui.framework.view import View
from gpssm_ui.model.equilibrium import automatic_solution
from gpssm_ui.model.keys import plane_of
from gpssm_ui.model.training_data import TrainingData, fitted_model, training_data
from gpssm_ui.views.stability import results
from gpssm_ui.views.stability.figures.drift import DriftScene, drift_figure
from gpssm_ui.views.stability.figures.moments import BOUNDS, moments_figure

AT_EQUILIBRIUM, OUTSIDE, GROWTH = "At equilibrium", "Outside the data", "Growth per step"


def bounds_panel(view: View) -> Content:
    training, model = training_data(view), fitted_model(view)
    found, equilibrium = results.stability(view), automatic_solution(view)
    settles = equilibrium.exists and equilibrium.has_density
    outside = equilibrium.mass_outside_region if settles else None
    level = found.at_equilibrium(equilibrium) if settles else None
    curves = results.moments_from_start(view), results.moments_from_data(view)
    window, x0 = _window(view, found), results.start(view)
    drift = drift_map(model, *window, noise=view["noise"], plane=plane_of(view))
    zoom = repr(view.only(["system", "data", "states", "lags", "scale", "window", "plane"]))
    box, warnings = None, []
    try:
        box = results.safe_box(view)
    except InputError as error:  # The bounds do not depend on the limits, and stay in view.
        warnings.append(Note(str(error), "warning"))
    scene = DriftScene(training, found, drift, model.space.region, model.space.start(x0), box)
    return Content(
        found.summary,
        status=Note.of(of_the_model_only(outside)),
        figures=(
            moments_figure(training, found, *curves, level, zoom),
            drift_figure(scene, zoom),
        ),
        facts=_facts(found, level, outside),
        notes=(*warnings, *_notes(found, settles)),
        caption=_caption(training, found),
        equation=(r"\Delta V(x) = \|\mu(x) - c\|^2 + \operatorname{tr} \Sigma(x) - \|x - c\|^2"),
        numbers={
            "second moment": {
                "step": np.arange(len(curves[0])),
                "from the start": curves[0],
                "from the data": curves[1],
            },
            "drift": _drift_columns(training, drift),
        },
        findings=(found.headline, *model.findings),
    )


def scale_remark(training: TrainingData) -> str:
    return on_scale(training.space.scale_names)


def _window(view: View, found: Stability) -> tuple[Array, Array]:
    low, high = fitted_model(view).space.region.T
    low, high = low - (high - low) / 6, high + (high - low) / 6
    if ball := found.recurrent_sets.get(view.get("window", "data")):
        low = np.minimum(low, ball.centre - 1.12 * ball.radius)
        high = np.maximum(high, ball.centre + 1.12 * ball.radius)
    return found.space.to_data(low), found.space.to_data(high)


def _facts(found: Stability, level: float | None, outside: float | None) -> tuple[Fact, ...]:
    facts = [
        Fact(BOUNDS[key].label, number(rounded_up(bound)), bound)
        for key, bound in found.bounds.items()
    ]
    if found.gap is not None:
        gap = percent(found.gap) if found.gap < 1 else f"a factor of {number(1 + found.gap, 2)}"
        facts.append(Fact("Sharp to within", gap, found.gap))
    if found.growth_factor is not None:
        facts.append(Fact(GROWTH, number(found.growth_factor, 4), found.growth_factor))
    if level is not None and outside is not None:
        facts.append(Fact(AT_EQUILIBRIUM, number(level), level))
        facts.append(Fact(OUTSIDE, percent(outside, least=1e-4), outside))
    else:
        facts.append(Fact(AT_EQUILIBRIUM, "none exists"))
    return tuple(facts)


def _notes(found: Stability, settles: bool) -> list[Note]:
    heavy_tailed = [infinite_variance()] * (found.mean_square_bounded is False and settles)
    return [Note.of(finding) for finding in (*heavy_tailed, *found.findings)]


def _caption(training: TrainingData, found: Stability) -> str:
    centre = place(training, training.space.to_data(found.centre))
    sentences = [
        f"Left: the mean squared distance from c = {centre}"
        f"{scale_remark(training)}, simulated from the start and from the training points. "
        "Right: its expected change in one step (eq. 46)"
        + (", with the other states at c." if len(found.centre) > 2 else ".")
    ]
    if found.bounds:
        sentences.append("Each bound's recurrent set has that bound's line.")
    if training.space.measured < training.space.n_states:
        sentences.append("Every lag counts in the distance.")
    return " ".join(sentences)


def place(training: TrainingData, state: Array) -> str:
    """A state as a sentence spells it."""
    texts = results.coordinates(training, state)
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"


def _drift_columns(training: TrainingData, drift: DriftMap) -> dict[str, Array]:
    nodes = grid_columns(training.space.labels, drift.states, drift.axes)
    return nodes | {"drift of V": drift.values.ravel()}
