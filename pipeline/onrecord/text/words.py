"""Splits text into words. Counting, comparing and repairing quotations all go by these words."""

import functools
import re

from onrecord.text.fold import UNSPACED

Span = tuple[int, int]

_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"
# In a script without spaces, each character is a word. So is a word with letters starred out.
WORD = rf"[A-Za-z]+\*+[a-z]+|[{UNSPACED}]|{_LETTER}+(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTER}+)*"
_WORD = re.compile(WORD)
_UNSPACED = re.compile(f"[{UNSPACED}]")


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
