"""Finds the lines of a transcript on which somebody speaks, and cuts it into conversations and messages."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from onrecord.base.errors import listed
from onrecord.base.jsonio import Json
from onrecord.base.tables import column_key
from onrecord.importers.conversation import Conversation
from onrecord.importers.logfile import LogFile
from onrecord.importers.messages import SPEAKERS, Cast
from onrecord.importers.options import Options, Role
from onrecord.importers.rows.labelled import COLOURS, LONG_RULE, LineLabel, texts_after, trimmed

_ROUND = r"(?i:round|turn) \d+"
_NAME = (
    rf"(?:{_ROUND} ?[-–—:|] )??(?P<name>(?!{_ROUND} ?[-–—:|] )[^\W\d][\w .-]{{0,30}}?)"
    rf"(?: said| [-–—|] {_ROUND})?(?: \([^)\n]{{1,40}}\))?"
)
_STYLES = tuple(
    re.compile(COLOURS + style.replace("NAME", _NAME))
    for style in (
        r"#{1,6} +(?:[^\w\s*]+ )?\**NAME:?\**:? *$",
        r"#{1,6} +NAME: +",
        r"(?:\*\*|__)NAME(?::(?:\*\*|__)|(?:\*\*|__)(?::| *$)) *",
        r"\[NAME\]:? *",
        r"(?:\[[\d :./T-]+\] )?NAME:" + COLOURS + r"(?:[ \xa0]+|$)",
    )
)
_FENCE = re.compile(r" {0,3}(```+|~~~+)(?!.*```)")
_NUMBER = re.compile(r" *\d+$")  # as in "Thought 2"
MAPPED = {
    Role.PROMPT: "user",
    Role.REPLY: "assistant",
    Role.SYSTEM: "system",
    Role.REASONING: "reasoning",
    Role.FIELD: "field",
}
_MOST_SPEAKERS = 8
_VERSIONED = re.compile(r"(chatgpt|gpt|claude|gemini)\d")
NAMES = {"prompt": "user", "response": "assistant"} | {
    name: role for name, role in SPEAKERS.items() if role in ("user", "assistant", "system")
}
_CLOSING_RULE = re.compile(r"\n\s*\n(---+|\*\*\*+|___+)$")
_MODEL = re.compile(r"^\W*model\W*:[\s*]*(\S.*?)\s*$", re.IGNORECASE | re.MULTILINE)
_Part = tuple[str, list[LineLabel], int]  # a conversation's heading, its labels, and the line where it ends


def _outside_code(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    fence = ""
    for number, line in enumerate(lines):
        mark = _FENCE.match(line)
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence):
            fence = ""
        if not fence:
            yield number, line


def labels_in(lines: list[str], options: Options) -> list[LineLabel]:
    """Finds where each speaker starts. One who is named but never shows in the first style has another."""
    found = list(_labels(lines, options, set()))
    named = {column_key(name) for role in MAPPED for name in options.mapped.get(role, ())}
    unseen = named - {column_key(label.name) for label in found}
    return list(_labels(lines, options, unseen)) if unseen else found


def _labels(lines: list[str], options: Options, apart: set[str]) -> Iterator[LineLabel]:
    """A reply may quote a dialogue, so only the first style and each side's first name count."""
    mapped = {column_key(name): role for key, role in MAPPED.items() for name in options.mapped.get(key, ())}
    ignored = set(map(column_key, options.mapped.get(Role.IGNORE, ())))
    names = {key: role for key, role in NAMES.items() if role not in mapped.values()} | mapped
    styles: dict[str, re.Pattern[str]] = {}
    speakers: dict[str, str] = {}
    for number, line in _outside_code(lines):
        for style in _STYLES:
            found = style.match(line)
            name = found["name"] if found else ""
            if column_key(name) not in mapped and column_key(_NUMBER.sub("", name)) in mapped:
                name = _NUMBER.sub("", name)
            key = column_key(name)
            role = names.get(key) or ("assistant" if _VERSIONED.match(key) else None)
            is_heading = key == "model" and not speakers  # "Model: gpt-4o" above the conversation
            if not found or not role or key in ignored or is_heading:
                continue
            whose = key if key in apart else ""
            if styles.get(whose, style) is not style:
                continue
            if role == "system" and "assistant" in speakers and role not in speakers:
                continue
            if speakers.setdefault(role, key) == key or key in mapped:
                styles[whose] = style
                yield LineLabel(name, number, found.end(), role=role)
            break


def own_speakers(lines: list[str]) -> list[str]:
    """Finds the names that start lines again and again, all in one style."""
    for style in _STYLES:
        found = [start["name"].strip() for _, line in _outside_code(lines) if (start := style.match(line))]
        for counts in (Counter(found), Counter(_NUMBER.sub("", name) for name in found)):
            least = max(1, counts.total() / 100)
            names = [name for name, count in counts.items() if count > least and len(name.split()) <= 3]
            if 1 < len(names) <= _MOST_SPEAKERS and sum(map(counts.__getitem__, names)) * 2 > counts.total():
                return names
    return []


def own_labels(lines: list[str]) -> list[str]:
    """Lists every name that starts one of these lines, in any style."""
    found = (style.match(line) for _, line in _outside_code(lines) for style in _STYLES)
    return list(dict.fromkeys(start["name"].strip() for start in found if start))


def read_transcript(lines: list[str], labels: list[LineLabel], log: LogFile) -> Iterator[Conversation]:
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


def _as_calls(lines: list[str], labels: list[LineLabel]) -> list[_Part]:
    """Parts a log of several calls, in which each has its system message again."""
    if [label.role for label in labels] != ["system", "user", "assistant"] * (len(labels) // 3):
        return []
    above = "\n".join(lines[: labels[0].line]).strip()
    ends = [*(label.line for label in labels[3::3]), len(lines)]
    return [(above, labels[3 * place : 3 * place + 3], end) for place, end in enumerate(ends)]


def _parted(lines: list[str], labels: list[LineLabel], marks: list[str]) -> list[_Part]:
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


def parting_rule(lines: list[str], labels: list[LineLabel]) -> str:
    """Finds a dividing line after which the same speaker always starts an exchange."""
    rules = Counter(line.strip() for line in lines if LONG_RULE.fullmatch(line))
    for rule, _ in rules.most_common():
        parts = [part for _, part, _ in _parted(lines, labels, [rule])]
        if len(parts) > 1 and len({part[0].name for part in parts}) == 1 and len(labels) >= 2 * len(parts):
            return rule
    return ""


def _messages(
    lines: list[str], labels: list[LineLabel], last: int, head: Conversation, log: LogFile
) -> list[Json]:
    """Makes a message of each label. What is no message goes into the fields of `head`."""
    mapped, messages, thoughts = log.options.mapped, [], []
    for label, own in zip(labels, texts_after(labels, lines, last), strict=True):
        whole = _CLOSING_RULE.sub("", "\n".join(own).rstrip()).strip("\n")
        text = trimmed(own) if Role.CONVERSATION in mapped else whole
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
