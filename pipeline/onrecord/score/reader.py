"""Reads events and replies when they are asked for, and keeps what the parsers made of sealed ones."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from onrecord.base.cache import Cache
from onrecord.base.jsonio import Json, dumps, loads, sha256
from onrecord.base.project import Project
from onrecord.design.parsers import CallParser
from onrecord.design.schema import Rule
from onrecord.dialects.protocol import Reply
from onrecord.dialects.replies import read_reply
from onrecord.score.status import Status, Verdict
from onrecord.store.events import Event, RequestEvent
from onrecord.store.reader import Entry, JournalFile

E = TypeVar("E", bound=Event)
_RECENT = 256


class EventReader:
    """Reads from the journal on demand, so that large studies fit in memory.

    It keeps the most recent events and replies, since one trial's are read many times in a row.
    """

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


class Verdicts:
    """Keeps the verdicts of sealed replies between checks, since parsing them again is a quarter of a check.

    The key is the rule and the journal file's last hash, which was verified when the study was opened.
    What a study's own code gives, as a measure or a `call` parser, is never kept.
    """

    def __init__(self, project: Project, study: str) -> None:
        self._project, self._study = project, study
        # The rule is held beside its table, so that no other can take its id.
        self._tables: dict[tuple[JournalFile, int], tuple[Rule, dict[str, str]]] = {}

    @functools.cached_property
    def _cache(self) -> Cache:
        return Cache(self._project, f"verdicts-{self._study}")

    def of(self, reply: Entry, rule: Rule, judge: Callable[[], Verdict]) -> Verdict:
        if not reply.file.sealed or isinstance(rule.parser, CallParser):
            return judge()
        table, line = self._table(reply.file, rule), str(reply.line)
        if line in table:
            status, value, why, reading, span, refused_by = loads(table[line])
            return Verdict(Status(status), value, why, reading, span and tuple(span), refused_by)
        verdict = judge()
        fields = verdict.status, verdict.value, verdict.why, verdict.reading, verdict.span, verdict.refused_by
        table[line] = sys.intern(dumps(fields))
        return verdict

    def _table(self, file: JournalFile, rule: Rule) -> dict[str, str]:
        if (file, id(rule)) not in self._tables:
            key = sha256(dumps([file.last, rule.parse, rule.refuse, rule.reasoning_field, rule.lenient]))
            self._tables[file, id(rule)] = rule, self._cache.table(key)
        return self._tables[file, id(rule)][1]

    def save(self) -> None:
        if self._tables:
            self._cache.save()
