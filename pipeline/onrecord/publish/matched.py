"""What a study's redaction rules match anywhere in it, and the mask that follows from that."""

import functools
from collections.abc import Iterator
from dataclasses import replace

from onrecord.base.jsonio import Json
from onrecord.design.credentials import credentials_in
from onrecord.design.redaction import Mask, SlowRule
from onrecord.design.spellings import plainest
from onrecord.dialects.replies import Reply
from onrecord.publish.files import declared_files
from onrecord.publish.masking import masked_event, masked_value
from onrecord.score.library import AuditedStudy
from onrecord.score.reader import EventReader
from onrecord.store.lines import HASH
from onrecord.store.reader import Entry, Journal

# Shorter matches are too likely to stand elsewhere by chance, so they are masked only where a rule applies.
SHORTEST_EVERYWHERE = 6


class Matches:
    """The texts that some rules have matched, and the mask that hides them wherever they stand."""

    def __init__(self, rules: Mask) -> None:
        self.words: set[str] = set()  # each as it is stored, and in its plainest spelling
        self._rules = rules
        self._count = 0

    def note(self, text: str) -> str:
        """Takes in what the rules match in a text, which it gives back unchanged."""
        for start, end in self._rules.spans(text):
            self._add(text[start:end])
        return text

    def note_credentials(self, json_text: str) -> None:
        """Takes in those that only their field's name gives away, as in {"DB_PASSWORD": "..."}."""
        for secret in credentials_in(json_text) if self._rules.has_credentials else ():
            self._add(secret)

    def _add(self, words: str) -> None:
        self._count += 1
        if words not in self.words:
            self.words |= {words, plainest(words).strip()} - {""}

    @functools.cached_property
    def mask(self) -> Mask:
        """A rule like `(?<=Patient: )\\w+` needs its context, which a column or a later mention lacks."""
        long = (word for word in self.words if len(word) >= SHORTEST_EVERYWHERE)
        return self._rules.with_words({word for word in long if not self._rules.spans(word)})


class StudyMatches(Matches):
    """Reads the whole study once. Raises UserError if a rule takes too long."""

    def __init__(self, study: AuditedStudy) -> None:
        ids = {trial.id[:length] for trial in study.trials for length in (8, 12, 20)}
        super().__init__(Mask(study.design.redact, ids=ids))
        self._lines: set[str] = set()  # the hashes of the journals' lines that have a match
        try:
            self._read(study)
        except SlowRule as error:
            raise study.document.error(("redact",), error.message) from None

    def is_in(self, line: bytes) -> bool:
        """Whether a journal's line may hold something to mask."""
        if line[HASH].decode() in self._lines:
            return True
        return bool(self.mask.words) and _may_hold(line.decode(), self.mask)

    def _read(self, study: AuditedStudy) -> None:
        for journal in (study.journal, *(audit.journal for audit in study.audits.values())):
            for entry in _entries(journal):
                line, before = entry.raw().decode(), self._count
                if _may_hold(line, self._rules):
                    masked_event(entry.stored(), self.note)
                    self.note_credentials(line)
                if self._count > before:
                    self._lines.add(line[HASH])
        designs = [study.design.model_copy(update={"redact": ()}), *(m.design for m in study.manifests)]
        masked_value([designs, [m.sources for m in study.manifests]], self.note)
        masked_value([audit.book for audit in study.audits.values()], self.note)
        for name, data in declared_files(study).items():
            if name != study.file.name:  # which holds the rules themselves
                self.note(data.decode(errors="replace"))


def _may_hold(line: str, mask: Mask) -> bool:
    """Whether a journal's line may hold something to mask. A secret may span two parts of a reply."""
    return mask.may_match(line) or line.count('"text":') > 1


def _entries(journal: Journal) -> Iterator[Entry]:
    yield from journal.general
    for entries in journal.by_trial.values():
        yield from entries


class MaskedReader(EventReader):
    def __init__(self, matched: StudyMatches) -> None:
        super().__init__()
        self._matched = matched

    def _load(self, entry: Entry) -> Json:
        event = super()._load(entry)
        return masked_event(event, self._matched.mask) if self._matched.is_in(entry.raw()) else event

    def _parse(self, entry: Entry, reasoning_field: str | None, request: Entry | None) -> Reply:
        """A continuation is joined to its prefix as it is read, and a secret may span the two."""
        reply, mask = super()._parse(entry, reasoning_field, request), self._matched.mask
        if request is None:
            return reply
        reasoning = reply.reasoning and mask(reply.reasoning)
        return replace(reply, answer=mask(reply.answer), content=mask(reply.content), reasoning=reasoning)
