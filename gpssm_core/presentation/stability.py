"""Bounds, fixed points, exits and safe starts."""

from collections.abc import Sequence

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.findings import find
from gpssm_core.findings.sensor import of_true_state
from gpssm_core.findings.stability import passage_chance, passage_time, rounded_up
from gpssm_core.presentation.parts import elapsed, measured_labels
from gpssm_core.shown import Columns, Overview, columns, overview
from gpssm_core.stability import Passage, ReachMap, Stability
from gpssm_core.stability.intervals import CredibleExit
from gpssm_core.wording import number, percent, place, steps_ahead, unit_of_time

BOUND_LABELS = {"theorem": "Theorem 1", "rkhs": "RKHS bound", "sharp": "Sharp bound"}
PASSAGE_METHODS = {"integral": "Integral equation", "simulation": "Simulation"}
_MOST_POINTS = 12


@columns.register
def _fixed_points(found: Stability) -> Columns:
    points = found.fixed_points
    states = {
        f"{label}, value": np.array([point.state[i] for point in points])
        for i, label in enumerate(measured_labels(found.space))
    }
    return {
        "fixed point": np.arange(1, len(points) + 1),
        **states,
        "kind": [point.kind for point in points],
        "stable": [point.stable for point in points],
        "spectral radius": [point.spectral_radius for point in points],
        "inside the data": [point.inside_data for point in points],
    }


def fixed_point_rows(found: Stability) -> Sequence[Sequence[str]]:
    """The headings, and then the first points, with those inside the data leading."""
    spreads = (np.ptp(found.space.shown_region, axis=1) / 10).tolist()
    return [("State", "Kind", "Multiplier", "Data")] + [
        (
            place(point.state[: len(spreads)].tolist(), spreads),
            point.kind.capitalize(),
            number(point.spectral_radius, 4),
            "Inside" if point.inside_data else "Outside",
        )
        for point in sorted(found.fixed_points, key=lambda p: not p.inside_data)[:_MOST_POINTS]
    ]


@overview.register
def _bounds(found: Stability) -> Overview:
    facts = {BOUND_LABELS[key]: number(rounded_up(bound)) for key, bound in found.bounds.items()}
    if found.growth_factor is not None:
        facts["Growth per step"] = number(found.growth_factor, 4)
    facts["Fixed points"] = str(len(found.fixed_points))
    table = fixed_point_rows(found) if found.fixed_points else []
    return Overview("Stability", found.summary, facts, table, found.findings)


@columns.register
def _chances(passage: Passage) -> Columns:
    return {
        f"time ({unit_of_time(passage.time_step, passage.time_unit)})": passage.times,
        "probability": passage.probability,
        "error": passage.probability_error,
    }


def mean_time(passage: Passage) -> str:
    return passage_time(
        passage.steps, passage.error, passage.at_least, passage.time_step, passage.time_unit
    )


@overview.register
def _passage(passage: Passage) -> Overview:
    verb, event = ("Leaves", "exit") if passage.leaving else ("Arrives", "hitting")
    facts = {}
    if steps := len(passage.probability) - 1:
        horizon = steps_ahead(steps, passage.time_step, passage.time_unit)
        facts[f"{verb} within {horizon}"] = passage_chance(*passage.figures.values["chance"])
    facts |= {f"Mean {event} time": mean_time(passage), "Method": PASSAGE_METHODS[passage.method]}
    findings = [*passage.findings, *filter(None, [find(passage.model_findings, of_true_state)])]
    return Overview(f"{event.capitalize()} time", passage.summary, facts, findings=findings)


@columns.register
def _credible_chances(found: CredibleExit) -> Columns:
    steps, space = np.arange(len(found.probability.low)), found.space
    return elapsed(steps, space.time_step, space.time_unit) | found.probability._asdict()


@overview.register
def _credible_exit(found: CredibleExit) -> Overview:
    (low, _, high), space, facts = found.probability, found.space, {}
    if steps := len(low) - 1:
        horizon = steps_ahead(steps, space.time_step, space.time_unit)
        facts[f"Leaves within {horizon}"] = f"{percent(low[-1])} to {percent(high[-1])}"
    return Overview(f"Exit time, {found.level:.0%} credible", found.summary, facts)


def grid_columns(labels: Sequence[str], states: Sequence[int], axes: Sequence[Array]) -> Columns:
    """A row for each node, in the order in which an array over these axes ravels."""
    grids = zip(states, np.meshgrid(*axes, indexing="ij"), strict=True)
    return {labels[i]: x.ravel() for i, x in grids}


@columns.register
def _starts(found: ReachMap) -> Columns:
    table = grid_columns(found.space.labels, found.states, found.axes)
    table["chance"] = found.probability.ravel()
    if found.agreement is not None:
        table["share that agree"] = found.agreement.ravel()
    return table


@overview.register
def _safe(found: ReachMap) -> Overview:
    return Overview("Where it is safe", found.verdict, {"Safe starts": percent(found.safe_share)})
