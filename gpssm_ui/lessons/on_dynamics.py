"""The lessons on tubes and stability."""

import math

import numpy as np

from gpssm_core.findings.equilibrium import escapes
from gpssm_core.findings.stability import bounded, grows
from gpssm_core.findings.tubes import against_blow_up
from gpssm_ui.lessons.cards import FIG_2, FIG_3
from gpssm_ui.lessons.lesson import Claim, Lesson, Step, Task
from gpssm_ui.lessons.shown import Shown, finds, is_stationary
from gpssm_ui.model.training_data import training_data

_GROWING = "/stability?f=1.05*x"
_SLOW_DECAY = "/trajectories?f=0.95*x&m=15&x0=2&noise=0"
# Van der Pol's cycle crosses the x axis just beyond 2, and stays further than 1 from the origin.
_NEAR_THE_CYCLE, _WELL_INSIDE = 1.95, 1.0
# A click lands about this near its aim.
_ON_THE_AXIS = 0.1


def _comes_home(shown: Shown) -> bool:
    tubes = shown.panel().numbers["tubes"]
    end = (np.asarray(tubes[f"{name}, true"])[-1] for name in "xy")
    return shown.view["eps"] < 0 and math.hypot(*end) < _WELL_INSIDE


def _is_the_last_to_come_home(shown: Shown) -> bool:
    start = shown.view["x0"]
    return _comes_home(shown) and abs(start[0]) >= _NEAR_THE_CYCLE and abs(start[1]) <= _ON_THE_AXIS


def _slope(shown: Shown) -> float:
    """The size of the plant's slope, if the plant is a straight line in one state."""
    system = training_data(shown.view).system
    if system is None or system.n_states > 1:
        raise LookupError("slope")
    rises = np.diff(system.dynamics.predict_mean(np.arange(-8.0, 9.0))[:, 0])
    if not np.allclose(rises, rises[0]):
        raise LookupError("slope")
    return float(abs(rises[0]))


def _errors_add_up(shown: Shown) -> bool:
    widths = shown.panel("widths").numbers["band_widths"]
    fresh, fixed = (np.asarray(widths[label])[-1] for label in ("Monte Carlo", "Function draws"))
    return bool(fixed > 2 * fresh)


_HOME = "the state spirals to the origin, and the tube covers {True trajectory covered} of that."

BOUNDED = Lesson(
    "bounded",
    "An unstable plant, a bounded model",
    "The paper's Figs. 2 and 3, and what its theorem does not say.",
    (
        Step(
            FIG_2,
            (
                Claim("This oscillator has a repelling cycle.", lambda s: s.view["eps"] < 0),
                Claim(
                    f"From inside it {_HOME}",
                    _comes_home,
                    Claim("This start is outside it: the plant blows up.", finds(against_blow_up)),
                ),
            ),
            Task(
                "click the portrait to start elsewhere inside the cycle.",
                lambda shown: "x0" in shown.view.texts() and _comes_home(shown),
                {"x0": "1,1"},
            ),
            r"\ddot x - \varepsilon (1 - x^2)\, \dot x + x = 0",
        ),
        Step(
            FIG_3,
            (
                Claim(
                    "From outside the cycle the plant blows up.",
                    finds(against_blow_up),
                    Claim(f"This start is inside the cycle: {_HOME}", _comes_home),
                ),
                Claim(
                    "Off the data the kernel pulls the model's mean back to zero. Its tube stays "
                    "finite, and covers {True trajectory covered} of the truth.",
                    lambda s: s.finds(against_blow_up, ends_at=None) and is_stationary(s),
                ),
            ),
            Task(
                "find the largest start on the x axis from which the plant comes home.",
                _is_the_last_to_come_home,
                {"x0": "2,0"},
            ),
        ),
        Step(
            "/stability?system=vdp",
            (
                Claim(
                    "That is no accident: Theorem 1 bounds the second moment of every such model, "
                    "here by {bounds/Theorem 1}. The best one-step bound is {bounds/Sharp bound}, "
                    "and the value at equilibrium {bounds/At equilibrium}. None of them says that "
                    "the plant is safe: the map of safe starts, below them, does."
                ),
            ),
            Task(
                "set Training size to 50, then 1000. Which way does the theorem's bound move, and "
                "which way the value at equilibrium?",
                lambda shown: shown.view["m"] >= 1000,
                {"m": "1000"},
            ),
            r"\mathrm{E}\|x_k\|^2 \le \sum_i \sigma_{f,i}^4\, m\, \|h_i\|^2 + \sigma_{f,i}^2",
            subject="bounds",
        ),
    ),
)

