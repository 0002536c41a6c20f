"""The lessons on the model, its equilibrium, and grids."""

import math

import numpy as np

from gpssm_core.findings.equilibrium import artefact_of_interval, unconfirmed, wrong_grid
from gpssm_ui.lessons.cards import FIG_1
from gpssm_ui.lessons.lesson import Claim, Lesson, Step, Task
from gpssm_ui.lessons.shown import Shown, finds, is_stationary

_CUBIC = "/equilibrium?seed=425"
_ON_THE_TRUE_MAP = (-5.5, -9)
_SELDOM, _REASSURING = 0.05, 1e-3
# A chain that takes this many steps to mix has crossings that least squares cannot see.
_ROUND_OFF_STEPS = 1e12


def _grid_is_right(shown: Shown) -> bool:
    return not shown.finds(wrong_grid, artefact_of_interval, unconfirmed)


def _too_coarse(shown: Shown) -> bool:
    return shown.finds(wrong_grid, fault="q") or shown.finds(wrong_grid, fault="both")


def _point_is_added(shown: Shown) -> bool:
    placed = (edit.numbers[-2:] for edit in shown.view["edits"] if edit.action != "drop")
    return any(math.dist(point, _ON_THE_TRUE_MAP) < 1 for point in placed)


def _leans_left(shown: Shown) -> bool:
    x, density = map(np.asarray, shown.panel().numbers["equilibrium of x"].values())
    skewness = np.trapezoid(density * ((x - shown["Mean"]) / shown["Sd"]) ** 3, x)
    return bool(skewness < -1 / 2)


MODEL = Lesson(
    "model",
    "What a GP-SSM is",
    "A map learned from pairs, that knows what it does not know.",
    (
        Step(
            _CUBIC,
            (
                Claim(
                    "Each green point is one observed step: a state, and the state that followed. "
                    "A Gaussian process turns them into a blue curve with a band."
                ),
                Claim(
                    "Its noise sd is {details/Noise sd}, and its lengthscale (how far a point "
                    "informs) is {details/Lengthscale}."
                ),
            ),
            Task(
                "slide Training size past 100, and watch the band among the points and far away.",
                lambda shown: shown.view["m"] > 100,
                {"m": "150"},
            ),
        ),
        Step(
            _CUBIC,
            (
                Claim(
                    "To take a step, the model reads the curve and its band at today's state, and "
                    "draws tomorrow's from that Gaussian. This makes a Markov chain."
                ),
                Claim(
                    "Many lengthscales from the points, the curve returns to zero and the model's "
                    "own doubt grows to the signal sd, {details/Signal sd}.",
                    is_stationary,
                ),
            ),
            Task(
                "under Model, set Lengthscale to 1 and then to 10.",
                lambda shown: shown.view["ell"] == (10,),
                {"ell": "10"},
            ),
            r"x_{k+1} \sim \mathcal{N}(\mu(x_k),\ \sigma^2(x_k) + \sigma_n^2)",
        ),
        Step(
            f"{_CUBIC}&edit=1",
            (
                Claim(
                    "The model knows only its points, yet its chain spends {Outside the data} of "
                    "the time beyond them."
                ),
                Claim(
                    "There it follows the kernel, not the dashed true map, which runs away.",
                    is_stationary,
                ),
            ),
            Task(
                "click near (−5.5, −9) to add a point on the true map, and watch the density "
                "follow.",
                _point_is_added,
                {"edits": "add:-5.5:-9"},
            ),
        ),
    ),
)

