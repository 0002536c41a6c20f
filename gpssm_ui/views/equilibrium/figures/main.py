"""The main figure of an equilibrium: the map or a plane, with densities on its margins."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.readout import Readout
from gpssm_core.dynamics.driven import own_count
from gpssm_core.equilibrium import Equilibrium, OneStepCheck
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import AFTER, ALERT, BEFORE, DATA, EXTRA, INK, Range
from gpssm_ui.model.map_figure import learned_map, other_map
from gpssm_ui.model.training_data import TrainingData
from gpssm_ui.views.equilibrium.figures.joint import joint_density, joint_outline
from gpssm_ui.views.equilibrium.figures.margins import (
    Bars,
    Curve,
    bars_of,
    densities_figure,
    padded,
    with_margins,
)

# The share of the mass that may fall off each end of an axis.
_TAIL = 1e-3

Layer = tuple[Equilibrium, str, str, str]


@dataclass(frozen=True, eq=False)
class Picture:
    """What the figure draws. `check` is asked for only where there is no log to draw instead."""

    training: TrainingData
    model: Any
    found: Equilibrium
    check: Callable[[], OneStepCheck]
    plane: tuple[int, int] = (0, 1)
    # A limit on one state, and values that a single state's axis must reach.
    state: int = 0
    limit: float | None = None
    ends: tuple[float, ...] = ()
    pinned: Equilibrium | None = None
    # Each model with its colour and name.
    other_maps: tuple[tuple[Any, str, str], ...] = ()


def equilibrium_figure(picture: Picture, framed_as: Picture | None = None, **layout: Any) -> Figure:
    """With `framed_as`, a single state has that picture's axes."""
    if picture.training.space.n_states == 1:
        return _map_figure(picture, framed_as or picture, layout)
    if own_count(picture.training.space) == 1 and picture.found.has_density:
        # A clock or a controller's memory moves it too, so it has neither a map nor a plane.
        return density_figure(picture.found, 0, picture.limit, picture.pinned)
    return _plane_figure(picture, layout)


def density_figure(
    found: Equilibrium, state: int, limit: float | None, pinned: Equilibrium | None = None
) -> Figure:
    span = state_range(state, *(one for one, *_ in _layers(found, pinned)))
    drawn = densities_figure([*curves_of(found, state, pinned)], found.space.labels[state], span)
    drawn["layout"]["shapes"] = limit_line(limit, state, (state, -1))
    return drawn


def _mass_range(found: Equilibrium, state: int) -> Array:
    return Readout(found, state).quantiles([_TAIL, 1 - _TAIL])


def state_range(state: int, *results: Equilibrium, margin: float = 0.04) -> Range:
    masses = [_mass_range(found, state) for found in results]
    return padded(*masses, margin=margin, lowest=results[0].space.scales[state].lowest)


def _map_figure(picture: Picture, frame: Picture, layout: dict[str, Any]) -> Figure:
    training, across = picture.training, _map_range(frame)
    up = padded(across, training.space.to_data(frame.training.Y), margin=0)
    centre = learned_map(training, picture.model, across, picture.found.noise)
    centre += [other_map(training, model, across, *look) for model, *look in picture.other_maps]
    titles = f"{training.space.labels[0]} now", f"{training.space.labels[0]} next"
    bottom, left = _margins(picture, 0, 0)
    shapes = limit_line(picture.limit, picture.state, (0, 0))
    return with_margins(centre, bottom, left, titles, (across, up), shapes=shapes, **layout)


def _map_range(picture: Picture) -> Range:
    training = picture.training
    masses = [_mass_range(found, 0) for found, *_ in _layers(picture.found, picture.pinned)]
    low, high = padded(training.space.to_data(training.X), *masses, margin=0.02)
    return padded(low, high, *picture.ends, margin=0, lowest=training.space.scales[0].lowest)


def _plane_figure(picture: Picture, layout: dict[str, Any]) -> Figure:
    training, plane = picture.training, picture.plane
    layers = _layers(picture.found, picture.pinned)
    centre = joint_density(training, picture.found, plane)
    outlined = [layer for layer in layers if layer[0] is not picture.found]
    centre += [joint_outline(found, plane, colour) for found, colour, *_ in outlined]
    across, up = (
        state_range(i, *(found for found, *_ in layers), margin=0.1)
        if layers
        else padded(training.space.to_data(training.X)[:, i])
        for i in plane
    )
    titles = training.space.labels[plane[0]], training.space.labels[plane[1]]
    bottom, left = _margins(picture, *plane)
    shapes = limit_line(picture.limit, picture.state, plane)
    return with_margins(centre, bottom, left, titles, (across, up), shapes=shapes, **layout)


def _layers(found: Equilibrium, pinned: Equilibrium | None = None) -> list[Layer]:
    """The densities to draw, each with its colour, name and dash."""
    best = found.reference or found
    name = "Equilibrium" if best.exists else "Quasi-stationary density"
    layers = [(best, INK, name if best.readings is best else "True state", "solid")]
    if found.reference:
        layers.append((found, ALERT, "On your grid", "solid"))
    if best.readings is not best:
        layers.append((best.readings, DATA, "Readings", "dot"))
    if pinned:
        layers.append((pinned, EXTRA, "Pinned", "dash"))
    return [layer for layer in layers if layer[0].has_density]


def curves_of(found: Equilibrium, state: int, pinned: Equilibrium | None = None) -> list[Curve]:
    return [Curve(*one.marginal(state), *look) for one, *look in _layers(found, pinned)]


def _margins(
    picture: Picture, across: int, up: int
) -> tuple[list[Curve | Bars], list[Curve | Bars]]:
    found, training = picture.found, picture.training
    curves = {state: curves_of(found, state, picture.pinned) for state in {across, up}}
    if not found.has_density:
        return [*curves[across]], [*curves[up]]
    if training.data:
        bottom, left = (log_histogram(training, found, state) for state in (across, up))
        return [bottom, *curves[across]], [left, *curves[up]]
    check, originals = picture.check(), training.space.originals
    scales = training.space.scales
    spans = {i: state_range(i, found, margin=0) for i in curves}
    inputs, outputs = check.inputs[:, originals[across]], check.outputs[:, originals[up]]
    return (
        [bars_of(inputs, scales[across], spans[across], BEFORE, "Input samples"), *curves[across]],
        [bars_of(outputs, scales[up], spans[up], AFTER, "Output samples"), *curves[up]],
    )


def log_histogram(training: TrainingData, found: Equilibrium, state: int) -> Bars:
    values = training.space.to_data(training.Y)[:, state]
    span = padded(state_range(state, found, margin=0), values, margin=0)
    bins = int(np.clip(4 * len(values) ** (1 / 3), 12, 70))
    return bars_of(values, training.space.scales[state], span, DATA, "The log", bins)


def limit_line(limit: float | None, state: int, axes: tuple[int, int]) -> list[dict[str, Any]]:
    """The shapes that mark a limit, on a figure whose axes show these two states."""
    if limit is None or state not in axes:
        return []
    along, other = "xy" if axes[0] == state else "yx"
    ends = {f"{along}0": limit, f"{along}1": limit, f"{other}0": 0, f"{other}1": 1}
    style = {"color": ALERT, "width": 1, "dash": "dash"}
    label = {"text": " limit", "textposition": "end", "textangle": 0, "font": {"color": ALERT}}
    label |= {"xanchor": "left" if along == "x" else "right", "yanchor": "top"}
    return [{"type": "line", f"{other}ref": "paper", "line": style, "label": label, **ends}]
