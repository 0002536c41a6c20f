"""From which starts the target is reached, and where plausible maps disagree on that."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.stability import ReachMap
from gpssm_core.stability.reach import SAFE
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    ALERT,
    BEFORE,
    INK,
    MODEL,
    MUTED,
    Trace,
    area,
    axis,
    faded,
    figure,
    line,
    points,
    shading,
)
from gpssm_ui.framework.params import write_number


def reach_figure(found: ReachMap, start: Array | None = None, doubt: bool = False) -> Figure:
    """The chance from each start, or with `doubt` the share of maps that disagree."""
    values, name, colour = found.probability, "Chance of reaching the target", MODEL
    if doubt and found.agreement is not None:
        values, name, colour = 1 - found.agreement, "Share of maps that disagree", ALERT
    space, goal, ends = (
        found.space,
        found.target,
        np.array([found.within.lower, found.within.upper]),
    )
    shown = np.clip([goal.lower, goal.upper], *ends)[:, found.states]
    axes = [axis(space.labels[i], range=ends[:, i].tolist(), showgrid=False) for i in found.states]
    if len(found.axes) == 1:
        traces = _curve(found.axes[0], values, name, colour)
        if not doubt:
            safe = np.full(2, SAFE)
            traces.append(line(ends[:, found.states[0]], safe, MUTED, "Safe above", 1.2, "dot"))
        across, up = shown[[0, 1, 1, 0], 0], np.array([0, 0, 1, 1])
        axes.append(axis(name, range=[-0.02, 1.02], tickformat=".0%"))
    else:
        traces = _plane(found, values, name, colour)
        across, up = shown[[0, 1, 1, 0], 0], shown[[0, 0, 1, 1], 1]
    traces.append(
        line(np.r_[across, across[0]], np.r_[up, up[0]], INK, "Target", 1.5, hoverinfo="skip")
    )
    if start is not None:
        place = [*start[list(found.states)], 0]
        traces.append(points(place[:1], place[1:2], BEFORE, "Start", 12))
    template = list(map(write_number, np.clip([goal.lower, goal.upper], *ends).mean(axis=0)))
    for state, field in zip(found.states, ("{x}", "{y}"), strict=False):
        template[state] = field
    meta = {"click": {"key": "x0", "template": ",".join(template)}}
    zoom = repr((space.names, found.states, ends.tolist()))
    return figure(traces, zoom, xaxis=axes[0], yaxis=axes[1], meta=meta)


def _curve(x: Array, values: Array, name: str, colour: str) -> list[Trace]:
    under = area(np.r_[x[0], x, x[-1]], np.r_[0, values, 0], faded(colour, 0.2))
    return [under, line(x, values, colour, name)]


def _plane(found: ReachMap, values: Array, name: str, colour: str) -> list[Trace]:
    x, y = found.axes
    style: Trace = {"zmin": 0, "zmax": 1, "hovertemplate": "%{z:.0%}<extra></extra>"}
    scale = [[0, faded(colour, 0)], [1, faded(colour, 0.6)]]
    return [
        shading(x, y, values.T.round(2), colour, colorscale=scale, **style),
        points([np.nan], [np.nan], faded(colour, 0.6), name, 10, "square"),
    ]
