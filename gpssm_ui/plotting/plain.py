"""What a page does for its figures in the browser: their colours, their legend and their row."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from plotly import graph_objects

from gpssm_ui.framework.content import Figure
from gpssm_ui.framework.figures import Trace
from gpssm_ui.paths import ASSETS_FOLDER

_COLOUR = re.compile(r"var\((--[a-z]+)(?:/([\d.]+))?\)")
_AXIS = re.compile(r"([xy])axis(\d*)")
# Of the whole width, between two figures: room for the second one's axis.
_GAP = 0.11
_HEIGHT, _STRIP_HEIGHT = 460, 130


def plain_figure(figures: Sequence[Figure], dark: bool) -> graph_objects.Figure:
    whole = figures[0] if len(figures) == 1 else _side_by_side(figures)
    layout = {key: value for key, value in whole["layout"].items() if key != "meta"}
    strips = sum(key.startswith("yaxis") for key in figures[0]["layout"])
    layout |= {
        "template": "none",
        "height": max(_HEIGHT, strips * _STRIP_HEIGHT),
        # Its own background keeps it readable in a notebook of either theme.
        "paper_bgcolor": "var(--surface)",
        "font": {"color": "var(--muted)", "family": "system-ui, sans-serif"},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "tracegroupgap": 0},
        "margin": layout["margin"] | {"t": 56, "r": 24},
    }
    drawn = whole | {"data": _named_once(whole["data"]), "layout": layout}
    return graph_objects.Figure(_coloured(drawn, _palette(dark)))


def _side_by_side(figures: Sequence[Figure]) -> Figure:
    """Each figure gets axes of its own numbers, within its share of the width."""
    shares = [figure["layout"].get("meta", {}).get("share", 1) for figure in figures]
    room = (1 - _GAP * (len(figures) - 1)) / sum(shares)
    traces: list[Trace] = []
    layout, left, used = dict(figures[0]["layout"]), 0.0, 0
    for figure, share in zip(figures, shares, strict=True):
        axes = {key: found for key in figure["layout"] if (found := _AXIS.fullmatch(key))}
        for key, found in axes.items():
            own, name = figure["layout"][key], _moved(found[1] + found[2], used)
            other = own.get("anchor", "y" if found[1] == "x" else "x")
            own = own | {"anchor": _moved(other, used)}
            if found[1] == "x":
                own["domain"] = [min(left + room * share * x, 1) for x in own.get("domain", (0, 1))]
            layout[f"{name[0]}axis{name[1:]}"] = own
        traces += [
            trace | {f"{a}axis": _moved(trace.get(f"{a}axis", a), used) for a in "xy"}
            for trace in figure["data"]
        ]
        left, used = left + room * share + _GAP, used + len(axes)
    return {"data": traces, "layout": layout}


def _moved(axis: str, by: int) -> str:
    """Such as "y" to "y3". Plotly's first axis has no number."""
    return f"{axis[0]}{int(axis[1:] or 1) + by}" if by else axis


def _named_once(traces: list[Trace]) -> list[Trace]:
    """Traces of one name share a legend entry, which hides and shows them all."""
    listed: set[str] = set()
    kept = []
    for trace in traces:
        name = trace.get("name", "")
        first = bool(trace.get("showlegend")) and name not in listed
        listed |= {name} if first else set()
        kept.append(trace | {"showlegend": first, "legendgroup": name, "meta": None})
    return kept


@cache
def _palette(dark: bool) -> dict[str, str]:
    """The style sheet gives each colour for light, and then for dark."""
    css = (ASSETS_FOLDER / "theme.css").read_text(encoding="utf-8")
    found = re.findall(r"(--[a-z]+): #([0-9a-f]{6});", css)
    return dict(found if dark else reversed(found))


def _coloured(value: Any, palette: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _coloured(item, palette) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_coloured(item, palette) for item in value]
    if isinstance(value, str) and (colour := _COLOUR.fullmatch(value)):
        red, green, blue = bytes.fromhex(palette[colour[1]])
        return f"rgba({red},{green},{blue},{colour[2] or 1})"
    # In a notebook, Plotly would typeset a name between two dollar signs.
    return value.replace("$", "&#36;") if isinstance(value, str) else value
