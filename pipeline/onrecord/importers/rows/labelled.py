"""Text in which each record has the same labels, such as "Question:" and "Answer:", in the same order."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from onrecord.base.errors import listed
from onrecord.base.files import MAX_LINE
from onrecord.base.jsonstream import Record
from onrecord.importers.logfile import LogFile

_NAME = r"(?P<name>[^\W\d]\w*(?:[ -][^\W\d]\w*){0,3})(?P<number> *#?\d+(?:/\d+)?)?"
COLOURS = r"(?:\x1b\[[\d;]*m)*"  # a terminal's
_STYLES = tuple(
    re.compile(COLOURS + style.replace("NAME", _NAME))
    for style in (
        r"[#* ]*NAME\** *(?:[:：](?!//)|=>)\**",
        r"[<\[]NAME[>\]]:?",
        r"(?:#+|[-=*]{2,}) *NAME[-=* ]*$",
        r"(?=.*\d$)NAME$",  # as in "Example 3"
    )
)
_RULE = re.compile(r"\s*(?:[-=_*#~─━] ?){3,}\s*")
LONG_RULE = re.compile(r"\s*([-=_*#~─━])\1{9,}\s*")  # a script draws these, where a model writes ---
_SELDOM = 0.03


class LineLabel(NamedTuple):
    """The words at the start of a line that name a field or a speaker."""

    name: str
    line: int  # counted from 0
    end: int
    is_numbered: bool = False
    role: str = ""  # of a speaker


def texts_after(labels: list[LineLabel], lines: list[str], last: int) -> list[list[str]]:
    """Gives the lines from each label to the next, and from the last label to the line `last`."""
    spans = zip(labels, [*(label.line for label in labels[1:]), last], strict=True)
    return [[lines[label.line][label.end :], *lines[label.line + 1 : end]] for label, end in spans]


def _labels(lines: list[str]) -> list[LineLabel]:
    found = []
    for number, line in enumerate(lines):
        if match := next(filter(None, (style.match(line) for style in _STYLES)), None):
            found.append(LineLabel(match["name"], number, match.end(), bool(match["number"])))
    counts = Counter(label.name for label in found)
    if counts["B"] > _SELDOM * counts["A"]:  # letters are then a question's options
        return [label for label in found if len(label.name) > 1]
    return found


def recurring_labels(log: LogFile) -> list[str]:
    """Lists the labels that each of two or more records has."""
    if log.path.suffix.lower() in (".csv", ".tsv") or log.path.stat().st_size > MAX_LINE:
        return []
    counts = Counter(label.name for label in _fields(_labels(log.whole_text().split("\n"))))
    return [name for name, count in counts.items() if count > 1]


def _fields(labels: list[LineLabel]) -> list[LineLabel]:
    """Picks the labels that start a field. The rest are part of some text.

    They are two or more that come in the same order again and again, or else one that is numbered.
    """
    counts = Counter(label.name for label in labels)
    for count in sorted(set(counts.values()), reverse=True):
        names = [name for name in counts if counts[name] == count]
        if count == 1 and labels[0].line:  # any word may stand before a colon once, but seldom at the top
            return []
        own = [label for label in labels if label.name in names]
        is_regular = len(names) > 1 and [label.name for label in own] == names * count
        is_numbered = count > 2 and count * 2 > len(labels) and all(label.is_numbered for label in own)
        if is_regular or is_numbered:
            return own
    return []


def labelled_records(log: LogFile) -> Iterator[Record]:
    lines = log.whole_text().split("\n")
    every = _labels(lines)
    if not (labels := _fields(every)):
        raise log.error(
            'no two labels, such as "Question:" and "Answer:", start a line once in every record. '
            "Mend the records that lack one or have it twice, or use --pattern."
        )
    names = list(dict.fromkeys(label.name for label in labels))
    _note_others(sorted(set(every) - set(labels), key=lambda label: label.line), labels, log)
    if trimmed(lines[: labels[0].line]):
        log.left_out["the text above the first label"] = 1
    texts = texts_after(labels, lines, len(lines))
    for place, name in enumerate(names):
        own = texts[place :: len(names)]
        for text, kept in zip(own, _lengths(own, name == names[-1]), strict=True):
            if text is texts[-1] and trimmed(text[kept:]):
                log.left_out[f"line {labels[-1].line + kept + 1} and all after it, as a footer"] = 1
            elif trimmed(text[kept:]):
                log.left_out[f"the text after the dividing line that ends each {name}"] += 1
            del text[kept:]
    for start in range(0, len(labels), len(names)):
        cells = map(trimmed, texts[start : start + len(names)])
        yield labels[start].line + 1, dict(zip(names, cells, strict=True))


def _note_others(others: list[LineLabel], labels: list[LineLabel], log: LogFile) -> None:
    records = Counter(label.name for label in labels)
    counts = Counter(label.name for label in others if label.name not in records)
    if frequent := [name for name, count in counts.items() if count > max(1, records[labels[0].name] / 2)]:
        log.note(f"{listed(frequent)} stayed part of a text, since not every record has that label once.")


def _lengths(texts: list[list[str]], is_last: bool) -> list[int]:
    """Counts the lines of one field's texts that are its own. A heading or a footer may follow them."""
    *whole, last = texts
    if not whole:
        return [len(last)]
    rules = (line for line in whole[0] if LONG_RULE.fullmatch(line) and all(line in text for text in whole))
    if rule := next(rules, None):  # one that stands right under the label only underlines it
        starts = [next((at for at, line in enumerate(text) if trimmed([line])), 0) for text in texts]
        pairs = zip(texts, starts, strict=True)
        return [text.index(rule, at) if rule in text[at:] else len(text) for text, at in pairs]
    closing = next((line for line in reversed(whole[0]) if line.strip()), "")
    end = len(last)
    if is_last and _RULE.fullmatch(closing) and whole[0].count(closing) == 1 and closing in last:
        end = last.index(closing)
    elif is_last and len(whole) > 1 / _SELDOM and all(text[0].strip() == trimmed(text) for text in whole):
        end = 1
    return [*map(len, whole), end]


def trimmed(lines: list[str]) -> str:
    """Joins lines, without the blank ones and the dividing lines round them."""
    filled = [place for place, line in enumerate(lines) if line.strip() and not _RULE.fullmatch(line)]
    return "\n".join(lines[filled[0] : filled[-1] + 1]).strip() if filled else ""
