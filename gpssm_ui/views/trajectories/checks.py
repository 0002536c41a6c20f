"""The slower panels: the samples' real shape, and all methods side by side."""

from functools import partial

import numpy as np
from scipy.special import ndtri

from gpssm_core.findings import find
from gpssm_core.findings.learning import follows_recent_map
from gpssm_core.propagation import METHODS, Tube
from gpssm_core.wording import number, percent
from gpssm_ui.framework.content import Action, Content, Table
from gpssm_ui.framework.view import View
from gpssm_ui.model.training_data import training_data
from gpssm_ui.views.trajectories.figures.checks import cross_section, widths_against_time
from gpssm_ui.views.trajectories.forecast import final_label, step_columns
from gpssm_ui.views.trajectories.results import true_trajectory, tube, tubes
from gpssm_ui.views.trajectories.sentences import shape_text

# Paths of a sampled method that is only compared, not drawn as a tube.
_COMPARED_SAMPLES = 500
# Bands whose widths differ by less than this look alike.
_ALIKE = 0.3


def shape_panel(view: View) -> Content | None:
    training, first = training_data(view), tube(view, view["method"][0])
    [sampled] = (
        [first] if first.samples else tubes(view, {"monte_carlo": min(view["samples"], 10_000)})
    )
    split, whole = sampled.split, first.coordinates
    step = min(split.step if split else first.steps, first.last_step, sampled.last_step)
    state = split.state if split else 0
    if not min(whole.sd[step, state], sampled.coordinates.sd[step, state]) > 0:
        return None
    mean, sd, name = whole.mean[step, state], whole.sd[step, state], training.space.names[state]
    if split and split.step == step:
        lower, upper = split.centres
        low, high = (number(centre, spread=upper - lower) for centre in (lower, upper))
        verdict = (
            f"At step {step} the samples of {name} form two groups: {percent(split.share_below)} "
            f"near {low} and {percent(1 - split.share_below)} near {high}."
        )
    else:
        cdf = partial(sampled.coordinates.cdf, step, state)
        half, most = (
            percent(np.diff(cdf(mean + reach * sd * np.array([-1, 1]))).item())
            for reach in (ndtri(0.75), 2)
        )
        verdict = (
            f"At step {step}, the Gaussian's middle half holds {half} of the samples of {name}, "
            f"and its 2σ band holds {most}."
        )
    figure, numbers = cross_section(training, whole, sampled.coordinates, step, state)
    return Content(
        verdict=verdict,
        figures=(figure,),
        caption=(
            f"A cut across the tube: {sampled.samples:,} paths, against a Gaussian with the tube's "
            "mean and variance."
        ),
        numbers={"cross_section": numbers},
    )


def widths_panel(view: View) -> Content:
    training = training_data(view)
    every = _every_tube(view)
    figure, widths = widths_against_time(training, every, view["method"])
    caption = f"How wide each method makes the tube of {training.space.names[0]}."
    if any(find(each.findings, follows_recent_map) for each in every):
        caption += " Only function draws also heed the log's recent rows."
    return Content(
        verdict=_agreement({label: width[-1] for label, width in widths.items()}),
        figures=(figure,),
        caption=caption,
        numbers={"band_widths": {**step_columns(training, view["steps"]), **widths}},
    )


def methods_panel(view: View) -> Content:
    training, truth = training_data(view), true_trajectory(view)
    header = ["Method", "What it does", final_label(training, 0), "95% band", "Gaussian shape"]
    rows = [
        [
            METHODS[result.method].label,
            METHODS[result.method].meaning,
            *result.ending(0).texts(),
            "not assumed" if result.samples else shape_text(result),
            *([percent(result.coverage(truth.states).share)] if truth else []),
        ]
        for result in _every_tube(view)
    ]
    return Content(
        verdict="The first three keep a Gaussian at every step; the last two follow sample paths.",
        table=Table([*header, "Truth covered"] if truth else header, rows),
        actions=(Action("Overlay all five", {"method": ",".join(METHODS)}),),
    )


def _every_tube(view: View) -> list[Tube]:
    fewer = min(view["samples"], _COMPARED_SAMPLES)
    return tubes(view, {k: view["samples"] if k in view["method"] else fewer for k in METHODS})


def _agreement(widths: dict[str, float]) -> str:
    if np.isnan(list(widths.values())).any():
        return "Some methods' tubes grow without bound before the last step."
    narrowest, *_, widest = sorted(widths, key=widths.__getitem__)
    if widths[widest] <= (1 + _ALIKE) * widths[narrowest]:
        return f"The five methods agree on the last step's band, to within {_ALIKE:.0%}."
    return (
        f"The methods disagree: the last step's band is {number(widths[widest])} wide by "
        f"{widest}, and {number(widths[narrowest])} by {narrowest}."
    )
