"""Benchmark rows as the tables of docs/performance.md."""

import os
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import Growth, Race, Reading

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
_START, _END = "<!-- Written by `make bench`. -->", "<!-- End of what `make bench` writes. -->"
_SECTIONS = {
    Race: (
        "Against peers",
        ["Work", "Against", "Ours", "Theirs", "Ratio", "Floor / goal", "Meets", "Answers"],
    ),
    Reading: ("Other readings", ["Work", "Measured", "Target"]),
    Growth: ("At ten times the size", ["Work", "Usual", "Tenfold", "Time", "Memory"]),
}


def _seconds(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _cost(seconds: float, peak: int) -> str:
    return f"{_seconds(seconds)}, {peak / 2**20:,.1f} MB"


def _race(row: Race) -> list[str]:
    ratio = row.ours / row.theirs if row.within else row.theirs / row.ours
    reached = [ratio <= bar if row.within else ratio >= bar for bar in (row.floor, row.goal)]
    meets = "goal" if reached[1] else "floor" if reached[0] else "**neither**"
    shown = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}"
    return [
        row.work,
        row.peer,
        _seconds(row.ours),
        _seconds(row.theirs),
        f"**{shown}×** {'its time' if row.within else 'faster'}",
        f"{row.floor:g}× / {row.goal:g}×",
        meets,
        row.agreement if row.agrees else f"**Disagree**: {row.agreement}",
    ]


def _cells(row: Race | Growth | Reading) -> list[str]:
    if isinstance(row, Race):
        return _race(row)
    if isinstance(row, Reading):
        return [row.work, row.value, row.target]
    growth = [
        f"{big / max(usual, 1e-9):.1f}×" for usual, big in zip(row.usual, row.tenfold, strict=True)
    ]
    return [row.work, _cost(*row.usual), _cost(*row.tenfold), *growth]


def describe(row: Race | Growth | Reading) -> str:
    return f"| {' | '.join(_cells(row))} |"


def _machine() -> str:
    libraries = ("numpy", "scipy", "scikit-learn", "GPy", "quantecon", "dash")
    return (
        f"{os.cpu_count()} {platform.machine()} cores, {platform.system()}, Python "
        f"{platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in libraries)
    )


def write_performance_page(rows: Sequence[Race | Growth | Reading], seed: int) -> None:
    lines = [_START, "", f"Seed {seed}, on {_machine()}."]
    for kind, (title, header) in _SECTIONS.items():
        lines += ["", f"## {title}", "", f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
        lines += [describe(row) for row in rows if isinstance(row, kind)]
    text = PAGE.read_text(encoding="utf-8")
    before, after = text.partition(_START)[0], text.partition(_END)[2]
    PAGE.write_text(before + "\n".join([*lines, "", _END]) + after, encoding="utf-8")
