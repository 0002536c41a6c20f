"""The HTML of a first visit, which can draw its main figure while Dash is still starting."""

import re
from typing import Any

from dash import Dash
from flask import request
from jinja2.utils import htmlsafe_json_dumps

from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.rendering import frames

# Dash sends its table's script to every app, whether or not that has a table.
_UNUSED_SCRIPT = re.compile(r'<script src="[^"]*/dash_table/[^"]*"></script>')
_DASH_SCRIPT = re.compile(r'<script src="[^"]*/_dash-component-suites/[^"]*"')


class Explorer(Dash):
    def interpolate_index(self, **parts: Any) -> str:  # type: ignore[override]
        scripts = _UNUSED_SCRIPT.sub("", parts["scripts"])
        # Ours then run first, and Dash's after them in their own order.
        parts["scripts"] = _DASH_SCRIPT.sub(r"\g<0> defer", scripts)
        parts["renderer"] = parts["renderer"].replace("application/javascript", "module")
        if page := PAGES.get("/" + request.path.removeprefix(self.config.routes_pathname_prefix)):
            query = request.args.to_dict(flat=False)
            markup = frames(page, bool(request.args.get("lesson")), page.subject(query))
            opening = htmlsafe_json_dumps([page.path, page.panels[0].key, markup])
            parts["scripts"] += f"\n<script>gpssm.drawAhead(...{opening})</script>"
        return super().interpolate_index(**parts)
