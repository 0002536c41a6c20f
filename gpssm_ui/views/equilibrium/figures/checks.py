"""The figures below the equilibrium: densities side by side, error against q, eq. 17, a sweep."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.equilibrium import Convergence, Equilibrium, LongRuns, OneStepCheck
from gpssm_core.equilibrium.bands import CredibleBand
from gpssm_core.equilibrium.evolution import Evolution
from gpssm_core.wording import number
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import (
    AFTER,
    ALERT,
    BEFORE,
    INK,
    MODEL,
    MUTED,
    TRUTH,
    Range,
    Trace,
    axis,
    band,
    faded,
    figure,
    line,
    shading,
)
from gpssm_ui.model.training_data import TrainingData
from gpssm_ui.views.equilibrium.figures.main import curves_of, log_histogram, state_range
from gpssm_ui.views.equilibrium.figures.margins import (
    Bars,
    Curve,
    bars_of,
    densities_figure,
    density_traces,
    padded,
)

_FRAME_MS = 280
# Errors below this are round-off, and would only stretch the axis.
_SMALLEST_ERROR = 1e-16


def convergence_figure(study: Convergence, own_q: int | None) -> Figure:
    def errors(values: Array, colour: str, name: str) -> Trace:
        floored = np.maximum(values, _SMALLEST_ERROR)
        return line(study.q, floored, colour, name, mode="lines+markers")

    ends = study.q[[0, -1]].astype(float)
    traces = [errors(study.error, INK, "Against the whole space")]
    if study.quadrature_error is not None:
        promised = study.quadrature_error[0] * (ends / ends[0]) ** -2
        traces.append(errors(study.quadrature_error, MODEL, "On the interval alone"))
        traces.append(line(ends, promised, MUTED, "Order 2", 1, "dash"))
    traces.append(line(ends, [study.tolerance] * 2, ALERT, "Tolerance", 1, "dot"))
    own = {
        "text": "your q ",
        "textangle": 0,
        "textposition": "end",
        "xanchor": "right",
        "yanchor": "top",
    }
    here = {
        "x0": own_q,
        "x1": own_q,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "label": own,
    }
    return figure(
        traces,
        zoom="q",
        xaxis=axis("Grid parts q", type="log", tickvals=study.q[:: 1 + len(study.q) // 9]),
        yaxis=axis("Error", type="log", minorloglabels="none"),
        shapes=[{"type": "line", "line": {"color": BEFORE, "width": 1.5}, **here}] if own_q else [],
    )


def credible_figure(
    credible: CredibleBand, state: int, log: TrainingData | None, truth: Equilibrium | None = None
) -> Figure:
    """The equilibrium in its band, over the log's histogram or beside the true system's."""
    found = credible.equilibrium
    x, (low, _, high) = credible.marginal(state)
    shapes: list[Curve | Bars] = [*curves_of(found, state)]
    span = state_range(state, found)
    if log is not None:
        shapes.insert(0, bars := log_histogram(log, found, state))
        span = padded(span, bars.edges, margin=0)
    if truth is not None:
        shapes.append(Curve(*truth.marginal(state), TRUTH, "True system", "dash"))
    shade = band(x, low, high, faded(MODEL, 0.25), f"{credible.level:.0%} credible")
    drawn = densities_figure(shapes, found.space.labels[state], span, (shade,))
    # Beside a bound a draw's density can spike, which would flatten everything else.
    top = 2 * max((one.heights if isinstance(one, Bars) else one.density).max() for one in shapes)
    if high.max() > top:
        drawn["layout"]["yaxis"]["range"] = [0, top]
    return drawn


def _sample_range(found: Equilibrium, state: int) -> Range:
    """A user's grid may miss where the samples go, and the automatic one has that."""
    return state_range(state, *(one for one in (found, found.reference) if one and one.has_density))


