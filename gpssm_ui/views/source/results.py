"""From a view of /source to the core's result, and the script that does the same."""

from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.presentation.sources import solution_and_slope
from gpssm_core.source import SourceResult, infer_source
from gpssm_core.source.averaging import SERIES
from gpssm_core.source.examples import Example
from gpssm_core.source.marginals import Marginals
from gpssm_core.source.problem import average_level
from gpssm_ui.framework.view import View
from gpssm_ui.model.data_columns import reading_options
from gpssm_ui.model.datasets import dataset_name
from gpssm_ui.model.script import arguments
from gpssm_ui.server.cache.stages import stage
from gpssm_ui.views.source.defaults import (
    conditions,
    has_distinct,
    mostly_preset_conditions,
    preset,
)
from gpssm_ui.views.source.file_keys import column_names
from gpssm_ui.views.source.keys import PROBLEM_KEYS

Curves = tuple[list[Marginals], tuple[Array, Array] | None]


def coefficients(view: View) -> tuple[str, ...]:
    return tuple(view[f"a{j}"] for j in range(view["order"] + 1))


def unchanged_preset(view: View) -> Example | None:
    """The preset, while the equation and most of the conditions are still its own."""
    same = coefficients(view) == preset(view).coefficients and mostly_preset_conditions(view)
    return preset(view) if same else None


def has_common_noise(view: View) -> bool:
    """It means nothing where every row has a noise sd of its own, unless all are exact."""
    own = conditions(view)[:, 3]
    return bool(np.isnan(own).any() or not own.any())


def _problem(view: View) -> dict[str, Any]:
    mean = view["mean"]
    if mean is None and None not in (view["ell"], view["sf"]):
        rows = conditions(view)
        mean = average_level(rows[rows[:, 1] == 0, 2]) if has_distinct(rows, SERIES) else 0.0
    return {
        "coefficients": coefficients(view),
        "lengthscale": view["ell"],
        "signal_sd": view["sf"],
        "noise_sd": view["sn"],
        "kernel": None if view["kernel"] == "auto" else view["kernel"],
        "prior_mean": mean,
    }


def _stakes(view: View) -> dict[str, Any]:
    return {"loss": view["loss"], "quantile": view["tau"], "asymmetry": view["linex"]}


@stage
def _inferred(view: View) -> SourceResult:
    start, end = view["range"]
    return infer_source(
        conditions=conditions(view), u=np.linspace(start, end, view["points"]), **_problem(view)
    )


def inferred(view: View) -> SourceResult:
    return _inferred(view.only(PROBLEM_KEYS)).with_loss(**_stakes(view))


@stage
def _curves(view: View) -> Curves:
    result = _inferred(view.only(PROBLEM_KEYS))
    solution = solution_and_slope(result)
    return solution, result.draws(view["draws"], view["seed"]) if view["draws"] else None


def solution_and_draws(view: View) -> Curves:
    """The posteriors of y and y′, and the draws. No loss or candidate changes them."""
    return _curves(view.only((*PROBLEM_KEYS, "draws")))


def script(view: View) -> str:
    start, end = view["range"]
    given = _problem(view) | _stakes(view)
    lines = [
        "import numpy as np",
        "from gpssm_core.source import infer_source",
        f"conditions = {list(view['obs'])!r}",
        *(_file_script(view) if view.get("data") else ()),
        "result = infer_source(",
        "    conditions=conditions,",
        f"    u=np.linspace({start!r}, {end!r}, {view['points']}),",
        *(f"    {arguments(**{name: value})}," for name, value in given.items()),
        ")",
        "results = {",
        '    "Bayes risk": result.risk,',
        '    "Prior variance left": result.prior_share,',
        '    "Lengthscale": result.lengthscale,',
        *(['    "Noise sd": result.noise_sd,'] if has_common_noise(view) else []),
        "}",
        "print(*result.findings, sep='\\n')",
    ]
    if view["candidate"]:
        lines.append(f"""results["Your regret"] = result.score({view["candidate"]!r}).regret""")
    if (example := unchanged_preset(view)) and example.true_source:
        lines.append(
            f'results["Truth in the band"] = result.score({example.true_source!r}).coverage'
        )
    return "\n".join(lines) + "\n"


def _file_script(view: View) -> list[str]:
    """An upload is read from its own file."""
    dataset, options = view["data"], arguments(**column_names(view), **reading_options(view))
    lines, file = ["from gpssm_core.source import read_readings"], repr(dataset_name(dataset))
    if dataset in EXAMPLES:
        lines.append("from gpssm_core.data.examples import EXAMPLES")
        file = f"EXAMPLES[{dataset!r}].content"
    return [*lines, f"conditions += read_readings({file}, {options}).rows.tolist()"]
