"""Reads events from the journal when they are asked for, so that large studies fit in memory."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from onrecord.base.jsonio import Json
from onrecord.dialects.replies import Reply, read_reply
from onrecord.store.events import Event, RequestEvent
from onrecord.store.reader import Entry

E = TypeVar("E", bound=Event)
_RECENT = 256


class EventReader:
    """Keeps the most recent events and replies, since one trial's are read many times in a row."""

    def __init__(self) -> None:
        self.stored = functools.lru_cache(_RECENT)(self._load)
        self._typed: Callable[..., Any] = functools.lru_cache(_RECENT)(self._as_event)
        self.reply = functools.lru_cache(_RECENT)(self._parse)

    def read(self, entry: Entry, kind: type[E]) -> E:
        event: E = self._typed(entry, kind)
        return event

    def _as_event(self, entry: Entry, kind: type[Event]) -> Any:
        return kind.from_stored(self.stored(entry))

    def _load(self, entry: Entry) -> Json:
        return entry.stored()

    def _parse(self, entry: Entry, reasoning_field: str | None, request: Entry | None) -> Reply:
        sent = self.read(request, RequestEvent) if request else None
        return read_reply(self.stored(entry)["raw"], reasoning_field, sent)
