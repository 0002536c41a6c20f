"""Whether a chosen grid gave the right answer; if not, what is at fault and what would work."""

from dataclasses import replace
from functools import partial

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.dynamics.boxes import padded
from gpssm_core.equilibrium.assessment import Assessment, Deferred, Fault
from gpssm_core.equilibrium.containment import plainly_converged
from gpssm_core.equilibrium.given_grid import MOST_Q, GridTooLarge, Problem, largest_q
from gpssm_core.equilibrium.iteration import MOST_WORK, REACH
from gpssm_core.equilibrium.lattice import MOST_NODES, aliasing
from gpssm_core.equilibrium.result import Equilibrium
from gpssm_core.findings import equilibrium as say
from gpssm_core.tolerances import UNSEEN
from gpssm_core.transfer import FactoredOperator

# A suggested grid keeps within these shares of the limits, since its size is only estimated.
_SAFE_NODES, _SAFE_WORK = 0.7, 0.5


def tolerance(n_states: int) -> float:
    return UNSEEN if n_states == 1 else 5 * UNSEEN


def distance(result: Equilibrium, truth: Equilibrium) -> float:
    return max(_gaps(result, truth).values())


def _gaps(result: Equilibrium, truth: Equilibrium) -> dict[str, float]:
    """The largest gaps in a state's distribution function, and in its mean and sd (in sds).

    Gaps within four standard errors of a simulated truth do not count.
    """
    gaps = {"probability": 0.0}
    for i in set(truth.space.originals.tolist()):
        order = np.argsort(truth.density.centres[:, i])
        running = np.cumsum(truth.density.weights[order])
        levels = np.linspace(0.02, 0.98, 25 if truth.n_states == 1 else 9) * running[-1]
        x = truth.density.centres[order[np.searchsorted(running, levels)], i]
        slack = 2 / np.sqrt(10 * truth.runs) if truth.runs else 0.0
        gap = float(np.abs(result.cdf(x, i) - truth.cdf(x, i)).max() - slack)
        gaps["probability"] = max(gaps["probability"], gap)
    # Without an equilibrium, the moments depend on where a fleeing run counts as gone.
    if truth.exists and np.isfinite(truth.cov).all() and truth.sd.all():
        differences = np.abs([result.mean - truth.mean, result.sd - truth.sd])
        if truth.mean_error is not None and truth.cov_error is not None:
            differences -= 4 * np.array([truth.mean_error, np.diag(truth.cov_error) / truth.sd / 2])
        gaps["mean"], gaps["sd"] = (differences / truth.sd).max(axis=1).tolist()
    return gaps


def _rounded_outward(box: Array) -> Array:
    unit = 10.0 ** np.floor(np.log10(np.diff(box) / 5))
    ends = np.hstack([np.floor(box[:, :1] / unit), np.ceil(box[:, 1:] / unit)]) * unit
    return np.array([[float(f"{end:.15g}") for end in row] for row in ends])


def natural_interval(reference: Equilibrium) -> Array:
    """Round limits that hold the mass, and the tails as far as they add to the variance."""
    if not reference.has_density:
        return _rounded_outward(reference.region)
    solution, box = reference.solution, reference.interval.copy()
    if solution is None:
        box = padded(box, 0.1) if np.diff(box).all() else reference.region
    elif reference.exists or solution.stopped_short:
        mean, cov = solution.moments
        for i, x in enumerate(solution.chain.grid.nodes.T):
            order = np.argsort(x)
            weight = solution.mass * (
                1 + (x - mean[i]) ** 2 / cov[i, i] * np.isfinite(reference.sd[i])
            )
            running = np.cumsum(weight[order])
            ends = np.searchsorted(running, [1e-7, running[-1] - 1e-7])
            marks = [
                *x[order[ends]],
                *(well.peak[i] for well in reference.wells if not well.weight),
            ]
            box[i] = min(marks), max(marks)
        box = padded(box, 0.05 if len(reference.wells) == 1 else 0.2)
    return _rounded_outward(box[reference.space.originals])


def resolving_q(problem: Problem, box: Array, method: str = "auto") -> int:
    """A round q that resolves a step on `box`, or else the largest allowed."""
    # Algorithm 1 joins its nodes by straight lines, which takes more of them.
    margin = 1.05 if len(box) > 1 else 6.0 if method == "paper" else 1.4
    needed = np.clip(problem.needed_q(box) * margin, 20, 1e9)
    unit = 10 ** int(np.log10(needed) - 0.7)
    return min(int(np.ceil(needed / unit)) * unit, largest_q(len(box), method))


