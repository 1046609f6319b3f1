"""Which of a study's files a site hands out, and the hashes by which a build knows what it may keep."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from onrecord.base.errors import relative
from onrecord.base.values import text_of
from onrecord.design.declared import declared_data, declared_modules
from onrecord.design.lineage import Lineage
from onrecord.design.manifest import encode_manifest
from onrecord.score.library import AuditedStudy
from onrecord.store.reader import Journal, verified_bytes

Files = Iterator[tuple[str, bytes]]  # each with its path within the study


def study_files(study: AuditedStudy) -> Files:
    """Its design, its code and its evidence. Stray notes, scripts and packets stay private."""
    yield from declared_files(study).items()
    yield from evidence_files(study.folder, study.journal)
    for name, audit in study.audits.items():
        for file, data in evidence_files(audit.folder, audit.journal):
            yield f"audits/{name}/{file}", data


def declared_files(study: AuditedStudy) -> dict[str, bytes]:
    """The study file and codebooks with the files that they name, and the code with those that it names."""
    found = dict(study.document.files)
    for audit in study.audits.values():
        found |= audit.document.files
        if audit.book.file and (audit.folder / audit.book.file).is_file():
            found[audit.folder / audit.book.file] = (audit.folder / audit.book.file).read_bytes()
    return _within(study.folder, found) | code_files(study)


def code_files(study: AuditedStudy) -> dict[str, bytes]:
    """Besides the design's modules, there are those of the audits' rules and those that pages have called."""
    rules = [audit.book.rule for audit in study.audits.values() if audit.book.rule]
    package = f"{study.code.package}."
    called = [f"{name.removeprefix(package)}." for name in list(sys.modules) if name.startswith(package)]
    modules = declared_modules(study.folder, rules + called) | study.modules
    data = {path: path.read_bytes() for path in declared_data(study.folder, modules.values())}
    return _within(study.folder, data | modules)


def _within(folder: Path, files: dict[Path, bytes]) -> dict[str, bytes]:
    names = {relative(path, folder): data for path, data in files.items()}
    return {name: names[name] for name in sorted(names) if not name.startswith("../")}


def evidence_files(folder: Path, journal: Journal) -> Files:
    """The journal as it was when it was verified, whatever a run has added since."""
    for file in journal.files:
        yield f"journal/{file.path.name}", verified_bytes(file)
        if file.seal:
            yield f"seals/{file.path.stem}.json", file.seal.encode()
    yield from manifest_files(folder, journal)


def manifest_files(folder: Path, journal: Journal) -> Files:
    manifests = {manifest.file: manifest.content for manifest in Lineage(folder, journal).manifests}
    for name, content in manifests.items():
        yield name, encode_manifest(content)[0]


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


def files_state(study: AuditedStudy) -> Iterator[object]:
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
