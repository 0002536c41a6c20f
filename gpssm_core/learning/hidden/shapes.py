"""Whether each column's map bends, along which axes and how much, by the evidence.

Near the current map f₀ the log likelihood is g·(f - f₀) - |f - f₀|²/2, in the norm of S⁻¹. That
is a regression, so the evidence of any prior follows without a new pass over the hidden states.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.bends import AXIS_COST, LONGEST, SHORTEST, SIGNALS, BendSearch, best_bend
from gpssm_core.estimation.regression import STRONG, Bend, Line, Prior, regularised
from gpssm_core.gp.low_rank import spread
from gpssm_core.learning.hidden.features import Averaged, States
from gpssm_core.learning.hidden.grid import OnGrid
from gpssm_core.learning.hidden.linearised import Linearised

# The rows on which axes and basis points are proposed, and the factor between two lengthscales.
PROPOSAL_ROWS, STEP = 2000, 2**0.5
# In nats: what a shorter lengthscale must gain, since the smoothed states adapt to any wiggle.
SHORTER = 1.0


class Shape(NamedTuple):
    """A prior, and the weights under it that are nearest the current map."""

    evidence: float
    prior: Prior
    weights: Array


def proposals(Z: Array, y: Array, line: Line) -> BendSearch:
    """The plain regression of the readings y on what was known before them."""
    rows = np.flatnonzero(~np.isnan(y))
    rows = np.union1d(
        rows[spread(len(rows), PROPOSAL_ROWS)], rows[np.r_[Z[rows].argmin(0), Z[rows].argmax(0)]]
    )
    return BendSearch(Z[rows], y[rows], np.ones(len(rows)), line)


def proposed_bend(search: BendSearch, column: int, width: int, kernel: str) -> Bend:
    size = search.Z.shape[1]
    starts = [(column,), tuple(range(width)), tuple(range(size))]
    return (best_bend(search, starts, kernel) if size > 1 else search.scan(starts[:1])).bend


class Shapes:
    """The priors that one column could have."""

    def __init__(self, column: int, posterior: Linearised | OnGrid, states: States, line: Line):
        self.column, self.posterior, self.states, self.line = column, posterior, states, line

    def best(self, search: BendSearch, starts: list[Bend], must_bend: bool) -> Shape:
        def sized(bend: Bend, factor: float) -> Shape:
            lengths = bend.kernel.lengthscale * factor
            bend = search.trial(dict(zip(bend.axes, lengths.tolist(), strict=True))).bend
            return self.shape(bend.scaled(1 / bend.kernel.signal_sd))

        best = max((sized(bend, 1) for bend in starts), key=lambda shape: shape.evidence)
        for factor in (1 / STEP, STEP):
            start = best
            while (bend := best.prior.bend) and (
                SHORTEST <= bend.kernel.lengthscale.min() * factor <= LONGEST
            ):
                rival = sized(bend, factor)
                if rival.evidence <= best.evidence + SHORTER * (factor < 1):
                    break
                best = rival
            if best is not start:
                break
        return best if must_bend else max(self.shape(None), best, key=lambda shape: shape.evidence)

    def shape(self, bend: Bend | None) -> Shape:
        """With the best signal sd, for a bend whose own is 1."""
        prior = Prior(self.line, bend)
        features = Averaged(prior, self.states)
        products = self.posterior.products(self.column, features)
        gram, current = products[:-1, :-1], products[:-1, -1]
        aim = current + self.posterior.by_weights(self.column, features)
        q = 1 + self.line.root.shape[1]
        straight = regularised(gram[:q, :q])
        through = np.linalg.solve(straight, np.column_stack([aim[:q], gram[:q, q:]]))
        evidence = (aim[:q] @ through[:, 0] - np.linalg.slogdet(straight)[1]) / 2
        sizes = np.ones(len(aim))
        if bend is not None:
            values, vectors = np.linalg.eigh(gram[q:, q:] - gram[q:, :q] @ through[:, 1:])
            squares = ((aim[q:] - gram[q:, :q] @ through[:, 0]) @ vectors) ** 2
            growth = 1 + np.outer(SIGNALS**2, np.maximum(values, 0))
            gains = (np.outer(SIGNALS**2, squares) / growth - np.log(growth)).sum(axis=1) / 2
            evidence += gains.max() - STRONG - AXIS_COST * len(bend.axes)
            sizes[q:] = SIGNALS[gains.argmax()]
            prior = replace(prior, bend=bend.scaled(sizes[-1]))
        scaled = regularised(sizes[:, None] * gram * sizes)
        return Shape(float(evidence), prior, np.asarray(np.linalg.solve(scaled, sizes * current)))
