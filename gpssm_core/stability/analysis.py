"""Whether a model is bounded in mean square, by how much, and why."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError
from gpssm_core.dynamics import noise_variance
from gpssm_core.model import GPSSM
from gpssm_core.stability.fixed_points import FixedPoint, find_fixed_points
from gpssm_core.stability.linear import growth_factor, limiting_second_moment
from gpssm_core.stability.regions import Ball
from gpssm_core.stability.supremum import second_moment_supremum


@dataclass(frozen=True, eq=False)
class Stability:
    """Bounds on E|x_k - centre|², from any start and for every k >= `first_step`.

    `mean_square_bounded` is None where the kernel cannot be judged. A bound that does not apply
    is inf. The sharp bound is proven, and `largest_found` is a value that the model attains.
    `growth_factor` and `limit`, the value that the second moment tends to, are for linear kernels.
    """

    mean_square_bounded: bool | None
    reason: str
    centre: Array
    theorem_bound: float = np.inf
    rkhs_bound: float = np.inf
    sharp_bound: float = np.inf
    largest_found: float | None = None
    first_step: int = 1
    growth_factor: float | None = None
    limit: float | None = None
    fixed_points: tuple[FixedPoint, ...] = ()

    @property
    def gap(self) -> float | None:
        """The most by which the sharp bound can exceed the supremum, as a share of it."""
        return self.sharp_bound / self.largest_found - 1 if self.largest_found else None

    @property
    def bounds(self) -> dict[str, float]:
        """Those of "theorem", "rkhs" and "sharp" that apply."""
        each = {"theorem": self.theorem_bound, "rkhs": self.rkhs_bound, "sharp": self.sharp_bound}
        return {name: bound for name, bound in each.items() if np.isfinite(bound)}

    @property
    def recurrent_sets(self) -> dict[str, Ball]:
        """Theorem 2: the ball of each bound. It, and any larger one, is positive recurrent."""
        return {name: Ball(self.centre, bound**0.5) for name, bound in self.bounds.items()}

    def at_equilibrium(self, mean: Array, cov: Array) -> float:
        """The second moment of the equilibrium with this mean and covariance.

        Where the verdict settles it, that is used, since simulation misses heavy tails.
        """
        if self.mean_square_bounded is False:
            return np.inf
        return self.limit or float(((mean - self.centre) ** 2).sum() + np.trace(cov))

    def verdict(self, mass_outside_data: float | None = None) -> str:
        """The reason, the equilibrium's mass outside the training data, and the caveat."""
        return f"{self.reason} {caveat(mass_outside_data)}"


def caveat(mass_outside_data: float | None) -> str:
    """What the verdict is worth."""
    model_only = "Boundedness is a property of the model and its kernel, not of the plant."
    if mass_outside_data is None:
        return model_only
    share = _percent(mass_outside_data)
    return f"{share} of the equilibrium's mass lies outside the training data. {model_only}"


def _percent(share: float) -> str:
    if share < 1e-4:
        return "Under 0.01%"
    if share > 0.99:
        return "Over 99%"
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def analyze_stability(model: GPSSM, noise: bool = True) -> Stability:
    """Judge mean-square boundedness, bound the second moment, and find the fixed points.

    `noise=False` is eq. 11 to the letter. A standardised model is bounded about its data's centre.
    """
    result = second_moment_bounds(model, noise)
    if np.isfinite(result.sharp_bound):
        half_width = np.minimum(result.sharp_bound**0.5, 50 * np.ptp(model.region, axis=1))
    else:
        half_width = 10 * np.ptp(model.region, axis=1)
    reach = result.centre[:, None] + half_width[:, None] * [-1, 1]
    return replace(result, fixed_points=find_fixed_points(model, reach))


