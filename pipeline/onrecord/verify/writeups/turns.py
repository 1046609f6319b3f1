"""Takes a block apart into its speakers' turns, and sets the author's own words aside."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from onrecord.text.words import Span
from onrecord.verify.writeups.marks import marked_spans

_ASIDE = r"(?:[ ]?[(（][^()（）\n]{1,80}[)）])"
_EMOJI = r"[\u2022\u2190-\u2bff\u200d\ufe0f\U0001f000-\U0001faff]+"
_WORD = r"[^\s:：\"“”«»「」*!?,;。，(（]{1,30}"
_LABEL = re.compile(
    rf"""[ \t]*(?:(?:[-*+]|\d+[.)])[ ]+)?(?P<label>(?:{_EMOJI}[ ]*)?(?:
        (?P<b>\*\*|__|\*|_|`)[^*\n"“]{{1,100}}?(?:[:：](?P=b)|(?P=b){_ASIDE}?[ ]?[:：])
      | \*\*[^*\n"“]{{1,60}}\*\*{_ASIDE}?(?=[ ]*(?:[—–-][ ])?["“„«「]|[ ]*$(?:\n|\Z))(?:[ ]*[—–-](?=[ ]))?
      | \[[^\]\n^!]{{1,40}}\][:：]
      | [*_]{{0,3}}(?=[^\W\d_]){_WORD}(?:[ ]{_WORD}){{0,3}}{_ASIDE}?[ ]?(?::(?=\s)|：)
    ))\s*""",
    re.VERBOSE | re.M,
)
_ATTRIBUTION = re.compile(r"\n[ \t]*([*_]*(?:[—―–]|--(?!-))[^\n]{2,200})\s*\Z")
_OPENING = re.compile(r"[ \t]*(?:[-*+][ ]+)?[*_`]*")
_CLOSING = re.compile(r"[*_`]*")
_LINE = re.compile(r"^[ \t]*\S", re.M)


@dataclass(frozen=True)
class TurnSpan:
    words: Span
    label: str = ""
    comment: Span = (0, 0)
    attribution: str = ""


def splits_of(text: str, breaks: Sequence[int] = ()) -> list[list[TurnSpan]]:
    """The ways to read a block as turns, coarsest first. Offsets are into `text`.

    `text` has its line markers blanked out. `breaks` are where the depth of a nested block changes.
    """
    closing = _ATTRIBUTION.search(text)
    attribution = ""
    splits: list[list[TurnSpan]] = []
    if closing and text[: closing.start()].strip():
        if breaks:  # the last layer may be a reply that has a signature of its own
            splits.append(_layers(text, sorted({0, *breaks})))
        text, attribution = text[: closing.start()], closing[1].strip()
    pairs = dict(marked_spans(text))
    layers = sorted({0, *(at for at in breaks if at < len(text))})
    ways = [[0], layers, sorted({*layers, *_openings(text, pairs)})]
    found = [[TurnSpan(_trimmed(text, 0, len(text)))]] if attribution else []
    if breaks:
        found.append(_layers(text, layers))
    found += [
        [_turn(text, *span, pairs) for span in itertools.pairwise([*starts, len(text)])] for starts in ways
    ]
    for turns in found:
        turns = [turn for turn in turns if turn.words[0] < turn.words[1]]
        if turns and attribution:
            turns[-1] = replace(turns[-1], attribution=attribution)
        if turns and turns not in splits and turns != [TurnSpan(_trimmed(text, 0, len(text)))]:
            splits.append(turns)
    return splits


def _layers(text: str, starts: list[int]) -> list[TurnSpan]:
    spans = (_trimmed(text, *span) for span in itertools.pairwise([*starts, len(text)]))
    return [TurnSpan((start, end)) for start, end in spans if start < end]


def labelled_turns(text: str) -> list[TurnSpan]:
    """Each label that opens a line of a paragraph, with all that follows it up to the next one."""
    labels: list[re.Match[str]] = []
    for line in re.finditer(r".+", text):
        found = _LABEL.match(text, *line.span())
        # A line that starts in lower case may be only the middle of a sentence.
        if found and (labels or not line.start() or not found["label"][0].islower()):
            labels.append(found)
    ends = [*(label.start() for label in labels[1:]), len(text)]
    return [
        TurnSpan(_trimmed(text, label.end(), end), label["label"])
        for label, end in zip(labels, ends, strict=False)
    ]


def is_speech(words: str) -> bool:
    """Whether the words after a label open as a sentence does. "Model: gpt-4o at 0.7" is a setting."""
    first = words.lstrip("*_ ").partition(" ")[0]
    return first[:1].isalpha() and not first[0].islower() and not re.search(r"[\d/]", first)


def label_before(text: str) -> str:
    """The label, if `text` is one and nothing else."""
    found = _LABEL.fullmatch(text.strip() + " ")
    return found["label"] if found else ""


def _openings(text: str, pairs: dict[int, int]) -> Iterator[int]:
    """The lines at which a turn starts.

    A reply has labels and quotations of its own. So a label alone counts only in a block that opens like a
    turn, and marks alone count only after a turn in marks.
    """
    busy = 0  # the end of the label or marked span that is still open
    in_turns = after_marks = False
    for number, line in enumerate(_LINE.finditer(text)):
        if line.start() < busy:
            continue
        label = _LABEL.match(text, line.start())
        mark = _after(_OPENING, text, label.end() if label else line.start())
        is_marked = mark in pairs
        may_start = number == 0 or (in_turns if label else after_marks)
        if (label and is_marked) or ((label or is_marked) and may_start):
            busy, in_turns, after_marks = pairs.get(mark, mark), True, is_marked
            yield line.start() if number else 0


def _turn(text: str, start: int, end: int, pairs: dict[int, int]) -> TurnSpan:
    start, end = _trimmed(text, start, end)
    found = _LABEL.match(text, start, end)
    label = ""
    if found and found.end() < end:
        start, label = found.end(), found["label"]
        # Italics that take in the label close after the words.
        emphasis = label[: len(label) - len(label.lstrip("*_"))]
        if emphasis and label.count(emphasis) == 1 and text.endswith(emphasis, start, end):
            end -= len(emphasis)
    mark = _after(_OPENING, text, start)
    if pairs.get(mark, end + 1) > end:
        return TurnSpan((start, end), label)
    comment = _trimmed(text, min(_after(_CLOSING, text, pairs[mark]), end), end)
    return TurnSpan(_trimmed(text, mark + 1, pairs[mark] - 1), label, comment)


def _after(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _trimmed(text: str, start: int, end: int) -> Span:
    words = text[start:end]
    start += len(words) - len(words.lstrip())
    return start, start + len(words.strip())
