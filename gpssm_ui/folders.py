"""Where the pages and assets are: inside the package when installed, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
_ROOT = PACKAGE if (PACKAGE / "pages").is_dir() else PACKAGE.parent
PAGES_FOLDER = _ROOT / "pages"
ASSETS_FOLDER = _ROOT / "assets"
