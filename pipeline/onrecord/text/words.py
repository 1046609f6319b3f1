"""Splits text into words. Counting, comparing and repairing quotations all go by these words."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

Span = tuple[int, int]

UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u1950-\u1aaf\u3005-\u3007\u3040-\u30ff\u3100-\u312f\u31f0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\ua000-\ua4cf\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"
# In a script without spaces, each character is a word. So is a word with letters starred out.
WORD = rf"[A-Za-z]+\*+[a-z]+|[{UNSPACED}]|{_LETTER}+(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTER}+)*"
_WORD = re.compile(WORD)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nor|neither|nothing|nobody|nowhere|without|cannot|hardly|scarcely|unable|unless)\b"
    r"|n['’]t\b|\b(?:nichts?|kein(?:e[mnrs]?)?|nie|niemals|niemand|ohne|niet|geen|nooit"
    r"|pas|jamais|rien|aucune?|sans|nunca|jamás|nada|nadie|ning[uú]n[oa]?|tampoco|não|nenhuma?|non|nessun[oa]?"
    r"|inte|ikke|не|нет|ни|никогда|без|нельзя)\b(?!-)"
    r"|不(?![同过過断斷仅僅])|[没沒]|[无無]法|[并並]非|ない|ません|なかっ|[않없못]",
    re.IGNORECASE,
)


class Edit(NamedTuple):
    """Puts some text in the place of a stretch."""

    start: int
    end: int
    text: str


def applied(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Makes edits to a text. Their offsets all count in the text as it was."""
    pieces, done = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def with_line_breaks(text: str) -> str:
    """Turns JSON's escaped line breaks into real ones. Offsets are unchanged."""
    return text.replace("\\n", " \n") if "\\" in text else text  # one character is far quicker to look for


@functools.lru_cache(maxsize=256)
def placed_words(text: str) -> tuple[list[str], list[Span]]:
    """The words of a text in lower case, and where each stands."""
    found = list(_WORD.finditer(with_line_breaks(text)))
    return [word[0].lower().replace("’", "'") for word in found], [word.span() for word in found]


def words_of(text: str) -> list[str]:
    return placed_words(text)[0]


def word_count(text: str) -> float:
    """Counts words as a reader would: "well-known" is one, and so are two characters of Chinese."""
    spaced, characters = _UNSPACED.subn(" ", text)
    return sum(1 for chunk in spaced.split() if _WORD.search(chunk)) + characters / 2


def negations(text: str) -> list[str]:
    """The negations in a text, in English and about a dozen other languages."""
    return [word.lower().replace("’", "'") for word in _NEGATION.findall(text)]


def is_word(char: str) -> bool:
    """Whether a character is part of a word, in a script that puts spaces between words."""
    if char.isascii():
        return char.isalnum()
    return (
        (char.isalnum() or unicodedata.category(char) in ("Mn", "Mc"))
        and not _UNSPACED.match(char)
        and char != "\ufe0f"
    )
