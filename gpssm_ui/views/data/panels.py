"""What the /data page shows."""

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.result import Transitions
from gpssm_core.data.table import Column
from gpssm_core.wording import counted, duration, listed, number
from gpssm_ui.framework.content import Action, Content, Fact, Note, Table
from gpssm_ui.framework.view import View, by_control
from gpssm_ui.model.data_columns import columns_of
from gpssm_ui.model.data_keys import DATA_KEYS, data_script, transitions
from gpssm_ui.server.cache.shared import cache_key
from gpssm_ui.views.data.figures import pairs_figure, series_figure
from gpssm_ui.views.data.lines import ADVICE, raw_lines

_ONWARD = (
    Action("Where does it settle? →", path="/equilibrium"),
    Action("Where does it go next? →", path="/trajectories"),
    Action("Will it stay within my limits? →", path="/stability#limits"),
)
_KINDS = {"number": "numbers", "date": "dates", "clock": "clock times", "text": "text"}
_SHOWN_COLUMNS = 60


def series_panel(view: View) -> Content:
    try:
        data = transitions(view)
    except InputError as error:
        # The lines show what went wrong, and so which control mends it.
        notes = [Note(str(by_control(error, view)), "warning")]
        return Content("No pairs yet.", notes=tuple(notes), table=raw_lines(view), caption=ADVICE)
    account, series = data.account, data.series
    notes = [Note(text) for text in account.notes]
    if account.left_out:
        bridged = " The model bridges missing readings." * (data.gapped is not None)
        notes.append(Note(f"Left out. {' '.join(account.left_out)}{bridged}", "warning"))
    example = EXAMPLES.get(view["data"])
    zoom = cache_key(view.only(set(DATA_KEYS) - {"lags", "thin"}))
    labels = (*series.labels, *data.names[len(series.names) :])
    pairs = {
        f"{name} ({side})": column
        for side, states in (("now", data.X), ("next", data.Y))
        for name, column in zip(labels, data.to_data(states).T, strict=True)
    }
    return Content(
        verdict=_verdict(data),
        figures=(series_figure(data, zoom), pairs_figure(data, zoom)),
        notes=tuple(notes),
        facts=(
            Fact("Rows", f"{account.rows:,}", account.rows),
            Fact("Pairs", f"{account.pairs:,}", account.pairs),
            *(fact for j in range(min(3, len(series.names))) for fact in _moments(data, j)),
        ),
        actions=_ONWARD,
        caption=f"{example.story} Source: {example.credit}" if example else "",
        numbers={"pairs": pairs},
    )


def file_panel(view: View) -> Content | None:
    """One row for each column. Its least and greatest values betray a fill value that was kept."""
    columns = columns_of(view)
    if not columns:
        return None
    roles = {view["run"]: "run", view["time"]: "time"}
    roles |= dict.fromkeys(view["states"], "state") | dict.fromkeys(view.get("next", ()), "next")
    roles |= dict.fromkeys(view.get("inputs", ()), "input")
    rows = [_described(c, roles.get(value, "")) for value, c in columns.items()][:_SHOWN_COLUMNS]
    cut = f" The first {len(rows)} are shown." if len(rows) < len(columns) else ""
    return Content(
        verdict=f"{counted(len(columns), 'column')}.{cut}",
        table=Table(["Column", "Read as", "Missing", "Least", "Greatest"], rows),
    )


def script(view: View) -> str:
    return (
        f"{data_script(view)}\n"
        'results = {"Rows": data.account.rows, "Pairs": data.account.pairs}\n'
        "for name, values in zip(data.states[:3], data.series.values.T):\n"
        '    results[f"Mean of {name}"] = values.mean()\n'
        '    results[f"Sd of {name}"] = values.std(ddof=1)\n'
    )


def _described(column: Column, role: str) -> list[str]:
    known = column.values[np.isfinite(column.values)]
    missing = (len(column.values) if column.rows is None else column.rows.sum()) - len(known)
    ranged = known.size and column.kind != "text"
    ends = [column.text(end(known)) if ranged else "" for end in (np.min, np.max)]
    kind = _KINDS[column.kind] + (
        f" in {column.unit}" if column.unit and column.kind == "number" else ""
    )
    return [column.name, f"{kind}, {role}" if role else kind, f"{missing:,}", *ends]


def _verdict(data: Transitions) -> str:
    apart = ""
    if data.time_step:
        name = data.series.time_name
        apart = f", {duration(1, data.time_step, data.time_unit)} apart"
        if name and not data.time_unit:
            apart = f", {number(data.time_step)} apart in {name}"
    nothing = "" if data.account.left_out else " Nothing was left out."
    states = (
        " and ".join(data.series.labels) if len(data.states) < 3 else f"{len(data.states)} states"
    )
    if data.series.input_names:
        states += f", driven by {listed(data.series.input_names)}"
    return f"{counted(len(data.X), 'pair')} of {states}{apart}.{nothing}"


def _moments(data: Transitions, j: int) -> tuple[Fact, Fact]:
    name, values = data.states[j], data.series.values[:, j]
    mean, sd = float(values.mean()), float(values.std(ddof=1))
    unit = data.series.units[j]
    unit = "" if name.endswith((f"({unit})", f"[{unit}]")) else unit
    return (
        Fact(f"Mean of {name}", f"{number(mean, spread=sd)} {unit}".strip(), mean),
        Fact(f"Sd of {name}", f"{number(sd)} {unit}".strip(), sd),
    )
