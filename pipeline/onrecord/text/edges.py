"""A match may not begin or end inside a word or a number."""

import re
import unicodedata

from onrecord.text.fold import Folded, is_word

_REACH = 4
# Each pattern is tried on what stands round a cut, written `left|right`, with letters as `a` and digits as
# `0`.
_INSIDE = re.compile(
    r"""
      [a0_]\|[a0_]
    | [a0]\|['-][a0] | [a0]['-]\|[a0]          # can't, non-bluff
    | 0\|[.,/:^–⁄][0] | 0[.,/:^–⁄]\|0          # 18.5, 5/14, 1,000
    | 0\|[/^]-0 | 0[/^]\|-0
    | [-+±]\|[$€£¥]?\.?0 | [-+±][$€£¥]\|0      # -3.5, -$4
    | (?<![a.])\.\|0                           # .5
    | 0\|[%‰]
    """,
    re.VERBOSE,
)
_JOINERS = "\u200c\u200d"
_CLAUSE_ENDS = (". ", ", ", "; ", ": ", "! ", "? ")


def _shape(chars: str) -> str:
    return "".join("0" if c.isdigit() else "a" if is_word(c) else "¦" if c == "|" else c for c in chars)


def is_edge(text: Folded, index: int) -> bool:
    if index in (0, len(text.text)) or " " in text.text[index - 1 : index + 1]:
        return True
    if text.text[index : index + 2] in _CLAUSE_ENDS and text.text[index - 1] not in _JOINERS:
        return True  # whatever the marks are, which take long to find
    left, right = _left_of(text, index), _right_of(text, index)
    if not left or not right or left[-1] == " " or right[0] == " ":
        return True
    attached = unicodedata.category(right[0]).startswith("M") or "\U0001f3fb" <= right[0] <= "\U0001f3ff"
    if attached or right[0] in _JOINERS or left[-1] in _JOINERS:
        return False
    return not _INSIDE.search(f"{_shape(left)}|{_shape(right)}")


def _left_of(text: Folded, index: int) -> str:
    """Marks are passed over: the edge of **18**.5 is still inside the number."""
    chars = ""
    while index > 0 and len(chars) < _REACH:
        if index in text.mark_ends and text.text[index - 1] != " ":
            index = text.mark_ends[index]
        else:
            index -= 1
            chars = text.text[index] + chars
    return chars


def _right_of(text: Folded, index: int) -> str:
    chars = ""
    while index < len(text.text) and len(chars) < _REACH:
        if index in text.marks:
            index = text.marks[index]
        else:
            chars += text.text[index]
            index += 1
    return chars
