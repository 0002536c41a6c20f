"""Which of a tube's findings go where on the page."""

from collections.abc import Sequence

from gpssm_core.findings import Finding, find
from gpssm_core.findings.tubes import (
    gaussian_holds,
    gaussian_misleads,
    grows_without_bound,
    paths_escape,
    too_few_for_a_shape,
    within_data,
)
from gpssm_core.propagation import Tube
from gpssm_core.propagation.shape import ENOUGH_SAMPLES
from gpssm_ui.framework.content import Action, Note
from gpssm_ui.views.trajectories.figures.scene import Scene


def _escape(tube: Tube) -> Finding | None:
    return find(tube.findings, grows_without_bound, paths_escape)


def status_line(scene: Scene, methods: Sequence[str]) -> Note:
    """Whether a Gaussian describes the prediction."""
    first = scene.first
    unsampled = not any(tube.samples for tube in scene.tubes)
    overlay = Action("Add Monte Carlo", {"method": ",".join([*methods, "monte_carlo"])})
    if misleads := find(first.findings, gaussian_misleads):
        actions = (overlay,) if unsampled else ()
        return Note(str(misleads), "info" if first.samples else "warning", actions)
    if escape := _escape(first):
        return Note.of(escape)
    if _too_few(first):
        return Note.of(too_few_for_a_shape(ENOUGH_SAMPLES))
    scales = scene.model.space.scale_names
    return Note.of(gaussian_holds(bool(first.samples or first.simulation), scales))


def notes(scene: Scene) -> tuple[Note, ...]:
    """What neither the headline nor the status line has told, and the model's findings."""
    findings = scene.first.findings
    told = find(findings, within_data), find(findings, gaussian_misleads) or _escape(scene.first)
    untold = (Note(str(finding)) for finding in findings if finding not in told)
    return (*untold, *map(Note.of, scene.model.findings))


def shape_text(tube: Tube) -> str:
    if _too_few(tube):
        return "too few samples to tell"
    if tube.misleads_at is not None:
        return f"misleads from step {tube.misleads_at}"
    return "holds until paths escape" if _escape(tube) else "holds"


def _too_few(tube: Tube) -> bool:
    return 0 < tube.samples < ENOUGH_SAMPLES
