"""Content as the browser takes it: escaped HTML, and figures as compact JSON."""

from dataclasses import dataclass
from functools import lru_cache
from html import unescape
from typing import Any

import numpy as np
import orjson
from jinja2 import Environment, PackageLoader
from latex2mathml.converter import convert
from markupsafe import Markup

from gpssm_ui.framework.content import Content, Figure
from gpssm_ui.framework.page import Page

# Well within what single precision holds.
_SMALLEST_SINGLE, _LARGEST_SINGLE = 1e-20, 1e30


@dataclass(frozen=True)
class LegendEntry:
    name: str
    shape: str
    colour: str


@lru_cache(maxsize=256)
def mathml(latex: str) -> Markup:
    return Markup(convert(latex, display="block"))


templates = Environment(
    loader=PackageLoader("gpssm_ui"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters["mathml"] = mathml


def frames(page: Page, in_lesson: bool, subject: str) -> str:
    """Empty frames for the panels. As HTML, since every Dash component slows every slider step."""
    main, lesson, *others = page.panels
    template = templates.get_template("frames.html")
    return template.render(
        main=main, lesson=lesson, others=others, in_lesson=in_lesson, subject=subject
    )


def render(content: Content) -> dict[str, Any]:
    """What `assets/figures.js` draws. The figures stay a string until their colours are set."""
    parts: Any = templates.get_template("panel.html").module
    figures = [_compact(figure) for figure in content.figures]
    return {
        "above": str(parts.above(content, _legend(content.figures))),
        "figures": orjson.dumps(figures, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        "below": str(parts.below(content)),
        "chosen": dict(content.chosen),
    }


def _legend(figures: tuple[Figure, ...]) -> list[LegendEntry]:
    named = [trace for figure in figures for trace in figure["data"] if trace.get("showlegend")]
    return list({trace["name"]: _legend_entry(trace) for trace in named}.values())


def _legend_entry(trace: dict[str, Any]) -> LegendEntry:
    if "colorscale" in trace:
        shape, colour = "area", trace["colorscale"][-1][1]
    elif "fillcolor" in trace:
        shape, colour = "area", trace["fillcolor"]
    elif "lines" in trace.get("mode", ""):
        shape, colour = trace["line"].get("dash", "solid"), trace["line"]["color"]
    else:
        marker = trace["marker"]
        shape = "area" if trace["type"] == "bar" else f"marker {marker.get('symbol', '')}"
        colour = marker["color"]
    colour, _, opacity = colour.removesuffix(")").partition("/")
    css = f"color-mix(in srgb, {colour}) {float(opacity or 1):.0%}, transparent)"
    return LegendEntry(unescape(trace["name"]), shape, css)


def _compact(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_compact(item) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind not in "fiub" or value.ndim == 0:
        return value.tolist()
    if value.dtype.kind == "f" and _single_precision_is_enough(value):
        return np.ascontiguousarray(value, dtype=np.float32)
    return np.ascontiguousarray(value)


def _single_precision_is_enough(values: np.ndarray) -> bool:
    """It halves the payload, but would flatten a small signal on a huge offset."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return True
    lowest, highest = float(finite.min()), float(finite.max())
    size = max(abs(lowest), abs(highest))
    return _SMALLEST_SINGLE < size < min(_LARGEST_SINGLE, 100 * (highest - lowest))
