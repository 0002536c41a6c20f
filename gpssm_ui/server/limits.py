"""The limit on a panel's time, for work whose cost is not known until it is under way."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from dataclasses import dataclass

from gpssm_core.progress import checkpoint, watching
from gpssm_core.wording import count
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.page import LAST_MINUTE, MOST_MINUTES
from gpssm_ui.framework.view import View

# A loop's pace is judged once it has run this long, and has reported this often.
TRIAL_SECONDS, _TRIAL_REPORTS = 2.0, 3

# Gives the refusal, if any, for a checkpoint's activity and fraction.
Judge = Callable[[str, float | None], Exception | None]


class _Refused(BaseException):
    """Not an Exception, so that no handler takes it for a failure and carries on."""


@contextmanager
def _judged(judge: Judge) -> Iterator[None]:
    outside = copy_context()

    def watcher(activity: str, fraction: float | None) -> None:
        outside.run(checkpoint, activity, fraction)
        if refusal := judge(activity, fraction):
            raise _Refused(judge, refusal)

    try:
        with watching(watcher):
            yield
    except _Refused as refused:
        whose, refusal = refused.args
        raise refusal if whose is judge else refused from None


def time_limit(seconds: float, refusal: Exception) -> AbstractContextManager[None]:
    """Raise `refusal` at the first checkpoint after this much of the thread's processor time."""
    end = time.thread_time() + seconds
    return _judged(lambda *_: refusal if time.thread_time() > end else None)


@dataclass
class _Loop:
    """Checkpoints of one activity whose fraction rises each time."""

    began: float
    first: float
    latest: float
    reports: int = 1


def at_pace(view: View) -> AbstractContextManager[None]:
    """Refuse as soon as a loop's first seconds show that it would outlast the limit."""
    loops: dict[str, _Loop] = {}
    started = time.thread_time()

    def judge(activity: str, fraction: float | None) -> Exception | None:
        now, loop = time.thread_time(), loops.get(activity)
        if now - started > 60 * LAST_MINUTE:
            return _refusal(f"This was stopped after {LAST_MINUTE} minutes.", view)
        if fraction is None:
            return None
        if loop is None or fraction <= loop.latest:
            loops[activity] = _Loop(now, fraction, fraction)
            return None
        loop.latest, loop.reports = fraction, loop.reports + 1
        if now - loop.began < TRIAL_SECONDS or loop.reports < _TRIAL_REPORTS:
            return None
        minutes = (now - loop.began) * (1 - fraction) / (fraction - loop.first) / 60
        if minutes <= MOST_MINUTES:
            return None
        fault = f"This could take {count(minutes + 0.5)} minutes, and the limit is {MOST_MINUTES}."
        return _refusal(fault, view)

    return _judged(judge)


def _refusal(fault: str, view: View) -> SettingError:
    """It names the costly settings that the link has raised, or else all of them."""
    costly = [param for param in view.params.values() if param.costly]
    raised = [p for p in costly if (view[p.key] or 0) > (p.default or 0)] or costly
    lower = f"Lower {' or '.join(p.label for p in raised)}, or use" if raised else "Use"
    return SettingError(f"{fault} {lower} fewer states or data.", *(p.key for p in raised))
