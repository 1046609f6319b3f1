"""Keeps what the parsers made of sealed replies, since reading them all again is a quarter of a check."""

import functools
import sys
from collections.abc import Callable

from onrecord.base.cache import Cache
from onrecord.base.jsonio import dumps, loads, sha256
from onrecord.base.project import Project
from onrecord.design.ownparsers import CallParser
from onrecord.design.schema import Rule
from onrecord.score.status import Status, Verdict
from onrecord.store.reader import Entry, JournalFile


class Verdicts:
    """Keyed by the rule and by the journal file's last hash, which was verified when the study was opened.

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
