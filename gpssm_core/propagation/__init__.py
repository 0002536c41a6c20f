"""Tubes: the distribution of the state many steps ahead."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.calls import public
from gpssm_core.checks import InputError, one_of, whole_number
from gpssm_core.dynamics import Dynamics, with_noise
from gpssm_core.dynamics.simulation import MAX_SAMPLES, MAX_STEPS
from gpssm_core.progress import portion
from gpssm_core.propagation import functions, linear, moments, monte_carlo, unscented
from gpssm_core.propagation.request import Request, start_covariance
from gpssm_core.propagation.tube import Coverage, Split, Tube
from gpssm_core.propagation.verdicts import judged
from gpssm_core.tolerances import ESCAPE

MAX_SAMPLE_STEPS = 50_000_000


@dataclass(frozen=True)
class Method:
    label: str
    meaning: str
    carry: Callable[[Request], Tube]
    sampled: bool = False


METHODS = {
    "moments": Method(
        "Moment matching", "The exact mean and covariance of each step.", moments.carry
    ),
    "linear": Method("Linearisation", "The slope at the mean carries the spread.", linear.carry),
    "unscented": Method("Unscented", "A few sigma points carry the spread.", unscented.carry),
    "monte_carlo": Method(
        "Monte Carlo", "Paths with a fresh draw at every step.", monte_carlo.carry, sampled=True
    ),
    "functions": Method(
        "Function draws", "Each path keeps one plausible system.", functions.carry, sampled=True
    ),
}


@public
def propagate(
    model: Dynamics,
    x0: ArrayLike,
    steps: int,
    method: str = "moments",
    noise: bool = True,
    samples: int = 2000,
    seed: int = 0,
    *,
    x0_cov: ArrayLike | None = None,
    check: bool = True,
) -> Tube:
    """The state's distribution at each of `steps` steps from `x0`, or from N(`x0`, `x0_cov`).

    `samples` is the number of paths of a sampled method. Where the dynamics bend across a Gaussian
    method's tube, it is checked against a small simulation, unless `check` is false.
    """
    request = checked_request(model, x0, steps, method, noise, samples, seed, x0_cov)
    chosen, space = METHODS[method], model.space
    # Judging a Gaussian tube takes a simulation; judging samples takes next to nothing.
    carrying = 19 if chosen.sampled else 10
    with portion(0, 20, carrying):
        tube = chosen.carry(request)
    with portion(carrying, 20, 20 - carrying):
        return judged(tube, request, check).in_units(space)


def checked_request(
    model: Dynamics,
    x0: ArrayLike,
    steps: int,
    method: str,
    noise: bool,
    samples: int,
    seed: int,
    x0_cov: ArrayLike | None,
) -> Request:
    chosen = METHODS[one_of("method", method, METHODS)]
    dynamics, space = with_noise(model, noise), model.space
    start = space.start(x0)
    request = Request(
        method,
        dynamics,
        start,
        start_covariance(x0_cov, space, start),
        whole_number("steps", steps, 1, MAX_STEPS),
        whole_number("samples", samples, 2, MAX_SAMPLES),
        whole_number("seed", seed, 0, 2**63),
    )
    if np.abs(request.mean).max() >= ESCAPE:
        raise InputError(f"x0 is {request.mean.tolist()}. Give numbers within ±{ESCAPE:g}.")
    if chosen.sampled and request.samples * request.steps > MAX_SAMPLE_STEPS:
        raise InputError(
            f"samples × steps is {request.samples:,} × {request.steps:,}, and the limit is "
            f"{MAX_SAMPLE_STEPS:,}. Give at most {MAX_SAMPLE_STEPS // request.steps:,} samples, "
            "or fewer steps."
        )
    return request


__all__ = ["MAX_SAMPLE_STEPS", "METHODS", "Coverage", "Method", "Split", "Tube", "propagate"]
