"""Tells where a file's records are: in which list of a JSON object, and whether a text is a table at all."""

import re
from collections import Counter
from collections.abc import Iterator

from onrecord.base.errors import listed
from onrecord.base.jsonstream import Listed
from onrecord.base.tables import best_separator, column_key
from onrecord.importers.infer.names import USUAL, usual_role_of
from onrecord.importers.logfile import AmbiguityError, LogFile
from onrecord.importers.messages import as_messages
from onrecord.importers.options import Options, Role, TextShape
from onrecord.importers.rows.labelled import LONG_RULE, LineLabel, recurring_labels, texts_after, trimmed
from onrecord.importers.rows.paths import EACH, jmespath_of
from onrecord.importers.rows.transcripts import NAMES, labels_in, own_labels, own_speakers, parting_rule

_MARKDOWN = (".md", ".markdown")
_TITLE_LINES = 10
_TABULAR = 0.9  # the share of lines that must have as many cells as each other
_LARGEST_HELD = 32 * 2**20
_OF_ONE_TRIAL = {"choices", "rounds", "steps", "exchanges", *USUAL[Role.MESSAGES]} - {"conversations"}


def records_key(log: LogFile) -> str | None:
    """Finds the key of an object like {"data": [...]}, whose one list of objects is the file's records."""
    header, options = log.start.header, log.options
    lists = {key: value.first for key, value in header.items() if isinstance(value, Listed)}
    keys = [key for key, first in lists.items() if isinstance(first, dict)]
    if options.records:  # a large file's list is streamed
        wanted = (key for key in keys if options.records in (jmespath_of((key,)), jmespath_of((key, EACH))))
        return next(wanted, None) if log.path.stat().st_size > _LARGEST_HELD else None
    if len(keys) != 1 or any(as_messages([first]) for first in lists.values()):
        return None
    starts = {role: list(map(_first_step, names)) for role, names in options.mapped.items()}
    given = [start for role in (Role.REPLY, Role.RIVAL, Role.MESSAGES) for start in starts.get(role, ())]
    beside = {column_key(key) for key in header if key != keys[0]}
    is_inside = any(column_key(keys[0]) in names for names in starts.values())
    is_one_trial = column_key(keys[0]) in _OF_ONE_TRIAL and not given
    return None if is_inside or is_one_trial or beside & {*USUAL[Role.REPLY], *given} else keys[0]


def _first_step(path: str) -> str:
    return column_key(re.split(r"[.\[]", path)[0])


def require_table(log: LogFile) -> None:
    """Refuses a text that is no table. One that is headed `response` is a table of one column."""
    options, suffix, text = log.options, log.path.suffix.lower(), log.start.text.lstrip()
    if options.shape or options.pattern or options.format or not text:
        return
    if suffix == ".csv" or (suffix == ".tsv" and "\t" in text):
        return
    separator, share = best_separator(text)
    lines = text.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    cells = [lines[0], *(cell for line in lines if separator in line for cell in line.split(separator))]
    has_header = Role.REPLY in map(usual_role_of, cells) or (options.mapped and separator in lines[0])
    labels = recurring_labels(log)
    is_tabular = has_header or ("\n" in text.rstrip() and share >= _TABULAR)
    is_labelled = labels and (separator not in lines[0] or labels[0] in lines[0].partition(separator)[0])
    if is_tabular and not is_labelled and suffix not in _MARKDOWN:
        return
    shapes = (TextShape.LABELLED, TextShape.WHOLE, TextShape.LINES)
    labelled, whole, by_line = (options.having("shape", shape) for shape in shapes)
    speakers = list(_speaker_choices(log))
    choices = [labelled, *speakers] if any(map(usual_role_of, labels)) else [*speakers, labelled]
    choices += [whole, by_line] if "\n\n" in text.rstrip() else [by_line, whole]
    reason = (
        'this is no table, and no line starts with a usual speaker, like "User:" and "Assistant:". '
        "If it is a conversation, name the speakers with --map prompt=NAME --map reply=NAME."
    )
    raise AmbiguityError(log, reason, choices)


def is_transcript(log: LogFile) -> bool:
    lines = log.start.text.split("\n")
    labels = labels_in(lines, log.options)
    roles = {label.role for label in labels}
    is_named = Role.REPLY in log.options.mapped and log.path.suffix.lower() not in (".csv", ".tsv")
    if "assistant" not in roles or not ("user" in roles or is_named or log.path.suffix.lower() in _MARKDOWN):
        return False
    # In a table, a cell that holds a dialogue opens with a quotation mark.
    return not re.search(r'(^|[,;\t|])"', "\n".join(lines[: labels[0].line]), re.MULTILINE)


def check_transcript(lines: list[str], labels: list[LineLabel], log: LogFile) -> None:
    """Refuses a transcript in which others' words, or a script's, could count as the model's."""
    options, heard = log.options, Counter(label.role for label in labels)
    if not heard["assistant"]:
        raise log.error(
            "no line starts with a model's name. Name the speakers with --map prompt=NAME --map reply=NAME."
        )
    if options.mapped or options.format:
        return
    spans = zip(labels, texts_after(labels, lines, len(lines)), strict=True)
    replies = [text[1:] for label, text in spans if label.role == "assistant"]
    known = {label.name for label in labels}
    inside = Counter(name for reply in replies for name in own_labels(reply))
    others = [name for name, count in inside.items() if count > 1 and count * 2 > len(replies)]
    others = [name for name in others if name in (*recurring_labels(log), *own_speakers(lines))]
    ruled = sum(any(map(LONG_RULE.fullmatch, trimmed(reply).split("\n"))) for reply in replies)
    if others or (ruled > 1 and ruled * 2 > len(replies)):
        what = f"lines that start with {listed(others)}" if others else "a dividing line"
        mark = parting_rule(lines, labels) or labels[0].name
        apart = options.mapping({Role.FIELD: others, Role.CONVERSATION: [mark]})
        records = [options.having("shape", TextShape.LABELLED), apart]
        choices = [*([] if heard["user"] else _speaker_choices(log)), *records]
        choices.append(options.having("format", "transcript"))
        raise AmbiguityError(log, f"most replies run on past {what}, which may not be the model's.", choices)
    starts = {column_key(line.partition(":")[0][:40]) for line in lines if ":" in line}
    if strays := (starts & NAMES.keys()) - set(map(column_key, known)) - {"model"}:
        log.note(
            f"lines that start with {listed(sorted(strays))} were read as part of a message. "
            "If those are speakers, name every speaker with --map prompt=NAME and --map reply=NAME."
        )
    if heard["assistant"] > 1 and heard["system"] < 2:
        log.note("the file was read as one conversation. To part it, add --map conversation=WORDS.")


def _speaker_choices(log: LogFile) -> Iterator[Options]:
    """Offers the names that start lines as models, or the first as the user, parted at any dividing line."""
    lines = log.start.text.split("\n")
    if names := own_speakers(lines):
        rule = parting_rule(lines, labels_in(lines, Options(mapped={Role.REPLY: names})))
        for roles in ({Role.REPLY: names}, {Role.PROMPT: names[:1], Role.REPLY: names[1:]}):
            yield log.options.mapping(roles | {Role.CONVERSATION: [rule] if rule else []})
