"""`--pattern`, which makes a record of each match in a text, with a field for each named group."""

from __future__ import annotations

import re
from collections.abc import Iterator

from onrecord.base.errors import UserError
from onrecord.base.jsonstream import Record
from onrecord.importers.logfile import LogFile


def records(log: LogFile) -> Iterator[Record]:
    pattern = _compiled(log.options.pattern or "")
    text = log.whole_text()
    line, counted, matched = 1, 0, 0
    carried: dict[str, str] = {}
    is_found = False
    for match in pattern.finditer(text):
        line += text.count("\n", counted, match.start())
        counted, matched = match.start(), matched + len(match[0])
        fields = {name: text.strip() for name, text in match.groupdict().items() if text is not None}
        carried |= {name[1:]: fields.pop(name) for name in list(fields) if name.startswith("_")}
        if fields:
            is_found = True
            yield line, carried | fields
    if not is_found:
        raise log.error(
            "--pattern matches no record. In it, ^ is the start of a line, and . takes line breaks too."
        )
    if matched < len(text.strip()):
        log.left_out[f"the {1 - matched / len(text):.0%} of the text that --pattern does not match"] = 1


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern, re.MULTILINE | re.DOTALL)
    except re.error as error:
        raise UserError(f"--pattern is no regular expression: {error}.") from None
    if not compiled.groupindex:
        raise UserError("--pattern names no field. Write each as a group, such as (?P<reply>.*?).")
    return compiled
