"""Tells quickly that a redaction rule cannot match a text, so that most texts need no close reading.

A rule's clues are runs of characters, one of which stands in every match. They are looked for in a form
that all a text's spellings share: lower case, each digit as 0, and no Markdown marks or backslashes.
"""

import functools
import re
import string
from collections.abc import Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from ahocorasick_rs import BytesAhoCorasick

from onrecord.design.spellings import without_escapes
from onrecord.text.fold import beyond_ascii, fold

_DROPPED = "*_`\\"
_KEPT = string.ascii_letters + string.digits + "@/:.-=+"
_PLAIN = bytes.maketrans(
    (string.ascii_uppercase + string.digits).encode(), (string.ascii_lowercase + "0" * 10).encode()
)
_ESCAPES = re.compile(rb"\\u(?:[dD][89abAB]..\\+u)?[0-9a-fA-F]{4}")  # a surrogate pair counts as one
_MAY_STAND_IN = re.compile(rf"[\d{re.escape(_KEPT + _DROPPED)}a-z]|\A\Z", re.IGNORECASE)
_ANY_TEXT = frozenset([""])


class Clues:
    def __init__(self, patterns: Iterable[str]) -> None:
        clues = [_required(_parser.parse(pattern)) for pattern in patterns]
        self._all = set(range(len(clues)))
        self._clueless = {number for number in self._all if "" in clues[number]}
        pairs = [(number, clue) for number in self._all - self._clueless for clue in clues[number]]
        self._owners = [number for number, _ in pairs]
        self._finder = BytesAhoCorasick([_plain(clue.encode()) for _, clue in pairs] or [b"\xff"])

    def possible(self, text: str) -> set[int]:
        """Numbers the patterns that may match some spelling of a text, or of a string in it if it is JSON."""
        if self._clueless == self._all:
            return self._all
        data = text.encode("utf-8", "surrogatepass")
        if _hides_letters(data):
            return self._all
        hits = self._finder.find_matches_as_indexes(_plain(data), overlapping=True)
        return self._clueless | {self._owners[clue] for clue, _, _ in hits}


def _hides_letters(data: bytes) -> bool:
    """Whether an escape, an invisible character or a look-alike may stand within a clue."""
    escaped = b"".join(set(_ESCAPES.findall(data)))
    return any(
        map(_may_stand_in, set(beyond_ascii(data) + without_escapes(escaped.decode(errors="replace"))))
    )


@functools.cache
def _may_stand_in(char: str) -> bool:
    return not char.isspace() and bool(_MAY_STAND_IN.match(fold(char)))


def _plain(data: bytes) -> bytes:
    return data.translate(_PLAIN, _DROPPED.encode())


def _required(items: Any) -> frozenset[str]:
    """The best clues to a parsed pattern: those whose shortest is longest."""
    found, run = [_ANY_TEXT], ""
    for operation, argument in items:
        name = str(operation)
        if (char := _one_character(name, argument)) is not None:
            run += char
            continue
        if name.endswith("_REPEAT"):
            least, most, repeated = argument
            char = _one_character(str(repeated[0][0]), repeated[0][1]) if len(repeated) == 1 else None
            if char is not None:
                run += char * least
                if least == most or not char:
                    continue
            elif least:
                found.append(_required(repeated))
        elif name == "SUBPATTERN":
            found.append(_required(argument[-1]))
        elif name == "BRANCH":
            found.append(frozenset().union(*map(_required, argument[1])))
        found.append(frozenset([run]))
        run = ""
    return max([*found, frozenset([run])], key=lambda clues: min(map(_rarity, clues)))


def _rarity(clue: str) -> int:
    """Any text has full stops and dashes, but few have an at sign."""
    return len(clue.strip(".-:")) + 3 * clue.count("@")


def _one_character(name: str, argument: Any) -> str | None:
    """What an item of a pattern adds to a run of characters, or None if it ends the run."""
    if name == "LITERAL":
        return "" if chr(argument) in _DROPPED else chr(argument) if chr(argument) in _KEPT else None
    is_digit = name == "IN" and [str(item[1]) for item in argument] in (["CATEGORY_DIGIT"], ["(48, 57)"])
    return "0" if is_digit else None
