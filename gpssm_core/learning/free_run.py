"""Whether a plant can be trusted: it runs on the logged inputs over rows that it never saw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gpssm_core.arrays import Array, Indices
from gpssm_core.data.result import Series, Transitions
from gpssm_core.diagnostics.arx import arx
from gpssm_core.findings import Finding, Verdict, find
from gpssm_core.findings import control as say
from gpssm_core.findings.learning import fixed_by_user
from gpssm_core.identification.free_runs import Runs
from gpssm_core.identification.record import Record
from gpssm_core.learning.learn import learn
from gpssm_core.learning.log import Log
from gpssm_core.learning.plant import LearnedPlant
from gpssm_core.learning.reading import on_scales
from gpssm_core.propagation.tube import Tube

HELD_SHARE = 0.2
_LONGEST, _MOST_RUNS, _PATHS = 2000, 40, 200
# Under feedback the plant may be unstable alone, so it runs only this far before it is reset.
_STEERED_STEPS = 5
# A plant fails if it errs so many times more than ARX, or its 95% band holds less than this.
_WORSE, _COVERED = 1.15, 0.75


@dataclass(frozen=True, eq=False)
class FreeRunCheck(Verdict):
    """The arrays are (held-out rows, states), in the log's units. `rows` are the series' own."""

    states: tuple[str, ...]
    trained: int
    rows: Indices
    logged: Array
    mean: Array
    low: Array
    high: Array
    arx: Array
    arx_orders: tuple[int, int]
    # Root mean square, (states,): of the model, of ARX and of the training mean.
    errors: dict[str, Array]
    trusted: bool
    findings: tuple[Finding, ...]

    @property
    def held(self) -> int:
        return len(self.rows)


def check_free_run(
    model: LearnedPlant, fit: Callable[..., Any] | None = None, seed: int = 0
) -> FreeRunCheck:
    """Learn again on all but the last fifth, with every open choice made afresh."""
    series, m = model.data.series, model.n_states
    cut = round((1 - HELD_SHARE) * len(series.values))
    fixed: dict[str, Any] = {
        c.name: c.value for c in model.choices.values() if find([c.reason], fixed_by_user)
    }
    relearn: Callable[..., Any] = fit or partial(learn, **fixed)
    early = relearn(_part(model, series, slice(cut)))
    table = np.hstack([series.values, series.inputs])
    centre, size = table[:cut].mean(axis=0), table[:cut].std(axis=0)
    record = Record((table - centre) / size, Log(series.values, series.stretch, ()).age, m)
    record, rows = record.with_inputs_led() if early.lead else record, record.rows(1)
    steps = _STEERED_STEPS if find(early.findings, say.logged_under_feedback) else _LONGEST
    runs = Runs.over(record, [rows[rows >= cut]], steps, steps, _MOST_RUNS)
    form, weights = arx(record, rows[rows < cut])
    linear = form.run(weights, runs)[0].swapaxes(0, 1)[runs.counted.T] * size[:m] + centre[:m]
    tubes: list[Tube] = [
        early.run(
            table[start - record.age[start] : start],
            series.inputs[start : start + length],
            _PATHS,
            seed,
            replace(series, time=series.time[:start]),
        )
        for start, length in zip(runs.starts, runs.counted.sum(axis=0), strict=True)
    ]
    mean, low, high = np.hstack([np.array([t.mean, *t.band()])[:, 1:] for t in tubes])
    held = (runs.starts[:, None] + np.arange(len(runs.counted)))[runs.counted.T]
    logged = series.values[held]
    errors = {
        name: np.sqrt(np.nan_to_num((each - logged) ** 2, nan=np.inf).mean(axis=0))
        for name, each in {"model": mean, "ARX": linear, "mean": centre[:m]}.items()
    }
    ours, theirs, level = (float(np.linalg.norm(each / size[:m])) for each in errors.values())
    covered = float(((low <= logged) & (logged <= high)).mean(axis=0).min())
    trusted = ours < min(_WORSE * theirs, level) and covered >= _COVERED
    ratios = ours / max(theirs, np.finfo(float).tiny), ours / level
    found = say.ran_freely(trusted, len(held), len(runs.counted), *ratios, covered)
    orders = form.taps.lags, form.taps.input_lags
    return FreeRunCheck(
        model.names, cut, held, logged, mean, low, high, linear, orders, errors, trusted, (found,)
    )


def _part(model: LearnedPlant, series: Series, rows: slice) -> Transitions:
    parts = {name: getattr(series, name)[rows] for name in ("values", "time", "stretch", "inputs")}
    part = replace(series, **parts)
    return on_scales(
        model.data, part, Log(part.values, part.stretch, model.data.scales[: model.n_states]), 1
    )