KERNELS = Lesson(
    "kernels",
    "How the kernel decides stability",
    "Three kernels, three verdicts.",
    (
        Step(
            _GROWING,
            (
                Claim(
                    "The plant is a straight line of slope above 1, so it grows without bound.",
                    lambda shown: _slope(shown) > 1,
                ),
                Claim(
                    "This kernel gives a bounded model whatever the plant, here with a second "
                    "moment below {bounds/Sharp bound}. The figure to watch is its mass outside "
                    "the data: {bounds/Outside the data}.",
                    finds(bounded, panel="bounds"),
                ),
            ),
            Task(
                "change the formula to 2*x, and see that the model is bounded still.",
                lambda shown: round(_slope(shown), 6) >= 2 and shown.finds(bounded, panel="bounds"),
                {"f": "2*x"},
            ),
            subject="bounds",
        ),
        Step(
            f"{_GROWING}&kernel=linear",
            (
                Claim(
                    "A linear kernel carries the slope on for ever, so it can be unstable. Each "
                    "step multiplies the second moment by {bounds/Growth per step}, and the "
                    "model is bounded exactly when that is below 1."
                ),
            ),
            Task(
                "make the plant stable with 0.98*x. Then lower Training size until the model is "
                "unbounded all the same.",
                lambda shown: _slope(shown) < 1 and shown.finds(grows, panel="bounds"),
                {"f": "0.98*x", "m": "10"},
            ),
            r"\mathrm{slope}^2 + \mathrm{var}(\mathrm{slope}) < 1",
            subject="bounds",
        ),
        Step(
            "/equilibrium?seed=425&kernel=polynomial",
            (
                Claim(
                    "With a polynomial kernel even the uncertainty outgrows the state, so the "
                    "chain always escapes in the end. There is no equilibrium, only a density that "
                    "lasts {Lifetime}.",
                    lambda shown: shown.view["degree"] > 1 and shown.finds(escapes),
                    Claim(
                        "Of degree 1 the kernel is linear, and only the slope decides whether an "
                        "equilibrium exists.",
                        lambda shown: shown.view["degree"] == 1,
                    ),
                ),
            ),
            Task(
                "under Model, move Degree and see the lifetime change. Find the one degree that "
                "has an equilibrium.",
                lambda shown: shown.view["degree"] == 1,
                {"degree": "1"},
            ),
        ),
    ),
)

FUNCTIONS = Lesson(
    "functions",
    "Fresh noise, or one unknown function",
    "Two readings of the same band, and very different tubes.",
    (
        Step(
            f"{_SLOW_DECAY}&method=monte_carlo",
            (
                Claim(
                    "The paper's chain draws the map afresh at every step. Its errors are "
                    "independent, so they partly cancel."
                ),
                Claim(
                    "Its tube covers {True trajectory covered} of the true path, and ends at "
                    "{Final x}.",
                    lambda shown: shown.view["method"][0] != "functions",
                ),
            ),
            Task(
                "change Seed, under Training set, until the tube holds all of the truth. How many "
                "tries did it take?",
                lambda shown: shown["True trajectory covered"] == 1,
                {"seed": "4"},
            ),
            r"x_{k+1} = f_k(x_k), \quad f_k \sim \mathrm{GP} \text{ anew}",
        ),
        Step(
            f"{_SLOW_DECAY}&method=functions",
            (
                Claim(
                    "A real plant has one map, which we do not know. Draw it once per path, and "
                    "the same error is made at every step, and adds up."
                ),
                Claim(
                    "This tube covers {True trajectory covered} of the true path, and ends at "
                    "{Final x}.",
                    lambda shown: shown.view["method"][0] == "functions",
                ),
                Claim("The paper's chain gives under half that width.", _errors_add_up),
            ),
            Task(
                "tick Monte Carlo as well, then raise Training size to 200. Does more data close "
                "the gap?",
                lambda shown: "monte_carlo" in shown.view["method"] and shown.view["m"] >= 200,
                {"method": "functions,monte_carlo", "m": "200"},
            ),
            r"x_{k+1} = f(x_k), \quad f \sim \mathrm{GP} \text{ once}",
        ),
        Step(
            "/equilibrium?f=0.8*x&m=15",
            (
                Claim(
                    "Each drawn map has an equilibrium of its own. The chain's has mean {Mean}; "
                    "over drawn maps the mean runs from {trust/Mean, 90% credible}. More data "
                    "shrinks that range towards a point. The sd, now {Sd}, only tends to what "
                    "noise alone causes."
                ),
            ),
            Task(
                "raise Training size to 200, and watch the band.",
                lambda shown: shown.view["m"] >= 200,
                {"m": "200"},
            ),
            subject="trust",
        ),
    ),
)
