"""Where to put the nodes for a first-passage problem in one or two states."""

from dataclasses import dataclass

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.stability.regions import Ball, Box, Event
from gpssm_core.transfer import Axis, Grid, Survey, gauss_panels, survey
from gpssm_core.transfer.chain import step_moments
from gpssm_core.transfer.resolution import scan_points

_SCAN_POINTS = 40
_MOST_PANELS = {1: 300, 2: 60}


@dataclass(frozen=True, eq=False)
class Layout:
    """A grid, and for each node in use the share of its cell where the event has not happened."""

    grid: Grid
    waiting: Array


def lay_out(
    dynamics: Dynamics,
    start: Array,
    event: Event,
    window: Array,
    noise: bool,
    order: int,
    fineness: float,
) -> Layout | None:
    """Gauss panels over `window` (n, 2), or None if they would be too many.

    A box's edges are panel edges, so that no panel straddles the jump there.
    """
    n = dynamics.n_states
    if n == 1:
        surveys = [survey(dynamics, window, noise)]
    else:
        surveys = _survey_plane(dynamics, start, event, window, noise)
    axes: dict[int, Axis] = {}
    for i in set(range(n)) - set(dynamics.shifts):
        if surveys[i].panels * fineness > _MOST_PANELS[n]:
            return None
        copies = [j for j, source in dynamics.shifts.items() if source == i]
        edges = _with_breaks(surveys[i].edges(fineness)[0], event, [i, *copies])
        axes[i] = gauss_panels([edges], order)
        if copies:
            axes[i] = axes[copies[0]] = _with_start(axes[i], start[i])
    whole = Grid.of([axes[i] for i in range(n)])
    waiting = _waiting(whole, event)
    return Layout(Grid.of(whole.axes, waiting > 0), waiting[waiting > 0])


def _with_breaks(edges: Array, event: Event, states: list[int]) -> Array:
    if isinstance(event.region, Ball):
        return edges
    breaks = np.concatenate([event.region.lower[states], event.region.upper[states]])
    return np.union1d(edges, breaks[(edges[0] < breaks) & (breaks < edges[-1])])


def _with_start(axis: Axis, value: float) -> Axis:
    """The start as a node with no weight: only its lagged copy ever lands there."""
    if value in axis.nodes:
        return axis
    at = np.searchsorted(axis.nodes, value)
    return Axis(np.insert(axis.nodes, at, value), np.insert(axis.weights, at, 0.0), axis.segments)


def _waiting(grid: Grid, event: Event) -> Array:
    if isinstance(event.region, Box):
        return np.where(event.happened(grid.nodes), 0.0, 1.0)
    # A circle cuts through cells, and a share that changes linearly across each is second order.
    offsets = grid.nodes - event.region.centre
    distance = np.maximum(np.linalg.norm(offsets, axis=1), 1e-300)
    cells = np.column_stack([a.weights[i] for a, i in zip(grid.axes, grid.index, strict=True)])
    depth = np.linalg.norm(cells * offsets, axis=1) / distance
    return np.clip(
        0.5 + (distance - event.region.radius) / np.maximum(depth, 1e-9 * distance), 0, 1
    )


def _survey_plane(
    dynamics: Dynamics, start: Array, event: Event, window: Array, noise: bool
) -> list[Survey]:
    """For each axis, the finest detail anywhere across it: in arriving there, or in going on."""
    lines = [
        scan_points(dynamics.region[[i]], a, b, _SCAN_POINTS) for i, (a, b) in enumerate(window)
    ]
    x = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
    mean, sd = (m.reshape(x.shape) for m in step_moments(dynamics, x.reshape(-1, 2), noise))
    learned = [i for i in (0, 1) if i not in dynamics.shifts]
    changes = np.abs(np.gradient(mean, axis=(0, 1)))
    lands = ((mean + 8 * sd > window[:, 0]) & (mean - 8 * sd < window[:, 1]))[..., learned]
    matters = lands.all(axis=-1) & ~event.happened(x)
    first_mean, first_sd = step_moments(dynamics, start[None], noise)
    sharpness = np.zeros((2, _SCAN_POINTS))
    for i, line in enumerate(lines):
        steps = np.minimum(changes[i] / sd, 1e50)[..., learned]
        going_on = np.where(matters, np.linalg.norm(steps, axis=-1), 0).max(axis=1 - i)
        sharpness[i] = going_on / np.gradient(line)
        if i in learned:
            arrivals = np.append(mean[matters, i], first_mean[0, i])
            blur = np.append(changes[..., i].sum(axis=0)[matters], 0) + np.gradient(line)[:, None]
            distance = np.abs(line[:, None] - arrivals) - blur / 2
            finest = np.maximum(distance / 6, np.append(sd[matters, i], first_sd[0, i])).min(axis=1)
            sharpness[i] = np.hypot(sharpness[i], 1 / finest)
    for copy, source in dynamics.shifts.items():
        sharpness[source] = np.hypot(
            sharpness[source], np.interp(lines[source], lines[copy], sharpness[copy])
        )
    if isinstance(event.region, Ball):
        radius = event.region.radius
        near = np.abs(np.array(lines) - event.region.centre[:, None]) < radius + np.gradient(
            lines, axis=1
        )
        sharpness = np.where(near, np.maximum(2.5 * sharpness, 10 / radius), sharpness)
    widths = 1 / np.maximum(sharpness, 7 / np.diff(window))
    return [Survey(line[None], width[None]) for line, width in zip(lines, widths, strict=True)]
