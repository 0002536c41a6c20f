"""How far to trust a tube, in plain sentences."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpssm_core.model import GPSSM
from gpssm_core.propagation import monte_carlo
from gpssm_core.propagation.request import Request
from gpssm_core.propagation.shape import (
    ENOUGH_SAMPLES,
    first_misleading_step,
    last_split,
    may_deform,
)
from gpssm_core.propagation.tube import Tube

_CHECK_SAMPLES = 500
# A tube this many times wider than the samples says nothing of where the state is.
FAR_TOO_WIDE = 5.0
# In a gap, the model's sd exceeds both this many noise sds and this share of the data's spread.
_GAP_NOISES, _GAP_SHARE = 3.0, 0.1


def judged(tube: Tube, request: Request, check: bool) -> Tube:
    """`tube` with its diagnostics and verdicts filled in."""
    if not tube.samples and check and may_deform(tube, request):
        smaller = replace(request, method="monte_carlo", samples=_CHECK_SAMPLES)
        simulation = monte_carlo.carry(smaller)
        tube = replace(tube, simulation=simulation, outside=simulation.outside)
    sampled = tube.simulation or tube
    if sampled.samples >= ENOUGH_SAMPLES:
        misleads_at = first_misleading_step(tube, sampled)
        split = None if misleads_at is None else last_split(sampled)
        tube = replace(tube, misleads_at=misleads_at, split=split)
    tube = replace(tube, leaves_data_at=_leaves_data_at(tube, request))
    sentences = (*_on_data(tube), *_on_shape(tube, request), *on_escape(tube))
    return replace(tube, verdicts=sentences + tube.verdicts)


def _leaves_data_at(tube: Tube, request: Request) -> int | None:
    """When half the mass is outside the training box, or the centre is in a gap within it."""
    gone, model = tube.outside >= 0.5, request.model
    if isinstance(model, GPSSM):
        # The mean of a split cloud can lie in a gap that no path visits.
        usable = slice(tube.last_step + 1 if tube.misleads_at is None else tube.misleads_at)
        centres = np.clip(tube.mean[usable], *model.region.T)
        unsure = np.maximum(_GAP_NOISES * model.noise_sd, _GAP_SHARE * model.Y.std(axis=0))
        gone[usable] |= (model.predict(centres)[1] > unsure**2).any(axis=1)
    return int(gone.argmax()) if gone.any() else None


def _on_data(tube: Tube) -> Iterator[str]:
    if tube.leaves_data_at == 0:
        yield "The start lies outside the training data, so the tube is the kernel's guess."
    elif tube.leaves_data_at is not None:
        yield (
            f"The prediction leaves the training data at step {tube.leaves_data_at}: "
            "out there, it is the kernel's guess."
        )
    elif tube.strays:
        most = np.nanmax(tube.outside)
        yield f"Up to {most:.0%} of the prediction lies outside the training data."
    else:
        subject = "The prediction stays" if tube.widening < FAR_TOO_WIDE else "The samples stay"
        yield f"{subject} within the training data."


def _on_shape(tube: Tube, request: Request) -> Iterator[str]:
    if tube.misleads_at is None:
        return
    split, model, faults = tube.split, request.model, []
    if split is not None:
        name = model.names[split.state] if isinstance(model, GPSSM) else f"state {split.state + 1}"
        faults.append(
            f"the samples split, with {name} in two groups "
            f"of {split.share_below:.0%} and {1 - split.share_below:.0%} at step {split.step}"
        )
    if tube.widening >= FAR_TOO_WIDE:
        times = f"{tube.widening:,.0f}" if tube.widening < 1e6 else "over a million"
        faults.append(f"the tube ends {times} times as wide as the samples")
    how = ", and ".join(faults) or "the samples are distributed differently, so read their bands"
    yield f"From step {tube.misleads_at} a Gaussian tube misleads: {how}."


def on_escape(tube: Tube) -> Iterator[str]:
    if tube.last_step < tube.steps:
        yield f"The prediction grows without bound, so the tube ends at step {tube.last_step}."
    elif tube.escaped:
        share = f"{round(tube.escaped * tube.samples):,} of {tube.samples:,}"
        yield f"{share} paths run off to infinity. The tube describes the rest."
    elif tube.simulation and tube.simulation.escaped:
        share = f"{round(tube.simulation.escaped * _CHECK_SAMPLES)} of {_CHECK_SAMPLES}"
        yield f"{share} simulated paths run off to infinity, which this tube does not show."
