"""`gpssm` and `gpssm FILE`: the dashboard's server."""

import argparse
import errno
import logging
import os
import select
import socket
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlencode

import waitress

from gpssm_ui import __version__
from gpssm_ui.server.network import network_addresses

# Browsers hold six connections each, and a class is a hundred browsers.
CONNECTIONS = {"connection_limit": 1000, "asyncore_use_poll": True}
# Windows has only select(), which fails above 512 sockets. Idle ones make way for the rest.
FEW_CONNECTIONS = {"connection_limit": 500, "channel_timeout": 3, "cleanup_interval": 1}
# Few of them compute at a time. The rest are there so that a cached view finds one free.
THREADS = 64


def main(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    listener = _listen(options.host, options.port)

    # Imported late, so that --help and a refused port answer at once.
    from gpssm_ui.factory import create_app

    page, receipt = _page_of(options.file) if options.file else ("", "")
    app = create_app()
    bound, port = ip_address(listener.getsockname()[0]), listener.getsockname()[1]
    root = app.config.routes_pathname_prefix
    app.server.config["HOSTS"].add(options.host.lower() if bound.is_loopback else "*")
    own = "127.0.0.1" if bound.is_unspecified else options.host
    address = f"http://{_bracketed(own)}:{port}{root}{page}{receipt}"
    print(f"GP-SSM Explorer is at {address} (Ctrl-C stops it)", flush=True)
    if bound.is_unspecified:
        hosts = [f"{host}:{port}" for host in network_addresses()]
        app.server.config["SHARED_HOST"] = hosts[0] if hosts else None
        links = " or ".join(f"http://{host}{root}{page}" for host in hosts)
        print(
            f"Students can use {links}" if hosts else "This machine is on no network.", flush=True
        )
    if not options.no_browser:
        _open_browser(address)
    # It warns of every request that has to wait, which in a class is most of them.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    limits = CONNECTIONS if hasattr(select, "poll") else FEW_CONNECTIONS
    waitress.create_server(app.server, sockets=[listener], threads=THREADS, **limits).run()


def _page_of(file: Path) -> tuple[str, str]:
    """Its link, and the part after # with which the owner's browser can delete the copy."""
    from gpssm_ui.cli.files import one_line, upload

    with one_line(file):
        receipt = upload(file)
    return f"data?data={receipt.id}", "#" + urlencode(
        {"token": receipt.token, "name": receipt.name}
    )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    both = host == "::" and socket.has_dualstack_ipv6()
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except OverflowError:
        reason, culprit = "ports run from 0 to 65535", "--port"
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        culprit = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
    sys.exit(f"Cannot listen on {_bracketed(host)}:{port}: {reason}. Try another {culprit}.")


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _open_browser(address: str) -> None:
    """From a process that is not waited for. Without TERM, it passes over text browsers."""
    subprocess.Popen(
        [sys.executable, "-m", "webbrowser", address],
        env={name: value for name, value in os.environ.items() if name != "TERM"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpssm",
        description="Serve GP-SSM Explorer.",
        epilog="`gpssm report FILE` writes a report with no server. It has its own --help.",
    )
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path, help="a log to open")
    parser.add_argument(
        "--host",
        type=lambda text: text.strip("[]"),
        default="127.0.0.1",
        help="0.0.0.0 lets your network in",
    )
    parser.add_argument("--port", type=int, default=8050, help="0 takes any free port")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--version", action="version", version=f"gpssm {__version__}")
    return parser
