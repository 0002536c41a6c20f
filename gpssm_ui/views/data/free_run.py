"""The hold-out check of a plant: a free run on the logged inputs, beside ARX."""

import numpy as np

from gpssm_core.learning.free_run import FreeRunCheck
from gpssm_core.presentation.checks import RIVALS
from gpssm_core.shown import columns
from gpssm_core.wording import counted, number, shortened
from gpssm_ui.framework.content import Content, Fact, Figure
from gpssm_ui.framework.figures import BEFORE, DATA, MODEL, axis, band, faded, figure, line
from gpssm_ui.views.data.figures import TITLE_LENGTH

_MOST_FIGURES = 2


def free_run_figures(check: FreeRunCheck, zoom: str) -> tuple[Figure, ...]:
    rows, figures = check.rows + 1, []
    for i, name in enumerate(check.states[:_MOST_FIGURES]):
        traces = [
            band(rows, check.low[:, i], check.high[:, i], faded(MODEL, 0.18), "95% band"),
            line(rows, check.logged[:, i], DATA, "The log", 1.4),
            line(rows, check.arx[:, i], BEFORE, "ARX", 1.4, "dash"),
            line(rows, check.mean[:, i], MODEL, "This model"),
        ]
        ends = check.logged[:, i].min(), check.logged[:, i].max()
        # A run that blows up must not flatten the log.
        shown = (np.array(ends) + 0.3 * np.ptp(ends) * np.array([-1, 1])).tolist()
        up = axis(shortened(name, TITLE_LENGTH), range=shown)
        figures.append(figure(traces, zoom, xaxis=axis("Row", minexponent=6), yaxis=up))
    return tuple(figures)


def free_run_content(check: FreeRunCheck, zoom: str) -> Content:
    lags, taps = check.arx_orders
    return Content(
        check.verdict,
        free_run_figures(check, zoom),
        facts=tuple(
            Fact(f"RMS error: {label}", number(error := float(check.errors[key][0])), error)
            for key, label in RIVALS.items()
        ),
        findings=check.findings,
        caption=f"The model was learned again on the first {check.trained:,} rows. ARX is a "
        f"linear fit to the same rows, on {counted(lags, 'past value')} of each state and "
        f"{taps} of each input.",
        numbers={"free run": columns(check)},
    )
