"""What a page says of a plant's inputs or of the season, and what it offers to try."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps

import numpy as np

from gpssm_core.checks import InputError
from gpssm_core.control.linear import Linearisation
from gpssm_core.learning.seasonal import SeasonalModel
from gpssm_core.learning.seasonal_plant import SeasonalPlant
from gpssm_core.wording import listed, shortened
from gpssm_ui.framework.content import Action, Content, Note
from gpssm_ui.framework.view import View
from gpssm_ui.model.keys import FIT_KEYS
from gpssm_ui.model.loop_keys import PHASE
from gpssm_ui.model.training_data import fitted_model, loop_rule, plant_of, seasonal_model
from gpssm_ui.server.cache.stages import stage

_QUARTERS = 4
Compute = Callable[[View], Content | None]


def linearisation(view: View) -> Linearisation:
    return _linearisation(view.only(FIT_KEYS))


@stage
def _linearisation(view: View) -> Linearisation:
    plant = plant_of(view)
    assert plant is not None
    return plant.linearise(seed=view["seed"])


def driving_notes(view: View) -> tuple[Note, ...]:
    """How the inputs are set, or which date is shown, with other settings to try."""
    if (plant := plant_of(view)) is not None:
        offers: dict[str, str | None] = {"Hold at the mean": None}
        with suppress(InputError):  # The panel on the linearisation says why there is no gain.
            offers = {"Try the LQR gain": linearisation(view).lqr().formula} | offers
        if plant.logged is not None:
            offers["Replay the log"] = "log"
        actions = (
            Action(text, {"loop": rule}) for text, rule in offers.items() if rule != view["loop"]
        )
        text = _rule_in_words(view, plant.inputs)
        if isinstance(plant, SeasonalPlant):
            text += f" The plant also follows {plant.choices['season'].label}."
        return (Note(text, actions=tuple(actions)),)
    if (model := seasonal_model(view)) is None:
        return ()
    key, period = "phase" if "phase" in view else "date", model.season.periods[-1]
    row = model.time_of(view[key]) if view[key] else model.start
    others = np.rint(row + period * np.arange(1, _QUARTERS) / _QUARTERS)
    dates = (Action(date_in_words(model, one), {key: model.calendar.label(one)}) for one in others)
    date = date_in_words(model, row)
    what = f"This is for {date}, with every row shifted to that point of it."
    text = f"The log has {model.choices['season'].label}. "
    text += what if key == "phase" else f"This starts from {date}."
    return (Note(text, actions=tuple(dates)),)


def date_in_words(model: SeasonalModel, row: float) -> str:
    """A plain number is said with what it counts."""
    column, label = model.data.series.time_name or "row", model.calendar.label(row)
    return f"{shortened(column, 24)} {label}" if model.calendar.kind == "numbers" else label


def _rule_in_words(view: View, inputs: tuple[str, ...]) -> str:
    rule, names = loop_rule(view), listed(inputs)
    verb = "is" if len(inputs) == 1 else "are"
    if view["loop"] is None:
        return f"{names} {verb} held at {rule}, the mean in the data."
    if rule.lower() == "log":
        return f"{names} {verb} replayed from the log."
    return f"{names} {verb} set by your rule."


def chosen_driving(view: View) -> dict[str, str]:
    """For `Content.chosen`."""
    if plant_of(view) is not None:
        return {"loop": loop_rule(view)}
    model = seasonal_model(view)
    return dict.fromkeys(("phase", "date"), model.calendar.label(model.start)) if model else {}


def in_the_long_run(compute: Compute) -> Compute:
    """For a panel that needs one map: a season is as at the start, and a clocked loop has none."""

    @wraps(compute)
    def panel(view: View) -> Content | None:
        clocked = plant_of(view) is not None and fitted_model(view).wiring.replay
        return None if clocked else compute(frozen(view))

    return panel


def frozen(view: View) -> View:
    if "date" not in view or seasonal_model(view) is None:
        return view
    return View([*view.params.values(), PHASE], {**view, "phase": view["date"]})
