"""The URL keys that choose a data set and say how its file is read."""

from collections.abc import Callable
from typing import Any

from gpssm_core.data.examples import EXAMPLES
from gpssm_core.data.ordering import DIRECTIONS
from gpssm_core.data.table import MAX_ROWS
from gpssm_core.data.timeline import UNITS
from gpssm_ui.framework.params import Choice, Number, Param, Settings, Text
from gpssm_ui.model.data_columns import (
    AUTO,
    free_columns,
    missing_values,
    table_of,
)
from gpssm_ui.model.datasets import dataset_name

COLUMNS = "Columns and lags"
FILE = "How the file is read"

_ENCODINGS = {
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp949": "Korean",
}
_FIRST_EXAMPLE = next(iter(EXAMPLES))

Adapt = Callable[[Settings], dict[str, Any]]


def _data_sets(settings: Settings) -> dict[str, Any]:
    """The examples and the one upload that the link names. Nothing lists the others."""
    options = {name: example.label for name, example in EXAMPLES.items()}
    given = settings["given"].get("data", "").strip() or _FIRST_EXAMPLE
    return {"options": options if given in options else {given: dataset_name(given)} | options}


def _is_upload(settings: Settings) -> bool:
    return settings["data"] not in EXAMPLES


def _sheets(settings: Settings) -> dict[str, Any]:
    sheets = table_of(settings).sheets
    return {"options": {AUTO: "The fullest"} | {name.strip(): name for name in sheets}}


def _unfolded_if_in_doubt(key: str) -> Adapt:
    def adapt(settings: Settings) -> dict[str, Any]:
        asked = any(column.doubt == key for column in table_of(settings).columns)
        return {"group": ""} if asked else {}

    return adapt


READING_PARAMS: tuple[Param, ...] = (
    Choice(
        key="data",
        label="Data set",
        help="Whoever has its link can read an upload.",
        default=_FIRST_EXAMPLE,
        adapt=_data_sets,
    ),
    Choice(
        key="sheet",
        label="Sheet",
        help="Which sheet of the workbook.",
        default=AUTO,
        group=COLUMNS,
        when=lambda settings: len(table_of(settings).sheets) > 1,
        adapt=_sheets,
    ),
    Choice(
        key="encoding",
        label="Text encoding",
        help="Change it if the names look garbled.",
        options={AUTO: "Unicode or Western", **_ENCODINGS},
        default=AUTO,
        group=FILE,
        when=lambda settings: _is_upload(settings) and not table_of(settings).sheets,
    ),
    Number(
        key="header",
        label="Header line",
        help="The line of the names, or 0 if there is none.",
        lowest=0,
        highest=MAX_ROWS,
        whole=True,
        group=FILE,
        half=True,
        follows=("sheet",),
        when=_is_upload,
        adapt=lambda settings: {"group": "", "half": False} if table_of(settings).problem else {},
    ),
    Text(
        key="missing",
        label="Missing value",
        help="Numbers that mean no reading, or none.",
        check=missing_values,
        group=FILE,
        half=True,
        when=_is_upload,
    ),
    Choice(
        key="decimal",
        label="Decimal mark",
        help="Needed where 1.234 could be a thousand or about one.",
        options={AUTO: "From the file", "point": "Point: 1,234.5", "comma": "Comma: 1.234,5"},
        default=AUTO,
        group=FILE,
        when=_is_upload,
        adapt=_unfolded_if_in_doubt("decimal"),
    ),
    Choice(
        key="dates",
        label="Order of dates",
        help="Needed where 01/02 could be January or February.",
        options={AUTO: "From the file", "day_first": "Day first", "month_first": "Month first"},
        default=AUTO,
        group=FILE,
        when=lambda settings: bool(free_columns(settings, "date")),
        adapt=_unfolded_if_in_doubt("dates"),
    ),
)
# These leave the table as it is, and overrule what is made of its time.
TIME_PARAMS: tuple[Param, ...] = (
    Number(
        key="time_step",
        label="Time step",
        help="From one row to the next.",
        lowest=1e-100,
        group=FILE,
        half=True,
        when=_is_upload,
    ),
    Choice(
        key="time_unit",
        label="Time unit",
        help="Of the step.",
        options={AUTO: "From the file"} | {unit: unit.capitalize() for unit in UNITS},
        default=AUTO,
        group=FILE,
        half=True,
        when=_is_upload,
    ),
    Choice(
        key="direction",
        label="Direction of time",
        help="Which end of the file is the earlier.",
        options={AUTO: "From the file", **DIRECTIONS},
        default=AUTO,
        group=FILE,
        when=_is_upload,
    ),
)
