"""Which of a study's files a site hands out, each with the bytes that were checked."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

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
    names = {Path(os.path.relpath(path, folder)).as_posix(): data for path, data in files.items()}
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
