"""The lesson on feedback: a pendulum is learned from data, and then held upright."""

from gpssm_ui.lessons.lesson import Claim, Lesson, Step, Task
from gpssm_ui.lessons.shown import Shown

_FEEDBACK = "-4*angle-3*speed"
_HELD = f"system=pendulum&loop={_FEEDBACK}"
# In radians, and as a share of the starts: upright for the lesson's purposes, and a wide basin.
_UPRIGHT, _MOST_STARTS = 0.1, 0.5


def _stays_up(shown: Shown) -> bool:
    return abs(shown["Final angle"]) < _UPRIGHT


def _is_unstable_alone(shown: Shown) -> bool:
    return shown["linear/Largest pole"] > 1


CONTROL = Lesson(
    "control",
    "Holding a pendulum up",
    "Learn a plant with an input, close the loop, and see where it is safe.",
    (
        Step(
            "/trajectories?system=pendulum&steps=25",
            (
                Claim(
                    "The model has seen single steps of a pendulum, each with a motor command u."
                ),
                Claim(
                    "With u as it is set now, the pendulum does not come upright.",
                    lambda shown: not _stays_up(shown),
                    Claim("This rule holds it up: the angle ends at {Final angle}.", _stays_up),
                ),
            ),
            Task(
                "set u by a formula in angle and speed that pushes against the fall, until the "
                "angle ends near 0.",
                _stays_up,
                {"loop": _FEEDBACK},
            ),
            r"x_{k+1} = f(x_k, u_k) + \eta_k",
        ),
        Step(
            f"/equilibrium?{_HELD}",
            (
                Claim(
                    "Near upright the learned map is almost linear. Its largest pole is "
                    "{linear/Largest pole}, so alone it falls.",
                    _is_unstable_alone,
                ),
                Claim(
                    "The LQR gain is worked out from that line, and steadies "
                    "{linear/Steadied by the LQR} of the plants that the data allow."
                ),
            ),
            Task(
                "under Explore, sweep the feedback's gain. Below the figure, see how far it can be "
                "turned down, and how far up.",
                lambda shown: shown.view["sweep"] == "gain",
                {"sweep": "gain"},
            ),
            r"u = u^* - K\,(x - x^*)",
        ),
        Step(
            f"/stability?{_HELD}&target=-0.15,0.15",
            (
                Claim(
                    "A stable loop is not a safe one: the motor saturates, and from far over no "
                    "rule can lift the arm. Here {Safe starts} of the starts are safe."
                ),
            ),
            Task(
                "raise Motor strength, under Training set, until over half of the starts are safe.",
                lambda shown: shown["Safe starts"] > _MOST_STARTS,
                {"torque": "1.2"},
            ),
            r"h(x) = \mathrm{E}[\,h(x') \mid x\,]",
        ),
    ),
)
