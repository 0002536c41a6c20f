"""What the web server does besides Dash: compression, Plotly's script and a health check."""

import mimetypes
import sys
from functools import cache

from flask import Flask, Response, request
from flask_compress import Compress

from gpssm_ui.errors import StoreError
from gpssm_ui.paths import PACKAGE
from gpssm_ui.server.jobs.job_registry import job_registry

# The version in the address lets browsers keep the script for good.
PLOTLY_SCRIPT = "plotly-cartesian-4.1.1.min.js"
_YEAR_SECONDS = 365 * 24 * 3600
# A 50 MB upload, in base64.
_LARGEST_REQUEST = 70 * 2**20
# Each connection is an open file, and so is each thread's view of the cache.
_OPEN_FILES = 4096
# Python asks the system for these, and a Windows registry may call a script plain text.
_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}


class _CompressedScripts(dict[str, bytes]):
    """Scripts are megabytes and never change, so each is compressed once."""

    def set(self, key: str, compressed: bytes) -> None:
        if key.endswith(".js") and len(self) < 256:
            self[key] = compressed


def _script_path(_: object) -> str:
    scripts = "/_dash-component-suites/" in request.path or request.endpoint == "plotly_script"
    return request.path if scripts else ""


@cache
def plotly_source() -> bytes:
    return (PACKAGE / "static" / PLOTLY_SCRIPT).read_bytes()


def _allow_open_files() -> None:
    """macOS starts a process with 256, which forty browsers use up."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def configure_server(server: Flask, prefix: str) -> None:
    _allow_open_files()
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    server.config.update(
        MAX_CONTENT_LENGTH=_LARGEST_REQUEST,
        COMPRESS_MIN_SIZE=4096,
        # Over plain HTTP browsers take gzip alone. Its default takes far longer, to save 3%.
        COMPRESS_LEVEL=4,
        COMPRESS_CACHE_BACKEND=_CompressedScripts,
        COMPRESS_CACHE_KEY=_script_path,
    )
    Compress(server)

    @server.get(prefix + PLOTLY_SCRIPT)
    def plotly_script() -> Response:
        response = Response(plotly_source(), mimetype="text/javascript")
        response.cache_control.max_age = _YEAR_SECONDS
        return response

    @server.get(prefix + "health")
    def health() -> tuple[dict[str, object], int]:
        try:
            return {"status": "ok", "jobs": job_registry().count_active()}, 200
        except StoreError as error:
            return {"status": "degraded", "problem": str(error)}, 503

    @server.errorhandler(StoreError)
    def store_is_down(error: StoreError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 503

    @server.after_request
    def let_browsers_keep_assets(response: Response) -> Response:
        # Dash puts each asset's time of change in its address, yet has it fetched on every load.
        is_asset = request.path.startswith(f"{prefix}assets/")
        if is_asset and "m" in request.args and response.status_code == 200:
            response.headers["Cache-Control"] = f"max-age={_YEAR_SECONDS}"
        return response

    @server.after_request
    def keep_links_private(response: Response) -> Response:
        # A link can hold an upload's id, which is all that guards the upload.
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response
