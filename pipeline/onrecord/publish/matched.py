"""What a study's redaction rules match anywhere in it, and the mask that follows from that."""

import functools
import itertools
from dataclasses import replace

from onrecord.base.cache import Cache
from onrecord.base.jsonio import Json, loads
from onrecord.base.project import Project
from onrecord.design.credentials import credentials_in, scanner_version
from onrecord.design.redaction import Mask, SlowRule
from onrecord.design.spellings import plainest
from onrecord.dialects.protocol import Reply
from onrecord.publish.files import declared_files
from onrecord.publish.masking import joined_parts, masked_event, masked_value
from onrecord.score.library import AuditedStudy
from onrecord.score.reader import EventReader
from onrecord.store.reader import Entry, JournalFile

# Shorter matches are too likely to stand elsewhere by chance, so they are masked only where a rule applies.
SHORTEST_EVERYWHERE = 6


class Matches:
    """The texts that some rules have matched, and the mask that hides them wherever they stand."""

    def __init__(self, rules: Mask) -> None:
        self.words: set[str] = set()  # each as it is stored, and in its plainest spelling
        self._rules = rules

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
        if words not in self.words:
            self.words |= {words, plainest(words).strip()} - {""}

    @functools.cached_property
    def mask(self) -> Mask:
        """A rule like `(?<=Patient: )\\w+` needs its context, which a column or a later mention lacks."""
        long = (word for word in self.words if len(word) >= SHORTEST_EVERYWHERE)
        return self._rules.with_words({word for word in long if not self._rules.spans(word)})


class StudyMatches(Matches):
    """Raises UserError if a rule takes too long.

    A quick test picks the journals' lines that may hold a match, and only those are read closely. Their
    numbers are cached, and never their text.
    """

    def __init__(self, study: AuditedStudy) -> None:
        ids = {trial.id[:length] for trial in study.trials for length in (8, 12, 20)}
        super().__init__(Mask(study.design.redact, ids=ids))
        self._suspect_lines: dict[str, set[int]] = {}  # by the last hash of their file
        try:
            self._read(study)
        except SlowRule as error:
            raise study.document.error(("redact",), error.message) from None

    @functools.cached_property
    def _words_alone(self) -> Mask:
        return Mask((), self.mask.words)

    def may_be_in(self, file: JournalFile, number: int, line: bytes) -> bool:
        """Whether a journal's line, of this number in its file, may hold something to mask."""
        if number in self._suspect_lines[file.last]:
            return True
        return bool(self.mask.words) and may_hold(line, self._words_alone)

    def _read(self, study: AuditedStudy) -> None:
        rules = [study.design.redact, scanner_version()]
        cache = Cache(Project(study.folder.parents[1]), f"suspects-{study.name}", rules)
        for file, entries in _entries_by_file(study).items():
            if cache.get(file.last) is None:
                cache.set(file.last, [entry.line for entry in entries if may_hold(entry.raw(), self._rules)])
            suspects = self._suspect_lines[file.last] = set(cache.get(file.last))
            for entry in entries:
                if entry.line in suspects:
                    masked_event(entry.stored(), self.note)
                    self.note_credentials(entry.raw().decode())
        cache.save()
        designs = [study.design.model_copy(update={"redact": ()}), *(m.design for m in study.manifests)]
        masked_value([designs, [m.sources for m in study.manifests]], self.note)
        masked_value([audit.book for audit in study.audits.values()], self.note)
        for name, data in declared_files(study).items():
            if name != study.file.name:  # which holds the rules themselves
                self.note(data.decode(errors="replace"))


def may_hold(line: bytes, mask: Mask) -> bool:
    """A quick test, which passes every line of a journal that has something to hide."""
    if mask.may_match(line.decode(errors="replace")):
        return True
    has_parts = line.count(b'"text":') > 1
    return has_parts and any(map(mask.may_match, joined_parts(loads(line).get("raw"))))


def _entries_by_file(study: AuditedStudy) -> dict[JournalFile, list[Entry]]:
    journals = [study.journal, *(audit.journal for audit in study.audits.values())]
    by_file: dict[JournalFile, list[Entry]] = {file: [] for journal in journals for file in journal.files}
    for journal in journals:
        for entry in itertools.chain(journal.general, *journal.by_trial.values()):
            by_file[entry.file].append(entry)
    return by_file


class MaskedReader(EventReader):
    def __init__(self, matched: StudyMatches) -> None:
        super().__init__()
        self._matched = matched

    def _load(self, entry: Entry) -> Json:
        line = entry.raw()
        event: Json = loads(line)
        is_suspect = self._matched.may_be_in(entry.file, entry.line, line)
        return masked_event(event, self._matched.mask) if is_suspect else event

    def _parse(self, entry: Entry, reasoning_field: str | None, request: Entry | None) -> Reply:
        """A continuation is joined to its prefix as it is read, and a secret may span the two."""
        reply, mask = super()._parse(entry, reasoning_field, request), self._matched.mask
        if request is None:
            return reply
        reasoning = reply.reasoning and mask(reply.reasoning)
        return replace(reply, answer=mask(reply.answer), content=mask(reply.content), reasoning=reasoning)
