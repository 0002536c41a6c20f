"""The panels of a plant or a seasonal log: its sweeps, its linearisation, and its cycle."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.control.linear import Linearisation
from gpssm_core.control.plant import Plant
from gpssm_core.control.sweeps import gain_sweep, static_curve
from gpssm_core.equilibrium import solve_equilibrium
from gpssm_core.equilibrium.periodic import PeriodicEquilibrium
from gpssm_core.findings.seasons import over_the_cycle
from gpssm_core.presentation.equilibria import last_cycle
from gpssm_core.shown import columns, overview
from gpssm_core.wording import number, percent, shortened
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.content import Action, Content, Fact, Note, Table
from gpssm_ui.framework.view import View
from gpssm_ui.model.driving import date_in_words, linearisation
from gpssm_ui.model.training_data import fitted_model, plant_of, seasonal_model
from gpssm_ui.views.equilibrium.figures.driven import cycle_figure, gain_figure, static_figure
from gpssm_ui.views.equilibrium.keys import state_of

_POINTS = 61
_STOP = Action("Stop sweeping", {"sweep": None, "over": None})


def _over(view: View) -> Array | None:
    if not view["over"]:
        return None
    low, high = view["over"]
    if low >= high:
        raise SettingError(f"Sweep over is {low:g} to {high:g}. Give a low, then a high.", "over")
    return np.linspace(low, high, _POINTS)


def setpoint_panel(view: View) -> Content:
    plant, state = plant_of(view), state_of(view)
    assert plant is not None
    curve = static_curve(plant, None, _over(view), view["seed"])
    click = {"key": "loop", "template": "{x}"} if len(plant.inputs) == 1 else None
    return Content(
        curve.verdict,
        (static_figure(curve, state, meta={"click": click} if click else {}),),
        caption="" if click else "Other inputs are at their means.",
        hint="Click to hold the input there." if click else "",
        actions=(_STOP,),
        numbers={"static curve": columns(curve)},
        findings=curve.findings,
    )


def gain_panel(view: View) -> Content:
    try:
        found = gain_sweep(fitted_model(view), _over(view), view["seed"])
    except InputError as error:
        return Content(str(error), actions=(_STOP,))
    return Content(
        found.verdict,
        (gain_figure(found, view["loop"]),),
        caption="At the loop's rest, where nothing saturates.",
        actions=(_STOP,),
        numbers={"gain sweep": columns(found)},
        findings=found.findings,
    )


def linear_panel(view: View) -> Content | None:
    if (plant := plant_of(view)) is None:
        return None
    found = linearisation(view)
    told, radius = overview(found), float(np.abs(found.poles).max())
    assert told is not None
    facts, offers = [Fact("Largest pole", number(radius, 4), radius)], []
    try:
        regulator = found.lqr()
        offers.append(Action("Try the LQR gain", {"loop": regulator.formula}))
        note = Note(f"{regulator.findings[0]} Its formula: {regulator.formula}")
        facts.append(
            Fact("Steadied by the LQR", percent(share := regulator.stable_share or 0), share)
        )
    except InputError as error:
        note = Note(str(error))
    return Content(
        told.headline,
        table=Table(told.table[0], told.table[1:]),
        facts=tuple(facts),
        notes=(note,),
        actions=(*offers, *_single_regulators(found, plant)),
        equation=r"x' - x^* = A\,(x - x^*) + B\,(u - u^*)",
        caption="How much of each state and input carries into the next step: A and then B, each ± "
        "its sd over plausible plants. In a name, [1] means one step back.",
    )


def _single_regulators(found: Linearisation, plant: Plant) -> Iterator[Action]:
    """Of several inputs, some may be beyond anyone's control. Those are replayed, or else held."""
    for i, name in enumerate(plant.inputs if plant.inputs[1:] else ()):
        with suppress(InputError):
            rules = found.lqr(using=name).formula.split("; ")
            if plant.logged is not None:
                rules = [rule if j == i else "log" for j, rule in enumerate(rules)]
            yield Action(f"Steer by {shortened(name, 24)} alone", {"loop": "; ".join(rules)})


def cycle_panel(view: View) -> Content | None:
    if (model := seasonal_model(view)) is None:
        return None
    found, state = solve_equilibrium(model, noise=view["noise"], seed=view["seed"]), state_of(view)
    if not (isinstance(found, PeriodicEquilibrium) and found.has_density):
        return None
    rows, values = last_cycle(found)
    middle = values[:, 1, state]
    least, most = middle.argmin(), middle.argmax()
    said = over_the_cycle(
        model.names[state],
        middle[least],
        date_in_words(model, rows[least]),
        middle[most],
        date_in_words(model, rows[most]),
    )
    now = model.time_of(view["phase"]) if view["phase"] else model.start
    return Content(
        str(said),
        (cycle_figure(found, state, now),),
        caption=f"Over the whole cycle: {found.headline(state)}",
        numbers={"cycle": columns(found)},
        findings=(said,),
    )
