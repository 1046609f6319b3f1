"""Which of the numerals in a write-up are results."""

from __future__ import annotations

import re
from collections.abc import Iterator

from onrecord.text.match import Span

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
NUMBER_WORD = (
    rf"(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)(?:-(?:{_UNITS}))?|zero|{_UNITS}|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen"
)
_WHOLE = r"\d+(?:,\d{3}(?!\d))*"
_COUNT = rf"(?:{_WHOLE}|{NUMBER_WORD})"
_VALUE = rf"[-+−]?(?:{_WHOLE}(?:\.\d+|,\d{{1,2}}(?!\d))?|\.\d+)(?:e[-+−]?\d+)?"
_PERCENT = r"[ \xa0\u202f]?(?:[%％]|per\s?cent\b|percentage\s+points?\b|pp\b)"
_FAMILIES = (
    "gpt|chatgpt|claude|opus|sonnet|haiku|gemini|gemma|llama|qwen|mistral|mixtral|grok|deepseek|phi|glm|kimi"
    "|olmo|flash|python|version|release|apache|cc[- ]by"
)
_NO_RESULT = re.compile(
    rf"""\b(?:{_FAMILIES})[- ]?v?\d+(?:\.\d+)*+(?![ ]?[%/])                  # a model or a version
      | \b(?:sections?|sec|tables?|figures?|fig|appendix|chapter|step|eq|equation|experiment|study|phase)
        \.?[ ~]\d+(?:\.\d+)*+(?![ ]?[%/]) | §[ ]?[\d.]+
      | \b(?:temperature|temp|top[-_ ]?[pk]|seed|max[-_ ]?tokens|\w+[-_ ]penalty|alpha|α)
        \W{{0,4}}(?:of[ ]|to[ ]|was[ ])?{_VALUE} | (?-i:\bT)[ ]?=[ ]?[01]\.\d+
      | \b9[059][ ]?%[ -]?(?=(?:\w+[ ])?(?:CIs?\b|CrI\b|HDI\b|confidence|credible|interval))
      | \b(?:arxiv|doi)\W{{0,2}}\S+ | \b\d{{4}}\.\d{{4,5}}\b
      | \b\d+(?:\.\d+){{2,}} | \b\d+[-/]\d\d?[-/]\d+\b | \b\d\d?:\d\d\b     # versions, dates and times
      # list and section numbers
      | ^[ \t>#*]*\d+(?:\.\d+)*[.)](?=\s) | ^[ \t]*\#+[ *]*\d+(?:\.\d+)*+(?![ ]?[%/])
    """,
    re.VERBOSE | re.IGNORECASE | re.M,
)
_RESULT = re.compile(
    rf"""(?<![A-Za-z0-9_/.])(?<![A-Za-z0-9][-,])(?:
        {_WHOLE}[ ]?/[ ]?{_WHOLE}(?![/A-Za-z0-9]|\.\d)
      | (?:{_COUNT}|none)[ \n](?:out[ \n])?of[ \n](?:the[ ]|its[ ]|those[ ]|these[ ])?{_COUNT}\b
      | {_VALUE}(?:{_PERCENT})?[ ]?(?:±|\+/-)[ ]?{_VALUE}(?:{_PERCENT})?
      | \[{_VALUE}%?[,;][ ]?{_VALUE}%?\]
      | (?:{_VALUE}(?:[-–]{_VALUE})?|{NUMBER_WORD}){_PERCENT}
      | (?:[pnrtdzFUκρτβη]|[Rχη][²2]|OR|SD|SE|AUC|kappa)(?:\([\d., ]+\))?[*_]?[ ]?[=<>≤≥≈]
        [ ]?{_VALUE}(?:{_PERCENT})?
      | [-+−]?(?:{_WHOLE})?\.\d++(?:[-–]\d*\.\d+)?(?:e[-+−]?\d+)?(?:[x×]|(?![A-Za-z]))
      | (?P<whole>[-+−]?{_WHOLE}(?:,\d\d?)?)(?![-\w]|\.\d)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_LABELLED = re.compile(r"[^\W\d_][ #]+$")
_NO_RESULT_COLUMN = re.compile(
    r"\W*(?:#|no|id|rank|year|seed|temp(?:erature)?|top[-_ ]?[pk]|version|step|turn|round|run)\W*",
    re.IGNORECASE,
)


def results_in(text: str, column: str | None = None) -> Iterator[Span]:
    """`text` is prose, with code and quotations blanked out. For a table's cell, give its column's header.

    A whole number is taken for a result only in a cell.
    """
    if column and _NO_RESULT_COLUMN.fullmatch(column):
        return
    text = _NO_RESULT.sub(lambda found: "\0" * len(found[0]), text)
    for found in _RESULT.finditer(text):
        whole = found["whole"]
        if whole and (column is None or _YEAR.fullmatch(whole) or _LABELLED.search(text, 0, found.start())):
            continue
        yield found.span()
