"""The equilibrium by simulation, with error bars from independent runs."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics, bounded_step
from gpssm_core.dynamics.boxes import everywhere, padded, scattered_starts, within
from gpssm_core.dynamics.far_field import FarField, spectral_radius
from gpssm_core.dynamics.simulation import sample_step
from gpssm_core.equilibrium.assessment import Assessment
from gpssm_core.equilibrium.density import Mixture, weighted_moments
from gpssm_core.equilibrium.report import with_far_field, without_density
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.equilibrium.wells import Well, linked_groups
from gpssm_core.findings import equilibrium as say
from gpssm_core.progress import checkpoint
from gpssm_core.tolerances import HUGE, TINY

_STRETCHES = (125, 375, 1000, 3000)
# Runs have mixed if their own means explain less than this share of the variance.
MIXED = 0.1
_RUNS, _BINS = 128, 1024
# The variance is known once its standard error is this share of it.
_VARIANCE_ERROR = 0.05
# Shares of the runs: the least that make a well, and that must stay for the others to be recalled.
_LEAST_WELL, _ENOUGH_STAYED = 0.02, 0.1
# A spread below this share of the values cannot be binned.
_NO_SPREAD = 1e-9


def run_stretch(
    dynamics: Dynamics,
    x: Array,
    steps: int,
    limits: Array,
    rng: np.random.Generator,
    snapshots: int = 125,
) -> tuple[Array, int]:
    """Snapshots (s, runs, n), and how many runs left `limits`. Each restarts as a copy of another.

    That is the Fleming-Viot process, which settles to the quasi-stationary density.
    """
    # Each run is seen at its own random moment of each interval, so as not to lock on to a period.
    gap = max(1, steps // snapshots)
    moments = rng.integers(gap, size=(steps // gap, len(x)))
    states, escapes = np.empty((*moments.shape, x.shape[1])), 0
    for step in range(len(moments) * gap):
        checkpoint("Simulating", step / steps)
        x = sample_step(dynamics, x, rng)
        alive = within(limits, x)
        if not alive.any():
            return np.empty((0, *x.shape)), escapes + len(x)
        if gone := len(x) - int(np.count_nonzero(alive)):
            x[~alive] = x[rng.choice(np.flatnonzero(alive), gone)]
            escapes += gone
        seen = moments[step // gap] == step % gap
        states[step // gap, seen] = x[seen]
    return states, escapes


def escape_limits(dynamics: Dynamics, exists: bool) -> Array:
    return everywhere(dynamics.space.n_states) if exists else padded(dynamics.space.region, 1.0)


def unmixed_share(states: Array) -> float:
    """The largest share of a state's variance that lies between the runs' own means."""
    centred = states - states[0, 0]
    total = centred.var(axis=(0, 1)) + (1e-12 * np.abs(states).max(axis=(0, 1))) ** 2 + TINY
    return float((centred.mean(axis=0).var(axis=0) / total).max())


def _has_settled(states: Array) -> bool:
    """The runs have forgotten their starts, and as a whole no longer drift, spread or shrink."""
    first, second = np.array_split(states - states.mean(axis=(0, 1)), 2)
    round_off = 1e-12 * np.abs(states).max(axis=(0, 1))
    for measure in (np.positive, np.abs):
        change = measure(second).mean(axis=0) - measure(first).mean(axis=0)
        error = change.std(axis=0) / np.sqrt(len(change))
        if (np.abs(change.mean(axis=0)) > 4 * error + round_off).any():
            return False
    # What a run's first half still says about its second, as a share of the variance.
    memory = (first.mean(axis=0) * second.mean(axis=0)).mean(axis=0)
    remembers = memory > MIXED / 2 * states.var(axis=(0, 1)) + round_off**2
    return unmixed_share(states) < 3 * MIXED and not remembers.any()


def _variance_is_known(states: Array) -> bool:
    """Not while a few long excursions carry it: they take long to reach their full number."""
    by_run = ((states - states.mean(axis=(0, 1))) ** 2).mean(axis=0)
    return bool(
        (by_run.std(axis=0) <= _VARIANCE_ERROR * np.sqrt(len(by_run)) * by_run.mean(axis=0)).all()
    )


def _separate_wells(states: Array) -> tuple[Well, ...]:
    """Groups of runs that never met."""
    means = states.mean(axis=0)
    spread = np.median(states.std(axis=0), axis=0) + _NO_SPREAD * np.ptp(means, axis=0) + TINY
    close = (np.abs(means[:, None] - means) < 2 * spread).all(axis=2)
    groups = linked_groups(len(means), *np.nonzero(close))
    large = np.flatnonzero(np.bincount(groups) >= _LEAST_WELL * len(means))
    centres = sorted(means[groups == group].mean(axis=0).tolist() for group in large)
    return tuple(Well(np.array(centre), np.array(centre), None) for centre in centres)


def _recall_stragglers(states: Array, nearby: Array, rng: np.random.Generator) -> None:
    """Restart runs that began badly: a few still far away would inflate the variance for long."""
    stayed = within(nearby, states).all(axis=0)
    if stayed.mean() > _ENOUGH_STAYED:
        states[-1, ~stayed] = states[-1, rng.choice(np.flatnonzero(stayed), (~stayed).sum())]


def simulate_equilibrium(
    dynamics: Dynamics, far: FarField, seed: int, most_grid_states: int | None = None
) -> Equilibrium:
    """Each stretch is the burn-in of a longer one, until the runs have settled."""
    rng, exists = np.random.default_rng(seed), far.returns is not False
    runs = _RUNS
    limits = escape_limits(dynamics, exists)
    states = scattered_starts(dynamics.space.region, runs)[None]
    for steps in _STRETCHES:
        states, escapes = run_stretch(dynamics, states[-1], steps, limits, rng)
        if not len(states):
            return without_density(dynamics, say.every_run_escaped())
        if steps == _STRETCHES[0]:
            _recall_stragglers(states, padded(dynamics.space.region, 0.5), rng)
        settled = steps > _STRETCHES[0] and _has_settled(states)
        if settled and (not far.light_tails or _variance_is_known(states)):
            break
    if far.returns is None and not settled:
        return without_density(dynamics, say.nothing_pulls_back())
    findings = [say.simulated(runs, steps, most_grid_states)]
    result = summarise(dynamics, states, exists)
    if not settled and len(wells := _separate_wells(states)) > 1:
        result = replace(result, wells=wells)
        findings.append(say.runs_never_crossed())
    elif not settled:
        findings.append(say.runs_unsettled())
    # With no escape seen, one more step could have been the first.
    lost = (escapes if exists else max(escapes, 1)) / (runs * steps)
    result = replace(result, assessment=Assessment(settled, tuple(findings)), lost_mass=lost)
    return with_far_field(result, far, lifetime_is_bound=escapes == 0)


def _narrowed(values: Array, widest: float) -> float:
    """The blur with which half of the runs best predict the other half. `values` is (steps, runs).

    A rule of thumb alone would flatten sharp peaks, such as those of a limit cycle's marginals.
    """
    low, high = np.quantile(values, [0.001, 0.999])
    if not high - low > _NO_SPREAD * abs(high) or not widest > 0:
        return widest
    first, second = (np.histogram(values[:, half::2], _BINS, (low, high))[0] for half in (0, 1))

    def squared_error(blur: float) -> float:
        smooth = gaussian_filter1d(
            first / first.sum(), blur * _BINS / (high - low), mode="constant"
        )
        return float(smooth @ (smooth - 2 * second / second.sum()))

    return min(widest / np.array([1, 2, 4, 8]), key=squared_error)


def linearised_gap(states: Array, following: Array) -> float:
    """The spectral gap of the best linear map over the equilibrium: exact for a linear one."""
    size = states.std(axis=0) + TINY
    before, after = ((x - x.mean(axis=0)) / size for x in (states, following))
    slope = np.linalg.lstsq(before.T @ before, before.T @ after.clip(-HUGE, HUGE))[0]
    return max(0.0, 1 - spectral_radius(slope))


def summarise(dynamics: Dynamics, states: Array, exists: bool) -> Equilibrium:
    """The density is the mixture of the steps from the states, which is smoother than they are."""
    count, runs, n = states.shape
    points, weights = states.reshape(-1, n), np.full(count * runs, 1 / (count * runs))
    mean, cov = weighted_moments(weights, points)
    by_run = np.einsum("sri,srj->rij", states - mean, states - mean) / count
    low, quartile, upper_quartile, high = np.quantile(points, [0, 0.25, 0.75, 1], axis=0)
    # Half of Silverman's rule, since these densities are often far from one smooth hill.
    blur = 0.45 * np.minimum(np.sqrt(np.diag(cov)), (upper_quartile - quartile) / 1.34)
    for i in np.unique(dynamics.space.originals):
        blur[i] = _narrowed(states[..., i], blur[i] * len(points) ** -0.2)
    blur = np.maximum(blur, _NO_SPREAD * np.abs(mean))
    blur = blur[dynamics.space.originals]
    box = escape_limits(dynamics, exists)
    step = bounded_step(dynamics, points)
    density = replace(Mixture.of(weights, step, box), blur=blur)
    peak = points[:runs][density.pdf(list(range(n)), points[:runs]).argmax()] if n < 4 else mean
    return Equilibrium(
        exists=exists,
        assessment=Assessment(converged=True),
        method="simulation",
        mean=mean,
        cov=cov,
        interval=np.column_stack([low, high]),
        density=density,
        space=dynamics.space.coordinates,
        wells=(Well(peak, mean, 1.0),),
        runs=runs,
        estimated_gap=linearised_gap(points, step.mean),
        mean_error=(states - mean).mean(axis=0).std(axis=0, ddof=1) / np.sqrt(runs),
        # By hypot, since the square of a variance can overflow.
        cov_error=np.hypot.reduce(by_run - by_run.mean(axis=0)) / np.sqrt(runs * (runs - 1)),
    )
