"""The lags and the form of the maps that the evidence favours, on given rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.bends import BENT_AXES, BendSearch, best_bend
from gpssm_core.estimation.lines import LagEvidence, LagPrior, lag_evidence
from gpssm_core.estimation.regression import Bend, Prior

# In nats: fewer lags within this of the best count as its equal.
AS_GOOD = 2.0
# A bend looks at the newest few lags.
BENT_LAGS = 4


@dataclass(frozen=True, eq=False)
class Structure:
    """For each column: its bend, if any, and the evidence for each count of lags beside that."""

    bends: tuple[Bend | None, ...]
    by_column: tuple[LagEvidence, ...]
    # In nats over straight maps, for the best bend that was tried.
    gain: float = 0.0

    @property
    def least_lags(self) -> int:
        axes = [axis for bend in self.bends if bend for axis in bend.axes]
        return max(axes, default=0) // len(self.bends) + 1

    @property
    def evidence(self) -> Array:
        """For 1, 2, ... lags."""
        total = np.sum([column.evidence for column in self.by_column], axis=0)
        total[: self.least_lags - 1] = -np.inf
        return total

    @property
    def lags(self) -> int:
        """The fewest that do as well as any."""
        return int(np.argmax(self.evidence >= self.evidence.max() - AS_GOOD)) + 1

    def priors(self, lags: int) -> list[Prior]:
        pairs = zip(self.by_column, self.bends, strict=True)
        return [Prior(column.priors[lags - 1].line(lags), bend) for column, bend in pairs]


def straight_structure(Z: Array, Y: Array, weights: Array, drifting: Sequence[int]) -> Structure:
    n = Y.shape[1]
    priors = [LagPrior(i, n, tuple(drifting)) for i in range(n)]
    found = [lag_evidence(Z, Y[:, i], weights[:, i], priors[i]) for i in range(n)]
    return Structure((None,) * n, tuple(found))


def bent_structure(
    Z: Array, Y: Array, weights: Array, straight: Structure, kernel: str
) -> Structure:
    """With `kernel` "auto", only the columns that gain by it get a bend."""
    n, bends, by_column, gains = Y.shape[1], [], [], []
    most = Z.shape[1] // n
    depth = min(BENT_LAGS, most, max(BENT_AXES // n, 1))
    lags = max(straight.lags, min(depth, 2))
    for i, column in enumerate(straight.by_column):
        prior = column.priors[lags - 1]
        line = prior.line(most)
        search = BendSearch(Z, Y[:, i], weights[:, i], replace(line, root=line.root[:, : lags * n]))
        starts = [(i,), *(tuple(range(n * d)) for d in range(1, depth + 1))]
        trial = best_bend(search, starts, kernel)
        gains.append(trial.merit - search.straight_evidence)
        if gains[-1] <= 0 and kernel != "auto":  # A bend that is only asked for adds no lag.
            trial = best_bend(search, starts[: straight.lags + 1], kernel)
        bend = trial.bend if gains[-1] > 0 or kernel != "auto" else None
        bends.append(bend)
        by_column.append(lag_evidence(Z, Y[:, i], weights[:, i], prior, bend) if bend else column)
    return Structure(tuple(bends), tuple(by_column), max(gains))
