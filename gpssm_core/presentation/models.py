"""Models, the logs behind them, and the true state behind a log."""

from typing import Any

import numpy as np

from gpssm_core.control.loop import Loop
from gpssm_core.control.plant import Plant
from gpssm_core.data.result import Series, Transitions
from gpssm_core.learning.model import LearnedModel
from gpssm_core.learning.plant import LearnedPlant
from gpssm_core.learning.seasonal import SeasonalModel
from gpssm_core.learning.smoothed import Smoothed
from gpssm_core.model import GPSSM
from gpssm_core.presentation.parts import by_state, logged_times, measured_labels
from gpssm_core.propagation.tube import TWO_SIGMA
from gpssm_core.shown import Columns, Overview, columns, overview
from gpssm_core.wording import duration, listed, number

Learned = LearnedModel | SeasonalModel | LearnedPlant


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _subject(model: Any) -> str:
    """Such as "level (m), driven by valve"."""
    layout = model.wiring.layout if isinstance(model, Loop) else getattr(model, "layout", None)
    states = listed(measured_labels(model.space))
    return f"{states}, driven by {listed(layout.inputs)}" if layout else states


@columns.register
def _choices(model: Learned) -> Columns:
    choices = list(model.choices.values())
    return {
        "choice": [choice.name for choice in choices],
        "value": [choice.value for choice in choices],
        "label": [choice.label for choice in choices],
        "reason": [str(choice.reason) for choice in choices],
        "runners-up": ["; ".join(r.label for r in choice.runners_up) for choice in choices],
    }


@overview.register
def _chosen(model: Learned) -> Overview:
    table = [("Chosen", "Why")] + [
        (_capital(choice.label), str(choice.reason))
        for choice in model.choices.values()
        if choice.name != "mean"
    ]
    title, headline = f"Model of {_subject(model)}", f"{_capital(model.summary)}."
    return Overview(title, headline, _size(model.data), table, model.findings)


@columns.register
def _states(model: GPSSM | Plant | Loop) -> Columns:
    low, high = model.region.T
    table = {"state": measured_labels(model.space), "lowest": low, "highest": high}
    table["noise_sd"] = model.noise_sd
    fitted = getattr(model, "hyperparameters", ())[: model.n_states]
    names = dict.fromkeys(name for own in fitted for name in own if name not in table)
    return table | {name: [own.get(name, np.nan) for own in fitted] for name in names}


@overview.register
def _fitted(model: GPSSM | Plant | Loop) -> Overview:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else ", ".join(map(number, np.ravel(value)))

    states = _states(model)
    table = [
        tuple(_capital(name.replace("_", " ")) for name in states),
        *(tuple(map(cell, row)) for row in zip(*states.values(), strict=True)),
    ]
    kind = "Closed loop" if isinstance(model, Loop) else "Plant"
    if isinstance(model, GPSSM):
        kind = f"Model of {len(model.X):,} pairs"
    return Overview(kind, _subject(model), table=table, findings=getattr(model, "findings", ()))


def _size(data: Transitions) -> dict[str, str]:
    facts = {"Rows": f"{data.account.rows:,}", "Pairs": f"{len(data.X):,}"}
    if data.time_step:
        facts["Time step"] = duration(1, data.time_step, data.time_unit)
    return facts


@columns.register
def _log(data: Transitions) -> Columns:
    series = data.series
    states = dict(zip(series.labels, series.values.T, strict=True))
    inputs = dict(zip(series.input_names, series.inputs.T, strict=False))
    return logged_times(series) | _stretches(series) | states | inputs


def _stretches(series: Series) -> Columns:
    """Where runs or gaps break the log, each row's stretch, counted from 1."""
    numbers = np.unique(series.stretch, return_inverse=True)[1] + 1
    return {"stretch": numbers} if numbers.max() > 1 else {}


@overview.register
def _read(data: Transitions) -> Overview:
    return Overview(
        "Log",
        listed([*data.series.labels, *data.series.input_names]),
        _size(data),
        findings=data.findings,
    )


@columns.register
def _true_states(smoothed: Smoothed, probability: float = TWO_SIGMA) -> Columns:
    series, (lower, upper) = smoothed.readings, smoothed.band(probability)
    parts = {"reading": series.values, "state": smoothed.state, "lower": lower, "upper": upper}
    return logged_times(series) | by_state(series.labels, parts | {"spike": smoothed.spikes})


@overview.register
def _behind_readings(smoothed: Smoothed) -> Overview:
    series, (lower, upper) = smoothed.readings, smoothed.band()
    table = [("State", "Missing", "Spikes", "Last value", "95% band")]
    for j, label in enumerate(series.labels):
        spread = float(np.nanstd(series.values[:, j]))
        last, low, high = (number(v[-1, j], 3, spread) for v in (smoothed.state, lower, upper))
        counts = np.isnan(series.values[:, j]).sum(), smoothed.spikes[:, j].sum()
        table.append((label, f"{counts[0]:,}", f"{counts[1]:,}", last, f"{low} to {high}"))
    headline = f"{listed(series.labels)}, at each of {len(series.time):,} rows"
    return Overview("The true state", headline, table=table)
