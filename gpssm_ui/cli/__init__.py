"""The `gpssm` command."""

import os
import signal
import sys

from gpssm_ui.cli import report, serve


def main() -> None:
    arguments = sys.argv[1:]
    # Not every console has the signs that file names and results use.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="namereplace")
    try:
        if arguments[:1] == ["report"]:
            report.main(arguments[1:])
        else:
            serve.main(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would try to flush again as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
