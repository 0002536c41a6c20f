"""The sharp bound, exit times, and how each grows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Growth, Race, Reading, cost, timed
from gpssm_core.equilibrium import solve_equilibrium
from gpssm_core.model import GPSSM
from gpssm_core.stability import Passage, analyze_stability, first_exit
from gpssm_core.systems import SYSTEMS


def _model(system: str, seed: int, m: int | None = None, kernel: str = "se") -> GPSSM:
    return GPSSM.fit(*SYSTEMS[system].training_set(m, seed), kernel, standardize=False)


def _bound(work: str, model: GPSSM, target: str = "") -> Reading:
    seconds, found = timed(partial(analyze_stability, model))
    return Reading(work, f"{1e3 * seconds:,.0f} ms, within {found.gap:.1%} of the supremum", target)


def _exit(work: str, solve: partial[Passage]) -> Reading:
    seconds, found = timed(solve)
    accuracy = f"{found.steps:.3g} steps, relative error {found.error / found.steps:.0e}"
    return Reading(work, f"{1e3 * seconds:,.0f} ms for {accuracy}")


def _leaving(model: GPSSM, sds: float) -> partial[Passage]:
    """From the equilibrium's mean, out of a box that many sds either way."""
    eq = solve_equilibrium(model)
    return partial(first_exit, model, eq.mean, eq.mean - sds * eq.sd, eq.mean + sds * eq.sd)


def measure(seed: int) -> Iterator[Race | Growth | Reading]:
    oscillator, lorenz = _model("vdp", seed), _model("lorenz", seed)
    promise = "about 1 s or less, within 5%"
    yield _bound("Sharp bound and fixed points, Van der Pol", oscillator, promise)
    yield _bound("The same, Matérn 3/2", _model("vdp", seed, kernel="matern32"), promise)
    yield _bound("The same, Lorenz (3 states)", lorenz)

    cubic = partial(first_exit, _model("cubic", seed), 0, -3.4, np.inf)
    yield _exit("Exit time, cubic map", cubic)
    quiet = SYSTEMS["double_well"].adjusted(noise_sd=0.05).training_set(seed=seed)
    wells = partial(first_exit, GPSSM.fit(*quiet, standardize=False), 1, 0, np.inf)
    yield _exit("Exit time from a rare well", wells)
    near = _leaving(oscillator, 3)
    yield _exit("Exit time, Van der Pol, ±3 sd", near)
    yield _exit("Exit time, Van der Pol, ±8 sd", _leaving(oscillator, 8))
    by_simulation = partial(first_exit, lorenz, [-8, -8, 27], [-17, -np.inf, -np.inf], np.inf)
    yield _exit("Exit time by simulation, Lorenz", by_simulation)

    yield Growth(
        "Sharp bound, 441 and 4,410 points",
        cost(partial(analyze_stability, oscillator)),
        cost(partial(analyze_stability, _model("vdp", seed, 4410))),
    )
    yield Growth(
        "Chance of leaving, Van der Pol, 200 and 2,000 steps",
        cost(partial(near, steps=200)),
        cost(partial(near, steps=2000)),
    )
