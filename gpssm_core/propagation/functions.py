"""One posterior function per path: a plant has one unknown map, not a new one at every step."""

from collections.abc import Iterator

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, random_generator
from gpssm_core.dynamics import KnownMap
from gpssm_core.model import GPSSM
from gpssm_core.progress import checkpoint
from gpssm_core.propagation import monte_carlo
from gpssm_core.propagation.request import Request
from gpssm_core.propagation.sampled import draw_starts, sampled_tube
from gpssm_core.propagation.tube import Tube
from gpssm_core.simulation import sample_step


def carry(request: Request) -> Tube:
    model = request.model
    if not isinstance(model, GPSSM):
        if model.predict(request.mean[None])[1].any():
            raise InputError(
                "method is 'functions', but only a GPSSM has functions to draw. Use 'monte_carlo'."
            )
        # A known map is its own only draw.
        return monte_carlo.carry(request)
    rng = random_generator(request.seed)
    starts = draw_starts(request, rng)
    draws = model.draw_functions(request.samples, int(rng.integers(2**63)))
    each_its_own = KnownMap(draws, model.noise_sd, model.region)
    return sampled_tube(request, starts, _run(each_its_own, starts, request, rng))


def _run(maps: KnownMap, x: Array, request: Request, rng: np.random.Generator) -> Iterator[Array]:
    for step in range(request.steps):
        checkpoint("Following each drawn function", step / request.steps)
        # Row j belongs to draw j, so an escaped path keeps its row, with a stand-in state.
        escaped = np.isnan(x)
        x = sample_step(maps, np.where(escaped, request.mean, x), request.noise, rng)
        x[escaped] = np.nan
        yield x
