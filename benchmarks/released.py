"""The released commit, checked out from this repository's history, to race today's code against."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tests.servers import ROOT, Server

COMMIT = "938dc24"
PEER = f"commit {COMMIT}"


@contextmanager
def trees() -> Iterator[tuple[Path, Path]]:
    """Ours and the released one. Python run from either imports that tree's packages."""
    with TemporaryDirectory() as folder:
        archive, tree = Path(folder, "released.zip"), Path(folder, "released")
        if subprocess.run(["git", "archive", "--output", archive, COMMIT], cwd=ROOT).returncode:
            raise SystemExit(f"This race needs a clone whose history has {PEER}.")
        with ZipFile(archive) as files:
            files.extractall(tree)
        yield ROOT, tree


@contextmanager
def dashboard(tree: Path) -> Iterator[Server]:
    """With an empty cache."""
    with TemporaryDirectory() as home, Server(home, cwd=tree, PYTHONPATH=str(tree)) as server:
        yield server