def _converges_on_lattice(problem: Problem, box: Array, q: int) -> bool:
    reference = problem.reference
    assert reference.solution is not None
    chain = reference.solution.chain
    # One q for all axes may be far finer than one of them needs. Work grows as its square.
    finer = chain.grid.weights.mean() / np.prod(np.diff(box) / q)
    work = FactoredOperator(chain, REACH).work * finer**2
    too_large = len(chain) * finer > _SAFE_NODES * MOST_NODES or work > _SAFE_WORK * MOST_WORK
    if too_large or q < problem.needed_q(box):
        return False
    try:
        return distance(problem.solve(box, q), reference) < tolerance(len(box))
    except GridTooLarge:
        return False


def _suggestion(problem: Problem, box: Array, q: int, fault: Fault) -> tuple[Array, int] | None:
    """A grid within the limits that was tried, and converges."""
    reference, n = problem.reference, len(box)
    if reference.solution is None or reference.cov_error is not None or not reference.converged:
        return None
    natural = natural_interval(reference)
    if n > 1:
        parts = resolving_q(problem, natural)
        return (natural, parts) if _converges_on_lattice(problem, natural, parts) else None
    boxes = [box, natural] if fault == "q" else [natural]
    for candidate in [*boxes, _rounded_outward(reference.interval)]:
        if problem.needed_q(candidate) > (1000 if candidate is box else MOST_Q[1]):
            continue
        least = resolving_q(problem, candidate)
        for parts in (min(least * times, MOST_Q[1]) for times in (1, 3)):
            if distance(problem.solve(candidate, parts), reference) < tolerance(1) / 2:
                return candidate, max(parts, q)
    return None


def _find_fault(problem: Problem, result: Equilibrium, q: int) -> Fault:
    reference, box, limit = problem.reference, result.interval, tolerance(result.n_states)
    assert result.solution is not None
    coarse = aliasing(result.solution) > limit or q < problem.needed_q(box)
    narrow = reference.probability(*box.T) < 1 - limit / 50
    if narrow and not coarse and result.method != "paper":
        return "interval"
    resolved = problem.resolve(box) if result.n_states == 1 else None
    if resolved is None:
        narrow = narrow or not coarse
    elif distance(resolved, reference) > limit:
        # With enough nodes, only the interval can be wrong.
        narrow, coarse = True, coarse and distance(result, resolved) > limit
    elif result.method == "paper" and len(reference.wells) > 1 and not coarse:
        wrong_weights = abs(result.mean - reference.mean) > limit * reference.sd
        return "none" if wrong_weights.any() else "q"
    else:
        return "q"
    return "both" if narrow and coarse else "interval" if narrow else "q"


def judged(problem: Problem, result: Equilibrium, automatic_q: bool = False) -> Equilibrium:
    """The result with its assessment, which waits until it is asked for."""
    if not problem.far.returns and not problem.reference.has_density:
        findings = (*problem.reference.findings, say.artefact_of_interval())
        assessment = Assessment(False, findings, "interval", reference=problem.reference)
        return replace(result, exists=False, lifetime=None, assessment=assessment)
    return replace(result, assessment=Deferred(partial(_assess, problem, result, automatic_q)))


@public
def _assess(problem: Problem, result: Equilibrium, automatic_q: bool) -> Assessment:
    if plainly_converged(problem, result):
        return Assessment(True, result.findings)
    reference = problem.reference
    assert result.q is not None and result.solution is not None
    gaps = _gaps(result, reference) if reference.has_density else {"": np.inf}
    measure, error = max(gaps.items(), key=lambda pair: pair[1])
    # A simulation's error bars could hide a grid that is plainly too coarse.
    resolves = not reference.runs or aliasing(result.solution) < UNSEEN
    if error < tolerance(result.n_states) and resolves:
        doubt = () if reference.converged else (say.unconfirmed(),)
        return Assessment(reference.converged, (*result.findings, *doubt), error=error)
    q = max(result.q)
    fault = _find_fault(problem, result, q)
    # Where q is automatic, only the interval is the caller's to mend.
    fault = "interval" if automatic_q and fault == "both" else fault
    cause: str = "wide" if automatic_q and fault == "q" else fault
    findings, interval, parts = [], None, None
    if fault != "none" and (suggestion := _suggestion(problem, result.interval, q, fault)):
        interval, parts = suggestion
        if result.method == "paper" and result.n_states == 1:
            parts = max(parts, resolving_q(problem, interval, "paper"))
        if parts > largest_q(result.n_states, result.method):
            findings.append(say.no_grid_will_do(for_algorithm_1=True))
            interval, parts = None, None
    elif fault != "none":
        findings.append(say.no_grid_will_do(for_algorithm_1=False))
    # "q is too small" is no advice where no q that is allowed would do.
    needed = max(q + 1, problem.needed_q(result.interval))
    if cause in ("q", "both") and needed > largest_q(result.n_states, result.method):
        cause = ("wide" if cause == "q" else "interval") if parts else "limit"
    findings.insert(0, say.wrong_grid(cause, measure if error > tolerance(1) else "", error))
    # What a wrong grid says about wells and lifetimes is not worth repeating.
    return Assessment(
        False, (*findings, *reference.findings), fault, error, reference, interval, parts
    )
