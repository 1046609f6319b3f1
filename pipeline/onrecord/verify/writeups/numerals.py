"""Finds the results among the numerals of a text, and parses them as people type them."""

import re
from collections.abc import Iterator
from decimal import Decimal

from onrecord.verify.spans import Notation, Numeral, Typed

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_WORDS = {"none": 0} | {word: value for value, word in enumerate(f"zero|{_UNITS}|{_TEENS}".split("|"))}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)}
_NUMBER_WORD = rf"(?:(?:{_TENS})(?:-(?:{_UNITS}))?|zero|{_TEENS}|{_UNITS})\b"
_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_BOUNDS = {"<=": "≤", ">=": "≥", "⩽": "≤", "⩾": "≥"}
_PLAIN_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−–", "0123456789-+--")

_GAP = r"[ \xa0\u2009\u202f]"
_WHOLE = rf"(?:[1-9]\d{{0,2}}(?:(?:,\d{{3}})+|(?:{_GAP}\d{{3}})+(?![%.]\d|[%/])|(?:['’]\d{{3}})+)(?!\d)|\d++)"
# A hyphen with a space after it is a dash or a bullet. So is a true minus sign between two figures.
_SIGN = rf"(?:[-+−]|(?<![^\s(\[|=*])–|(?<![\d%]{_GAP})−{_GAP})"
_DIGITS = rf"(?:{_WHOLE}(?:\.\d++|(?<!\d,\d),(?:\d\d?|(?<=\b0,)\d+)(?!,?\d))?+|\.\d++)"
_POWER = rf"(?:e|{_GAP}?[x×·⋅*]{_GAP}?10(?:\^[{{(]?|(?=[⁰¹²³⁴-⁹⁻⁺])))(?P<power>[-+−–⁻⁺]?[\d⁰¹²³⁴-⁹]{{1,3}})"
_SCALE = rf"(?:{_POWER}(?:(?<=\d)}})?|(?P<scale>(?-i:[kKMB]|bn)\b|{_GAP}(?:thousand|[mb]illion)\b))"
_BOLD = r"(?:\*\*)?"  # as in "**0.81** ± 0.02"
_PERCENT = rf"{_BOLD}{_GAP}?(?:[%％]|per\s?cent\b|percentage\s+points?\b|pp\b)"
_NUMERAL = re.compile(
    rf"(?:(?P<digits>{_SIGN}?{_DIGITS}){_SCALE}?|\b(?P<word>{_NUMBER_WORD}|none\b))(?P<percent>{_PERCENT})?",
    re.IGNORECASE,
)
_AMOUNT = re.sub(r"\?P<\w+>", "?:", rf"{_SIGN}?{_DIGITS}{_SCALE}?(?:{_PERCENT})?")
_COUNT = rf"(?:{_WHOLE}|{_NUMBER_WORD})"
_STATISTIC = r"(?:[pnrtdzFUκρτβη]|[Rχη]\^?[²2]|OR|SD|SE|AUC|kappa)(?:\([\d., ]+\))?[*_]?"
_NUMBER = re.compile(
    rf"""(?<![A-Za-z0-9/.^])(?<![A-Za-z0-9][-,_])(?:
        (?P<fraction>{_WHOLE}{_BOLD}{_GAP}?/{_GAP}?{_WHOLE}(?![/A-Za-z0-9]|\.\d)
          | (?:{_COUNT}|none)\s(?:out\s)?of\s(?:the[ ]|its[ ]|those[ ]|these[ ])?{_COUNT}(?![\w%]|\.\d))
      | (?P<spread>{_AMOUNT}{_BOLD}{_GAP}?(?:±|\+/?-){_GAP}?{_AMOUNT})
      | (?P<range>\[{_AMOUNT}[,;][ ]?{_AMOUNT}\] | {_AMOUNT}[-–]{_AMOUNT}(?![A-Za-wyz0-9]|-\w))
      | (?P<statistic>{_STATISTIC}[ ]?(?=[=<>≤≥⩽⩾≈]))?
        (?:(?P<bound>(?<![-=<>])[<>]=?|[≤≥⩽⩾])[ ]?|(?(statistic)[=≈][ ]?|(?!)))?
        (?P<single>{_AMOUNT}(?:[x×](?!\w)|(?=(?:ms|s|min|h)\b)|(?![A-Za-z0-9_])) | {_NUMBER_WORD}{_PERCENT})
    )""",
    re.VERBOSE | re.IGNORECASE,
)

