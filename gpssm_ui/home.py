"""Where the server keeps its files. `GPSSM_HOME` moves both folders."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def cache_folder() -> Path:
    return _private_folder(user_cache_path("gpssm", appauthor=False), "cache")


def data_folder() -> Path:
    return _private_folder(user_data_path("gpssm", appauthor=False), "data")


def _private_folder(default_home: Path, name: str) -> Path:
    # The cache is unpickled and uploads are private, so nobody else may read or write here.
    folder = Path(os.environ.get("GPSSM_HOME") or default_home) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder
