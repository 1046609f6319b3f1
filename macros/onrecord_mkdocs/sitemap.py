"""What MkDocs knows of a site, in plain values, for the code that must not import it."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit


@dataclass
class SiteMap:
    name: str
    url: str  # empty, or ending in a slash
    author: str
    docs: Path
    # Each of these is keyed by a path under docs/.
    urls: dict[str, str] = field(default_factory=dict)  # from the site's root
    other_files: dict[str, Path] = field(default_factory=dict)  # the author's own, which are no pages
    front_matter: dict[str, dict[str, Any]] = field(default_factory=dict)

    def absolute(self, link: str, page: str) -> str:
        """A link as it is typed on a page, which leads from file to file."""
        parts = urlsplit(link)
        if parts.scheme or parts.netloc or not parts.path:
            return link
        target = self.urls.get(path_from(page, unquote(parts.path)))
        if target is None:
            return urljoin(self.url + self.urls[page], link)
        return urljoin(self.url, parts._replace(path=target).geturl())


def path_from(page: str, link: str) -> str:
    """Gives the path under docs/ to which a link on a page leads."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link))
