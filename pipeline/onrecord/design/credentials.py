"""Finds credentials in text, by the rules of the Kingfisher scanner.

The scan needs no network. Kingfisher can also try a key at its vendor, and that part is never used.
"""

from __future__ import annotations

import functools
import importlib.metadata
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_OWN_RULES = Path(__file__).with_name("credential_rules.yml")
_SHORTEST = 12  # characters that it takes to hold a credential with enough round it to be told


@functools.cache
def _scanner() -> Scanner:
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules([_OWN_RULES]), base64=False)


def scanner_version() -> str:
    """Changes when the rules may have, so that no cache outlives them."""
    return importlib.metadata.version("kingfisher-secret-scanner") + _OWN_RULES.read_text("utf-8")


def credentials_in(text: str) -> set[str]:
    """The keys, tokens and passwords in a text. JSON's escapes may be left in round them."""
    if len(text) < _SHORTEST:
        return set()
    plain = text
    if "\\" in text:
        plain = text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r").replace("\\", "")
    # The scanner would take text with null characters for UTF-16.
    data = plain.replace("\0", " ").encode(errors="replace")
    return {finding.secret for finding in _scanner().scan(data)}
