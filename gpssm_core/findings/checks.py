"""On the checks of an equilibrium, and on its credible band."""

from gpssm_core.findings import finding
from gpssm_core.wording import count

# Below the first, a p-value is beyond bad luck. Above the second, it would be printed as 1.
LEAST_P, _MOST_P = 1e-3, 0.99
# A measured order of convergence this high is plainly not Proposition 1's.
_SPECTRAL_ORDER = 4


@finding()
def one_step(passed: bool, p_value: float) -> str:
    p = f"p = {p_value:.2g}" if p_value >= LEAST_P else f"p < {LEAST_P}"
    p = f"p > {_MOST_P}" if p_value > _MOST_P else p
    verdict = f"The KS test {'sees no' if passed else 'sees a'} change after one step ({p})."
    if passed or p_value < LEAST_P:
        return verdict
    return f"{verdict} It rejects a right answer up to 5% of the time, so try another seed."


@finding()
def blind_to_weights() -> str:
    return "It cannot check the wells' weights: any mixture of rare wells passes."


@finding("warning")
def blind_to_slow_errors() -> str:
    return "That does not make the density right: one step hides a slow error."


@finding()
def runs_far_away(steps: int, gone: int, runs: int) -> str:
    return f"After {steps} steps, {gone} of {runs} runs are far from the data."


@finding()
def long_runs(outcome: str, runs: int, steps: int, late: int, distance: float) -> str:
    subject = f"{runs} runs of {steps:,} steps from scattered starts"
    if late:
        subject = f"Of {subject}, {late} took too long to come back from afar. The others"
    return {
        "stuck": f"{subject} still remember where they began, so a simulation of this length "
        "cannot check the density.",
        "disagree": f"{subject} differ from the density by {distance:.1%}, "
        "more than chance allows.",
        "agree": f"{subject} agree with the density to {distance:.1%}, which is within chance.",
    }[outcome]


@finding()
def nothing_to_converge_to() -> str:
    return "There is no equilibrium for a grid to converge to."


@finding("good")
def converges_from(q: float, tolerance: float, order: float) -> str:
    speed = ", far faster than Proposition 1's order 2" if order > _SPECTRAL_ORDER else ""
    return f"The error falls below {tolerance:.1%} from q = {q:.0f}{speed}."


@finding("warning")
def converges_elsewhere(error: float) -> str:
    return (
        f"The grid converges, as Proposition 1 says, but to an answer {error:.1%} off: "
        "no q makes up for the interval."
    )


@finding("warning")
def never_converges(q: float, error: float) -> str:
    return f"Even at q = {q:.0f} the error is {min(error, 1):.1%} or more."


@finding()
def needs_q(q: float) -> str:
    return f"Resolving one step takes q of about {count(q)}."


@finding()
def spreads_for_ever() -> str:
    return "The density spreads or drifts away for ever."


@finding()
def settles_in(steps: float) -> str:
    wait = f"about {count(steps)} steps" if steps > 1 else "one step"
    return f"From this start, the density settles in {wait}."


@finding()
def still_elsewhere(steps: float, share: float) -> str:
    return f"After {count(steps)} steps, {share:.0%} of the mass is still elsewhere."


@finding("warning")
def no_draw_settles(draws: int) -> str:
    return f"None of {draws} plausible maps has an equilibrium near the data."


@finding("warning")
def draws_cannot_weigh() -> str:
    return "Plausible maps cannot settle the wells' weights, so trust each well's shape only."


@finding()
def mean_uncertain_by(ratio: float, draws: int, level: float) -> str:
    size = f"{max(ratio, 0.01):.0%} of" if ratio < 1 else f"{ratio:.2g} times"
    return (
        f"Over {draws} plausible maps, the long-run mean is uncertain by up to {size} "
        f"the spread that noise causes ({level:.0%} credible)."
    )


@finding()
def draws_left_out(left_out: int, draws: int) -> str:
    return (
        f"{left_out} of the {draws} {'has' if left_out == 1 else 'have'} no equilibrium near the "
        f"data, and the band leaves {'it' if left_out == 1 else 'them'} out."
    )


@finding()
def draws_simulated(blur: float, several_wells: bool) -> str:
    rare = " and cannot reweigh rare wells" if several_wells else ""
    return f"The maps were simulated, which alone could account for {blur:.0%}{rare}."
