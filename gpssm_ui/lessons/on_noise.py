"""The lesson on noise that is not Gaussian."""

from gpssm_core.findings.diagnostics import tail_misjudged, unlike_the_log
from gpssm_ui.lessons.lesson import Claim, Lesson, Step, Task
from gpssm_ui.lessons.shown import Shown, finds
from gpssm_ui.model.data_columns import AUTO

_GUSTS = "data=gusts&lags=1&kernel=linear"
_TRUE_RISK = 0.0047
_AUTOMATIC = {"law": None}


def _is_gaussian(shown: Shown) -> bool:
    """An uneven or shared spread still leaves one Gaussian per step."""
    return shown.view["law"] != AUTO and "mixture" not in shown.view["law"]


def _on_the_gusts(shown: Shown) -> bool:
    return bool(shown.view.get("data") == "gusts" and shown.view["limit"] == 7)


def _risk_is_close(shown: Shown) -> bool:
    return _on_the_gusts(shown) and _TRUE_RISK / 2 < shown["Beyond the limit"] < 2 * _TRUE_RISK


NOISE = Lesson(
    "noise",
    "Noise that is not Gaussian",
    "Two peaks and heavy tails, and what a Gaussian makes of them.",
    (
        Step(
            "/equilibrium?data=pump&lags=1&scale=linear&law=gaussian",
            (
                Claim("The green bars are the log, and the curve is where the model settles."),
                Claim(
                    "The curve misses the bars. One Gaussian per step has only one peak, so the "
                    "model puts the runs in the gap between the short and the long ones.",
                    lambda shown: _is_gaussian(shown) and shown.finds(unlike_the_log),
                    Claim(
                        "Now they agree. The shading shows where a step lands.",
                        lambda shown: not (_is_gaussian(shown) or shown.finds(unlike_the_log)),
                    ),
                ),
            ),
            Task(
                "under Model, set Noise law to Automatic.",
                lambda shown: not shown.finds(unlike_the_log),
                _AUTOMATIC,
            ),
            r"p(x' \mid x) = \sum_c w_c(x)\, \mathcal{N}\big(x';\ \mu_c(x),\ \sigma_c^2(x)\big)",
        ),
        Step(
            f"/equilibrium?{_GUSTS}&law=gaussian&limit=7",
            (
                Claim(
                    "This mast was simulated with rare, strong gusts, so we know that it sways "
                    "beyond 7 cm for 0.47% of the time. The model says {Beyond the limit}.",
                    _on_the_gusts,
                ),
                Claim(
                    "A Gaussian with the right variance still has the wrong tails, and risks live "
                    "in the tails.",
                    _is_gaussian,
                    Claim("Several Gaussians of different widths can make a heavy tail."),
                ),
            ),
            Task(
                "under Model, find a Noise law that is right to a factor of 2.",
                _risk_is_close,
                _AUTOMATIC,
            ),
        ),
        Step(
            f"/data?{_GUSTS}&law=gaussian",
            (
                Claim(
                    "A real log comes with no true answer, so the model's misses are tested. Each "
                    "should fall in a tail as often as the model expects."
                ),
                Claim(
                    "Under “Can the model be trusted?”, the test of the tails fails.",
                    finds(tail_misjudged, panel="holdout"),
                    Claim(
                        "The test of the tails passes.",
                        lambda shown: shown.panel("holdout").findings,
                    ),
                ),
            ),
            Task(
                "further down, under “What was found”, let it choose the noise.",
                lambda shown: not shown.finds(tail_misjudged, panel="holdout"),
                _AUTOMATIC,
            ),
            subject="holdout",
        ),
    ),
)
