"""Whether a model is bounded in mean square, by how much, and why."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.capabilities import GaussianProcesses, has_gps
from gpssm_core.checks import InputError
from gpssm_core.control.loop import Loop, Skeleton
from gpssm_core.dynamics import Dynamics, StateSpace, with_noise
from gpssm_core.dynamics.boxes import padded
from gpssm_core.dynamics.far_field import LinearGrowth, declared_slope, far_field, linear_growth
from gpssm_core.dynamics.fixed_points import FixedPoint, fixed_points, starts_across
from gpssm_core.dynamics.scales import circles
from gpssm_core.findings import Finding, paragraph
from gpssm_core.findings import stability as say
from gpssm_core.shown import Shown
from gpssm_core.stability.contraction import Contraction
from gpssm_core.stability.regions import RecurrentSet
from gpssm_core.stability.supremum import second_moment_supremum
from gpssm_core.tolerances import UNSEEN


@dataclass(frozen=True, eq=False)
class Stability(Shown):
    """Bounds on E|x_k - centre|², in model coordinates, from any start and for k >= `first_step`.

    With a linear prior mean the start never quite fades, so `first_step` is inf: the bounds hold
    in the long run. `mean_square_bounded` is None where the kernel cannot be judged. A bound that
    does not apply is inf. The sharp bound is proven, and `largest_found` is a value that the model
    attains. A linear map has `growth_factor`, and `limit`, which the second moment tends to.
    """

    mean_square_bounded: bool | None
    headline: Finding
    space: StateSpace
    centre: Array
    theorem_bound: float = np.inf
    rkhs_bound: float = np.inf
    sharp_bound: float = np.inf
    largest_found: float | None = None
    first_step: float = 1
    growth_factor: float | None = None
    limit: float | None = None
    fixed_points: tuple[FixedPoint, ...] = ()
    # What was analysed, with its noise on or off, for figures that draw its drift.
    model: Any = None

    @property
    def summary(self) -> str:
        return str(self.headline)

    @property
    def reason(self) -> str:
        """Why `mean_square_bounded` is what it is."""
        return self.summary

    @property
    def findings(self) -> tuple[Finding, ...]:
        """When the bounds hold, if not from the first step."""
        if np.isinf(self.first_step):
            return (say.long_run_only(),)
        return (say.lags_delay_the_drift(int(self.first_step)),) if self.first_step > 1 else ()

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
    def recurrent_sets(self) -> dict[str, RecurrentSet]:
        """Theorem 2: the ball of each bound. It, and any larger one, is positive recurrent."""
        return {name: RecurrentSet(self.centre, bound**0.5) for name, bound in self.bounds.items()}

    def at_equilibrium(self, mean: Any, cov: Array | None = None) -> float:
        """The second moment of an `Equilibrium`, or of the one with this mean and covariance.

        Where the verdict settles it, that is used, since simulation misses heavy tails.
        """
        if cov is None:
            mean, cov = mean.coordinates.mean, mean.coordinates.cov
        elif not self.space.plain:
            raise InputError(
                "The bounds are on the model's scales and count every lag, so these moments "
                "do not tell. Give the equilibrium itself: at_equilibrium(eq)."
            )
        if self.mean_square_bounded is False:
            return np.inf
        return self.limit or float(((mean - self.centre) ** 2).sum() + np.trace(cov))

    def verdict(self, mass_outside_data: float | None = None) -> str:
        """The reason, the equilibrium's mass outside the training data, and the caveat."""
        return paragraph([self.headline, say.of_the_model_only(mass_outside_data)])


@public
def analyze_stability(model: Dynamics, noise: bool = True) -> Stability:
    """Judge mean-square boundedness, bound the second moment, and find the fixed points.

    `noise=False` leaves out process noise. A standardised model is bounded about its data's centre.
    A seasonal model is bounded just if its anomalies are, so it is judged as it is at its start.
    """
    model = _at_its_start(model)
    result, space = second_moment_bounds(model, noise), model.space
    half_width = 10 * space.widths
    if np.isfinite(result.sharp_bound):
        half_width = np.minimum(result.sharp_bound**0.5, 50 * space.widths)
    boxes = padded(space.region, 0.25), result.centre[:, None] + half_width[:, None] * [-1, 1]
    starts = np.vstack([starts_across(model, box) for box in boxes])
    return replace(result, fixed_points=fixed_points(model, starts), model=with_noise(model, noise))


