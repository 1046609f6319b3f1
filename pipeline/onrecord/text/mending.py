"""Says how a quotation differs from the stored wording, and finds the smallest edits that mend it."""

import re
from dataclasses import dataclass

from onrecord.text.conventions import (
    ASIDE,
    CLOSING,
    OMISSION,
    is_insertion,
    starred_pattern,
)
from onrecord.text.fold import fold
from onrecord.text.overlap import stretches
from onrecord.text.words import UNSPACED, WORD, Edit, negations, with_line_breaks, words_of

# Markup and quotation marks are passed over on both sides, so that an edit never touches them.
_PASSED_OVER = (
    rf"{ASIDE}|</?(?:p|br|em|i|b|strong|code|span|mark|a|q|sup)\b[^<>]*>|&(?:quot|nbsp|#\d+);|\\[a-zA-Z]+\{{"
    r"|^[ \t>]*(?:[-+•]|\d{1,3}[.)])(?=[ ])|[*_`>#\\\"'“”‘’„«»‹›「」『』{}]"
)
_TOKEN = re.compile(
    rf"(?P<omission>{OMISSION})|(?P<passed>{_PASSED_OVER})|(?P<bracket>\[[^\[\]\n]+\])"
    rf"|(?P<starred>[^\W\d_]+(?:(?:\\?\*)+[^\W\d_]+|(?:\\?\*){{3,}}))|(?P<word>{WORD})|(?P<sign>\S)",
    re.M,
)
_DECORATION = re.compile(r"[*`]|^[ \t]*(?:#+|[-+•>]|\d{1,3}[.)])[ ]", re.M)
_MARKUP = re.compile(r"[*_`~<>\"“”«»「」{}\[\]]|\n\s*\n")
_MOST_WORDS = 3
_NUMBER = re.compile(
    r"[-+]?\d+(?:[.,/]\d+)*%?|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million|billion|half|twice|once)\b",
    re.IGNORECASE,
)
_NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis")


@dataclass(frozen=True)
class Mending:
    edits: tuple[Edit, ...]
    too_much: bool  # whether it would rewrite more than a few words in one place


@dataclass(frozen=True)
class _Token:
    start: int
    end: int
    key: str
    is_word: bool
    opens: bool  # whether it is the first of the quotation, or follows an omission or an insertion


def mending(typed: str, stored: str) -> Mending:
    """`stored` is the stretch that the quotation should cover. Offsets are into `typed`."""
    typed, stored = with_line_breaks(typed), with_line_breaks(stored)
    old, new = _tokens(typed, stored), _tokens(stored, None)
    while old and old[-1].key in CLOSING:
        old.pop()
    if not old or not new:
        return Mending((), True)
    known = {token.key for token in new}
    keys = [_as_stored(token, known) for token in old]
    edits, too_much = [], False
    for same, i, j, k, m in stretches(keys, [token.key for token in new]):
        if same:
            continue
        removed, added = old[i:j], new[k:m]
        at_a_break = i == 0 or j == len(old) or old[j].opens
        if at_a_break and all(token.key in CLOSING for token in removed):
            continue
        if j == len(old) or old[j].opens:
            added = added[: len(removed)]
            while j == len(old) and added and added[-1].key in CLOSING:  # the author's own stop follows
                added = added[:-1]
        elif old[i].opens:
            added = added[max(0, len(added) - len(removed)) :]
            while added and added[0].key in CLOSING:
                added = added[1:]
        words = " ".join(_DECORATION.sub("", stored[added[0].start : added[-1].end]).split()) if added else ""
        if not removed:
            # What is left out starts after the full stop that the quotation has, and not at the same stop.
            if (
                _size(added) > _MOST_WORDS
                and old[i].key == added[0].key
                and not old[i].is_word
                and i + 1 < len(old)
            ):
                i += 1
            edits.append(_insertion(old[i - 1], old[i], words, added, stored))
            continue
        start, end = removed[0].start, removed[-1].end
        if added and (added[0].is_word != removed[0].is_word) and i:
            start = old[i - 1].end if not typed[old[i - 1].end : start].strip(" ") else start
            words = _space_before(stored, added[0]) + words
        too_much |= max(_size(removed), _size(added)) > _MOST_WORDS
        too_much |= bool(_MARKUP.search(typed, start, end)) or _may_be_the_authors(old, i, j)
        too_much |= not removed[0].is_word and _starts_a_line(stored, new, k)
        too_much |= at_a_break and (not added or _size(removed) > 1)
        if not added and typed[end : end + 1] in (" ", *CLOSING) and typed[start - 1 : start] == " ":
            start -= 1
        edits.append(Edit(start, end, words))
    return Mending(tuple(edits), too_much)


