"""What is checked of every study, whether or not a page cites it."""

from collections.abc import Iterator
from dataclasses import replace

from onrecord.base.cache import Cache
from onrecord.base.errors import Problem, RecordsError, Severity, UserError, display_path
from onrecord.base.project import require_portable
from onrecord.publish.secrets import find_secrets
from onrecord.publish.view import StudyView, view_of
from onrecord.score.forks import check_forks
from onrecord.score.gates import check_analyses, judge_gates
from onrecord.score.library import AuditedStudy, Library


def views_of(library: Library) -> dict[str, StudyView]:
    """A study whose redaction rules cannot be applied counts as one that cannot be opened."""
    views = {}
    for name, study in list(library.studies.items()):
        view = view_of(study)
        try:
            if view.masks:
                _ = view.matched
        except UserError as error:
            library.broken[name] = [error.problem(display_path(study.file))]
        except RecordsError as error:
            library.broken[name] = list(error.problems)
        if name in library.broken:
            del library.studies[name]
        else:
            views[name] = view
    return views


def check_records(library: Library) -> list[Problem]:
    problems = [problem for found in library.broken.values() for problem in found]
    cache = Cache(library.project, "secrets")
    for study in library.studies.values():
        problems += [*study.problems(), *_orphaned_manifests(study), *_unportable_names(study)]
        try:
            _exercise(study)
            problems += [problem for audit in study.audits.values() for problem in audit.problems()]
            problems += find_secrets(study, cache)
        except UserError as error:
            problems.append(error.problem(display_path(study.file)))
        except RecordsError as error:
            problems += error.problems
        if study.verdicts:
            study.verdicts.save()
    cache.save()
    return problems


def _unportable_names(study: AuditedStudy) -> Iterator[Problem]:
    for path in (study.folder, *study.folder.glob("audits/*"), *study.folder.glob("forks/*")):
        try:
            require_portable(path)
        except UserError as error:
            yield replace(error.problem(), severity=Severity.WARNING, advice=True)


def _orphaned_manifests(study: AuditedStudy) -> list[Problem]:
    """All that is left of a run whose journal and seals were both deleted."""
    frozen = {study.folder / manifest.file for manifest in study.manifests}
    message = (
        "this manifest is from a run whose journal is missing. Restore journal/ and seals/ from version "
        "control. If that run never sent anything, delete the manifest."
    )
    paths = sorted(study.folder.glob("manifest/[!.]*.json"))
    return [Problem(display_path(path), 1, message) for path in paths if path not in frozen]


def _exercise(study: AuditedStudy) -> None:
    """Trial pages show every score, so every scorer must run."""
    for column in study.columns.everything().values():
        if column.kind == "measure":
            for trial in study.trials:
                column.get(trial)
    check_forks(study)
    check_analyses(study)
    judge_gates(study)
