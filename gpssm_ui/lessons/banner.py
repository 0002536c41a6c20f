"""The panel that carries a lesson above a page's own figure."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from gpssm_ui.framework.content import Action, Content, Note
from gpssm_ui.framework.page import Page, Panel
from gpssm_ui.framework.params import Choice, Number
from gpssm_ui.framework.view import View, read_view
from gpssm_ui.lessons.catalogue import LESSONS
from gpssm_ui.lessons.lesson import Lesson
from gpssm_ui.lessons.shown import Shown

LESSON_PARAMS = (
    Choice(
        key="lesson",
        label="Lesson",
        help="The lesson that is shown above the figure.",
        options={key: lesson.title for key, lesson in LESSONS.items()},
        default="",
        hidden=True,
        follows=("system", "data", "preset"),
    ),
    Number(
        key="step",
        label="Lesson step",
        help="Which step of it.",
        default=1,
        lowest=1,
        highest=max(len(lesson.steps) for lesson in LESSONS.values()),
        whole=True,
        hidden=True,
        follows=("system", "data", "preset", "lesson"),
        when=lambda settings: bool(settings["lesson"]),
        adapt=lambda settings: {"highest": len(LESSONS[settings["lesson"]].steps)},
    ),
)
_LESSON_KEYS = tuple(param.key for param in LESSON_PARAMS)


def with_lessons(page: Page) -> Page:
    """The lesson comes right after the main panel, whose facts it quotes.

    Its keys are read first, so that no refused key hides them.
    """
    banner = Panel(
        "lesson",
        "Lesson",
        partial(_banner, page),
        when=lambda view: bool(view.get("lesson")),
        exported=False,
        needs=_LESSON_KEYS,
    )
    main, *others = page.panels
    params, panels = (*LESSON_PARAMS, *page.params), (main, banner, *others)
    return replace(page, params=params, panels=panels, subject=_subject)


def _subject(query: Mapping[str, list[str]]) -> str:
    view, _ = read_view(LESSON_PARAMS, query)
    return LESSONS[view["lesson"]].steps[view["step"] - 1].subject if view["lesson"] else ""


def _banner(page: Page, view: View) -> Content:
    lesson, number = LESSONS[view["lesson"]], view["step"]
    step, shown = lesson.steps[number - 1], Shown(page, view)
    has_results = step.path == page.path and tuple(view) != _LESSON_KEYS
    said = [claim.words(shown) for claim in step.claims if has_results]
    done = has_results and shown.passes(step.task.done)
    actions = _actions(lesson, number)
    if not (has_results and all(claim.own_words(shown) for claim in step.claims)):
        actions = (_go(lesson, number, "Restore the step"), *actions)
    return Content(
        " ".join(filter(None, said)) or "This view no longer shows what the step is about.",
        notes=(_task(lesson, number, done),),
        equation=step.equation,
        caption=f"{lesson.title} · {number} of {len(lesson.steps)}",
        actions=actions,
    )


def _task(lesson: Lesson, number: int, done: bool) -> Note:
    task = lesson.steps[number - 1].task
    if done:
        return Note(f"✓ Done: {task.text}", "good")
    show = (_go(lesson, number, "Show me", **task.answer),) if task.answer else ()
    return Note(f"Try it: {task.text}", actions=show)


def _go(lesson: Lesson, number: int, label: str, **changes: str | None) -> Action:
    settings = {**lesson.settings(number), **changes}
    return Action(label, settings, lesson.steps[number - 1].path, afresh=True)


def _actions(lesson: Lesson, number: int) -> tuple[Action, ...]:
    home = partial(Action, path="/", afresh=True)
    back = _go(lesson, number - 1, "Back") if number > 1 else home("All lessons")
    later = list(LESSONS.values())[list(LESSONS).index(lesson.key) + 1 :]
    if number < len(lesson.steps):
        onward = _go(lesson, number + 1, "Next")
    else:
        onward = _go(later[0], 1, "Next lesson") if later else home("Finish")
    return Action("Leave", {"lesson": None}), back, onward
