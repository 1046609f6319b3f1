"""What a study holds already, so that importing again adds nothing twice."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json
from onrecord.base.project import STUDY_FILE
from onrecord.design.studyfile import read_design
from onrecord.dialects.replies import read_reply
from onrecord.importers.conversation import Conversation
from onrecord.store.events import ReplyEvent, TrialEvent
from onrecord.store.reader import Entry, read_journal


@dataclass(frozen=True, slots=True)
class Known:
    trial: str
    failures: int
    attempt: str | None  # at its sample, where a tool retries


class Recorded:
    """A trial is known by its identity, which is a hash of what was read."""

    def __init__(self, folder: Path) -> None:
        self.by_identity: dict[str, Known] = {}
        self.by_sample: dict[str, Known] = {}
        self.setups: Counter[str] = Counter()  # the last repeat of each
        self.factors: set[str] = set()
        self._by_place: dict[tuple[Any, ...], list[list[Entry]]] = {}
        if any((folder / name).exists() for name in (STUDY_FILE, "study.yaml", "journal", "seals")):
            _check_design(folder)
            for entries in read_journal(folder).by_trial.values():
                self._index(entries)

    def _index(self, entries: list[Entry]) -> None:
        event = entries[0].read(TrialEvent)
        source = event.source or {}
        if "identity" not in source:
            return
        asked, attempt = source.get("sample") or (None, None)
        known = Known(event.trial, sum(entry.type == "failure" for entry in entries), attempt)
        self.by_identity[source["identity"]] = known
        if asked:
            self.by_sample[asked] = known
        self.setups[source["setup"]] = max(self.setups[source["setup"]], event.repeat)
        self.factors.update(event.factors)
        place = source["sha256"], source.get("line"), source.get("key")
        self._by_place.setdefault(place, []).append(entries)

    def has_twin(self, file: Json, conversation: Conversation) -> bool:
        """Whether the study holds these replies, from the same place in the same file."""
        replies = _words([turn.raw for turn in conversation.turns if turn.raw])
        for entries in self._by_place.get((file["sha256"], conversation.line, conversation.key), []):
            if replies == _words([entry.read(ReplyEvent).raw for entry in entries if entry.type == "reply"]):
                return True
        return False


def _words(replies: list[Json]) -> list[tuple[str, Any]]:
    said = [("".join(read_reply(raw).content.split()), raw.get("id")) for raw in replies]
    return [each for each in said if each[0]]


def _check_design(folder: Path) -> None:
    design, document = read_design(folder)
    if design.panels or design.redacted_from:
        kind = "is a redacted copy" if design.redacted_from else "has a design of its own"
        raise UserError(
            f"this study {kind}, so nothing can be imported into it. Give --study a new name.", document.path
        )
