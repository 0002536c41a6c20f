"""Each state against time: its tubes, sample paths and true trajectory."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.propagation import METHODS, Tube
from gpssm_core.propagation.tube import Past
from gpssm_core.wording import shortened
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    DATA,
    MODEL,
    Trace,
    axis,
    band,
    faded,
    figure,
    line,
    lines,
)
from gpssm_ui.views.trajectories.figures.scene import (
    PATHS,
    Scene,
    method_colours,
    step_title,
    tamed,
    true_path,
)

# A bounded model can range this many training ranges wide, as the paper's Fig. 3 does.
_REACH = 25
_GAP = 0.05
_MOST_PATH_POINTS = 6000


def tubes_against_time(scene: Scene, log: Past | None, readings: Tube | None = None) -> Figure:
    """One row per state, on a shared time axis. `log` holds observations up to step 0, and
    `readings` is the forecast of a noisy sensor."""
    states = range(scene.training.space.measured)
    history = None if log is None else log.values[-1 - scene.first.steps :]
    traces: list[Trace] = []
    layout: dict[str, Any] = {}
    gap = _GAP if len(states) < 5 else _GAP / 2
    height = (1 + gap) / len(states)
    for row, state in enumerate(states):
        suffix = str(row + 1) if row else ""
        past = [] if history is None else [history[:, state]]
        read = [] if readings is None else [np.array(readings.band())[:, 1:, state]]
        limits, drawn = _row(scene, state, past, read)
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in drawn]
        top = 1 - row * height
        domain = [max(top - height + gap, 0), top]
        name = shortened(scene.training.space.labels[state], 60 // len(states))
        layout[f"yaxis{suffix}"] = axis(name, range=limits, domain=domain)
    steps = [0 if history is None else 1 - len(history), scene.first.steps]
    layout["xaxis"] = axis(step_title(scene.training, log), range=steps, anchor=f"y{suffix}")
    if scene.first.steps < 8:
        layout["xaxis"]["dtick"] = 1
    return figure(traces, scene.zoom, meta={"share": 1.3}, **layout)


def _row(
    scene: Scene, state: int, past: list[Array], read: list[Array]
) -> tuple[tuple[float, float], list[Trace]]:
    first, to_data = scene.first, scene.training.space.scales[state].to_data
    steps = np.arange(first.steps + 1)
    edges = [scene.edges(tube)[..., state] for tube in scene.tubes]
    paths = to_data(scene.paths[: max(_MOST_PATH_POINTS // len(steps), 4), :, state])
    truth = [states[:, state] for states in scene.near_truth]
    # Stray paths may leave the axis; their bulk may not.
    stray = 1 + len(paths) // 12
    bulk = np.sort(paths, axis=0)[stray:-stray]
    limits = scene.limits(state, [*edges, bulk, *truth, *past, *read], _REACH)

    held = slice(first.last_step + 1)
    lower, centre, upper = tamed(edges[0], limits)[:, held]
    band_name = "95% of the samples" if first.samples else "2σ tube"
    traces = [band(steps[held], lower, upper, faded(MODEL, 0.22), band_name)]
    if first.samples:
        low, high = (tamed(edge[held, state], limits) for edge in first.band(0.5))
        traces.append(band(steps[held], low, high, faded(MODEL, 0.3), "Half of the samples"))
    if len(paths):
        traces.append(lines(steps, tamed(paths, limits), PATHS, "Sample paths"))
    colours = method_colours([tube.method for tube in scene.tubes])
    for tube, rows in zip(scene.tubes[1:], edges[1:], strict=True):
        label = METHODS[tube.method].label
        traces.append(lines(steps, tamed(rows, limits), colours[tube.method], label, width=1.6))
    traces.append(line(steps[held], centre, MODEL, METHODS[first.method].label))
    traces += [line(np.arange(1 - len(seen), 1), seen, DATA, "Observed") for seen in past]
    for ends in read:
        traces.append(
            lines(
                steps[1:], tamed(ends, limits), DATA, "95% of the readings", width=1.6, dash="dot"
            )
        )
    if scene.truth:
        values = scene.truth.states[:, state]
        curve = np.array([steps[: len(values)], values])
        traces += true_path(scene.truth, curve, [(0, first.steps), limits])
    return limits, traces
