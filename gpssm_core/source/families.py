"""The families of priors on Q: alike everywhere, oscillating, and abrupt in places."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gpssm_core.arrays import Array
from gpssm_core.source.priors import ROUGHNESS, OnSource, Probe, SourceSpace, Terms
from gpssm_core.source.problem import Problem
from gpssm_core.source.response import Response, Unsolvable
from gpssm_core.source.trials import Trial, evidence, members, scan

# The mesh has two cells between neighbouring conditions, within these limits.
MIN_CELLS, MAX_CELLS = 256, 2560
# The prior sd of the free solutions, over the readings' spread.
FREE = 2.0
# A wave keeps its phase over about this share of the mesh.
COHERENCE = (0.2, 0.8)
MAX_WAVES = 3
# A new mesh puts this share of its nodes where Q changes, and is drawn from this many components.
CROWDED, SKETCH = 0.6, 16
MAX_MESHES = 3
# In nats. A mesh that the readings chose must pay for that choice.
PRICE = 3.0
# A smooth source on such a mesh fits as well, but its band misses the edges.
WARPED = ("rough", "kinked")


class Equation(NamedTuple):
    coefficients_at: Callable[[Array], Array]
    order: int


def on_source(problem: Problem, equation: Equation, u: Array, on_y: list[Trial]) -> list[Trial]:
    """`on_y`, and the priors on Q. Raises Unsolvable where the equation does not give y from Q."""
    seen = problem.condensed.seen
    if seen.orders.max() > equation.order:
        raise Unsolvable
    low, high = min(u.min(), seen.locations.min()), max(u.max(), seen.locations.max())
    gap = problem.condensed.gap / (high - low)
    # A multiple of 64 keeps the sine transform quick.
    cells = 64 * round(np.clip(2 / gap, MIN_CELLS, MAX_CELLS) / 64)
    even, shortest = np.linspace(low, high, cells + 1), max(gap, 1 / cells)
    space, terms = _space(problem, equation, even)
    trials = [*on_y, *_waves(problem, space, terms, shortest, evidence(on_y))]
    latest: list[Trial] = []
    for name, nu in ROUGHNESS.items():
        prior_at, rival = partial(OnSource, space, nu), evidence(trials + latest)
        latest += scan(problem, name, prior_at, terms, (shortest, 1.0), rival)
    trials += latest
    for _ in range(MAX_MESHES):
        try:
            space, terms = _space(problem, equation, _crowded(latest, even, shortest))
        except Unsolvable:
            break
        before, latest = latest, []
        for name in WARPED:
            prior_at = partial(OnSource, space, ROUGHNESS[name])
            rival = evidence(trials) + PRICE
            latest += scan(problem, "abrupt", prior_at, terms, (shortest, 1.0), rival)
        trials += [trial.times(-PRICE) for trial in latest]
        if evidence(latest) < evidence(before):
            break
    return trials


def _space(problem: Problem, equation: Equation, nodes: Array) -> tuple[SourceSpace, Terms]:
    response = Response.of(equation.coefficients_at, nodes)
    if response.order != equation.order:
        raise Unsolvable
    # What L makes of the slowest y on the mesh.
    rates = (np.pi / np.ptp(nodes)) ** np.arange(equation.order + 1)
    gain, free_sd = np.abs(response.coefficients).mean(axis=1) @ rates, FREE * problem.size
    space = SourceSpace(response, problem.level_sd, free_sd, free_sd * gain)
    return space, space.terms(problem.probe)


def _crowded(trials: list[Trial], even: Array, gap: float) -> Array:
    """A mesh whose nodes crowd where Q seems to change, as the square of its slope."""
    # Coefficients of zero leave out what y's level adds to Q, which no mesh affects.
    probe = Probe(even, np.zeros((1, len(even))), is_source=True)
    sketch, terms = members(trials, SKETCH), trials[0].prior.space.terms(probe)
    slope = np.sum([m.weights @ np.abs(np.diff(m.means_on_source(terms))) for m in sketch], axis=0)
    change = gaussian_filter1d((slope / (slope.max() or 1.0)) ** 2, gap * len(even) / 2)
    total = np.r_[0, np.cumsum((1 - CROWDED) * (change.mean() or 1.0) + CROWDED * change)]
    return np.interp(np.linspace(0, total[-1], len(even)), total, even)


def _waves(
    problem: Problem, space: SourceSpace, terms: Terms, gap: float, rival: float
) -> Iterator[Trial]:
    """One wave, then two, and so on, each where it best fits what the others leave."""
    # Term k has k / 4 periods on the mesh, and a period needs two conditions.
    highest = min(round(2 / gap), terms.process.shape[1] - 1)
    noise = problem.noise
    weights = np.maximum(noise, noise[noise > 0].min() if noise.any() else 1.0) ** -0.5
    sines, y = terms.process[:, :highest] * weights[:, None], problem.y * weights
    sines /= np.maximum(np.linalg.norm(sines, axis=0), np.finfo(float).tiny)
    known, peaks = terms.free[:, 1:] * weights[:, None], list[float]()
    while len(peaks) < MAX_WAVES and known.shape[1] + 4 < len(y):
        basis = np.linalg.qr(known)[0]
        rest = sines - basis @ (basis.T @ sines)
        # Neighbouring terms are the two phases of one wave.
        pairs = np.linalg.qr(np.stack([rest.T[:-1], rest.T[1:]], axis=-1))[0]
        best = int((((y - basis @ (basis.T @ y)) @ pairs) ** 2).sum(axis=1).argmax())
        peaks.append(best + 1.5)
        known = np.c_[known, sines[:, max(best - 1, 0) : best + 3]]
        prior_at = partial(OnSource, space, np.inf, peaks=tuple(peaks))
        # Each peak was one choice among this many frequencies.
        price = len(peaks) * math.log(highest / 2)
        found = scan(problem, "oscillating", prior_at, terms, COHERENCE, rival + price)
        yield from (trial.times(-price) for trial in found)
        rival = max(rival, evidence(found) - price)
