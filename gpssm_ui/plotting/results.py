"""Which of the pages' figures draw each kind of result."""

from collections.abc import Iterable, Sequence
from functools import partial, singledispatch
from inspect import signature
from typing import Any

import numpy as np

from gpssm_core.calls import public
from gpssm_core.capabilities import is_learned
from gpssm_core.checks import InputError, finite_array, whole_number
from gpssm_core.control.loop import LearnedLoop
from gpssm_core.control.plant import Plant
from gpssm_core.control.sweeps import GainSweep, StaticCurve, static_curve
from gpssm_core.data.holdout import Holdout
from gpssm_core.data.result import Transitions
from gpssm_core.dynamics import StateSpace
from gpssm_core.dynamics.boxes import padded as padded_box
from gpssm_core.dynamics.driven import is_driven
from gpssm_core.equilibrium import Convergence, Equilibrium, LongRuns, OneStepCheck, check_one_step
from gpssm_core.equilibrium.bands import CredibleBand
from gpssm_core.equilibrium.evolution import Evolution
from gpssm_core.equilibrium.periodic import PeriodicEquilibrium
from gpssm_core.learning.choices import Chosen
from gpssm_core.learning.free_run import FreeRunCheck
from gpssm_core.learning.smoothed import Smoothed
from gpssm_core.model import GPSSM
from gpssm_core.presentation.equilibria import has_calendar
from gpssm_core.presentation.sources import solution_and_slope
from gpssm_core.propagation import Tube
from gpssm_core.source import SourceResult
from gpssm_core.source.examples import EXAMPLES
from gpssm_core.stability import Passage, ReachMap, Stability, drift_map, simulate_second_moment
from gpssm_core.stability.intervals import CredibleExit
from gpssm_core.wording import listed
from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import axis, figure
from gpssm_ui.model.map_figure import learned_map
from gpssm_ui.model.training_data import TrainingData, outputs_under_rule
from gpssm_ui.views.data.figures import pairs_figure, series_figure
from gpssm_ui.views.data.free_run import free_run_figures
from gpssm_ui.views.data.holdout import holdout_figures
from gpssm_ui.views.data.state import smoothed_figure
from gpssm_ui.views.equilibrium.figures import checks, driven
from gpssm_ui.views.equilibrium.figures.main import (
    Picture,
    density_figure,
    equilibrium_figure,
    limit_line,
)
from gpssm_ui.views.equilibrium.figures.margins import padded
from gpssm_ui.views.source.figures import source_figure
from gpssm_ui.views.stability.figures.drift import DriftScene, drift_figure
from gpssm_ui.views.stability.figures.exits import chance_figure, credible_chance_figure
from gpssm_ui.views.stability.figures.moments import moments_figure
from gpssm_ui.views.stability.figures.reach import reach_figure
from gpssm_ui.views.trajectories.figures.portrait import learned_field
from gpssm_ui.views.trajectories.figures.scene import Scene, drawn_paths
from gpssm_ui.views.trajectories.figures.tubes import tubes_against_time

Figures = Sequence[Figure]
State = int | str
# No page redraws these figures, so there is no zoom to keep.
_ZOOM = ""
_MOMENT_STEPS, _MOMENT_PATHS = 50, 300


@public
def figures_with(result: Any, options: dict[str, Any]) -> Figures:
    draw = _learned if isinstance(result, Chosen) else _figures.dispatch(type(result))
    known = [*signature(draw).parameters][1:]
    for name in options.keys() - known:
        raise InputError(
            f"{name} is not an option for the figure of this {type(result).__name__}. "
            f"It takes {listed([*known, 'dark'])}."
        )
    return draw(result, **options)


@singledispatch
def _figures(result: Any) -> Figures:
    raise InputError(
        f"result is of the type {type(result).__name__}, which has no figure. Give what "
        "solve_equilibrium, forecast, first_exit or check_holdout returns, for example."
    )


