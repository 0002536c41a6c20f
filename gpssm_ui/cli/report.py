"""`gpssm report`: from a file to a report, with no server and no browser."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

# By heading: each option's name, its URL key, what it takes, and its help.
_OPTIONS = {
    "the question": (
        ("lower", "lower", "X", "a lower limit, or one for each state with commas between"),
        ("upper", "upper", "X", "an upper limit; a limit adds the risk of crossing it"),
        ("steps", "steps", "N", "how far the forecast and the risk look ahead (30)"),
        ("start", "x0", "X", "where they start (the log's last row)"),
        ("loop", "loop", "RULE", "sets a plant's inputs: a number, a formula or log (their mean)"),
        ("seed", "seed", "N", "for whatever is simulated"),
    ),
    "the model, chosen from the log unless given": (
        ("states", "states", "A,B", "the columns whose dynamics are learned"),
        ("inputs", "inputs", "U,V", "the columns that are set from outside, or none"),
        ("lags", "lags", "N", "past values of each column in the state"),
        (
            "scale",
            "scale",
            "NAME",
            "linear, log, sqrt, logit, angle, censored; or as log,linear",
        ),
        ("kernel", "kernel", "NAME", "linear for a straight map, or se, matern52 and others"),
        ("mean", "mean", "NAME", "the prior mean: linear or constant"),
        ("noise", "law", "NAME", "gaussian, uneven, mixture or correlated"),
        ("sensor-noise", "sensor_sd", "SD", "the sensor's sd; 0 takes each reading for the state"),
        ("season", "season", "NAME", "day, week, year, a period in rows, or none"),
    ),
    "the file, read as it looks unless given": (
        ("time", "time", "COLUMN", "the time column, or none"),
        ("run", "run", "COLUMN", "the column that keeps series apart, or none"),
        ("only", "only", "LABEL", "the one run to use"),
        ("thin", "thin", "N", "keep every nth row"),
        ("sheet", "sheet", "NAME", "a workbook's sheet"),
        ("header", "header", "LINE", "the line of the names, or 0 if there is none"),
        ("missing", "missing", "X", "numbers that mean no reading, or none"),
        ("decimal", "decimal", "MARK", "point or comma"),
        ("dates", "dates", "ORDER", "day_first or month_first"),
        ("encoding", "encoding", "NAME", "such as cp1251 or gb18030"),
        ("time-step", "time_step", "X", "the time from one row to the next"),
        ("time-unit", "time_unit", "UNIT", "its unit, such as minutes"),
        ("direction", "direction", "ORDER", "oldest_first or newest_first"),
    ),
}
_FLAGS = {key: f"--{name}" for group in _OPTIONS.values() for name, key, *_ in group}
_PIPE = Path("-")


def main(arguments: list[str]) -> None:
    options = _parser().parse_args(_with_values_attached(arguments))
    file, output = options.file, options.output
    if output is None and not options.json:
        output = Path("report.html" if file == _PIPE else f"{file.stem}-report.html")
    if output == _PIPE and options.json:
        sys.exit("-o - and --json would both print. Give -o the name of a file.")
    if output not in (None, _PIPE):
        _check_output(output, file)
    given = {key: text for key in _FLAGS if (text := getattr(options, key)) is not None}
    with _private_pages():
        _write(file, given, output, options.json)


@contextmanager
def _private_pages() -> Iterator[None]:
    """Declare the pages, which nothing serves. Their store is private, and goes at the end."""
    # A job that is stopped ends in order, so that no copy of the log stays behind.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    with TemporaryDirectory(prefix="gpssm-", ignore_cleanup_errors=True) as home:
        os.environ["GPSSM_HOME"] = home
        os.environ.pop("GPSSM_REDIS_URL", None)
        from gpssm_ui.factory import create_app

        create_app()
        yield


def _write(file: Path, given: dict[str, str], output: Path | None, as_json: bool) -> None:
    # Imported late, so that --help answers at once.
    from gpssm_core.progress import progress_bar
    from gpssm_ui.cli.files import one_line, upload
    from gpssm_ui.exports.log_report import log_snapshots
    from gpssm_ui.exports.report import numbers, report, warnings

    with one_line(file), progress_bar():
        dataset = upload(file).id
        snapshots = log_snapshots(dataset, given, _FLAGS)
        contents = [found for snapshot in snapshots for found in snapshot.contents]
    if output == _PIPE:
        sys.stdout.buffer.write(report(*snapshots))
        return
    if output is not None:
        with one_line(output):
            output.write_bytes(report(*snapshots))
    if as_json:
        print(numbers(snapshots))
        return
    told: list[str] = []
    for panel, content in contents:
        told += (new := [warning for warning in warnings(content) if warning not in told])
        print(panel.title, content.verdict, *new, sep="\n  ")
    print(f"Wrote {output}")


def _check_output(output: Path, file: Path) -> None:
    """Before the work, which may take minutes."""
    try:
        if output.is_dir() or not output.parent.is_dir():
            sys.exit(f"{output}: Give -o the name of a file, in a folder that exists.")
        if output.exists() and file.exists() and output.samefile(file):
            sys.exit(f"{output}: The report would overwrite the log. Give -o another name.")
        if output.is_file():
            with output.open("r+b") as earlier:
                if not b"<!doctype html>".startswith(earlier.read(15).lower()):
                    sys.exit(f"{output}: This file exists, and is no report. Give -o another name.")
        elif not output.exists():
            TemporaryFile(dir=output.parent).close()
    except OSError as error:
        sys.exit(f"{output}: Cannot write there. {error.strerror}.")


def _with_values_attached(arguments: list[str]) -> list[str]:
    """argparse would take a value such as -0.4*y or -1e3 for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in _FLAGS.values() and re.match(r"-(?!-|o$)", argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpssm report",
        usage="gpssm report FILE [-o OUT.html] [--json] [options]",
        description="Learn a model of a log, and write one HTML file: what was read and chosen, "
        "the hold-out check, the equilibrium, a forecast, and the risk of crossing your limits.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="a log: CSV, text or a workbook; - reads a pipe"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT.html",
        type=Path,
        help="by default, NAME-report.html; - prints it",
    )
    parser.add_argument(
        "--json", action="store_true", help="print the numbers; without -o, write no report"
    )
    for heading, options in _OPTIONS.items():
        group = parser.add_argument_group(heading)
        for name, key, takes, meaning in options:
            group.add_argument(f"--{name}", dest=key, metavar=takes, help=meaning)
    return parser
