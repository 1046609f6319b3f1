"""Conversations that branch, because someone edited a message, asked again or went back."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.jsonstream import JsonStream, Record
from onrecord.importers.archives import open_archive
from onrecord.importers.conversation import Conversation
from onrecord.importers.logfile import LogFile

REPEATED = "branches repeat the turns before they part. Select current=true to count each conversation once."
_MEMBER = re.compile(r"(.*/)?conversations(-\d+)?\.json")


def exported(log: LogFile) -> Iterator[Record]:
    """The conversations of a chat product's export, packed or not."""
    if log.start.members is None:
        yield from log.records()
        return
    with open_archive(log.path) as archive:
        names = list(filter(_MEMBER.fullmatch, archive.namelist()))
        if others := len(archive.namelist()) - len(names):
            log.left_out["other files in the archive, which hold no conversations"] = others
        for name in names:
            with io.TextIOWrapper(archive.open(name), encoding="utf-8-sig") as file:
                yield from JsonStream(file, log.path).records()


def first_exported(log: LogFile) -> Json:
    if not any(map(_MEMBER.fullmatch, log.start.members or ())):
        return log.start.first
    return next((record for _, record in exported(log) if isinstance(record, dict)), {})


def tree_paths(parents: Mapping[str, str | None]) -> list[list[str]]:
    """From the root to each leaf. Parents are followed, since newer exports leave out the children."""
    inner = set(parents.values())
    paths = []
    for leaf in (key for key in parents if key not in inner):
        path = [leaf]
        while (parent := parents[path[-1]]) in parents and len(path) <= len(parents):
            path.append(str(parent))
        paths.append(path[::-1])
    reached = {node for path in paths for node in path}
    if len(reached) < len(parents) or any(len(path) > len(parents) for path in paths):
        raise UserError("this conversation's messages form a loop. Export it again.")
    return paths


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
        """For calls that start afresh without taking anything back. All count, in the order made."""
        for number, messages in enumerate(filter(None, [*self._abandoned, self.messages]), 1):
            conversation = head.copy()
            conversation.fields["thread"] = number
            conversation.add(messages)
            yield conversation

    def conversations(self, head: Conversation, log: LogFile) -> Iterator[Conversation]:
        if self._abandoned:
            log.note(REPEATED)
        for number, messages in enumerate(filter(None, [self.messages, *self._abandoned]), 1):
            conversation = head.copy()
            conversation.fields |= {"branch": number, "current": number == 1}
            conversation.add(messages)
            yield conversation
