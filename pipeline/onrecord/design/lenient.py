"""Finds where an ordinary reply states its answer. Words that merely occur in it are never taken."""

import functools
import json
import re
from collections.abc import Iterator

from onrecord.base.values import NUMBER
from onrecord.text.words import Span

# Markdown, LaTeX, quotation marks and brackets, which may stand around an answer.
_OPENERS = r"""(?:[*_`"'“‘(\[{$]|\\[(\[$]|\\(?:text|math)[a-z]*\{|\\boxed\{|<answer>)"""
_CLOSERS = r"""(?:[*_`"'”’)\]}$]|\\[)\]]|</answer>)"""
_OPEN = rf"(?:{_OPENERS}|\s|(?:option|choice|letter)\b){{0,16}}"
_CLOSE = rf"(?:[ \t]?{_CLOSERS}){{0,8}}"
_NOUN = r"(?:answer|option|choice|decision|verdict|label|score|rating|grade)"
_CUE = (
    rf"(?:\b(?<!each )(?<!every ){_NOUN}{_CLOSE}[ \t]*[:=]"
    rf"|\b(?:answer(?: to (?:the|this|your) question)?|(?:correct|right|best|final|my) {_NOUN})"
    rf"{_CLOSE} (?:is|would be|must be|should be)(?: therefore)?{_CLOSE}:?"
    r"|\bI (?:choose|pick|select)\b:?)"
)
# What may follow an answer. A word may not, since "A" would then begin "A good question".
_END = (
    r"(?=[.,;:!](?:\s|$|[*_`\"'])|[ \t\r]*$|\)| [-–—] |—| \(| (?:because|since)\b"
    rf"|{_CLOSERS}(?!\w))"
)
# After a number, brackets and signs may go on with a formula, and a word may be "million".
_NUMBER_END = rf"(?={_CLOSE}(?:[.,;]{_CLOSE}(?:\s|$)|[ \t\r]*$|(?: [-–—] | \()[a-z]{{3}}| because\b))"
_JOINED = r"\b(?:or|and|maybe|possibly|perhaps|also)\b"
_DOUBT = re.compile(
    r"\b(?:not|never|neither|nor|cannot|wrong|incorrect|worst|if|unless|whether|suppose|assum\w+|maybe"
    r"|perhaps|might|could|doubt|unlikely|says?|said|claims?|example|format|tempting)\b|n['’]t\b",
    re.IGNORECASE,
)
_DENIED = re.compile(
    rf"{_CLOSE}(?:[ \t]*\?|[.,:]? (?:is|was|seems|would be) (?:not|wrong|incorrect|false)\b"
    r"|,? (?:if|unless)\b)",
    re.IGNORECASE,
)
_RETRACTED = re.compile(
    r"(?:^|[.!?,] )\W{0,4}(?:(?:but |no,? |oh,? )?wait\b[,.!:]|actually\b|on second thought|on reflection"
    r"|correction\b|I mean\b|scratch that)",
    re.IGNORECASE | re.MULTILINE,
)
_NEGATED = re.compile(r"\b(?:not|never|instead of|rather than)\W*$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""[.!?]["'”’*)]*\s|\n""")
_CONCLUSION = re.compile(r"[,;] (?:so|therefore|thus|hence)\b")  # what is denied before it does not reach on
_TOP = r"(\d+(?:\.\d+)?)"
_OUT_OF = re.compile(
    rf"[^\w.\n]*(?:out of|of|/|max(?:imum)?\b)(?:[ :]|a |possible |of )*{_TOP}", re.IGNORECASE
)
_SCALE = re.compile(
    rf"\bscale(?: of| from)?:? (?:-?\d+ ?(?:to|[-–]) ?)?{_TOP}|\b{_TOP}(?:[- ]point)? scale\b", re.IGNORECASE
)
_NEAR = 200  # characters of a sentence that are looked at, on each side of an answer
_OBJECT_START = re.compile(r'\{\s*"')


class Statements:
    """The ways in which a reply can state one of a parser's answers, which `token` matches."""

    def __init__(self, token: str, labels: bool, scale: str = "") -> None:
        """`labels` says whether an answer may lead a line of other words, as in "B. Paris"."""

        def compiled(pattern: str) -> re.Pattern[str]:
            return re.compile(pattern, re.IGNORECASE | re.MULTILINE)

        answer = rf"(?<![^\W_])(?P<answer>{token})(?P<scale>{scale})"
        alone = rf"{_CLOSE}[.!]?{_CLOSE}[ \t\r]*$"
        line = rf"^(?:[#>]+|```\w*\n)?(?:{_OPENERS}|[ \t]|(?:option|choice)\b){{0,16}}{answer}"
        self._declared = [
            compiled(rf"{_CUE}{_OPEN}{answer}{_END if labels else _NUMBER_END}"),
            compiled(rf"(?:\\boxed\{{|<answer>|\[\[){_OPEN}{answer}[.)]?\s*(?:\}}|</answer>|\]\])"),
            compiled(rf'\{{\s*"\w+"\s*:\s*"?{answer}"?\s*\}}'),
        ]
        self._alone = compiled(line + alone)
        self._leading = self._alone
        self._rival = compiled(rf"{_CLOSE}[ (,]*(?:{_JOINED}|[,/&–-]){_OPEN}{answer}(?!\w)")
        self._later_rival = None
        if labels:
            self._leading = compiled(rf"{line}(?:{alone}|{_CLOSE}(?:[.,:!)]{_CLOSE}\s| [-–—] |—))")
            self._later_rival = compiled(rf"(?:{_JOINED}|[.,;] ){_OPEN}{answer}{_END}")
            self._declared.append(
                compiled(rf"(?:^|[.,] ){_OPEN}{answer}{_CLOSE} is the (?:correct|right|best) {_NOUN}\b")
            )

    def find(self, text: str) -> list[Span]:
        """Each place that states an answer. The reply has an answer only if they all agree."""
        declared = [m for form in self._declared for m in form.finditer(text) if _asserted(text, m)]
        lines = list(self._leading.finditer(text))
        opening = [m for m in lines[:1] if not text[: m.start()].strip() and _asserted(text, m)]
        last = [m for m in self._alone.finditer(text) if _is_last(text, m) and _asserted(text, m)]
        if declared:
            # Lines that go through the options one by one state nothing.
            listing = len({m["answer"].casefold() for m in lines}) > 1
            found = declared + last + ([] if listing else opening)
            # Unless such a list is itself given as the answer.
            if listing and any(m.span("answer") == lines[0].span("answer") for m in declared):
                found += lines
        elif opening or last:
            found = lines
        else:
            return []
        if _RETRACTED.search(text, max(m.end("answer") for m in found)):
            return []
        rivals = [rival for m in found if (rival := self._rival_of(text, m.end("scale")))]
        return sorted(m.span("answer") for m in found + rivals)

    def _rival_of(self, text: str, end: int) -> re.Match[str] | None:
        """A second answer that is offered with the first, as in "(A) or (B)"."""
        rival = self._rival.match(text, end)
        if rival or self._later_rival is None:
            return rival
        sentence_end = _SENTENCE_END.search(text, end + 3, end + _NEAR)
        if "\n" in text[end : end + 3] or not (rival := self._later_rival.search(text, end, end + _NEAR)):
            return None
        return rival if sentence_end is None or rival.end() <= sentence_end.end() else None


def _asserted(text: str, found: re.Match[str]) -> bool:
    """False where its sentence denies, supposes, reports or asks."""
    start, end = found.span("answer")
    before = text[max(0, found.start() - _NEAR) : found.start()]
    if before.rstrip().endswith(":"):
        before = before.rstrip()
    lead_in = _CONCLUSION.split(_SENTENCE_END.split(before)[-1])[-1] + text[found.start() : start]
    return not _DOUBT.search(lead_in) and not _DENIED.match(text, end)


def _is_last(text: str, found: re.Match[str]) -> bool:
    return len(text) - found.end() < _NEAR and not text[found.end() :].strip(" \t\r\n`$\\]")


@functools.lru_cache
def choice_statements(choices: tuple[str, ...]) -> Statements:
    """A letter keeps its case unless it is alone, or in brackets after a cue.

    "The answer is c" may give a speed, and a reply that opens with "(a)" may answer part of a question.
    """
    forms = []
    for choice in sorted(choices, key=len, reverse=True):
        word = re.escape(choice)
        if len(choice) == 1:
            word = rf"(?-i:{word})|(?<=[:s] \(){word}(?=\))|(?<=\A\(){word}(?=\)\W*\Z)|\A{word}(?=\W*\Z)"
        forms.append(word)
    numeric = any(NUMBER.fullmatch(choice) for choice in choices)
    return Statements("|".join(forms), labels=not numeric)


@functools.lru_cache
def number_statements(top: float, refusals: tuple[str, ...]) -> Statements:
    """The words "7/10" are 7 only on a scale that ends at 10, and "70%" 70 only on one that ends at 100."""
    percent = "| ?%" if top == 100 else ""
    scale = rf"(?:{_CLOSE} ?(?:/|out of) ?{re.escape(f'{top:g}')}{percent})?"
    return Statements("|".join([f"(?a:{NUMBER.pattern})", *map(re.escape, refusals)]), False, scale)


def stated_scale(text: str, start: int, end: int) -> float | None:
    """The top of the scale on which a number is given, as in "8 (out of 100)", if its sentence names one."""
    before = _SENTENCE_END.split(text[max(0, start - _NEAR) : start])[-1]
    after = _SENTENCE_END.split(text[end : end + _NEAR])[0]
    found = _OUT_OF.match(after) or _SCALE.search(after) or _SCALE.search(before)
    return float(found[found.lastindex or 1]) if found else None


def json_objects(text: str) -> Iterator[Span]:
    """Each outermost JSON object that the text holds whole, and does not deny."""
    decoder, position = json.JSONDecoder(), 0
    while opening := _OBJECT_START.search(text, position):
        try:
            _, position = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
        except (ValueError, RecursionError):
            return
        else:
            if not _NEGATED.search(text, max(0, opening.start() - 20), opening.start()):
                yield opening.start(), position
