"""Conversations that branch, because someone edited a message, asked again or went back."""

from collections.abc import Iterator

from onrecord.base.jsonio import Json
from onrecord.importers.conversation import Conversation
from onrecord.importers.logfile import LogFile

REPEATED = "branches repeat the turns before they part. Select current=true to count each conversation once."


class BranchedHistory:
    """The messages of a log that only grows, but in which the conversation may be wound back."""

    def __init__(self) -> None:
        self.messages: list[Json] = []
        self._abandoned: list[list[Json]] = []

    def rewind(self, kept: int) -> None:
        """Goes on from the first `kept` messages. What was said after them stays as a branch."""
        if any(message.get("role") not in ("user", "system") for message in self.messages[kept:]):
            self._abandoned.append(self.messages)
        self.messages = self.messages[:kept]

    def threads(self, head: Conversation) -> Iterator[Conversation]:
        """Yields threads of calls that start afresh and take nothing back. All count, in the order made."""
        for number, messages in enumerate(filter(None, [*self._abandoned, self.messages]), 1):
            conversation = head.copy(fields=head.fields | {"thread": number})
            conversation.add(messages)
            yield conversation

    def conversations(self, head: Conversation, log: LogFile) -> Iterator[Conversation]:
        if self._abandoned:
            log.note(REPEATED)
        for number, messages in enumerate(filter(None, [self.messages, *self._abandoned]), 1):
            conversation = head.copy(fields=head.fields | {"branch": number, "current": number == 1})
            conversation.add(messages)
            yield conversation
