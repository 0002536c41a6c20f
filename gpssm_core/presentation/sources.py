"""The source term of an equation."""

from collections.abc import Sequence

import numpy as np

from gpssm_core.shown import Columns, Overview, columns, overview
from gpssm_core.source import SourceResult
from gpssm_core.source.marginals import Marginals
from gpssm_core.source.priors import Probe
from gpssm_core.wording import number, percent


def solution_and_slope(result: SourceResult) -> list[Marginals]:
    """The posteriors of y and of y′ at each place."""
    return [result.solution.marginals(Probe.derivatives(result.u, order)) for order in (0, 1)]


@columns.register
def _curves(result: SourceResult, solution: Sequence[Marginals] = ()) -> Columns:
    """`solution` spares computing `solution_and_slope` again."""
    lower, upper = result.band()
    table = {"u": result.u, "source": result.source, "lower_95": lower, "upper_95": upper}
    for name, known in zip(("y", "dy"), solution or solution_and_slope(result), strict=True):
        table |= {name: known.mean, f"{name}_sd": np.sqrt(known.variance)}
    return table


@overview.register
def _told(result: SourceResult) -> Overview:
    facts = {
        "Loss": result.loss.label,
        "Bayes risk": number(result.risk),
        "Prior variance left": percent(result.prior_share, least=1e-4),
        "Lengthscale": number(result.lengthscale),
        "Noise sd": number(result.noise_sd, 2),
    }
    return Overview("The Bayes source", result.summary, facts, findings=result.findings)
