"""Why a benchmark system has no equilibrium to set beside the model's."""

from gpssm_core.findings import finding


@finding()
def truth_saturates() -> str:
    return "The true plant's input saturates, so in the very long run it is lost."


@finding()
def truth_is_noiseless() -> str:
    return "The true system has no noise, and so no density to compare with."


@finding()
def truth_runs_away() -> str:
    return "The true system has no equilibrium to compare with: it runs away."
