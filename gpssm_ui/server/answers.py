"""Computing a panel for a view, and turning each way that can end into an answer."""

import logging
from typing import Any

from gpssm_core.checks import InputError
from gpssm_ui.errors import SettingError, StoreError
from gpssm_ui.framework.content import Content
from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.rendering import render
from gpssm_ui.framework.view import View, by_control
from gpssm_ui.server.cache.stages import stage
from gpssm_ui.server.limits import at_pace

Answer = dict[str, Any]

UNEXPECTED = "The server could not finish this. Its log has the details."

log = logging.getLogger(__name__)


@stage
def panel_content(path: str, panel: str, view: View) -> Content | None:
    asked = PAGES[path].panel(panel)
    try:
        with at_pace(view):
            PAGES[path].check(view)
            return asked.compute(view) if asked.when(view) else None
    except InputError as error:
        raise by_control(error, view) from None


def answer_panel(path: str, panel: str, view: View) -> Answer:
    """The rendered panel, `{"empty": True}`, or an error that says whether to retry."""
    try:
        content = panel_content(path, panel, view)
        return {"empty": True} if content is None else render(content)
    except SettingError as error:
        resets = [{"key": key, "label": view.params[key].label} for key in error.keys]
        return {"error": str(error), "resets": resets}
    except InputError as error:
        return {"error": str(error)}
    except StoreError as error:
        return failure(str(error))
    except Exception:
        log.exception("Panel %s of %s failed", panel, path)
        return failure(UNEXPECTED)


def failure(message: str) -> Answer:
    """An error that is no fault of the settings, so that trying again may cure it."""
    return {"error": message, "retry": True}
