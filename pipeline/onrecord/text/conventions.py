"""Matching as a write-up needs it: exact, apart from the conventions that editors use in quoting."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from onrecord.text.alterations import most_faithful
from onrecord.text.fold import CONTROLS, Folded, fold, skeleton, without_decoration
from onrecord.text.match import Match, in_order, matches, pieces_of
from onrecord.text.words import UNSPACED, Span, negations, with_line_breaks, word_count

OMISSION = (
    r"[\[(（] ?(?:\.{3,4}|\. \. \.|…+|\\l?dots|⋯+|中?略) ?[\])）]"
    r"|\.(?: \.){2,3}|\.{3,}|…+|⋯+|・・・|\\l?dots\b(?:\{\})?"
)
ASIDE = (
    r"[(\[](?i:(?:our |my )?(?:emphasis|italics|bold)(?: added| mine| ours| in original)?|sic!?)[)\]]\.?"
    r"|\[\^[^\]\s]+\]|(?<=[.,;!?])[¹²³⁰⁴-⁹]+"
)
STARRED = re.compile(r"(?<![\w*])[^\W\d_]+(?:\*+[^\W\d_]*)+(?![\w*])")
CLOSING = ",.:;，。：；、"
_OMISSION = re.compile(OMISSION)
_ASIDE = re.compile(rf" ?(?:{ASIDE})")
_BRACKETS = re.compile(r"(\[[^\[\]]+\])")
_FIRST_LETTER = re.compile(r"(?<!\w)\[([^\W\d_])\](?=[^\W\d_])")
_LETTER = re.compile(r"[^\W\d_]")
_ONE_KIND_OF_MARK = str.maketrans(dict.fromkeys('"“”„‟«»‹›「」『』', "'"))
_WIDE = f"[{UNSPACED}\u3001-\u303f\uff01-\uff1f]"
_NEEDLESS_SPACE = re.compile(f"(?<={_WIDE}|[—–]) | (?={_WIDE}|[—–])")
# Punctuation and emoji, which change no word when they are added at either end. A minus or % would.
_SIGN = rf"[{CLOSING} '!?¡¿！？\u2600-\u27bf\u2b50\u200d\ufe0f\U0001f000-\U0001faff]"
_AT_ENDS = re.compile(rf"\A(?:(?!\.\d){_SIGN})+|(?<!{_SIGN}){_SIGN}++\Z")
_OPTIONAL = re.compile(rf"{_NEEDLESS_SPACE.pattern}|\\(?=')|[{CONTROLS}]")
_LONG, _SLICE = 10_000, 1_000  # characters
_MOST_GUESSES = 32
_CLIPPED = re.compile(r"(?<![\w-])([^\W\d_]+)(?:\.{3}|…)\Z")
_REVERSING_END = re.compile(
    r"(?:less|lessly|lessness|free|proof|teen)$|^(?:twen|thir|for|fif|six|seven|eigh|nine)ty", re.IGNORECASE
)
_FEWEST_WORDS_CLIPPED = 12
_JSON_FIELD = re.compile(r'[{,]\s*"[^"\n]+"\s*:\s*["\[]')


@dataclass(frozen=True)
class Located:
    match: Match
    starred: tuple[tuple[Span, str], ...] = ()  # each stored word that was starred out, as it was typed

    def shown(self, stored: str) -> str:
        """The stored text with those words starred again. Its offsets are unchanged."""
        for (start, end), typed in self.starred:
            head, tail = typed.partition("*")[0], typed.rpartition("*")[2]
            stars = typed if len(typed) == end - start else head.ljust(end - start - len(tail), "*") + tail
            stored = stored[:start] + stars + stored[end:]
        return stored


class _Loose(Folded):
    """A quotation may also undo JSON's escapes, and leave out a space where a script has none."""

    def __init__(self, stored: str) -> None:
        if _JSON_FIELD.search(stored):
            stored = with_line_breaks(stored)
        super().__init__(stored.translate(_ONE_KIND_OF_MARK))

    @functools.cached_property
    def marks(self) -> dict[int, int]:
        optional = {found.start(): found.end() for found in _OPTIONAL.finditer(self.text)}
        return optional | super().marks


_loosely_folded = functools.lru_cache(maxsize=64)(_Loose)


def has_edits(typed: str) -> bool:
    """Whether a quotation has dots or brackets, which may be an editor's."""
    return "[" in typed or bool(_OMISSION.search(typed))


def is_insertion(token: str) -> bool:
    """Whether words in brackets may be an editor's. With a digit or a negation they must be stored text."""
    return not re.search(r"\d", token) and not negations(token)


def starred_pattern(word: str) -> re.Pattern[str]:
    """A star stands for one letter, and a run of three or more for any number of them."""
    pattern = (
        re.sub(r"\*{3,}", "#", word).replace("*", _LETTER.pattern).replace("#", f"{_LETTER.pattern}{{2,}}")
    )
    return re.compile(rf"(?<!\w){pattern}(?!\w)", re.IGNORECASE)


def locate(typed: str, stored: str) -> Located | None:
    """Where a quotation stands in a stored text, or None. `alteration` says whether its edits are fair."""
    start, end = _window(typed, stored) if len(stored) > _LONG else (0, len(stored))
    located = _locate(typed, stored[start:end]) if end else None
    if located is None or not start:
        return located
    starred = tuple(((first + start, last + start), word) for (first, last), word in located.starred)
    return Located(located.match.shifted(start), starred)