EQUILIBRIUM = Lesson(
    "equilibrium",
    "The equilibrium",
    "The density that one step leaves unchanged: the paper's Fig. 1.",
    (
        Step(
            FIG_1,
            (
                Claim(
                    "A noisy system never rests at a point. It rests in a density, drawn here on "
                    "both margins, with mean {Mean} and sd {Sd}."
                ),
                Claim(
                    "The long tail is on the left, where the curve hugs the diagonal and the state "
                    "lingers.",
                    _leans_left,
                ),
            ),
            Task(
                f"move Training size until the limit is crossed under {_SELDOM:.0%} of the time.",
                lambda shown: shown["Beyond the limit"] < _SELDOM,
                {"m": "200"},
            ),
        ),
        Step(
            FIG_1,
            (
                Claim(
                    "One step carries a density to another, and the equilibrium is the one that "
                    "comes back the same."
                ),
                Claim(
                    "The orange samples are drawn from it; the purple are those samples one step "
                    "later. A KS test between them gives a p-value of {one-step/p-value}."
                ),
            ),
            Task("scroll down to “From a start to equilibrium”, and press Play."),
            r"p(x') = \int p(x' \mid x)\, p(x)\, dx",
        ),
        Step(
            FIG_1,
            (
                Claim(
                    "On a grid of q parts the integral is a matrix, and the equilibrium its "
                    "eigenvector."
                ),
                Claim(
                    "The gap to the next eigenvalue, {details/Spectral gap}, sets how fast a start "
                    "is forgotten: in about {details/Mixing time}."
                ),
            ),
            Task(
                "slide q down until the grid's answer comes apart from the true one.",
                _too_coarse,
                {"q": "8"},
            ),
            r"u_i = \sum_j w_j\, p(x_i \mid x_j)\, u_j",
        ),
    ),
)

_SOUND = Claim(
    "The grid is now sound, and its density agrees with the true one.",
    _grid_is_right,
    Claim("The grid now has another fault, which the note below names.", finds(wrong_grid)),
)

GRIDS = Lesson(
    "grids",
    "How a grid can lie",
    "Three ways to get a wrong density that looks right.",
    (
        Step(
            "/equilibrium?a=-12&b=8&q=150&seed=35&solver=paper",
            (
                Claim(
                    "A leak. Mass that steps off the interval is lost, though it would have come "
                    "back. The grid's mean is {Mean on your grid}, and the true one {Mean}.",
                    finds(wrong_grid, fault="interval"),
                    _SOUND,
                ),
                Claim(
                    "Yet the squared residual is a reassuring {Squared residual}.",
                    lambda s: not _grid_is_right(s) and s["Squared residual"] < _REASSURING,
                ),
            ),
            Task(
                "start the interval at −16, then at −24, and then press Fix the grid.",
                _grid_is_right,
                {"a": None, "b": None, "q": None, "solver": None},
            ),
        ),
        Step(
            "/equilibrium?system=vdp&a=-3&b=3&q=40",
            (
                Claim(
                    "Too few parts. The noise of one step is smaller than the gap between nodes, "
                    "so the grid cannot follow it. Its sd is {Sd on your grid}; the truth is {Sd}.",
                    _too_coarse,
                    _SOUND,
                ),
            ),
            Task(
                "keep q, and shrink the interval to run from −0.25 to 0.25.",
                _grid_is_right,
                {"a": "-0.25", "b": "0.25"},
            ),
        ),
        Step(
            "/equilibrium?system=double_well&sd=0.05&a=-2&b=2&q=300&solver=paper",
            (
                Claim(
                    "Rare wells. Round-off hides the crossings, so any mixture of the two "
                    "wells passes, with a squared residual of {Squared residual}.",
                    lambda shown: shown["details/Mixing time"] > _ROUND_OFF_STEPS,
                    Claim(
                        "Crossings are now common enough to weigh the wells: a start is forgotten "
                        "in about {details/Mixing time}.",
                        lambda shown: shown["details/Mixing time"] <= _ROUND_OFF_STEPS,
                    ),
                ),
                Claim(
                    "Least squares finds a mean of {Mean on your grid}. An elimination that never "
                    "subtracts finds {Mean}.",
                    finds(wrong_grid, fault="none"),
                    _SOUND,
                ),
            ),
            Task(
                "raise Noise level, under Training set, until Algorithm 1 gets it right.",
                lambda shown: shown.view["solver"] == "paper" and _grid_is_right(shown),
                {"sd": "0.15"},
            ),
        ),
    ),
)