def _starts_a_line(stored: str, tokens: list[_Token], index: int) -> bool:
    """The author's comma may stand for that line break, and the words would run together without it."""
    return 0 < index < len(tokens) and "\n" in stored[tokens[index - 1].end : tokens[index].start]


def _may_be_the_authors(tokens: list[_Token], first: int, end: int) -> bool:
    """Whether these words are a sentence, a label or an aside of their own, and not a slip within one."""
    if not _size(tokens[first:end]):
        return False
    if any(token.key in "().!?。（）" for token in tokens[first:end]):
        return True
    opens = first == 0 or tokens[first - 1].key in ".!?。(—"
    return opens and (end == len(tokens) or tokens[end].key in ".!?。:)")


def _insertion(before: _Token, after: _Token, words: str, added: list[_Token], stored: str) -> Edit:
    """A few missing words are put back. More are marked as left out."""
    if _size(added) > _MOST_WORDS:
        return Edit(before.end, before.end, " [...]" if after.start > before.end else " [...] ")
    return Edit(before.end, before.end, _space_before(stored, added[0]) + words)


def _space_before(stored: str, token: _Token) -> str:
    return " " if stored[: token.start].rstrip("*_`\"'“‘")[-1:].isspace() else ""


def _size(tokens: list[_Token]) -> float:
    return sum(0.5 if re.match(f"[{UNSPACED}]", token.key) else 1 for token in tokens if token.is_word)


def _as_stored(token: _Token, known: set[str]) -> str:
    """A word that differs only by a convention is given in its stored form, so that it is no change."""
    if "*" in token.key:
        pattern = starred_pattern(token.key)
        return next((word for word in sorted(known) if pattern.fullmatch(word)), token.key)
    recased = token.key[0].swapcase() + token.key[1:]
    return recased if token.opens and token.key not in known and recased in known else token.key


def _tokens(text: str, stored: str | None, offset: int = 0) -> list[_Token]:
    """Give `stored` for a quotation, whose brackets and dots are an editor's unless they are stored."""
    tokens, opens = [], not offset
    for found in _TOKEN.finditer(text):
        kind, start = found.lastgroup, offset + found.start()
        if kind == "bracket" and (stored is None or found[0] in stored or not is_insertion(found[0])):
            inner = _tokens(found[0][1:-1], stored, start + 1)
            end = start + len(found[0])
            tokens += [
                _Token(start, start + 1, "[", False, opens),
                *inner,
                _Token(end - 1, end, "]", False, False),
            ]
            opens = False
        elif kind in ("omission", "bracket"):
            opens = True
        elif kind != "passed":
            key = fold(found[0]).replace("\\", "")
            if key:
                tokens.append(_Token(start, offset + found.end(), key, kind != "sign", opens))
                opens = False
    return tokens


def word_difference(typed: str, stored: str) -> str:
    """Both texts in one, as `git diff --word-diff` writes them: [-typed-]{+stored+}."""
    old, new = fold(typed).split(), fold(stored).split()
    words: list[str] = []
    for same, i, j, k, m in stretches(old, new):
        if same:
            words += old[i:j] if j - i <= 14 else [*old[i : i + 6], "…", *old[j - 6 : j]]
        else:
            removed, added = " ".join(old[i:j]), " ".join(new[k:m])
            words.append((f"[-{removed}-]" if removed else "") + (f"{{+{added}+}}" if added else ""))
    return " ".join(words)


def changes_meaning(typed: str, stored: str) -> str | None:
    """Names what a repair would change that the prose round it may rely on: a number or a negation."""
    old, new = fold(typed).lower(), fold(stored).lower()
    if _NUMBER.findall(old) != _NUMBER.findall(new):
        return "a number"
    before, after = (set(words_of(text.replace("non-", "non"))) for text in (old, new))
    prefixed = any(
        prefix + word in other - own
        for own, other in ((before, after), (after, before))
        for word in own
        for prefix in _NEGATING_PREFIXES
    )
    return "a negation" if prefixed or _negated(old) != _negated(new) else None


def _negated(text: str) -> list[tuple[str, int]]:
    """Each negation, with the clause that it stands in."""
    return [
        (word, index) for index, clause in enumerate(re.split(r"[.;!?] ", text)) for word in negations(clause)
    ]
