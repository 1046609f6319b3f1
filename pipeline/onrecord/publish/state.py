"""Hashes of what can be published of a study, by which a build knows what it may keep."""

import hashlib
from collections.abc import Iterable, Iterator

from onrecord.base.values import text_of
from onrecord.publish.files import declared_files
from onrecord.score.library import AuditedStudy
from onrecord.store.reader import Journal


def hash_of(values: Iterable[object]) -> str:
    """By their `repr`, which keeps the order of a mapping, and takes values that JSON does not."""
    found = hashlib.sha256()
    for value in values:
        found.update(f"{value!r}\n".encode(errors="surrogatepass"))
    return found.hexdigest()


def _journal_state(journal: Journal) -> object:
    """A file's last hash covers every line, and was verified when the study was opened."""
    return [(f.path.name, f.size, f.lines, f.last, f.seal, f.torn) for f in journal.files]


def text_state(study: AuditedStudy) -> Iterator[object]:
    """What decides its trials and their text."""
    yield study.name, study.design, study.written
    yield _journal_state(study.journal)


def stored_state(study: AuditedStudy) -> Iterator[object]:
    """All its files."""
    yield from text_state(study)
    yield from declared_files(study).items()
    for name, audit in study.audits.items():
        yield name, audit.book, _journal_state(audit.journal)


def computed_state(study: AuditedStudy) -> Iterator[object]:
    """What its Python gives. That may read any file or package, so it is run, and its results are taken."""
    measures = [column for column in study.columns.everything().values() if column.kind == "measure"]
    for trial in study.trials:
        values = [column.get(trial) for column in measures]
        verdicts = [stage.verdict for stage in trial.stages.values()]
        yield trial.id, verdicts, values, list(map(text_of, values))
    yield from {id(trial.planned.condition): trial.planned.condition for trial in study.trials}.values()
    for audit in study.audits.values():
        yield [trial.id for trial in audit.selection]
        for name, coding in audit.codings.items():
            yield name
            yield from coding.items()