def _place(state: State, *spellings: Sequence[str]) -> int:
    """A state's place, from any spelling of its name."""
    if not isinstance(state, str):
        return whole_number("state", state, 0, len(spellings[0]) - 1)
    for names in spellings:
        if state in names:
            return names.index(state)
    raise InputError(f"state is {state!r:.40}. Give one of: {', '.join(spellings[0])}.")


def _measured(state: State, space: StateSpace) -> int:
    return _place(state, space.names[: space.measured], space.labels[: space.measured])


def _plane(plane: Any, space: StateSpace) -> tuple[int, int]:
    if isinstance(plane, Iterable) and not isinstance(plane, str):
        places = [_place(one, space.names, space.labels) for one in plane]
        if len(places) == len(set(places)) == 2:
            return places[0], places[1]
    raise InputError(f"plane is {plane!r:.40}. Give two different ones of {listed(space.names)}.")


def _need_a_density(found: Equilibrium) -> None:
    if not found.has_density:
        raise InputError(f"There is no density to draw. {found.summary}")


def _training(model: Any, space: StateSpace) -> TrainingData:
    """A known map has no pairs."""
    if not is_learned(model):
        none = np.empty((0, space.n_states))
        return TrainingData(none, none, space)
    if isinstance(model, LearnedLoop):
        return TrainingData(model.X, outputs_under_rule(model), space)
    return TrainingData(model.X, model.Y, space, data=getattr(model, "data", None))


@_figures.register
def _equilibrium(
    found: Equilibrium,
    state: State = 0,
    limit: float | None = None,
    plane: tuple[State, State] | None = None,
) -> Figures:
    space, model = found.space, found.model
    i = _measured(state, space)
    if limit is not None:
        if (values := finite_array("limit", limit)).size != 1:
            raise InputError(f"limit has {values.size} values. Give one, for the state shown.")
        limit = values.item()
    whole_cycle = isinstance(found, PeriodicEquilibrium)
    if whole_cycle or not is_learned(model):
        _need_a_density(found)
    if isinstance(found, PeriodicEquilibrium) and has_calendar(found):
        drawn = driven.cycle_figure(found, i)
        drawn["layout"]["shapes"] = limit_line(limit, i, (-1, i))
        return [drawn]
    # Readings have no map, and a known map of one state has no pairs to draw it over.
    if model is None or whole_cycle or (space.n_states == 1 and not is_learned(model)):
        return [density_figure(found, i, limit)]
    shown = ((0, 1) if i <= 1 else (i, 0)) if plane is None else _plane(plane, space)
    check = partial(check_one_step, model, found)
    picture = Picture(_training(model, space), model, found, check, shown, i, limit)
    return [equilibrium_figure(picture, zoom=_ZOOM)]


@_figures.register
def _band(band: CredibleBand, state: State = 0) -> Figures:
    _need_a_density(found := band.equilibrium)
    training = _training(found.model, found.space)
    log = training if training.data else None
    return [checks.credible_figure(band, _measured(state, found.space), log)]


@_figures.register
def _one_step(check: OneStepCheck, state: State = 0) -> Figures:
    found, i = check.equilibrium, _measured(state, check.equilibrium.space)
    return [checks.samples_figure(checks.one_step_bars(check, found, i), found, i)]


@_figures.register
def _long_runs(runs: LongRuns, state: State = 0) -> Figures:
    _need_a_density(found := runs.equilibrium)
    i = _measured(state, found.space)
    return [checks.samples_figure([checks.long_run_bars(runs, i)], found, i)]


@_figures.register
def _evolution(motion: Evolution) -> Figures:
    return [checks.evolution_figure(motion)]


@_figures.register
def _convergence(study: Convergence) -> Figures:
    return [checks.convergence_figure(study, None)]


@_figures.register
def _tube(tube: Tube) -> Figures:
    own, paths = tube.coordinates, (tube.simulation or tube).coordinates.paths
    if paths is None:
        paths = np.empty((0, *own.mean.shape))
    training = _training(None, tube.space)
    scene = Scene(training, None, own.mean[0], (tube,), drawn_paths(paths, tube), None)
    return [tubes_against_time(scene, tube.past)]


