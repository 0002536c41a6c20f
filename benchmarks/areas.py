"""The benchmark's areas, each a module with a `measure`."""

import importlib

from benchmarks.harness import Growth, Race, Reading
from benchmarks.tables import describe

AREAS = (
    "fitting",
    "equilibrium",
    "tubes",
    "stability",
    "source",
    "data",
    "sliders",
    "browser",
    "crowd",
)


def run_area(area: str, seed: int) -> list[Race | Growth | Reading]:
    rows = []
    for row in importlib.import_module(f"benchmarks.{area}").measure(seed):
        print(describe(row), flush=True)
        rows.append(row)
    return rows
