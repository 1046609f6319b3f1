"""Helps the theme's search to find a write-up by its title."""

import re
from collections.abc import MutableMapping
from typing import Any

from markupsafe import Markup

from onrecord.verify.writeup import WriteUp

_HEADING = re.compile(r"<h1\b.*?</h1>", re.DOTALL)


def tag_with_title(meta: MutableMapping[str, Any], writeup: WriteUp, html: str) -> None:
    """Material indexes a page's heading and its tags, but not the shorter title that the navigation shows."""
    heading = _HEADING.search(html)
    if writeup.citations and heading and writeup.title not in Markup(heading[0]).striptags():
        meta.setdefault("tags", [writeup.title])