def second_moment_bounds(model: Dynamics, noise: bool = True) -> Stability:
    """`analyze_stability` without the fixed points."""
    model = _at_its_start(model)
    dynamics, space = with_noise(model, noise), model.space
    unjudged = Stability(None, say.map_unjudged(), space, moment_centre(model))
    for i in (i for i, source in enumerate(space.originals) if source in space.lags):
        return replace(unjudged, headline=say.only_copied(space.names[i]))
    for i in circles(space.scales):
        return replace(unjudged, headline=say.circle_unjudged(space.names[i]))
    if hasattr(dynamics, "skeleton"):
        loop = cast(Loop, dynamics)
        if loop.skeleton and not loop.straight:
            return _judge_loop(loop, loop.skeleton, unjudged)
    if has_gps(dynamics):
        kernels = [gp.kernel for gp in dynamics.learned.values()]
        if dynamics.growth == 0 and all(kernel.stationary for kernel in kernels):
            return _judge_stationary(dynamics, unjudged)
        if (slope := declared_slope(dynamics)) is not None:
            return _judge_linear_mean(dynamics, Contraction(slope, space.widths), unjudged)
        # With one bounded state beside it, fast growth may never feed back.
        if dynamics.growth and all((kernel.growth or 0) >= 2 for kernel in kernels):
            headline = say.grows_as_a_power(dynamics.growth)
            return replace(unjudged, mean_square_bounded=False, headline=headline)
        unjudged = replace(unjudged, headline=say.kernel_unjudged())
    linear = linear_growth(dynamics) if dynamics.growth in (1, None) else None
    if linear is None or linear.intercept is None:
        return unjudged
    if linear.moments is not None:
        return _with_limit(unjudged, linear.factor, *linear.moments)
    if hasattr(dynamics, "noise"):
        return _judge_uneven_noise(linear, dynamics.noise.largest_variance, unjudged)
    return unjudged


def _at_its_start(model: Dynamics) -> Dynamics:
    return model.at() if hasattr(model, "season") and hasattr(model, "at") else model


def moment_centre(model: Dynamics) -> Array:
    """The prior mean of each state: 0 for the paper's model. A lagged copy has its source's."""
    space = model.space
    if has_gps(model):
        return model.y_offset[space.originals]
    return getattr(model, "centre", np.zeros(space.n_states))


def _judge_uneven_noise(linear: LinearGrowth, largest: Array, result: Stability) -> Stability:
    """However r noises are correlated, their covariance is below r diag(largest variances)."""
    centre, rest = result.centre, linear.resting_point
    unsure = linear.dynamics.without_noise().step(rest[None]).average_cov(np.ones(1))
    cov = linear.covariance(unsure + np.count_nonzero(largest) * np.diag(largest))
    bound = float(np.trace(cov) + ((rest - centre) ** 2).sum()) * (1 + UNSEEN)
    judged = replace(result, sharp_bound=bound, growth_factor=linear.factor)
    return _in_the_end(judged)


def _in_the_end(result: Stability) -> Stability:
    """The verdict of bounds that hold in the long run."""
    bound = min(result.bounds.values())
    headline = say.bounded_in_the_end(bound, bool(result.centre.any()), result.space.scale_names)
    return replace(
        result, mean_square_bounded=True, headline=headline, sharp_bound=bound, first_step=np.inf
    )


def _with_limit(result: Stability, factor: float, mean: Array, cov: Array) -> Stability:
    centre = result.centre
    result = replace(result, growth_factor=factor)
    if np.isinf(cov).any():
        return replace(result, mean_square_bounded=False, headline=say.grows(factor))
    limit = float(np.trace(cov) + ((mean - centre) ** 2).sum())
    headline = say.contracts(factor, limit, bool(centre.any()), result.space.scale_names)
    return replace(result, mean_square_bounded=True, headline=headline, limit=limit)


