"""The URL keys that set a plant's inputs, and the date in a seasonal log."""

import re
from typing import Any

from gpssm_core.control.rules import LONGEST_RULE, formula_names
from gpssm_core.systems.plant_system import PlantSystem
from gpssm_core.wording import shortened
from gpssm_ui.framework.params import Choice, Settings, Text
from gpssm_ui.model.column_keys import is_edited
from gpssm_ui.model.data_columns import AUTO, NONE, columns_of
from gpssm_ui.model.system_keys import base_system, is_simulated

_ALWAYS = {AUTO: "Automatic", NONE: "None"}
_CALENDAR = {"day": "Daily", "week": "Weekly", "year": "Yearly"}
# Up to three, in rows.
_PERIODS = re.compile(r"\d{1,7}(\.\d{1,6})?(,\d{1,7}(\.\d{1,6})?){0,2}", re.ASCII)


def has_inputs(settings: Settings) -> bool:
    if is_simulated(settings):
        return isinstance(base_system(settings), PlantSystem)
    return bool(settings.get("inputs"))


def _has_time(settings: Settings) -> bool:
    return settings.get("time", NONE) != NONE


def may_have_season(settings: Settings) -> bool:
    """With no time column, only a series with no inputs is searched for one."""
    is_series = "time" in settings and not settings.get("next")
    return _has_time(settings) or (is_series and not has_inputs(settings))


def _season(settings: Settings) -> dict[str, Any]:
    given = settings["given"].get("season", "")
    counted = [] if _has_time(settings) else ["7", "12", "24"]
    counted += [given] * bool(_PERIODS.fullmatch(given))
    options = _ALWAYS | (_CALENDAR if _has_time(settings) else {})
    options |= {rows: f"Every {rows.replace(',', ' and ')} rows" for rows in counted}
    # Points are edited on one map, which a season does not have.
    return {"options": options, "default": NONE if is_edited(settings) else AUTO}


def season_argument(value: str) -> Any:
    """What `learn` takes for a value of the key."""
    if _PERIODS.fullmatch(value):
        return [float(rows) for rows in value.split(",")]
    return value != NONE and value


def _loop_help(settings: Settings) -> dict[str, Any]:
    if is_simulated(settings):
        system = base_system(settings)
        states, inputs, replay = list(system.state_names), system.layout.inputs, ""  # type: ignore[attr-defined]
    else:
        columns = columns_of(settings)
        states, inputs = ([columns[v].name for v in settings[key]] for key in ("states", "inputs"))
        replay = ", or log to replay it"
    example = f"-0.4*{(formula_names(states, 'x') or ['x'])[0]}"
    several = f" One for each of {shortened(', '.join(inputs), 80)}, with semicolons between." * (
        len(inputs) > 1
    )
    return {
        "label": f"Set {inputs[0][:24]} to" if len(inputs) == 1 else "Set the inputs to",
        "help": f"A number, feedback such as clip({example}, -1, 1){replay}.{several}",
    }


LOOP = Text(
    key="loop",
    label="Set the inputs to",
    help="A number, a feedback formula, or log to replay them. Held at their mean until set.",
    longest=LONGEST_RULE,
    carried=True,
    follows=("system", "data", "states", "inputs", "f"),
    when=has_inputs,
    adapt=_loop_help,
)

SEASON = Choice(
    key="season",
    label="Season",
    help="A cycle that the calendar drives. A link may give its period in rows.",
    options=_ALWAYS | _CALENDAR,
    default=AUTO,
    group="Model",
    follows=("system", "data", "time"),
    when=may_have_season,
    adapt=_season,
)


def _date(key: str, label: str, group: str, of_plants: bool) -> Text:
    """Only the model knows if there is a season, so the box is folded away until it is used."""
    return Text(
        key=key,
        label=label,
        help="If the log has a season: a date, a month or a row. Its last row until set.",
        longest=40,
        follows=("system", "data", "time", "season"),
        when=lambda s: (
            may_have_season(s) and s["season"] != NONE and (of_plants or not has_inputs(s))
        ),
        adapt=lambda settings: {"group": "" if settings["given"].get(key) else group},
    )


# A view with a phase has the model as it is at that moment. One with a date starts there.
PHASE = _date("phase", "Time of the cycle", "Model", of_plants=False)
DATE = _date("date", "Start date", "Model", of_plants=True)
