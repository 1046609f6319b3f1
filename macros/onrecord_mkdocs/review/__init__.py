"""The page of `onrecord review --serve`. It shows the site's own transcript, with the site's styles."""

from pathlib import Path

from onrecord_mkdocs.pages.markup import ASSETS

_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
}


def review_file(name: str) -> tuple[str, bytes] | None:
    """The type and the content of the page, whose name is empty, or of a file that it loads."""
    for path in (*Path(__file__).parent.iterdir(), *ASSETS.iterdir()):
        if f"assets/onrecord/{path.name}" == (name or "assets/onrecord/review.html"):
            return _TYPES.get(path.suffix, "application/octet-stream"), path.read_bytes()
    return None