def _judge_linear_mean(
    model: GaussianProcesses, linear: Contraction, result: Stability
) -> Stability:
    """Each bound on the GPs' part of a step gives one on the state in the long run."""
    centre, factor, far = result.centre, linear.radius**2, far_field(model)
    if not far.returns:
        return _with_limit(result, max(factor, 1), centre, np.array(np.inf))
    rest = linear.resting_point(
        centre, model.next_states(centre[None], np.zeros((1, len(centre))))[0] - centre
    )
    if all(gp.flat for gp in model.learned.values()) and model.noise.constant:
        forcing = model.step(rest[None]).average_cov(np.ones(1))
        return _with_limit(result, factor, rest, linear.covariance(forcing))
    pushes = np.zeros((3, len(centre)))
    for i in model.learned:
        pushes[:, i] = *_kernel_bounds(model, i), second_moment_supremum(model, {i: 1}).bound
    theorem, rkhs, sharp = (
        linear.bound(rest - centre, each, model.noise.largest_variance) for each in pushes
    )
    result = replace(result, theorem_bound=theorem, rkhs_bound=rkhs, sharp_bound=sharp)
    return _in_the_end(replace(result, growth_factor=factor))


def _judge_loop(loop: Loop, skeleton: Skeleton, result: Stability) -> Stability:
    """As under a linear mean, where a bounded input pushes beside the plant's bend."""
    space, centre, joint, widths = loop.space, result.centre, loop.joint, loop.space.widths
    linear = Contraction(skeleton.slope * widths / widths[:, None], widths)
    if not far_field(loop).returns:
        return _with_limit(result, max(linear.radius**2, 1), centre, np.array(np.inf))
    if has_gps(joint):
        bends = np.array([_kernel_bounds(joint, i) for i in joint.learned]).T
    else:
        bends = joint.largest_bend[None]
    pushes = np.zeros((len(bends), len(centre)))
    pushes[:, space.random[: bends.shape[1]]] = bends
    offset = (
        linear.resting_point(centre, skeleton.slope @ centre + skeleton.intercept - centre) - centre
    )
    *theorem, rkhs = (
        linear.bound(offset, (np.sqrt(each) + skeleton.slack) ** 2, loop.noise.largest_variance)
        for each in pushes
    )
    result = replace(result, theorem_bound=min(theorem, default=np.inf), rkhs_bound=rkhs)
    return _in_the_end(replace(result, growth_factor=linear.radius**2))


def _kernel_bounds(model: GaussianProcesses, state: int) -> Array:
    """Theorem 1's and the RKHS bound on mean² + variance of one state's GP."""
    gp, scale = model.learned[state], float(model.y_scale[state])
    prior = float(gp.kernel.diagonal(gp.basis[:1])[0])
    # The second is rounded up, since it is attained far from the data when yᵀh <= 1.
    factors = prior * len(gp.h) * float(gp.h @ gp.h) + 1, max(1, gp.y_dot_h) * (1 + 1e-12)
    return scale**2 * prior * np.array(factors)


def _judge_stationary(model: GaussianProcesses, result: Stability) -> Stability:
    """A lagged copy repeats its source's moment some steps later, so each lag adds its bound."""
    space, delays = model.space, np.zeros(model.space.n_states, dtype=int)
    for _ in space.lags:
        delays[list(space.lags)] = delays[list(space.lags.values())] + 1
    sources = [tuple(sorted(space.originals[delays == lag])) for lag in range(delays.max() + 1)]
    suprema = {group: second_moment_supremum(model, Counter(group)) for group in set(sources)}
    added = float(model.noise.largest_variance[space.originals].sum())
    theorem, rkhs = (
        added + np.sum([_kernel_bounds(model, i) for i in space.originals], axis=0)
    ).tolist()
    sharp = min(added + sum(suprema[group].bound for group in sources), theorem, rkhs)
    found = min(added + sum(suprema[group].found for group in sources), sharp)
    headline = say.bounded(sharp, len(sources), bool(result.centre.any()), space.scale_names)
    return Stability(
        True, headline, space, result.centre, theorem, rkhs, sharp, found, len(sources)
    )
