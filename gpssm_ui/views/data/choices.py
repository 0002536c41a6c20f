"""What `learn` found in a log, and why, each with a way to overrule it."""

from collections.abc import Iterator

from gpssm_core.findings import find
from gpssm_core.findings.learning import fixed_by_user, no_second_account
from gpssm_core.learning.choices import Choice
from gpssm_ui.framework import params
from gpssm_ui.framework.content import Action, Content, Note
from gpssm_ui.framework.view import View
from gpssm_ui.model.training_data import fitted_values, learned_model, seasonal_model

# A choice's URL key, and its simplest value with the words for that.
_KEYS = {
    "season": ("season", "none", "no season"),
    "scale": ("scale", "linear", "linear scale"),
    "lags": ("lags", 1, "1 lag"),
    "kernel": ("kernel", "linear", "a straight map"),
    "noise": ("law", "gaussian", "Gaussian noise"),
    "sensor_noise": ("sensor_sd", 0, "the readings as they are"),
    "recent": ("recent", "no", "all rows alike"),
}
_MOST_OFFERS = 2


def choices_panel(view: View) -> Content:
    model = learned_model(view)
    choices = [choice for name, choice in model.choices.items() if name != "mean"]
    lines = [Note(str(choice), actions=tuple(_overrulings(view, choice))) for choice in choices]
    reasons = [choice.reason for choice in choices]
    others = [finding for finding in model.findings if finding not in reasons]
    return Content(
        f"{model.summary[0].upper()}{model.summary[1:]}.",
        notes=(*lines, *map(Note.of, others)),
        findings=(*reasons, *others),
        chosen=fitted_values(model),
    )


def _overrulings(view: View, choice: Choice) -> Iterator[Action]:
    key, simplest, words = _KEYS.get(choice.name, ("", None, ""))
    if key not in view:
        return
    param = view.params[key]
    if find([choice.reason], fixed_by_user):
        if view[key] != param.default:
            yield Action("Choose for me", {key: None})
        return
    if choice.name == "recent" and not choice.value:
        if not find([choice.reason], no_second_account):
            yield Action("Heed recent rows", {key: "yes"})
        return
    others = {rival.value: rival.label for rival in choice.runners_up}
    others = dict(list(others.items())[: _MOST_OFFERS - 1]) | {simplest: words} | others
    if choice.name == "kernel" and list(others) == [choice.value]:
        others["se_ard"] = "a curved map"
    if choice.value == "gaussian":
        others = {"mixture": "noise of any shape", "uneven": "noise of uneven size"}
    if choice.name == "lags":
        others.setdefault(choice.value + 1, f"{choice.value + 1} lags")
    kept = _counted_season(view) if choice.name != "season" else {}
    spelled = [
        Action(f"Use {label}", kept | {key: str(value)})
        for value, label in others.items()
        if value != choice.value
        and (not isinstance(param, params.Choice) or value in param.options)
    ]
    yield from spelled[:_MOST_OFFERS]


def _counted_season(view: View) -> dict[str, str]:
    """A season that was found with no dates is not looked for once the map is set."""
    model = seasonal_model(view)
    if model is None or model.unseasoned is None:
        return {}
    return {"season": ",".join(f"{rows:.10g}" for rows in model.season.periods)}
