"""The slower panels: the samples' real shape, and all methods side by side."""

import numpy as np

from gpssm_core.propagation import METHODS
from gpssm_core.propagation.tube import TWO_SIGMA
from gpssm_ui.content import Action, Content, Table
from gpssm_ui.figures.tube_checks import cross_section, widths_against_time
from gpssm_ui.subject import subject
from gpssm_ui.trajectories.forecast import final_label, final_range
from gpssm_ui.trajectories.results import true_trajectory, tube
from gpssm_ui.view import View
from gpssm_ui.wording import number, percent

# Paths of a sampled method that is only compared, not drawn as a tube.
_COMPARED_SAMPLES = 500


def shape_panel(view: View) -> Content | None:
    training, first = subject(view), tube(view, view["method"][0])
    sampled = first if first.samples else tube(view, "monte_carlo", min(view["samples"], 10_000))
    split = sampled.split
    step = min(split.step if split else first.steps, first.last_step, sampled.last_step)
    state = split.state if split else 0
    if not min(first.sd[step, state], sampled.sd[step, state]) > 0:
        return None
    mean, sd, name = first.mean[step, state], first.sd[step, state], training.names[state]
    if split and split.step == step:
        lower, upper = training.scales[state].to_data(split.centres)
        low, high = (number(centre, 2, spread=upper - lower) for centre in (lower, upper))
        verdict = (
            f"At step {step} the samples of {name} form two groups: {percent(split.share_below)} "
            f"near {low} and {percent(1 - split.share_below)} near {high}."
        )
    else:
        within = np.diff(sampled.cdf(step, state, [mean - 2 * sd, mean + 2 * sd])).item()
        verdict = (
            f"At step {step}, {percent(within)} of the samples of {name} lie within the "
            f"Gaussian's 2σ, where {percent(TWO_SIGMA)} should."
        )
    figure, numbers = cross_section(training, first, sampled, step, state)
    return Content(
        verdict=verdict,
        figures=(figure,),
        caption=(
            f"A cut across the tube: {sampled.samples:,} paths, against the Gaussian with the "
            f"mean and variance of {METHODS[first.method].label.lower()}."
        ).replace("monte carlo", "Monte Carlo"),
        numbers={"cross_section": numbers},
    )


def methods_panel(view: View) -> Content:
    training, truth = subject(view), true_trajectory(view)
    fewer = min(view["samples"], _COMPARED_SAMPLES)
    tubes = {key: tube(view, key, None if key in view["method"] else fewer) for key in METHODS}
    header = ["Method", final_label(training, 0), "95% band", *["Truth covered"] * bool(truth)]
    rows = [
        [
            METHODS[key].label,
            *final_range(result, training, 0)[1:],
            *([percent(result.coverage(truth.states).share)] if truth else []),
        ]
        for key, result in tubes.items()
    ]
    figure, widths = widths_against_time(training, list(tubes.values()), view["method"])
    return Content(
        verdict=_agreement({label: width[-1] for label, width in widths.items()}),
        figures=(figure,),
        table=Table(header, rows),
        actions=(Action("Overlay all five", {"method": ",".join(METHODS)}),),
        caption=" ".join(f"{method.label}: {method.meaning}" for method in METHODS.values()),
        numbers={"band_widths": {"step": np.arange(view["steps"] + 1), **widths}},
    )


def _agreement(widths: dict[str, float]) -> str:
    if np.isnan(list(widths.values())).any():
        return "Some methods' tubes grow without bound before the last step."
    narrowest, *_, widest = sorted(widths, key=widths.__getitem__)
    if widths[widest] <= 1.3 * widths[narrowest]:
        return "The five methods agree on the last step's band, to within 30%."
    return (
        f"The methods disagree: the last step's band is {number(widths[widest], 2)} wide by "
        f"{widest}, and {number(widths[narrowest], 2)} by {narrowest}."
    )
