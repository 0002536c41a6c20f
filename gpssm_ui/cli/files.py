"""A file that is named on the command line, as an upload."""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from gpssm_core.checks import InputError
from gpssm_core.data.table import MAX_BYTES, check_size
from gpssm_ui.errors import StoreError
from gpssm_ui.model.datasets import add_dataset, dataset_file
from gpssm_ui.paths import cache_folder
from gpssm_ui.server.uploads import Receipt


@contextmanager
def one_line(path: Path) -> Iterator[None]:
    """Whatever goes wrong with this file ends the command, with the reason in one line."""
    try:
        yield
    except (InputError, StoreError, OSError) as error:
        reason = f"{error.strerror}." if isinstance(error, OSError) and error.strerror else error
        sys.exit(" ".join(f"{path}: {reason}".split()))


def upload(path: Path) -> Receipt:
    """A file that is opened again unchanged keeps its one copy, and so its links and results."""
    if str(path) == "-":
        path, content = Path("stdin"), sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # A pipe has no size to check beforehand.
    digest = hashlib.sha256(repr(path.name).encode() + content).hexdigest()
    record = cache_folder() / f"opened-{digest[:32]}.json"
    with suppress(OSError, ValueError, TypeError):  # It was never opened, or is deleted since.
        receipt = Receipt(**json.loads(record.read_bytes()))
        if dataset_file(receipt.id).content == content:
            return receipt
    receipt = add_dataset(content, path.name)
    record.write_text(json.dumps(asdict(receipt)), encoding="utf-8")
    return receipt
