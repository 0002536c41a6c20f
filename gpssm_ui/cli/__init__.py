"""The `gpssm` command."""

import sys

from gpssm_ui.cli import report, serve


def main() -> None:
    arguments = sys.argv[1:]
    # Not every console has the signs that file names and results use.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="namereplace")
    if arguments[:1] == ["report"]:
        report.main(arguments[1:])
    else:
        serve.main(arguments)