def second_moment_bounds(model: GPSSM, noise: bool = True) -> Stability:
    """`analyze_stability` without the fixed points."""
    if not isinstance(model, GPSSM):
        raise InputError(
            f"model is a {type(model).__name__}, which has no kernel to judge. "
            "Give a GPSSM, from GPSSM.fit or GPSSM.from_sklearn."
        )
    centre, origins = moment_centre(model), _origins(model)
    if len(origins) < model.n_states:
        name = next(name for i, name in enumerate(model.names) if i not in origins)
        reason = f"Cannot judge: {name} is only ever copied, so it depends on the start for ever."
        return Stability(None, reason, centre)
    if model.growth == 1:
        return _judge_linear(model, centre, noise)
    if all(gp.kernel.stationary for gp in model.learned.values()):
        return _judge_stationary(model, centre, noise)
    if model.growth is not None and model.growth >= 2 and _all_polynomial(model):
        reason = (
            f"Not bounded in mean square: far out, a step's sd grows like the state to the power "
            f"{model.growth}, so in the end the state escapes and no equilibrium exists."
        )
        return Stability(False, reason, centre)
    return _unjudged(centre)


def moment_centre(model: GPSSM) -> Array:
    """The prior mean of each state: 0 for the paper's model. A lagged copy has its source's."""
    centre = model.y_offset.copy()
    for state, (source, _) in _origins(model).items():
        centre[state] = model.y_offset[source]
    return centre


def _origins(model: GPSSM) -> dict[int, tuple[int, int]]:
    """For each state, the learned state that it copies and how many steps late."""
    origins = {i: (i, 0) for i in model.learned}
    for _ in model.shifts:
        for state, source in model.shifts.items():
            if source in origins:
                origins[state] = (origins[source][0], origins[source][1] + 1)
    return origins


def _all_polynomial(model: GPSSM) -> bool:
    """With one bounded state beside it, fast growth may never feed back."""
    return all((gp.kernel.growth or 0) >= 2 for gp in model.learned.values())


def _unjudged(centre: Array) -> Stability:
    reason = (
        "Cannot judge this kernel: the theorems need every state's kernel to be stationary, "
        "or every one linear, or every one polynomial."
    )
    return Stability(None, reason, centre)


def _judge_linear(model: GPSSM, centre: Array, noise: bool) -> Stability:
    try:
        factor = growth_factor(model)
    except InputError:  # It grows linearly, but has no linear form.
        return _unjudged(centre)
    what = "slope² + var(slope)" if model.n_states == 1 else "the second moment's growth per step"
    digits = int(np.clip(2 - np.log10(abs(factor - 1) + 1e-15), 3, 15))
    if factor >= 1:
        reason = f"Not bounded in mean square: {what} is {factor:.{digits}g}, which is not below 1."
        return Stability(False, reason, centre, growth_factor=factor)
    limit = limiting_second_moment(model, centre, noise)
    reason = (
        f"Bounded in mean square: {what} is {factor:.{digits}g}, below 1, "
        f"so {_moment(centre)} tends to {float(f'{limit:.3g}'):,.6g}."
    )
    return Stability(True, reason, centre, growth_factor=factor, limit=limit)


def _judge_stationary(model: GPSSM, centre: Array, noise: bool) -> Stability:
    """A lagged copy repeats its source's moment some steps later, so each lag adds its bound."""
    origins = list(_origins(model).values())
    lags = max(lag for _, lag in origins) + 1
    sources = [tuple(sorted(s for s, late in origins if late == lag)) for lag in range(lags)]
    suprema = {group: second_moment_supremum(model, Counter(group)) for group in set(sources)}
    added = float(sum(noise_variance(model, noise)[source] for source, _ in origins))
    theorem = rkhs = added
    for source, _ in origins:
        gp, scale = model.learned[source], float(model.y_scale[source])
        prior = float(gp.kernel.diagonal(gp.basis[:1])[0])
        theorem += scale**2 * prior * (prior * len(gp.h) * float(gp.h @ gp.h) + 1)
        # Rounded up, since it is attained far from the data when yᵀh <= 1.
        rkhs += scale**2 * prior * max(1, gp.y_dot_h) * (1 + 1e-12)
    sharp = min(added + sum(suprema[group].bound for group in sources), theorem, rkhs)
    found = min(added + sum(suprema[group].found for group in sources), sharp)
    when = "from any start" if lags == 1 else f"after {lags} steps from any start"
    reason = (
        f"Bounded in mean square: {when}, {_moment(centre)} stays below {rounded_up(sharp):,.6g}."
    )
    return Stability(True, reason, centre, theorem, rkhs, sharp, found, lags)


def _moment(centre: Array) -> str:
    return "the second moment about the data's mean" if centre.any() else "the second moment"


def rounded_up(bound: float) -> float:
    """Three digits, and still a bound."""
    return float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(bound))
