"""The true state behind the readings, where the two differ."""

import numpy as np

from gpssm_core.data.gaps import of_rows
from gpssm_core.findings import find
from gpssm_core.findings.sensor import gaps_bridged, spikes_set_aside, state_known_to
from gpssm_core.learning.smoothed import Smoothed
from gpssm_core.shown import columns
from gpssm_ui.framework.content import Content, Figure
from gpssm_ui.framework.figures import ALERT, DATA, MODEL, band, faded, line, points
from gpssm_ui.framework.view import View
from gpssm_ui.model.training_data import learned_model
from gpssm_ui.server.cache.shared import cache_key
from gpssm_ui.views.data.figures import in_strips, time_axis

# The last rows that are drawn, shared out over the columns, and those in sight at first.
_MOST_POINTS, _IN_SIGHT = 3000, 200


def state_panel(view: View) -> Content | None:
    model = learned_model(view)
    if (smoothed := model.smoothed) is None or not smoothed.spread.any():
        return None
    series, (low, high) = smoothed.readings, smoothed.band()
    reach, told = np.median(high - low, axis=0) / 2, find(model.findings, spikes_set_aside)
    if reach.any():
        told = state_known_to(series.names[i := reach.nonzero()[0][0]], float(reach[i]))
    drawn = drawn_rows(smoothed)
    more = f" Drag sideways to go back, by up to {drawn:,} rows." if drawn > _IN_SIGHT else ""
    return Content(
        str(told or gaps_bridged(int(np.isnan(series.values).sum()))),
        (smoothed_figure(smoothed, cache_key(view)),),
        caption=f"Each state is estimated from the readings before and after it.{more} "
        "The exported numbers have every row.",
        numbers={"true state": columns(smoothed)},
    )


def drawn_rows(smoothed: Smoothed) -> int:
    """How many of the last rows the figure holds."""
    return min(_MOST_POINTS // len(smoothed.readings.names), len(smoothed.readings.time))


def smoothed_figure(smoothed: Smoothed, zoom: str) -> Figure:
    rows = np.arange(len(smoothed.spread))[-drawn_rows(smoothed) :]
    time, across = time_axis(smoothed.readings)
    time, series, strips = time[rows], of_rows(smoothed.readings, rows), []
    if len(rows) > _IN_SIGHT:
        across = across | {"range": [time[-_IN_SIGHT], time[-1]], "autorange": False}
    breaks = np.flatnonzero(np.diff(series.stretch)) + 1
    curves = [part[rows] for part in (smoothed.state, *smoothed.band())]
    for j, values in enumerate(series.values.T):
        (state, low, high), spiked = (part[:, j] for part in curves), smoothed.spikes[rows, j]
        x, y = (np.insert(part, breaks, np.nan) for part in (time, state))
        traces = [
            band(time, low, high, faded(MODEL, 0.22), "95% band"),
            points(time[~spiked], values[~spiked], faded(DATA, 0.8), "Readings", 4),
            line(x, y, MODEL, "True state", 1.8, hoverinfo="x+y"),
        ]
        if spiked.any():
            traces.append(points(time[spiked], state[spiked], ALERT, "Spike set aside", 8, "x"))
        strips.append(traces)
    return in_strips(strips, smoothed.readings, smoothed.scales, across, zoom, dragmode="pan")
