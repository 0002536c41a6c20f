"""The lesson on source terms."""

from gpssm_ui.lessons.lesson import Lesson, Step

SOURCE = Lesson(
    "source",
    "Inferring a source",
    "What drives an equation, decided from readings of its solution.",
    (
        Step(
            "/source",
            "Put a GP on the solution y. Its derivative is a GP too, and so is the source Q that "
            "the equation needs. One condition says little: {Prior variance left} of Q's prior "
            "variance is left.",
            "click the figure of y to add conditions, and watch Q's band close.",
            r"y' + P(u)\, y = Q(u)",
        ),
        Step(
            "/source?preset=rc",
            "Here y is a capacitor's voltage, read with noise, and Q the unknown input. Under "
            "squared loss the best guess is the posterior mean. Its expected loss, the Bayes risk, "
            "is {Bayes risk}; any other guess costs that plus its squared distance from Q*.",
            "type sin(u) as your candidate, and read its regret under Risks.",
            r"Q^* = \mathrm{E}[y' + P y \mid \mathrm{data}]",
        ),
        Step(
            "/source?preset=rc&loss=pinball&tau=0.9",
            "If guessing too low costs more than guessing too high, the best guess moves up the "
            "band. Pinball loss picks a quantile, at a risk of {Bayes risk}. The belief is the "
            "same as before; only the stakes have changed.",
            "move the quantile, then choose LINEX, which shifts most where the band is widest.",
        ),
    ),
)
