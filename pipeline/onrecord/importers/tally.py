"""What one file held, counted while it is read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from onrecord.dialects.protocol import CUT_OFF
from onrecord.dialects.replies import Reply
from onrecord.importers.conversation import Conversation, Score, Turn, stage_name
from onrecord.importers.logfile import LogFile
from onrecord.importers.options import Role
from onrecord.importers.preview import one_line, preview, says_something
from onrecord.importers.stored_errors import may_be_a_scripts, stored_error


@dataclass
class FileSummary:
    log: LogFile
    trials: int = 0
    first: list[str] = field(default_factory=list)  # its first trial, or the first that has a reply
    shown: int = 0  # the number of that trial, once one has a reply
    stages: Counter[str] = field(default_factory=Counter)
    unprompted: int = 0
    models: Counter[str] = field(default_factory=Counter)
    stored_errors: Counter[str] = field(default_factory=Counter)  # by their text
    affected: int = 0  # trials with a stored error
    first_error: str = ""
    labelled_errors: int = 0
    script_texts: Counter[str] = field(default_factory=Counter)

    def count(self, conversation: Conversation, replies: list[Reply | None], scores: list[Score]) -> None:
        """Counts a conversation, and turns its stored errors into failures, where the user asked for that."""
        has_error = False
        marks = self.log.options.mapped.get(Role.FAILED, ())
        for index, (turn, reply) in enumerate(zip(conversation.turns, replies, strict=True)):
            if reply and any(mark in reply.content for mark in marks):
                turn.fail(reply.content.strip())
                reply = None
            elif reply and (error := stored_error(reply)):
                has_error = True
                self.stored_errors[" ".join(error.split())[:200]] += 1
                self.labelled_errors += any(score.turn % len(replies) == index for score in scores)
                where = f"line {conversation.line}" if conversation.line else conversation.key
                self.first_error = self.first_error or f"{where}, {stage_name(index)}"
                if self.log.options.errors_as_failed:
                    turn.fail(error)
                    reply = None
            elif reply and may_be_a_scripts(reply):
                self.script_texts[one_line(reply.content)] += 1
            self.models[turn.model or conversation.model or ""] += 1
            self.unprompted += not turn.messages
            for kind in _kinds(turn, reply):
                self.stages[kind] += 1
        self.affected += has_error
        named = {bool(turn.model or turn.raw.get("model")) for turn in conversation.turns if turn.raw}
        if len(named) > 1 and any(turn.raw and turn.raw.get("model") for turn in conversation.turns):
            self.log.note("a reply that names no model is credited to the model of its trial.")
        if not self.shown and says_something(conversation):
            self.shown, self.first = self.trials, preview(conversation)
        self.first = self.first or preview(conversation)


def _kinds(turn: Turn, reply: Reply | None) -> Iterator[str]:
    if any("role" not in delivery.data for delivery in turn.deliveries):
        yield "with tool results"
    if reply is None:
        yield "with no reply" if turn.failure is None else "failed"
        return
    yield "replies"
    if reply.finish in CUT_OFF:
        yield "truncated"
    if reply.refusal or reply.blocked:
        yield "refused"
    if not reply.finish:
        yield "with no stated ending"
    if reply.reasoning:
        yield "with reasoning"