def _sample_bars(samples: Array, found: Equilibrium, state: int, colour: str, name: str) -> Bars:
    span = _sample_range(found, state)
    return bars_of(samples[:, state], found.space.scales[state], span, colour, name)


def one_step_bars(check: OneStepCheck, found: Equilibrium, state: int) -> list[Bars]:
    return [
        _sample_bars(check.inputs, found, state, BEFORE, "Input samples"),
        _sample_bars(check.outputs, found, state, AFTER, "Output samples"),
    ]


def long_run_bars(runs: LongRuns, state: int) -> Bars:
    return _sample_bars(runs.states, runs.equilibrium, state, AFTER, "Long runs")


def samples_figure(bars: list[Bars], found: Equilibrium, state: int) -> Figure:
    """A check's samples, under the density that they test."""
    colour, name = (ALERT, "On your grid") if found.reference else (INK, "Equilibrium")
    own = Curve(*found.marginal(state), colour, name)
    return densities_figure([*bars, own], found.space.labels[state], _sample_range(found, state))


def evolution_figure(motion: Evolution) -> Figure:
    x, frames, steps, found = motion.x, motion.densities, motion.steps, motion.equilibrium
    settled = Curve(*found.marginal(motion.state), INK, "Equilibrium")
    name = found.space.labels[motion.state]
    held = state_range(motion.state, found) if found.has_density else x
    span, peak = padded(held, motion.start, margin=0), settled.density.max(initial=0)
    labels = [number(k, 4) for k in steps]
    moving = line(x, frames[0], AFTER, "After k steps", fill="tozeroy", fillcolor=faded(AFTER, 0.3))
    # A narrow first step may run off the top, or it would flatten all that follows.
    top = 1.1 * min(frames.max(), 3 * peak or np.inf) if frames.max() > 0 else 1
    # Sliding between frames would show densities that the chain never has.
    jump = {"mode": "immediate", "transition": {"duration": 0}}
    play = jump | {"frame": {"duration": _FRAME_MS, "redraw": False}}
    go_to = jump | {"frame": {"duration": 0, "redraw": False}}
    stops = [{"label": k, "method": "animate", "args": [[k], go_to]} for k in labels]
    colours = {"bgcolor": "var(--surface)", "bordercolor": MUTED}
    below = {"y": 0, "yanchor": "top", "xanchor": "left", "pad": {"t": 46}}
    drawn = figure(
        [moving, *density_traces([settled])],
        zoom=name,
        xaxis=axis(name, range=span),
        yaxis=axis("Density", range=[0, max(top, 1.1 * peak)]),
        margin={"l": 58, "r": 12, "t": 10, "b": 96},
        updatemenus=[
            {
                "type": "buttons",
                "showactive": False,
                "x": 0,
                "buttons": [{"label": "▶ Play", "method": "animate", "args": [None, play]}],
                **below,
                **colours,
            }
        ],
        sliders=[
            {"x": 0.2, "len": 0.8, "steps": stops, "currentvalue": {"visible": False}}
            | below
            | {"bgcolor": MUTED, "borderwidth": 0, "tickcolor": MUTED}
        ],
    )
    movie = [{"name": k, "data": [{"y": y}]} for k, y in zip(labels, frames, strict=True)]
    return drawn | {"frames": movie}


def sweep_figure(
    values: Array, edges: Array, masses: Array, means: Array, titles: tuple[str, str]
) -> Figure:
    """Each column is scaled to its own peak, so that wide and narrow densities both show."""
    heights = masses.T / np.maximum(masses.max(axis=1), 1e-300)
    centres = (edges[1:] + edges[:-1]) / 2
    heat = shading(values, centres, heights.round(3), INK, name="Equilibrium", zsmooth=False)
    return figure(
        [heat, line(values, means, MODEL, "Mean")],
        zoom=repr(titles),
        xaxis=axis(titles[0], showgrid=False),
        yaxis=axis(titles[1], range=edges[[0, -1]]),
    )