@_figures.register
def _stability(found: Stability) -> Figures:
    model, space = found.model, found.space
    if model is None:
        raise InputError("This result has no model to draw. Give that of analyze_stability.")
    training, start = _training(model, space), space.region.mean(axis=1)
    # A known map has no data, so its runs start from the two far corners of its region.
    starts = start, training.X if len(training.X) else space.region.T
    from_start, from_data = (
        simulate_second_moment(model, space.to_data(x), _MOMENT_STEPS, samples=_MOMENT_PATHS)
        for x in starts
    )
    drift = drift_map(model, *space.to_data(padded_box(space.region, 1 / 6).T))
    return [
        moments_figure(training, found, from_start, from_data, None, _ZOOM),
        drift_figure(DriftScene(training, found, drift, space.region, start, None), _ZOOM),
    ]


def _need_a_horizon(chances: Any) -> None:
    if len(chances) == 1:
        raise InputError("The figure is the chance within each number of steps. Give steps too.")


@_figures.register
def _passage(passage: Passage) -> Figures:
    _need_a_horizon(passage.probability)
    return [chance_figure(passage, _ZOOM)]


@_figures.register
def _credible_exit(found: CredibleExit) -> Figures:
    _need_a_horizon(found.probability.low)
    return [credible_chance_figure(found, _ZOOM)]


@_figures.register
def _reach(found: ReachMap) -> Figures:
    doubts = [] if found.agreement is None else [reach_figure(found, doubt=True)]
    return [reach_figure(found), *doubts]


@_figures.register
def _holdout(check: Holdout) -> Figures:
    return holdout_figures(check, _ZOOM)


@_figures.register
def _free_run(check: FreeRunCheck) -> Figures:
    return free_run_figures(check, _ZOOM)


@_figures.register
def _static_curve(curve: StaticCurve, state: State = 0) -> Figures:
    names = [label.rpartition(" (")[0] or label for label in curve.labels]
    return [driven.static_figure(curve, _place(state, curve.labels, names))]


@_figures.register
def _gain_sweep(sweep: GainSweep) -> Figures:
    return [driven.gain_figure(sweep, _ZOOM)]


@_figures.register
def _smoothed(smoothed: Smoothed) -> Figures:
    return [smoothed_figure(smoothed, _ZOOM)]


@_figures.register
def _source(result: SourceResult) -> Figures:
    return [source_figure(result, solution_and_slope(result), None, EXAMPLES["one"].names)]


@_figures.register
def _log(data: Transitions) -> Figures:
    return [series_figure(data, _ZOOM), pairs_figure(data, _ZOOM)]


def _learned(model: Chosen) -> Figures:
    """The log that it learned from, beside its pairs or, with one state, its map."""
    series, pairs = _log(model.data)
    mapped = isinstance(model, GPSSM) and model.space.n_states == 1
    return [series, *_map(model)] if mapped else [series, pairs]  # type: ignore[arg-type]


@_figures.register
def _map(model: GPSSM | LearnedLoop, plane: tuple[State, State] | None = None) -> Figures:
    space = model.space
    if is_driven(space):
        raise InputError(
            "A step of this loop depends on the time or on past inputs too, so no one figure has "
            "it. Plot its equilibrium, or what propagate gives."
        )
    training = _training(model, space)
    if plane is not None or space.n_states > 1:
        # The states off the plane are held at the middle of the data.
        scene = Scene(training, model, np.median(model.X, axis=0), (), np.empty(0), None)
        return [learned_field(scene, [*_plane((0, 1) if plane is None else plane, space)])]
    span = padded(space.to_data(model.X), lowest=space.scales[0].lowest)
    traces = learned_map(training, model, span, noise=True)
    now, following = (f"{space.labels[0]} {when}" for when in ("now", "next"))
    return [figure(traces, _ZOOM, xaxis=axis(now, range=span), yaxis=axis(following))]


@_figures.register
def _plant(plant: Plant, state: State = 0) -> Figures:
    return _static_curve(static_curve(plant), state)
