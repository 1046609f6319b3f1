"""Cuts a transcript into conversations, and those into messages."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from onrecord.base.errors import listed
from onrecord.base.jsonio import Json
from onrecord.importers.conversation import Conversation
from onrecord.importers.logfile import LogFile
from onrecord.importers.messages import Cast
from onrecord.importers.options import Role
from onrecord.importers.rows.labelled import LONG_RULE, trimmed
from onrecord.importers.rows.speakers import MAPPED, SpeakerLabel

_RULE = re.compile(r"\n\s*\n(---+|\*\*\*+|___+)$")
_MODEL = re.compile(r"^\W*model\W*:[\s*]*(\S.*?)\s*$", re.IGNORECASE | re.MULTILINE)
_Part = tuple[
    str, list[SpeakerLabel], int
]  # a conversation's heading, its labels, and the line where it ends


def read_transcript(lines: list[str], labels: list[SpeakerLabel], log: LogFile) -> Iterator[Conversation]:
    mapped = log.options.mapped
    for label in labels:
        log.read_as[label.name] = {"user": "prompt", "assistant": "reply"}.get(label.role, label.role)
    applying = {*MAPPED, Role.CONVERSATION, Role.SUPPLIED, Role.IGNORE, Role.FAILED}
    if idle := [role.value for role in mapped if role not in applying]:
        log.note(f"--map {listed(idle)} does nothing in a transcript.")
    openings = [*map(str.lstrip, lines), *(label.name for label in labels)]
    for mark in mapped.get(Role.CONVERSATION, ()):
        if not any(opening.startswith(mark) for opening in openings):
            log.note(f'no line starts with "{mark}", so no conversation starts there.')
    supplied = int(mapped[Role.SUPPLIED][0]) if Role.SUPPLIED in mapped else None
    parts = _as_calls(lines, labels) or _parted(lines, labels, mapped.get(Role.CONVERSATION, []))
    if trimmed(lines[parts[-1][2] :]):
        log.left_out[f"line {parts[-1][2] + 1} and all after it, where nobody speaks"] = 1
    for above, part, end in parts:
        if above:
            log.note("the text above the first speaker is no message, and is kept with the trial's source.")
        model = _MODEL.search(above)
        conversation = Conversation(line=part[0].line + 1, model=model and model[1])
        conversation.extra = {"heading": above} if above else {}
        messages = _messages(lines, part, end, conversation, log)
        conversation.add(messages, cast=Cast(supplied=supplied))
        yield conversation


def _as_calls(lines: list[str], labels: list[SpeakerLabel]) -> list[_Part]:
    """Parts a log of several calls, in which each has its system message again."""
    if [label.role for label in labels] != ["system", "user", "assistant"] * (len(labels) // 3):
        return []
    above = "\n".join(lines[: labels[0].line]).strip()
    ends = [*(label.line for label in labels[3::3]), len(lines)]
    return [(above, labels[3 * place : 3 * place + 3], end) for place, end in enumerate(ends)]


def _parted(lines: list[str], labels: list[SpeakerLabel], marks: list[str]) -> list[_Part]:
    """Starts a new conversation wherever a label, or else a line, starts with one of the marks."""
    by_line = {label.line: label for label in labels}
    cuts = [label.line for label in labels if label.name in marks]
    cuts = cuts or [number for number, line in enumerate(lines) if line.lstrip().startswith(tuple(marks))]
    parts, top = [], 0
    for start, end in itertools.pairwise([0, *cuts, len(lines)]):
        if own := [by_line[number] for number in range(start, end) if number in by_line]:
            above = lines[top : own[0].line]
            parts.append((trimmed(above) if marks else "\n".join(above).strip(), own, end))
            top = end
    return parts


def parting_rule(lines: list[str], labels: list[SpeakerLabel]) -> str:
    """Finds a dividing line after which the same speaker always starts an exchange."""
    rules = Counter(line.strip() for line in lines if LONG_RULE.fullmatch(line))
    for rule, _ in rules.most_common():
        parts = [part for _, part, _ in _parted(lines, labels, [rule])]
        if len(parts) > 1 and len({part[0].name for part in parts}) == 1 and len(labels) >= 2 * len(parts):
            return rule
    return ""


def _messages(
    lines: list[str], labels: list[SpeakerLabel], last: int, head: Conversation, log: LogFile
) -> list[Json]:
    """Makes a message of each label. What is no message goes into the fields of `head`."""
    mapped, messages, thoughts = log.options.mapped, [], []
    for label, end in zip(labels, [*(label.line for label in labels[1:]), last], strict=True):
        own = [lines[label.line][label.end :], *lines[label.line + 1 : end]]
        text = (
            trimmed(own)
            if Role.CONVERSATION in mapped
            else _RULE.sub("", "\n".join(own).rstrip()).strip("\n")
        )
        if label.role == "field":
            head.fields[label.name] = "\n".join(filter(None, [head.fields.get(label.name), text]))
        elif label.role == "reasoning":
            thoughts.append(text)
        else:
            seat = label.name if len(mapped.get(Role.REPLY, ())) > 1 else None
            messages.append({"role": label.role, "content": text, "seat": seat})
            if thoughts and label.role == "assistant":
                messages[-1]["reasoning"], thoughts = "\n\n".join(thoughts), []
    if thoughts:
        messages.append({"role": "assistant", "content": "", "reasoning": "\n\n".join(thoughts)})
    return messages
