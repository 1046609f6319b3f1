"""Names of folders and files that every system can check out."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from onrecord.base.errors import UserError

_DEVICE = re.compile(r"(?:CON|PRN|AUX|NUL|COM[0-9¹²³]|LPT[0-9¹²³]) *(?:\..*)?", re.IGNORECASE | re.DOTALL)
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
LONGEST_NAME = 100  # Windows allows 260 characters for a whole path, and a journal file's adds about 60


def require_portable(path: Path) -> None:
    """Raises UserError if Windows or macOS could not hold a file or folder of this name, where it stands."""
    siblings = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    if why := _why_not(path.name, siblings):
        raise UserError(f"{why}, so the project could not be checked out there. Give it another name.", path)


def _why_not(name: str, siblings: Iterable[str]) -> str | None:
    if _DEVICE.fullmatch(name):
        return f'Windows keeps the name "{name}" for a device'
    if found := _FORBIDDEN.search(name):
        return f"Windows allows no {found[0]!r} in a name"
    if name.endswith((".", " ")):
        return "Windows allows no dot or space at the end of a name"
    if len(name) > LONGEST_NAME:
        return f"a name of over {LONGEST_NAME} characters makes paths too long for Windows"
    for other in siblings:
        if other != name and _caseless(other) == _caseless(name):
            return f'Windows and macOS cannot tell "{name}" from "{other}"'
    return None


def _caseless(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