_FAMILIES = (
    "gpt|chatgpt|claude|opus|sonnet|haiku|gemini|gemma|llama|qwen|mistral|mixtral|grok|deepseek|phi|glm|kimi"
    "|olmo|flash|python|version|release|apache|cc[- ]by"
)
_MONTH = (
    r"(?-i:(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]*(?:ary|ch|il|ust|ber)|[eyt])?\b)\.?"
)
_NO_RESULT = re.compile(
    rf"""\b(?:{_FAMILIES})(?:-|\s*)v?\d+(?:\.\d+)*+(?![ ]?[%/])     # a model or a version
      | (?:\b(?:sections?|sec|tables?|figures?|figs?|appendix|chapter|steps?|eq|equation|experiment|study
            |phase|pages?|pp?(?=\.)|lines?|turn|round)\.?[ ~] | [§\#№][ ]?)
        \d+(?:\.\d+)*+(?![ ]?[%/])(?:(?:[-–]|[ ]and[ ])\d+(?:\.\d+)*+(?![ ]?[%/]))?
      | \b(?:temperature|temp|top[-_ ]?[pk]|seed|max[-_ ]?tokens|\w+[-_ ]penalty|alpha|α)
        \W{{0,4}}(?:of[ ]|to[ ]|was[ ])?{_DIGITS} | (?-i:\bT)[ ]?=[ ]?[01]\.\d+
      | \b9[059][ ]?%[ -]?(?=(?:\w+[ ]){{0,2}}(?:CIs?\b|CrI\b|HDI\b|confidence|credible|interval))
      | \b[\d.]+(?:(?-i:B)\b(?![ ]tokens)|M[ -](?:model|param))                  # a model's size
      | \b(?:arxiv|doi)\W{{0,2}}\S+ | \b\d{{4}}\.\d{{4,5}}\b
      | \b\d+(?:\.\d+){{2,}} | \b\d+[-/]\d\d?[-/]\d+\b | \b\d\d?(?::\d\d)+\b   # versions, dates and times
      | \b\d\d?[ ]{_MONTH} | \b{_MONTH}[ ]\d\d?(?:[-–]\d\d?)?\b(?![%/]|\.\d)
      | \[\d+(?:[,–-][ ]?\d+)*\] | (?<!\S)\(\d\)(?=[ ]\w)                      # citations, and (1) in a list
      | ^[ \t>#*]*\d+(?:\.\d+)*[.)](?=[\s*]) | ^[ \t]*\#+[ *]*\d+(?:\.\d+)*+(?![ ]?[%/]|-)  # lists, sections
      | \A[* ]*[1-9]\d?(?:\.\d\d?)+(?=[ ](?-i:[A-Z][a-z]))                    # a heading with no #
      | ^[ \t]*>+                                                              # a blockquote's edge
    """,
    re.VERBOSE | re.IGNORECASE | re.M,
)
_NO_RESULT_COLUMN = re.compile(
    r"\W*(?:#|no|id|rank|year|seed|temp(?:erature)?|top[-_ ]?[pk]|version|step|turn|round|run)\W*",
    re.IGNORECASE,
)
_YEARS = re.compile(r"(?:19|20)\d\d(?:[-–]\d+)?")
_WORD_BEFORE = re.compile(r"(?<![\w'’])([^\W\d_]\w*)[ \xa0]\Z")
# Words that open a sentence before a count. After any other word with a capital, it is a part of a name.
_OPENERS = re.compile(
    "A(?:bout|cross|fter|ll|mong|nd|nother|round|t)|But|Each|For|From|In|Just|O[fn]|Over|The(?:se)?|Those|Under"
    r"|With(?:in)?|Total|\w+(?:ly|ed|ing)"
)


def parse_number(text: str) -> Typed | None:
    """Parses text that is one number and nothing else, such as "69%", "9 of 12", "3,71" or "p < .05"."""
    found = _NUMBER.fullmatch(text.strip())
    return _parsed(found, len(text) - len(text.lstrip())) if found else None


def numbers_in(text: str, header: str | None = None, offset: int = 0) -> Iterator[Typed]:
    """The results in prose whose code and quotations are blanked out. For a cell, give its column's header.

    Years, dates, versions, names, settings and the numbers of sections are no results.
    """
    if header and _NO_RESULT_COLUMN.fullmatch(header):
        return
    text = _NO_RESULT.sub(lambda found: "\0" * len(found[0]), text)
    at = 0
    while found := _NUMBER.search(text, at):
        at = found.end()
        if found["statistic"] or not re.fullmatch(r"[\d –-]+", found[0]):
            yield _parsed(found, offset)
        elif _follows_name(text, found.start()):
            at = found.start() + len(found[0].split()[0])
        elif not _YEARS.fullmatch(found[0]) and not re.match(r"-\w", text[at : at + 2]):
            yield _parsed(found, offset)


def _follows_name(text: str, at: int) -> bool:
    """Whether the whole number at this offset is a part of a name, as in "Heron 7" or "Seat 2"."""
    before = _WORD_BEFORE.search(text, max(at - 40, 0), at)
    return before is not None and not before[1].islower() and not _OPENERS.fullmatch(before[1])


def _parsed(found: re.Match[str], offset: int) -> Typed:
    notation = next(notation for notation in Notation if found[notation.value])
    figures, at = [], found.start(notation.value)
    while figure := _NUMERAL.search(found.string, at, found.end()):
        figures.append(figure)
        # The dash of a range, and the - of +/-, are no minus signs.
        joint = re.match(r"[-–]|\s?\+/?-", found.string[figure.end() : figure.end() + 4])
        at = figure.end() + (joint.end() if joint else 0)
    numerals = tuple(_numeral(figure, figures, offset) for figure in figures)
    bound = _BOUNDS.get(found["bound"], found["bound"] or "")
    text = " ".join(found[0].replace("**", "").split())
    start, end = offset + found.start(), offset + found.end()
    return Typed(start, end, text, text, numerals=numerals, notation=notation, bound=bound)


def _numeral(figure: re.Match[str], together: list[re.Match[str]], offset: int) -> Numeral:
    """A percent sign holds for both figures of a number, and so does a scale after the second."""
    group = "word" if figure["word"] else "digits"
    if figure["word"]:
        value = Decimal(sum(_WORDS[word] for word in figure["word"].casefold().split("-")))
    else:
        digits = re.sub(r"[\s'’]|(?<!^0)(?<!^\D0),(?=\d{3})", "", figure["digits"].translate(_PLAIN_DIGITS))
        value = Decimal(digits.replace(",", "."))
    scaled = figure if figure["power"] or figure["scale"] else together[-1]
    scale = _SCALES[scaled["scale"].strip().casefold()] if scaled["scale"] else 0
    if scaled["power"]:
        scale = int(scaled["power"].translate(_PLAIN_DIGITS))
    decimals = -int(value.as_tuple().exponent)
    percent = any(other["percent"] for other in together)
    start, end = figure.span(group)
    return Numeral(offset + start, offset + end, figure[group], value, decimals, scale, percent)