def _window(typed: str, stored: str) -> Span:
    """Gives the part of a long text that has the quotation's letters, with a margin. It may be empty."""
    letters, ends = _sliced_letters(stored)
    pieces = list(filter(None, map(skeleton, sure_pieces(typed))))
    if not pieces:
        return 0, len(stored)
    first, last = letters.find(pieces[0]), letters.rfind(pieces[-1])
    if first < 0 or last < first:
        return 0, 0
    before, after = bisect.bisect(ends, first) - 1, bisect.bisect(ends, last + len(pieces[-1])) + 2
    return max(0, before) * _SLICE, after * _SLICE


@functools.lru_cache(maxsize=64)
def _sliced_letters(stored: str) -> tuple[bytes, list[int]]:
    """Gives a text's letters, and how many of them stand before the end of each slice."""
    text = with_line_breaks(stored)
    slices = (skeleton(text[start : start + _SLICE]) for start in range(0, len(text), _SLICE))
    return skeleton(text), list(itertools.accumulate(map(len, slices)))


def _locate(typed: str, stored: str) -> Located | None:
    if match := most_faithful(matches(typed, stored), stored):
        return Located(match)
    text = _loosely_folded(stored)
    for reading in readings_of(typed):
        for spelt, words in _unstarred(reading, stored):
            if match := most_faithful(in_order(text, _tokens(spelt), _spellings), stored):
                return Located(match, tuple(_starred_in(match, stored, words)))
    return next(filter(None, (_locate(whole, stored) for whole in _completed(typed, stored))), None)


def stands_in(typed: str, stored: str) -> bool:
    """Whether `locate` finds it. Whole words that were copied exactly need no folding to show that."""
    start = stored.find(typed)
    end = start + len(typed)
    beside = stored[start - 1 : start] + stored[end : end + 1]
    is_closed = stored[start - 1 : start].isspace() and stored[end : end + 2] in (". ", ", ", ".\n", ".")
    if start >= 0 and (is_closed or not beside.strip()) and pieces_of(typed):
        return True
    return locate(typed, stored) is not None


def _completed(typed: str, stored: str) -> Iterator[str]:
    """A long reply is often clipped at a fixed length, as in "Japanese wak...". This finishes its last word.

    A word whose lost end would change it, as in "can..." for "cannot" or "six..." for "sixty", is not.
    """
    cut = _CLIPPED.search(typed)
    if cut is None or word_count(typed) < _FEWEST_WORDS_CLIPPED:
        return
    longer = re.findall(rf"(?<![\w-]){cut[1]}(?:-?[^\W\d_])++(?![\w'’])", stored)
    for word in list(dict.fromkeys(longer))[:_MOST_GUESSES]:
        if not negations(word) and not _REVERSING_END.search(word):
            yield typed[: cut.start()] + word


@functools.lru_cache(maxsize=4096)
def sure_pieces(typed: str) -> list[str]:
    """Stretches that stand in any text in which `locate` finds the quotation, apart from signs and marks."""
    pieces = _tokens(readings_of(_ASIDE.sub("[...]", typed))[-1])[::2]
    parts = (part for piece in pieces for part in STARRED.split(with_line_breaks(piece)))
    return [_LETTER.sub("", _AT_ENDS.sub("", part), count=1) for part in parts]


@functools.lru_cache(maxsize=4096)
def readings_of(typed: str) -> list[str]:
    """The quotation without an editor's asides: first with its Markdown, and then without."""
    typed = _FIRST_LETTER.sub(r"\1", _ASIDE.sub("", typed)).translate(_ONE_KIND_OF_MARK)
    readings = (_NEEDLESS_SPACE.sub("", fold(reading)) for reading in (typed, without_decoration(typed)))
    return list(dict.fromkeys(readings))


def _tokens(typed: str) -> list[str]:
    """Pieces, with an omission or an editor's insertion between each two."""
    tokens = [""]
    for index, token in enumerate(_BRACKETS.split(_OMISSION.sub("[...]", typed))):
        if index % 2 and is_insertion(token):
            tokens += [token, ""]
        else:
            tokens[-1] += token
    return tokens


def _spellings(piece: str) -> list[str]:
    ends = [piece, piece.rstrip(CLOSING + " "), piece.rstrip(CLOSING + " !?"), _AT_ENDS.sub("", piece)]
    recased = (_LETTER.sub(lambda letter: letter[0].swapcase(), spelling, count=1) for spelling in ends)
    return [spelling for spelling in dict.fromkeys([*ends, *recased]) if spelling] or [piece]


def _unstarred(typed: str, stored: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The quotation, and then each way to spell out its starred words from the stored text."""
    yield typed, {}
    options = {word: sorted(set(starred_pattern(word).findall(stored))) for word in STARRED.findall(typed)}
    options = {word: spelt for word, spelt in options.items() if spelt}
    if not options:
        return
    for choice in itertools.islice(itertools.product(*options.values()), _MOST_GUESSES):
        words = dict(zip(options, choice, strict=True))
        yield _spelt_out(typed, words), words


def _spelt_out(typed: str, words: dict[str, str]) -> str:
    return STARRED.sub(lambda found: words.get(found[0], found[0]), typed)


def _starred_in(match: Match, stored: str, words: dict[str, str]) -> Iterator[tuple[Span, str]]:
    for typed, spelt in words.items():
        for found in re.compile(rf"(?<!\w){re.escape(spelt)}(?!\w)").finditer(stored, match.start, match.end):
            yield found.span(), typed
