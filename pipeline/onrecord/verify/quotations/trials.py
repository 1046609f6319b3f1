"""Reads files of results as trials in memory, where `import` would read them with no doubt."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from onrecord.dialects.replies import read_reply
from onrecord.evidence.passages import RecordPassage
from onrecord.importers.conversation import Conversation, Turn
from onrecord.importers.factors import NOT_RECORDED
from onrecord.importers.in_memory import read_trials
from onrecord.importers.options import Options, reading_options
from onrecord.results import Record, ResultFile, expression
from onrecord.score.stage import BETWEEN
from onrecord.score.trial import Standing


class TrialReader:
    """Notes the format of each file that it read as trials, and the seats at which models spoke."""

    def __init__(self, options: Options | None) -> None:
        self._options = options or Options()
        self.formats: dict[ResultFile, str] = {}
        self.seats: set[str] = set()

    def passages(self, rows: Mapping[ResultFile, Collection[int] | None]) -> Iterator[RecordPassage]:
        """Yields the passages of these files: of all their rows, or at least of those that are given."""
        read = read_trials({file.path: some for file, some in rows.items()}, self._options)
        for file in (file for file in rows if file.path in read):
            self.formats[file], conversations = read[file.path]
            for conversation in conversations:
                self.seats.update(turn.seat for turn in conversation.turns if turn.seat)
                yield from _passages(file, conversation)

    def options_that_verify(self, passage: RecordPassage) -> str:
        """Gives the options under which a field is read as a reply. It is empty if they would not work."""
        record = passage.record
        nested = record.keys[:-1] if record.line is None and record.keys else ()
        records = f"{expression(nested)}[]" if nested else None
        mapped = reading_options([f"reply={passage.field}"], records)
        trying = TrialReader(
            replace(self._options, mapped=self._options.mapped | mapped.mapped, records=records)
        )
        read = trying.passages({record.file: None if record.row is None else {record.row}})
        if not any(other.generated and other.text.strip() == passage.text.strip() for other in read):
            return ""
        return shlex.join(["--map", f"reply={passage.field}", *(["--records", records] if records else [])])


def _passages(file: ResultFile, conversation: Conversation) -> Iterator[RecordPassage]:
    identity, standing = object(), _standing(conversation)
    for index, turn in enumerate(conversation.turns):
        model = turn.model or conversation.model
        models = (model,) if model and model != NOT_RECORDED else ()
        texts = {part: text for part, text in _parts(turn).items() if text}
        record = Record(file, (), ({"model": model} if models else {}) | texts, conversation.line)
        for part, text in texts.items():
            yield RecordPassage(record, (part,), text, models, part, identity, index, standing)


def _standing(conversation: Conversation) -> str:
    values = conversation.fields | conversation.factors
    if values.get("invalidated") is True:
        return str(Standing("invalidated"))
    return str(Standing("abandoned")) if values.get("current") is False and "branch" in values else ""


def _parts(turn: Turn) -> dict[str, str | None]:
    parts: dict[str, str | None] = {"prompt": BETWEEN.join(message.content for message in turn.messages)}
    if turn.raw is not None:
        reply = read_reply(turn.raw)
        calls = [reply.commentary or "", *(f"{call.name}({call.arguments})" for call in reply.calls)]
        parts["reasoning"] = reply.reasoning
        parts["answer"] = reply.answer or reply.refusal
        parts["calls"] = BETWEEN.join(filter(None, calls))
    parts["delivery"] = BETWEEN.join(delivery.text for delivery in turn.deliveries)
    return parts
